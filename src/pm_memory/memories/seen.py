"""Refusing a change to a memory that is no longer as the person saw it."""

from pm_memory.errors import PmError
from pm_memory.model import Json, Record, digest


class Outdated(PmError):
    """A change was refused, since the memory is no longer as its author saw it."""

    def __init__(self, current: Record) -> None:
        message = f"{current.id} changed after you opened it. Read it, then repeat the change."
        super().__init__("MEMORY_PREDECESSOR_HASH_MISMATCH", message)
        self.current = current


class TitleInUse(PmError):
    """A save was refused, since it would rewrite a memory that its author has not seen."""

    def __init__(self, current: Record, proposed: Json) -> None:
        message = f"{current.id} already has that title. Edit it instead, or choose another title."
        super().__init__("INVALID_ARGUMENT", message)
        self.current = current
        self.proposed = proposed  # the content that the save would have given it


def fingerprint(record: Record) -> str:
    """A memory's revision, with what can change while its revision does not.

    A change from another clone may be older than the revision, and still alter the memory's text
    or status, or add a conflict.
    """
    stored_hash = (record.freshness and record.freshness.stored_hash) or record.hash
    state = [stored_hash, record.status, record.pinned, record.superseded_by, record.conflicts]
    return f"{record.revision}.{digest(state)[:12]}"


def revision_in(seen: str) -> str:
    return seen.partition(".")[0]


def require_unchanged(record: Record, seen: str | None) -> None:
    """`seen` is the fingerprint or the revision of what a person looked at, if they say.

    Call this inside the transaction that makes the change.
    """
    if seen not in (None, fingerprint(record), record.revision):
        raise Outdated(record)
