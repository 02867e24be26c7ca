"""The Memories view: a list that is searched and filtered, and the memory that is open."""

from pm_memory.evidence.diff import replaced_by
from pm_memory.freshness.check import annotate
from pm_memory.memories import listings, update
from pm_memory.model import Json
from pm_memory.search import browse
from pm_memory.search.browse import Filters
from pm_memory.store import guards
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.web import changes
from pm_memory.web.calls import ID, PAGE, QUERY, Call, piece

_REVISIONS = 10  # shown at first


def frame(ws: Workspace, args: Arguments) -> Json:
    return piece("memories")


def authors(ws: Workspace, args: Arguments) -> Json:
    return piece("authors", authors=browse.authors(ws))


def rows(ws: Workspace, args: Arguments) -> Json:
    chosen = {name: args[name] for name in Filters._fields if args.get(name)}
    filters = Filters(**chosen)
    if args.get("q", "").strip():
        return piece("matches", found=browse.matching(ws, args["q"], filters), filters=chosen)
    page, records = browse.newest(ws, filters, args.get("page", 1))
    return piece("rows", page=page, records=records, filters=chosen)


def detail(ws: Workspace, args: Arguments) -> Json:
    [record] = annotate(ws, [ws.require_memory(args["id"])])
    replaced = replaced_by(ws, record)
    before_it = dict(replaced[0].content) if replaced else {}
    history, total = changes.latest(ws, record, args.get("revisions", _REVISIONS), before_it)
    return piece(
        "detail",
        record=record,
        history=history,
        total=total,
        runs=listings.runs(ws, record).get("runs"),
        guard=guards.modes(ws.store).get(record.id),
        successor=ws.find(record.superseded_by or "") or update.replacement(ws, record),
        replaced=replaced,
        definitions=changes.of_definitions(ws, record),
    )


CALLS = {
    "memories": Call(frame),
    "authors": Call(authors),
    "rows": Call(rows, (QUERY, PAGE, *map(Param, Filters._fields))),
    "detail": Call(detail, (ID, Param("revisions", "integer", bounds=(1, 100_000)))),
}
