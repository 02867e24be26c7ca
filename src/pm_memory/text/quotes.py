"""Links to a document's text that outlast edits around it, rewrapping and reordering.

A link is a list of hashes of sentences. It holds none of the text, and does not depend on how
anyone splits the document into rules or sections.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pm_memory.text import status_marks

_MAX_SENTENCES = 60
_COMMENT = r"(?s)<!--.*?(?:-->|\Z)"
_HEADING = r"(#{1,6}|={1,6})\s+(.*)"
_ITEM = r"(?:[-*+•]+|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?"
_UNDERLINE = r"([-=~^*_])\1{2,}"
# Under such a heading or lead-in, "Push to main" says the opposite of its own words.
_NEGATIVE = (
    r"(?i)\b(?:never|not|no|don['’]?ts?|avoid|forbidden|prohibited|anti-?patterns?|mistakes|bad"
    r"|deprecated|obsolete|nicht|nie|niemals|verboten|jamais|pas|interdit|nunca|não|evitar"
    r"|не|нельзя|никогда)\b|禁止|不要|避免|しない"
)
_STATUS = r"(?im)^\W{0,10}(?:status|state)\b\W{0,40}(?:\d[\d./-]{5,10}\W{1,5})?([a-z]+)"
_ENDED = ("superseded", "superceded", "deprecated", "rejected", "withdrawn", "obsolete", "replaced")


class Sentence(NamedTuple):
    line: int  # where its paragraph or list item starts
    text: str  # as `squeezed` gives it
    hash: str  # also differs by whether its heading or lead-in forbids it


def squeezed(text: str) -> str:
    """Without spacing, letter case, emphasis, the style of quotes and the targets of links."""
    text = re.sub('[‘’“”"]', "'", text)
    # In slices, since a run of combining marks takes time that grows with its square.
    slices = (text[start : start + 2000] for start in range(0, len(text), 2000))
    text = "".join(unicodedata.normalize("NFKC", each) for each in slices)
    return re.sub(r"\]\([^()\s]*\)|[\s*_`\\\[\]]+", "", text).casefold()


@lru_cache(maxsize=4)
def sentences(document: str) -> list[Sentence]:
    found = []
    for line, block, is_forbidden in _blocks(document):
        for sentence in re.split(r"(?<=[.!?])[*_]{0,2}\s+|(?<=[。！？])", block):
            text = squeezed(sentence).rstrip(".:;,!。")
            if re.search(r"\w", text):
                digest = hashlib.sha1(f"{is_forbidden} {text}".encode(errors="replace"))
                found.append(Sentence(line, text, digest.hexdigest()[:8]))
    return found


def link(document: str, quotation: str, line: int) -> list[str]:
    """The hashes of the document's sentences that `quotation` repeats. It starts near `line`."""
    return [sentence.hash for sentence in _repeated(document, quotation, line)][:_MAX_SENTENCES]


def says_it_has_ended(document: str) -> bool:
    """Whether a decision record's status is one of those that take it out of force."""
    lines = status_marks.with_badges_in_words(document).split("\n")
    status = re.search(_STATUS, "\n".join(map(status_marks.without_unticked, lines)))
    return status is not None and status[1].lower() in _ENDED


def _repeated(document: str, quotation: str, line: int) -> list[Sentence]:
    """The longest take their part first, so a short one cannot match inside another."""
    left = squeezed(quotation)
    candidates = [sentence for sentence in sentences(document) if sentence.text in left]
    candidates.sort(key=lambda sentence: (-len(sentence.text), abs(sentence.line - line)))
    repeated = []
    for sentence in candidates:
        whole = rf"(?<![a-z]){re.escape(sentence.text)}(?![a-z])"
        if sentence.text in left and (len(sentence.text) > 20 or re.search(whole, left)):
            left = left.replace(sentence.text, "\0", 1)
            repeated.append(sentence)
    return repeated


def _blocks(document: str) -> Iterator[tuple[int, str, bool]]:
    """Each paragraph, list item, table row and line of code, and whether it is forbidden."""
    headings: dict[int, bool] = {}  # by level: whether the heading above is negative
    lead_in_forbids = False
    for block in _split(document):
        if block.level:
            headings = {level: no for level, no in headings.items() if level < block.level}
            headings[block.level] = bool(re.search(_NEGATIVE, block.text))
        if not block.is_item:
            lead_in_forbids = False
        if not block.level:
            yield block.line, block.text, lead_in_forbids or any(headings.values())
            if not block.is_item and block.text.rstrip("*_ ").endswith(":"):
                lead_in_forbids = bool(re.search(_NEGATIVE, block.text))


class _Block(NamedTuple):
    line: int
    text: str
    is_item: bool = False
    level: int = 0  # of a heading


def _split(document: str) -> list[_Block]:
    visible = re.sub(_COMMENT, lambda found: "\n" * found[0].count("\n"), document)
    blocks: list[_Block] = []
    rest: dict[int, list[str]] = {}  # the further lines of each block
    in_code = is_open = False
    for number, raw in enumerate(visible.split("\n"), 1):
        line = raw.strip().lstrip("> ")
        heading, item = re.fullmatch(_HEADING, line), re.match(_ITEM, line)
        was_open, is_open = is_open, False
        if line.startswith(("```", "~~~")) and not re.fullmatch("~{4,}", line):
            in_code = not in_code
        elif not line:
            continue
        elif in_code or line.startswith("|"):
            blocks.append(_Block(number, line, is_item=True))
        elif heading:
            blocks.append(_Block(number, heading[2], level=len(heading[1])))
        elif re.fullmatch(_UNDERLINE, line):
            if was_open and not blocks[-1].is_item and len(blocks) - 1 not in rest:
                blocks[-1] = blocks[-1]._replace(level=1 if line[0] == "=" else 2)
        elif item:
            blocks.append(_Block(number, line[item.end() :], is_item=True))
            is_open = True
        elif was_open:
            rest.setdefault(len(blocks) - 1, []).append(line)
            is_open = True
        else:
            blocks.append(_Block(number, line))
            is_open = True
    return [
        block._replace(text=" ".join([block.text, *rest.get(index, ())]))
        for index, block in enumerate(blocks)
    ]
