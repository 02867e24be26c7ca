"""Moving operations between the store and one remote.

Every step can be repeated, and nothing is recorded before it is true. So a sync that is killed,
or that loses a race, is put right by doing it again.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from pm_memory import git
from pm_memory.base.project import Project
from pm_memory.capture import commands
from pm_memory.errors import PmError
from pm_memory.git.remote import Raced
from pm_memory.memories import team
from pm_memory.model import Json, counted, digest
from pm_memory.store import changes, oplog, state
from pm_memory.store.changes import Change
from pm_memory.store.db import LIST, Database, batches, listed
from pm_memory.store.graph_tables import GRAPH_KINDS
from pm_memory.store.log import PURGE, VERSION, Op, dumps, is_name, parse, payload, timestamp
from pm_memory.store.log_writer import as_received, ingest, needs_sweep, sweep_graph
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, writing
from pm_memory.sync import segments
from pm_memory.sync.segments import Remote, Segment

_NEVER = -1  # in place of `rewrites`, until a sync has finished


class Outgoing(NamedTuple):
    ops: list[Op]
    last_seq: int  # up to which the log needs no further look, once they are sent
    rewrites: int
    withdrawn: list[list[Op]]  # what stays here, memory by memory


class Holdings:
    """What one remote is known to hold. It is in the store, and so lost and restored with it."""

    def __init__(self, db: Database, identity: str) -> None:
        self._db = db
        find = "SELECT n FROM sync_remotes WHERE identity = ?"
        insert = f"INSERT INTO sync_remotes VALUES (NULL, ?, 0, {_NEVER}) RETURNING n"
        (self._n,) = db.column(find, digest(identity)) or db.column(insert, digest(identity))
        self.first = db.value("SELECT rewrites FROM sync_remotes WHERE n = ?", self._n) == _NEVER

    def known(self) -> set[str]:
        # One string is several times quicker to fetch than thousands of rows.
        query = "SELECT group_concat(name, ' ') FROM sync_segments WHERE remote = ?"
        return set((self._db.value(query, self._n) or "").split())

    def unsound(self) -> set[str]:
        query = "SELECT name FROM sync_segments INDEXED BY sync_segments_unsound"
        return set(self._db.column(f"{query} WHERE remote = ? AND NOT sound", self._n))

    def shorter_than(self, lines: int) -> list[str]:
        """The sound segments that hold fewer operations than this."""
        count = "SELECT count(*) FROM sync_holdings WHERE segment = s.n"
        query = f"SELECT name FROM sync_segments s WHERE remote = ? AND sound AND ({count}) < ?"
        return self._db.column(query, self._n, lines)

    def with_purged_text(self) -> list[str]:
        return self._db.column(
            "SELECT DISTINCT s.name FROM purged p CROSS JOIN op_targets t ON t.target = p.id "
            "CROSS JOIN ops o ON o.seq = t.seq CROSS JOIN sync_holdings h ON h.seq = o.seq "
            "CROSS JOIN sync_segments s ON s.n = h.segment "
            "WHERE o.payload IS NULL AND h.whole AND s.remote = ? ORDER BY s.name",
            self._n,
        )

    def record(self, name: str, held: Iterable[Json], *, sound: bool) -> None:
        """Note a segment, and those of its operations that the log accepted."""
        insert = "INSERT INTO sync_segments VALUES (NULL, ?, ?, ?)"
        upsert = f"{insert} ON CONFLICT DO UPDATE SET sound = excluded.sound RETURNING n"
        (segment,) = self._db.column(upsert, self._n, name, sound)
        self._db.executemany(
            "INSERT INTO sync_holdings SELECT seq, ?, ? FROM ops WHERE id = ? "
            "ON CONFLICT DO UPDATE SET whole = max(whole, excluded.whole)",
            [(segment, op.get("payload") is not None, op["id"]) for op in held],
        )

    def forget(self, names: Collection[str]) -> None:
        """The remote no longer has these, so anything in the log may need sending again."""
        if not names:
            return
        with self._db.transaction():
            query = f"DELETE FROM sync_segments WHERE remote = ? AND name IN {LIST} RETURNING n"
            gone = listed(self._db.column(query, self._n, listed(names)))
            self._db.execute(f"DELETE FROM sync_holdings WHERE segment IN {LIST}", (gone,))
            self._db.execute("UPDATE sync_remotes SET sent = 0 WHERE n = ?", (self._n,))

    def outgoing(self, ignoring: Collection[str] = ()) -> Outgoing:
        """What may leave this machine, and is in none of the segments but those to ignore."""
        db = self._db
        with db.transaction("DEFERRED"):
            last_seq, rewrites = oplog.last_seq(db), oplog.rewrites(db)
            query = "SELECT sent FROM sync_remotes WHERE n = ? AND rewrites = ?"
            sent = 0 if ignoring else db.value(query, self._n, rewrites) or 0
            clause = (
                "WHERE seq > ? AND visibility = 'team' AND NOT altered AND NOT EXISTS ("
                "SELECT 1 FROM sync_holdings h CROSS JOIN sync_segments s ON s.n = h.segment "
                f"WHERE h.seq = ops.seq AND s.remote = ? AND s.name NOT IN {LIST} "
                "AND (h.whole OR ops.payload IS NULL)) ORDER BY seq"
            )
            unsent = list(oplog.select(db, clause, sent, self._n, listed(ignoring)))
            withdrawn = list(state.withdrawn(db, unsent))
            staying = {op.id for ops in withdrawn for op in ops}
            if staying:  # they are looked at again, since they may be restored
                query = f"SELECT min(seq) - 1 FROM ops WHERE id IN {LIST}"
                last_seq = db.value(query, listed(staying))
        # To the team, a memory that was saved anew after it was withdrawn begins there.
        leaving = [
            op._replace(parents=tuple(id for id in op.parents if id not in staying))
            for op in unsent
            if op.id not in staying
        ]
        return Outgoing(leaving, last_seq, rewrites, withdrawn)

    def withheld(self) -> list[str]:
        """The items of new operations that the remote lacks, and that redaction has changed."""
        query = (
            "SELECT json_extract(envelope, '$.targets[0]') FROM ops "
            "WHERE seq > (SELECT sent FROM sync_remotes WHERE n = ?) AND altered "
            "AND visibility = 'team' AND kind = 'memory' AND NOT EXISTS ("
            "SELECT 1 FROM sync_holdings h CROSS JOIN sync_segments s ON s.n = h.segment "
            "WHERE h.seq = ops.seq AND s.remote = ?)"
        )
        return self._db.column(query, self._n, self._n)

    def mark_sent(self, outgoing: Outgoing) -> None:
        update = "UPDATE sync_remotes SET sent = ?, rewrites = ? WHERE n = ?"
        self._db.execute(update, (outgoing.last_seq, outgoing.rewrites, self._n))


Progress = Callable[[str, int, int], None]  # takes a label, how much is done, and the total

_REPORTED = ("remote", "kind", "first", "sent", "received", "redacted", "conflicts", "removed")
_READ_AT_ONCE = 64
_LINES_AT_ONCE = 1500  # in one transaction: few enough that other writers never wait long


@dataclass
class Report:
    remote: str
    kind: str
    dry_run: bool
    first: bool = False
    sent: int = 0  # operations
    received: int = 0
    redacted: int = 0  # of those received
    conflicts: int = 0
    damaged: dict[str, str] = field(default_factory=dict)  # by segment, what is wrong
    removed: list[str] = field(default_factory=list)  # damaged segments, by a repair
    outgoing: list[Change] = field(default_factory=list)
    incoming: list[Change] = field(default_factory=list)
    compacted: dict[str, int] | None = None  # how many segments there were `before` and `after`
    note: str | None = None  # what a purge cannot reach
    warning: str | None = None
    leak: str | None = None  # the part of the warning that is given only once

    def warn(self, text: str) -> None:
        if self.warning is None:
            self.warning = text
        elif text not in self.warning:
            self.warning += f" {text}"

    def as_json(self) -> Json:
        data = {name: getattr(self, name) for name in _REPORTED}
        data["dryRun"] = self.dry_run
        data["damaged"] = [{"segment": name, "error": why} for name, why in self.damaged.items()]
        data["outgoing"] = [change.as_json() for change in self.outgoing]
        data["incoming"] = [change.as_json() for change in self.incoming]
        optional = {"compacted": self.compacted, "note": self.note, "warning": self.warning}
        return data | {name: value for name, value in optional.items() if value}


def in_all(changes: list[Change]) -> str:
    in_graph = sum(change.after.type in GRAPH_KINDS for change in changes)
    return team.in_words(len(changes) - in_graph, in_graph)


def _without_hashes_of_ignored_files(project: Project, ops: list[Op]) -> Iterator[Op]:
    """An earlier release noted them, and they let a reader test guesses at a password."""

    def files(op: Op) -> list[Json]:
        is_checked = op.kind == "memory" and op.version == VERSION
        return list(payload(op).get("anchors", {}).get("files", ())) if is_checked else []

    def hashed(anchor: Json) -> str:
        return str(anchor.get("sample", anchor["path"])) if "hash" in anchor else ""

    names = {hashed(anchor) for op in ops for anchor in files(op)} - {""}
    try:
        ignored = git.Repo(project).ignored(names) if names and project.git_dir else set()
    except git.GitError:  # one path that git refuses must not cost the others their hashes
        ignored = {name for name in names if git.may_be_ignored(project, name)}
    for op in ops:
        kept = [
            {"path": a["path"], "modified": 0} if hashed(a) in ignored else a for a in files(op)
        ]
        if kept != files(op):
            anchors = {**payload(op)["anchors"], "files": kept}
            op = op._replace(payload={**payload(op), "anchors": anchors})
        yield op


class Transfer:
    def __init__(
        self, ws: Workspace, remote: Remote, report: Report, progress: Progress | None
    ) -> None:
        self.remote = remote
        self.announce: Callable[[str], None] | None = None
        self.met_purged_text = False  # if so, what was fetched must not be kept
        self._ws = ws
        self._db = ws.store
        self._report = report
        self._progress = progress
        self._holdings = Holdings(self._db, remote.identity)
        self._clean = Cleaner(bulk=True)
        self._damaged: dict[str, str] = {}  # by segment, what is wrong

    def run(self, *, repair: bool = False) -> None:
        """Take in the segments that are new, then add some with what the remote lacks."""
        self._receive(again=repair)
        commands.make_unchecked_private(self._ws)
        self._send(drop_damaged=repair)
        self._report.damaged = self._damaged
        self._report.leak = self._report.leak or commands.warn_once_of_sent(self._ws)

    def receive_only(self) -> None:
        self._receive()
        label = self.remote.label
        if self._damaged:
            self._report.warn(f"{label} has {counted(len(self._damaged), 'damaged segment')}.")
        if self._holdings.with_purged_text():
            self.met_purged_text = True
            self._report.warn(
                f"{label} still holds purged text, and this clone only reads from there. "
                "It goes when someone who has the purge syncs with it."
            )

    def preview(self, sources: list["Transfer"]) -> None:
        """Fill in the report, and change nothing."""
        there, vanished = self._unread_operations()
        whole_there = {op.id for op in there if op.payload is not None}
        ids_there = {op.id for op in there}
        purged = {target for op in there if op.kind == PURGE for target in op.targets}
        staying = purged | {record.id for record in commands.unchecked_and_unsent(self._ws)}
        outgoing = []
        for op in self._holdings.outgoing(ignoring=vanished).ops:
            is_there = op.id in whole_there or (op.id in ids_there and op.payload is None)
            if not is_there and staying.isdisjoint(op.targets):
                outgoing.append(op)
        for source in sources:
            there += source._unread_operations()[0]
        known = {op.id for op in oplog.with_ids(self._db, (op.id for op in there))}
        incoming = {op.id: op for op in there if op.id not in known and op.visibility == "team"}
        self._report.sent, self._report.received = len(outgoing), len(incoming)
        self._report.outgoing = changes.made_by(self._db, outgoing)
        as_stored = []  # redacted, and without those that would be refused
        for op in incoming.values():
            with suppress(PmError):
                as_stored.append(as_received(op, self._clean))
        self._report.incoming = changes.made_by(self._db, as_stored)
        self._report.damaged = self._damaged

    def compact(self) -> None:
        """Replace the remote's small segments by full ones with the same lines.

        Only segments that were read here are removed, and only after their lines are there again,
        so another clone may write meanwhile. To other clones it is new segments with nothing new.
        """
        self.run()
        before = len(self._holdings.known())
        candidates = self._read(self._holdings.shorter_than(segments.FULL_LINES // 2))
        small = [segment for segment in candidates if segments.is_small(segment)]
        merged = segments.merge(small)
        if len(merged) < len(small):
            replaced = {segment.name for segment in small} - {segment.name for segment in merged}
            self.remote.publish(merged, replaced, erase=False)
            self._take_in(merged)
            self._holdings.forget(replaced)
            self.run()  # a purge that came meanwhile must reach the copies too
        self._report.compacted = {"before": before, "after": len(self._holdings.known())}

    def _receive(self, *, again: bool = False) -> None:
        unread, vanished = self._list(again=again)
        self._holdings.forget(vanished)
        self._take_in(self._read(unread))

    def _list(self, *, again: bool = False) -> tuple[set[str], set[str]]:
        """The names of the segments to read, and of those to forget."""
        names, known = self.remote.names(), self._holdings.known()
        self._damaged = {}
        if again:
            return names, known
        return (names - known) | (self._holdings.unsound() & names), known - names

    def _unread_operations(self) -> tuple[list[Op], set[str]]:
        """What the new segments hold, and the names of the known ones that are gone."""
        unread, vanished = self._list()
        found = []
        for segment in self._read(unread):
            for line, data in enumerate(segment.operations(), 1):
                try:
                    found.append(parse(data))
                except PmError as error:
                    self._damaged.setdefault(segment.name, f"line {line}: {error.message}")
        return found, vanished

    def _read(self, names: Iterable[str]) -> Iterator[Segment]:
        """The segments that match their names. The others are noted as damaged."""
        wanted = sorted(filter(segments.NAME.fullmatch, names))
        fetched = chain.from_iterable(map(self.remote.read, batches(wanted, _READ_AT_ONCE)))
        some_vanished = False
        for done, (name, data) in enumerate(zip(wanted, fetched, strict=True), 1):
            segment = segments.unpack(name, data) if isinstance(data, bytes) else data
            if segment is None:
                some_vanished = True
            elif isinstance(segment, str):
                self._damaged[name] = segment
            else:
                yield segment
            if self._progress:
                self._progress("Reading segments", done, len(wanted))
        if some_vanished:  # it was replaced, and the listing may have missed the replacement
            raise Raced("segments keep vanishing")

    def _take_in(self, incoming: Iterable[Segment]) -> None:
        batch: list[Segment] = []
        lines = 0
        with self._db.large_cache():
            for segment in incoming:
                batch.append(segment)
                lines += len(segment.lines)
                if lines >= _LINES_AT_ONCE:
                    state.postpone_refresh(self._db)  # more is likely to follow
                    self._store(batch)
                    batch, lines = [], 0
            if batch:
                self._store(batch)
            state.catch_up(self._db)

    def _store(self, batch: list[Segment]) -> None:
        with writing(self._ws, self._db, self._clean) as writer:
            rewrites = oplog.rewrites(self._db)
            for segment in batch:
                operations = segment.operations()
                refused = dict(ingest(writer, operations, ("team",), refresh=False).refused)
                held = [op for line, op in enumerate(operations) if line not in refused]
                self._holdings.record(segment.name, held, sound=not refused)
                if refused:
                    (position, error), *later = refused.items()
                    why = f"line {position + 1} was refused: {error.message}"
                    more = f" {counted(len(later), 'later line')} too." if later else ""
                    self._damaged[segment.name] = why + more
            arrived = list(writer.added)
            team.note_arrivals(self._db, arrived)
            # `catch_up` looks at new operations only, and erased text cannot wait for it.
            if not oplog.is_behind(self._db) or oplog.rewrites(self._db) != rewrites:
                state.refresh(self._db, (target for op in arrived for target in op.targets))
            if needs_sweep(self._db, arrived):
                sweep_graph(writer)
        self._warn_of(writer.differing, "has other text there, as after an export was edited")
        self.met_purged_text |= any(op.kind == PURGE for op in arrived)
        self._report.received += len(arrived)
        self._report.redacted += sum(op.altered for op in arrived)

    def _warn_of(self, ids: list[str], why: str) -> None:
        if ids:
            named = ", ".join(sorted(set(ids))[:10])
            self._report.warn(f"A revision of {named} {why}. Edit the memory to fix its text.")

    def _send(self, *, drop_damaged: bool) -> None:
        self._warn_of(self._holdings.withheld(), "was redacted on arrival, and is not passed on")
        tainted = self._holdings.with_purged_text()
        self.met_purged_text |= bool(tainted)
        cleaned = {old.name: self._without_purged_text(old) for old in self._read(tainted)}
        # One that has to go and cannot be read is sent again from the log.
        dropped = {name for name in tainted if name not in cleaned}
        if drop_damaged:
            dropped.update(self._damaged)
        self._holdings.forget(dropped)
        outgoing = self._holdings.outgoing()
        for history in outgoing.withdrawn:
            self._keep_from_hiding_others(history)
        leaving = changes.made_by(self._db, outgoing.ops)
        if self.announce and leaving:
            self.announce(
                f"First sync with {self.remote.label}. Sending {in_all(leaving)}: team memory, "
                "with its earlier revisions and authors. Private and global memories stay here."
            )
            self.announce = None
        sendable = _without_hashes_of_ignored_files(self._ws.project, outgoing.ops)
        added = list(segments.filled(dumps(op.as_json()) for op in sendable))
        added += [new for name, new in cleaned.items() if name not in dropped]
        added_names = {segment.name for segment in added}
        removed = {*tainted, *dropped} - added_names
        self.remote.publish(added, removed, erase=True)

        for name in removed | added_names:
            self._damaged.pop(name, None)
        self._take_in(added)
        with self._db.transaction():
            self._holdings.forget(removed)
            self._holdings.mark_sent(outgoing)
            self._db.set_meta("last_sync", timestamp())
        self._report.removed = sorted(dropped.union(self._report.removed))
        self._report.sent += len(outgoing.ops)
        self._report.outgoing += leaving
        if tainted:
            self._report.note = (
                f"Purged text is gone from the segments on {self.remote.label}, and leaves each "
                f"teammate's store at their next sync. {self.remote.leftovers} may still hold it: "
                "if it was a secret, change the secret."
            )

    def _keep_from_hiding_others(self, withdrawn: list[Op]) -> None:
        """What never left this clone must not hide a teammate's memory of the same title."""
        ids = {target for op in withdrawn for target in op.targets}
        if ids.issuperset(state.known_as(self._db, ids)):
            return
        history = oplog.about(self._db, ids)
        if len(history) == len(withdrawn):
            with writing(self._ws, self._db) as writer:
                writer.give_own_key(history)

    def _without_purged_text(self, segment: Segment) -> Segment:
        """Made from the remote's own lines: the log may hold some of them only in altered form."""
        lines = []
        for line, op in zip(segment.lines, segment.operations(), strict=True):
            has_id = isinstance(op, dict) and is_name(op.get("id"))
            is_erased = has_id and oplog.has_payload(self._db, op["id"]) is False
            lines.append(dumps({**op, "payload": None}) if is_erased else line)
        return Segment.of(lines)
