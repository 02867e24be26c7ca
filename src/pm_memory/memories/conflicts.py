"""What was changed in two places at once, and choosing one version for everyone."""

from typing import NamedTuple

from pm_memory.errors import PmError, invalid
from pm_memory.model import (
    CONTENT_FIELDS,
    MAIN_FIELDS,
    MAX_TITLE,
    MIN_PREFIX,
    Fields,
    Json,
    Record,
    as_text,
    clip,
    digest,
    main_texts,
)
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import memories, memory_rows, state
from pm_memory.store.db import Database
from pm_memory.store.graph_tables import readable
from pm_memory.store.log import TEXT, Item, Op, payload
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Writer, writing

SUCCESSORS = "successors"  # the kind of conflict in which two memories replaced the same one
# The `+` keeps SQLite on the small index of rivals, and off the one of all current memories.
_WINNERS = "m.rivals IS NOT NULL AND m.rivals != '[]' AND +m.status = 'current'"


class Rival(NamedTuple):
    """One of the versions that are in conflict."""

    content: Fields
    revision: str
    author: str
    at: str
    status: str | None = None  # set where one person ended the memory while another edited it
    id: str | None = None  # set for a rival successor, which is a memory of its own

    @property
    def ends_the_memory(self) -> bool:
        return self.status not in (None, "current")

    def as_json(self) -> Json:
        data = {**self.content, "revision": self.revision, "author": self.author, "at": self.at}
        if self.status:
            data["status"] = self.status
        if self.id:
            data["id"] = self.id
        return data


class Conflict(NamedTuple):
    id: str
    kind: str  # SUCCESSORS, or the kind of the item that was edited, such as `memory`
    title: str
    versions: list[Rival]  # the first is the one in force

    @property
    def fingerprint(self) -> str:
        """Changes when a version comes or goes."""
        return digest([version.revision for version in self.versions])[:16]

    def as_json(self) -> Json:
        versions = [version.as_json() for version in self.versions]
        return {"id": self.id, "kind": self.kind, "title": self.title, "versions": versions}


class Kept(NamedTuple):
    conflict: Conflict
    version: Rival
    revisions: list[str]  # what the choice added to the log


def open_conflicts(ws: Workspace) -> list[Conflict]:
    return [conflict for db in ws.stores() for conflict in _open_in(db)]


def listing(ws: Workspace) -> list[Json]:
    return [conflict.as_json() for conflict in open_conflicts(ws)]


def count(db: Database) -> int:
    edited = db.value("SELECT count(*) FROM items WHERE contested")
    return int(edited + db.value(f"SELECT count(*) FROM memories m WHERE {_WINNERS}"))


def keep_version(
    ws: Workspace, id: str, keep: str | None = None, *, seen: str | None = None
) -> Kept:
    """End a conflict. `keep` is a version's number, revision or id; by default the first.

    `seen` is the fingerprint of the conflict as the person saw it, if they say.
    """
    db = next((db for db in ws.stores() if _conflicts_named(ws, db, id)), ws.store)
    with writing(ws, db) as writer:
        found = _conflicts_named(ws, db, id)
        if seen is not None:
            found = _as_seen(found, seen)
        record = ws.find(id)
        if not found and record:
            advice = f"To retire it, run `pm forget {record.id}`."
            if record.traits.resolvable:
                advice = f"To mark it done, run `pm edit {record.id} --resolve`."
            raise PmError("NOT_FOUND", f"{record.id} is in no conflict. {advice}")
        conflict, version = _choose(found, id, keep)
        if conflict.kind == SUCCESSORS:
            _keep_successor(writer, conflict, version)
        else:
            _keep_revision(writer, conflict, version)
    return Kept(conflict, version, [op.id for op in writer.added])


def describe(conflict: Json, version: Json) -> str:
    """What a version says, then any other field in which the versions disagree."""
    text = ": ".join(main_texts(version))
    if version.get("status", "current") != "current":
        return f"[{version['status']}] {text}"
    details = []
    for field, value in version.items():
        is_disputed = any(other.get(field) != value for other in conflict["versions"])
        if is_disputed and field in CONTENT_FIELDS and field not in MAIN_FIELDS:
            details.append(f"{field}: {as_text(value)}")
    return f"{text} ({'; '.join(details)})" if details else text


def _open_in(db: Database) -> list[Conflict]:
    found = []
    with db.transaction("DEFERRED"):
        for id in sorted(db.column("SELECT id FROM items WHERE contested")):
            item = state.load(db, id)
            if item:
                found.append(_between_edits(db, item))
        for winner in sorted(memories.select(db, f"WHERE {_WINNERS}")):
            found.append(_between_successors(db, winner))
    return found


def _between_edits(db: Database, item: Item) -> Conflict:
    if item.overruled:
        ending, last_text, edits = item.overruled
        versions = [_version(db, ending, last_text, item.status)]
        versions += [_version(db, op, op, "current") for op in edits]
    else:
        versions = [_version(db, op, op) for op in item.versions]
    title = next(iter(main_texts(versions[0].content)), "")
    return Conflict(item.id, item.kind, clip(title, MAX_TITLE), versions)


def _version(db: Database, op: Op, text: Op, status: str | None = None) -> Rival:
    """The version that `op` made, which has the content that the operation `text` gave it."""
    content = dict(readable(db, text.kind, payload(text)["content"]))
    content.pop("status", None)
    # An undo brings back other people's versions, and says whose they are.
    author = op.source.get("writtenBy", op.author)
    return Rival(content, op.id, str(author), op.at, status)


def _between_successors(db: Database, winner: Record) -> Conflict:
    query = "SELECT value FROM memories m, json_each(m.rivals) WHERE m.id = ? ORDER BY key DESC"
    losers = [memories.get(db, id) for id in db.column(query, winner.id)]
    versions = [
        Rival(rival.content, rival.revision, rival.source["author"], rival.updated_at, id=rival.id)
        for rival in (winner, *losers)
        if rival
    ]
    return Conflict(winner.id, SUCCESSORS, winner.title, versions)


def _conflicts_named(ws: Workspace, db: Database, reference: str) -> list[Conflict]:
    """A memory can be in two conflicts at once: over its text, and with a rival successor."""
    record = ws.find(reference)
    wanted = record.id if record else reference.strip().lower()
    found = []
    for conflict in _open_in(db):
        ids = [conflict.id, *(version.id for version in conflict.versions)]
        if any(_starts_with(id, wanted) for id in ids):
            found.append(conflict)
    is_ambiguous = record is None and len(found) > 1
    return [] if is_ambiguous else found


def _starts_with(id: str | None, prefix: str) -> bool:
    return id == prefix or (len(prefix) >= MIN_PREFIX and (id or "").startswith(prefix))


def _as_seen(conflicts: list[Conflict], seen: str) -> list[Conflict]:
    same = [conflict for conflict in conflicts if conflict.fingerprint == seen]
    if same:
        return same
    message = "this conflict has already been resolved. Nothing was changed."
    if conflicts:
        message = "the versions changed after you opened them. Read them, then choose again."
    raise PmError("MEMORY_PREDECESSOR_HASH_MISMATCH", message)


def _choose(conflicts: list[Conflict], id: str, keep: str | None) -> tuple[Conflict, Rival]:
    if not conflicts:
        raise PmError("NOT_FOUND", f"no conflict has the id {safe_repr(id)}. See `pm conflicts`.")
    wanted = "1" if keep is None else keep.strip().lower()
    for conflict in conflicts:
        chosen = [
            version
            for number, version in enumerate(conflict.versions, 1)
            if wanted == str(number)
            or _starts_with(version.revision, wanted)
            or _starts_with(version.id, wanted)
        ]
        if len(chosen) == 1:
            return conflict, chosen[0]
    raise invalid(
        f"{safe_repr(keep)} is not one version of {conflicts[0].id}. "
        "Give its number or revision from `pm conflicts`."
    )


def _keep_revision(writer: Writer, conflict: Conflict, kept: Rival) -> None:
    item = state.load(writer.db, conflict.id)
    assert item is not None
    texts = {op.id: op for op in item.versions}
    if item.overruled:
        ending, last_text, edits = item.overruled
        texts = {ending.id: last_text, **{op.id: op for op in edits}}
    op = texts[kept.revision]
    registers = op.registers(*TEXT)
    if kept.status == "current":
        registers["status"] = "current"
    writer.append(op.kind, [item.id], op.visibility, "settle", registers)


def _keep_successor(writer: Writer, conflict: Conflict, kept: Rival) -> None:
    item = state.load(writer.db, str(kept.id))
    assert item is not None
    rivals = [str(version.id) for version in conflict.versions]
    superseded = {"status": "superseded", "by": item.id}
    marks = {id: superseded for id in rivals if id != item.id}
    if item.status != "current":  # the rivals had superseded each other
        marks[item.id] = {"status": "current"}
    # What they superseded must name one successor too, or restoring a loser would contest it again.
    for id in memory_rows.origins_of_rivals(writer.db, set(rivals)):
        if id != item.id:
            marks.setdefault(id, superseded)
    for id, mark in marks.items():
        writer.append("memory", [id], item.first.visibility, "settle", mark)
