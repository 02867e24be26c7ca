"""Saving many records at once: in batches, with every refusal reported and none fatal."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from pm_memory.base.memory import Json, identity
from pm_memory.core.memories import save
from pm_memory.core.memories.draft import Draft, prepare
from pm_memory.errors import PmError
from pm_memory.features.importers import ledger
from pm_memory.store import state
from pm_memory.store.batches import batches
from pm_memory.store.db import Database
from pm_memory.store.ingest import ingest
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
    advance: Callable[[int], None] | None = None  # told of each finished batch
    items: list[Json] = field(default_factory=list)  # each entry of a source other than JSON Lines
    path: str = ""  # the file being read

    def refuse(self, line: int, error: PmError) -> None:
        self.problems.append({"path": self.path, "line": line, "error": str(error)})

    def warn(self, line: int, message: str) -> None:
        self.warnings.append({"path": self.path, "line": line, "message": message})

    def as_json(self) -> Json:
        return {
            "dryRun": self.dry_run,
            **dict.fromkeys(_OUTCOMES, 0),
            **self.counts,
            "items": self.items,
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
    if clean.kinds:
        report.warn(line, f"redacted: {', '.join(dict.fromkeys(clean.kinds))}")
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
        self._earlier: dict[Database, dict[str, tuple[str, str]]] = {}
        self._created: dict[str, int] = {}  # by key, the line
        self._waiting: dict[str, Numbered] = {}

    def add(self, drafts: Iterable[Numbered]) -> None:
        ready = ((n, prepared(self._ws, n, d, self._clean, self._report)) for n, d in drafts)
        self._save([due for line, draft in ready if draft and (due := self._due(line, draft))])

    def finish(self) -> None:
        for batch in batches(self._waiting.values()):
            self._save(batch)

    def _due(self, line: int, draft: Draft) -> Numbered | None:
        key, mark = key_of(draft), ledger.fingerprint(draft.content)
        draft = with_source(draft, digest=mark)
        db = self._ws.store_for(str(draft.visibility))
        id, known = self._imported(db).get(key, (None, None))
        if key in self._created:
            self._report.warn(line, f"names the same memory as line {self._created[key]}")
            return line, draft
        if not id and not state.owner(db, "memory", str(draft.visibility), key):
            self._created[key] = line
            return line, draft
        if passed := self._waiting.pop(key, None):
            self._report.warn(line, f"names the same memory as line {passed[0]}, and replaces it")
            self._report.counts["unchanged"] += 1
        if mark == known:
            self._report.counts["unchanged"] += 1
        else:
            self._waiting[key] = line, draft._replace(revises=id)
        return None

    def _imported(self, db: Database) -> dict[str, tuple[str, str]]:
        if db not in self._earlier:
            self._earlier[db] = {row.key: (row.id, row.digest) for row in ledger.imported(db)}
        return self._earlier[db]

    def _save(self, drafts: list[Numbered]) -> None:
        by_store: dict[Database, list[Numbered]] = {}
        for line, draft in drafts:
            by_store.setdefault(self._ws.store_for(str(draft.visibility)), []).append((line, draft))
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
    for is_global in (False, True):
        own = [pair for pair in ops if (pair[1].get("visibility") == "global") is is_global]
        if not own:
            continue
        with transaction(ws, ws.store_for("global" if is_global else "team"), clean, report) as w:
            done = ingest(w, (op for _, op in own))
        report.counts.update(operations=done.added, unchanged=done.known)
        for position, error in done.refused:
            report.refuse(own[position][0], error)
    if clean.kinds:
        kinds = ", ".join(dict.fromkeys(clean.kinds))
        report.warn(ops[0][0], f"redacted between here and line {ops[-1][0]}: {kinds}")


class _Rehearsed(Exception):
    pass


@contextmanager
def transaction(ws: Workspace, db: Database, clean: Cleaner, report: Report) -> Iterator[Writer]:
    """A dry run does all the work of a real one, and rolls it back."""
    with suppress(_Rehearsed), writing(ws, db, clean) as writer:
        yield writer
        if report.dry_run:
            raise _Rehearsed
