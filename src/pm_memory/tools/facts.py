"""The full profile's tools for facts and notes."""

from pm_memory.facts import capture, notes, recall, remember, requests
from pm_memory.packs.pack import MAX_TOKENS
from pm_memory.ranking import filters
from pm_memory.store.workspace import Workspace
from pm_memory.tools.read import FILTER, SEMANTIC_ONLY
from pm_memory.tools.spec import Arguments, Param, Reply, Tool

# Not marked as required, so that leaving it out gets the error that explains scopes.
_SCOPES = Param("scopes", "strings", "Required: 1 to 8 names. Packs draw on `project`")
_REQUEST_ID = Param("requestId", about="Makes a retry safe")


def _remember(ws: Workspace, args: Arguments) -> Reply:
    proposal = remember.Proposal(
        args["text"],
        args.get("scopes", []),
        decision=args.get("decision"),
        predecessor=args.get("predecessorUri"),
        predecessor_hash=args.get("predecessorHash"),
        receipt=args.get("receipt"),
        derived_from=tuple(args.get("derivedFrom", ())),
        source=args.get("source"),
        request_id=args.get("requestId"),
    )
    return Reply(remember.remember(ws, proposal))


def _recall(ws: Workspace, args: Arguments) -> Reply:
    found = recall.recall(
        ws,
        args["query"],
        args.get("scopes", []),
        max_facts=args.get("maxFacts", recall.MAX_FACTS),
        max_tokens=args.get("maxTokens", recall.MAX_TOKENS),
        filter=filters.parse(args.get("filter")),
        semantic_only=args.get("semanticOnly", False),
    )
    return Reply(found)


def _capture(ws: Workspace, args: Arguments) -> Reply:
    preset, tags = args.get("preset", "blank"), tuple(args.get("tags", ()))
    note = notes.Note(args["title"], args["content"], preset, tags, args.get("source"))
    policy = args.get("collisionPolicy", "refuse")
    return Reply(capture.capture(ws, note, policy, args.get("requestId")))


def _request_status(ws: Workspace, args: Arguments) -> Reply:
    return Reply(requests.status(ws, args["requestId"]))


TOOLS = (
    Tool(
        "remember",
        "Call to store one fact in named scopes: with no `decision` to see candidates, then again "
        "with add or supersede.",
        "Nothing is written without a decision. Pass on the `receipt` of your last recall.",
        (
            Param("text", about="At most 4,096 bytes", required=True),
            _SCOPES,
            Param("decision", choices=remember.DECISIONS),
            Param("predecessorUri", about="For supersede"),
            Param("predecessorHash", about="For supersede: its hash as you read it"),
            Param("receipt", "object"),
            Param("derivedFrom", "strings", "Origins outside pm"),
            Param("source"),
            _REQUEST_ID,
        ),
        _remember,
    ),
    Tool(
        "recall",
        "Call for the current facts of given scopes, within a budget.",
        "Returns each fact with its hash, and a receipt for `remember`.",
        (
            Param("query", required=True),
            _SCOPES,
            Param("maxFacts", "integer", f"Default {recall.MAX_FACTS}", bounds=(1, 50)),
            Param("maxTokens", "integer", f"Default {recall.MAX_TOKENS}", bounds=(1, MAX_TOKENS)),
            FILTER,
            SEMANTIC_ONLY,
        ),
        _recall,
        read_only=True,
    ),
    Tool(
        "capture",
        "Call for a note too long for one memory, such as research or the record of a meeting.",
        "Writes Markdown under .memory/notes/, which git shares with the team.",
        (
            Param("title", required=True),
            Param("content", required=True),
            Param("preset", choices=notes.PRESETS),
            Param("tags", "strings"),
            Param("source"),
            Param("collisionPolicy", choices=capture.POLICIES),
            _REQUEST_ID,
        ),
        _capture,
        destructive=True,
    ),
    Tool(
        "request_status",
        "Call when you cannot tell whether a write with a `requestId` landed.",
        "",
        (Param("requestId", required=True),),
        _request_status,
        read_only=True,
    ),
)
