"""The views that are worked off card by card: stale memories, conflicts and the inbox."""

from pm_memory.capture import inbox
from pm_memory.memories import conflicts
from pm_memory.memories.save import Saved
from pm_memory.model import Json, counted
from pm_memory.search import browse
from pm_memory.search.browse import Filters, Page
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.web import changes, notices
from pm_memory.web.calls import ID, PAGE, SEEN, Call, piece

_CARDS = 20  # on a page


def stale(ws: Workspace, args: Arguments) -> Json:
    page, records = browse.newest(ws, Filters(freshness="stale"), args.get("page", 1), _CARDS)
    cards = [(record, changes.of_definitions(ws, record)) for record in records]
    return piece("stale", page=page, cards=cards)


def list_conflicts(ws: Workspace, args: Arguments) -> Json:
    found = conflicts.open_conflicts(ws)
    page = Page.nearest(len(found), args.get("page", 1), _CARDS)
    cards = [
        (conflict, changes.side_by_side([dict(version.content) for version in conflict.versions]))
        for conflict in found[page.part]
    ]
    return piece("conflicts", page=page, cards=cards)


def keep(ws: Workspace, args: Arguments) -> Json:
    kept = conflicts.keep_version(ws, args["id"], args["keep"], seen=args.get("seen"))
    return {"id": kept.conflict.id, **piece("notices/kept", kept=kept)}


def list_inbox(ws: Workspace, args: Arguments) -> Json:
    return piece("inbox", candidates=inbox.waiting(ws), is_enabled=inbox.is_enabled(ws))


def accept(ws: Workspace, args: Arguments) -> Json:
    """A candidate whose title is in use is refused, and can then be edited."""

    def accept_one(id: str) -> Saved:
        return inbox.accept(ws, id, visibility=args.get("visibility"), seen={})

    if len(args["ids"]) == 1:
        return notices.saved(accept_one(args["ids"][0]), "Added")
    texts = {candidate.id: candidate.title or candidate.text for candidate in inbox.waiting(ws)}
    return notices.for_each({id: texts.get(id, id) for id in args["ids"]}, accept_one, "Added")


def dismiss(ws: Workspace, args: Arguments) -> Json:
    count = len(inbox.dismiss(ws, args["ids"]))
    return piece("notices/plain", text=f"Dismissed {counted(count, 'candidate')}.")


_IDS = Param("ids", "strings", required=True)
CALLS = {
    "stale": Call(stale, (PAGE,)),
    "conflicts": Call(list_conflicts, (PAGE,)),
    "settle": Call(keep, (ID, SEEN, Param("keep", required=True))),
    "inbox": Call(list_inbox),
    "accept": Call(accept, (_IDS, Param("visibility"))),
    "dismiss": Call(dismiss, (_IDS,)),
}
