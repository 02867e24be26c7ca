"""pm's block in an instructions file such as CLAUDE.md: where it goes, and how it is replaced.

Several clients read other files only while there is no AGENTS.md, so creating one could hide a
person's instructions. In that case the block joins those instructions instead.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pm_memory.clients.config_text import (
    Unusable,
    append_section,
    cut_section,
    in_style_of,
    is_blank,
    line_at,
    peek,
)

# Raise it with each change of wording: an older pm then leaves a teammate's newer block alone.
VERSION = 2

_MARKER = r"(?m)(?:^|(?<=\A\ufeff))[ \t]*<!--[ \t]*pm:(begin|end)\b(?: v(\d{1,9}))?[^\r\n]*"
_FENCED = r"(?ms)^\ufeff?[ \t]*(`{3,}|~{3,})[^`\n]*\n.*?^[ \t]*\1[`~]*[ \t\r]*$"

AGENTS = "AGENTS.md"


class Block(NamedTuple):
    start: int
    end: int
    version: int


def find(text: str) -> Block | None:
    markers = _markers(text)
    if not markers:
        return None
    broken = _first_broken(markers)
    if broken:
        # Guessing where the block ends could swallow the user's own text.
        raise Unusable(
            f"has a broken pm marker on line {line_at(text, broken.start())}. Keep one "
            "`<!-- pm:begin -->` line and one `<!-- pm:end -->` line around pm's block, or delete "
            "the block."
        )
    begin, end = markers
    return Block(begin.start(), end.end(), int(begin[2] or 0))


def _first_broken(markers: list[re.Match[str]]) -> re.Match[str] | None:
    """There must be one `begin` and then one `end`, each alone on its line."""
    for marker, expected in zip(markers, ("begin", "end"), strict=False):
        _, closer, rest_of_line = marker[0].partition("-->")
        if marker[1] != expected or not closer or rest_of_line.strip():
            return marker
    if len(markers) == 1:
        return markers[0]
    return markers[2] if len(markers) > 2 else None


def _markers(text: str) -> list[re.Match[str]]:
    """The marker lines, except those that a code fence merely quotes."""
    quoted = [range(*fence.span()) for fence in re.finditer(_FENCED, text)]
    return [m for m in re.finditer(_MARKER, text) if not any(m.end() in span for span in quoted)]


def is_newer(text: str) -> bool:
    return any(int(marker[2] or 0) > VERSION for marker in _markers(text))


def put(text: str, body: str) -> str:
    block = f"<!-- pm:begin v{VERSION} (written by `pm generate`) -->\n\n{body}\n<!-- pm:end -->"
    found = find(text)
    if found is None:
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


def shared_instructions(root: Path, fallback_names: Iterable[str] = ()) -> Path:
    if (root / AGENTS).is_symlink():
        return root / AGENTS
    for name in (AGENTS, *fallback_names, "CLAUDE.md"):
        if has_own_text(root / name, root):
            return root / name
    return root / AGENTS


def hidden_by_pm(root: Path, reads_first_of: tuple[str, ...]) -> str | None:
    """The file that a client would read if there were none that holds only pm's block."""
    is_behind_ours = False
    for name in reads_first_of:
        is_ours = name in (AGENTS, "CLAUDE.md")  # pm's block joins these, and never hides them
        if has_own_text(root / name, root):
            if is_behind_ours and not is_ours:
                return name
            return None
        is_behind_ours = is_behind_ours or is_ours
    return None


def has_own_text(path: Path, root: Path) -> bool:
    return not is_blank(own_text(path, root))


def own_text(path: Path, root: Path) -> str:
    """An instructions file without pm's block."""
    text = peek(path, root)
    try:
        return remove(text)
    except Unusable:
        return text  # a broken marker is no reason to drop the person's instructions
