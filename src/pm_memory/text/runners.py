"""Programs that are told what to run, and where among their arguments that stands."""

import re
from typing import Literal, NamedTuple

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


class Runner(NamedTuple):
    """A program that is told what to run: another program, or tasks by their names."""

    runs: Literal["program", "task", "tasks", "either"]
    # What may stand before that. A `_` is one argument, such as a container's name.
    subcommands: str = ""
    options: str = ""  # those that take the next word as their value
    needs_subcommand: bool = False  # before a program: `uv run pytest`, but not `uv add pytest`

    def phrases(self) -> list[list[str]]:
        return [phrase.split() for phrase in self.subcommands.split(",") if phrase]


_CONTAINER = (
    "-f --file -p --project-name --profile --env-file -e --env -u --user -w --workdir -v --volume "
    "--name --network --platform --entrypoint --index"
)
_PYTHON_ENVIRONMENT = (
    "--with --extra --group --only-group --no-group --package --project --directory --python -p "
    "--from --env-file --spec -C -P -e --environment --env -n --name --manifest-path"
)
_PACKAGES = "-C -F --filter --prefix --workspace --cwd --dir --package --scope --project"
_MAKE = "-C -f -j -I --directory --file --justfile --working-directory --dir --taskfile -d"
_MAVEN = "-pl --projects -P -f --file -s --settings -T -rf"
_GRADLE = "-p --project-dir --tests --console --max-workers"
_PROGRAM, _TASK = Runner("program"), Runner("task")

# Another tool's hook puts one of these before the agent's command, to shorten its output.
OUTPUT_FILTERS = ("rtk", "snip", "tokf")

RUNNERS = {
    **dict.fromkeys(
        "bash sh cross-env xvfb-run corepack command builtin exec nohup setsid stdbuf caffeinate "
        "ionice winpty".split(),
        _PROGRAM,
    ),
    **dict.fromkeys(("sudo", "doas"), Runner("program", options="-u -g -C -D -p --user --group")),
    **dict.fromkeys(("nice", "watch"), Runner("program", options="-n")),
    **dict.fromkeys(OUTPUT_FILTERS, Runner("program", "proxy,run,err,summary,test")),
    "time": Runner("program", options="-f -o"),
    "xargs": Runner("program", options="-n -I -P -L -d -s -a -E"),
    "env": Runner("program", options="-u -C"),
    "timeout": Runner("program", "_", "-k -s"),
    "dotenv": Runner("program", "run", "-e -f -c"),
    "direnv": Runner("program", "exec _"),
    "nix": Runner("program", "develop,shell"),
    "docker": Runner("program", "compose,exec _,run _", _CONTAINER, needs_subcommand=True),
    "podman": Runner("program", "compose,exec _,run _", _CONTAINER, needs_subcommand=True),
    "docker-compose": Runner("program", "exec _,run _", _CONTAINER, needs_subcommand=True),
    "python": Runner("program", options="-W -X"),
    "py": _PROGRAM,
    "php": _PROGRAM,
    "coverage": Runner("program", "run", "--source --rcfile", needs_subcommand=True),
    "uvx": Runner("program", options=_PYTHON_ENVIRONMENT),
    **dict.fromkeys(
        ("uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "rye"),
        Runner("either", "tool,run", _PYTHON_ENVIRONMENT, needs_subcommand=True),
    ),
    **dict.fromkeys(
        ("pipx", "conda", "mamba", "micromamba"),
        Runner("program", "run", _PYTHON_ENVIRONMENT, needs_subcommand=True),
    ),
    "bundle": Runner("program", "exec", needs_subcommand=True),
    "npx": Runner("program", options="-p --package -w --workspace"),
    "bunx": _PROGRAM,
    "npm": Runner("either", "run,run-script,exec", f"{_PACKAGES} -w", needs_subcommand=True),
    "pnpm": Runner("either", "run,exec,dlx", _PACKAGES),
    "yarn": Runner("either", "workspace _,workspaces,foreach,run,exec,dlx", _PACKAGES),
    "bun": Runner("either", "run,x", _PACKAGES),
    "deno": Runner("task", "task", "-c --config --cwd --filter"),
    "mise": Runner("either", "run,r,exec,x", "-C --cd -E --env -j"),
    "devbox": Runner("either", "run", needs_subcommand=True),
    "nx": Runner("task", "run,run-many,affected", "-p --projects --base --head -c"),
    "lerna": Runner("task", "run", _PACKAGES),
    "turbo": Runner("tasks", "run", _PACKAGES),
    "moon": Runner("task", "run"),
    "composer": Runner("task", "run,run-script", "-d --working-dir"),
    "make": Runner("tasks", options=_MAKE),
    "just": Runner("task", options=_MAKE),
    "task": Runner("task", options=_MAKE),
    **dict.fromkeys(("mvn", "mvnw"), Runner("tasks", "clean", _MAVEN)),
    **dict.fromkeys(("gradle", "gradlew"), Runner("tasks", "clean", _GRADLE)),
    **dict.fromkeys(("sbt", "rake"), Runner("tasks", "clean")),
    "cargo": Runner("task", "make", "-C -Z --config"),
    "go": Runner("task", options="-C"),
    "node": Runner("task"),
    **dict.fromkeys(
        "dotnet swift mix zig bazel bazelisk buck2 pants ruff biome playwright cypress vite next "
        "ng flutter dart rails artisan stack cabal dune meson golangci-lint pre-commit cmake ty "
        "manage.py mkdocs poe invoke mage lein terraform".split(),
        _TASK,
    ),
}


def program_name(word: str) -> str:
    """A program's name, without its folder, its version or a Windows extension."""
    name = re.split(r"[/\\]", word.strip("'\"").lower())[-1]
    name = re.sub(r"\.(?:exe|bat|cmd)$|(?<=.)@.*", "", name)
    return re.sub(r"^python[\d.]*$", "python", name)


def wrapped_places(program: str, arguments: list[str]) -> list[int]:
    """The places among its arguments of the program that `program` starts, and of the rest."""
    runner = RUNNERS.get(program)
    if not runner or runner.runs in ("task", "tasks"):
        return []
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):
        return []  # it only looks the program up
    places, has_subcommand = operands(runner, arguments)
    if runner.needs_subcommand and not has_subcommand:
        return []
    if program == "mise" and "--" in arguments:  # after versions: `mise exec node@22 -- npm test`
        end = arguments.index("--")
        return [at for at in places if at > end or "@" not in arguments[at]]
    return places


def operands(runner: Runner, arguments: list[str]) -> tuple[list[int], bool]:
    """The places of the words that name what to run, and whether a subcommand came first."""
    with_value = runner.options.split()
    places = []
    for at, word in enumerate(arguments):
        is_value = at > 0 and arguments[at - 1] in with_value
        if at > 0 and arguments[at - 1] == "-j":  # its number is optional
            is_value = word.isdigit()
        if not (is_value or word.startswith(("-", "+")) or ASSIGNMENT.match(word)):
            places.append(at)
    has_subcommand = False
    for phrase in runner.phrases():
        if len(places) > len(phrase) and phrase[0] in ("_", arguments[places[0]]):
            places, has_subcommand = places[len(phrase) :], True
    return places, has_subcommand
