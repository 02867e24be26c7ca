"""Segments, and what sync needs of a place that holds them.

A segment is operations as JSON Lines, in a file that is named by its SHA-256 and never changes.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from pm_memory.base.files import decode, unix_lines
from pm_memory.errors import PmError
from pm_memory.redact.scrub import redact
from pm_memory.store.log import loads

NAME = re.compile(r"[0-9a-f]{64}\.jsonl")
MAX_BYTES = 16 * 1024 * 1024  # of a segment that is read
FULL_BYTES, FULL_LINES = 1024 * 1024, 500  # of one that is written
# A segment's bytes, or why they cannot be had, or None if it is no longer there.
Fetched = bytes | str | None
UNREADABLE = "it is not a plain file of at most 16 MiB."


class Segment(NamedTuple):
    name: str
    lines: list[str]

    @classmethod
    def of(cls, lines: list[str]) -> "Segment":
        return cls(_name(_joined(lines)), lines)

    @property
    def data(self) -> bytes:
        return _joined(self.lines)

    def operations(self) -> list[Any]:
        """One value a line, unchecked. None where a line is not JSON."""
        return list(map(loads, self.lines))


def is_small(segment: Segment) -> bool:
    """Whether it is less than half full."""
    return len(segment.lines) < FULL_LINES // 2 and len(segment.data) < FULL_BYTES // 2


def merge(small: Iterable[Segment]) -> list[Segment]:
    """The lines of sound segments, oldest first. Any clone makes the same files from them."""
    lines = {line for segment in small for line in segment.lines}
    return list(filled(sorted(lines, key=lambda line: (json.loads(line)["clock"], line))))


def filled(all_lines: Iterable[str]) -> Iterator[Segment]:
    lines: list[str] = []
    size = 0
    for line in all_lines:
        lines.append(line)
        size += len(line)
        if size >= FULL_BYTES or len(lines) >= FULL_LINES:
            yield Segment.of(lines)
            lines, size = [], 0
    if lines:
        yield Segment.of(lines)


def unpack(name: str, data: bytes) -> Segment | str:
    """The segment, or why it is damaged. What git or an editor does to a text file is no damage."""
    is_untouched = name == _name(data)
    text = data.decode("utf-8-sig", "replace") if is_untouched else decode(data)
    stripped = (line.strip(" \t") for line in unix_lines(text).split("\n"))
    lines = [line for line in stripped if line]
    if not is_untouched and name != _name(_joined(lines)):
        return "its content does not match its name: it is half copied, or was edited."
    return Segment(name, lines)


def _joined(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode("utf-8", "backslashreplace")


def _name(data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}.jsonl"


class Remote(Protocol):
    kind: str
    label: str  # for people, without credentials
    identity: str  # the same for every way of naming it
    address: str  # where it really is: a person must have synced with this before a hook may
    leftovers: str  # where text may outlive a purge
    sources: Sequence["Remote"] = ()  # other places that a sync with this one reads, never writes

    def names(self) -> set[str]:
        """What it holds now. Names that are not a segment's are ignored."""

    def read(self, names: Sequence[str]) -> Iterable[Fetched]: ...

    def publish(self, added: Sequence[Segment], removed: Collection[str], erase: bool) -> None:
        """Add, then remove, so that an interruption loses nothing.

        With `erase`, no copy of what is removed may stay where pm can reach it.
        """


def failed(label: str, reason: str, advice: str) -> PmError:
    said = redact(without_credentials(reason)[:2000], block=False).text
    said = "".join(char for char in " ".join(said.split()) if char.isprintable())
    return PmError("SYNC_FAILED", f"{label}: {said.rstrip('.')}. {advice}")


def without_credentials(text: str) -> str:
    """`text` less the user, password and query of every URL in it."""
    text = re.sub(r"(?<=://)[^\s'\"]*@", "", text)
    return re.sub(r"(://[^\s'\"?]*)\?[^\s'\"]*", r"\1", text)
