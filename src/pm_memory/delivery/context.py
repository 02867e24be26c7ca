"""What one context, a conversation's or a subagent's, has been shown, and its evidence so far."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import NamedTuple

from pm_memory.clients.base import client_named
from pm_memory.clients.events import Event
from pm_memory.delivery.weights import Evidence
from pm_memory.memories import render
from pm_memory.model import Json, Record
from pm_memory.store import traces
from pm_memory.store.log import timestamp
from pm_memory.store.traces import Form, Shown, Trace, deliveries
from pm_memory.store.workspace import Workspace

_KEPT_SECONDS = 30 * 86400  # as long as Claude Code can resume a conversation
_HASH_CHARS = 12
_WAITING = "waiting "  # starts the agent name of a task whose subagent has not begun
_TURN_SECONDS = 1.5
_LONGEST_WAIT = 60  # seconds. After that the call that would start the subagent was refused.
_ACTIVE_SECONDS = 600  # a subagent that no hook has heard from for so long has ended
_USUAL_BATCH, _LONGEST_BATCH = 2, 300  # seconds. A model takes longer than the first to reply.
_MOST_TURNS = 200
_COLUMNS = ("session", "agent", "began", "cause", "evidence")


class Seen(NamedTuple):
    form: Form
    hash: str
    turn: str  # the client's id for the prompt that was being answered, if it has one


class Context:
    def __init__(self, session: str, agent: str) -> None:
        self.session, self.agent = session, agent
        self.begin("")
        self.began = ""  # when it was last empty, or "" if no start was seen

    def begin(self, cause: str) -> None:
        """The context is new, cleared or compacted: everything may be shown again."""
        self.began, self.cause = timestamp(), cause
        self.shown: dict[str, Seen] = {}
        self.notes_said: list[int] = []
        self.commits_said: list[str] = []
        self.last_entries: dict[str, int] = {}  # by store: how far the context has heard of it
        self.lacks_titles = False  # whether the start had no room for some without files

        self.evidence: Evidence = {}
        self.due: list[str] = []  # whose evidence came when nothing could be delivered
        self.wholes = self.spare_titles = 0  # delivered for the present request

        self.turns: list[str] = []  # oldest first
        self.checked_turn = ""  # the last that was checked for a rewind

        # The agent reads nothing until a batch of tool calls has ended.
        self.unread: list[str] = []
        self.unread_until = 0.0
        self.refused: list[int] = []  # the checksums of the calls of this batch
        self.is_served = False  # whether the server has answered a hook since the last start

    def has(self, record: Record, form: Form) -> bool:
        # What the agent saved or ran since its context began is still in front of it.
        is_own = record.source.get("session") == self.session and not self.agent
        if is_own and record.updated_at > self.began:
            return True
        seen = self.shown.get(record.id)
        return seen is not None and seen.hash == _hash(record) and seen.form in (form, "whole")

    def mark(self, record: Record, form: Form) -> None:
        self.shown[record.id] = Seen(form, _hash(record), self.turns[-1] if self.turns else "")

    def hold(self, rules: list[str], *, exact: bool) -> None:
        """These were given during a batch. `exact` says that the client will report its end."""
        if rules:
            self.unread += rules
            self.unread_until = time.time() + (_LONGEST_BATCH if exact else _USUAL_BATCH)

    def end_batch(self) -> None:
        self.unread, self.refused = [], []

    def rewind_to(self, turn: str) -> None:
        """The person has undone the turns between that one and the present one."""
        kept = self.turns[: self.turns.index(turn) + 1] if turn in self.turns else []
        undone = set(self.turns[len(kept) : -1])
        self.turns = [*kept, self.turns[-1]]
        for id, seen in list(self.shown.items()):
            if seen.turn in undone:
                del self.shown[id]
                if "prompt" in self.evidence.get(id, ()):
                    self.due.append(id)
        if undone:
            self.notes_said, self.commits_said = [], []


def _hash(record: Record) -> str:
    """Of the stored wording, even where this checkout is shown another."""
    stored = record.freshness.stored_hash if record.freshness else ""
    return (stored or record.hash)[:_HASH_CHARS]


def read(ws: Workspace, session: str, agent: str = "") -> Context:
    context = Context(session, agent)
    query = "SELECT began, cause, shown, evidence FROM contexts WHERE (session, agent) = (?, ?)"
    row = deliveries(ws).execute(query, (session, agent)).fetchone()
    state = row and json.loads(row[2])
    if isinstance(state, dict):  # a context that another version of pm kept starts over
        vars(context).update(state, began=row[0], cause=row[1], evidence=json.loads(row[3]))
        context.shown = {id: Seen(*seen) for id, seen in context.shown.items()}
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
        state = {name: value for name, value in vars(context).items() if name not in _COLUMNS}
        row = (session, agent, context.began, context.cause, time.time())
        db.execute(
            "INSERT OR REPLACE INTO contexts VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*row, json.dumps(state), json.dumps(context.evidence)),
        )


def follow(ws: Workspace, leader: Context) -> None:
    """Begin anew if the same context has done so since, in another project."""
    if leader.began > read(ws, leader.session, leader.agent).began:
        with changing(ws, leader.session, leader.agent) as context:
            context.begin(leader.cause)
            context.began = leader.began


def follow_turn(ws: Workspace, event: Event) -> None:
    """Notice a rewind. No hook reports one, and the transcript shows it only after the prompt."""
    with unless_unwritable():
        context = read(ws, event.session)
        if context.checked_turn == event.turn:
            return
        earlier = [turn for turn in context.turns if turn != event.turn]
        previous = None
        if earlier and event.moment != "prompt":
            previous = client_named(event.client).turn_before(event, earlier)
        with changing(ws, event.session, "") as context:
            if event.turn not in context.turns:
                context.turns = [*context.turns[-_MOST_TURNS:], event.turn]
                context.end_batch()
            if event.moment != "prompt":
                context.checked_turn = event.turn
            if previous is not None and context.turns[-1] == event.turn:
                context.rewind_to(previous)


def forget_old(ws: Workspace) -> None:
    deliveries(ws).execute("DELETE FROM contexts WHERE at < ?", (time.time() - _KEPT_SECONDS,))


def leave_waiting(ws: Workspace, session: str, evidence: Evidence) -> None:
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


def take_waiting(ws: Workspace, session: str) -> Evidence:
    """The evidence of the oldest task that no subagent has taken. Needs a transaction."""
    db, waiting = deliveries(ws), "session = ? AND agent LIKE ?"
    expired = (session, f"{_WAITING}%", time.time() - _LONGEST_WAIT)
    db.execute(f"DELETE FROM contexts WHERE {waiting} AND at < ?", expired)
    agent = db.value(f"SELECT min(agent) FROM contexts WHERE {waiting}", *expired[:2])
    if agent is None:
        return {}
    evidence = read(ws, session, agent).evidence
    db.execute("DELETE FROM contexts WHERE (session, agent) = (?, ?)", (session, agent))
    return evidence


def of_server(ws: Workspace) -> list[Context]:
    """The contexts that a tool call may come from: the conversation's, then its subagents'.

    After a `/clear` that the server could not follow to its new conversation, it knows none.
    """
    session, db = ws.caller.session or "", deliveries(ws)
    main = read(ws, session)
    was_cleared = "SELECT 1 FROM contexts WHERE cause = 'clear' AND began > ?"
    if not (main.began or main.shown) or db.value(was_cleared, main.began):
        return []
    query = "SELECT agent FROM contexts WHERE session = ? AND cause = 'subagent' AND at > ?"
    agents = db.column(query, session, time.time() - _ACTIVE_SECONDS)
    return [main, *(read(ws, session, agent) for agent in agents)]


def note_reply(ws: Workspace, text: str) -> None:
    """What a tool's reply has spelled out, no hook needs to say again."""
    ids = render.TAG.findall(text)
    if not (ids and ws.caller.session):
        return
    with unless_unwritable():
        if len(of_server(ws)) != 1:  # nobody can tell which of them has read it
            return
        said = " ".join(text.replace("\n>", "\n").split())
        records = list(filter(None, map(ws.find, ids)))
        with changing(ws, ws.caller.session, "") as context:
            for record in records:
                if render.inline(record.summary, render.whole_length(record)).rstrip("…") in said:
                    context.mark(record, "whole")


def trace(
    ws: Workspace, event: Event, kind: traces.Kind, text: str, situation: Json, shown: list[Shown]
) -> None:
    """Without its trace a delivery still goes out, since it is marked as shown by now."""
    who = (event.session, event.client, event.name)
    entry = Trace(timestamp(), kind, *who, render.tokens(text), situation, shown)
    with unless_unwritable():
        traces.add(deliveries(ws), entry)


def unless_unwritable() -> AbstractContextManager[None, bool]:
    """Give up on a full disk, a read-only folder or a lock. Any other fault is reported."""
    return suppress(sqlite3.OperationalError, OSError)
