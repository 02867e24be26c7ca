"""The Activity view: what each conversation was given and what it saved, and labelling that."""

from pm_memory.base.memory import Json
from pm_memory.core.search.browse import Page
from pm_memory.features.traces import conversations, reading
from pm_memory.fronts.web.calls import ID, PAGE, Call, piece
from pm_memory.store.workspace import Workspace
from pm_memory.tools.spec import Arguments, Param

_CONVERSATIONS = 10  # on a page
_NEVER_DELIVERED = 50  # that are listed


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
        ids.update(shown.id for trace in opened.traces for shown in trace.results)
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


def label(ws: Workspace, args: Arguments) -> Json:
    reading.label(ws, args["trace"], args["id"], args["verdict"])
    return {}


CALLS = {
    "activity": Call(view, (Param("session"), PAGE)),
    "label": Call(
        label, (Param("trace", "integer", required=True), ID, Param("verdict", required=True))
    ),
}
