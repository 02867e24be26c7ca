"""The tools that check what pm says against the log, git and the documents."""

from pm_memory.evidence import ask, changes, impact
from pm_memory.memories import render
from pm_memory.search import sections
from pm_memory.search.tools import COLLECTIONS, bullet
from pm_memory.store.workspace import Workspace
from pm_memory.text.visible import printable
from pm_memory.tool import Arguments, Param, Reply, Tool

_MANY = Param("limit", "integer", "Default 50", bounds=(1, 500), flags="--limit -n")
_NO_LINES = {
    "ambiguous": "several sections now have its text. Read the document, and cite one anew.",
    "stale": "its heading is still there, but no longer says the same. Read it again.",
    "missing": "neither its heading nor its text is left.",
}


def _changes(ws: Workspace, args: Arguments) -> Reply:
    since = changes.parse_since(ws.project, args.get("since") or changes.DEFAULT_SINCE)
    saved, docs = changes.of_memories(ws, since), changes.of_documents(ws, since)
    limit = args.get("limit", 50)
    omitted = len(saved[limit:]) + len(docs[limit:])
    lines = [render.quoted(line) for change in saved[:limit] for line in change.lines()]
    lines += [bullet(f"[doc {doc['uri']}]", doc["change"]) for doc in docs[:limit]]
    if omitted:
        lines.append(f"{omitted} more not shown: raise limit.")
    head = f"Since {since.stamp}:" if lines else f"Nothing has changed since {since.stamp}."
    listed = {"memories": [change.as_json() for change in saved[:limit]], "docs": docs[:limit]}
    return Reply({"since": since.stamp, **listed, "omitted": omitted}, "\n".join([head, *lines]))


def _section(ws: Workspace, args: Arguments) -> Reply:
    target, heading = args["target"], args.get("heading", "")
    is_new = not sections.is_reference(target)
    found = sections.make(ws, target, heading) if is_new else sections.resolve(ws, target)
    section = found.section
    if not section:
        return Reply(found.as_json(), f"{found.state}: {_NO_LINES[found.state]}")
    title = render.inline(printable(section.title))
    lines = [f"{found.state}: [doc {section.uri}] {title}".rstrip()]
    if is_new or found.state == "recovered":
        lines.append(f"Reference: {section.reference}")
    return Reply(found.as_json(), "\n".join(lines))


TOOLS = (
    Tool(
        "verify_context",
        "Call before you rely on a pack that was saved earlier.",
        "Says if each entry is current, changed, superseded or missing, and what is new.",
        (Param("pack", "object", "From get_project_context with format json", required=True),),
        changes.verify,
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
        (
            Param("id", required=True, help="A memory's id, or its start"),
            Param("from", help="A revision's number or id, or another memory"),
            Param("to", help="Default: the latest"),
        ),
        changes.diff,
        read_only=True,
    ),
    Tool(
        "impact",
        "Call before a commit or review, for the rules, decisions and documents a change touches.",
        "With no argument it takes the uncommitted changes.",
        (
            Param("files", "strings", flags="--file -f", help="A path or glob"),
            Param("range", about="As in main..HEAD"),
            _MANY,
            COLLECTIONS,
        ),
        impact.impact,
        read_only=True,
    ),
    Tool(
        "ask",
        "Call before you state something as this project's rule or fact.",
        "Gives the sentences that answer, with citations, or abstains. Each of `claims` comes back "
        "supported, contradicted or not_found. It checks the evidence, not the truth.",
        (
            Param("question", required=True, help="What you want to know"),
            Param("claims", "strings", "Short statements that you mean to make", flags="--claim"),
        ),
        ask.ask,
        read_only=True,
    ),
    Tool(
        "section",
        "Call to cite a document's section in a way that outlasts edits, or to find it again.",
        "A reference is exact or recovered, with lines, or ambiguous, stale or missing.",
        (
            Param(
                "target",
                about="path#heading, path:line or a pm://doc URI; or a pm://section reference",
                required=True,
            ),
            Param("heading", about="With a plain path"),
        ),
        _section,
        read_only=True,
    ),
)
