"""What was changed in two places at once, and choosing one version for everyone."""

from typing import NamedTuple

from pm_memory import model
from pm_memory.errors import PmError, invalid
from pm_memory.memories.history import starts_id
from pm_memory.model import Fields, Json, Record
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
_CHANGED = "the versions changed after you opened them. Read them, then choose again."
_RESOLVED = "this conflict has already been resolved. Nothing was changed."


class Rival(NamedTuple):
    """One of the versions that are in conflict."""

    content: Fields
    revision: str
    author: str
    at: str
    status: str | None = None  # set where one person ended the memory while another edited it
    id: str | None = None  # set for a rival successor, which is a memory of its own
    text: Op | None = None  # set for any other: the operation that gave it its content

    @property
    def ends_the_memory(self) -> bool:
        return self.status not in (None, "current")

    def as_json(self) -> Json:
        data = {**self.content, "revision": self.revision, "author": self.author, "at": self.at}
        optional = {"status": self.status, "id": self.id}
        return data | {name: value for name, value in optional.items() if value}


class Conflict(NamedTuple):
    id: str
    kind: str  # SUCCESSORS, or the kind of the item that was edited, such as `memory`
    title: str
    versions: list[Rival]  # the first is the one in force

    @property
    def fingerprint(self) -> str:
        """Changes when a version comes or goes."""
        return model.digest([version.revision for version in self.versions])[:16]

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
        named = _conflicts_named(ws, db, id)
        found = [conflict for conflict in named if seen in (None, conflict.fingerprint)]
        if seen is not None and not found:
            raise PmError("MEMORY_PREDECESSOR_HASH_MISMATCH", _CHANGED if named else _RESOLVED)
        record = ws.find(id)
        if not found and record:
            advice = f"To retire it, run `pm forget {record.id}`."
            if record.traits.resolvable:
                advice = f"To mark it done, run `pm edit {record.id} --resolve`."
            raise PmError("NOT_FOUND", f"{record.id} is in no conflict. {advice}")
        conflict, version = _choose(found, id, keep)
        if version.text:
            op, registers = version.text, version.text.registers(*TEXT)
            if version.status == "current":
                registers["status"] = "current"
            writer.append(op.kind, [conflict.id], op.visibility, "settle", registers)
        else:
            _keep_successor(writer, conflict, version)
    return Kept(conflict, version, [op.id for op in writer.added])


def describe(conflict: Json, version: Json) -> str:
    """What a version says, then any other field in which the versions disagree."""
    text = ": ".join(model.main_texts(version))
    if version.get("status", "current") != "current":
        return f"[{version['status']}] {text}"
    details = []
    for field, value in version.items():
        is_disputed = any(other.get(field) != value for other in conflict["versions"])
        if is_disputed and field in model.CONTENT_FIELDS and field not in model.MAIN_FIELDS:
            details.append(f"{field}: {model.as_text(value)}")
    return f"{text} ({'; '.join(details)})" if details else text


def _open_in(db: Database) -> list[Conflict]:
    with db.transaction("DEFERRED"):
        ids = sorted(db.column("SELECT id FROM items WHERE contested"))
        items = (state.load(db, id) for id in ids)
        edited = [_between_edits(db, item) for item in items if item]
        winners = sorted(memories.select(db, f"WHERE {_WINNERS}"))
        return edited + [_between_successors(db, winner) for winner in winners]


def _between_edits(db: Database, item: Item) -> Conflict:
    if item.overruled:
        ending, last_text, edits = item.overruled
        versions = [_version(db, ending, last_text, item.status)]
        versions += [_version(db, op, op, "current") for op in edits]
    else:
        versions = [_version(db, op, op) for op in item.versions]
    title = next(iter(model.main_texts(versions[0].content)), "")
    return Conflict(item.id, item.kind, model.clip(title, model.MAX_TITLE), versions)


def _version(db: Database, op: Op, text: Op, status: str | None = None) -> Rival:
    """The version that `op` made, which has the content that the operation `text` gave it."""
    content = dict(readable(db, text.kind, payload(text)["content"]))
    content.pop("status", None)
    # An undo brings back other people's versions, and says whose they are.
    author = op.source.get("writtenBy", op.author)
    return Rival(content, op.id, str(author), op.at, status, text=text)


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
    # The id of a conflict between successors is that of its first version.
    found = [
        conflict
        for conflict in _open_in(db)
        if any(starts_id(wanted, version.id or conflict.id) for version in conflict.versions)
    ]
    is_ambiguous = record is None and len(found) > 1
    return [] if is_ambiguous else found


def _choose(conflicts: list[Conflict], id: str, keep: str | None) -> tuple[Conflict, Rival]:
    if not conflicts:
        raise PmError("NOT_FOUND", f"no conflict has the id {safe_repr(id)}. See `pm conflicts`.")
    wanted = "1" if keep is None else keep.strip().lower()
    for conflict in conflicts:
        chosen = [
            version
            for number, version in enumerate(conflict.versions, 1)
            if wanted == str(number) or starts_id(wanted, version.revision, version.id)
        ]
        if len(chosen) == 1:
            return conflict, chosen[0]
    raise invalid(
        f"{safe_repr(keep)} is not one version of {conflicts[0].id}. "
        "Give its number or revision from `pm conflicts`."
    )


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
