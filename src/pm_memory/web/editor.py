"""The form that adds or edits a memory, and what it can do."""

from collections.abc import Iterator
from contextlib import contextmanager

from pm_memory.capture import inbox
from pm_memory.errors import invalid
from pm_memory.memories import adding, update
from pm_memory.memories.seen import Outdated, TitleInUse, fingerprint
from pm_memory.memory_types import TYPES
from pm_memory.model import CONTENT_FIELDS, Json
from pm_memory.store import guards
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Kind, Param
from pm_memory.web import changes, notices
from pm_memory.web.calls import ID, SEEN, Call, Explained, piece

# The fields that only some types have, and then all that the form has.
_OWN_FIELDS = tuple(dict.fromkeys(field for type in TYPES.values() for field in type.fields))
_FIELDS = tuple(dict.fromkeys(("title", "summary", "reasoning", "when", "files", *_OWN_FIELDS)))
_PARAM_KINDS: dict[type, Kind] = {str: "string", list: "strings", int: "integer"}


def form(ws: Workspace, args: Arguments) -> Json:
    """For the memory `id`, for one that `supersedes` another, for a `candidate`, or empty."""
    record = candidate = None
    content: Json = {}
    if "id" in args:
        record = ws.require_memory(args["id"])
        purpose, content = "edit", dict(record.content)
    elif "supersedes" in args:
        record = ws.require_memory(args["supersedes"])
        purpose, content = "supersede", {**record.content, "title": ""}
    elif "candidate" in args:
        candidate = inbox.require(ws, args["candidate"])
        purpose = "accept"
        content = {"type": candidate.type, "title": candidate.title, "summary": candidate.text}
        content["files"] = candidate.files
    else:
        purpose = "add"
    return piece(
        "editor",
        purpose=purpose,
        record=record,
        candidate=candidate,
        content=content,
        own_fields=_OWN_FIELDS,
        guard=guards.modes(ws.store).get(record.id, "off") if record else "off",
    )


def add(ws: Workspace, args: Arguments) -> Json:
    fields, seen = _content(args), _others_seen(args)
    supersedes = []
    if "supersedes" in args:
        supersedes = [ws.require_memory(args["supersedes"]).id]
        seen[supersedes[0]] = args.get("seen", "")
    with _explaining_refusals(ws, args):
        if "candidate" in args:
            options = {"type": args["type"], "visibility": args.get("visibility")}
            saved = inbox.accept(ws, args["candidate"], fields, seen=seen, **options)
        else:
            draft = adding.new_draft(
                ws,
                args["type"],
                {field: value for field, value in fields.items() if value},
                visibility=args.get("visibility"),
                supersedes=supersedes,
                seen=seen,
            )
            saved = adding.add(ws, draft)
    return notices.saved(saved, "Added" if saved.outcome == "created" else "Updated the existing")


def edit(ws: Workspace, args: Arguments) -> Json:
    """The form sends only the fields that were changed."""
    wanted = update.Edit(
        _content(args), args.get("visibility"), args.get("guard"), args.get("restore", False)
    )
    _require_guard_as_seen(ws, args)
    with _explaining_refusals(ws, args):
        seen = _seen(ws, args)
        saved = update.edit(ws, args["id"], wanted, seen=seen, others_seen=_others_seen(args))
    return notices.saved(saved, "Saved")


def purge(ws: Workspace, args: Arguments) -> Json:
    with _explaining_refusals(ws, args, may_overwrite=False):
        record = update.purge(ws, ws.require_memory(args["id"]).id, seen=args["seen"])
    return piece("notices/purged", id=record.id, note=update.after_purge(ws, record))


def _content(args: Arguments) -> Json:
    return {field: args[field] for field in _FIELDS if field in args}


def _seen(ws: Workspace, args: Arguments) -> str | None:
    """In place of `seen`, a caller may give the `hash` of the content that it saw."""
    if "seen" in args or not args.get("hash"):
        return args.get("seen")
    record = ws.require_memory(args["id"])
    if record.hash != args["hash"]:
        raise Outdated(record)
    return fingerprint(record)


def _require_guard_as_seen(ws: Workspace, args: Arguments) -> None:
    """A guard is the person's own, and no part of the memory's revision."""
    if "guardSeen" not in args:
        return
    mode = guards.modes(ws.store).get(ws.require_memory(args["id"]).id, "off")
    if mode not in (args["guardSeen"], args.get("guard")):
        raise invalid(f"its guard became `{mode}` after you opened it. Close this, and edit again.")


def _others_seen(args: Arguments) -> dict[str, str]:
    """The memory with the same title, once the person has agreed to rewrite it."""
    if "rewrite" not in args:
        return {}
    return {args["rewrite"]: args.get("rewriteSeen", "")}


@contextmanager
def _explaining_refusals(
    ws: Workspace, args: Arguments, *, may_overwrite: bool = True
) -> Iterator[None]:
    try:
        yield
    except TitleInUse as error:
        raise _title_in_use(error, error.proposed, args) from error
    except Outdated as error:
        if error.current.id == args.get("rewrite"):
            raise _title_in_use(error, _content(args), args) from error
        replacement = update.replacement(ws, error.current)
        stored = (replacement or error.current).content
        typed = _content(args)
        raise Explained(
            error,
            "refusals/outdated_form",
            record=error.current,
            replacement=replacement,
            unseen=changes.since(ws, error.current, args.get("seen", "")),
            sides=changes.side_by_side([dict(stored), {**stored, **typed}]) if typed else None,
            is_edit="id" in args,
            may_overwrite=may_overwrite,
        ) from error


def _title_in_use(error: TitleInUse | Outdated, proposed: Json, args: Arguments) -> Explained:
    sides = changes.side_by_side([dict(error.current.content), proposed])
    values = {"record": error.current, "sides": sides, "seen": args.get("seen")}
    return Explained(error, "refusals/title_in_use", **values)


_SAVE = (
    *(Param(field, _PARAM_KINDS[CONTENT_FIELDS[field]]) for field in _FIELDS),
    *map(Param, ("visibility", "rewrite", "rewriteSeen")),
    SEEN,
)
CALLS = {
    "editor": Call(form, tuple(map(Param, ("id", "supersedes", "candidate")))),
    "add": Call(
        add, (Param("type", required=True), Param("supersedes"), Param("candidate"), *_SAVE)
    ),
    "edit": Call(
        edit, (ID, *map(Param, ("hash", "guard", "guardSeen")), Param("restore", "boolean"), *_SAVE)
    ),
    "purge": Call(purge, (ID, Param("seen", required=True))),
}
