"""What one context, a conversation's or a subagent's, has been shown, and its evidence so far."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pm_memory.model import Record
from pm_memory.store.db import Database
from pm_memory.store.deliveries import deliveries
from pm_memory.store.log.ops import timestamp
from pm_memory.store.traces import Form
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.delivery.scorer import Evidence

_KEPT_SECONDS = 30 * 86400  # as long as Claude Code can resume a conversation
_HASH_CHARS = 12
_WAITING = "waiting "  # starts the agent name of a task whose subagent has not begun
_TURN_SECONDS = 1.5
_LONGEST_WAIT = 60  # seconds. After that the call that would start the subagent was refused.


class Context:
    def __init__(self, session: str, agent: str) -> None:
        self.session, self.agent = session, agent
        self.began = ""  # when it was last empty, or "" if no start was seen
        self.cause = ""
        self.shown: dict[str, tuple[Form, str]] = {}  # by id: in which form, and the content's hash
        self.evidence: Evidence = {}
        self.last_entries: dict[str, int] = {}  # by store: how far it had got at the last pack

    def begin(self, cause: str) -> None:
        """The context is new, cleared or compacted: everything may be shown again."""
        self.began, self.cause = timestamp(), cause
        self.shown, self.evidence, self.last_entries = {}, {}, {}

    def has(self, record: Record, form: Form) -> bool:
        # What the agent saved or ran since its context began is still in front of it.
        is_own = record.source.get("session") == self.session and not self.agent
        return (is_own and record.updated_at > self.began) or self.was_shown(record, form)

    def was_shown(self, record: Record, form: Form) -> bool:
        if record.id not in self.shown:
            return False
        shown_as, content = self.shown[record.id]
        return content == record.hash[:_HASH_CHARS] and shown_as in (form, "whole")

    def mark(self, record: Record, form: Form) -> None:
        self.shown[record.id] = form, record.hash[:_HASH_CHARS]


def read(ws: Workspace, session: str, agent: str = "") -> Context:
    context = Context(session, agent)
    query = "SELECT began, cause, shown, evidence FROM contexts WHERE (session, agent) = (?, ?)"
    row = deliveries(ws).execute(query, (session, agent)).fetchone()
    if row:
        context.began, context.cause = row[:2]
        context.shown, context.last_entries = json.loads(row[2])
        context.evidence = json.loads(row[3])
    return context


@contextmanager
def changing(ws: Workspace, session: str, agent: str) -> Iterator[Context]:
    """One transaction, since the hooks of parallel tool calls run at the same time.

    The others wait for it only briefly, so slow work such as a freshness check stays outside.
    """
    db = deliveries(ws)
    with db.transaction():
        context = read(ws, session, agent)
        yield context
        state = json.dumps([context.shown, context.last_entries]), json.dumps(context.evidence)
        row = (session, agent, context.began, context.cause, time.time(), *state)
        db.execute("INSERT OR REPLACE INTO contexts VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def follow(ws: Workspace, leader: Context) -> None:
    """Begin anew if the same context has done so since, in another project."""
    if leader.began > read(ws, leader.session, leader.agent).began:
        with changing(ws, leader.session, leader.agent) as context:
            context.begin(leader.cause)
            context.began = leader.began


def forget_old(ws: Workspace) -> None:
    deliveries(ws).execute("DELETE FROM contexts WHERE at < ?", (time.time() - _KEPT_SECONDS,))


def leave_waiting(ws: Workspace, session: str, evidence: "Evidence") -> None:
    """Keep a task's evidence for the subagent that is about to start.

    Nothing says which task a starting subagent has. So when several are started at once, each
    task holds its subagent back for a moment, until the one before has been taken.
    """
    db = deliveries(ws)
    query = "SELECT 1 FROM contexts WHERE session = ? AND agent LIKE ? AND at > ?"
    give_up = time.monotonic() + 2 * _TURN_SECONDS
    while True:
        with db.transaction():
            is_taken = not db.value(query, session, f"{_WAITING}%", time.time() - _TURN_SECONDS)
            if is_taken or time.monotonic() > give_up:
                with changing(ws, session, f"{_WAITING}{time.time_ns()}") as context:
                    context.evidence = evidence
                return
        time.sleep(0.02)


def take_waiting(ws: Workspace, session: str) -> "Evidence":
    """The evidence of the oldest task that no subagent has taken."""
    db = deliveries(ws)
    with db.transaction():
        return _take_oldest(ws, db, session)


def _take_oldest(ws: Workspace, db: Database, session: str) -> "Evidence":
    waiting = "session = ? AND agent LIKE ?"
    expired = (session, f"{_WAITING}%", time.time() - _LONGEST_WAIT)
    db.execute(f"DELETE FROM contexts WHERE {waiting} AND at < ?", expired)
    agent = db.value(f"SELECT min(agent) FROM contexts WHERE {waiting}", *expired[:2])
    if agent is None:
        return {}
    evidence = read(ws, session, agent).evidence
    db.execute("DELETE FROM contexts WHERE (session, agent) = (?, ?)", (session, agent))
    return evidence


def of_server(ws: Workspace) -> Context | None:
    """The context of the conversation that started this server, if it can still be trusted.

    A server outlives `/clear` with the old conversation's id, so a later clear ends the trust.
    """
    context = read(ws, ws.caller.session or "")
    query = "SELECT 1 FROM contexts WHERE cause = 'clear' AND began > ?"
    if not context.shown or deliveries(ws).value(query, context.began):
        return None
    return context
