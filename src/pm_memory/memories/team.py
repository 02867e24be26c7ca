"""Where this clone stands with its team: what has come, what has not gone, and what it lacks."""

import sqlite3
import time
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from pm_memory import git
from pm_memory.base.project import FOLDER
from pm_memory.model import counted
from pm_memory.store import changes, memories, oplog, state
from pm_memory.store.changes import Change
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.graph_tables import GRAPH_KINDS
from pm_memory.store.log import Op, timestamp
from pm_memory.store.workspace import Workspace

UNFETCHED = "Team memory has not been fetched in this checkout. Run `pm sync` to get it."
WAITING = "team memory is waiting"  # in `meta`, once `pm init` has seen it on a remote
WARNED_OF_CAPTURES = "warned of captures"  # in `meta`: see capture/commands.py
_SEEN, _ANNOUNCED, _REMINDED = "arrivals seen", "arrivals announced", "reminded to sync"
_LOOKED = "looked at changes"
_DAY = 86400
_MOST_ANNOUNCED = 200  # operations that a hook reads


class Unsent(NamedTuple):
    memories: int
    graph_parts: int
    since: str | None  # the time of the oldest change

    @property
    def in_words(self) -> str:
        return in_words(self.memories, self.graph_parts)


def in_words(count: int, graph_parts: int) -> str:
    """As in "2 memories and 1 part of the knowledge graph"."""
    parts = f" and {counted(graph_parts, 'part')} of the knowledge graph" if graph_parts else ""
    return counted(count, "memory") + parts


def note_arrivals(db: Database, ops: list[Op]) -> None:
    """In the transaction that stores them."""
    query = f"INSERT OR IGNORE INTO arrivals SELECT seq, NULL FROM ops WHERE id IN {LIST}"
    db.execute(query, (listed(op.id for op in ops),))


def weigh_arrivals(db: Database) -> list[Change]:
    """What has come since this was last called, which is at the end of each sync."""
    ops = _arrived(db, "weighty IS NULL")
    came = changes.made_by(db, ops)
    weighty = listed(op.id for change in came if change.is_weighty for op in change.ops)
    db.execute(
        f"UPDATE arrivals SET weighty = seq IN (SELECT seq FROM ops WHERE id IN {LIST}) "
        "WHERE weighty IS NULL",
        (weighty,),
    )
    return came


def unseen(ws: Workspace) -> list[Change]:
    """What others have changed since the person last looked, the weightiest first."""
    return changes.made_by(ws.store, _arrived(ws.store, "seq > ?", ws.store.meta(_SEEN) or 0))


def count_unseen(db: Database) -> int:
    query = "SELECT count(DISTINCT target) FROM arrivals JOIN op_targets USING (seq) WHERE seq > ?"
    return int(db.value(query, db.meta(_SEEN) or 0))


def recent(ws: Workspace, operations: int) -> list[Change]:
    """The same for the latest so many operations of others, seen or not."""
    return changes.made_by(ws.store, _arrived(ws.store, "1 ORDER BY seq DESC LIMIT ?", operations))


def mark_seen(ws: Workspace) -> None:
    with suppress(sqlite3.OperationalError):  # on a full disk they are shown again
        for mark in (_SEEN, _ANNOUNCED):
            ws.store.set_meta(mark, ws.store.value("SELECT max(seq) FROM arrivals"))
        ws.store.set_meta(_LOOKED, timestamp())


def last_looked(ws: Workspace) -> str:
    return ws.store.meta(_LOOKED) or timestamp(0)


def _arrived(db: Database, where: str, *params: int) -> list[Op]:
    return list(oplog.select(db, f"WHERE seq IN (SELECT seq FROM arrivals WHERE {where})", *params))


def unsent(db: Database) -> Unsent:
    """The team memories with a change that is to be sent, and that no remote has."""
    clause = (
        "WHERE seq > (SELECT coalesce(max(sent), 0) FROM sync_remotes) AND visibility = 'team' "
        "AND NOT altered AND payload IS NOT NULL "
        "AND NOT EXISTS (SELECT 1 FROM sync_holdings h WHERE h.seq = ops.seq)"
    )
    ops = list(oplog.select(db, clause))
    staying = {op.id for history in state.withdrawn(db, ops) for op in history}
    ops = [op for op in ops if op.id not in staying]
    times = (op.at for op in ops if op.at)
    items = {op.targets[:1]: op.kind in GRAPH_KINDS for op in ops}
    in_graph = sum(items.values())
    return Unsent(len(items) - in_graph, in_graph, min(times, default=None))


def is_unfetched(ws: Workspace) -> bool:
    """Whether this clone has never synced, and all says that the team has memory which it lacks."""
    db = ws.store
    if db.meta("last_sync") or not git.refs.has_remote(ws.project):
        return False
    if db.meta(WAITING):
        return True
    saved = f"{memories.NOT_CAPTURED} AND json_extract(m.data, '$.visibility') = 'team'"
    if db.value(f"SELECT 1 FROM memories m WHERE {saved}"):
        return False
    with suppress(git.GitError):  # whoever has just set pm up has not committed its settings yet
        return bool(git.Repo(ws.project).tracked([f"{FOLDER}/config.toml"]))
    return False


def sync_state(ws: Workspace) -> str:
    """The last sync's age and what is unsent, for `pm status` and `pm doctor`."""
    if is_unfetched(ws):
        return f"never. {UNFETCHED}"
    last, waiting = ws.store.meta("last_sync"), unsent(ws.store)
    text = f"{_age(last)} ago" if last else "never"
    if waiting.since:
        oldest = f"the oldest for {_age(waiting.since)}"
        text += f". Unsent: {waiting.in_words}, {oldest}. Run `pm sync`"
    return text


def notices(ws: Workspace) -> list[str]:
    """For the person, when a conversation starts. Each is given once."""
    lines = []
    with suppress(sqlite3.OperationalError):  # behind a lock they wait for the next start
        lines.append(_weighty_news(ws.store))
        lines.append(_reminder(ws))
    return list(filter(None, lines))


def _weighty_news(db: Database) -> str:
    told = db.meta(_ANNOUNCED) or 0
    ops = _arrived(db, "weighty = 1 AND seq > ? ORDER BY seq DESC LIMIT ?", told, _MOST_ANNOUNCED)
    if not ops:
        return ""
    db.set_meta(_ANNOUNCED, db.value("SELECT max(seq) FROM arrivals WHERE weighty = 1"))
    came = changes.made_by(db, ops)
    if not came:  # it has been purged since
        return ""
    more = f", and {len(came) - 1} more" if len(came) > 1 else ""
    return f"pm: team memory changed. {came[0].line()}{more}. See `pm changes`."


def _reminder(ws: Workspace) -> str:
    """At most once a day, and only for someone who shares memory by hand."""
    db, now = ws.store, int(time.time())
    is_due = abs(now - (db.meta(_REMINDED) or 0)) >= _DAY
    if not is_due or not db.meta("last_sync") or ws.settings.get("sync.auto"):
        return ""
    waiting = unsent(db)
    if not waiting.since or _seconds_since(waiting.since) < _DAY:
        return ""
    db.set_meta(_REMINDED, now)
    oldest = f"the oldest for {_age(waiting.since)}"
    return f"pm: {waiting.in_words} unsent to the team, {oldest}. Run `pm sync`."


def _seconds_since(at: str) -> float:
    try:
        return max(time.time() - datetime.fromisoformat(at).timestamp(), 0)
    except ValueError:  # another program wrote it
        return 0


def _age(at: str) -> str:
    minutes = int(_seconds_since(at) // 60)
    if minutes < 60:
        return counted(minutes, "minute")
    if minutes < 48 * 60:
        return counted(minutes // 60, "hour")
    return f"{minutes // (24 * 60)} days"
