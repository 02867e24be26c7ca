"""The Activity view: what each conversation was given and what it saved, and labelling that."""

from pm_memory.model import Json
from pm_memory.search import browse
from pm_memory.search.browse import Filters, Page
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.traces import conversations, reading
from pm_memory.web.calls import ID, PAGE, QUERY, Call, piece

_CONVERSATIONS = 10  # on a page
_NEVER_DELIVERED = 50  # that are listed
_MATCHES = 8  # that are offered as the missing memory


def view(ws: Workspace, args: Arguments) -> Json:
    """The conversation `session` is open, or else the first on the page."""
    activity = conversations.read(ws)
    page = Page.nearest(len(activity.conversations), args.get("page", 1), _CONVERSATIONS)
    listed = activity.conversations[page.part]
    named = [each for each in activity.conversations if each.session == args.get("session")]
    opened = next(iter(named or listed), None)
    ids = set()
    if opened:
        ids = {save.id for save in opened.saves}
        for trace in opened.traces:
            ids.update(shown.id for shown in trace.results)
            ids.update(activity.verdicts.get(trace.id, {}))
        if opened not in listed:  # later ones have pushed it off the page
            listed.append(opened)
    return piece(
        "activity",
        activity=activity,
        page=page,
        conversations=listed,
        opened=opened,
        records={id: ws.find(id) for id in ids},
        never_delivered=activity.never_delivered[:_NEVER_DELIVERED],
    )


def missing(ws: Workspace, args: Arguments) -> Json:
    """The memories that match `q`, less those that the trace has."""
    if not args.get("q", "").strip():
        return {"html": ""}
    listed = {memory["id"] for memory in reading.one(ws, args["trace"])["memories"]}
    found = browse.matching(ws, args["q"], Filters())
    records = [record for record in (*found.confident, *found.weak) if record.id not in listed]
    return piece("missing", trace=args["trace"], records=records[:_MATCHES])


def label(ws: Workspace, args: Arguments) -> Json:
    reading.label(ws, args["trace"], args["id"], args["verdict"])
    return {}


_TRACE = Param("trace", "integer", required=True)
CALLS = {
    "activity": Call(view, (Param("session"), PAGE)),
    "missing": Call(missing, (_TRACE, QUERY)),
    "label": Call(label, (_TRACE, ID, Param("verdict", required=True))),
}
