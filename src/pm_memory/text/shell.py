"""Reading a shell line without running it: its commands, and the files that they read and write.

Hooks read every line, so this imports little and takes linear time. `shlex` would not do: it knows
no here-documents or substitutions, and refuses a line with an open quote.
"""

import os
import re
from itertools import dropwhile, pairwise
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

# Another tool's hook puts one of these before the agent's command, to shorten its output.
OUTPUT_FILTERS = ("rtk", "snip", "tokf")

RUNNERS = {
    **dict.fromkeys(
        "bash sh cross-env xvfb-run corepack command builtin exec nohup setsid stdbuf caffeinate "
        "ionice winpty py php bunx".split(),
        Runner("program"),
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
    **dict.fromkeys(("just", "task"), Runner("task", options=_MAKE)),
    **dict.fromkeys(("mvn", "mvnw"), Runner("tasks", "clean", _MAVEN)),
    **dict.fromkeys(("gradle", "gradlew"), Runner("tasks", "clean", _GRADLE)),
    **dict.fromkeys(("sbt", "rake"), Runner("tasks", "clean")),
    "cargo": Runner("task", "make", "-C -Z --config"),
    "go": Runner("task", options="-C"),
    **dict.fromkeys(
        "dotnet swift mix zig bazel bazelisk buck2 pants ruff biome playwright cypress vite next "
        "ng flutter dart rails artisan stack cabal dune meson golangci-lint pre-commit cmake ty "
        "manage.py mkdocs poe invoke mage lein terraform node".split(),
        Runner("task"),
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


SHELLS = ("bash", "dash", "ksh", "sh", "zsh")
CHANGE_FOLDER = ("cd", "pushd", "set-location")
READERS = frozenset(
    "awk bat cat gc get-content grep head less more nl rg sed select-string tac tail type".split()
)
# A search through `*.py` shows little of any one file.
_SEARCHERS = ("grep", "rg", "select-string")
_KEYWORDS = ("!", "{", "if", "then", "elif", "else", "while", "until", "do")
_MAX_DEPTH = 20  # of commands inside commands, and of wrappers around one
_MAX_VALUE = 1000  # characters of a variable or a folder
_MOST_MATCHES = 8  # files of one glob

_BETWEEN_WORDS = re.compile(
    r"(?P<blank>[^\S\n]+|\\\r?\n|#[^\n]*|\(\([^()]*\)\))"
    r"|(?P<redirection>\d?(?:<<<|<<-?|[<>]&|>>|>\||[<>](?!\())|&>>?)"
    r"|(?P<operator>&&|\|\||\|&|[;&|()\n])"
)
_EXPANSION = r"""\\.?|`[^`]*`?|\$\(\([^()]*\)\)|\$\(|\$\w+|\$\{\w+\}|\$|\""""
_BARE_PART = re.compile(rf"""(?s)\$?'[^']*'?|[<>]\(|{_EXPANSION}|[^\s;&|()<>'"`\\$]+""")
_QUOTED_PART = re.compile(rf"""(?s){_EXPANSION}|[^"`\\$]+""")


class Command(NamedTuple):
    words: list[str]  # as the program gets them: without quotes, and without redirections
    typed: list[str]  # the same words as they stand in the line
    redirections: list[tuple[str, str]]  # such as (">", "out.txt")
    inner: list["Command"]  # those in its `( … )` or `$( … )`, or in the script that it is given
    folder: str  # where the line has changed to by then, if anywhere
    then: str = ""  # the operator that follows it, such as `&&`

    @property
    def layers(self) -> list[list[str]]:
        """Its words from each program on: `sudo npm i`, then `npm i`. Variables are left out."""
        layers: list[list[str]] = []
        words = self.words
        while len(layers) < _MAX_DEPTH:
            words = list(dropwhile(lambda word: word in _KEYWORDS or ASSIGNMENT.match(word), words))
            if not words:
                break
            program, arguments = program_name(words[0]), words[1:]
            layers.append([program, *arguments])
            places = wrapped_places(program, arguments)
            if not places:
                break
            words = arguments[places[0] :]
        return layers


def parse(line: str) -> list[Command]:
    """The commands at the top of a line, in order. A broken line is read as far as it goes."""
    return _Reader(line.replace("\0", ""), {}, "", 0).commands()


def commands(line: str) -> list[Command]:
    """Every command of a line, however deep it lies."""
    return _flattened(parse(line))


def files_read(line: str, cwd: str) -> list[str]:
    """The existing files that a line hands to a program such as `cat` or `sed`."""
    found: list[str] = []
    for command in commands(line):
        for program, *arguments in command.layers[-1:]:
            if program in READERS:
                names = arguments + [name for sign, name in command.redirections if sign == "<"]
                paths = _paths(command, names, cwd, expand=program not in _SEARCHERS)
                found += filter(os.path.isfile, paths)
    return found


def files_written(line: str, cwd: str) -> list[str]:
    """The files that a line plainly changes, makes or removes. They need not exist."""
    found = []
    for command in commands(line):
        names = [name for sign, name in command.redirections if sign.endswith((">", "|"))]
        found += _paths(command, names, cwd)
        for program, *arguments in command.layers[-1:]:
            if program == "git" and arguments[:1] in (["mv"], ["rm"]):
                program, *arguments = arguments
            operands = _paths(command, [word for word in arguments if word[:1] != "-"], cwd)
            found += _written_by(program, arguments, operands)
    return [path for path in dict.fromkeys(found) if os.path.dirname(path) != "/dev"]


def given_to_git(command: Command, verb: str, cwd: str) -> list[str]:
    """The paths or globs of a command such as `git add`, as far as the line spells them out."""
    words = command.layers[-1]
    if verb not in words or any("$" in word or "`" in word for word in words):
        return []
    at = words.index(verb)
    folders = [word for option, word in pairwise(words[:at]) if option == "-C"]
    names = [os.path.join(*folders, word) for word in words[at + 1 :] if word[:1] not in "-:"]
    return _paths(command, names, cwd, expand=False)


def _written_by(program: str, arguments: list[str], paths: list[str]) -> list[str]:
    if program in ("tee", "touch", "rm"):
        return paths
    in_place = (re.match(r"-[a-zA-Z0]{0,3}i|--in-place", word) for word in arguments)
    if program in ("sed", "perl") and any(in_place):
        return list(filter(os.path.isfile, paths))  # the others are its script
    if program not in ("cp", "mv") or len(paths) < 2:
        return []
    *sources, target = paths
    written = [target]
    if os.path.isdir(target):
        written = [os.path.join(target, os.path.basename(source)) for source in sources]
    return written + sources if program == "mv" else written


def _paths(command: Command, names: list[str], cwd: str, *, expand: bool = True) -> list[str]:
    folder = os.path.join(cwd, command.folder)
    if not os.path.isdir(folder) and cwd.endswith(os.path.normpath(command.folder)):
        folder = cwd  # the client reports the folder from after the line
    paths = []
    for name in names:
        matches = [name]
        if expand and "*" in os.path.basename(name) and "*" not in os.path.dirname(name):
            import glob

            matches = sorted(glob.glob(name, root_dir=folder))[:_MOST_MATCHES]
        paths += [os.path.normpath(os.path.join(folder, match)) for match in matches if match]
    return paths


def _flattened(found: list[Command]) -> list[Command]:
    return [each for command in found for each in (command, *_flattened(command.inner))]


class _Reader:
    def __init__(self, text: str, variables: dict[str, str], folder: str, depth: int) -> None:
        self.text, self.variables, self.folder, self.depth = text, variables, folder, depth
        self.at = 0
        self.folder_stack: list[str] = []  # of `pushd`
        self.documents: list[tuple[str, Command]] = []  # here-documents, by their closing word

    def commands(self) -> list[Command]:
        """Those up to the end of the text, or to the `)` that closes a group."""
        found: list[Command] = []
        while self.at < len(self.text):
            command, operator = self._command()
            if command.words or command.inner or command.redirections:
                found.append(command._replace(then=operator.strip(")")))
                self._follow(command)
            elif found and operator == "&":
                found[-1] = found[-1]._replace(then=operator)
            if operator == "\n":
                self._pass_documents()
            elif operator == ")" and self.depth:
                break
        return found

    def _command(self) -> tuple[Command, str]:
        """The next command, and the operator that ends it."""
        command, redirection = Command([], [], [], [], self.folder), ""
        while self.at < len(self.text):
            token = _BETWEEN_WORDS.match(self.text, self.at)
            if token:
                self.at = token.end()
                if token[0] == "(":
                    command.inner.extend(self._group())
                elif token.lastgroup == "operator":
                    return command, token[0]
                elif token.lastgroup == "redirection":
                    redirection = token[0]
                continue
            start, word = self.at, self._word(command)
            if redirection:
                command.redirections.append((redirection, word))
                if redirection in ("<<", "<<-"):
                    self.documents.append((word, command))
            else:
                # The value of a variable outside quotes is split into words.
                typed = self.text[start : self.at]
                words = word.split() if re.fullmatch(r"\$\{?\w+\}?", typed) else [word]
                command.words.extend(words)
                command.typed.extend(typed for _ in words)
            redirection = ""
        return command, ""

    def _word(self, command: Command) -> str:
        parts, is_quoted = [], False
        while found := (_QUOTED_PART if is_quoted else _BARE_PART).match(self.text, self.at):
            start, self.at = found.span()
            part = found[0]
            if part == '"':
                is_quoted, part = not is_quoted, ""
            elif part in ("$(", "<(", ">("):
                command.inner.extend(self._group())
                part = self.text[start : self.at]
            elif part[0] == "`":
                command.inner.extend(self._script(part.strip("`")))
            elif part[0] == "\\":
                part = _unescaped(part, is_quoted=is_quoted)
            elif not is_quoted and part.startswith(("'", "$'")):
                part = part.removeprefix("$").strip("'")
            elif part[0] == "$":
                part = self.variables.get(part.strip("${}"), part)
            parts.append(part)
        return "".join(parts)

    def _group(self) -> list[Command]:
        if self.depth >= _MAX_DEPTH:
            return []
        folder = self.folder
        self.depth += 1
        found = self.commands()
        self.depth -= 1
        self.folder = folder
        return found

    def _script(self, text: str) -> list[Command]:
        if self.depth >= _MAX_DEPTH:
            return []
        # Each script is read once more for each one around it, so few may nest.
        return _Reader(text, self.variables, self.folder, self.depth + _MAX_DEPTH // 4).commands()

    def _follow(self, command: Command) -> None:
        """Take in what a command sets for later ones, and read the script that it runs."""
        layers = command.layers
        if not layers or layers[0][0] == "export":
            for word in filter(ASSIGNMENT.match, command.words):
                name, _, value = word.partition("=")
                self.variables[name] = value[:_MAX_VALUE]
            return
        program, *arguments = layers[0]
        if program in CHANGE_FOLDER and arguments:
            if program == "pushd":
                self.folder_stack.append(self.folder)
            self.folder = os.path.join(self.folder, arguments[-1].replace("\\", "/"))[:_MAX_VALUE]
        elif program == "popd" and self.folder_stack:
            self.folder = self.folder_stack.pop()
        for layer in layers:
            script = _script_of(layer, command)
            if script:
                command.inner.extend(self._script(script))
                break

    def _pass_documents(self) -> None:
        """A here-document is data, unless a shell is given it."""
        for closing, command in self.documents:
            lines = []
            while self.at < len(self.text):
                end = self.text.find("\n", self.at) + 1 or len(self.text)
                line, self.at = self.text[self.at : end], end
                if line.strip() == closing:
                    break
                lines.append(line)
            if any(layer[0] in SHELLS for layer in command.layers[-1:]):
                command.inner.extend(self._script("".join(lines)))
        self.documents = []


def _script_of(words: list[str], command: Command) -> str:
    """What `bash -c`, `eval` or `find -exec` is told to run."""
    program, *arguments = words
    if program == "eval":
        return " ".join(arguments)
    for at, option in enumerate(arguments[:-1], 1):
        if program in SHELLS and re.fullmatch(r"-[a-z]*c[a-z]*", option):
            return arguments[at]
        if program == "find" and option in ("-exec", "-execdir"):
            return " ".join(command.typed[at - len(arguments) :])
    given = [word for sign, word in command.redirections if sign == "<<<"]
    return "\n".join(given) if program in SHELLS else ""


def _unescaped(part: str, *, is_quoted: bool) -> str:
    """Before a letter a backslash stays, as in the Windows path `src\\app`."""
    escaped = part[1:]
    if escaped == "\n":
        return ""
    if escaped.isalnum() or escaped in "._" or (is_quoted and escaped not in '"$`\\'):
        return part
    return escaped
