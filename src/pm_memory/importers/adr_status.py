"""What an ADR's status lines say: whether it holds, and which others it replaces."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

from pm_memory.importers import adr_paths
from pm_memory.model import UNDECIDED, clip
from pm_memory.text import status_marks

RELATION = re.compile(
    r"\b(?:(super[sc]eded|replaced|overridden)[ -]by|super[sc]edes|replaces|overrides)\b", re.I
)
_REFERENCE = re.compile(
    r"\[[^\[\]]*\]\(<?([^()#>]+)[^()]*\)|([\w.-]+\.(?:md|rst|adoc))\b"
    r"|(?:ADR[-_ #]*|^\W*|, *|and )(\d+)\b(?!-\d)",
    re.I,
)
_IN_PART = re.compile(r"\b(?:partly|partially|in part)\b", re.I)
# "Superseded by: none" is a template's empty field, while "Superseded" alone is a status.
_EMPTY_FIELD = re.compile(r"\W*super[sc]ed(?:es|ed[ -]by)\W*(?:none|n/?a|null)?\W*", re.I)
_SHORT_LINE = 5  # words


class Standing(NamedTuple):
    status: Literal["current", "superseded", "retired"] = "current"
    preface: str = ""  # what the memory's summary must say first
    is_decided: bool = True


def _undecided(label: str) -> Standing:
    return Standing("current", f"{label}{UNDECIDED}", is_decided=False)


# By the words that open a status line. The first entry that fits counts.
_STANDINGS = {
    r"(?:partly|partially) (?:super[sc]eded|replaced)|super[sc]eded in part": Standing(
        "current", "Partly superseded: "
    ),
    r"super[sc]eded|replaced": Standing("superseded"),
    r"deprecated|obsoleted?|retired|archived|outdated": Standing("retired"),
    r"rejected|declined|not accepted": Standing("retired", "Rejected: "),
    r"withdrawn|abandoned|cancell?ed": Standing("retired", "Withdrawn: "),
    r"reverted|reversed|revoked": Standing("retired", "Reverted: "),
    r"proposed|proposal|draft|rfc|wip|not yet \w+": _undecided("Proposed"),
    r"pending|awaiting|open|undecided|tbd|in progress": _undecided("Pending"),
    r"on hold|deferred|postponed|paused|suspended|parked": _undecided("On hold"),
    r"(?:in |under |for )?(?:review|discussion|consideration)": _undecided("In review"),
    r"accepted|approved|adopted|agreed|decided|implemented|done|completed?|active|final|"
    r"amended|amends|clarifie[ds]|supersedes|supercedes|replaces": Standing(),
}
_SAY_NOTHING_NEW = ("amended", "amends", "clarifi", "supersedes", "supercedes", "replaces")


def ticked(lines: list[str]) -> list[str]:
    """The lines without the options whose box is empty. If that is all of them, it is undecided."""
    kept = list(map(status_marks.without_unticked, lines))
    if kept != lines and not any(map(_words, kept)):
        return ["Undecided"]
    return kept


def standing(lines: list[str]) -> Standing:
    """By the last line that opens with a status: some teams keep the earlier ones above it."""
    found = None
    said = [_words(line) for line in lines if not _EMPTY_FIELD.fullmatch(line)]
    said = [words for words in said if words]
    for number, words in enumerate(said):
        own = next(
            (s for start, s in _STANDINGS.items() if re.match(rf"(?:{start})\b", words)), None
        )
        # A line of running text may start with such a word by chance.
        is_prose = number > 0 and len(words.split()) > _SHORT_LINE and own and not own.is_decided
        if own and not is_prose and not (found and words.startswith(_SAY_NOTHING_NEW)):
            found = own
    if found or not said:
        return found or Standing()
    # A word that pm does not know is passed on, and never taken for "accepted".
    first = next(line for line in lines if _words(line) == said[0])
    return Standing("current", f"Status “{clip(first.strip('*_|- '), 60)}”: ", is_decided=False)


def is_known(status: str) -> bool:
    return any(re.match(rf"(?:{start})\b", _words(status)) for start in _STANDINGS)


def _words(line: str) -> str:
    unstruck = re.sub(r"~~.*?~~", "", line.lower())
    return " ".join(re.findall(r"[^\W\d_]+", unstruck)).removeprefix("status").strip()


def relations(lines: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The file names or numbers of the ADRs that it replaces, and of those that replace it."""
    older: list[str] = []
    newer: list[str] = []
    for line in lines:
        if _IN_PART.search(line):
            continue
        _, *parts = RELATION.split(line)
        for passive, rest in zip(parts[::2], parts[1::2], strict=True):
            related = older
            if passive:
                related = newer
            for link, file, digits in _REFERENCE.findall(rest):
                name = adr_paths.reference(unquote(link or file))
                related.append(name or digits.lstrip("0") or "0")
    return tuple(dict.fromkeys(older)), tuple(dict.fromkeys(newer))
