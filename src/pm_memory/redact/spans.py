"""Where the secrets are in a text, and how they are cut out of it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# These two kinds of span are dropped, and leave no marker.
PRIVATE, UNCLOSED_PRIVATE = "private", "unclosed_private"
UNCLOSED_NOTICE = (
    "a <private> tag was never closed, so the rest of that text was dropped. To keep it, "
    "close the tag with </private> or put the tag in backticks, and save again"
)
_MARKER = re.compile(r"\[REDACTED:[a-z_]{1,32}\]")


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def describe_redactions(kinds: Iterable[str]) -> str:
    """What a reply says about the kinds of span that a save took out."""
    kinds = list(dict.fromkeys(kinds))
    said = "redacted: " + ", ".join(kind for kind in kinds if kind != UNCLOSED_PRIVATE)
    if UNCLOSED_PRIVATE in kinds:
        said += f" ({UNCLOSED_NOTICE})"
    return said


def mask_markers(text: str) -> str:
    """Turn earlier markers into stars, which read as a placeholder and not as a label."""
    return _MARKER.sub(lambda marker: "*" * len(marker[0]), text)


def fold(text: str) -> str:
    """Lower case with every offset kept. `lower` alone would make two characters of İ."""
    return text.replace("İ", "i").lower()


def mentions(text: str, cues: Iterable[str]) -> bool:
    """A quick test before a regular expression, which is many times slower."""
    for cue in cues:  # noqa: SIM110 (`any` takes twice as long, on every string of every save)
        if cue in text:
            return True
    return False


def merge(spans: Iterable[Span]) -> list[Span]:
    """Join overlapping spans. The one that was given first names the result."""
    merged: list[Span] = []
    best = 0
    for rank, span in sorted(enumerate(spans), key=lambda ranked: ranked[1].start):
        if merged and span.start < merged[-1].end:
            last = merged[-1]
            kind = span.kind if rank < best else last.kind
            merged[-1] = Span(last.start, max(last.end, span.end), kind)
            best = min(best, rank)
        else:
            merged.append(span)
            best = rank
    return merged


def cut(text: str, spans: Iterable[Span], *, keep_lines: bool) -> str:
    """Replace ordered, separate spans by their markers. A private span leaves no marker."""
    pieces = []
    position = 0
    for start, end, kind in spans:
        pieces.append(text[position:start])
        if kind not in (PRIVATE, UNCLOSED_PRIVATE):
            pieces.append(f"[REDACTED:{kind}]")
        if keep_lines:
            pieces.append("\n" * text.count("\n", start, end))
        position = end
    pieces.append(text[position:])
    return "".join(pieces)
