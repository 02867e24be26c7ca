"""What pm did, by conversation and by day, as far back as the traces go."""

from collections import Counter
from datetime import date, datetime, timedelta
from typing import NamedTuple

from pm_memory.memories import listings
from pm_memory.memory_types import LASTING
from pm_memory.model import Record
from pm_memory.store import oplog, traces
from pm_memory.store.deliveries import deliveries
from pm_memory.store.log.fold import payload
from pm_memory.store.traces import MAX_LABELS, MAX_TRACES, Trace, Verdict
from pm_memory.store.workspace import Workspace

DAYS = 14
_RECENT_OPERATIONS = 2000  # those that are searched for a conversation's saves


class Save(NamedTuple):
    at: str
    id: str
    action: str
    client: str


class Conversation(NamedTuple):
    session: str
    traces: list[Trace]  # oldest first, as are the saves
    saves: list[Save]

    @property
    def last_at(self) -> str:
        return max([each.at for each in self.traces] + [each.at for each in self.saves])

    @property
    def client(self) -> str:
        return (self.traces or self.saves)[0].client

    @property
    def tokens(self) -> int:
        return sum(trace.tokens for trace in self.traces)


class Day(NamedTuple):
    date: date
    deliveries: int
    tokens: int


class Activity(NamedTuple):
    conversations: list[Conversation]  # the latest first
    days: list[Day]  # in this machine's time zone, today last
    verdicts: dict[int, dict[str, Verdict]]  # by trace, then by memory
    # Lasting memories that no hook or search has given an agent, but as a title at the start.
    never_delivered: list[Record]


def read(ws: Workspace) -> Activity:
    db = deliveries(ws)
    # A search without a conversation is the person's own, and cost no agent anything.
    delivered = [
        trace
        for trace in reversed(traces.recent(db, MAX_TRACES + MAX_LABELS))
        if trace.results and (trace.session or trace.kind != "search")
    ]
    by_session = _saves_by_session(ws)
    for trace in delivered:
        by_session.setdefault(trace.session, Conversation(trace.session, [], [])).traces.append(
            trace
        )
    conversations = sorted(by_session.values(), key=lambda each: each.last_at, reverse=True)
    return Activity(
        conversations, _days(delivered), traces.verdicts(db), _never_delivered(ws, delivered)
    )


def _saves_by_session(ws: Workspace) -> dict[str, Conversation]:
    """What agents and hooks saved in this clone."""
    found: dict[str, Conversation] = {}
    for db in ws.stores():
        node = db.meta("node")
        newest = "WHERE kind = 'memory' ORDER BY seq DESC LIMIT ?"
        for op in reversed(list(oplog.select(db, newest, _RECENT_OPERATIONS))):
            data = payload(op)
            source = data.get("source", {})
            session = source.get("session")
            if session and op.node == node and "writtenBy" not in source:
                save = Save(data["at"], op.targets[0], data["action"], source.get("caller", ""))
                found.setdefault(session, Conversation(session, [], [])).saves.append(save)
    return found


def _days(delivered: list[Trace]) -> list[Day]:
    counts: Counter[date] = Counter()
    tokens: Counter[date] = Counter()
    for trace in delivered:
        day = datetime.fromisoformat(trace.at).astimezone().date()
        counts[day] += 1
        tokens[day] += trace.tokens
    today = datetime.now().astimezone().date()
    dates = [today - timedelta(days=ago) for ago in reversed(range(DAYS))]
    return [Day(day, counts[day], tokens[day]) for day in dates]


def _never_delivered(ws: Workspace, delivered: list[Trace]) -> list[Record]:
    """The oldest first: they have had the most chances."""
    arrived = {
        shown.id
        for trace in delivered
        for shown in trace.results
        if trace.kind != "pack" or shown.form == "whole"
    }
    records = listings.everything(ws, list(LASTING))
    return [record for record in reversed(records) if record.id not in arrived]
