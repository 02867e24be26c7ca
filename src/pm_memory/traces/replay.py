"""Running the labelled traces again on today's memories, to measure pm on a person's own work.

The labels are not applied here: they would only confirm themselves.
"""

from pm_memory.delivery import offer, start, task
from pm_memory.delivery.loaded import Loaded
from pm_memory.delivery.matching import Cue, Matcher, Observation
from pm_memory.model import Json
from pm_memory.search import ladder, tracing
from pm_memory.store import memories, traces
from pm_memory.store.deliveries import deliveries
from pm_memory.store.traces import Trace
from pm_memory.store.workspace import Workspace


def replay(ws: Workspace) -> Json:
    """`recall` is the share of wanted memories that arrive; `precision`, of labelled arrivals."""
    db = deliveries(ws)
    verdicts = traces.verdicts(db)
    results: list[Json] = []
    for trace in traces.labelled(db):
        arrived = _arrivals(ws, trace)
        wanted = {id for id, verdict in verdicts[trace.id].items() if verdict != "irrelevant"}
        unwanted = verdicts[trace.id].keys() - wanted
        results.append(
            {
                "trace": trace.id,
                "found": sorted(wanted & arrived),
                "missed": sorted(wanted - arrived),
                "noise": sorted(unwanted & arrived),
                "avoided": sorted(unwanted - arrived),
            }
        )
    found, missed, noise = (
        sum(len(result[name]) for result in results) for name in ("found", "missed", "noise")
    )
    return {
        "traces": len(results),
        "recall": _share(found, found + missed),
        "precision": _share(found, found + noise),
        "results": results,
    }


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None


def _arrivals(ws: Workspace, trace: Trace) -> set[str]:
    situation = trace.situation
    if trace.kind == "pack":
        built, _ = start.build(ws, Loaded(ws), ws.settings.get("pack.max_tokens"))
        return {record.id for record in built.memories}
    if trace.kind == "delivery":
        return _delivered(ws, trace)
    if trace.event == tracing.CONTEXT:
        built = task.build(ws, task.Request(situation["query"], situation["paths"]), traced=False)
        return {record.id for record in built.memories}
    options = {name: situation[name] for name in ("types", "limit", "fast", "history")}
    found = ladder.search(ws, situation["query"], **options, traced=False)
    return {result.record.id for result in found.results}


def _delivered(ws: Workspace, trace: Trace) -> set[str]:
    if "observations" not in trace.situation:  # a guard's refusal, which no score decides
        return {result.id for result in trace.results}
    observations = [
        Observation(signal, [Cue(*cue) for cue in cues], length, path)
        for signal, cues, length, path in trace.situation["observations"]
    ]
    found = Matcher(ws).clues(observations).evidence
    evidence = offer.combined(trace.situation["earlier"], found)
    choices = offer.choose(
        {id: evidence[id] for id in found}, ws.find, memories.entry_count(ws.stores())
    )
    return {choice.record.id for choice in choices}
