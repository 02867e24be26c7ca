"""The changes that need no form: to one memory or to many, and undoing them."""

from pm_memory.errors import PmError, invalid
from pm_memory.memories import undo, update
from pm_memory.memories.save import Saved
from pm_memory.memories.seen import Outdated
from pm_memory.model import MAX_ITEMS, Json, parse_choice
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.web import changes, notices
from pm_memory.web.calls import ID, SEEN, Call, Explained, piece

_DONE = {
    "pin": "Pinned",
    "unpin": "Unpinned",
    "retire": "Retired",
    "restore": "Restored",
    "resolve": "Resolved",
    "confirm": "Confirmed",
}


def act(ws: Workspace, args: Arguments) -> Json:
    action = parse_choice("action", args["action"], tuple(_DONE))
    try:
        saved = update.update(ws, args["id"], action, seen=args.get("seen"))
    except Outdated as error:
        unseen = changes.since(ws, error.current, args["seen"])
        values = {"record": error.current, "unseen": unseen, "done": _DONE[action]}
        raise Explained(error, "refusals/outdated_action", **values) from error
    return notices.saved(saved, _DONE[action], can_undo=True)


def retire_many(ws: Workspace, args: Arguments) -> Json:
    def retire(id: str) -> Saved:
        return update.update(ws, id, "retire", seen=args["picked"][id])

    return notices.for_each(_titles(ws, args["picked"]), retire, "Retired", can_undo=True)


def share_many(ws: Workspace, args: Arguments) -> Json:
    def share(id: str) -> Saved:
        if ws.require_memory(id).status != "current":
            raise invalid("it is not current. Restore it first.")
        wanted = update.Edit({}, visibility="team")
        return update.edit(ws, id, wanted, seen=args["picked"][id], others_seen={})

    return notices.for_each(_titles(ws, args["picked"]), share, "Shared")


def take_back(ws: Workspace, args: Arguments) -> Json:
    ids = undo.undo(ws, args["revisions"])
    return {"id": next(iter(ids), None), **piece("notices/plain", text="Undone.")}


def _titles(ws: Workspace, picked: dict[str, str]) -> dict[str, str]:
    """`picked` has the fingerprint of each id."""
    if len(picked) > MAX_ITEMS:
        raise PmError("TOO_LARGE", f"select at most {MAX_ITEMS} memories.")
    titles = {}
    for id in picked:
        record = ws.find(id)
        titles[id] = record.title if record else id
    return titles


_PICKED = Param("picked", "object", required=True)
CALLS = {
    "act": Call(act, (ID, SEEN, Param("action", required=True))),
    "retireMany": Call(retire_many, (_PICKED,)),
    "shareMany": Call(share_many, (_PICKED,)),
    "undo": Call(take_back, (Param("revisions", "strings", required=True),)),
}
