"""The tools for traces: what pm found and delivered, and the user's verdict on it."""

from pm_memory.store.traces import VERDICTS
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool
from pm_memory.traces import reading

_NUMBER = "Its number in `pm trace list`"


def traces(ws: Workspace, args: Arguments) -> Reply:
    whole = "id" in args
    found = [reading.one(ws, args["id"])] if whole else reading.recent(ws, args.get("limit", 20))
    lines = [line for trace in found for line in reading.as_lines(trace, whole=whole)]
    return Reply({"results": found}, "\n".join(lines) or "No searches or deliveries yet.")


def label_trace(ws: Workspace, args: Arguments) -> Reply:
    done = reading.label(ws, args["trace"], args["memory"], args["verdict"])
    return Reply(done, f"labelled {done['memory']} {done['verdict']} in trace {done['trace']}.")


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
        "Record only their verdict, never your own. An irrelevant one then arrives less often.",
        (
            Param("trace", "integer", required=True, help=_NUMBER),
            Param("memory", about="Its id", required=True),
            Param("verdict", required=True, choices=VERDICTS),
        ),
        label_trace,
    ),
)
