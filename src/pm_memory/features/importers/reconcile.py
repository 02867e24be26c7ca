"""Bringing memories in step with the files that they were imported from.

A change in a file reaches its memory. A change that a person made to the memory stays until the
file says something new about it.
"""

import posixpath
from typing import NamedTuple

from rapidfuzz import fuzz

from pm_memory.base.memory import MAX_TITLE, Json, Record, clip, identity
from pm_memory.clients import instruction_files
from pm_memory.core.memories import save
from pm_memory.core.memories.draft import Draft
from pm_memory.errors import PmError
from pm_memory.features.importers import adr, ledger
from pm_memory.features.importers.bulk import Report, key_of, prepared, transaction, with_source
from pm_memory.features.importers.entries import Entry, Source
from pm_memory.features.importers.ledger import Imported
from pm_memory.store import memories, oplog, state
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer

_REWORDED = 60  # percent of likeness at which a new rule is taken for an edit of a vanished one
_IMPORT = {"kind": "import"}


class _Ready(NamedTuple):
    entry: Entry
    draft: Draft


def import_sources(ws: Workspace, sources: list[Source], report: Report) -> None:
    clean = Cleaner(bulk=True)
    work = [(source, _prepare(ws, source, clean, report)) for source in sources]
    with transaction(ws, ws.store, clean, report) as writer:
        run = _Run(ws, writer, report)
        for source, (ready, complete) in work:
            run.take(source, ready, complete=complete)
        run.link()


def _prepare(
    ws: Workspace, source: Source, clean: Cleaner, report: Report
) -> tuple[list[_Ready], bool]:
    """The entries that are fit to store, each memory once, and whether none was refused."""
    report.path, refused = source.label, len(report.problems)
    ready: dict[str, _Ready] = {}
    for entry in source.entries:
        origin = {
            **_IMPORT,
            "path": source.path,
            "line": entry.line,
            "origin": source.origin,
            "format": source.format,
            "status": entry.status if entry.status != "current" else "",
            "supersedes": ledger.SEPARATOR.join(entry.supersedes),
            "supersededBy": ledger.SEPARATOR.join(entry.superseded_by),
            "loadedBy": instruction_files.loaded_by(ws.project, *source.place, entry.line),
        }
        visibility = "private" if source.private else "team"
        given = Draft(entry.content, visibility, source=origin, revives=False)
        if draft := prepared(ws, entry.line, given, clean, report):
            mark = ledger.fingerprint(draft.content, *entry[2:])
            ready.setdefault(key_of(draft), _Ready(entry, with_source(draft, digest=mark)))
    return list(ready.values()), len(report.problems) == refused


class _Run:
    def __init__(self, ws: Workspace, writer: Writer, report: Report) -> None:
        self.ws, self.writer, self.report = ws, writer, report
        self.earlier: dict[tuple[str, str], dict[str, Imported]] = {}  # by place, then by id
        for row in ledger.imported(writer.db):
            self.earlier.setdefault(row.place, {})[row.id] = row
        self.decisions: dict[tuple[str, str], tuple[str, Entry]] = {}
        self.changed: set[str] = set()
        self.seen: set[str] = set()

    def take(self, source: Source, ready: list[_Ready], *, complete: bool) -> None:
        self.report.path = source.label
        pairs, vanished = self._paired(source, ready)
        for (entry, draft), before in pairs:
            try:
                record, outcome = self._settle(source, entry, draft, before)
            except PmError as error:
                self.report.refuse(entry.line, error)
                continue
            self.seen.add(record.id)
            self.changed |= {record.id} if outcome != "unchanged" else set()
            if source.format == "adr":
                self.decisions[source.place] = record.id, entry
            self._tell(source, entry.line, record, outcome)
        # Two files outside the repository can share a name, so absence there proves nothing.
        for record in vanished if complete and source.origin != "outside" else ():
            is_untouched = _place(record) == source.place and not record.pinned
            if is_untouched and record.status == "current" and record.id not in self.seen:
                record = self._mark(record, "retired")
                self._tell(source, record.source.get("line", 0), record, "retired")

    def link(self) -> None:
        """Mark what the ADRs say is superseded, whichever of the two says it."""
        said: dict[tuple[str, str], tuple[str, Entry | Imported]] = {
            place: (row.id, row) for place, rows in self.earlier.items() for row in rows.values()
        }
        for place, (id, entry) in {**said, **self.decisions}.items():
            pairs: list[tuple[str | None, str | None]] = []
            pairs += [(self._decision(place, name), id) for name in entry.supersedes]
            pairs += [(id, self._decision(place, name)) for name in entry.superseded_by[-1:]]
            for old_id, new_id in pairs:
                old, new = self._get(old_id), self._get(new_id)
                if not (old and new and self.changed & {old.id, new.id}) or old.id == new.id:
                    continue
                if old.visibility == new.visibility and old.superseded_by != new.id:
                    self._mark(old, "superseded", by=new.id)
        for item in self.report.items:
            if record := self._get(item.get("id")):
                item["status"] = record.status
            if self.report.dry_run and item["outcome"] == "created":
                item["id"] = None  # it is about to be rolled back

    def _paired(
        self, source: Source, ready: list[_Ready]
    ) -> tuple[list[tuple[_Ready, Imported | None]], list[Record]]:
        """Each entry with what it was last time, and the memories whose entry is gone."""
        left = {row.key: row for row in self.earlier.get(source.place, {}).values()}
        known = [left.pop(key_of(item.draft), None) for item in ready]
        gone = {row: record for row in left.values() if (record := self._get(row.id))}
        for index, (_, draft) in enumerate(ready):
            if not known[index] and (row := self._predecessor(source, draft, gone)):
                known[index] = row
                del gone[row]
        return list(zip(ready, known, strict=True)), list(gone.values())

    def _predecessor(
        self, source: Source, draft: Draft, gone: dict[Imported, Record]
    ) -> Imported | None:
        if "command" in draft.content:
            return None  # another command line is another command
        peers = {
            row: old
            for row, old in gone.items()
            if old.visibility == draft.visibility and _place(old) in (None, source.place)
        }
        if "title" in draft.content and source.origin != "outside":
            return next(reversed(peers), None)  # the file holds one memory, whatever its title
        if self._owner(draft):
            return None
        likeness = {
            row: fuzz.ratio(old.summary, draft.content["summary"])
            for row, old in peers.items()
            if old.status == "current"
        }
        best = max(likeness, key=lambda row: likeness[row], default=None)
        return best if best and likeness[best] >= _REWORDED else None

    def _settle(
        self, source: Source, entry: Entry, draft: Draft, before: Imported | None
    ) -> tuple[Record, str]:
        own = self._get(before.id) if before else None
        if source.format == "adr":
            draft = self._distinct(source, draft, own)
        origin = draft.source or {}
        old = own or self._owner(draft)
        if old and before and before.digest == origin["digest"]:
            if _place(old) == source.place and old.source.get("line") != entry.line:
                old = self._restamp(old, {**old.source, "line": entry.line})
            revived = self._restand(old, entry, before, only_absence=True)
            return revived, "unchanged" if revived.status == old.status else "updated"
        if old and self._is_held_elsewhere(old, source, draft, is_own=own is not None):
            return self._widened(old, draft), "unchanged"
        saved = save.apply(self.ws, self.writer, draft._replace(revises=old.id if old else None))
        record = (
            self._restamp(saved.record, origin) if saved.outcome == "unchanged" else saved.record
        )
        return self._restand(record, entry, before), "updated" if old else "created"

    def _distinct(self, source: Source, draft: Draft, own: Record | None) -> Draft:
        """An ADR often has the title of the one that it replaces. They stay two memories."""
        twin = self._owner(draft)
        if not twin or (own and twin.id == own.id) or not self._has_other_file(twin, source):
            return draft
        number = adr.number(source.path)
        tells_apart = number and number != adr.number(twin.source["path"])
        suffix = f" (ADR {number})" if tells_apart else f" ({source.path})"
        title = clip(twin.title, max(MAX_TITLE - len(suffix), 40)) + suffix
        return draft._replace(content={**draft.content, "title": title})

    def _is_held_elsewhere(
        self, old: Record, source: Source, draft: Draft, *, is_own: bool
    ) -> bool:
        """Whether the same rule or command is known already, from another file or from use."""
        if "command" in draft.content:
            return not is_own and old.content.get("evidence") != "declared"
        same = old.summary == draft.content["summary"] and source.format != "adr"
        return same and old.status == "current" and self._has_other_file(old, source)

    def _has_other_file(self, record: Record, source: Source) -> bool:
        if (place := _place(record)) in (None, source.place) or "format" not in record.source:
            return False
        origin, path = place or ("", "")
        return bool(origin) or (self.ws.project.root / path).is_file()

    def _widened(self, old: Record, draft: Draft) -> Record:
        """A rule that two files state holds wherever either does, for the clients of both."""
        if "command" in draft.content:
            return old
        names = f"{old.source.get('loadedBy', '')} {(draft.source or {})['loadedBy']}".split()
        clients = " ".join(dict.fromkeys(names))
        theirs = draft.content.get("files", [])
        files = list(dict.fromkeys([*old.files, *theirs])) if old.files and theirs else []
        copied = (
            old.source.get("copied") or instruction_files.CLAUDE in (draft.source or {})["loadedBy"]
        )
        origin = {**old.source, "loadedBy": clients, "copied": copied}
        if files != old.files:
            wider = Draft({**old.content, "files": files}, old.visibility, source=origin)
            return save.apply(self.ws, self.writer, wider).record
        is_same = clients == old.source.get("loadedBy", "") and copied == ("copied" in old.source)
        return old if is_same else self._restamp(old, origin)

    def _restand(
        self, record: Record, entry: Entry, before: Imported | None, *, only_absence: bool = False
    ) -> Record:
        """Give a memory the status that its file does, unless a person chose another since."""
        said = before.status if before else "current"
        if entry.status != said and not only_absence:
            return record if record.status == entry.status else self._mark(record, entry.status)
        is_back = entry.status == "current" and record.status == "retired"
        return self._mark(record, "current") if is_back and self._retired_it(record) else record

    def _retired_it(self, record: Record) -> bool:
        ops = oplog.about(self.writer.db, state.known_as(self.writer.db, [record.id]))
        marks = [op for op in ops if "status" in (op.payload or {})]
        last = max(marks, key=lambda op: op.order).payload or {}
        return bool(last.get("source", {}).get("kind") == "import")

    def _mark(self, record: Record, status: str, **more: str) -> Record:
        action = {"current": "restore", "retired": "retire", "superseded": "supersede"}[status]
        return self._append(record, action, {"status": status, **more}, _IMPORT)

    def _restamp(self, record: Record, origin: Json) -> Record:
        """The same content from a new place in its file. A source belongs to a revision."""
        if record.conflicts:
            return record  # a new revision would settle the conflict unasked
        registers = {"key": identity(record.content, record.visibility), "content": record.content}
        origin = {name: value for name, value in origin.items() if name != "author"}
        return self._append(record, "import", registers, origin)

    def _append(self, record: Record, action: str, registers: Json, origin: Json) -> Record:
        id = self.writer.append("memory", [record.id], record.visibility, action, registers, origin)
        return self._get(id) or record

    def _decision(self, near: tuple[str, str], reference: str) -> str | None:
        """The id of the ADR in the same folder that has this file name or number."""
        for place in (*self.decisions, *self.earlier):
            is_near = posixpath.dirname(place[1] or "") == posixpath.dirname(near[1])
            if place[0] == near[0] and is_near and adr.is_named(place[1] or "", reference):
                known = self.decisions.get(place)
                return known[0] if known else next(reversed(self.earlier[place]))
        return None

    def _owner(self, draft: Draft) -> Record | None:
        db = self.writer.db
        return self._get(state.owner(db, "memory", str(draft.visibility), key_of(draft)))

    def _get(self, id: str | None) -> Record | None:
        return memories.get(self.writer.db, id) if id else None

    def _tell(self, source: Source, line: int, record: Record, outcome: str) -> None:
        self.report.counts[outcome] += 1
        item = {"path": source.label, "line": line, "outcome": outcome, "id": record.id}
        about = {"type": record.type, "title": record.title, "visibility": record.visibility}
        self.report.items.append({**item, **about, "status": record.status})


def _place(record: Record) -> tuple[str, str] | None:
    """The file that a memory's present text came from. None once a person has edited it."""
    source = record.source
    is_imported = source.get("kind") == "import" and "path" in source
    return (source.get("origin", ""), source["path"]) if is_imported else None
