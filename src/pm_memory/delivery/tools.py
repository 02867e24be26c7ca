"""The tool that gives an agent the pack for its task."""

from pm_memory.base import paths
from pm_memory.delivery.repeats import shorten_shown
from pm_memory.memories import render
from pm_memory.model import Json
from pm_memory.packs import pack
from pm_memory.ranking import filters
from pm_memory.search import ladder
from pm_memory.search.tools import FILTER, GRAPH, MAX_BYTES, fitted
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner
from pm_memory.text.words import MAX_QUERY
from pm_memory.tool import LIMIT, Arguments, Param, Reply, Tool


def get_project_context(ws: Workspace, args: Arguments) -> Reply:
    files = [paths.relative(ws.project, ws.cwd, file) for file in args.get("files", ()) if file]
    task, budget = args.get("task", "").strip(), args.get("maxTokens")
    if "maxBytes" in args:  # the most tokens whose text is sure to fit
        fitting = render.tokens(" " * args["maxBytes"]) - 1
        budget = min(budget or ws.settings.get("pack.max_tokens"), fitting)
    options = {"filter": filters.parse(args.get("filter")), "graph": args.get("graph", True)}
    built = ladder.context(ws, task, files, limit=args.get("limit"), max_tokens=budget, **options)
    if built.omitted:
        empty = f"{built.omitted} not shown: raise maxTokens."
    elif task or files:
        empty = "No memory bears on this. Try search_memory with other words, or read the code."
    else:
        empty = "No memories yet. Save decisions and rules as they come up."

    text = shorten_shown(ws, built)

    def reply(count: int) -> Reply:
        kept = built.memories[:count]
        docs, omitted = built.docs[: count - len(kept)], len(built.memories) - len(kept)
        cut = built._replace(memories=kept, docs=docs, omitted=built.omitted + omitted)
        return Reply(lambda: {**cut.as_json(), **_request(args, files)}, text or empty)

    return fitted(reply, len(built.memories) + len(built.docs), args.get("maxBytes"))


def _request(args: Arguments, files: list[str]) -> Json:
    """What `verify_context` needs to make the same pack again. One that is cut to size has none."""
    if "maxBytes" in args:
        return {}
    given = {name: args[name] for name in ("task", "limit", "maxTokens", "filter") if name in args}
    clean = Cleaner(bulk=True)
    if "task" in given:  # redacted before it is cut: half of a secret would not be recognised
        given["task"] = clean(given["task"].strip()[: 2 * MAX_QUERY])[:MAX_QUERY]
    return {"request": clean({**given, "files": files})}


TOOLS = (
    Tool(
        "get_project_context",
        "Call at the start of a task, with the task and any files you will touch.",
        "Returns the rules and memories that bear on it.",
        (
            Param("task", help="The task, as an option"),
            Param("files", "strings", flags="--file -f", help="A path or glob"),
            LIMIT,
            Param(
                "maxTokens", "integer", bounds=(pack.MIN_TOKENS, pack.MAX_TOKENS), help="The budget"
            ),
            FILTER,
            GRAPH,
            MAX_BYTES,
        ),
        get_project_context,
        read_only=True,
        ladder_step=1,
    ),
)
