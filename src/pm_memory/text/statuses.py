"""What a decision record's status says, as a word, a badge or the ticked one of several boxes."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

from pm_memory.model import UNDECIDED, clip

RELATION = re.compile(
    r"\b(?:(super[sc]eded|replaced|overridden)[ -]by|super[sc]edes|replaces|overrides)\b", re.I
)
# "Superseded by: none" is a template's empty field, while "Superseded" alone is a status.
_EMPTY_FIELD = re.compile(r"\W*super[sc]ed(?:es|ed[ -]by)\W*(?:none|n/?a|null)?\W*", re.I)
BOX = r"\[[ xX✓✔]?\](?![(\[])|[☐☑☒]"
_EMPTY_BOXES = ("[]", "[ ]", "☐")
_IMAGE = r"\[?!\[[^\[\]]*\]\([^()]*\)(?:\]\([^()]*\))?|<img\b[^<>]*>"
# By the address, as shields.io and badgen spell it, or else by the text that stands for the image.
_STATUS_IN_IMAGE = (
    r"(?i)/badge/(?:adr[ _]?)?(?:status|state)[-/]((?:--|[^-/?)\"'])+)",
    r"(?i)label=(?:status|state)&(?:amp;)?message=([^&)\"']+)",
    r"(?i)(?:!\[|alt=[\"'])(?:status|state)\W+(?!badge)(?<=[ :-])(\w[^\]\"']*)",
)
_SHORT_LINE = 5  # words


class Status(NamedTuple):
    state: Literal["current", "superseded", "retired"] = "current"
    preface: str = ""  # what the memory's summary must say first
    is_decided: bool = True
    word: str = ""  # the one that the record uses


def _undecided(label: str) -> Status:
    return Status("current", f"{label}{UNDECIDED}", is_decided=False)


# By the words that open a status line. The first entry that fits counts.
_STATUSES = {
    r"(?:partly|partially) (?:super[sc]eded|replaced)|super[sc]eded in part": Status(
        "current", "Partly superseded: "
    ),
    r"super[sc]eded|replaced": Status("superseded"),
    r"deprecated|obsoleted?|retired|archived|outdated": Status("retired"),
    r"rejected|declined|not accepted": Status("retired", "Rejected: "),
    r"withdrawn|abandoned|cancell?ed": Status("retired", "Withdrawn: "),
    r"reverted|reversed|revoked": Status("retired", "Reverted: "),
    r"proposed|proposal|draft|rfc|wip|not yet \w+": _undecided("Proposed"),
    r"pending|awaiting|open|undecided|tbd|in progress": _undecided("Pending"),
    r"on hold|deferred|postponed|paused|suspended|parked": _undecided("On hold"),
    r"(?:in |under |for )?(?:review|discussion|consideration)": _undecided("In review"),
    r"accepted|approved|adopted|agreed|decided|implemented|done|completed?|active|final|"
    r"amended|amends|clarifie[ds]|supersedes|supercedes|replaces": Status(),
}
_SAY_NOTHING_NEW = ("amended", "amends", "clarifi", "supersedes", "supercedes", "replaces")


def ticked(lines: list[str]) -> list[str]:
    """The lines without the options whose box is empty. If that is all of them, it is undecided."""
    kept = []
    for line in lines:
        start, *rest = re.split(f"({BOX})", line)
        options = zip(rest[::2], rest[1::2], strict=True)
        kept.append(start + "".join(words for box, words in options if box not in _EMPTY_BOXES))
    if kept != lines and not any(map(_words, kept)):
        return ["Undecided"]
    return kept


def read(lines: list[str]) -> Status:
    """By the last line that opens with a status: some teams keep the earlier ones above it."""
    found = None
    said = [_words(line) for line in lines if not _EMPTY_FIELD.fullmatch(line)]
    said = [words for words in said if words]
    for number, words in enumerate(said):
        own = _by_opening(words)
        # A line of running text may start with such a word by chance.
        is_prose = number > 0 and len(words.split()) > _SHORT_LINE and own and not own.is_decided
        if own and not is_prose and not (found and words.startswith(_SAY_NOTHING_NEW)):
            found = own
    if found or not said:
        return found or Status()
    # A word that pm does not know is passed on, and never taken for "accepted".
    first = next(line for line in lines if _words(line) == said[0])
    return Status("current", f"Status “{clip(first.strip('*_|- '), 60)}”: ", is_decided=False)


def is_known(status: str) -> bool:
    return _by_opening(_words(status)) is not None


def _by_opening(words: str) -> Status | None:
    for opening, status in _STATUSES.items():
        found = re.match(rf"(?:{opening})\b", words)
        if found:
            return status._replace(word=found[0].replace("superceded", "superseded"))
    return None


def _words(line: str) -> str:
    unstruck = re.sub(r"~~.*?~~", "", line.lower())
    return " ".join(re.findall(r"[^\W\d_]+", unstruck)).removeprefix("status").strip()


def with_badges_in_words(text: str) -> str:
    """Each status badge becomes a line such as `Status: rejected`."""
    return re.sub(_IMAGE, _in_words, text)


def _in_words(image: re.Match[str]) -> str:
    for pattern in _STATUS_IN_IMAGE:
        found = re.search(pattern, unquote(image[0]))
        if found:
            return f"\nStatus: {re.sub(r'--|[_+]', ' ', found[1])}\n"
    return image[0]
