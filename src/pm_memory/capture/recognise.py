"""Recognising a build, test, lint or type-check command."""

import re
from typing import NamedTuple

from pm_memory.capture import programs
from pm_memory.capture.programs import CHECKERS, FORMATTERS, RUNNERS, Runner

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# The words that a task's name may start with, by what the task then does.
_VERBS = {
    programs.TYPES: r"type-?checks?|check-types|tsc|mypy",
    programs.TESTS: r"tests?|nextest|spec|e2e|coverage|pytest",
    programs.LINTS: r"lint|clippy|vet|analyze",
    programs.BUILDS: r"build|compile|assemble|package",
    programs.CHECKS: r"checks?|verify|validate|ci",
}
_WHOLE_NAMES = {"all": programs.BUILDS, "types": programs.TYPES}
# Beside these, a verb is only what the task acts on, as in `test-db-setup`.
_OTHER_WORK = frozenset(
    "watch clean dev serve server install start stop up down setup init create generate gen update "
    "fix db data fixtures env".split()
)
# With these options, success says nothing about the code.
_PROVES_NOTHING = re.compile(
    r"-h|-V|-u|--?help|--?version|--?list[\w-]*|--dry\S*|--co|--collect-?only|--init|--watch\w*|"
    r"--(?:show|print|generate|auto-gen)-?(?:[cC]onfig|rcfile|settings|files|only)|--if-present|"
    r"--exit-zero|--ignore-errors|--fail-never|--no-?(?:run|test|[cC]heck)|--detach|"
    r"--update(?:-?[sS]napshots?)?|--snapshot-update"
)
# A switch that turns tests off or forgives them, as an option, a property or a variable.
_SKIPS_TESTS = (
    r"(?i)(?:--|-[DP]|[-/]p:)?(?:maven\.)?"
    r"(?:skip[._-]?tests?|test\.skip(?:\.exec)?|test\.?failure\.?ignore)(?:=(?:true|1|yes|on))?"
)
# An argument that picks one test or one file.
_NARROWING = (
    r"(?:-k|-t|-g|-run|--grep|--lf|--last-failed|--tests?|--testNamePattern|-Dtest)(?:=.*)?"
    r"|[^-].*(?:::.*|\.(?:py|[cm]?[jt]sx?|go|rb|rs|php|exs|java)(?::\d+)?)['\"]?"
)
_TAKE_TEST_NAMES = ("cargo", "unittest", "manage.py")


class Step(NamedTuple):
    command: str
    family: str = ""  # the command without its last options: `uv run pytest`
    purpose: str | None = None  # None if pm does not recognise it
    narrow: bool = False  # it runs one test or file


class _Work(NamedTuple):
    purpose: str | None
    length: int = 0  # how many of the program's arguments it takes to say so


def narrows(word: str) -> bool:
    return re.fullmatch(_NARROWING, word) is not None


def recognise(words: list[str]) -> Step | None:
    """None if the command's success would say nothing, as with `--help`."""
    start = _real_program_at(words)
    program, arguments = _name(words[start]), words[start + 1 :]
    if _proves_nothing(program, arguments) or _is_detached(words[:start]):
        return None
    if any(map(_skips_tests, words)):
        return None
    work = _work(words[start], arguments)
    if not work.purpose:
        return Step(" ".join(words))
    rest = arguments[work.length :]
    names_a_test = program in _TAKE_TEST_NAMES and any(word[0] != "-" for word in rest[:1])
    family = " ".join(words[: start + 1 + work.length])
    return Step(" ".join(words), family, work.purpose, names_a_test or any(map(narrows, rest)))


def _name(word: str) -> str:
    """A program's name, without its folder, its version or a Windows extension."""
    name = re.split(r"[/\\]", word.strip("'\"").lower())[-1]
    name = re.sub(r"\.(?:exe|bat|cmd)$|(?<=.)@.*", "", name)
    return re.sub(r"^python[\d.]*$", "python", name)


def _proves_nothing(program: str, arguments: list[str]) -> bool:
    own = programs.IDLE_ARGUMENTS.get(program)
    if own and re.search(rf"(?:^| )(?:{own})(?:$|[ =])", " ".join(arguments)):
        return True
    return any(_PROVES_NOTHING.fullmatch(word.removesuffix("=true")) for word in arguments)


def _skips_tests(word: str) -> bool:
    if "test" not in word.lower():
        return False
    return re.fullmatch(_SKIPS_TESTS, re.sub("['\"]", "", word)) is not None


def _is_detached(wrapper: list[str]) -> bool:
    """With `-d`, a container's command goes on in the background."""
    in_container = any(word.startswith(("docker", "podman")) for word in wrapper)
    return in_container and bool({"-d", "--detach"} & set(wrapper))


def _real_program_at(words: list[str]) -> int:
    """The place of the program that does the work, past variables and wrappers like `uv run`."""
    at = 0
    while at < len(words) - 1 and _ASSIGNMENT.match(words[at]):
        at += 1
    while True:
        inner = _wrapped_at(_name(words[at]), words[at + 1 :])
        if inner is None:
            return at
        at += 1 + inner


def _wrapped_at(program: str, arguments: list[str]) -> int | None:
    """The place among its arguments of the program that `program` starts, if it starts one."""
    runner = RUNNERS.get(program)
    if not runner or runner.runs in ("task", "tasks"):
        return None
    operands, has_subcommand = _operands(runner, arguments)
    if runner.needs_subcommand and not has_subcommand:
        return None
    for at in operands:
        word, name = arguments[at], _name(arguments[at])
        if "@" in word and "--" in arguments[at:] and program == "mise":
            continue  # a tool's version: `mise exec node@22 -- npm test`
        is_known = name in CHECKERS or name in RUNNERS or name in FORMATTERS
        is_task = runner.runs == "either" and name in ("build", "coverage")
        if (is_known and not is_task) or _is_script(word):
            return at
        may_be_an_options_value = at > 0 and re.fullmatch(r"--[\w-]+", arguments[at - 1])
        if not may_be_an_options_value or runner.runs != "program":
            break
    return None


def _operands(runner: Runner, arguments: list[str]) -> tuple[list[int], bool]:
    """The places of the words that name what to run, and whether a subcommand came first."""
    with_value = runner.options.split()
    places = []
    for at, word in enumerate(arguments):
        is_value = at > 0 and arguments[at - 1] in with_value
        if at > 0 and arguments[at - 1] == "-j":  # its number is optional
            is_value = word.isdigit()
        if not (is_value or word.startswith(("-", "+")) or _ASSIGNMENT.match(word)):
            places.append(at)
    has_subcommand = False
    for phrase in runner.phrases():
        if len(places) > len(phrase) and phrase[0] in ("_", arguments[places[0]]):
            places, has_subcommand = places[len(phrase) :], True
    return places, has_subcommand


def _is_script(word: str) -> bool:
    """Whether it is one of the project's own scripts."""
    return bool(re.search(r"^[^/@].*[/\\]|\.(?:sh|ps1)$", word))


def _work(word: str, arguments: list[str]) -> _Work:
    program = _name(word)
    if program in FORMATTERS:
        return _formatting(arguments, 0)
    if arguments and f"{program} {arguments[0]}" in FORMATTERS:
        return _formatting(arguments, 1)
    if program == "cargo" and arguments[1:2] == ["fmt"]:  # after a toolchain's name
        return _formatting(arguments, 2)
    if program in CHECKERS:
        return _Work(CHECKERS[program])
    if program in RUNNERS:
        return _tasks(program, arguments)
    if _is_script(word):
        return _Work(_task_purpose(re.split(r"[/\\]", word)[-1]))
    return _Work(None)


def _formatting(arguments: list[str], length: int) -> _Work:
    if any(word.startswith(("--check", "--verify-no-changes")) for word in arguments):
        return _Work(programs.FORMATTING, length)
    return _Work(None)


def _tasks(program: str, arguments: list[str]) -> _Work:
    """What a runner does with the tasks that it is given."""
    runner = RUNNERS[program]
    places, has_subcommand = _operands(runner, arguments)
    if program == "node":
        return _Work(programs.TESTS if "--test" in arguments else None)
    if arguments[:1] == ["--build"] or (program == "make" and not places):
        return _Work(programs.BUILDS)
    if arguments[:1] == ["run"] and program in programs.OWN_RUN:
        return _Work(programs.OWN_RUN[program], 1)
    names = {at: arguments[at] for at in places}
    if program == "nx":
        names = _nx_targets(arguments) or names
    if runner.runs == "program" or not names:
        return _Work(None)
    if runner.runs != "tasks":
        names = {min(names): names[min(names)]}
    if program == "npm" and not has_subcommand and "ci" in names.values():
        return _Work(None)  # `npm ci` installs
    purposes = [_task_purpose(name) for name in names.values()]
    if not all(purposes):
        return _Work(None)
    purpose = programs.LINTS if program in ("ruff", "biome") else purposes[-1]
    return _Work(purpose, max(names) + 1)


def _nx_targets(arguments: list[str]) -> dict[int, str]:
    """nx also takes its task as an option: `nx affected --target=test`."""
    for at, word in enumerate(arguments):
        option, _, value = word.partition("=")
        if option in ("-t", "--target", "--targets"):
            if value:
                return {at: value}
            return dict(enumerate(arguments[at + 1 : at + 2], at + 1))
    return {}


def _task_purpose(name: str) -> str | None:
    """The purpose of a script or target whose name starts with a verb, or is like `web:test`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\.(?:sh|py|ps1)$", " ", name).lower()
    if name.startswith(":"):  # a Gradle module's task
        spaced = spaced.rpartition(":")[2]
    parts = [part for part in re.findall(r"[a-z][a-z\d]*", spaced) if part != "run"]
    if _OTHER_WORK.intersection(parts):
        return None
    starts = ["-".join(parts)]
    if len(parts) == 2:
        starts.append(parts[1])
    if spaced.count(":") == 1:  # a project's task, as in `admin-ui:test`
        starts.append(spaced.partition(":")[2])
    for purpose, verbs in _VERBS.items():
        if any(re.match(rf"(?:{verbs})(?![a-z])", start) for start in starts):
            return purpose
    return _WHOLE_NAMES.get(name)
