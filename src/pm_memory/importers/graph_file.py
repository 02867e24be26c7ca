"""The MCP memory server's `memory.jsonl`, and the files of its forks that look like it."""

from collections.abc import Callable, Iterable
from typing import Any

from pm_memory.entities import edit
from pm_memory.errors import PmError, invalid
from pm_memory.importers import bulk
from pm_memory.importers.entries import spelling
from pm_memory.model import Json
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import graph_tables
from pm_memory.store.db import batches
from pm_memory.store.graph_tables import indexing_once
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer

Numbered = tuple[int, Json]

_KEYS = {
    "entity": ("type", "name", "entityType", "observations"),
    "relation": ("type", "from", "to", "relationType"),
}
_TEXT_KEYS = ("text", "content")  # of an observation that is an object


def understood(rows: Iterable[Numbered], report: bulk.Report) -> list[Numbered]:
    """The rows in the server's own form. A file with a row in some other form is refused whole."""
    known, ignored = [], set[str]()
    for line, row in rows:
        kind = next(str(v).strip().lower() for key, v in row.items() if spelling(key) == "type")
        names = {spelling(name): name for name in _KEYS[kind]}
        fields = {names[spelling(key)]: v for key, v in row.items() if spelling(key) in names}
        others = {key for key in row if spelling(key) not in names}
        missing = [name for name in _KEYS[kind] if name not in fields]
        # A field that is missing beside an unknown one is there under another name.
        if missing and others and (missing != ["observations"] or _holds_a_list(row, others)):
            raise other_format(line, f"has {safe_repr(min(others))} and no `{missing[0]}`")
        if kind == "entity":
            fields["observations"] = _observations(line, fields.get("observations") or [], others)
        for key in sorted(others - ignored):
            report.warn(line, f"the key {safe_repr(key)} is ignored, here and on later lines")
        ignored |= others
        known.append((line, {**fields, "type": kind}))
    return known


def other_format(line: int, difference: str) -> PmError:
    return invalid(
        f"this is a graph in another format than server-memory's: line {line} {difference}. "
        "Nothing was imported. An entity needs `name`, `entityType` and `observations` (texts), "
        "and a relation `from`, `to` and `relationType`."
    )


def _holds_a_list(row: Json, keys: set[str]) -> bool:
    return any(isinstance(row[key], list) for key in keys)


def _observations(line: int, given: Any, ignored: set[str]) -> list[str]:
    """Adds to `ignored` the keys that an observation has beside its text."""
    if not isinstance(given, list):
        raise other_format(line, "has `observations` that are not a list")
    texts = []
    for observation in given:
        if isinstance(observation, dict):
            ignored.update(str(key) for key in observation if key not in _TEXT_KEYS)
            observation = next((observation[k] for k in _TEXT_KEYS if k in observation), None)
        if not isinstance(observation, str):
            raise other_format(line, "has an observation without a text")
        texts.append(observation)
    return texts


def import_rows(
    ws: Workspace, rows: list[Numbered], report: bulk.Report, advance: Callable[[int], None]
) -> None:
    """Add what the graph lacks. An entity that exists keeps its type and gains observations."""
    clean, done = Cleaner(bulk=True), 0
    # Entities first, so that each relation is tied to them rather than to their names.
    for batch in batches(sorted(rows, key=lambda row: row[1]["type"] != "entity")):
        with bulk.transaction(ws, ws.store, clean, report) as writer, indexing_once(writer.db):
            for line, row in batch:
                clean.kinds.clear()
                try:
                    report.counts[_import(writer, row)] += 1
                except PmError as error:
                    report.refuse(line, error)
                report.note_redactions(line, clean)
        done += len(batch)
        advance(done)


def _import(writer: Writer, row: Json) -> str:
    if row["type"] == "relation":
        link = edit.link_of(edit.RELATION.parse(row, writer.clean))
        if edit.create_relation(writer, link):
            return "created"
        return "unchanged"
    fields = edit.ENTITY.parse(row, writer.clean, long_lists=True)
    created = edit.create_entity(writer, fields["name"], fields["entityType"])
    entity = created or graph_tables.named(writer.db, [fields["name"]])[0]
    added = edit.add_observations(writer, entity, fields["observations"])
    if created:
        return "created"
    if added:
        return "updated"
    return "unchanged"
