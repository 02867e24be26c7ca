"""Traces as a person reads them: one by one, by conversation and by day."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cache
from typing import NamedTuple

from pm_memory.base.times import local_time
from pm_memory.errors import PmError
from pm_memory.memories import listings, render
from pm_memory.memory_types import LASTING
from pm_memory.model import Json, Record, clip
from pm_memory.store import keywords, oplog, traces
from pm_memory.store.local import local
from pm_memory.store.traces import MAX_LABELS, MAX_TRACES, Trace, deliveries
from pm_memory.store.workspace import Workspace
from pm_memory.text.words import words

_FIELDS = ("id", "at", "kind", "session", "client", "event", "tokens")
_SUBJECT_WORDS = 12
_LISTED_MEMORIES = 3
_LONGEST_HOOK = 10  # seconds
DAYS = 14
_RECENT_OPERATIONS = 2000  # those that are searched for a conversation's saves


def one(ws: Workspace, id: int) -> Json:
    return next(described(ws, [require(ws, id)]))


def as_lines(trace: Json, *, whole: bool) -> list[str]:
    when = local_time(trace["at"])
    head = f"{trace['id']} {when} {trace['client']} {trace['event']}, {trace['tokens']} tokens"
    lines = [f"{render.inline(head)}: {render.inline(trace['query'], 120)}".removesuffix(": ")]
    shown = trace["memories"] if whole else trace["memories"][:_LISTED_MEMORIES]
    for memory in shown:
        line = f"  - {memory['id']} {render.inline(memory['title'], 70)} ({memory['form']})"
        if whole and memory["why"]:
            scores = "".join(f"; {name} {score}" for name, score in memory["signals"].items())
            line += f": {render.inline(memory['why'])}{scores}"
        if memory["label"]:
            line += f" [{memory['label']}]"
        lines.append(line)
    if len(shown) < len(trace["memories"]):
        lines.append(f"  and {len(trace['memories']) - len(shown)} more")
    return lines


def require(ws: Workspace, id: int) -> Trace:
    trace = traces.get(deliveries(ws), id) if 0 < id < 2**63 else None
    if trace is None:
        raise PmError("NOT_FOUND", "there is no such trace. See `pm trace list`.")
    return trace


def described(ws: Workspace, found: list[Trace]) -> Iterator[Json]:
    verdicts = traces.verdicts(deliveries(ws))

    @cache
    def title(id: str) -> str:
        record = ws.find(id)
        return clip(record.title, 100) if record else ""

    for trace in found:
        labels = verdicts.get(trace.id, {})
        shown = [each._asdict() for each in trace.results]
        arrived = {each.id for each in trace.results}
        absent = [id for id in labels if id not in arrived]
        shown += [{"id": id, "form": "absent", "why": "", "signals": {}} for id in absent]
        for each in shown:
            each |= {"title": title(each["id"]), "label": labels.get(each["id"])}
        # Without a query, it was about its paths and the words that some memory has.
        paths = trace.situation.get("paths", [])
        query = trace.situation.get("query") or " ".join([*paths, *known_words(ws, trace)])
        own = {name: getattr(trace, name) for name in _FIELDS}
        yield {**own, "query": query, "memories": shown}


def known_words(ws: Workspace, trace: Trace) -> list[str]:
    paths = trace.situation.get("paths", [])
    in_paths = {*paths, *(word.term for path in paths for word in words(path))}
    terms = [cue for cue in trace.situation.get("cues", ()) if cue not in in_paths]
    return [keywords.spelling(ws.store, term) for term in terms[:_SUBJECT_WORDS]]


def request(ws: Workspace, trace: Trace) -> str:
    """What was asked, if pm has the words. It keeps a prompt's only for the handover."""
    if "prompt" not in trace.signals:
        return str(trace.situation.get("query", ""))
    # One hook notes the request and then leaves the trace, whose time is cut to the millisecond.
    query = "SELECT text FROM requests WHERE session = ? AND at BETWEEN ? AND ? ORDER BY at DESC"
    at = datetime.fromisoformat(trace.at).timestamp() + 0.001
    return local(ws).value(query, trace.session, at - _LONGEST_HOOK, at) or ""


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
    def deliveries(self) -> int:
        return sum(bool(trace.results) for trace in self.traces)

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
    never_delivered: list[Record]  # lasting memories that no hook or search has given an agent


def activity(ws: Workspace) -> Activity:
    db = deliveries(ws)
    # A search without a conversation is the person's own, and cost no agent anything.
    delivered = [
        trace
        for trace in reversed(traces.recent(db, MAX_TRACES + MAX_LABELS))
        if trace.session or trace.kind != "search"
    ]
    found: dict[str, Conversation] = {}
    for store in ws.stores():  # what agents and hooks saved in this clone
        node, newest = store.meta("node"), "WHERE kind = 'memory' ORDER BY seq DESC LIMIT ?"
        for op in reversed(list(oplog.select(store, newest, _RECENT_OPERATIONS))):
            session = op.source.get("session")
            if session and op.node == node and "writtenBy" not in op.source:
                save = Save(op.at, op.targets[0], op.action, op.source.get("caller", ""))
                found.setdefault(session, Conversation(session, [], [])).saves.append(save)
    for trace in delivered:
        found.setdefault(trace.session, Conversation(trace.session, [], [])).traces.append(trace)
    conversations = sorted(found.values(), key=lambda each: each.last_at, reverse=True)
    arrived = {shown.id for trace in delivered for shown in trace.results}
    arrived.update(db.column("SELECT memory FROM arrived"))
    # A client loads the rules of its own files, so pm need not give those.
    lasting = [r for r in listings.everything(ws, list(LASTING)) if "loadedBy" not in r.source]
    # The oldest first: they have had the most chances.
    never = [record for record in reversed(lasting) if record.id not in arrived]
    return Activity(conversations, _days(delivered), never)


def _days(delivered: list[Trace]) -> list[Day]:
    counts: Counter[date] = Counter()
    tokens: Counter[date] = Counter()
    for trace in delivered:
        day = datetime.fromisoformat(trace.at).astimezone().date()
        counts[day] += bool(trace.results)
        tokens[day] += trace.tokens
    today = datetime.now().astimezone().date()
    dates = [today - timedelta(days=ago) for ago in reversed(range(DAYS))]
    return [Day(day, counts[day], tokens[day]) for day in dates]
