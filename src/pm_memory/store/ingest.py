"""Taking in operations that were made elsewhere: by sync, from an export, or from the mirror."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pm_memory.errors import PmError, invalid
from pm_memory.model import VISIBILITIES
from pm_memory.store import state
from pm_memory.store.log import ops
from pm_memory.store.log_writer import Writer


class Ingested(NamedTuple):
    added: int
    known: int
    refused: list[tuple[int, PmError]]  # by position in the input


def ingest(
    writer: Writer,
    incoming: Iterable[Any],
    visibilities: tuple[str, ...] = VISIBILITIES,
    *,
    refresh: bool = True,
) -> Ingested:
    """Add each sound operation, given as parsed JSON. Use a writer with a bulk Cleaner.

    Without `refresh`, the caller must bring the items' rows up to date itself.
    """
    added_before = len(writer.added)
    known = 0
    refused = []
    for position, data in enumerate(incoming):
        try:
            op = ops.parse(data)
            if op.visibility not in visibilities:
                raise invalid(f"a {op.visibility} operation does not belong here.")
            if not writer.receive(op):
                known += 1
        except PmError as error:
            refused.append((position, error))
    added = writer.added[added_before:]
    if refresh:
        state.refresh(writer.db, (target for op in added for target in op.targets))
    return Ingested(len(added), known, refused)
