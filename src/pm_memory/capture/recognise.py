"""Recognising the build, test, lint and type-check commands that a line's status speaks for."""

import re
from itertools import takewhile
from typing import NamedTuple

from pm_memory.text import shell
from pm_memory.text.shell import ASSIGNMENT, RUNNERS, operands, program_name, wrapped_places

TESTS, LINTS, TYPES, BUILDS = "Runs tests", "Lints", "Checks types", "Builds"
CHECKS, FORMATTING = "Runs checks", "Checks formatting"

# Programs that do one kind of work, whatever their arguments.
_PROGRAMS = {
    TESTS: "pytest unittest tox nox jest vitest mocha ava rspec phpunit pest ctest bats gotestsum "
    "ginkgo karma invoke-pester",
    LINTS: "flake8 pylint eslint oxlint stylelint rubocop shellcheck hadolint swiftlint ktlint "
    "staticcheck actionlint markdownlint yamllint phpcs",
    TYPES: "mypy pyright basedpyright tsc vue-tsc svelte-check phpstan psalm",
    BUILDS: "build webpack ninja xcodebuild sphinx-build msbuild",
}
_CHECKERS = {name: purpose for purpose, names in _PROGRAMS.items() for name in names.split()}
# These change files, unless an option tells them only to check.
_FORMATTERS = (
    *("black", "isort", "prettier", "ruff format", "dotnet format", "mix format"),
    *("cargo fmt", "deno fmt", "hatch fmt"),
)
# Programs whose `run` is itself the work.
_OWN_RUN = {"pre-commit": LINTS, "golangci-lint": LINTS, "cypress": TESTS}
# Arguments with which one program only lists, prints or watches, or forgives a failure. Each is a
# pattern, in which `^` stands before the first argument.
_IDLE_ARGUMENTS = {
    "make": r"-[a-z]*[inqt][a-z]*|--just-print|--recon|--question|--touch",
    "pytest": r"--fixtures\S*|--markers|--setup-plan|--setup-only|--cache-show",
    "go": r"-n|-count[ =]0|-run[ =].?\^\$.?",
    "just": r"-n|-s|--show",
    "task": r"-n|--summary",
    "rake": r"-n|-T",
    "ninja": r"-n|-t",
    "ctest": r"-N",
    "tsc": r"-v|-w",
    "eslint": r"-v",
    "mocha": r"-w",
    "tox": r"-l|-a|^list|^config",
    "nox": r"-l",
    **dict.fromkeys(("cargo", "swift"), r"^(?:nextest|test) list"),
    **dict.fromkeys(("vitest", "karma", "webpack"), r"^(?:list|init|watch|serve)"),
    **dict.fromkeys(("mvn", "mvnw"), r"-fn"),
    **dict.fromkeys(("gradle", "gradlew"), r"-x\S*|--exclude-task|-m"),
}
# The words that a task's name may start with, by what the task then does.
_VERBS = {
    TYPES: r"type-?checks?|check-types|tsc|mypy",
    TESTS: r"tests?|nextest|spec|e2e|coverage|pytest",
    LINTS: r"lint|clippy|vet|analyze",
    BUILDS: r"build|compile|assemble|package",
    CHECKS: r"checks?|verify|validate|ci",
}
_WHOLE_NAMES = {"all": BUILDS, "types": TYPES}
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
_MAX_LINE = 400
_DESTRUCTIVE = re.compile(
    r"(?<![a-z])(?:rm|sudo|deploy|publish|release|push|drop|reset|destroy|delete|purge|prune|wipe|"
    r"nuke|truncate|migrate|rollback|upload|distclean|remove|teardown|seed|kill|flush|clear)"
    r"(?![a-z])"
)
_HARMLESS_OPTIONS = ("--rm", "--release", "--seed")
_DIVERTING = (*shell.CHANGE_FOLDER, *"! exit set trap nohup setsid exec watch xargs".split())


class Step(NamedTuple):
    command: str
    family: str = ""  # the command without its last options: `uv run pytest`
    purpose: str | None = None  # None if pm does not recognise it
    narrow: bool = False  # it runs one test or file


class _Work(NamedTuple):
    purpose: str | None
    length: int = 0  # how many of the program's arguments it takes to say so


class Line(NamedTuple):
    folder: str  # where it changed to first, if anywhere
    steps: list[Step]  # each one succeeded if the line did


def read(line: str) -> Line | None:
    """None if the line's status could be masked, or if it destroys or ships anything."""
    if len(line) > _MAX_LINE:
        return None
    chain = _unwrapped(shell.parse(line.strip()))
    folder = setup = ""
    steps: list[Step] = []
    for command in chain:
        words = command.typed
        if not words or command.inner or any("<" in sign for sign, _ in command.redirections):
            return None
        changes_folder = len(words) == 2 and words[0].lower() in shell.CHANGE_FOLDER
        sets_powershell_variable = words[0].lower().startswith("$env:")
        # `;` hides the status of what comes before it. PowerShell's users write it all the same.
        is_excused = command.then == ";" and (changes_folder or sets_powershell_variable)
        if command.then != ("" if command is chain[-1] else "&&") and not is_excused:
            return None
        if changes_folder and not (folder or setup or steps):
            folder = command.words[1].replace("\\", "/")
        elif words[0] in ("source", ".", "export"):
            setup += " ".join(words) + " && "
        elif sets_powershell_variable:
            setup += " ".join(words) + "; "
        elif words[0].lower() in _DIVERTING or any(map(_is_destructive, words)):
            return None
        elif words != ["popd"]:
            step = _recognise(_without_output_filter(words))
            if step.command:
                step = step._replace(command=setup + step.command, family=setup + step.family)
            steps.append(step)
    return Line(folder, steps) if steps else None


def _unwrapped(chain: list[shell.Command]) -> list[shell.Command]:
    """The commands inside `( … )` or `bash -c "…"`, whose status is that of the whole line."""
    if len(chain) != 1 or not chain[0].inner or chain[0].then:
        return chain
    words = chain[0].words
    if words and (program_name(words[0]) not in shell.SHELLS or "$" in words[-1]):
        return chain
    return _unwrapped(chain[0].inner)


def _without_output_filter(words: list[str]) -> list[str]:
    """The command as the agent typed it, which works for a teammate too."""
    for at, word in enumerate(words):
        if program_name(word) in shell.OUTPUT_FILTERS:
            for place in wrapped_places(program_name(word), words[at + 1 :])[:1]:
                return words[:at] + words[at + 1 + place :]
        if not ASSIGNMENT.match(word):
            break
    return words


def _is_destructive(word: str) -> bool:
    if word.partition("=")[0] in _HARMLESS_OPTIONS or not _DESTRUCTIVE.search(word):
        return False
    return not re.fullmatch(_NARROWING, word)  # `test_delete.py` is harmless


def is_own_word(word: str) -> bool:
    """Whether it is the name of a program or a task that pm knows, and so tells nothing."""
    phrases = [phrase for runner in RUNNERS.values() for phrase in runner.phrases()]
    names = {*_CHECKERS, *RUNNERS, *_WHOLE_NAMES, *" ".join(_FORMATTERS).split()}.union(*phrases)
    if re.sub(r"^python[\d.]*$", "python", word) in names:
        return True
    return any(re.fullmatch(verbs, word) for verbs in _VERBS.values())


def _recognise(words: list[str]) -> Step:
    """An empty step if the command's success would say nothing, as with `--help`."""
    variables = list(takewhile(ASSIGNMENT.match, words[:-1]))
    start = _real_program_at(words, len(variables))
    if _proves_nothing(words, start):
        return Step("")
    program, arguments = program_name(words[start]), words[start + 1 :]
    work = _work(words[start], arguments)
    if not work.purpose:
        return Step(" ".join(words))
    rest = arguments[work.length :]
    names_a_test = program in _TAKE_TEST_NAMES and any(word[0] != "-" for word in rest[:1])
    is_narrow = names_a_test or any(re.fullmatch(_NARROWING, word) for word in rest)
    family = " ".join(words[: start + 1 + work.length])
    return Step(" ".join(words), family, work.purpose, is_narrow)


def _proves_nothing(words: list[str], start: int) -> bool:
    wrapper, arguments = words[:start], words[start + 1 :]
    in_container = any(word.startswith(("docker", "podman")) for word in wrapper)
    if in_container and {"-d", "--detach"} & set(wrapper):
        return True  # it goes on in the background
    about_tests = (word for word in words if "test" in word.lower())
    if any(re.fullmatch(_SKIPS_TESTS, re.sub("['\"]", "", word)) for word in about_tests):
        return True
    own = _IDLE_ARGUMENTS.get(program_name(words[start]))
    if own and re.search(rf"(?:^| )(?:{own})(?:$|[ =])", " ".join(arguments)):
        return True
    return any(_PROVES_NOTHING.fullmatch(word.removesuffix("=true")) for word in arguments)


def _real_program_at(words: list[str], start: int) -> int:
    """The place of the program that does the work, past wrappers like `uv run`."""
    program, arguments = program_name(words[start]), words[start + 1 :]
    for at in wrapped_places(program, arguments):
        runner, word, name = RUNNERS[program], arguments[at], program_name(arguments[at])
        is_known = name in _CHECKERS or name in RUNNERS or name in _FORMATTERS
        is_task = runner.runs == "either" and name in ("build", "coverage")
        if (is_known and not is_task) or _is_script(word):
            return _real_program_at(words, start + 1 + at)
        may_be_an_options_value = at > 0 and re.fullmatch(r"--[\w-]+", arguments[at - 1])
        if not may_be_an_options_value or runner.runs != "program":
            break
    return start


def _is_script(word: str) -> bool:
    """Whether it is one of the project's own scripts."""
    return bool(re.search(r"^[^/@].*[/\\]|\.(?:sh|ps1)$", word))


def _work(word: str, arguments: list[str]) -> _Work:
    program = program_name(word)
    # A formatter may be a subcommand, which cargo takes after a toolchain's name too.
    for length in range(3 if program == "cargo" else 2):
        if " ".join([program, *arguments[:length][-1:]]) in _FORMATTERS:
            checks = any(each.startswith(("--check", "--verify-no-changes")) for each in arguments)
            return _Work(FORMATTING if checks else None, length)
    if program in _CHECKERS:
        return _Work(_CHECKERS[program])
    if program in RUNNERS:
        return _tasks(program, arguments)
    if _is_script(word):
        return _Work(_task_purpose(re.split(r"[/\\]", word)[-1]))
    return _Work(None)


def _tasks(program: str, arguments: list[str]) -> _Work:
    """What a runner does with the tasks that it is given."""
    runner = RUNNERS[program]
    places, has_subcommand = operands(runner, arguments)
    if program == "node":
        return _Work(TESTS if "--test" in arguments else None)
    if arguments[:1] == ["--build"] or (program == "make" and not places):
        return _Work(BUILDS)
    if arguments[:1] == ["run"] and program in _OWN_RUN:
        return _Work(_OWN_RUN[program], 1)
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
    purpose = LINTS if program in ("ruff", "biome") else purposes[-1]
    return _Work(purpose, max(names) + 1)


def _nx_targets(arguments: list[str]) -> dict[int, str]:
    """nx also takes its task as an option: `nx affected --target=test`."""
    for at, word in enumerate(arguments):
        option, _, value = word.partition("=")
        if option in ("-t", "--target", "--targets"):
            return {at: value} if value else dict(enumerate(arguments[at + 1 : at + 2], at + 1))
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
