"""Bringing memories in step with the files that they were imported from.

A change in a file reaches its memory. A change that a person made to the memory stays until the
file says something new about it.
"""

from collections.abc import Iterable

from rapidfuzz import fuzz

from pm_memory import git
from pm_memory.clients import instruction_files
from pm_memory.errors import PmError
from pm_memory.freshness import anchors
from pm_memory.freshness.branches import has_not_arrived, present_name
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.importers import ledger
from pm_memory.importers.entries import OUTSIDE, Entry, Place, Report, Source, own_words, place_of
from pm_memory.importers.ledger import Imported, key_of, owner_of
from pm_memory.memories import save
from pm_memory.memories.draft import Draft, new_draft, prepare
from pm_memory.memories.save import reach_of_import
from pm_memory.model import MAX_TITLE, Json, Record, clip, identity
from pm_memory.store import memories
from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Writer
from pm_memory.text import adr

_IMPORT = {"kind": "import"}
_REWORDED = 60  # percent of likeness at which a new rule is taken for an edit of a vanished one

_Drafted = list[tuple[Entry, Draft]]


def import_sources(ws: Workspace, sources: list[Source], report: Report) -> None:
    files = [_prepare(ws, source, report) for source in sources]
    with ledger.transaction(ws, ws.store, report) as writer:
        run = _Run(ws, writer, report)
        for source, (drafted, is_complete) in zip(sources, files, strict=True):
            run.take(source, drafted, is_complete=is_complete)
        run.link_decisions()
        run.finish_report()


def _prepare(ws: Workspace, source: Source, report: Report) -> tuple[_Drafted, bool]:
    """The entries that are fit to store, each memory once, and whether none was refused."""
    report.path, refused = source.label, len(report.problems)
    drafted: dict[str, tuple[Entry, Draft]] = {}
    for entry in source.entries:
        with report.on_line(entry.line):
            draft = prepare(ws, _draft(ws, source, entry), report.clean)
            said = (entry.status, entry.supersedes, entry.superseded_by)
            drafted.setdefault(key_of(draft), (entry, ledger.with_digest(draft, *said)))
    return list(drafted.values()), len(report.problems) == refused


def _draft(ws: Workspace, source: Source, entry: Entry) -> Draft:
    origin = {
        **_IMPORT,
        "path": source.path,
        "line": entry.line,
        "endLine": entry.end_line,
        "origin": source.origin,
        "format": source.format,
        "supersedes": ledger.SEPARATOR.join(entry.supersedes),
        "supersededBy": ledger.SEPARATOR.join(entry.superseded_by),
        "loadedBy": instruction_files.loaded_by(ws.project, *source.place, entry.line),
        "onRequest": entry.on_request,
    }
    if entry.status != "current":
        origin["status"] = entry.status
    content, visibility = entry.content, "private" if source.private else "team"
    draft = new_draft(
        ws, content["type"], content, visibility=visibility, source=origin, evidence="declared"
    )
    return draft._replace(revives=False)


class _Run:
    def __init__(self, ws: Workspace, writer: Writer, report: Report) -> None:
        self.ws, self.writer, self.report = ws, writer, report
        self.earlier: dict[Place, dict[str, Imported]] = {}  # by place, then by id
        self.by_own_words: dict[str, list[str]] = {}  # ids
        for row in ledger.imported(writer.db):
            self.earlier.setdefault(row.place, {})[row.id] = row
            self.by_own_words.setdefault(row.own_words, []).append(row.id)
        self.decisions: dict[Place, tuple[str, Entry]] = {}
        self.changed: set[str] = set()
        self.seen: set[str] = set()
        self.checker = FreshnessChecker(ws)
        self.former_places: dict[Place, list[Place]] = {}  # of the files that were renamed
        for origin, path in self.earlier:
            name_now = path if origin else present_name(self.checker.history, path)
            if name_now != path:
                self.former_places.setdefault((origin, name_now), []).append((origin, path))

    def take(self, source: Source, drafted: _Drafted, *, is_complete: bool) -> None:
        self.report.path = source.label
        earlier = self.earlier.get(source.place, {}).values()
        paired, vanished = _pair(self.writer.db, source, [draft for _, draft in drafted], earlier)
        for (entry, draft), before in zip(drafted, paired, strict=True):
            if not (entry.is_wanted or before):
                continue
            try:
                record, outcome = self._save(source, entry, draft, before)
            except PmError as error:
                self.report.refuse(entry.line, error)
                continue
            if place_of(record) == source.place and self.checker.is_behind_its_file(record):
                # The file gives the same memory as before, though perhaps from other sentences.
                link = anchors.of_source(self.ws, record.content, record.source, supersedes=False)
                self._append(record, "confirm", {"anchors": record.anchors | link}, _IMPORT)
            self.seen.add(record.id)
            self.by_own_words.setdefault(own_words(record.content), []).append(record.id)
            if outcome != "unchanged":
                self.changed.add(record.id)
            if source.format == "adr":
                self.decisions[source.place] = record.id, entry
            self._report(source, entry.line, record, outcome)
        # A file outside the repository may be another of the same name, such as a download.
        if is_complete and not source.is_outside:
            self._retire_vanished(source, vanished)

    def _retire_vanished(self, source: Source, vanished: list[Record]) -> None:
        """With them goes what came from this file under an earlier name, and has left it."""
        former = self.former_places.get(source.place, [])
        records = filter(None, (self._get(id) for place in former for id in self.earlier[place]))
        vanished += filter(self.checker.is_behind_its_file, records)
        if vanished and source.private and git.problem(self.ws.project):
            # The file may be private only because git cannot say what it ignores.
            vanished = [record for record in vanished if record.visibility == "private"]
        for record in vanished:
            if has_not_arrived(self.checker.history, record):
                continue  # it is not gone from the file: it is not in this checkout's yet
            is_untouched = place_of(record) in (source.place, *former) and not record.pinned
            if is_untouched and record.status == "current" and record.id not in self.seen:
                retired = self._set_status(record, "retired")
                self._report(source, retired.source.get("line", 0), retired, "retired")

    def link_decisions(self) -> None:
        """Mark what the ADRs say is superseded, whichever of the two says it."""
        said: dict[Place, tuple[str, Entry | Imported]] = {
            place: (row.id, row) for place, rows in self.earlier.items() for row in rows.values()
        }
        said.update(self.decisions)

        def named(near: Place, name: str) -> str | None:
            """The id of the ADR in the same folder that has this file name or number."""
            for origin, path in (*self.decisions, *self.earlier):
                is_near = origin == near[0] and adr.are_filed_together(path, near[1])
                if is_near and adr.is_named(path, name):
                    return said[origin, path][0]
            return None

        for place, (id, entry) in said.items():
            for name in entry.supersedes:
                self._supersede(named(place, name), id)
            for name in entry.superseded_by[-1:]:
                self._supersede(id, named(place, name))

    def _supersede(self, old_id: str | None, new_id: str | None) -> None:
        old, new = self._get(old_id), self._get(new_id)
        if not old or not new or old.id == new.id or not self.changed & {old.id, new.id}:
            return
        if old.visibility == new.visibility and old.superseded_by != new.id:
            self._set_status(old, "superseded", by=new.id)

    def finish_report(self) -> None:
        for item in self.report.items:
            record = self._get(item.get("id"))
            if record:
                item["status"] = record.status
            if self.report.dry_run and item["outcome"] == "created":
                item["id"] = None  # it is about to be rolled back

    def _save(
        self, source: Source, entry: Entry, draft: Draft, before: Imported | None
    ) -> tuple[Record, str]:
        """The entry's memory, and what was done to it."""
        own = self._get(before.id) if before else None
        if "title" in draft.content and source.format in ("adr", "notes"):
            draft = self._with_distinct_title(source, draft, own)
        old = own or owner_of(self.writer.db, draft) or self._under_another_heading(source, draft)
        if old and before and self._says_nothing_new(old, before, draft):
            if place_of(old) == source.place and old.source.get("line") != entry.line:
                moved = {**old.source, "line": entry.line, "endLine": entry.end_line}
                old = self._set_source(old, moved)
            record = self._restored_if_back(old, entry)
            return record, "unchanged" if record.status == old.status else "updated"
        if old and self._is_held_elsewhere(old, source, draft, is_own=own is not None):
            return self._widened(old, draft), "unchanged"
        saved = save.apply(self.ws, self.writer, draft._replace(revises=old.id if old else None))
        record = saved.record
        if saved.outcome == "unchanged":
            record = self._set_source(record, draft.source or {})
        # It gets the status that its file gives it, unless a person chose another since.
        if entry.status == (before.status if before else "current"):
            record = self._restored_if_back(record, entry)
        elif record.status != entry.status:
            record = self._set_status(record, entry.status)
        return record, "updated" if old else "created"

    def _says_nothing_new(self, old: Record, before: Imported, draft: Draft) -> bool:
        if before.digest == (draft.source or {})["digest"]:
            # Unless the file has gone back to an earlier wording.
            return not self.checker.is_behind_its_file(old)
        worded_here, _ = self.checker.as_worded_here(old)
        if worded_here is not old and worded_here.summary == draft.content.get("summary"):
            return True  # the newer wording is another branch's, and comes with its merge
        # Only the heading before it is new, which is no reason to undo a person's edit.
        return place_of(old) is None and _only_gained_context(before, draft)

    def _with_distinct_title(self, source: Source, draft: Draft, own: Record | None) -> Draft:
        """An ADR often has the title of the one that it replaces. They stay two memories."""
        twin = owner_of(self.writer.db, draft)
        if not twin or (own and twin.id == own.id) or not self._has_other_file(twin, source):
            return draft
        # A teammate has the same file in another folder, and an older pm noted no folder at all.
        is_copy = twin.summary == draft.content["summary"]
        if source.is_outside and (is_copy or place_of(twin) == (OUTSIDE, source.path)):
            return draft
        number = adr.number(source.path)
        tells_apart = number and number != adr.number(twin.source["path"])
        suffix = f" (ADR {number})" if tells_apart else f" ({source.path})"
        if source.is_outside and twin.source["path"] == source.path:
            suffix = f" ({source.origin})"
        title = clip(twin.title, max(MAX_TITLE - len(suffix), 40)) + suffix
        return draft._replace(content={**draft.content, "title": title})

    def _under_another_heading(self, source: Source, draft: Draft) -> Record | None:
        if "title" in draft.content or "command" in draft.content:
            return None
        ids = self.by_own_words.get(own_words(draft.content), ())
        for record in filter(None, map(self._get, ids)):
            is_held = self._is_held_elsewhere(record, source, draft, is_own=False)
            if is_held and record.visibility == draft.visibility:
                return record
        return None

    def _is_held_elsewhere(
        self, old: Record, source: Source, draft: Draft, *, is_own: bool
    ) -> bool:
        """Whether the same rule or command is known already, from another file or from use."""
        if "command" in draft.content:
            return not is_own and old.content.get("evidence") != "declared"
        same = own_words(old.content) == own_words(draft.content) and source.format != "adr"
        return same and old.status == "current" and self._has_other_file(old, source)

    def _has_other_file(self, record: Record, source: Source) -> bool:
        place = place_of(record)
        if place is None or place == source.place or "format" not in record.source:
            return False
        origin, path = place
        return bool(origin) or (self.ws.project.root / path).is_file()

    def _widened(self, old: Record, draft: Draft) -> Record:
        """A rule that two files state holds wherever either does, for the clients of both."""
        if "command" in draft.content:
            return old
        known_clients = old.source.get("loadedBy", "")
        new_clients = (draft.source or {})["loadedBy"]
        clients = " ".join(dict.fromkeys(f"{known_clients} {new_clients}".split()))
        copied = old.source.get("copied") or instruction_files.CLAUDE in new_clients
        origin = {**old.source, "loadedBy": clients, "copied": copied}
        files = []  # everywhere, unless both name files
        if old.files and draft.content.get("files"):
            files = list(dict.fromkeys([*old.files, *draft.content["files"]]))
        if files != old.files:
            wider = Draft({**old.content, "files": files}, old.visibility, source=origin)
            return save.apply(self.ws, self.writer, wider).record
        if clients == known_clients and copied == ("copied" in old.source):
            return old
        return self._set_source(old, origin)

    def _restored_if_back(self, record: Record, entry: Entry) -> Record:
        if entry.status == "current" and ledger.was_retired_by_an_import(self.writer.db, record):
            return self._set_status(record, "current")
        return record

    def _set_status(self, record: Record, status: str, **more: str) -> Record:
        registers = {"status": status, **more}
        if status != "current":
            registers |= reach_of_import(self.ws, record, self._get(more.get("by")))
        return self._append(record, ledger.ACTION_FOR[status], registers, _IMPORT)

    def _set_source(self, record: Record, origin: Json) -> Record:
        """The same content from a new place in its file. A source belongs to a revision."""
        if record.conflicts:
            return record  # a new revision would end the conflict unasked
        registers = {"key": identity(record.content, record.visibility), "content": record.content}
        origin = {k: v for k, v in origin.items() if k not in ("author", ledger.UNDOES)}
        return self._append(record, "import", registers, origin)

    def _append(self, record: Record, action: str, registers: Json, origin: Json) -> Record:
        id = self.writer.append("memory", [record.id], record.visibility, action, registers, origin)
        return self._get(id) or record

    def _get(self, id: str | None) -> Record | None:
        return memories.get(self.writer.db, id) if id else None

    def _report(self, source: Source, line: int, record: Record, outcome: str) -> None:
        self.report.counts[outcome] += 1
        item = {"path": source.label, "line": line, "outcome": outcome, "id": record.id}
        item |= {name: getattr(record, name) for name in ("type", "title", "visibility", "status")}
        self.report.items.append({**item, "format": source.format})


def _pair(
    db: Database, source: Source, drafts: list[Draft], earlier: Iterable[Imported]
) -> tuple[list[Imported | None], list[Record]]:
    """For each draft, what it was last time. Then the memories whose entry is gone."""
    by_key = {row.key: row for row in earlier}
    paired = [by_key.pop(key_of(draft), None) for draft in drafts]
    records = ((row, memories.get(db, row.id)) for row in by_key.values())
    unpaired = {row: record for row, record in records if record}
    # The sure matches go first, so that no guess takes a memory that belongs to a later entry.
    for is_guess in (False, True):
        for number, draft in enumerate(drafts):
            if paired[number] or "command" in draft.content:
                continue  # another command line is another command
            peers = {
                row: record
                for row, record in unpaired.items()
                if record.visibility == draft.visibility
                and place_of(record) in (None, source.place)
            }
            found = None
            if "title" in draft.content and len(source.entries) == 1 and not source.is_outside:
                found = next(reversed(peers), None)  # the file holds one memory, whatever its title
            elif peers and not owner_of(db, draft):
                same_rules = (row for row in peers if _only_gained_context(row, draft))
                found = _reworded(draft, peers) if is_guess else next(same_rules, None)
            if found:
                paired[number] = found
                del unpaired[found]
    return paired, list(unpaired.values())


def _only_gained_context(before: Imported, draft: Draft) -> bool:
    """Whether it is the same text, with a heading or a lead-in now put before it."""
    summary = str(draft.content.get("summary", ""))
    prefix = summary.removesuffix(before.summary)
    return prefix != summary and prefix.rstrip().endswith((":", "：", ".", "!", "?"))


def _reworded(draft: Draft, peers: dict[Imported, Record]) -> Imported | None:
    # Rules under one heading all start alike, which says nothing about the rest of them.
    heading = f"{draft.content.get('topic', '')}: "
    summary = draft.content["summary"].removeprefix(heading)
    likeness = {
        row: fuzz.ratio(record.summary.removeprefix(heading), summary)
        for row, record in peers.items()
        if record.status == "current"
    }
    best = max(likeness, key=lambda row: likeness[row], default=None)
    return best if best and likeness[best] >= _REWORDED else None
