"""Saving a memory: new, as a revision of the same one, or not at all if nothing differs."""

import json
from typing import Literal, NamedTuple, cast

from pm_memory import model
from pm_memory.errors import PmError, invalid
from pm_memory.freshness import anchors, branches
from pm_memory.freshness.code import has_new_recipe
from pm_memory.freshness.history import History
from pm_memory.git import GitError
from pm_memory.memories import render
from pm_memory.memories.draft import Draft, prepare, quoted_memory, repeats
from pm_memory.memory_types import TASK_SUMMARY
from pm_memory.model import Anchors, Fields, Json, Record, Source, identity
from pm_memory.redact.spans import describe_redactions
from pm_memory.store import branch_work, memories, state
from pm_memory.store.branch_work import Checkout, Work, presence
from pm_memory.store.db import Database
from pm_memory.store.log import ON_BRANCHES, payload
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, require_writable, writing

# What a new revision keeps of the last when the save does not mention it.
_KEPT = ("title", "summary", "when", "topic", "severity", "appliesTo", "files", "check")
TITLE_IN_USE = "already has that title. Edit it instead, or choose another title."


class Saved(NamedTuple):
    record: Record
    outcome: Literal["created", "updated", "unchanged"]
    was: str | None = None  # its status before, if the save made it current again
    superseded: tuple[str, ...] = ()
    redactions: tuple[str, ...] = ()
    similar: tuple[Record, ...] = ()
    extras: tuple[Record, ...] = ()
    notes: tuple[str, ...] = ()  # side effects that the caller may not expect

    def remarks(self) -> list[str]:
        """Everything that the caller should be told beside the outcome."""
        remarks = []
        if self.superseded:
            remarks.append(f"superseded {', '.join(self.superseded)}")
        if self.extras:
            ids = ", ".join(todo.id for todo in self.extras)
            remarks.append(f"{self.extras[0].visibility} todos {ids}")
        if self.redactions:
            remarks.append(describe_redactions(self.redactions))
        anchored = self.record.anchors.get("files", ())
        absent = [anchor["path"] for anchor in anchored if anchor.keys() == {"path"}]
        if absent and self.outcome != "unchanged" and self.record.type != TASK_SUMMARY.name:
            remarks.append(f"no such file yet: {render.inline(', '.join(absent), 200)}")
        return [*remarks, *self.notes]

    def as_json(self) -> Json:
        return {
            "outcome": self.outcome,
            "id": self.record.id,
            "memory": self.record.as_json(),
            "was": self.was,
            "superseded": list(self.superseded),
            "redactions": list(self.redactions),
            "notes": list(self.notes),
            "similar": [{"id": other.id, "title": other.title} for other in self.similar],
        }


def save(ws: Workspace, draft: Draft, *extras: Draft) -> Saved:
    """Save a memory, and any `extras` of the same store, in one transaction."""
    require_writable(ws)
    clean = Cleaner()
    draft, *others = (prepare(ws, each, clean) for each in (draft, *extras))
    with writing(ws, ws.store_for(str(draft.visibility)), clean) as writer:
        saved = apply(ws, writer, draft)
        added = tuple(apply(ws, writer, other).record for other in others)
    return saved._replace(redactions=tuple(dict.fromkeys(clean.kinds)), extras=added)


def apply(ws: Workspace, writer: Writer, draft: Draft) -> Saved:
    """Save a prepared draft inside the caller's transaction."""
    replaced = [_supersedable(ws, draft, reference) for reference in draft.supersedes]
    quoted = None if replaced else quoted_memory(ws, draft.content)
    if quoted:
        return Saved(quoted, "unchanged")
    db, visibility = writer.db, str(draft.visibility)
    same = twin(db, draft.content, visibility) or _retired_elsewhere(db, draft.content, visibility)
    saved = _write(ws, writer, draft, same or memories.get(db, draft.revises or ""))
    done = [old for old in replaced if _supersede(ws, writer, draft, old, saved.record)]
    notes = list(saved.notes)
    for old in done:
        if old.pinned and not saved.record.pinned:
            notes.append(f"{old.id} was pinned, and this is not")
        if old.id in memories.guard_modes(db):
            notes.append(f"the guard on {old.id} has ended")
        notes += ending_notes(ws.require(old.id))
    return saved._replace(superseded=tuple(old.id for old in done), notes=tuple(notes))


def twin(db: Database, content: Fields, visibility: str) -> Record | None:
    """The stored memory, of any status, that this content would be a revision of."""
    id = state.owner(db, "memory", visibility, identity(content, visibility))
    return memories.get(db, id) if id else None


def _supersede(ws: Workspace, writer: Writer, draft: Draft, old: Record, successor: Record) -> bool:
    already = old.status == "superseded" and old.superseded_by == successor.id and not old.conflicts
    widens = draft.supersedes_everywhere and bool(old.endings)
    if old.id == successor.id or (already and not widens):
        return False
    mark = {"status": "superseded", "by": successor.id}
    if not draft.supersedes_everywhere:
        mark |= reach_of(ws, old, successor)
    writer.append("memory", [old.id], old.visibility, "supersede", mark)
    return True


def revision(ws: Workspace, draft: Draft, old: Record | None = None) -> Json:
    """The registers that give a memory this content. `old` is what it was before, if anything."""
    content, visibility = model.without_empty(draft.content), str(draft.visibility)
    anchored: Anchors = {}
    if visibility != "global":
        anchored = anchors.after_edit(ws, old, content) if old else anchors.take(ws, content)
        source = cast(Source, draft.source)
        anchored |= anchors.of_source(ws, content, source, supersedes=bool(draft.supersedes))
    return {"key": identity(content, visibility), "content": content, "anchors": anchored}


def _write(ws: Workspace, writer: Writer, draft: Draft, old: Record | None) -> Saved:
    visibility = str(draft.visibility)
    content = _merged(old, draft.content) if old else draft.content
    registers: Json = {}
    if not old or model.content_hash(content) != old.hash:
        if old and draft.seen is not None:
            if old.id not in draft.seen:
                raise TitleInUse(old, content)
            require_unchanged(old, draft.seen[old.id])
        registers = revision(ws, draft._replace(content=content), old)
    if old and draft.content.get("exitCode") == 0 and has_new_recipe(ws, old):
        registers["anchors"] = anchors.on_confirming(ws, old, content)
    if draft.copy_of and visibility != "global":
        kept = anchors.after_edit(ws, draft.copy_of, content)
        registers["anchors"] = kept | anchors.of_source(ws, content, None, supersedes=False)
    was = old.status if old and old.status != "current" and draft.revives else None
    if not old or was:
        registers["status"] = "current"
    if old and not registers:
        return Saved(old, "unchanged")
    ids, action = ([old.id], _action(registers)) if old else ([], "create")
    id = writer.append("memory", ids, visibility, action, registers, draft.source)
    record = memories.get(writer.db, id)
    assert record is not None
    if not old:
        return Saved(record, "created")
    if record.status != "current":  # it has lost to a rival successor
        was = None
    has_lost_reasoning = "reasoning" in old.content and "reasoning" not in content
    notes = ("the old reasoning is now in its history only",) if has_lost_reasoning else ()
    return Saved(record, "updated", was, notes=notes)


def _action(registers: Json) -> str:
    if "content" in registers:
        return "edit"
    return "restore" if "status" in registers else "confirm"


def _merged(old: Record, given: Json) -> Json:
    content = {**{field: value for field, value in old.content.items() if field in _KEPT}, **given}
    if model.normalise(content.get("title", "")) == model.normalise(old.content.get("title", "")):
        content |= {key: value for key, value in old.content.items() if key == "title"}
    if "summary" not in given or repeats(old, given["summary"]):
        # It says the same, so its reasons and the rest still hold.
        content = {**old.content, **content}
        if old.summary:
            content["summary"] = old.summary
    if "command" in old.content:
        # A claim or a declaration does not undo what is already known about a command.
        known: Fields = old.content
        agrees = given.get("exitCode") == known.get("exitCode")
        if "exitCode" not in given or (agrees and known.get("evidence") == "observed"):
            content |= {field: known[field] for field in ("exitCode", "evidence") if field in known}
    return model.without_empty(content)


def _supersedable(ws: Workspace, draft: Draft, reference: str) -> Record:
    old = ws.require_memory(reference)
    require_unchanged(old, (draft.seen or {}).get(old.id))
    if old.visibility != draft.visibility:
        raise invalid(
            f"{old.id} is {old.visibility}, and a {draft.visibility} memory cannot supersede it. "
            "Save with the same visibility, or retire it."
        )
    return old


class Outdated(PmError):
    """A change was refused, since the memory is no longer as its author saw it."""

    def __init__(self, current: Record) -> None:
        message = f"{current.id} changed after you opened it. Read it, then repeat the change."
        super().__init__("MEMORY_PREDECESSOR_HASH_MISMATCH", message)
        self.current = current


class TitleInUse(PmError):
    """A save was refused, since it would rewrite a memory that its author has not seen."""

    def __init__(self, current: Record, proposed: Json) -> None:
        super().__init__("INVALID_ARGUMENT", f"{current.id} {TITLE_IN_USE}")
        self.current = current
        self.proposed = proposed  # the content that the save would have given it


def fingerprint(record: Record) -> str:
    """A memory's revision, with what can change while its revision does not.

    A change from another clone may be older than the revision, and still alter the memory's text
    or status, or add a conflict.
    """
    stored_hash = (record.freshness and record.freshness.stored_hash) or record.hash
    state = [stored_hash, record.status, record.pinned, record.superseded_by, record.conflicts]
    return f"{record.revision}.{model.digest(state)[:12]}"


def revision_in(seen: str) -> str:
    return seen.partition(".")[0]


def require_unchanged(record: Record, seen: str | None) -> None:
    """`seen` is the fingerprint or the revision of what a person looked at, if they say.

    Call this inside the transaction that makes the change.
    """
    if seen not in (None, fingerprint(record), record.revision):
        raise Outdated(record)


_MAX_ENDINGS = 10


def reach_of(ws: Workspace, old: Record, successor: Record | None = None) -> Json:
    """What to add to the registers that end `old`. Nothing, if that holds everywhere at once.

    An agent's word holds only with its branch. A person's holds everywhere, unless the successor
    or `old` is about code that the branch has changed.
    """
    if not ws.caller.is_a_person:
        return _limited(ws, old, successor)
    return _limited(ws, old, successor, only_with_code=True) if successor else {}


def reach_of_import(ws: Workspace, old: Record, successor: Record | None = None) -> Json:
    """The same for an import, which ends a memory because of what a file says."""
    history = History(ws)
    link = branches.link_of(history, old)
    if link and branches.is_dropped(history, old):
        return _limited(ws, old, successor, link=link.as_json())
    if link and not successor:
        return {}  # the file says it as before, and only the way of splitting it has changed
    return _limited(ws, old, successor, only_with_code=True)


def ending_notes(ended: Record) -> list[str]:
    """What to tell whoever has just ended a memory."""
    if not ended.endings:
        return []
    return [
        f"{ended.id} stays in force on other branches until this one is merged "
        f"(the user can run `pm edit {ended.id} --everywhere`)"
    ]


def _retired_elsewhere(db: Database, content: Json, visibility: str) -> Record | None:
    """The same memory, if it was retired on a branch and is still in force here.

    A retired memory gives up its key, so saving it again here would make a second one.
    """
    key = identity(content, visibility)
    # The `+` keeps SQLite on the few with this status, and off the index of all of one type.
    clause = f"WHERE m.status = '{memories.ENDED_ON_A_BRANCH}' AND +m.type = ?"
    query = f"SELECT id, {memories.CONTENT} FROM memories m {clause}"
    for id, stored in db.execute(query, (content["type"],)):
        if identity(json.loads(stored), visibility) == key:
            record = memories.get(db, id)
            if record and record.status == "current" and record.visibility == visibility:
                return record
    return None


def _limited(
    ws: Workspace,
    old: Record,
    successor: Record | None,
    *,
    only_with_code: bool = False,
    link: Json | None = None,
) -> Json:
    is_in_force_somewhere = old.status == "current" or bool(old.endings)
    checkout = Checkout.of(ws) if is_in_force_somewhere and old.visibility != "global" else None
    if not checkout or _was_made_on(ws, old, checkout):
        return {}
    about = []
    for record in filter(None, (old, successor)):
        about += record.files
        if record.source.get("kind") == "import" and "path" in record.source:
            about.append(record.source["path"])
    try:
        if only_with_code and not checkout.changes_any(about):
            return {}
        described = checkout.work([] if link else about, any_uncommitted=not link)
    except GitError:  # without git's word, the careful choice is to leave other checkouts alone
        described = Work(checkout.branch, checkout.commit)
    ending = described.as_json()
    if successor:
        ending["by"] = successor.id
    if link:
        ending["link"] = link
    return {ON_BRANCHES: [*old.endings, ending][-_MAX_ENDINGS:]}


def _was_made_on(ws: Workspace, old: Record, checkout: Checkout) -> bool:
    """What a branch both made and ended was never another checkout's rule."""
    item = state.load(ws.store, old.id)
    if not item or not checkout.branch or not checkout.trunk_tips or model.source_path(old.source):
        return False  # an imported rule may have been in the trunk's file long before
    first = item.first
    if first.source.get("branch") != checkout.branch:
        return False
    # A long-lived branch, or a name that is used again, may have been merged since.
    anchored = payload(first).get("anchors", {}).get("work")
    made = branch_work.from_json(anchored) or branch_work.from_json(first.source)
    return made is not None and presence(ws, made, checkout.trunk_tips[0]) != "here"
