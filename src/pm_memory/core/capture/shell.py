"""Reading a shell line: which of its commands does its exit status really speak for?"""

import re
from typing import NamedTuple

from pm_memory.core.capture.recognise import Step, narrows, recognise

# A word (with its quotes), or an operator. Whatever else there is ends the reading.
_TOKEN = re.compile(r"""\s*(&&|\d?>&\d|[&\d]?>>?|(?:[^\s'"|&;<>()`\\#]|'[^']*'|"[^"`]*"|\\.)+)""")
_DESTRUCTIVE = re.compile(
    r"(?<![a-z])(?:rm|sudo|deploy|publish|release|push|drop|reset|destroy|delete|purge|prune|wipe|"
    r"nuke|truncate|migrate|rollback|upload|distclean|remove|teardown|seed|kill|flush|clear)"
    r"(?![a-z])"
)
_DIVERTING = "cd pushd ! exit set trap nohup setsid exec".split()


class Line(NamedTuple):
    folder: str  # where it changed to first, if anywhere
    steps: list[Step]  # each one succeeded if the line did


def read(line: str) -> Line | None:
    """None if the line's status could be masked, or if it destroys or ships anything."""
    if len(line) > 400 or "$(" in line or not (chain := _chain(line.strip().replace("\\\n", " "))):
        return None
    folder, setup, steps = "", "", list[Step]()
    for words in chain:
        if words[0] == "cd" and len(words) == 2 and not (folder or setup or steps):
            folder = re.sub(r"""\\(.)|['"]""", r"\1", words[1])
        elif words[0] in ("source", ".", "export"):
            setup += " ".join(words) + " && "
        elif words[0] in _DIVERTING or any(map(_is_destructive, words)):
            return None
        elif step := recognise(words):
            steps.append(step._replace(command=setup + step.command, family=setup + step.family))
        else:
            steps.append(Step(""))
    return Line(folder, steps)


def _is_destructive(word: str) -> bool:
    return bool(_DESTRUCTIVE.search(word)) and not narrows(word)  # `test_delete.py` is harmless


def _chain(line: str) -> list[list[str]] | None:
    """The words of each command in `a && b`, without redirections."""
    chain: list[list[str]] = [[]]
    position, redirected = 0, False
    while position < len(line):
        if "\n" in line or not (found := _TOKEN.match(line, position)):
            return None
        token, position = found[1], found.end()
        if token == "&&":
            chain.append([])
        elif not redirected and not re.fullmatch(r"[&\d]?>>?|\d?>&\d", token):
            chain[-1].append(token)
        redirected = token.endswith(">")
    return chain if all(chain) else None
