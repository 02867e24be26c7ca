"""The page's calls that read. Each answers with a piece of the page."""

from collections.abc import Callable
from typing import Any

from pm_memory.base.memory import parse_choice
from pm_memory.core.freshness.check import annotate
from pm_memory.core.memories import conflicts, listings
from pm_memory.core.packs import pack
from pm_memory.core.ranking import loader
from pm_memory.features.evidence.diff import replaced_by
from pm_memory.fronts.web import browse, changes, graphs, layout, markup
from pm_memory.store.graph import read
from pm_memory.store.workspace import Workspace
from pm_memory.tools import catalog
from pm_memory.tools.spec import Arguments, Param, Reply, Tool

_QUEUE_PAGE = 20
_REVISIONS = 10
_ID, _QUERY, _PAGE = Param("id", required=True), Param("q"), Param("page", "integer")
_FILTERS = tuple(map(Param, ("type", "status", "freshness", "author")))


def _piece(template: str, **values: Any) -> Reply:
    return Reply({"html": markup.render(template, **values)})


def memories(ws: Workspace, args: Arguments) -> Reply:
    return _piece("memories", authors=browse.authors(ws))


def rows(ws: Workspace, args: Arguments) -> Reply:
    among = browse.condition(ws, args)
    filters = {param.name: args[param.name] for param in _FILTERS if args.get(param.name)}
    if args.get("q", "").strip():
        return _piece("matches", found=browse.matching(ws, args["q"], among), filters=filters)
    return _piece("rows", page=browse.newest(ws, among, args.get("page", 1)), filters=filters)


def detail(ws: Workspace, args: Arguments) -> Reply:
    [record] = annotate(ws, [ws.require_memory(args["id"])])
    history, total = changes.history(ws, record, args.get("revisions", _REVISIONS))
    return _piece(
        "detail",
        record=record,
        history=history,
        total=total,
        runs=listings.runs(ws, record).get("runs"),
        successor=ws.find(record.superseded_by or ""),
        replaced=replaced_by(ws, record),
    )


def editor(ws: Workspace, args: Arguments) -> Reply:
    return _piece("editor", record=ws.require_memory(args["id"]) if "id" in args else None)


def stale(ws: Workspace, args: Arguments) -> Reply:
    among = browse.condition(ws, {"freshness": "stale"})
    return _piece("stale", page=browse.newest(ws, among, args.get("page", 1), _QUEUE_PAGE))


def contested(ws: Workspace, args: Arguments) -> Reply:
    every = conflicts.listing(ws)
    page = browse.Page([], len(every), size=_QUEUE_PAGE).turned_to(args.get("page", 1))
    shown = [
        {**conflict, "compared": changes.compared(conflict["versions"])}
        for conflict in every[page.skipped :][: page.size]
    ]
    return _piece("conflicts", page=page, conflicts=shown)


def graph(ws: Workspace, args: Arguments) -> Reply:
    return _piece("graph", show=_subject(ws, args))


def picture(ws: Workspace, args: Arguments) -> Reply:
    show, focus, query = _subject(ws, args), args.get("focus", ""), args.get("q", "").strip()
    found = (graphs.of_entities if show == "entities" else graphs.of_files)(ws, focus, query)
    return _piece(
        "picture",
        show=show,
        focus=focus,
        query=query,
        cut=found.cut,
        picture=layout.draw(found) if found.nodes else None,
        opened=read.open_nodes(ws, [focus]) if focus and show == "entities" else None,
    )


def _subject(ws: Workspace, args: Arguments) -> str:
    default = "entities" if graphs.has_entities(ws) else "files"
    return parse_choice("show", args.get("show") or default, ("entities", "files"))


def pack_form(ws: Workspace, args: Arguments) -> Reply:
    return _piece("pack", budget=ws.settings.get("pack.max_tokens"), most=pack.MAX_TOKENS)


def preview(ws: Workspace, args: Arguments) -> Reply:
    """The tool itself answers, so that the preview and the agent's pack cannot differ."""
    reply = catalog.call(ws, catalog.find("get_project_context"), args)
    return _piece(
        "preview",
        pack=reply.data,
        text=reply.text,
        budget=args.get("maxTokens") or ws.settings.get("pack.max_tokens"),
        reason=loader.load(ws).reason if args.get("task", "").strip() else None,
    )


def _view(name: str, run: Callable[[Workspace, Arguments], Reply], *params: Param) -> Tool:
    return Tool(name, "", "", params, run, read_only=True)


CALLS = (
    _view("memories", memories),
    _view("rows", rows, _QUERY, _PAGE, *_FILTERS),
    _view("detail", detail, _ID, Param("revisions", "integer", bounds=(1, 100_000))),
    _view("editor", editor, Param("id")),
    _view("stale", stale, _PAGE),
    _view("conflicts", contested, _PAGE),
    _view("graph", graph, Param("show")),
    _view("picture", picture, Param("show"), Param("focus"), _QUERY),
    _view("pack", pack_form),
    _view(
        "preview", preview, Param("task"), Param("files", "strings"), Param("maxTokens", "integer")
    ),
)
