"""What sync needs of a place that holds segments: to list, read, add and remove them."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

from pm_memory.errors import PmError
from pm_memory.redact.scrub import redact
from pm_memory.sync.segments import Segment

# A segment's bytes, or why they cannot be had, or None if it is no longer there.
Fetched = tuple[str, bytes | PmError | None]


class Remote(Protocol):
    kind: str
    label: str  # for people, without credentials
    identity: str  # the same for every way of naming it
    address: str  # where it really is: a person must have synced with this before a hook may
    leftovers: str  # where text may outlive a purge
    sources: Sequence["Remote"]  # other places that a sync with this one reads, and never writes

    def names(self) -> set[str]:
        """What it holds now. Names that are not a segment's are ignored."""

    def read(self, names: Sequence[str]) -> Iterator[Fetched]: ...

    def publish(
        self, added: Sequence[Segment], removed: Collection[str], *, erase: bool = True
    ) -> None:
        """Add, then remove, so that an interruption loses nothing.

        With `erase`, no copy of what is removed may stay where pm can reach it.
        """


class Raced(Exception):
    """Someone else changed the remote meanwhile: list it again. Says why, for the last attempt."""


def failed(label: str, reason: str, advice: str) -> PmError:
    said = redact(without_credentials(reason)[:2000], block=False).text
    said = "".join(char for char in " ".join(said.split()) if char.isprintable())
    return PmError("SYNC_FAILED", f"{label}: {said.rstrip('.')}. {advice}")


def without_credentials(text: str) -> str:
    """`text` less the user, password and query of every URL in it."""
    text = re.sub(r"(?<=://)[^\s'\"]*@", "", text)
    return re.sub(r"(://[^\s'\"?]*)\?[^\s'\"]*", r"\1", text)
