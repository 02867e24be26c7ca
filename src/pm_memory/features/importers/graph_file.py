"""The rows of the MCP memory server's `memory.jsonl`."""

from pm_memory.base.memory import Json
from pm_memory.core.graph import edit, shapes
from pm_memory.errors import PmError, invalid
from pm_memory.features.importers import bulk
from pm_memory.store.batches import batches
from pm_memory.store.graph import tables
from pm_memory.store.graph.rows import indexing_once
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer


def import_rows(ws: Workspace, rows: list[tuple[int, Json]], report: bulk.Report) -> None:
    """Add what the graph lacks. An entity that exists keeps its type and gains observations."""
    clean = Cleaner(bulk=True)
    # Entities first, so that each relation is tied to them rather than to their names.
    for batch in batches(sorted(rows, key=lambda row: _type(row[1]) != "entity")):
        with bulk.transaction(ws, ws.store, clean, report) as writer, indexing_once(writer.db):
            for line, row in batch:
                clean.kinds.clear()
                try:
                    report.counts[_import(writer, row)] += 1
                except PmError as error:
                    report.refuse(line, error)
                if clean.kinds:
                    report.warn(line, f"redacted: {', '.join(dict.fromkeys(clean.kinds))}")
        if report.advance:
            report.advance(len(batch))


def _type(row: Json) -> str:
    return next((str(v).strip().lower() for k, v in row.items() if k.strip().lower() == "type"), "")


def _import(writer: Writer, row: Json) -> str:
    if _type(row) == "relation":
        link = shapes.link(shapes.RELATION.parse(row, writer.clean))
        return "created" if edit.create_relation(writer, link) else "unchanged"
    if _type(row) != "entity":
        raise invalid("`type` must be entity or relation.")
    row = {**row, "observations": row.get("observations") or []}
    fields = shapes.ENTITY.parse(row, writer.clean, long_lists=True)
    created = edit.create_entity(writer, fields["name"], fields["entityType"])
    entity = created or tables.named(writer.db, [fields["name"]])[0]
    added = edit.add_observations(writer, entity, fields["observations"])
    return "created" if created else "updated" if added else "unchanged"
