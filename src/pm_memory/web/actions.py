"""The changes that need no form: to one memory or to many, and undoing them."""

from pm_memory.capture import inbox
from pm_memory.errors import PmError, invalid
from pm_memory.memories import conflicts, team, update
from pm_memory.memories.history import revert_operations, undo
from pm_memory.memories.save import Outdated, Saved
from pm_memory.model import MAX_ITEMS, Json, counted, parse_choice
from pm_memory.store import inbox as stored_inbox
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.web import changes, editor
from pm_memory.web.calls import (
    ID,
    SEEN,
    Call,
    Explained,
    for_each,
    notice_of_save,
    piece,
    step_back,
)
from pm_memory.web.editor import Drafts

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
    return notice_of_save(saved, _DONE[action], step_back(saved))


def retire_many(ws: Workspace, args: Arguments) -> Json:
    def retire(id: str) -> Json | None:
        return step_back(update.update(ws, id, "retire", seen=args["picked"][id]))

    return for_each(_titles(ws, args["picked"]), retire, "Retired")


def share_many(ws: Workspace, args: Arguments) -> Json:
    copies = {}

    def share(id: str) -> Json | None:
        if ws.require_memory(id).status != "current":
            raise invalid("it is not current. Restore it first.")
        wanted = update.Edit({}, visibility="team")
        copies[id] = update.edit(ws, id, wanted, seen=args["picked"][id], others_seen={}).record.id
        return None if copies[id] == id else {}

    return {**for_each(_titles(ws, args["picked"]), share, "Shared"), "copies": copies}


def keep(ws: Workspace, args: Arguments) -> Json:
    kept = conflicts.keep_version(ws, args["id"], args["keep"], seen=args.get("seen"))
    return {"id": kept.conflict.id, **piece("notices/kept", kept=kept)}


def revert(ws: Workspace, args: Arguments) -> Json:
    made = revert_operations(ws, args["revisions"])
    if not made:
        return piece("notices/plain", text="Nothing to revert: later changes have replaced that.")
    step = {"revisions": [op.id for change in made for op in change.ops]}
    return piece(
        "notices/plain", text="Reverted. The next sync takes that to everyone.", undo=[step]
    )


def mark_seen(ws: Workspace, args: Arguments) -> Json:
    team.mark_seen(ws)
    return {"html": ""}


def accept(ws: Workspace, args: Arguments) -> Json:
    """One with a draft is opened instead, and one whose title is in use can then be edited."""
    ids, drafted = args["ids"], ws.cached(Drafts).candidates()

    def accept_one(id: str) -> tuple[Saved, Json]:
        if id in drafted:
            raise invalid("you have reworded it and not saved that. Press Edit to finish.")
        return editor.accept(ws, id, {}, {}, visibility=args.get("visibility"))

    if len(ids) > 1:
        texts = {each.id: each.title or each.text for each in inbox.waiting(ws)}
        names = {id: texts.get(id, id) for id in ids}
        return for_each(names, lambda id: accept_one(id)[1], "Added")
    if set(ids) <= drafted:
        return {"drafted": next(iter(ids), None)}
    saved, step = accept_one(ids[0])
    return notice_of_save(saved, "Added", step)


def dismiss(ws: Workspace, args: Arguments) -> Json:
    candidates = [inbox.require(ws, id) for id in args["ids"]]
    inbox.dismiss(ws, args["ids"])
    steps = [ws.cached(Drafts).set_aside(candidate) for candidate in candidates]
    return piece("notices/plain", text=f"Dismissed {counted(len(steps), 'candidate')}.", undo=steps)


def take_back(ws: Workspace, args: Arguments) -> Json:
    """Each step stands alone. It has `revisions` to undo, a memory to retire, or a `candidate`."""
    steps = {str(place): step for place, step in enumerate(args["steps"])}
    ids = []

    def take(place: str) -> Json:
        step = _STEP.checked("a step", steps[place])
        candidate = "candidate" in step and ws.cached(Drafts).get_back(step["candidate"])
        if "retire" in step:
            update.update(ws, step["retire"], "retire", seen=step.get("seen"))
        ids.extend(undo(ws, step.get("revisions", [])))
        if candidate:
            stored_inbox.put(ws, [candidate])
        return {}

    if len(steps) == 1:
        take("0")
        told = piece("notices/plain", text="Undone.")
    else:
        names = {place: str(step.get("name", "")) for place, step in steps.items()}
        told = for_each(names, take, "Undone", "change")
    return {"id": next(iter(ids), None), **told}


def _titles(ws: Workspace, picked: dict[str, str]) -> dict[str, str]:
    """`picked` has the fingerprint of each id."""
    if len(picked) > MAX_ITEMS:
        raise PmError("TOO_LARGE", f"select at most {MAX_ITEMS} memories.")
    return {id: getattr(ws.find(id), "title", id) for id in picked}


_PICKED = Param("picked", "object", required=True)
_IDS = Param("ids", "strings", required=True)
_STEP = Call(
    take_back, (*map(Param, ("name", "retire", "candidate")), SEEN, Param("revisions", "strings"))
)
CALLS = {
    "act": Call(act, (ID, SEEN, Param("action", required=True))),
    "retireMany": Call(retire_many, (_PICKED,)),
    "shareMany": Call(share_many, (_PICKED,)),
    "undo": Call(take_back, (Param("steps", "objects", required=True),)),
    "revert": Call(revert, (Param("revisions", "strings", required=True),)),
    "markSeen": Call(mark_seen),
    "settle": Call(keep, (ID, SEEN, Param("keep", required=True))),
    "accept": Call(accept, (_IDS, Param("visibility"))),
    "dismiss": Call(dismiss, (_IDS,)),
}
