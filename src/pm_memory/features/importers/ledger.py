"""What earlier imports saved, read back from the log.

The log still knows after a person has edited or renamed an imported memory. So a second run can
tell a source that changed from a memory that did, and leaves the person's work alone.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pm_memory.base.memory import digest
from pm_memory.store.db import Database

SEPARATOR = "/"  # between the names of ADRs, since no file name holds it


class Imported(NamedTuple):
    key: str  # the identity that it had when it was imported
    id: str
    digest: str
    place: tuple[str, str]  # the source's origin and path
    line: int
    status: str  # what the source said of it
    supersedes: tuple[str, ...]  # other ADRs, which may not have been imported yet
    superseded_by: tuple[str, ...]


def fingerprint(*parts: Any) -> str:
    return digest(parts)[:12]


def imported(db: Database) -> Iterator[Imported]:
    """Every imported revision, oldest first."""
    rows = db.execute(
        """SELECT json_extract(payload, '$.key'), json_extract(envelope, '$.targets[0]'),
            json_extract(payload, '$.source.digest'), json_extract(payload, '$.source.origin'),
            json_extract(payload, '$.source.path'), json_extract(payload, '$.source.line'),
            json_extract(payload, '$.source.status'), json_extract(payload, '$.source.supersedes'),
            json_extract(payload, '$.source.supersededBy')
        FROM ops WHERE kind = 'memory' AND instr(payload, '"digest":')
            AND json_extract(payload, '$.source.kind') = 'import' ORDER BY seq"""
    )
    for key, id, mark, origin, path, line, status, *links in rows:
        if key and mark:
            place, names = (origin or "", path), map(_names, links)
            yield Imported(key, id, mark, place, line, status or "current", *names)


def _names(joined: object) -> tuple[str, ...]:
    return tuple(joined.split(SEPARATOR)) if isinstance(joined, str) else ()
