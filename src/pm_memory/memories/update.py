"""Changing a memory that exists: its text, its status, its pin, or whether it exists at all."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from pm_memory import model
from pm_memory.errors import PmError, invalid
from pm_memory.freshness import anchors
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.memories import render, save
from pm_memory.memories.adding import with_matches
from pm_memory.memories.draft import Draft, prepare
from pm_memory.memories.save import Saved, ending_notes, reach_of, require_unchanged
from pm_memory.model import VISIBILITIES, Fields, Json, Record, parse_choice
from pm_memory.store import memories, oplog, state
from pm_memory.store.log import PURGE
from pm_memory.store.log_writer import purge_entity
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, writing

ACTIONS = ("edit", "resolve", "retire", "restore", "confirm", "pin", "unpin")
_STATUS_AFTER = {"resolve": "resolved", "retire": "retired", "restore": "current"}
_NO_GUARD = "a guard needs a memory of this project that names files or has a check."


class Edit(NamedTuple):
    """All that one form can change about a memory."""

    changes: Json  # the content fields to replace
    visibility: str | None = None
    guard: str | None = None
    restore: bool = False


def update(
    ws: Workspace,
    reference: str,
    action: str,
    changes: Json | None = None,
    *,
    seen: str | None = None,
) -> Saved:
    """Apply one of ACTIONS. `changes` holds the content fields that an edit replaces."""
    action = parse_choice("action", action, ACTIONS)
    changes = {field: value for field, value in (changes or {}).items() if value is not None}
    if changes and action != "edit":
        raise invalid(f"`{next(iter(changes))}` goes with the action `edit` only.")
    if action == "edit" and not changes:
        raise PmError("FIELD_REQUIRED", "an edit needs a `title`, `summary`, `files` or `when`.")
    with _changing(ws, reference, seen) as (writer, old):
        return _apply(ws, writer, old, action, changes)


def edit(
    ws: Workspace,
    reference: str,
    wanted: Edit,
    *,
    seen: str | None = None,
    others_seen: dict[str, str] | None = None,
) -> Saved:
    """Make all of an edit or none of it. `others_seen` is as `Draft.seen`, for a move."""
    with _changing(ws, reference, seen) as (writer, old):
        visibility = parse_choice("visibility", wanted.visibility or old.visibility, VISIBILITIES)
        saved = Saved(old, "unchanged")
        if visibility != old.visibility:
            if wanted.guard not in (None, "off") and "global" in (visibility, old.visibility):
                raise invalid(_NO_GUARD)
            # The new text goes to the copy alone: the old memory may be one that syncs.
            saved = _move(ws, writer, old, wanted._replace(visibility=visibility), others_seen)
        else:
            if wanted.changes:
                saved = _apply(ws, writer, old, "edit", wanted.changes)
            if wanted.restore and old.status != "current":
                restored = _apply(ws, writer, saved.record, "restore", {})
                saved = restored._replace(notes=saved.notes)
        if wanted.guard and _set_guard(writer, saved.record, wanted.guard):
            notes = (*saved.notes, f"guard: {wanted.guard}")
            saved = saved._replace(outcome="updated", notes=notes)
    return with_matches(ws, saved) if "check" in wanted.changes else saved


@contextmanager
def _changing(ws: Workspace, reference: str, seen: str | None) -> Iterator[tuple[Writer, Record]]:
    """A transaction, and the memory as it stands now that nobody else can change it."""
    with writing(ws, ws.store_for(ws.require_memory(reference).visibility)) as writer:
        record = ws.require(reference)
        require_unchanged(record, seen)
        yield writer, record


def _apply(ws: Workspace, writer: Writer, old: Record, action: str, changes: Json) -> Saved:
    registers = _registers(ws, writer, old, action, changes)
    redactions = tuple(dict.fromkeys(writer.clean.kinds))
    if not registers:
        return Saved(old, "unchanged", redactions=redactions)
    new = ws.require(writer.append("memory", [old.id], old.visibility, action, registers))
    if action == "restore" and new.status != "current":
        raise invalid(f"{old.id} lost to another successor. Choose it with `pm resolve`.")
    was = old.status if action == "restore" and old.status != "current" else None
    notes = []
    if action == "retire":
        notes += [*ending_notes(new), *predecessor_notes(ws, old)]
    successor = replacement(ws, old) if action == "restore" and old.superseded_by else None
    if successor:
        notes.append(
            f'"{render.inline(successor.title, 80)}", which replaced it, is still current too: '
            f"if that is wrong, retire it (`pm forget {successor.id}`)"
        )
    if action == "confirm":
        notes += _overruled(ws, old)
    if old.conflicts and not new.conflicts:
        notes.append("this ends its conflict, and the other version is now in its history only")
    return Saved(new, "updated", was, redactions=redactions, notes=tuple(notes))


def predecessor_notes(ws: Workspace, ended: Record) -> list[str]:
    """For when a successor goes. What it replaced may be right, or may be outdated as well."""
    return [
        f'{old.id} ("{render.inline(old.title, 80)}"), which it replaced, stays superseded: '
        f"if that is right after all, run `pm edit {old.id} --restore`"
        for old in memories.superseded_by(ws.store_for(ended.visibility), ended.id)
        if ended.status == "current"
    ]


def _registers(ws: Workspace, writer: Writer, old: Record, action: str, changes: Json) -> Json:
    if action == "resolve" and not old.traits.resolvable:
        retire = f"To end a {old.type}, retire it (`pm forget {old.id}`), or supersede it."
        raise invalid(f"only a question, todo or bug note can be resolved. {retire}")
    if action in _STATUS_AFTER:
        return _with_status(ws, old, _STATUS_AFTER[action])
    if action in ("pin", "unpin"):
        return {} if old.pinned == (action == "pin") else {"pinned": action == "pin"}
    content: Json = dict(old.content)  # with moved files under their new names
    moved = dict(zip(old.files, FreshnessChecker(ws).current_files(old), strict=True))
    for field in content.keys() & {"files", "appliesTo"}:
        content[field] = [moved.get(name, name) for name in content[field]]
    if action == "confirm":
        return _confirmed(ws, old, content)
    content = _edited(ws, writer.clean, old, content, changes)
    if not anchors.is_confirmation(old.content, content):  # its anchors keep the old names
        content = _edited(ws, writer.clean, old, old.content, changes)
    if content == old.content and not old.conflicts:
        return {}
    twin = save.twin(writer.db, content, old.visibility)
    if twin and twin.id != old.id:
        raise invalid(f"{twin.id} {save.TITLE_IN_USE}")
    return save.revision(ws, Draft(content, old.visibility), old)


def _with_status(ws: Workspace, old: Record, status: str) -> Json:
    """A memory that was ended on a branch has no one status, so setting any is a change."""
    reach = reach_of(ws, old) if status == "retired" else {}
    if old.status == status and (reach or not old.endings):
        return {}
    return {"status": status, **reach}


def end_everywhere(ws: Workspace, reference: str) -> Saved:
    """Make a supersession or retirement that holds only with a branch's work hold everywhere."""
    with _changing(ws, reference, None) as (writer, old):
        if not old.endings:
            if old.status == "current":
                raise invalid(f"{old.id} was not superseded or retired on any branch.")
            return Saved(old, "unchanged")
        successor = old.superseded_by or old.endings[-1].get("by")
        action, mark = "retire", {"status": "retired"}
        if successor:
            action, mark = "supersede", {"status": "superseded", "by": successor}
        id = writer.append("memory", [old.id], old.visibility, action, mark)
        return Saved(ws.require(id), "updated", notes=("this now holds on every branch",))


def _confirmed(ws: Workspace, old: Record, content: Json) -> Json:
    registers = save.revision(ws, Draft(content, old.visibility))
    if old.visibility != "global":
        registers["anchors"] = anchors.on_confirming(ws, old, content)
    if content != old.content:
        _require_no_conflict(old)  # new content would choose this version for everyone
        return registers
    return {} if registers["anchors"] == old.anchors else {"anchors": registers["anchors"]}


def _overruled(ws: Workspace, old: Record) -> list[str]:
    """A confirmation clears a warning even where the code plainly disagrees with the text."""
    if old.content.get("exitCode"):
        return ["it stays saved as failing: run it, and save it again if it passes"]
    freshness = FreshnessChecker(ws).annotate(old).freshness
    if not freshness or freshness.state != "stale" or "command" in old.content:
        return []
    return [f"it was stale ({render.inline(freshness.detail, 200)}): edit it if its text is wrong"]


def _require_no_conflict(record: Record) -> None:
    if record.conflicts and record.status == "current":
        raise invalid(f"{record.id} has another version. Choose one first: see `pm conflicts`.")


def _edited(ws: Workspace, clean: Cleaner, old: Record, content: Fields, changes: Json) -> Json:
    if isinstance(changes.get("check"), dict):  # its lists are replaced one by one
        lists = zip(model.CHECK_FIELDS, map(list, old.check or ()), strict=False)
        changes = {**changes, "check": dict(lists) | changes["check"]}
    # Only what changes is checked: the rest was stored once, perhaps by another version.
    base: Json = {field: content[field] for field in ("type", "command") if field in content}
    given = prepare(ws, Draft({**base, "summary": "…", **changes}, old.visibility), clean).content
    replaced = set(changes)
    if "appliesTo" in changes:
        replaced.add("files")
    if "title" in changes:
        replaced.add("task")
    content = {field: value for field, value in content.items() if field not in replaced}
    content |= {field: given[field] for field in replaced if given.get(field, []) != []}
    if "files" in changes and "appliesTo" in content and "appliesTo" not in changes:
        kept = [target for target in old.content["appliesTo"] if target not in old.files]
        content["appliesTo"] = [*kept, *content.get("files", ())]
    return model.without_empty(content)


def share(ws: Workspace, reference: str, visibility: str) -> Saved:
    return edit(ws, reference, Edit({}, visibility))


def _move(
    ws: Workspace, writer: Writer, old: Record, wanted: Edit, others_seen: dict[str, str] | None
) -> Saved:
    """Visibility never changes: this saves a copy with the new one, then retires the old."""
    _require_no_conflict(old)
    changes, visibility = wanted.changes, str(wanted.visibility)
    content = _edited(ws, writer.clean, old, old.content, changes) if changes else dict(old.content)
    content.pop("conversation", None)
    draft = Draft(content, visibility, seen=others_seen)
    if not anchors.is_confirmation(old.content, content):
        draft = draft._replace(copy_of=old)  # what was out of date stays so
    draft = prepare(ws, draft, writer.clean)
    with ExitStack() as stack:
        target = writer
        if ws.store_for(visibility) is not writer.db:
            # This commits first, so that a crash leaves two copies rather than none.
            target = stack.enter_context(writing(ws, ws.store_for(visibility), writer.clean))
        saved = save.apply(ws, target, draft)
        if saved.record.id == old.id:
            return saved
        record = saved.record
        if old.pinned:
            record = _apply(ws, target, record, "pin", {}).record
        mode = memories.guard_modes(ws.store).get(old.id)
        if mode and (record.files or record.check) and visibility != "global":
            _set_guard(target, record, mode)
    ending = _with_status(ws, old, "retired")
    if ending:
        writer.append("memory", [old.id], old.visibility, "retire", ending, {"movedTo": visibility})
    left = predecessor_notes(ws, old)
    was_sent = oplog.any_was_sent(writer.db, oplog.about(writer.db, [old.id]))
    syncs = " and still syncs" if was_sent else ""
    note = f"retired {old.id}, which keeps its text{syncs} until `pm forget {old.id} --purge`"
    redactions = tuple(dict.fromkeys(writer.clean.kinds))
    return saved._replace(record=record, redactions=redactions, notes=(note, *left))


def replacement(ws: Workspace, record: Record) -> Record | None:
    """The current memory that took this one's place: a successor, or a copy made by a move."""
    passed = set()
    while record.status != "current" and record.id not in passed:
        passed.add(record.id)
        copies = (save.twin(db, record.content, v) for db in ws.stores() for v in VISIBILITIES)
        current = (copy for copy in copies if copy and copy.status == "current")
        record = ws.find(record.superseded_by or "") or next(current, record)
    return record if passed and record.status == "current" else None


def purge(ws: Workspace, reference: str, *, seen: str | None = None) -> Record:
    """Erase every revision of a memory from every file, leaving only a tombstone."""
    with writing(ws, ws.store_for(ws.require(reference).visibility)) as writer:
        record = ws.require(reference)
        require_unchanged(record, seen)
        if record.type == "entity":
            purge_entity(writer, record.id, record.title)
        else:
            writer.append(PURGE, [record.id], record.visibility, "purge", {})
    return record


def after_purge(ws: Workspace, record: Record) -> str:
    """Where the text of a purged memory may still be."""
    left = "".join(f" {note}." for note in predecessor_notes(ws, record))
    has_remote = ws.store.meta("last_sync") or ws.settings.get("sync.remote")
    if record.visibility != "team" or not has_remote:
        return f"Exports made earlier still hold the text.{left}"
    return (
        "Run `pm sync`, with each remote that you have used, to erase it from the other stores. "
        "The remote's history, its backups and earlier exports may still hold the text: "
        f"if it was a secret, change the secret.{left}"
    )


def _set_guard(writer: Writer, record: Record, mode: str) -> bool:
    """Returns whether anything was written."""
    mode = parse_choice("guard", mode, memories.GUARD_MODES)
    if mode != "off" and (not (record.files or record.check) or record.visibility == "global"):
        raise invalid(_NO_GUARD)
    if record.visibility == "global":
        return False
    names = state.known_as(writer.db, [record.id])
    owners = [state.owner(writer.db, "guard", "private", name) for name in names]
    registers = {"key": record.id, "content": {"memory": record.id, "mode": mode}}
    writer.append("guard", [id for id in owners if id], "private", "guard", registers)
    return True
