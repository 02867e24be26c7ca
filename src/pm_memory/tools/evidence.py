"""The full profile's tools for checking what pm says against the log, git and the documents."""

from pm_memory.base import paths
from pm_memory.base.times import local_date
from pm_memory.documents.cite import printable
from pm_memory.evidence import changes, commits, diagnose, diff, impact, related, targets, verify
from pm_memory.memories import render
from pm_memory.model import Json
from pm_memory.store.workspace import Workspace
from pm_memory.tools.read import COLLECTIONS, LIMIT, SEARCH_PARAMS, search_options
from pm_memory.tools.spec import Arguments, Param, Reply, Tool

_MANY = Param("limit", "integer", "Default 50", bounds=(1, 500))
_TARGET = Param("target", about="A memory's id, a pm:// URI or a path", required=True)
_MARKS = {True: "pass", False: "FAIL", None: "skip"}


def _line(*parts: str | None) -> str:
    return "- " + render.inline(printable(" ".join(filter(None, parts))), 600)


def _verify_context(ws: Workspace, args: Arguments) -> Reply:
    checked = verify.verify(ws, args["pack"])
    results = checked["results"]
    current = sum(result["state"] == "current" for result in results)
    lines = [
        _line(f"{result['state']}:", result["uri"], result["detail"] and f"({result['detail']})")
        for result in results
    ]
    drift = checked.get("drift", {})
    for added in drift.get("added", ()):
        lines.append(_line("drift:", added["id"], "would now be included:", added["title"]))
    for id in drift.get("dropped", ()):
        lines.append(_line("drift:", str(id), "would now be left out"))
    if drift.get("reordered"):
        lines.append(_line("drift: the order has changed"))
    return Reply(checked, "\n".join([f"{current} of {len(results)} are current.", *lines]))


def _changes(ws: Workspace, args: Arguments) -> Reply:
    since = changes.parse_since(ws.project, args.get("since") or changes.DEFAULT_SINCE)
    saved, docs = changes.of_memories(ws, since), changes.of_documents(ws, since)
    limit = args.get("limit", 50)
    omitted = len(saved[limit:]) + len(docs[limit:])
    lines = [
        f"{render.entry(change.record, brief=True)} ({render.inline(', '.join(change.steps))} "
        f"by {render.inline(change.author, 60)})"
        for change in saved[:limit]
    ]
    lines += [_line(f"[doc {doc['uri']}]", doc["change"]) for doc in docs[:limit]]
    if omitted:
        lines.append(f"{omitted} more not shown: raise limit.")
    if lines:
        head = f"Since {since.stamp}:"
    else:
        head = f"Nothing has changed since {since.stamp}."
    listed = {"memories": [change.as_json() for change in saved[:limit]], "docs": docs[:limit]}
    return Reply({"since": since.stamp, **listed, "omitted": omitted}, "\n".join([head, *lines]))


def _diff(ws: Workspace, args: Arguments) -> Reply:
    def name(version: Json | None) -> str:
        if not version:
            return "nothing"
        who = render.inline(f"{local_date(version['at'])}, {version['author']}", 80)
        return f"{version['id']} revision {version['number']} ({who})"

    found = diff.diff(ws, args["id"], args.get("from"), args.get("to"))
    body = render.block(found["diff"]) or "No difference."
    return Reply(found, f"From {name(found['from'])} to {name(found['to'])}:\n{body}")


def _impact(ws: Workspace, args: Arguments) -> Reply:
    files = [paths.relative(ws.project, ws.cwd, file) for file in args.get("files", ()) if file]
    if args.get("range") or not files:
        range = args.get("range", "").strip() or "HEAD"
        files += commits.touched(ws.project, range, team_only=ws.caller.team_only)
    found = impact.impact(
        ws, list(dict.fromkeys(files)), args.get("limit", 50), args.get("collections")
    )
    return Reply(found.as_json(), impact.report(found))


def _related(ws: Workspace, args: Arguments) -> Reply:
    def line(item: Json) -> str:
        name = f"[{item['type']} {item.get('id') or item.get('uri') or item['path']}]"
        parts = [item.get("relation"), name, item.get("title")]
        if item.get("status", "current") != "current":
            parts.append(item["status"].upper())
        if item["visibility"] != "team":
            parts.append(f"[{item['visibility']}]")
        if "kind" in item:
            parts.append(f"({item['kind']})")
        return _line(*parts)

    target = targets.require(ws, args["target"])
    if args.get("to"):
        found = related.Graph(ws).between(target, targets.require(ws, args["to"]))
        return Reply(found, "\n".join(map(line, found["path"])) or "No chain of links joins them.")
    found = related.Graph(ws).around(target, args.get("limit", 10))
    items = [item for group in ("links", "backlinks", "similar") for item in found[group]]
    lines = list(map(line, items)) or ["Nothing links to it or resembles it."]
    return Reply(found, "\n".join([line(found["target"]).removeprefix("- "), *lines]))


def _diagnose(ws: Workspace, args: Arguments) -> Reply:
    found = diagnose.diagnose(ws, args["query"], args["target"], **search_options(args))
    lines = [_line(_MARKS[s["ok"]], f"{s['stage']}:", s["detail"]) for s in found["stages"]]
    head = "Not returned"
    if found["returned"]:
        head = f"Returned at {found['rank']}"
    return Reply(found, "\n".join([f"{head} ({found['mode']} search).", *lines]))


def _status(ws: Workspace, args: Arguments) -> Reply:
    from pm_memory import health

    data = health.status(ws)
    counts = ", ".join(f"{count} {type}" for type, count in data["counts"].items())
    model = "by keyword only"
    if data["model"]["ready"]:
        model = f"hybrid, with {data['model']['name']}"
    lines = [
        _line(f"Memories: {data['memories']}", counts and f"({counts})"),
        _line(f"Documents: {data['documents']}, and {data['documentBacklog']} to read"),
        *(_line(f"Skipped {doc['path']}: {doc['reason']}") for doc in data["skippedDocuments"][:5]),
        _line(f"Search: {model}"),
        _line(f"To embed: {data['embeddingBacklog'] or 0}"),
        _line(f"Conflicts: {data['conflicts']}"),
        _line(f"Last sync: {data['lastSync'] or 'never'}"),
    ]
    return Reply(data, "\n".join(lines))


TOOLS = (
    Tool(
        "verify_context",
        "Call before you rely on a pack that was saved earlier.",
        "Says if each entry is current, changed, superseded or missing, and what is new.",
        (Param("pack", "object", "From get_project_context with format json", required=True),),
        _verify_context,
        read_only=True,
    ),
    Tool(
        "changes",
        "Call when you return to a project, to see which memories and documents have changed.",
        "",
        (Param("since", about="A commit, a date or an age such as 12h. Default 7d"), _MANY),
        _changes,
        read_only=True,
    ),
    Tool(
        "diff",
        "Call to see how a memory was edited.",
        "`from` and `to` are revision numbers or ids, or another memory's id.",
        (Param("id", required=True), Param("from"), Param("to")),
        _diff,
        read_only=True,
    ),
    Tool(
        "impact",
        "Call before a commit or review, for the rules, decisions and documents a change touches.",
        "With no argument it takes the uncommitted changes.",
        (Param("files", "strings"), Param("range", about="As in main..HEAD"), _MANY, COLLECTIONS),
        _impact,
        read_only=True,
    ),
    Tool(
        "related",
        "Call to follow the links, backlinks and look-alikes of a memory or document.",
        "",
        (_TARGET, Param("to", about="Give the chain of links to this instead"), LIMIT),
        _related,
        read_only=True,
    ),
    Tool(
        "diagnose",
        "Call when a search misses something that you know is there.",
        "Takes the search's own arguments, and reports each stage.",
        (_TARGET, *SEARCH_PARAMS),
        _diagnose,
        read_only=True,
    ),
    Tool(
        "status",
        "Call when results look incomplete, to see counts, backlogs, the model and the last sync.",
        "",
        (),
        _status,
        read_only=True,
    ),
)
