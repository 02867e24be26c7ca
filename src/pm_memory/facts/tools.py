"""The full profile's tools for facts and notes."""

from pm_memory.delivery.pack import MAX_TOKENS
from pm_memory.facts import notes, requests, scoped
from pm_memory.search.tools import FILTER, SEMANTIC_ONLY
from pm_memory.tool import Param, Tool

# Not marked as required, so that leaving it out gets the error that explains scopes.
_SCOPES = Param(
    "scopes", "strings", "Required: 1 to 8 names. Packs draw on `project`", flags="--scope -s"
)
_REQUEST_ID = Param("requestId", about="Makes a retry safe")


TOOLS = (
    Tool(
        "remember",
        "Call to store one fact in named scopes: with no `decision` to see candidates, then again "
        "with add or supersede.",
        "Nothing is written without a decision. Pass on the `receipt` of your last recall.",
        (
            Param("text", about="At most 4,096 bytes", required=True),
            _SCOPES,
            Param("decision", choices=scoped.DECISIONS),
            Param("predecessorUri", about="For supersede"),
            Param(
                "predecessorHash", about="For supersede: its hash as you read it", flags="--hash"
            ),
            Param("receipt", "object", help="The receipt of a recall, as JSON"),
            Param("derivedFrom", "strings", "Origins outside pm"),
            Param("source", help="Where it comes from"),
            _REQUEST_ID,
        ),
        scoped.remember,
    ),
    Tool(
        "recall",
        "Call for the current facts of given scopes, within a budget.",
        "Returns each fact with its hash, and a receipt for `remember`.",
        (
            Param("query", required=True, help="Words or a question"),
            _SCOPES,
            Param("maxFacts", "integer", f"Default {scoped.MAX_FACTS}", bounds=(1, 50)),
            Param("maxTokens", "integer", f"Default {scoped.MAX_TOKENS}", bounds=(1, MAX_TOKENS)),
            FILTER,
            SEMANTIC_ONLY,
        ),
        scoped.recall,
        read_only=True,
    ),
    Tool(
        "capture",
        "Call for a note too long for one memory, such as research or the record of a meeting.",
        "Writes Markdown under .memory/notes/, which git shares with the team.",
        (
            Param("title", required=True, help="It also names the file"),
            Param("content", required=True),
            Param("preset", choices=notes.PRESETS),
            Param("tags", "strings", flags="--tag"),
            Param("source", help="Where it comes from"),
            Param("collisionPolicy", choices=notes.POLICIES),
            _REQUEST_ID,
        ),
        notes.capture,
        destructive=True,
    ),
    Tool(
        "request_status",
        "Call when you cannot tell whether a write with a `requestId` landed.",
        "",
        (Param("requestId", required=True, help="The id that the write was given"),),
        requests.status,
        read_only=True,
    ),
)
