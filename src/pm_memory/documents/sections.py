"""Cutting a document into the sections that are searched and cited."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pm_memory.clients import block
from pm_memory.clients.config_text import Unusable
from pm_memory.documents.tree import URI
from pm_memory.model import Json, clip
from pm_memory.store.keywords import EMBEDDED_CHARS
from pm_memory.store.writer import Cleaner
from pm_memory.text import adr, front_matter, markdown
from pm_memory.text.markdown import Heading, Link

_MAX_HEADING, _MAX_LINKS, _STATUS_LINES = 200, 2000, 30
# A path in running text: it has a folder, or it is in backticks and has a suffix.
_MENTION = re.compile(
    r"(?<![\w./:@<-])(?<!\]\()((?:[\w.-]{1,80}/){1,12}[\w.-]{0,80}\.[a-z]\w{0,4})(?![\w/])"
    r"|`([\w.-]{1,80}(?:\.[a-z]\w{0,4}|/[\w./-]{0,200}))`"
)

_DONE = re.compile(
    r"^[^\w\n]{0,6}(?:status|state)\W{1,40}(?:done|completed?|finished|shipped|closed)\b",
    re.IGNORECASE | re.MULTILINE,
)
_BOX = re.compile(r"^\s*[-*+] \[([ xX])\]", re.MULTILINE)
_MIN_BOXES = 3


class Section(NamedTuple):
    heading: str
    parents: tuple[str, ...]  # the headings above it
    first: int  # its lines, counted from 1, both ends included
    last: int
    text: str  # exactly those lines
    bare: bool  # a heading with nothing under it


class Parsed(NamedTuple):
    title: str
    fields: Json
    sections: list[Section]
    links: list[Link]
    lapsed: str  # such as "superseded", if the document says so of itself
    finished: bool  # its status is "done", or it is mostly a checklist with every box ticked


def parse(path: str, lines: list[str]) -> Parsed:
    matter = front_matter.find(lines)
    fields = matter.values()
    if "\\" in matter.text:  # an escape can spell a secret that the redacted lines did not show
        fields = Cleaner(bulk=True)(fields)
    generated = _generated_block(lines)
    visible = ["" if n < matter.length or n in generated else line for n, line in enumerate(lines)]
    headings, links = markdown.outline(path, visible)
    headings = [h._replace(text=clip(h.text, _MAX_HEADING)) for h in headings]
    named = fields.get("title")
    title = clip(named, _MAX_HEADING) if isinstance(named, str) else ""
    # Front matter is text like any other if it cannot be read, or is all that there is.
    start = matter.length if fields and any(map(str.strip, visible)) else 0
    sections = list(_sections(lines, [Heading(start, 0, 7, title), *headings], generated))
    title = title or next((heading.text for heading in headings), "")
    links = list(dict.fromkeys([*links, *_named_in(visible)]))[:_MAX_LINKS]
    head, boxes = "\n".join(lines[:_STATUS_LINES]), _BOX.findall("\n".join(lines))
    is_checklist = len(boxes) >= max(_MIN_BOXES, sum(map(bool, lines)) / 5)
    finished = bool(_DONE.search(head)) or (is_checklist and " " not in boxes)
    return Parsed(title, fields, sections, links, adr.ended_as(head, path), finished)


def _named_in(lines: list[str]) -> Iterator[Link]:
    """The URIs and paths in the text, which count as links in every format."""
    for number, line in enumerate(lines):
        if "/" in line or "`" in line:
            yield from (Link(number, "uri", uri) for uri in URI.findall(line))
            named = (a or b for a, b in _MENTION.findall(line))
            yield from (Link(number, "mention", name) for name in named if name.strip("./"))


def _generated_block(lines: list[str]) -> range:
    """The lines of pm's own instructions in a file such as CLAUDE.md."""
    text = "\n".join(lines)
    with suppress(Unusable):
        found = block.find(text) if "pm:begin" in text else None
        if found:
            return range(text.count("\n", 0, found.start), text.count("\n", 0, found.end) + 1)
    return range(0)


def _sections(lines: list[str], headings: list[Heading], left_out: range) -> Iterator[Section]:
    above: list[Heading] = []
    ends = [*headings[1:], Heading(len(lines), 0, 0, "")]
    for heading, following in zip(headings, ends, strict=True):
        above = [other for other in above if other.level < heading.level]
        parents, body = tuple(other.text for other in above), heading.line + heading.length
        above.append(heading)
        for start, end in _pieces(lines, range(heading.line, following.line), left_out, body):
            bare = end <= body
            if not (bare and following.level > heading.level):  # else its subsections carry it
                text = "\n".join(lines[start:end])
                yield Section(heading.text, parents, start + 1, end, text, bare)


def _pieces(lines: list[str], span: range, left_out: range, body: int) -> Iterator[tuple[int, int]]:
    """Runs of whole paragraphs that the model can read at once, with no blank line at an end."""
    start = end = size = 0
    for first, stop, length in _paragraphs(lines, span, left_out):
        full = size + length > EMBEDDED_CHARS and end > body
        if size and (full or end <= left_out.start < first):
            yield start, end
            size = 0
        if not size:
            start = first
        end = stop
        size += length
    if size:
        yield start, end


def _paragraphs(lines: list[str], span: range, left_out: range) -> Iterator[tuple[int, int, int]]:
    """The start, end and size of each run of lines. A long list or table is cut between rows."""
    start = size = 0
    for number in span:
        is_blank = not lines[number].strip() or number in left_out
        length = len(lines[number]) + 1
        if size and (is_blank or size + length > EMBEDDED_CHARS):
            yield start, number, size
            size = 0
        if not size:
            start = number
        if not is_blank:
            size += length
    if size:
        yield start, span.stop, size
