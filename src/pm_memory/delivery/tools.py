"""The tool that gives an agent the pack for its task."""

from pm_memory.base import paths
from pm_memory.delivery import pack, task
from pm_memory.memories import render, team
from pm_memory.model import Json
from pm_memory.ranking import filters
from pm_memory.search.tools import FILTER, GRAPH, MAX_BYTES, fitted
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner
from pm_memory.text.words import MAX_QUERY
from pm_memory.tool import LIMIT, Arguments, Param, Reply, Tool


def get_project_context(ws: Workspace, args: Arguments) -> Reply:
    files = [paths.relative(ws.project, ws.cwd, file) for file in args.get("files", ()) if file]
    asked, budget = args.get("task", "").strip(), args.get("maxTokens")
    if "maxBytes" in args:  # the most tokens whose text is sure to fit
        fitting = render.tokens(" " * args["maxBytes"]) - 1
        budget = min(budget or task.usual_budget(ws), fitting)
    filter = filters.parse(args.get("filter"))
    request = task.Request(asked, files, args.get("limit"), budget, filter, args.get("graph", True))
    new = task.only_new(ws, request)
    built = new or task.build(ws, request)
    if built.omitted:
        empty = f"{built.omitted} not shown: raise maxTokens."
    elif new:
        empty = "Nothing beyond what you have been shown. get_memory opens a title."
    elif asked or files:
        empty = "No memory bears on this. Try search_memory with other words, or read the code."
    else:
        empty = "No memories yet. Save decisions and rules as they come up."

    def data() -> Json:
        """A program gets the whole pack, whatever the conversation has seen."""
        whole = task.build(ws, request, dry_run=True) if new else built
        everything = len(whole.memories) + len(whole.docs) + bool(whole.commits)

        def cut(count: int) -> Reply:
            kept = whole.memories[:count]
            docs, omitted = whole.docs[: count - len(kept)], len(whole.memories) - len(kept)
            part = whole._replace(memories=kept, docs=docs, omitted=whole.omitted + omitted)
            if count < everything:
                part = part._replace(commits=())
            return Reply({**part.as_json(), **_request(args, files)})

        return dict(fitted(cut, everything, args.get("maxBytes")).data)

    if team.is_unfetched(ws):
        return Reply(data, f"{built.text}\n{team.UNFETCHED}".lstrip())
    return Reply(data, built.text or empty)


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
        "Call when you start a task.",
        "",
        (
            Param("task", help="The task, as an option"),
            Param("files", "strings", flags="--file -f", help="A path or glob"),
            LIMIT,
            Param(
                "maxTokens",
                "integer",
                bounds=(pack.MIN_TOKENS, pack.MAX_TOKENS),
                is_rare=True,
                help="The budget",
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
