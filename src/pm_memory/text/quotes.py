"""Links to a document's text that outlast edits around it, rewrapping and reordering.

A link is a list of hashes of sentences. It holds none of the text, and does not depend on how
anyone splits the document into rules or sections.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pm_memory.text import adr, markdown, prose
from pm_memory.text.words import normalised

_MAX_SENTENCES = 60


class Sentence(NamedTuple):
    line: int  # where its paragraph or list item starts
    text: str  # as `squeezed` gives it
    hash: str  # also differs by whether its heading or lead-in forbids it


def squeezed(text: str) -> str:
    """Without spacing, letter case, emphasis, the style of quotes and the targets of links."""
    text = normalised("NFKC", re.sub('[‘’“”"]', "'", text))
    return re.sub(r"\]\([^()\s]*\)|[\s*_`\\\[\]]+", "", text).casefold()


@lru_cache(maxsize=4)
def sentences(document: str, path: str = "") -> list[Sentence]:
    """What the document says. An entry of a log of decisions says nothing once it has ended."""
    log = adr.read_log(document, path) if path else []
    ended = {n for d in log if d.status.state != "current" for n in range(d.line, d.end_line + 1)}
    found = []
    for line, block, is_forbidden in _blocks(markdown.as_markdown(document, path)):
        for sentence in re.split(prose.STOP, block):
            text = squeezed(sentence).rstrip(".:;,!。")
            if re.search(r"\w", text) and line not in ended:
                digest = hashlib.sha1(f"{is_forbidden} {text}".encode(errors="replace"))
                found.append(Sentence(line, text, digest.hexdigest()[:8]))
    return found


def link(document: str, quotation: str, line: int, path: str) -> list[str]:
    """The hashes of the document's sentences that `quotation` repeats. It starts near `line`."""
    left = squeezed(quotation)
    candidates = [sentence for sentence in sentences(document, path) if sentence.text in left]
    # The longest take their part first, so a short one cannot match inside another.
    candidates.sort(key=lambda sentence: (-len(sentence.text), abs(sentence.line - line)))
    repeated = []
    for sentence in candidates:
        whole = rf"(?<![a-z]){re.escape(sentence.text)}(?![a-z])"
        if sentence.text in left and (len(sentence.text) > 20 or re.search(whole, left)):
            left = left.replace(sentence.text, "\0", 1)
            repeated.append(sentence.hash)
    return repeated[:_MAX_SENTENCES]


def _blocks(document: str) -> Iterator[tuple[int, str, bool]]:
    """Each paragraph, list item, table row and line of code, and whether it is forbidden."""
    headings: dict[int, bool] = {}  # by level: whether the heading above is negative
    lead_in_forbids = False
    for block in markdown.paragraphs(document):
        if block.level:
            headings = {level: no for level, no in headings.items() if level < block.level}
            headings[block.level] = prose.forbids(block.text)
        if block.kind in ("heading", "paragraph"):
            lead_in_forbids = False
        if not block.level:
            yield block.line, block.text, lead_in_forbids or any(headings.values())
            if block.kind == "paragraph" and block.text.rstrip("*_ ").endswith(":"):
                lead_in_forbids = prose.forbids(block.text)
