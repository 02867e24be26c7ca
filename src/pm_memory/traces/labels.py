"""A person's verdicts on what arrived, what each one changes, and the tools for traces.

`irrelevant` silences the words and paths of its trace for that memory, on this machine. `missing`
edits the memory, so that the same request or file brings it, for the whole team.
"""

import re
from typing import Literal, NamedTuple

from pm_memory.base import paths
from pm_memory.delivery import matching, offer, start, task
from pm_memory.delivery.loaded import Loaded
from pm_memory.delivery.matching import Cue, Matcher, Observation
from pm_memory.delivery.weights import Evidence
from pm_memory.errors import PmError, invalid
from pm_memory.memories import update
from pm_memory.model import Json, Record, parse_choice
from pm_memory.search import ladder
from pm_memory.store import memories, traces
from pm_memory.store.traces import MAX_LABELS, VERDICTS, Trace, deliveries
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, require_writable
from pm_memory.text.words import content_words
from pm_memory.tool import Arguments, Param, Reply, Tool
from pm_memory.traces import reading

NO_LABEL = "none"
_MOST_WORDS = 12
_NUMBER = "Its number in `pm trace list`"


class Addition(NamedTuple):
    """What a memory needs, in order to arrive in a trace's situation."""

    field: Literal["when", "files"]
    text: str


def label(ws: Workspace, id: int, memory: str, verdict: str, add: str | None = None) -> Json:
    """A later label replaces an earlier one. `add` stands in for the text of `addition_for`."""
    require_writable(ws)
    chosen = parse_choice("verdict", verdict, (*VERDICTS, NO_LABEL))
    db, trace, record = deliveries(ws), reading.require(ws, id), ws.require(memory)
    _require_fitting(ws, trace, record, chosen)
    notes = _take_back(ws, trace, record)
    if chosen == "missing":
        notes += _label_missing(ws, trace, ws.require(record.id), add)
    elif chosen != NO_LABEL:
        traces.label(db, trace, record.id, parse_choice("verdict", chosen, VERDICTS))
    if chosen == "irrelevant" and not can_silence(trace, record):
        notes.append("It counts in a replay only: no words or paths brought it here.")
    done = {"outcome": "labelled", "trace": id, "memory": record.id, "verdict": chosen}
    return {**done, "note": " ".join(notes)}


def can_silence(trace: Trace, record: Record) -> bool:
    """Whether `irrelevant` keeps this memory away next time. Packs hold some in any case."""
    if trace.event == ladder.CONTEXT:
        is_tied = any(paths.covers(f, p) for f in record.files for p in trace.situation["paths"])
        if record.standing or is_tied:
            return False
    return bool(trace.situation.get("cues"))


def addition_for(ws: Workspace, trace: Trace) -> Addition | None:
    """None for a start pack or a refusal, which no words or files decide."""
    if "cues" not in trace.situation:
        return None
    has_words = trace.situation.get("query") or {"prompt", "output"} & set(trace.signals)
    if trace.situation["paths"] and not has_words:
        return Addition("files", trace.situation["paths"][0])
    # Plain words alone: the memory may be the team's, and a request may hold an address or a key.
    asked = reading.request(ws, trace) or " ".join(reading.known_words(ws, trace))
    prose = " ".join(word for word in asked.split() if not re.search(r"\w[./:@=]+\w|\d", word))
    plain = dict.fromkeys(word.text for word in content_words(prose) if not word.joined)
    return Addition("when", " ".join(list(plain)[:_MOST_WORDS]))


def obstacle(ws: Workspace, trace: Trace, record: Record) -> str | None:
    """Why no addition would bring this memory, if that is so."""
    addition = addition_for(ws, trace)
    earlier = traces.before(deliveries(ws), trace)
    forms = {shown.form for each in earlier for shown in each.results if shown.id == record.id}
    if addition is None:
        return "no words or files decide what arrives there"
    if record.status != "current" or "project" not in record.content["scopes"]:
        return "only the project's current memories arrive"
    if "whole" in forms or (forms and addition.field == "files"):
        return "it had arrived earlier in that conversation"
    can_have_files = record.visibility != "global" and record.traits.is_lasting
    if addition.field == "files" and not can_have_files:
        return "no file brings a memory of this kind"
    return None


def _require_fitting(ws: Workspace, trace: Trace, record: Record, verdict: str) -> None:
    verdicts = traces.verdicts(deliveries(ws))
    has_label = record.id in verdicts.get(trace.id, {})
    was_shown = any(result.id == record.id for result in trace.results)
    if was_shown and verdict == "missing":
        raise invalid(f"trace {trace.id} has {record.id}. Label it `relevant` or `irrelevant`.")
    if not (was_shown or has_label or verdict == "missing"):
        advice = "It can only be `missing` there."
        raise invalid(f"trace {trace.id} does not have {record.id}. {advice}")
    if not has_label and sum(map(len, verdicts.values())) >= MAX_LABELS:
        advice = "Export them, then delete some traces."
        raise PmError("TOO_LARGE", f"there are {MAX_LABELS} labels already. {advice}")


def _label_missing(ws: Workspace, trace: Trace, record: Record, add: str | None) -> list[str]:
    reason, addition = obstacle(ws, trace, record), addition_for(ws, trace)
    text = (addition.text if addition and add is None else add or "").strip()
    if reason or not (addition and text):
        traces.label(deliveries(ws), trace, record.id, "missing")
        reason = reason or "pm does not have the request's words. Give some, to add to its `when`"
        return [f"The memory is unchanged: {reason}."]
    when, changes = record.content.get("when", ""), dict[str, object]()
    if addition.field == "files" and text not in record.files:
        changes = {"files": [*record.files, text]}
    elif addition.field == "when" and text not in when:
        changes = {"when": f"{when}; {text}".removeprefix("; ")}
    notes = []
    if changes:
        update.update(ws, record.id, "edit", changes)
        text = Cleaner(bulk=True)(text)  # as it was stored
        notes.append(f"Added to its `{addition.field}`: {text}.")
    traces.label(deliveries(ws), trace, record.id, "missing", text if changes else "")
    asked = reading.request(ws, trace) if trace.kind == "delivery" else ""
    if asked and record.id not in _chosen(ws, matching.of_request(ws, str(ws.cwd), asked).evidence):
        notes.append("That request still does not bring it. Give it files, or pin it.")
    return notes


def _take_back(ws: Workspace, trace: Trace, record: Record) -> list[str]:
    """Remove the label, and what it added if the memory still has that."""
    db, where = deliveries(ws), "FROM labels WHERE (memory, trace) = (?, ?)"
    added = db.value(f"SELECT added {where}", record.id, trace.id)
    clauses = record.content.get("when", "").split("; ")
    notes = [f"Took out of the memory: {added}."]
    if added and added in record.files:
        update.update(ws, record.id, "edit", {"files": [f for f in record.files if f != added]})
    elif added and added in clauses:
        clauses.remove(added)
        update.update(ws, record.id, "edit", {"when": "; ".join(clauses)})
    else:
        notes = []
    db.execute(f"DELETE {where}", (record.id, trace.id))
    return notes


def replay(ws: Workspace) -> Json:
    """Run the labelled traces again on today's memories, without silencing any.

    `recall` is the share of wanted memories that arrive; `precision`, of labelled arrivals.
    """
    db = deliveries(ws)
    verdicts = traces.verdicts(db)
    results: list[Json] = []
    for trace in traces.labelled(db):
        arrived = _arrivals(ws, trace)
        wanted = {id for id, verdict in verdicts[trace.id].items() if verdict != "irrelevant"}
        unwanted = verdicts[trace.id].keys() - wanted
        ids = {
            "found": wanted & arrived,
            "missed": wanted - arrived,
            "noise": unwanted & arrived,
            "avoided": unwanted - arrived,
        }
        results.append({"trace": trace.id} | {name: sorted(ids[name]) for name in ids})

    def found_beside(others: str) -> float | None:
        found, rest = (sum(len(each[name]) for each in results) for name in ("found", others))
        return round(found / (found + rest), 3) if found + rest else None

    shares = {"recall": found_beside("missed"), "precision": found_beside("noise")}
    return {"traces": len(results), **shares, "results": results}


def _arrivals(ws: Workspace, trace: Trace) -> set[str]:
    situation = trace.situation
    if trace.kind == "pack":
        built, _ = start.build(ws, Loaded(ws), ws.settings.get("pack.max_tokens"))
        return {record.id for record in built.memories}
    if trace.kind == "delivery":
        if "observations" not in situation:  # a guard's refusal, which no score decides
            return {result.id for result in trace.results}
        observations = [
            Observation(signal, [Cue(*cue) for cue in cues], length, path)
            for signal, cues, length, path in situation["observations"]
        ]
        clues = Matcher(ws).clues(observations).evidence
        evidence = offer.combined(situation["earlier"], clues)
        return _chosen(ws, {id: evidence[id] for id in clues})
    if trace.event == ladder.CONTEXT:
        built = task.build(ws, task.Request(situation["query"], situation["paths"]), traced=False)
        return {record.id for record in built.memories}
    options = {name: situation[name] for name in ("types", "limit", "fast", "history")}
    found = ladder.search(ws, situation["query"], **options, traced=False)
    return {result.record.id for result in found.results}


def _chosen(ws: Workspace, evidence: Evidence) -> set[str]:
    choices = offer.choose(evidence, ws.find, memories.entry_count(ws.stores()))
    return {choice.record.id for choice in choices}


def _traces(ws: Workspace, args: Arguments) -> Reply:
    if "id" in args:
        found = [reading.one(ws, args["id"])]
    else:
        found = list(reading.described(ws, traces.recent(deliveries(ws), args.get("limit", 20))))
    lines = [line for trace in found for line in reading.as_lines(trace, whole="id" in args)]
    return Reply({"results": found}, "\n".join(lines) or "No searches or deliveries yet.")


def _label_trace(ws: Workspace, args: Arguments) -> Reply:
    done = label(ws, args["trace"], args["memory"], args["verdict"], args.get("add"))
    said = f"labelled {done['memory']} {done['verdict']} in trace {done['trace']}. {done['note']}"
    return Reply(done, said.strip())


TOOLS = (
    Tool(
        "traces",
        "Call when the user asks why a memory arrived, or did not.",
        "Lists recent searches and deliveries; with `id`, shows one with its signals.",
        (
            Param("id", "integer", help=_NUMBER),
            Param("limit", "integer", bounds=(1, 200), flags="--limit -n"),
        ),
        _traces,
        read_only=True,
    ),
    Tool(
        "label_trace",
        "Call when the user says that a memory was relevant, irrelevant or missing.",
        "Record only their verdict, never your own. A missing one gains the request's words or "
        "file. `none` takes a label back.",
        (
            Param("trace", "integer", required=True, help=_NUMBER),
            Param("memory", about="Its id", required=True),
            Param("verdict", required=True, choices=(*VERDICTS, NO_LABEL)),
            Param("add", about="For missing: the words or the path to add to the memory"),
        ),
        _label_trace,
    ),
)
