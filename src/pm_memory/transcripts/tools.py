"""The tools for past conversations. They read only what the owner has registered."""

from pm_memory.errors import PmError
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool
from pm_memory.transcripts import ingest

_NONE_REGISTERED = "no source is registered. The user can run `pm transcripts add CLIENT`."


def transcripts_status(ws: Workspace, args: Arguments) -> Reply:
    data = ingest.status(ws, ingest.registered(ws))
    lines = ingest.describe_status(data)
    if not data["sources"]:
        lines.append(f"Note: {_NONE_REGISTERED}")
    return Reply(data, "\n".join(lines))


def import_transcripts(ws: Workspace, args: Arguments) -> Reply:
    chosen = ingest.registered(ws)
    if args.get("source"):
        chosen = [ingest.require(args["source"], chosen)]
    if not chosen:
        raise PmError("NOT_FOUND", _NONE_REGISTERED)
    outcome = ingest.import_transcripts(ws, chosen, dry_run=args.get("dryRun", False))
    return Reply(outcome.as_json(), "\n".join([*outcome.describe(), *outcome.problems]))


TOOLS = (
    Tool(
        "transcripts_status",
        "Call to see which past conversations can be searched, and which are waiting.",
        "Lists the sources that the user has registered, by id.",
        (),
        transcripts_status,
        read_only=True,
    ),
    Tool(
        "import_transcripts",
        "Call when the user asks to make past conversations searchable.",
        "Takes what is new, redacted and private. Then search with `types: [transcript]`.",
        (
            Param("source", about="An id from transcripts_status, never a path. Default: all"),
            Param("dryRun", "boolean"),
        ),
        import_transcripts,
    ),
)
