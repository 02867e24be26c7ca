"""JSON Lines: plain records, pm's own exports, and the graph of server-memory."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pm_memory.base.memory import Json, parse_type
from pm_memory.base.safe_text import safe_repr
from pm_memory.core.memories.draft import Draft
from pm_memory.errors import PmError
from pm_memory.features.importers import json_rows
from pm_memory.features.importers.bulk import Numbered, Report, Saver, restore_operations
from pm_memory.features.importers.reading import read_lines
from pm_memory.store.batches import batches
from pm_memory.store.workspace import Workspace

_KEYS = ("type", "summary", "title", "reasoning", "files", "severity", "command", "when")
# Dropping these would share a private memory, call a failing command verified, or misplace one.
_SAFEGUARDS = ("visibility", "exitCode", "folder")
_GRAPH_KEYS = ("type", "name", "entityType", "observations", "from", "to", "relationType")
_FIELDS = {name.lower(): name for name in (*_KEYS, *_SAFEGUARDS)}
_GRAPH_FIELDS = {name.lower(): name for name in _GRAPH_KEYS}
_MAX_IGNORED = 50


def import_records(
    ws: Workspace,
    path: Path,
    source: Json,
    report: Report,
    progress: Callable[[str, int, int], None] | None = None,
) -> None:
    total = sum(1 for _ in read_lines(path))
    saver, ignored, graph = Saver(ws, report), set[str](), list[tuple[int, Json]]()
    for batch in batches(json_rows.rows(path)):
        kinds: dict[str, list[tuple[int, Json]]] = {"operation": [], "record": []}
        for line, row in batch:
            if isinstance(row, PmError):
                report.refuse(line, row)
            elif (kind := _kind(row)) == "graph":
                graph.append((line, _graph_row(row)))
            else:
                kinds[kind].append((line, row))
        restore_operations(ws, kinds["operation"], report)
        saver.add(_drafts(kinds["record"], source, ignored, report))
        if progress and not graph:
            progress("Importing", batch[-1][0], total)
    saver.finish()
    if progress and not graph:
        progress("Importing", total, total)
    if graph:
        from pm_memory.features.importers.graph_file import import_rows

        report.advance = _counter(progress, len(graph)) if progress else None
        import_rows(ws, graph, report)


def _counter(progress: Callable[[str, int, int], None], total: int) -> Callable[[int], None]:
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done = min(done + count, total)
        progress("Importing the graph", done, total)

    return advance


def _kind(row: Json) -> str:
    if "clock" in row and "parents" in row:
        return "operation"
    type = next((value for key, value in row.items() if _spelling(key) == "type"), "")
    return "graph" if str(type).strip().lower() in ("entity", "relation") else "record"


def _graph_row(row: Json) -> Json:
    fields = {_GRAPH_FIELDS.get(_spelling(key), key): value for key, value in row.items()}
    return {**fields, "type": str(fields["type"]).strip().lower()}


def _spelling(key: str) -> str:
    return key.strip().replace("_", "").lower()


def _drafts(
    rows: list[tuple[int, Json]], source: Json, ignored: set[str], report: Report
) -> Iterator[Numbered]:
    for line, row in rows:
        content = {}
        for key, value in row.items():
            if field := _FIELDS.get(_spelling(key)):
                content[field] = _coerced(field, value)
            elif key not in ignored and len(ignored) < _MAX_IGNORED:
                report.warn(line, f"the key {safe_repr(key)} is ignored, here and on later lines")
                ignored.add(key)
        try:
            if _is_command(content) and row.get("evidence") != "declared":
                content |= {"exitCode": content.get("exitCode") or 0, "evidence": "claimed"}
        except PmError as error:
            report.refuse(line, error)
            continue
        visibility = str(content.pop("visibility", None) or "") or None
        yield line, Draft(content, visibility, source={**source, "line": line}, revives=False)


def _is_command(content: Json) -> bool:
    type = content.get("type")
    return isinstance(type, str) and bool(type) and parse_type(type) == "verified_command"


def _coerced(field: str, value: Any) -> Any:
    if field == "files" and isinstance(value, str) and value:
        return [value]
    if field == "exitCode":
        is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 10
        return int(value) if is_digits else value
    return str(value) if type(value) in (int, float) else value
