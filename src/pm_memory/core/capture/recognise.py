"""Recognising a build, test, lint or type-check command."""

import re
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_WRAPPERS = (
    "uv run|poetry run|pipenv run|pdm run|hatch run|pixi run|bundle exec|pnpm exec|npm exec|"
    "python -m|py -m|uvx|npx|bunx|time|env"
).split("|")
_PURPOSES = {
    "Runs tests": "pytest unittest tox nox jest vitest mocha ava rspec phpunit pest ctest bats",
    "Lints": "flake8 pylint eslint oxlint stylelint rubocop shellcheck hadolint swiftlint ktlint",
    "Checks types": "mypy pyright basedpyright tsc vue-tsc svelte-check phpstan",
    "Builds": "build webpack ninja xcodebuild sphinx-build",
}
_BY_PROGRAM = {name: purpose for purpose, names in _PURPOSES.items() for name in names.split()}
_FORMATTERS = ("black", "isort", "prettier", "ruff format", "cargo fmt", "dotnet format")
# Programs whose first plain arguments name what to do.
_WITH_VERBS = (
    "npm pnpm yarn bun deno make just task rake cargo go dotnet swift mix zig bazel sbt mvn mvnw "
    "gradle gradlew ruff biome turbo nx uv poetry hatch composer playwright cypress vite next ng "
    "flutter dart rails stack cabal dune meson golangci-lint pre-commit cmake ty manage.py mkdocs"
).split()
_MANY_VERBS = ("make", "mvn", "mvnw", "gradle", "gradlew", "sbt", "rake", "turbo")
_VERBS = {
    "Checks types": r"type-?checks?|check-types|tsc|mypy",
    "Runs tests": r"tests?|nextest|spec|e2e|coverage|pytest",
    "Lints": r"lint|clippy|vet|analyze",
    "Builds": r"build|compile|assemble|package",
    "Runs checks": r"checks?|verify|validate|ci",
}
_WHOLE_NAMES = {"all": "Builds", "types": "Checks types"}
# Beside these, a verb is only what the script acts on, as in `test-db-setup`.
_OTHER_WORK = frozenset(
    "watch clean dev serve server install start stop up down setup init create generate gen update "
    "fix db data fixtures env".split()
)
_WITH_VALUE = (
    "-C -j -f -w -F --filter --prefix --workspace --cwd --dir --package --with --extra"
).split()
# With these, success says nothing about the code.
_HOLLOW = re.compile(
    r"-h|--help|-V|--version|--collect-only|--co|--dry-run|--list(?:Tests)?|--init|--watch\w*|"
    r"--exit-zero|--ignore-errors|--fail-never|--just-print|--show-?[cC]onfig|--if-present|"
    r"--no-run|-u|--update(?:-?[sS]napshots?)?|--snapshot-update"
)
_NARROWING = re.compile(
    r"(?:-k|-t|-g|-run|--grep|--lf|--last-failed|--tests?|--testNamePattern|-Dtest)(?:=.*)?"
    r"|[^-].*(?:::.*|\.(?:py|[cm]?[jt]sx?|go|rb|rs|php|exs|java)(?::\d+)?)['\"]?"
)


class Step(NamedTuple):
    command: str
    family: str = ""  # the command without its options: `uv run pytest`
    purpose: str | None = None  # None if pm does not recognise it
    narrow: bool = False  # it runs one test or file


def narrows(word: str) -> bool:
    return _NARROWING.fullmatch(word) is not None


def recognise(words: list[str]) -> Step | None:
    """None if the command's success would say nothing, as with `--help`."""
    start = _program_at(words)
    program, arguments = _name(words[start]), words[start + 1 :]
    pretends = program == "make" and any(re.fullmatch(r"-[a-z]*[inqt][a-z]*", a) for a in arguments)
    if pretends or any(map(_HOLLOW.fullmatch, arguments)):
        return None
    purpose, used = _purpose(program, arguments)
    if not purpose and program not in _WITH_VERBS and re.search(r"^[^/].*/|\.sh$", words[start]):
        purpose = _verb(program)  # one of the project's scripts, known by its name
    rest = arguments[used:]
    by_name = program in ("cargo", "unittest", "manage.py") and any(a[0] != "-" for a in rest[:1])
    family = " ".join(words[: start + 1 + used])
    return Step(" ".join(words), family, purpose, by_name or any(map(narrows, rest)))


def _program_at(words: list[str]) -> int:
    """The place of the real program, past variables and runners such as `uv run`."""
    at = 0
    while at < len(words) - 1 and (skipped := _prelude(words[at], words[at + 1])):
        at += skipped
    return min(at, len(words) - 1)


def _prelude(word: str, following: str) -> int:
    if f"{_name(word)} {following}" in _WRAPPERS or word in ("timeout", *_WITH_VALUE):
        return 2
    runs_script = _name(word) in ("python", "bash", "sh") and not following.startswith("-")
    runs_program = word in ("pnpm", "yarn") and following in _BY_PROGRAM.keys() - {"build"}
    setting = word.startswith("-") or _ASSIGNMENT.match(word)
    return int(bool(setting or word in _WRAPPERS or runs_script or runs_program))


def _name(word: str) -> str:
    return re.sub(r"^python[\d.]*$", "python", word.strip("'\"").rpartition("/")[2])


def _purpose(program: str, arguments: list[str]) -> tuple[str | None, int]:
    """What the program is asked to do, and how many arguments it takes to say so."""
    if program in _FORMATTERS or " ".join([program, *arguments[:1]]) in _FORMATTERS:
        checks = any(re.match("--check|--verify-no-changes", argument) for argument in arguments)
        return "Checks formatting" if checks else None, int(program not in _FORMATTERS)
    if program in _BY_PROGRAM or (program == "node" and "--test" in arguments):
        return _BY_PROGRAM.get(program, "Runs tests"), 0
    if program not in _WITH_VERBS:
        return None, 0
    if arguments[:1] == ["--build"] or (program == "make" and not _plain(arguments)):
        return "Builds", 0
    if arguments[:1] == ["run"] and program in ("pre-commit", "golangci-lint", "cypress"):
        return "Runs tests" if program == "cypress" else "Lints", 1
    skipped = ["run", "run-script"] if program not in ("go", "cargo", "dotnet", "deno") else []
    skipped += ["clean"] if program in _MANY_VERBS and program != "make" else []
    verbs = [at for at in _plain(arguments) if arguments[at] not in skipped]
    verbs = verbs if program in _MANY_VERBS else verbs[:1]
    purposes = [_verb(arguments[at]) for at in verbs]
    if not verbs or not all(purposes):
        return None, 0
    if arguments[verbs[0]] == "ci" and program == "npm" and "run" not in arguments:
        return None, 0  # `npm ci` installs
    return "Lints" if program in ("ruff", "biome") else purposes[-1], verbs[-1] + 1


def _plain(arguments: list[str]) -> list[int]:
    """The places of the arguments that are neither options, their values, nor variables."""
    return [
        at
        for at, word in enumerate(arguments)
        if not (word.startswith("-") or _ASSIGNMENT.match(word))
        and not (at and arguments[at - 1] in _WITH_VALUE)
    ]


def _verb(name: str) -> str | None:
    """The purpose of a script or target whose name starts with a verb, or is like `web:test`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\.(?:sh|py)$", " ", name).lower()
    spaced = spaced.rpartition(":")[2] if name.startswith(":") else spaced  # a Gradle module's task
    parts = [part for part in re.findall(r"[a-z][a-z\d]*", spaced) if part != "run"]
    if _OTHER_WORK.intersection(parts):
        return None
    starts = ["-".join(parts), *parts[1:] * (len(parts) == 2)]
    found = (
        purpose
        for purpose, verbs in _VERBS.items()
        if any(re.match(rf"(?:{verbs})(?![a-z])", start) for start in starts)
    )
    return next(found, _WHOLE_NAMES.get(name))
