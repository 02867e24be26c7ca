"""The programs that pm knows in a command line. Another one is one more entry here."""

from typing import Literal, NamedTuple

TESTS, LINTS, TYPES, BUILDS = "Runs tests", "Lints", "Checks types", "Builds"
CHECKS, FORMATTING = "Runs checks", "Checks formatting"

# Programs that do one kind of work, whatever their arguments.
_CHECKERS = {
    TESTS: "pytest unittest tox nox jest vitest mocha ava rspec phpunit pest ctest bats gotestsum "
    "ginkgo karma invoke-pester",
    LINTS: "flake8 pylint eslint oxlint stylelint rubocop shellcheck hadolint swiftlint ktlint "
    "staticcheck actionlint markdownlint yamllint phpcs",
    TYPES: "mypy pyright basedpyright tsc vue-tsc svelte-check phpstan psalm",
    BUILDS: "build webpack ninja xcodebuild sphinx-build msbuild",
}
CHECKERS = {name: purpose for purpose, names in _CHECKERS.items() for name in names.split()}
# These change files, unless an option tells them only to check.
FORMATTERS = (
    "black",
    "isort",
    "prettier",
    "ruff format",
    "cargo fmt",
    "deno fmt",
    "dotnet format",
    "hatch fmt",
    "mix format",
)
# Programs whose `run` is itself the work.
OWN_RUN = {"pre-commit": LINTS, "golangci-lint": LINTS, "cypress": TESTS}
# Arguments with which one program only lists, prints or watches, or forgives a failure. Each is a
# pattern, in which `^` stands before the first argument.
IDLE_ARGUMENTS = {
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

RUNNERS = {
    **dict.fromkeys(("time", "nice", "cross-env", "xvfb-run", "bash", "sh", "corepack"), _PROGRAM),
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
