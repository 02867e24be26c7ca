"""Reading a shell line: which of its commands does its exit status really speak for?"""

import re
from typing import NamedTuple

from pm_memory.capture.recognise import Step, narrows, recognise

MAX_LINE = 400
# A word (with its quotes), or an operator. Whatever else there is ends the reading.
_TOKEN = re.compile(r"""\s*(&&|;|\d?>&\d|[&\d]?>>?|(?:[^\s'"|&;<>()`\\#]|'[^']*'|"[^"`]*"|\\.)+)""")
_DESTRUCTIVE = re.compile(
    r"(?<![a-z])(?:rm|sudo|deploy|publish|release|push|drop|reset|destroy|delete|purge|prune|wipe|"
    r"nuke|truncate|migrate|rollback|upload|distclean|remove|teardown|seed|kill|flush|clear)"
    r"(?![a-z])"
)
_WRAPPED = (
    r"""(?:\((?!\()(.+)\)|(?:[\w/]*/)?(?:ba|da|z)?sh +(?:-[elu]+ +)*-[elu]*c +"""
    r"""(?:'([^']+)'|"([^"\\`$]+)"))(?: +2>&1)?"""
)
_HARMLESS_OPTIONS = ("--rm", "--release", "--seed")
_CHANGE_FOLDER = ("cd", "set-location")
_DIVERTING = (*_CHANGE_FOLDER, *"pushd ! exit set trap nohup setsid exec".split())


class Line(NamedTuple):
    folder: str  # where it changed to first, if anywhere
    steps: list[Step]  # each one succeeded if the line did


def read(line: str) -> Line | None:
    """None if the line's status could be masked, or if it destroys or ships anything."""
    if len(line) > MAX_LINE or "$(" in line:
        return None
    chain = _chain(_unwrapped(line.strip().replace("\\\n", " ")))
    if not chain:
        return None
    folder = setup = ""
    steps: list[Step] = []
    for words in chain:
        if _changes_folder(words) and not (folder or setup or steps):
            folder = re.sub(r"""\\([^\w.])|['"]""", r"\1", words[1]).replace("\\", "/")
        elif words[0] in ("source", ".", "export"):
            setup += " ".join(words) + " && "
        elif _sets_powershell_variable(words):
            setup += " ".join(words) + "; "
        elif words[0].lower() in _DIVERTING or any(map(_is_destructive, words)):
            return None
        else:
            steps.append(_step(setup, words))
    return Line(folder, steps)


def _unwrapped(line: str) -> str:
    """The commands inside `( … )`, `bash -c "…"` or `pushd … && popd`, whose status is theirs."""
    if line.startswith("pushd ") and line.endswith(" && popd"):
        return "cd " + line.removeprefix("pushd ").removesuffix(" && popd")
    if not line.endswith((")", "'", '"', "2>&1")):
        return line
    found = re.fullmatch(_WRAPPED, line)
    if not found:
        return line
    return _unwrapped((found[1] or found[2] or found[3]).strip())


def _step(setup: str, words: list[str]) -> Step:
    step = recognise(words)
    if not step:
        return Step("")
    return step._replace(command=setup + step.command, family=setup + step.family)


def _changes_folder(words: list[str]) -> bool:
    return len(words) == 2 and words[0].lower() in _CHANGE_FOLDER


def _sets_powershell_variable(words: list[str]) -> bool:
    return bool(words) and words[0].lower().startswith("$env:")


def _is_destructive(word: str) -> bool:
    if word.partition("=")[0] in _HARMLESS_OPTIONS or not _DESTRUCTIVE.search(word):
        return False
    return not narrows(word)  # `test_delete.py` is harmless


def _chain(line: str) -> list[list[str]] | None:
    """The words of each command in `a && b`, without redirections."""
    if "\n" in line:
        return None
    chain: list[list[str]] = [[]]
    position, is_redirection_target = 0, False
    while position < len(line):
        found = _TOKEN.match(line, position)
        if not found:
            return None
        token, position = found[1], found.end()
        # `;` hides the status of what comes before it. PowerShell's users write it all the same.
        if token == ";" and not (
            _changes_folder(chain[-1]) or _sets_powershell_variable(chain[-1])
        ):
            return None
        if token in ("&&", ";"):
            chain.append([])
        elif not is_redirection_target and not re.fullmatch(r"[&\d]?>>?|\d?>&\d", token):
            chain[-1].append(token)
        is_redirection_target = token.endswith(">")
    if not all(chain):
        return None
    return chain
