"""Saving many records at once: in batches, with every refusal reported and none fatal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from pm_memory.errors import PmError
from pm_memory.importers import ledger
from pm_memory.memories import save
from pm_memory.memories.draft import Draft, prepare
from pm_memory.model import Json, identity
from pm_memory.store import memories, state
from pm_memory.store.db import Database, batches
from pm_memory.store.inbox import Candidate
from pm_memory.store.log_writer import ingest
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, writing

Numbered = tuple[int, Draft]

_OUTCOMES = ("created", "updated", "unchanged", "retired", "operations")


@dataclass
class Report:
    dry_run: bool = False
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[Json] = field(default_factory=list)  # what was not imported, by line
    warnings: list[Json] = field(default_factory=list)
    items: list[Json] = field(default_factory=list)  # each entry of a source other than JSON Lines
    candidates: list[Candidate] = field(default_factory=list)  # for the inbox
    path: str = ""  # the file being read
    run: str = ""  # tells this import from others, for an undo

    def refuse(self, line: int, error: PmError) -> None:
        self.problems.append({"path": self.path, "line": line, "error": str(error)})

    def warn(self, line: int, message: str) -> None:
        self.warnings.append({"path": self.path, "line": line, "message": message})

    def note_redactions(self, line: int, clean: Cleaner) -> None:
        if clean.kinds:
            self.warn(line, f"redacted: {', '.join(dict.fromkeys(clean.kinds))}")

    def as_json(self) -> Json:
        return {
            "dryRun": self.dry_run,
            **dict.fromkeys(_OUTCOMES, 0),
            **self.counts,
            "items": self.items,
            "candidates": [candidate.as_json() for candidate in self.candidates],
            "problems": sorted(self.problems, key=lambda entry: (entry["path"], entry["line"])),
            "warnings": self.warnings,
        }


def prepared(
    ws: Workspace, line: int, draft: Draft, clean: Cleaner, report: Report
) -> Draft | None:
    """A draft that is fit to store, with its redactions reported. None if it was refused."""
    clean.kinds.clear()
    try:
        draft = prepare(ws, draft, clean)
    except PmError as error:
        report.refuse(line, error)
        return None
    report.note_redactions(line, clean)
    return draft


def key_of(draft: Draft) -> str:
    return identity(draft.content, str(draft.visibility))


def with_source(draft: Draft, **fields: object) -> Draft:
    return draft._replace(source={**(draft.source or {}), **fields})


class Saver:
    """Saves a stream of drafts so that the same stream again changes nothing.

    A title may come twice. Where the memory is new, each line becomes a revision. Where it is
    not, only the last line counts, so changes wait until the stream has ended.
    """

    def __init__(self, ws: Workspace, report: Report) -> None:
        self._ws, self._report, self._clean = ws, report, Cleaner(bulk=True)
        self._earlier: dict[Database, dict[str, ledger.Imported]] = {}  # by key
        self._created: dict[str, int] = {}  # by key, the line
        self._waiting: dict[str, Numbered] = {}

    def add(self, drafts: Iterable[Numbered]) -> None:
        due = []
        for line, given in drafts:
            draft = prepared(self._ws, line, given, self._clean, self._report)
            if draft:
                draft = with_source(draft, digest=ledger.fingerprint(draft.content))
                if self._is_new(line, draft):
                    due.append((line, draft))
                else:
                    self._hold_back(line, draft)
        self._save(due)

    def finish(self) -> None:
        for batch in batches(self._waiting.values()):
            self._save(batch)

    def _is_new(self, line: int, draft: Draft) -> bool:
        """Whether this import makes the memory, with this line or an earlier one."""
        key, db = key_of(draft), self._store(draft)
        if key in self._created:
            self._report.warn(line, f"names the same memory as line {self._created[key]}")
            return True
        if key in self._imported(db) or state.owner(db, "memory", str(draft.visibility), key):
            return False
        self._created[key] = line
        return True

    def _hold_back(self, line: int, draft: Draft) -> None:
        key, db = key_of(draft), self._store(draft)
        if key in self._waiting:
            passed, _ = self._waiting.pop(key)
            self._report.warn(line, f"names the same memory as line {passed}, and replaces it")
            self._report.counts["unchanged"] += 1
        earlier = self._imported(db).get(key)
        if earlier and earlier.digest == ledger.fingerprint(draft.content):
            self._report.counts["unchanged"] += 1
            return
        owner = memories.get(db, state.owner(db, "memory", str(draft.visibility), key) or "")
        was_undone = owner is not None and ledger.was_retired_by_an_import(db, owner)
        revises = earlier.id if earlier else None
        self._waiting[key] = line, draft._replace(revises=revises, revives=was_undone)

    def _store(self, draft: Draft) -> Database:
        return self._ws.store_for(str(draft.visibility))

    def _imported(self, db: Database) -> dict[str, ledger.Imported]:
        if db not in self._earlier:
            self._earlier[db] = {row.key: row for row in ledger.imported(db)}
        return self._earlier[db]

    def _save(self, drafts: list[Numbered]) -> None:
        by_store: dict[Database, list[Numbered]] = {}
        for line, draft in drafts:
            by_store.setdefault(self._store(draft), []).append((line, draft))
        for db, own in by_store.items():
            with transaction(self._ws, db, self._clean, self._report) as writer:
                for line, draft in own:
                    try:
                        self._report.counts[save.apply(self._ws, writer, draft).outcome] += 1
                    except PmError as error:
                        self._report.refuse(line, error)


def restore_operations(ws: Workspace, ops: list[tuple[int, Json]], report: Report) -> None:
    """Add one batch of an export's operations, each given with its line number."""
    clean = Cleaner(bulk=True)
    by_visibility: dict[str, list[tuple[int, Json]]] = {}
    for line, op in ops:
        visibility = "global" if op.get("visibility") == "global" else "team"
        by_visibility.setdefault(visibility, []).append((line, op))
    for visibility, own in by_visibility.items():
        with transaction(ws, ws.store_for(visibility), clean, report, restores=True) as writer:
            done = ingest(writer, (op for _, op in own))
        report.counts.update(operations=done.added, unchanged=done.known)
        for position, error in done.refused:
            report.refuse(own[position][0], error)
    if clean.kinds:
        kinds = ", ".join(dict.fromkeys(clean.kinds))
        report.warn(ops[0][0], f"redacted between here and line {ops[-1][0]}: {kinds}")


class _RollBack(Exception):
    pass


@contextmanager
def transaction(
    ws: Workspace, db: Database, clean: Cleaner, report: Report, *, restores: bool = False
) -> Iterator[Writer]:
    """A dry run does all the work of a real one, and rolls it back."""
    with suppress(_RollBack), writing(ws, db, clean) as writer:
        yield writer
        if report.dry_run:
            raise _RollBack
        if writer.added:
            ledger.note_operations(db, report.run, writer.added, restores=restores)
            if db is not ws.store:  # an undo looks there for the last import
                ledger.note_candidates(ws.store, report.run, [])
