"""What a prompt or a tool call shows of the work. Every hook imports this."""

import os
import re
from collections.abc import Sequence

from pm_memory.clients.events import ToolCall
from pm_memory.text import shell
from pm_memory.text.visible import without_colour

_READ = 6000  # characters of a prompt
# `@billing/tax.py`, `@"my notes.md"`, `@my\ notes.md`, or a path written without the sign.
_MENTION = r'@"([^"\n]+)"|(@?)((?:\\ |[\w./\\\[\]-])*[\w\]/])'
_TAIL = 4000  # characters of output that are looked through
# A pipe hides a command's status, and some clients never show it.
_FAILURE = (
    r"Traceback \(most recent call last\)|^\W{0,4}(?:FAIL(?:ED)?\b|panic:|fatal:|npm ERR!|E {3})"
    r"|^[\w.]*(?:Error|Exception): |\berror(?:\[\w+\]| TS\d+)?: |\b[1-9]\d* failed\b"
)
_ERROR_WORD = r"(?i)error|exception|fail|fatal|panic|denied|cannot|not found|undefined|^E "
_AROUND_AN_ERROR = 2  # lines


def mentioned(text: str, folders: Sequence[str]) -> list[str]:
    """The files and folders that a request names, each in the first of `folders` that has it."""
    prose = re.sub(r"```.*?(?:```|\Z)", "", text[:_READ], flags=re.S)  # not those of a pasted log
    found = []
    for quoted, sign, name in re.findall(_MENTION, prose):
        if quoted or sign or "/" in name or "." in name:
            path = quoted or name.replace("\\ ", " ")
            places = (os.path.join(folder, path) for folder in folders)
            found += [place for place in places if os.path.exists(place)][:1]
    return list(dict.fromkeys(found))


def tells_something(call: ToolCall, cwd: str) -> bool:
    if call.kind != "shell":
        return bool(call.paths)
    line = call.command
    return bool(has_failed(call) or shell.files_read(line, cwd) or shell.files_written(line, cwd))


def has_failed(call: ToolCall) -> bool:
    if not call.output:
        return False
    if call.exit_code:
        return True
    if call.exit_code == 0 and "|" not in call.command and ";" not in call.command:
        return False
    # Output that only displays a file may hold any words.
    commands = [command for command in shell.commands(call.command) if not command.inner]
    programs = {words[0] for command in commands for words in command.layers[-1:]}
    if programs <= {*shell.READERS, "cd", "git", "echo"}:
        return False
    return re.search(_FAILURE, call.output[-_TAIL:], re.M) is not None


def errors(output: str) -> str:
    """The lines that tell of the failure. A long run's other lines would only dilute them."""
    lines = without_colour(output[-10 * _TAIL :]).splitlines()
    wanted: set[int] = set()
    for number, line in enumerate(lines):
        if re.search(_ERROR_WORD, line):
            wanted.update(range(number, number + _AROUND_AN_ERROR + 1))
    kept = [line for number, line in enumerate(lines) if number in wanted]
    return "\n".join(kept or lines)
