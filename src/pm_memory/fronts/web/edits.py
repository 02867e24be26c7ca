"""The page's calls that write. Each answers with what to tell the person."""

from pm_memory.base.memory import Json, parse_choice
from pm_memory.core.memories import adding, conflicts
from pm_memory.core.memories.update import update
from pm_memory.errors import PmError
from pm_memory.fronts.web import markup
from pm_memory.store.workspace import Workspace
from pm_memory.tools.save import reply
from pm_memory.tools.spec import Arguments, Param, Reply, Tool

_ID = Param("id", required=True)
_FIELDS = (*map(Param, ("title", "summary", "reasoning", "severity")), Param("files", "strings"))
_DONE = {
    "pin": "Pinned",
    "unpin": "Unpinned",
    "retire": "Retired",
    "restore": "Restored",
    "resolve": "Resolved",
    "confirm": "Confirmed",
}


def add(ws: Workspace, args: Arguments) -> Reply:
    fields = {field: value for field, value in args.items() if field != "visibility" and value}
    draft = adding.new_draft(ws, args["type"], fields, visibility=args.get("visibility"))
    saved = adding.add(ws, draft).as_json()
    return _told(saved, "Added" if saved["outcome"] == "created" else "Updated the existing")


def edit(ws: Workspace, args: Arguments) -> Reply:
    """`hash` is that of the content which the person saw when they began."""
    id, seen = args.pop("id"), args.pop("hash", None)
    if seen and seen != ws.require_memory(id).hash:
        raise PmError(
            "MEMORY_PREDECESSOR_HASH_MISMATCH",
            "this memory changed while you were editing it. Save again to replace the fields "
            "that you changed, or cancel to read it first.",
        )
    return _told(reply(update(ws, id, "edit", args)).data, "Saved")


def act(ws: Workspace, args: Arguments) -> Reply:
    action = parse_choice("action", args["action"], tuple(_DONE))
    before = ws.require_memory(args["id"])
    saved = reply(update(ws, before.id, action)).data
    undoable = action in ("retire", "resolve") and before.status == "current"
    return _told(saved, _DONE[action], undo="restore" if undoable else None)


def settle(ws: Workspace, args: Arguments) -> Reply:
    settled = conflicts.resolve(ws, args["id"], args["keep"])
    return Reply({"id": settled["id"], "html": markup.render("settled", kept=settled["kept"])})


def _told(saved: Json, done: str, undo: str | None = None) -> Reply:
    html = markup.render("saved", saved=saved, done=done, undo=undo)
    return Reply({"id": saved["id"], "html": html})


CALLS = tuple(
    Tool(run.__name__, "", "", params, run)
    for run, params in (
        (add, (Param("type", required=True), Param("command"), Param("visibility"), *_FIELDS)),
        (edit, (_ID, Param("hash"), *_FIELDS)),
        (act, (_ID, Param("action", required=True))),
        (settle, (_ID, Param("keep", required=True))),
    )
)
