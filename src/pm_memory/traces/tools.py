"""The tools for traces: what pm found and delivered, and the user's verdict on it."""

from pm_memory.store.traces import VERDICTS
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool
from pm_memory.traces import labels, reading

_NUMBER = "Its number in `pm trace list`"


def traces(ws: Workspace, args: Arguments) -> Reply:
    whole = "id" in args
    found = [reading.one(ws, args["id"])] if whole else reading.recent(ws, args.get("limit", 20))
    lines = [line for trace in found for line in reading.as_lines(trace, whole=whole)]
    return Reply({"results": found}, "\n".join(lines) or "No searches or deliveries yet.")


def label_trace(ws: Workspace, args: Arguments) -> Reply:
    done = labels.label(ws, args["trace"], args["memory"], args["verdict"], args.get("add"))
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
        traces,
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
            Param("verdict", required=True, choices=(*VERDICTS, labels.NO_LABEL)),
            Param("add", about="For missing: the words or the path to add to the memory"),
        ),
        label_trace,
    ),
)
