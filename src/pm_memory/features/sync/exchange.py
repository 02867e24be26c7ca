"""One sync: take in the segments that are new, then add one with what the remote lacks.

Every step can be repeated, and nothing is recorded before it is true. So a sync that is killed,
or that loses a race, is mended by doing it again.
"""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from pm_memory.base import config, git, sync_lock
from pm_memory.base.memory import counted
from pm_memory.core.memories import conflicts
from pm_memory.errors import PmError, invalid
from pm_memory.features.sync import report, segments
from pm_memory.features.sync.address import locate
from pm_memory.features.sync.holdings import Holdings
from pm_memory.features.sync.remote import Raced, Remote, failed
from pm_memory.features.sync.report import Report
from pm_memory.features.sync.segments import Segment
from pm_memory.store import oplog, remnants
from pm_memory.store.db import LIST, listed
from pm_memory.store.graph import erase
from pm_memory.store.ingest import ingest
from pm_memory.store.log import ops
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, require_writable, writing

_ATTEMPTS = 12
_READ_AT_ONCE = 64
_LINES_AT_ONCE = 250  # in one transaction: few enough that other writers never wait long


class Options(NamedTuple):
    dry_run: bool = False
    repair: bool = False  # read every segment again, and remove the damaged ones
    wait: float = 120  # seconds, for another sync in this clone
    announce: Callable[[str], None] | None = None
    progress: Callable[[str, int, int], None] | None = None


def sync(ws: Workspace, address: str | None = None, options: Options | None = None) -> Report:
    """Sync with a remote: by default the one last used, else git's `origin`."""
    options = options or Options()
    require_writable(ws)
    if options.dry_run and options.repair:
        raise invalid("a repair cannot be a dry run. A plain dry run names the damaged segments.")
    remote, setting = locate(ws, address)
    with sync_lock.lock(ws.project, options.wait):
        exchange = _Exchange(ws, remote, options)
        try:
            _retrying(remote, exchange.rehearse if options.dry_run else exchange.run)
        finally:
            exchange.clean_up()
        if not options.dry_run and setting != ws.settings.get("sync.remote"):
            config.set_personal(ws.project, "sync.remote", setting)
    if exchange.report.first and setting.startswith("./") and _is_ignored(ws, setting):
        exchange.report.warn(
            f"Git ignores segments in {setting}, so no commit will carry them. "
            "To share through git, choose another folder, such as ./team-memory."
        )
    exchange.report.conflicts = conflicts.count(ws.store)
    return exchange.report


def _is_ignored(ws: Workspace, folder: str) -> bool:
    return bool(git.ask(ws.project.root, "check-ignore", f"{folder}/{Segment.of([]).name}"))


def _retrying(remote: Remote, attempt: Callable[[], None]) -> None:
    for number in range(1, _ATTEMPTS + 1):
        try:
            attempt()
            return
        except Raced as race:
            if number == _ATTEMPTS:
                raise failed(remote.label, str(race), "Nothing was lost. Try again.") from None
            time.sleep(random.uniform(0, min(0.05 * 2**number, 1.5)))


class _Exchange:
    def __init__(self, ws: Workspace, remote: Remote, options: Options) -> None:
        self.ws, self.db, self.remote, self.options = ws, ws.store, remote, options
        self.holdings = Holdings(self.db, remote.identity)
        self.report = Report(remote.label, remote.kind, options.dry_run, self.holdings.first)
        self._clean = Cleaner(bulk=True)
        self._announce = options.announce if self.holdings.first else None
        self._met_purge = False

    def run(self) -> None:
        names = self.remote.names()
        known = self.holdings.known()
        self.holdings.forget(known if self.options.repair else known - names)
        unread = names if self.options.repair else self._unread(names, known)
        self.report.damaged.clear()
        self._take_in(self._read(unread))
        self._send()

    def rehearse(self) -> None:
        names, known = self.remote.names(), self.holdings.known()
        self.report.damaged.clear()
        there: dict[str, bool] = {}  # by id, whether the remote has the payload
        purged: set[str] = set()
        for segment in self._read(self._unread(names, known)):
            for op in self._checked(segment):
                there[op.id] = there.get(op.id) or op.payload is not None
                purged.update(op.targets if op.kind == ops.PURGE else ())
        outgoing = [
            op
            for op in self.holdings.outgoing(ignoring=known - names).ops
            if (op.id not in there or (op.payload is not None and not there[op.id]))
            and purged.isdisjoint(op.targets)
        ]
        here = self.db.value(f"SELECT count(*) FROM ops WHERE id IN {LIST}", listed(there))
        self.report.sent, self.report.received = len(outgoing), len(there) - here
        self.report.outgoing = report.by_item(self.db, outgoing)

    def clean_up(self) -> None:
        """Leave nothing on this machine that a purge has erased."""
        rewrites = oplog.rewrites(self.db)
        if self._met_purge or rewrites != (self.db.meta("sync_cleaned") or 0):
            sync_lock.remove_tree(sync_lock.fetched_dir(self.ws.project))
            self.db.set_meta("sync_cleaned", rewrites)
        if self.db.meta("traces"):
            remnants.remove(self.db)

    def _unread(self, names: set[str], known: set[str]) -> set[str]:
        return (names - known) | (self.holdings.unsound() & names)

    def _read(self, names: Iterable[str]) -> Iterator[Segment]:
        """The segments that match their names. The others are reported."""
        wanted, vanished = sorted(filter(segments.NAME.fullmatch, names)), False
        for start in range(0, len(wanted), _READ_AT_ONCE):
            some = wanted[start : start + _READ_AT_ONCE]
            for done, (name, data) in enumerate(self.remote.read(some), start + 1):
                found = segments.unpack(name, data) if isinstance(data, bytes) else data
                if isinstance(found, Segment):
                    yield found
                elif found:
                    self.report.damaged[name] = found.message
                vanished |= found is None
                if self.options.progress:
                    self.options.progress("Reading segments", done, len(wanted))
        if vanished:  # a purge replaced it, and the listing may have missed the replacement
            raise Raced("segments keep vanishing")

    def _checked(self, segment: Segment) -> Iterator[ops.Op]:
        for line, data in enumerate(segment.operations(), 1):
            try:
                yield ops.parse(data)
            except PmError as error:
                self.report.damaged.setdefault(segment.name, f"line {line}: {error.message}")

    def _take_in(self, incoming: Iterable[Segment]) -> None:
        batch: list[Segment] = []
        for segment in incoming:
            batch.append(segment)
            if sum(len(each.lines) for each in batch) >= _LINES_AT_ONCE:
                self._store(batch)
                batch = []
        if batch:
            self._store(batch)

    def _store(self, batch: list[Segment]) -> None:
        with writing(self.ws, self.db, self._clean) as writer:
            for segment in batch:
                operations = segment.operations()
                refused = dict(ingest(writer, operations, ("team",)).refused)
                held = (op for line, op in enumerate(operations) if line not in refused)
                self.holdings.record(segment.name, held, sound=not refused)
                if refused:
                    self.report.damaged[segment.name] = _refusals(refused)
            arrived = list(writer.added)
            if erase.needs_sweep(self.db, arrived):
                erase.sweep(writer)
        self._unsettled(writer.differing, "has other text there, as after an export was edited")
        self._met_purge |= any(op.kind == ops.PURGE for op in arrived)
        self.report.received += len(arrived)
        self.report.redacted += sum(op.altered for op in arrived)

    def _unsettled(self, ids: list[str], why: str) -> None:
        if ids:
            named = ", ".join(sorted(set(ids))[:10])
            self.report.warn(f"A revision of {named} {why}. Edit the memory to settle its text.")

    def _send(self) -> None:
        self._unsettled(self.holdings.withheld(), "was redacted on arrival, and is not passed on")
        stale = self.holdings.with_purged_text()
        self._met_purge |= bool(stale)
        cleaned = {old.name: self._without_purged_text(old) for old in self._read(stale)}
        # One that has to go and cannot be read is sent again from the log.
        dropped = [name for name in self.report.damaged if self.options.repair]
        dropped += [name for name in stale if name not in cleaned]
        self.holdings.forget(dropped)
        outgoing = self.holdings.outgoing()
        if self._announce and outgoing.ops:
            self._announce(report.announcement(self.remote.label, outgoing.ops))
            self._announce = None
        kept = [new for name, new in cleaned.items() if name not in dropped]
        added = [*segments.pack(outgoing.ops), *kept]
        removed = {*stale, *dropped} - {segment.name for segment in added}
        self.remote.publish(added, removed)

        self.report.removed = sorted(set(dropped))
        for name in (*removed, *(segment.name for segment in added)):
            self.report.damaged.pop(name, None)
        self._take_in(added)
        with self.db.transaction():
            self.holdings.forget(removed)
            self.holdings.mark_sent(outgoing)
            self.db.set_meta("last_sync", ops.timestamp())
        self.report.sent = len(outgoing.ops)
        if stale:
            self.report.note = (
                f"Purged text is gone from the segments on {self.remote.label}, and leaves each "
                f"teammate's store at their next sync. {self.remote.leftovers} may still hold it: "
                "if it was a secret, change the secret."
            )

    def _without_purged_text(self, segment: Segment) -> Segment:
        """Made from the remote's own lines: the log may hold some of them only in altered form."""
        pairs = zip(segment.lines, segment.operations(), strict=True)
        return Segment.of(
            [
                ops.dumps({**op, "payload": None}) if self._is_purged(op) else line
                for line, op in pairs
            ]
        )

    def _is_purged(self, op: Any) -> bool:
        if not isinstance(op, dict) or not ops.is_name(op.get("id")):
            return False
        return bool(self.db.value("SELECT payload IS NULL FROM ops WHERE id = ?", op["id"]))


def _refusals(refused: dict[int, PmError]) -> str:
    position, error = next(iter(refused.items()))
    more = f" {counted(len(refused) - 1, 'later line')} too." if len(refused) > 1 else ""
    return f"line {position + 1} was refused: {error.message}{more}"
