"""JSON, with an object a line or in an array: plain records, pm's own exports, and graphs.

A graph is the MCP memory server's `memory.jsonl`, or the file of a fork that looks like it.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from pm_memory.entities import edit
from pm_memory.errors import PmError, invalid, required
from pm_memory.importers import ledger
from pm_memory.importers.entries import Report, read_text
from pm_memory.memories import save
from pm_memory.memories.draft import Draft, Evidence, new_draft, prepare
from pm_memory.model import Json, parse_type
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import graph_tables
from pm_memory.store.db import Database, batches
from pm_memory.store.log_writer import ingest
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Writer

Progress = Callable[[str, int, int], None]  # takes a label, how much is done and the total
Row = tuple[int, Json]  # with its line

_RECORD_KEYS = (
    *("type", "summary", "title", "reasoning", "files", "severity", "command", "when"),
    # Dropping these would share a private memory, verify a failing command, or misplace one.
    *("visibility", "exitCode", "folder"),
)
_GRAPH_KEYS = {
    "entity": ("type", "name", "entityType", "observations"),
    "relation": ("type", "from", "to", "relationType"),
}
_TEXT_KEYS = ("text", "content")  # of an observation that is an object
_MAX_IGNORED = 50
_MAX_FAULTS = 1000  # each costs a pass over the file, to find its line
_GRAPH_AS_FACTS = (
    "the graph is shared with the team, so this personal file gives private facts instead. "
    "To add it to the graph, import a copy that lies in the repository and is not ignored."
)

# Not strict: a raw tab or line break inside a string has only one meaning.
_DECODER = json.JSONDecoder(strict=False)
# Between two records: the signs of an array, and any Markdown fence or comment.
_ASIDE = r"(?:```|//|#).*"
_BETWEEN = re.compile(rf"(?:[\s,\[\]]++|{_ASIDE})*+")
_ARRAY = re.compile(rf"(?:\s++|{_ASIDE})*+\[\s*[{{\]]")


def import_records(
    ws: Workspace, path: Path, source: Json, report: Report, show: Progress, *, private: bool
) -> None:
    operations, graph, records = _read_rows(path, report)
    saver = _Saver(ws, report, source, private=private)
    graph = saver.read_graph(graph, records)  # first, since it may refuse the whole file
    if graph and private:
        report.warn(0, _GRAPH_AS_FACTS)
        records, graph = records + [(line, _as_fact(row)) for line, row in graph], []
    # Entities first, so that each relation is tied to them rather than to their names.
    graph.sort(key=lambda row: row[1]["type"] != "entity")
    done, total = 0, len(operations) + len(records) + len(graph)
    for take, own in ((saver.restore, operations), (saver.add, records), (saver.link, graph)):
        for batch in batches(own):
            take(batch)
            done += len(batch)
            show("Importing", done, total)
    for changes in batches(saver.waiting.values()):
        saver.save(changes)


class _Saver:
    """Saves a file's rows in batches, so that the same file again changes nothing.

    A title may come twice. Where the memory is new, each line becomes a revision. Where it is
    not, only the last line counts, so changes wait until the file has ended.
    """

    def __init__(self, ws: Workspace, report: Report, source: Json, *, private: bool) -> None:
        self.ws, self.report, self.source, self.private = ws, report, source, private
        self.earlier = {row.key: row for db in ws.stores() for row in ledger.imported(db)}
        self.created: dict[str, int] = {}  # by key, the line
        self.waiting: dict[str, tuple[int, Draft]] = {}
        self.ignored: set[str] = set()

    def add(self, rows: list[Row]) -> None:
        due = []
        for line, row in rows:
            with self.report.on_line(line):
                draft = self._draft(line, row)
                if self._is_new(line, draft):
                    due.append((line, draft))
                else:
                    self._hold_back(line, draft)
        self.save(due)

    def _draft(self, line: int, row: Json) -> Draft:
        given, others = _fields(row, _RECORD_KEYS)
        self._ignore(line, others)
        fields = {name: _coerced(name, value) for name, value in given.items()}
        type = fields.pop("type", None)
        if type in (None, ""):
            raise required("type")
        if not isinstance(type, str):
            raise invalid("`type` must be a string.")
        visibility = str(fields.pop("visibility", None) or "") or None
        evidence: Evidence = "declared" if row.get("evidence") == "declared" else "claimed"
        source = {**self.source, "line": line}
        draft = new_draft(
            self.ws, type, fields, visibility=visibility, source=source, evidence=evidence
        )
        if self.private and draft.visibility != "global":
            draft = draft._replace(visibility="private")
        draft = prepare(self.ws, draft._replace(revives=False), self.report.clean)
        return ledger.with_digest(draft)

    def _ignore(self, line: int, keys: set[str]) -> None:
        for key in sorted(keys - self.ignored)[: _MAX_IGNORED - len(self.ignored)]:
            self.report.warn(line, f"the key {safe_repr(key)} is ignored, here and on later lines")
            self.ignored.add(key)

    def _is_new(self, line: int, draft: Draft) -> bool:
        """Whether this import makes the memory, with this line or an earlier one."""
        key = ledger.key_of(draft)
        if key in self.created:
            self.report.warn(line, f"names the same memory as line {self.created[key]}")
            return True
        if key in self.earlier or ledger.owner_of(self._store(draft), draft):
            return False
        self.created[key] = line
        return True

    def _hold_back(self, line: int, draft: Draft) -> None:
        key, db = ledger.key_of(draft), self._store(draft)
        if key in self.waiting:
            passed, _ = self.waiting.pop(key)
            self.report.warn(line, f"names the same memory as line {passed}, and replaces it")
            self.report.counts["unchanged"] += 1
        earlier = self.earlier.get(key)
        if earlier and earlier.digest == ledger.fingerprint(draft.content):
            self.report.counts["unchanged"] += 1
            return
        owner = ledger.owner_of(db, draft)
        was_undone = owner is not None and ledger.was_retired_by_an_import(db, owner)
        revises = earlier.id if earlier else None
        self.waiting[key] = line, draft._replace(revises=revises, revives=was_undone)

    def _store(self, draft: Draft) -> Database:
        return self.ws.store_for(str(draft.visibility))

    def save(self, drafts: list[tuple[int, Draft]]) -> None:
        for db in dict.fromkeys(self._store(draft) for _, draft in drafts):
            with ledger.transaction(self.ws, db, self.report) as writer:
                for line, draft in drafts:
                    if self._store(draft) is db:
                        with self.report.on_line(line):
                            self.report.counts[save.apply(self.ws, writer, draft).outcome] += 1

    def restore(self, ops: list[Row]) -> None:
        """Add the operations of an export."""
        by_store: dict[Database, list[Row]] = {}
        for line, op in ops:
            visibility = "global" if op.get("visibility") == "global" else "team"
            by_store.setdefault(self.ws.store_for(visibility), []).append((line, op))
        self.report.clean.kinds.clear()
        for db, own in by_store.items():
            with ledger.transaction(self.ws, db, self.report, restores=True) as writer:
                done = ingest(writer, (op for _, op in own))
            self.report.counts.update(operations=done.added, unchanged=done.known)
            for position, error in done.refused:
                self.report.refuse(own[position][0], error)
        if self.report.clean.kinds:
            kinds = ", ".join(dict.fromkeys(self.report.clean.kinds))
            self.report.warn(ops[0][0], f"redacted between here and line {ops[-1][0]}: {kinds}")

    def read_graph(self, rows: list[Row], records: list[Row]) -> list[Row]:
        """The rows in the server's own form. A file with a row in another is refused whole."""
        for line, row in records if rows else ():
            try:
                parse_type(_type(row))
            except PmError:
                raise _other_format(line, "is neither an entity nor a relation") from None
        known = []
        for line, row in rows:
            kind = _type(row)
            fields, others = _fields(row, _GRAPH_KEYS[kind])
            missing = [name for name in _GRAPH_KEYS[kind] if name not in fields]
            # A field that is missing beside an unknown one is there under another name.
            holds_a_list = any(isinstance(row[key], list) for key in others)
            if missing and others and (missing != ["observations"] or holds_a_list):
                raise _other_format(line, f"has {safe_repr(min(others))} and no `{missing[0]}`")
            if kind == "entity":
                fields["observations"] = _texts(line, fields.get("observations") or [], others)
            self._ignore(line, others)
            known.append((line, {**fields, "type": kind}))
        return known

    def link(self, rows: list[Row]) -> None:
        """Add what the graph lacks. An entity that exists keeps its type and gains observations."""
        db = self.ws.store
        with ledger.transaction(self.ws, db, self.report) as writer, graph_tables.indexing_once(db):
            for line, row in rows:
                with self.report.on_line(line):
                    self.report.counts[_add_to_graph(writer, row)] += 1


def _spelling(key: str) -> str:
    """A key without the differences that tools make: `entity_type` is `entityType`."""
    return key.strip().replace("_", "").lower()


def _fields(row: Json, keys: Collection[str]) -> tuple[Json, set[str]]:
    """The row's values for these keys, however it spells them, and its other keys."""
    names = {_spelling(key): key for key in keys}
    fields = {names[_spelling(key)]: value for key, value in row.items() if _spelling(key) in names}
    return fields, {key for key in row if _spelling(key) not in names}


def _type(row: Json) -> str:
    return str(_fields(row, ["type"])[0].get("type", "")).strip().lower()


def _coerced(field: str, value: Any) -> Any:
    if field == "files" and isinstance(value, str) and value:
        return [value]
    if field == "exitCode":
        is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 10
        return int(value) if is_digits else value
    return str(value) if type(value) in (int, float) else value


def _other_format(line: int, difference: str) -> PmError:
    return invalid(
        f"this is a graph in another format than server-memory's: line {line} {difference}. "
        "Nothing was imported. An entity needs `name`, `entityType` and `observations` (texts), "
        "and a relation `from`, `to` and `relationType`."
    )


def _texts(line: int, given: Any, ignored: set[str]) -> list[str]:
    """The texts of observations. The other keys that they have are added to `ignored`."""
    if not isinstance(given, list):
        raise _other_format(line, "has `observations` that are not a list")
    texts = []
    for observation in given:
        if isinstance(observation, dict):
            ignored.update(str(key) for key in observation if key not in _TEXT_KEYS)
            observation = next((observation[k] for k in _TEXT_KEYS if k in observation), None)
        if not isinstance(observation, str):
            raise _other_format(line, "has an observation without a text")
        texts.append(observation)
    return texts


def _as_fact(row: Json) -> Json:
    if row["type"] == "entity":
        summary = "\n".join([f"{row.get('entityType')}:", *row["observations"]])
        return {"type": "fact", "title": row.get("name", ""), "summary": summary}
    relation = f"{row.get('from')} {row.get('relationType')} {row.get('to')}"
    return {"type": "fact", "summary": relation}


def _add_to_graph(writer: Writer, row: Json) -> str:
    if row["type"] == "relation":
        link = edit.link_of(edit.RELATION.parse(row, writer.clean))
        return "created" if edit.create_relation(writer, link) else "unchanged"
    fields = edit.ENTITY.parse(row, writer.clean, long_lists=True)
    created = edit.create_entity(writer, fields["name"], fields["entityType"])
    entity = created or graph_tables.named(writer.db, [fields["name"]])[0]
    added = edit.add_observations(writer, entity, fields["observations"])
    if created:
        return "created"
    return "updated" if added else "unchanged"


def _read_rows(path: Path, report: Report) -> tuple[list[Row], list[Row], list[Row]]:
    """An export's operations, a graph's entities and relations, and plain records."""
    text = read_text(path)
    if "{" not in text and not _BETWEEN.fullmatch(text):
        raise invalid(
            f"{safe_repr(path.name)} holds no JSON records. Write each as "
            '{"type": "fact", "summary": "…"}, one a line, or name another format with `--as`.'
        )
    operations, graph, records = [], [], []
    for line, value in _values(text, report):
        for row in _unwrapped(value):
            if not isinstance(row, dict):
                report.refuse(line, invalid("this is not a JSON object. Write one record a line."))
            elif "clock" in row and "parents" in row:
                operations.append((line, row))
            elif _type(row) in _GRAPH_KEYS:
                graph.append((line, row))
            elif row:
                records.append((line, row))
    return operations, graph, records


def _values(text: str, report: Report) -> Iterator[tuple[int, Any]]:
    """Each value at the top, or in an array there, with its line. A fault spares the others."""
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
            end, faults = _next_record(text, start), faults + 1
            # A record that was cut short is found to be so only in the next one.
            last_line = line + text[start:end].rstrip().count("\n")
            report.refuse(min(getattr(error, "lineno", line), last_line), _fault(error, end))
            is_stuck = end == len(text) and "{" in text[getattr(error, "pos", end) + 1 :]
            if is_stuck or faults == _MAX_FAULTS:
                report.refuse(line, invalid("nothing from here on was read. Fix the JSON."))
                return
        else:
            yield line, value
    if _ARRAY.match(text) and not faults and "]" not in text[end:]:
        report.refuse(line, invalid("the array has no closing `]`. It may have been cut short."))


def _next_record(text: str, start: int) -> int:
    """The end of the line of a stray word, or the line at which an object's next sibling opens."""
    lead = text[text.rfind("\n", 0, start) + 1 : start]
    pattern = rf"\n[ \t]{{0,{len(lead) + 1}}}\{{" if text[start] == "{" else r"\n"
    found = re.compile(pattern).search(text, start)
    return found.start() if found else len(text)


def _fault(error: Exception, end: int) -> PmError:
    if not isinstance(error, json.JSONDecodeError):
        return invalid("this is not usable JSON: it is nested too deeply, or a number is too long.")
    if error.pos >= end:
        return invalid("this is not valid JSON: it is never closed.")
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    before = error.doc[max(error.pos - 80, 0) : error.pos]
    if before.rstrip().endswith(",") and error.doc[error.pos] in "]}":
        cause = "Nothing follows the comma"
    return invalid(f"this is not valid JSON ({cause} at column {error.colno}).")


def _unwrapped(value: Any) -> list[Any]:
    """The records in an envelope, such as that of `pm list --json` or of `read_graph`."""
    if not isinstance(value, dict) or set(map(_spelling, value)) & {"type", "clock"}:
        return [value]
    lists = {name: rows for name, rows in value.items() if isinstance(rows, list)}
    if "entities" in lists:
        return [
            {"type": kind, **row} if isinstance(row, dict) else row
            for name, kind in (("entities", "entity"), ("relations", "relation"))
            for row in lists.get(name, ())
        ]
    of_objects = [rows for rows in lists.values() if rows and isinstance(rows[0], dict)]
    return of_objects[0] if len(of_objects) == 1 else [value]
