"""JSON Lines: plain records, pm's own exports, and the graph of server-memory."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from pm_memory.errors import PmError, invalid, required
from pm_memory.importers import json_rows
from pm_memory.importers.bulk import Numbered, Report, Saver, restore_operations
from pm_memory.importers.json_rows import Row, spelling
from pm_memory.memories.adding import Evidence, new_draft
from pm_memory.memories.draft import Draft
from pm_memory.model import Json, parse_type
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.batches import batches
from pm_memory.store.workspace import Workspace

Progress = Callable[[str, int, int], None]

_KEYS = ("type", "summary", "title", "reasoning", "files", "severity", "command", "when")
# Dropping these would share a private memory, call a failing command verified, or misplace one.
_SAFEGUARDS = ("visibility", "exitCode", "folder")
_FIELDS = {spelling(name): name for name in (*_KEYS, *_SAFEGUARDS)}
_MAX_IGNORED = 50


def import_records(
    ws: Workspace, path: Path, source: Json, report: Report, progress: Progress | None = None
) -> None:
    show = progress or (lambda label, done, total: None)
    rows = list(json_rows.rows(path))
    graph = _graph(rows, report)  # first, since it may refuse the whole file
    others = [(line, row) for line, row in rows if _kind(row) != "graph"]
    saver, ignored, done = Saver(ws, report), set[str](), 0
    for batch in batches(others):
        for line, row in batch:
            if isinstance(row, PmError):
                report.refuse(line, row)
        restore_operations(ws, _of_kind(batch, "operation"), report)
        saver.add(_drafts(ws, _of_kind(batch, "record"), source, ignored, report))
        done += len(batch)
        show("Importing", done, len(others))
    saver.finish()
    if graph:
        from pm_memory.importers.graph_file import import_rows

        import_rows(ws, graph, report, lambda done: show("Importing the graph", done, len(graph)))


def _graph(rows: list[Row], report: Report) -> list[tuple[int, Json]]:
    graph = _of_kind(rows, "graph")
    if not graph:
        return []
    from pm_memory.importers import graph_file

    for line, row in _of_kind(rows, "record"):
        try:
            parse_type(str(_type(row)))
        except PmError:
            raise graph_file.other_format(line, "is neither an entity nor a relation") from None
    return graph_file.understood(graph, report)


def _of_kind(rows: list[Row], kind: str) -> list[tuple[int, Json]]:
    return [(line, row) for line, row in rows if isinstance(row, dict) and _kind(row) == kind]


def _kind(row: Json | PmError) -> Literal["fault", "operation", "graph", "record"]:
    if isinstance(row, PmError):
        return "fault"
    if "clock" in row and "parents" in row:
        return "operation"
    if str(_type(row)).strip().lower() in ("entity", "relation"):
        return "graph"
    return "record"


def _type(row: Json) -> Any:
    return next((value for key, value in row.items() if spelling(key) == "type"), "")


def _drafts(
    ws: Workspace, rows: list[tuple[int, Json]], source: Json, ignored: set[str], report: Report
) -> Iterator[Numbered]:
    for line, row in rows:
        fields = {}
        for key, value in row.items():
            if spelling(key) in _FIELDS:
                field = _FIELDS[spelling(key)]
                fields[field] = _coerced(field, value)
            elif key not in ignored and len(ignored) < _MAX_IGNORED:
                report.warn(line, f"the key {safe_repr(key)} is ignored, here and on later lines")
                ignored.add(key)
        evidence: Evidence = "declared" if row.get("evidence") == "declared" else "claimed"
        try:
            yield line, _draft(ws, fields, {**source, "line": line}, evidence)
        except PmError as error:
            report.refuse(line, error)


def _draft(ws: Workspace, fields: Json, source: Json, evidence: Evidence) -> Draft:
    type = fields.pop("type", None)
    if type in (None, ""):
        raise required("type")
    if not isinstance(type, str):
        raise invalid("`type` must be a string.")
    visibility = str(fields.pop("visibility", None) or "") or None
    draft = new_draft(ws, type, fields, visibility=visibility, source=source, evidence=evidence)
    return draft._replace(revives=False)


def _coerced(field: str, value: Any) -> Any:
    if field == "files" and isinstance(value, str) and value:
        return [value]
    if field == "exitCode":
        is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 10
        if is_digits:
            return int(value)
        return value
    if type(value) in (int, float):
        return str(value)
    return value
