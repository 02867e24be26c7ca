"""Traces as a person reads them, and their verdicts on them."""

from collections.abc import Iterator

from pm_memory.base.times import local_time
from pm_memory.errors import PmError, invalid
from pm_memory.memories import render
from pm_memory.model import Json, clip, parse_choice
from pm_memory.store import keywords, traces
from pm_memory.store.deliveries import deliveries
from pm_memory.store.traces import MAX_LABELS, VERDICTS, Trace, Verdict
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import require_writable
from pm_memory.text.words import words

_SUBJECT_WORDS = 12
_LISTED_MEMORIES = 3


def recent(ws: Workspace, limit: int) -> list[Json]:
    """Newest first."""
    return list(_described(ws, traces.recent(deliveries(ws), limit)))


def one(ws: Workspace, id: int) -> Json:
    return next(_described(ws, [_require(ws, id)]))


def everything(ws: Workspace) -> Iterator[Json]:
    """Oldest first, each with all that replaying it needs."""
    found = traces.recent(deliveries(ws), traces.MAX_TRACES + MAX_LABELS)[::-1]
    for trace, described in zip(found, _described(ws, found), strict=True):
        yield {**described, "situation": trace.situation}


def label(ws: Workspace, id: int, memory: str, verdict: str) -> Json:
    """Record the person's verdict on one memory in one trace. A later one replaces it."""
    require_writable(ws)
    chosen = parse_choice("verdict", verdict, VERDICTS)
    db, trace, record = deliveries(ws), _require(ws, id), ws.require(memory)
    was_shown = any(result.id == record.id for result in trace.results)
    if was_shown and chosen == "missing":
        raise invalid(f"trace {id} has {record.id}. Label it `relevant` or `irrelevant`.")
    verdicts = traces.verdicts(db)
    has_label = record.id in verdicts.get(id, {})
    takes_back_missing = has_label and chosen == "irrelevant"
    if not was_shown and chosen != "missing" and not takes_back_missing:
        raise invalid(f"trace {id} does not have {record.id}. It can only be `missing` there.")
    if not has_label and sum(map(len, verdicts.values())) >= MAX_LABELS:
        advice = "Export them, then delete some traces."
        raise PmError("TOO_LARGE", f"there are {MAX_LABELS} labels already. {advice}")
    traces.label(db, trace, record.id, chosen)
    return {"outcome": "labelled", "trace": id, "memory": record.id, "verdict": chosen}


def delete(ws: Workspace, ids: list[int] | None) -> int:
    """Erase these traces, or all, with their labels."""
    for id in ids or ():
        _require(ws, id)
    return traces.delete(deliveries(ws), ids)


def as_lines(trace: Json, *, whole: bool) -> list[str]:
    when = local_time(trace["at"])
    head = f"{trace['id']} {when} {trace['client']} {trace['event']}, {trace['tokens']} tokens"
    lines = [f"{render.inline(head)}: {render.inline(trace['query'], 120)}".removesuffix(": ")]
    shown = trace["memories"] if whole else trace["memories"][:_LISTED_MEMORIES]
    for memory in shown:
        line = f"  - {memory['id']} {render.inline(memory['title'], 70)} ({memory['form']})"
        if whole and memory["why"]:
            line += f": {render.inline(memory['why'])}"
        if memory["label"]:
            line += f" [{memory['label']}]"
        lines.append(line)
    if len(shown) < len(trace["memories"]):
        lines.append(f"  and {len(trace['memories']) - len(shown)} more")
    return lines


def _require(ws: Workspace, id: int) -> Trace:
    trace = traces.get(deliveries(ws), id) if 0 < id < 2**63 else None
    if trace is None:
        raise PmError("NOT_FOUND", "there is no such trace. See `pm trace list`.")
    return trace


def _described(ws: Workspace, found: list[Trace]) -> Iterator[Json]:
    verdicts = traces.verdicts(deliveries(ws))
    titles: dict[str, str] = {}

    def memory(id: str, label: Verdict | None) -> Json:
        if id not in titles:
            record = ws.find(id)
            titles[id] = clip(record.title, 100) if record else ""
        return {"id": id, "title": titles[id], "label": label}

    for trace in found:
        labels = verdicts.get(trace.id, {})
        shown = [
            {**each._asdict(), **memory(each.id, labels.get(each.id))} for each in trace.results
        ]
        arrived = {each.id for each in trace.results}
        absent = [
            {**memory(id, verdict), "form": "absent", "why": "", "signals": {}}
            for id, verdict in labels.items()
            if id not in arrived
        ]
        yield {
            "id": trace.id,
            "at": trace.at,
            "kind": trace.kind,
            "session": trace.session,
            "client": trace.client,
            "event": trace.event,
            "tokens": trace.tokens,
            "query": _subject(ws, trace),
            "memories": [*shown, *absent],
        }


def _subject(ws: Workspace, trace: Trace) -> str:
    """A search's query. Of a conversation only paths and indexed terms were kept."""
    paths = trace.situation.get("paths", [])
    if trace.situation.get("query"):
        return str(trace.situation["query"])
    in_paths = {*paths, *(word.term for path in paths for word in words(path))}
    terms = [cue for cue in trace.situation.get("cues", ()) if cue not in in_paths]
    spelled = [keywords.spelling(ws.store, term) for term in terms[:_SUBJECT_WORDS]]
    return " ".join([*paths, *spelled])
