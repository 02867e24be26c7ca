"""What a shell command tells about the work. It runs after every command, so it imports little."""

import os
import re
from itertools import pairwise

from pm_memory.clients.events import ToolCall

_READERS = frozenset(
    "awk bat cat gc get-content grep head less more nl rg sed select-string tac tail type".split()
)
# A search through `*.py` shows little of any one file.
_SEARCHERS = frozenset("grep rg select-string".split())
_PREFIXES = frozenset("command do else env nice sudo then time".split())
_MAY_WRITE = r"\b(?:sed|perl|tee)\b|>"
_SHELLS = ("bash", "dash", "sh", "zsh")
_MOST_MATCHES = 8  # files of one glob
_MAX_LINE = 2000
_TAIL = 4000  # characters of output that are looked through
_TOKENS = r"""'[^']*'|"[^"]*"|[;&|()\n]+|(?:\\[ ()]|[^\s;&|()<])+"""
# A pipe hides a command's status, and some clients never show it.
_FAILURE = (
    r"Traceback \(most recent call last\)|^\W{0,4}(?:FAIL(?:ED)?\b|panic:|fatal:|npm ERR!|E {3})"
    r"|^[\w.]*(?:Error|Exception): |\berror(?:\[\w+\]| TS\d+)?: |\b[1-9]\d* failed\b"
)
_ERROR_WORD = r"(?i)error|exception|fail|fatal|panic|denied|cannot|not found|undefined|^E "
_AROUND_AN_ERROR = 2  # lines


def tells_something(call: ToolCall, cwd: str) -> bool:
    return has_failed(call) or bool(files_read(call.command, cwd))


def files_read(line: str, cwd: str) -> list[str]:
    """The existing files that a line hands to a program such as `cat` or `sed`."""
    if _READERS.isdisjoint(re.split(r"""[\s;&|(/<'"]+""", line[:_MAX_LINE].lower())):
        return []
    folders, found = [cwd], []
    for program, *arguments in _commands(line):
        if program == "cd" and arguments:
            # The client may report the folder from before the line, or from after it.
            folders.insert(0, os.path.join(folders[0], arguments[0]))
        elif program.lower() in _READERS:
            for argument in arguments:
                if argument.startswith(">"):
                    break
                found += _files_named(argument, folders, expand=program.lower() not in _SEARCHERS)
    return found


def files_written(line: str, cwd: str) -> list[str]:
    """The files that a line plainly changes: in place, through `tee`, or by redirection."""
    if not re.search(_MAY_WRITE, line[:_MAX_LINE]):
        return []
    folders, names = [cwd], []
    for program, *arguments in _commands(line):
        if program == "cd" and arguments:
            folders.insert(0, os.path.join(folders[0], arguments[0]))
        is_in_place = program in ("sed", "perl") and any(map(_is_in_place_option, arguments))
        if is_in_place or program == "tee":
            names += arguments
    names += re.findall(r"(?<![\d=>-])>>?\s*([\w./-]+)", line[:_MAX_LINE].partition("\n")[0])
    return [file for name in names for file in _files_named(name, folders, expand=True)]


def _is_in_place_option(argument: str) -> bool:
    return re.match(r"-[a-zA-Z0]{0,3}i|--in-place", argument) is not None


def _files_named(argument: str, folders: list[str], *, expand: bool) -> list[str]:
    for folder in folders:
        places = [os.path.join(folder, argument)]
        if expand and "*" in os.path.basename(argument) and "*" not in os.path.dirname(argument):
            import glob

            matches = sorted(glob.glob(argument, root_dir=folder))[:_MOST_MATCHES]
            places = [os.path.join(folder, match) for match in matches]
        files = [place for place in places if os.path.isfile(place)]
        if files:
            return files
    return []


def has_failed(call: ToolCall) -> bool:
    if not call.output:
        return False
    if call.exit_code:
        return True
    if call.exit_code == 0 and "|" not in call.command and ";" not in call.command:
        return False
    # Output that only displays a file may hold any words.
    programs = {program.lower() for program, *_ in _commands(call.command)}
    if programs <= {*_READERS, "cd", "git", "echo"}:
        return False
    return re.search(_FAILURE, call.output[-_TAIL:], re.M) is not None


def errors(output: str) -> str:
    """The lines that tell of the failure. A long run's other lines would only dilute them."""
    lines = re.sub(r"\x1b\[[\d;]*m", "", output[-10 * _TAIL :]).splitlines()
    wanted: set[int] = set()
    for number, line in enumerate(lines):
        if re.search(_ERROR_WORD, line):
            wanted.update(range(number, number + _AROUND_AN_ERROR + 1))
    kept = [line for number, line in enumerate(lines) if number in wanted]
    return "\n".join(kept or lines)


def _commands(line: str) -> list[list[str]]:
    """The words of each command in a line, from its program's name on, without their quotes."""
    commands: list[list[str]] = [[]]
    for token in re.findall(_TOKENS, line[:_MAX_LINE]):
        if token[0] in ";&|()\n":
            commands.append([])
        elif commands[-1]:
            commands[-1].append(re.sub(r"\\([ ()])", r"\1", token.strip("'\"")))
        elif token not in _PREFIXES and not re.match(r"\w+=", token):
            commands[-1].append(os.path.basename(token.strip("'\"")))
    # `2>&1` leaves a `1` of its own.
    commands = [words for words in commands if words and not words[0].isdigit()]
    return [inner for words in commands for inner in _run_by(words)]


def _run_by(words: list[str]) -> list[list[str]]:
    """The commands that `bash -c '…'` is given. Any other command stands for itself."""
    if words[0] in _SHELLS:
        for option, script in pairwise(words):
            if re.fullmatch(r"-[a-z]*c", option):
                return _commands(script)
    return [words]
