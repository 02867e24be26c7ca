"""pm's block in an instructions file such as CLAUDE.md: finding, replacing and removing it."""

import re
from typing import NamedTuple

from pm_memory.clients.config_text import (
    Unusable,
    append_section,
    cut_section,
    in_style_of,
    line_at,
)

# Raise it with each change of wording: an older pm then leaves a teammate's newer block alone.
VERSION = 1

_MARKER = re.compile(
    r"(?:^|(?<=\A\ufeff))[ \t]*<!--[ \t]*pm:(begin|end)\b(?: v(\d{1,9}))?[^\r\n]*", re.M
)
_FENCED = re.compile(r"^\ufeff?[ \t]*(`{3,}|~{3,})[^`\n]*\n.*?^[ \t]*\1[`~]*[ \t\r]*$", re.M | re.S)


class Block(NamedTuple):
    start: int
    end: int
    version: int


def find(text: str) -> Block | None:
    markers = _markers(text)
    if not markers:
        return None
    expected = ["begin", "end"]
    strays = [m for i, m in enumerate(markers) if [m[1]] != expected[i : i + 1] or not _whole(m)]
    if strays or len(markers) == 1:
        # Guessing where the block ends could swallow the user's own text.
        line = line_at(text, (strays or markers)[0].start())
        raise Unusable(
            f"has a broken pm marker on line {line}. Keep one `<!-- pm:begin -->` line and one "
            "`<!-- pm:end -->` line around pm's block, or delete the block."
        )
    begin, end = markers
    return Block(begin.start(), end.end(), int(begin[2] or 0))


def _markers(text: str) -> list[re.Match[str]]:
    """The marker lines, except those that a code fence merely quotes."""
    quoted = [range(*fence.span()) for fence in _FENCED.finditer(text)]
    return [m for m in _MARKER.finditer(text) if not any(m.end() in span for span in quoted)]


def _whole(marker: re.Match[str]) -> bool:
    return marker[0].partition("-->")[1:] == ("-->", marker[0][len(marker[0].rstrip()) :])


def is_newer(text: str) -> bool:
    return (found := find(text)) is not None and found.version > VERSION


def put(text: str, body: str) -> str:
    block = f"<!-- pm:begin v{VERSION} (written by `pm generate`) -->\n{body}<!-- pm:end -->"
    if (found := find(text)) is None:
        return append_section(text, block)
    if found.version > VERSION:
        return text
    return text[: found.start] + in_style_of(text, block) + text[found.end :]


def remove(text: str) -> str:
    found = find(text)
    return cut_section(text, found.start, found.end) if found else text


def inside(text: str) -> str:
    found = find(text)
    return text[found.start : found.end] if found else ""
