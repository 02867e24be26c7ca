"""Changing a memory that exists: its text, its status, its pin, or whether it exists at all."""

from pm_memory.base.memory import Json, Record, identity, parse_choice
from pm_memory.core.freshness.check import FreshnessChecker
from pm_memory.core.memories import save
from pm_memory.core.memories.draft import Draft, prepare
from pm_memory.core.memories.save import Saved
from pm_memory.errors import PmError, invalid
from pm_memory.store import guards, state
from pm_memory.store.graph import erase
from pm_memory.store.log.ops import PURGE
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, writing

ACTIONS = ("edit", "resolve", "retire", "restore", "confirm", "pin", "unpin")
_STATUS_AFTER = {"resolve": "resolved", "retire": "retired", "restore": "current"}


class Outdated(PmError):
    """A change was refused, since the memory is no longer as its author saw it."""

    def __init__(self, current: Record) -> None:
        message = f"{current.id} changed after you opened it. Read it, then repeat the change."
        super().__init__("MEMORY_PREDECESSOR_HASH_MISMATCH", message)
        self.current = current


def require_unchanged(record: Record, seen: str | None) -> None:
    """`seen` is the revision that a person looked at, if they say."""
    if seen is not None and seen != record.revision:
        raise Outdated(record)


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
    with writing(ws, ws.store_for(ws.require_memory(reference).visibility)) as writer:
        old = ws.require(reference)  # again, now that nobody else can change it
        require_unchanged(old, seen)
        registers = _registers(ws, writer, old, action, changes)
        redactions = tuple(dict.fromkeys(writer.clean.kinds))
        if not registers:
            return Saved(old, "unchanged", redactions=redactions)
        new = ws.require(writer.append("memory", [old.id], old.visibility, action, registers))
        if action == "restore" and new.status != "current":
            raise invalid(f"{old.id} lost to another successor. Choose it with `pm resolve`.")
    was = old.status if action == "restore" else None
    return Saved(new, "updated", was, redactions=redactions)


def _registers(ws: Workspace, writer: Writer, old: Record, action: str, changes: Json) -> Json:
    if action == "resolve" and not old.traits.resolvable:
        raise invalid(f"only a question, todo or bug note can be resolved. Retire a {old.type}.")
    if status := _STATUS_AFTER.get(action):
        return {} if old.status == status else {"status": status}
    if action in ("pin", "unpin"):
        return {} if old.pinned == (action == "pin") else {"pinned": action == "pin"}
    content = {**old.content, **_followed(ws, old)}
    if action == "confirm":
        return _confirmed(ws, old, content)
    content = _edited(ws, writer.clean, old, content, changes)
    if content == old.content and not old.conflicts:
        return {}
    twin = state.owner(writer.db, "memory", old.visibility, identity(content, old.visibility))
    if twin not in (None, old.id):
        raise invalid(f"{twin} already has that title. Edit it instead, or choose another title.")
    return save.revision(ws, content, old.visibility)


def _followed(ws: Workspace, old: Record) -> Json:
    """The fields that name files, with moved files under their new names."""
    moved = dict(zip(old.files, FreshnessChecker(ws).current_files(old), strict=True))
    fields = (field for field in ("files", "appliesTo") if field in old.content)
    return {field: [moved.get(name, name) for name in old.content[field]] for field in fields}


def _confirmed(ws: Workspace, old: Record, content: Json) -> Json:
    if content.get("exitCode"):  # the person vouches that the command works again
        content |= {"exitCode": 0, "evidence": "claimed"}
    registers = save.revision(ws, content, old.visibility)
    if content != old.content:
        return registers
    return {} if registers["anchors"] == old.anchors else {"anchors": registers["anchors"]}


def _edited(ws: Workspace, clean: Cleaner, old: Record, content: Json, changes: Json) -> Json:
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
    return {field: value for field, value in content.items() if value != []}


def share(ws: Workspace, reference: str, visibility: str) -> Saved:
    """Visibility never changes: this saves a copy with the new one, then retires the old."""
    old = ws.require_memory(reference)
    content = {field: value for field, value in old.content.items() if field != "conversation"}
    saved = save.save(ws, Draft(content, visibility))
    if saved.record.id == old.id:
        return saved
    record = update(ws, saved.record.id, "pin").record if old.pinned else saved.record
    if (mode := guards.modes(ws.store).get(old.id)) and record.visibility != "global":
        guard(ws, record.id, mode)
    update(ws, old.id, "retire")
    syncs = " and still syncs" if old.visibility == "team" else ""
    note = f"retired {old.id}, which keeps its text{syncs} until `pm forget {old.id} --purge`"
    return saved._replace(record=record, notes=(note,))


def purge(ws: Workspace, reference: str) -> Record:
    """Erase every revision of a memory from every file, leaving only a tombstone."""
    record = ws.require(reference)
    with writing(ws, ws.store_for(record.visibility)) as writer:
        if record.type == "entity":
            erase.purge_entity(writer, record.id, record.title)
        else:
            writer.append(PURGE, [record.id], record.visibility, "purge", {})
    return record


def guard(ws: Workspace, reference: str, mode: str) -> Saved:
    """Make this person's edits under a rule always ask or be denied, or stop doing so."""
    mode = parse_choice("guard", mode, guards.MODES)
    record = ws.require_memory(reference)
    if mode != "off" and (not record.files or record.visibility == "global"):
        raise invalid("a guard needs a memory of this project that names files. Add some first.")
    with writing(ws, ws.store) as writer:
        names = state.known_as(writer.db, [record.id])
        ids = [id for name in names if (id := state.owner(writer.db, "guard", "private", name))]
        content = {"memory": record.id, "mode": mode}
        writer.append("guard", ids, "private", "guard", {"key": record.id, "content": content})
    return Saved(record, "updated", notes=(f"guard: {mode}",))
