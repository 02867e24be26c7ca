"""What one remote is known to hold. It is kept in the store, and so lost and restored with it."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from pm_memory.model import Json, digest
from pm_memory.store import oplog, state
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.log.ops import Op

_NEVER = -1  # in place of `rewrites`, until a sync has finished


class Outgoing(NamedTuple):
    ops: list[Op]
    last_seq: int  # up to which the log needs no further look, once they are sent
    rewrites: int
    withdrawn: list[list[Op]]  # what stays here, memory by memory


class Holdings:
    def __init__(self, db: Database, identity: str) -> None:
        self._db = db
        query = "SELECT n FROM sync_remotes WHERE identity = ?"
        if not db.value(query, digest(identity)):
            insert = "INSERT INTO sync_remotes VALUES (NULL, ?, 0, ?)"
            db.execute(insert, (digest(identity), _NEVER))
        self._n: int = db.value(query, digest(identity))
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
        return self._db.column(
            "SELECT name FROM sync_segments s WHERE remote = ? AND sound "
            "AND (SELECT count(*) FROM sync_holdings WHERE segment = s.n) < ?",
            self._n,
            lines,
        )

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
        (segment,) = self._db.column(
            "INSERT INTO sync_segments VALUES (NULL, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET sound = excluded.sound RETURNING n",
            self._n,
            name,
            sound,
        )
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
            sent = 0
            if not ignoring:
                query = "SELECT sent FROM sync_remotes WHERE n = ? AND rewrites = ?"
                sent = db.value(query, self._n, rewrites) or 0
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
        return self._db.column(
            "SELECT json_extract(envelope, '$.targets[0]') FROM ops "
            "WHERE seq > (SELECT sent FROM sync_remotes WHERE n = ?) AND altered "
            "AND visibility = 'team' AND kind = 'memory' AND NOT EXISTS ("
            "SELECT 1 FROM sync_holdings h CROSS JOIN sync_segments s ON s.n = h.segment "
            "WHERE h.seq = ops.seq AND s.remote = ?)",
            self._n,
            self._n,
        )

    def mark_sent(self, outgoing: Outgoing) -> None:
        update = "UPDATE sync_remotes SET sent = ?, rewrites = ? WHERE n = ?"
        self._db.execute(update, (outgoing.last_seq, outgoing.rewrites, self._n))
