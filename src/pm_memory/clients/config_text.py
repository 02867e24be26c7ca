"""Other people's files, as text that encodes back to the very same bytes.

No link is followed out of the repository.
"""

import codecs
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from pm_memory.base.files import is_inside

BOM = "\ufeff"

# `jsonc` allows comments and trailing commas, and `json5` also bare names and single quotes.
Syntax = Literal["json", "jsonc", "json5", "toml", "yaml"]


class Unusable(Exception):
    """A file that pm will not edit. The message follows the file's name and ends with the fix."""


class Edit(NamedTuple):
    """pm's part of one file. Both functions take "" for a missing file and are idempotent."""

    path: Path
    within: Path | None  # the working tree it must stay in; None where no commit can reach it
    what: str  # for the person
    add: Callable[[str], str]
    remove: Callable[[str], str]
    # Whether pm was already installed here, where having something to remove does not prove it.
    installed: Callable[[str], bool] | None = None

    @property
    def name(self) -> str:
        return label(self.path, self.within)

    @property
    def only_removes(self) -> bool:
        return self.add is self.remove

    def undone(self) -> "Edit":
        """For an install that no longer wants what this adds."""
        return self._replace(add=self.remove)

    def then(self, later: "Edit") -> "Edit":
        """Two parts of one file."""
        described = [edit.what for edit in (self, later) if edit.what and not edit.only_removes]
        return self._replace(
            what=" and ".join(described),
            add=lambda text: later.add(self.add(text)),
            remove=lambda text: self.remove(later.remove(text)),
            installed=self.installed or later.installed,
        )


def label(path: Path, root: Path | None) -> str:
    return path.relative_to(root).as_posix() if root and path.is_relative_to(root) else str(path)


def decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
        raise Unusable("is UTF-16 or binary, and clients read UTF-8. Save it as UTF-8.")
    # Bytes of a legacy code page pass through untouched; all that pm adds is ASCII.
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def newline(text: str) -> str:
    """The line ending that most of the text uses."""
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def in_style_of(text: str, addition: str) -> str:
    return addition.replace("\n", newline(text))


def is_blank(text: str) -> bool:
    return not text.removeprefix(BOM).strip()


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def append_section(text: str, section: str) -> str:
    """Add lines after a blank one. A file with no final newline stays so, for `cut_section`."""
    if not text.removeprefix(BOM):
        return text + section + "\n"
    if text.endswith("\n"):
        return text + in_style_of(text, f"\n{section}\n")
    return text + in_style_of(text, f"\n\n{section}")


def cut_section(text: str, start: int, end: int) -> str:
    """The inverse of `append_section`, for a section that may since have moved."""
    before, after = text[:start], text[end:]
    trimmed = _without_line_ending(before)
    if not after:
        return _without_line_ending(trimmed)
    after = after.removeprefix("\r").removeprefix("\n")
    # The blank line above the section goes too, unless it would be the only gap left.
    has_blank_line_above = trimmed.endswith("\n")
    has_gap_below = not after or after.startswith(("\r", "\n"))
    if has_blank_line_above and has_gap_below:
        return trimmed + after
    return before + after


def cut_sections(text: str, pattern: str | re.Pattern[str]) -> str:
    for section in reversed(list(re.finditer(pattern, text))):
        text = cut_section(text, *section.span())
    return text


def _without_line_ending(text: str) -> str:
    return text[:-2] if text.endswith("\r\n") else text.removesuffix("\n")


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links


def leaves(path: Path, within: Path | None) -> bool:
    """Whether a link leads out of the working tree, or into `.git`, whose files run commands."""
    if within is None:
        return False
    if not is_inside(within, path):
        return True
    parts = real_path(path).relative_to(within).parts
    return ".git" in (part.lower() for part in parts)


def peek(path: Path, within: Path | None) -> str:
    """A file's text, or "" if pm may not or cannot read it."""
    try:
        if leaves(path, within) or not path.is_file():
            return ""
        return decode(path.read_bytes())
    except (OSError, Unusable):
        return ""
