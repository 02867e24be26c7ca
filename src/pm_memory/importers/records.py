"""JSON, with an object a line or in an array: plain records, pm's own exports, and graphs."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pm_memory.errors import PmError, invalid, required
from pm_memory.importers.bulk import Numbered, Report, Saver, restore_operations
from pm_memory.importers.entries import read_text, spelling
from pm_memory.memories.draft import Draft, Evidence, new_draft
from pm_memory.model import Json, parse_type
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.db import batches
from pm_memory.store.workspace import Workspace

Progress = Callable[[str, int, int], None]

_KEYS = ("type", "summary", "title", "reasoning", "files", "severity", "command", "when")
# Dropping these would share a private memory, call a failing command verified, or misplace one.
_SAFEGUARDS = ("visibility", "exitCode", "folder")
_FIELDS = {spelling(name): name for name in (*_KEYS, *_SAFEGUARDS)}
_MAX_IGNORED = 50
_GRAPH_AS_FACTS = (
    "the graph is shared with the team, so this personal file gives private facts instead. "
    "To add it to the graph, import a copy that lies in the repository and is not ignored."
)
Row = tuple[int, Json | PmError]

# Not strict: a raw tab or line break inside a string has only one meaning.
_DECODER = json.JSONDecoder(strict=False)
_ASIDE = re.compile(r"\s*(?:```|//|#).*")  # a Markdown fence or a comment, between records
_BETWEEN = re.compile(rf"(?:[\s,\[\]]++|{_ASIDE.pattern})*+")
_ARRAY = re.compile(rf"(?:{_ASIDE.pattern})*+\s*\[\s*[{{\]]")
# Each fault in a whole document costs a pass over it, to find the line.
_MAX_FAULTS = 50
_PEEKED_LINES = 500


def import_records(
    ws: Workspace,
    path: Path,
    source: Json,
    report: Report,
    progress: Progress | None,
    *,
    private: bool,
) -> None:
    show = progress or (lambda label, done, total: None)
    rows = list(_read_rows(path))
    graph = _graph(rows, report)  # first, since it may refuse the whole file
    others = [(line, row) for line, row in rows if _kind(row) != "graph"]
    if graph and private:
        report.warn(0, _GRAPH_AS_FACTS)
        others, graph = [*others, *_as_facts(graph)], []
    saver, ignored, done = Saver(ws, report), set[str](), 0
    for batch in batches(others):
        for line, row in batch:
            if isinstance(row, PmError):
                report.refuse(line, row)
        restore_operations(ws, _of_kind(batch, "operation"), report)
        drafts = _drafts(ws, _of_kind(batch, "record"), source, ignored, report)
        saver.add(map(_kept_private, drafts) if private else drafts)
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


def _as_facts(graph: list[tuple[int, Json]]) -> Iterator[tuple[int, Json]]:
    for line, row in graph:
        fact = {"summary": f"{row.get('from')} {row.get('relationType')} {row.get('to')}"}
        if row["type"] == "entity":
            summary = "\n".join([f"{row.get('entityType')}:", *row["observations"]])
            fact = {"title": row.get("name", ""), "summary": summary}
        yield line, {"type": "fact", **fact}


def _kept_private(numbered: Numbered) -> Numbered:
    line, draft = numbered
    if draft.visibility == "global":
        return numbered
    return line, draft._replace(visibility="private")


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


def _read_rows(path: Path) -> Iterator[Row]:
    text = read_text(path)
    values = _document(text) if _is_document(text, path.name) else _lines(text)
    for line, value in values:
        for item in _unwrapped(value):
            if not isinstance(item, dict | PmError):
                yield line, invalid("this is not a JSON object. Write one record a line.")
            elif item != {}:
                yield line, item


def _is_document(text: str, name: str) -> bool:
    filled = (line for line in text.split("\n") if line.strip() and not _ASIDE.match(line))
    first = next(filled, "").strip()
    if first.startswith("{") and not isinstance(_parse(first), PmError):
        return False
    head = "\n".join([first, *islice(filled, _PEEKED_LINES)])
    if _ARRAY.match(head):
        return True
    if first and "{" not in head:
        raise invalid(
            f"{safe_repr(name)} holds no JSON records. Write each as "
            '{"type": "fact", "summary": "…"}, one a line, or name another format with `--as`.'
        )
    try:
        return "\n" in head[: _DECODER.raw_decode(head)[1]]
    except json.JSONDecodeError as error:
        return first == "{" or (first.startswith("{") and error.pos == len(head) > len(first))
    except (ValueError, RecursionError):
        return False


def _lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        row = line.strip().removesuffix(",")
        if row and not _ASIDE.match(row):
            yield number, _parse(row)


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        return _fault(error)


def _fault(error: Exception) -> PmError:
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if error.doc[: error.pos].rstrip().endswith(",") and error.doc[error.pos :][:1] in "]}":
            cause = "Nothing follows the comma"
        return invalid(f"this is not valid JSON ({cause} at column {error.colno}).")
    return invalid("this is not usable JSON: it is nested too deeply, or a number is too long.")


def _document(text: str) -> Iterator[tuple[int, Any]]:
    """Values one at a time, so that an array is never held whole and one fault spares the rest."""
    start = end = faults = 0
    line = 1
    while True:
        gap = _BETWEEN.match(text, end)
        if not gap or gap.end() == len(text):
            break
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            yield getattr(error, "lineno", line), _fault(error)
            faults += 1
            end = _next_sibling(text, start)
            if end < 0 or faults == _MAX_FAULTS:
                yield line, invalid("nothing from here on was read. Fix the JSON and run again.")
                return
        else:
            yield line, value
    if _ARRAY.match(text) and "]" not in text[end:]:
        yield line, invalid("the array has no closing `]`. The file may have been cut short.")


def _next_sibling(text: str, start: int) -> int:
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    return text.find(f"\n{indent}{{", start)


def _unwrapped(value: Any) -> list[Any]:
    """The records in a list, or in an envelope such as the `results` of `pm list --json`."""
    if isinstance(value, dict) and not set(map(spelling, value)) & {"type", "clock"}:
        lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if "entities" in value and isinstance(value["entities"], list):
            return _graph_rows(value)
        if len(lists) == 1:
            return lists[0]
    if isinstance(value, list):
        return value
    return [value]


def _graph_rows(graph: Json) -> list[Any]:
    """A whole graph in one object, as `read_graph` gives it."""
    found = []
    for name, kind in (("entities", "entity"), ("relations", "relation")):
        listed = graph.get(name)
        for row in listed if isinstance(listed, list) else ():
            found.append({"type": kind, **row} if isinstance(row, dict) else row)
    return found
