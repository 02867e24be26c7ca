"""Exports: the whole log for `pm import`, or the current memories for reading."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pm_memory.base.files import write_atomic
from pm_memory.errors import invalid
from pm_memory.memories import listings, render
from pm_memory.memory_types import TYPES
from pm_memory.store import oplog
from pm_memory.store.workspace import Workspace


def json_lines(ws: Workspace, *, with_global: bool = False) -> Iterator[str]:
    stores = ws.stores() if with_global else [ws.store]
    for db in stores:
        for text in oplog.as_json_texts(db):
            yield f"{text}\n"


def markdown(ws: Workspace, *, with_global: bool = False) -> Iterator[str]:
    records = [r for r in listings.everything(ws) if with_global or r.visibility != "global"]
    yield "# Project memory\n"
    for type in TYPES:
        own = [record for record in records if record.type == type]
        if own:
            yield f"\n## {type.replace('_', ' ').capitalize()}\n"
            yield from (f"\n{render.whole(record)}\n" for record in own)


def save(ws: Workspace, lines: Iterable[str], output: Path) -> int:
    """Write a file whole or not at all, for its owner alone. Returns its size."""
    if output.exists() and not output.is_file():  # renaming would replace a device or a pipe
        raise invalid("`--output` must name a regular file. Leave it out for standard output.")
    target = output.resolve()
    if target in {ws.project.mirror.resolve(), *(db.path.resolve() for db in ws.stores())}:
        raise invalid("`--output` names one of the store's own files. Choose another.")
    data = "".join(lines).encode()
    write_atomic(target, data, 0o600)
    return len(data)
