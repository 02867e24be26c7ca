"""What was changed in two places at once, and settling it for everyone."""

from pm_memory.base.memory import CONTENT_FIELDS, MAX_TITLE, Json, Record, clip
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import PmError, invalid
from pm_memory.store import memories, state, successions
from pm_memory.store.db import Database
from pm_memory.store.graph.read import readable
from pm_memory.store.log.fold import Item, payload
from pm_memory.store.log.ops import Op
from pm_memory.store.workspace import Workspace

_MIN_PREFIX = 4
# The `+` keeps SQLite on the small index of rivals, and off the one of all current memories.
_WINNERS = "m.rivals IS NOT NULL AND m.rivals != '[]' AND +m.status = 'current'"
_SAID = ("title", "command", "summary")


def listing(ws: Workspace) -> list[Json]:
    """Every open conflict. The first version of each is the one in force."""
    return [conflict for db in ws.stores() for conflict in _open(db)]


def count(db: Database) -> int:
    edited = db.value("SELECT count(*) FROM items WHERE contested")
    return int(edited + db.value(f"SELECT count(*) FROM memories m WHERE {_WINNERS}"))


def resolve(ws: Workspace, id: str, keep: str | None = None) -> Json:
    """Settle a conflict. `keep` is a version's number, revision or id; by default the first."""
    from pm_memory.store.writer import writing

    db = next((db for db in ws.stores() if _named(ws, db, id)), ws.store)
    record = ws.find(id)
    if record and record.traits.resolvable and not _named(ws, db, id):
        raise PmError(
            "NOT_FOUND",
            f"{record.id} is in no conflict. To mark it done, run `pm edit {record.id} --resolve`.",
        )
    with writing(ws, db) as writer:
        conflict, kept = _choose(_named(ws, db, id), id, keep)
        change = _keep_successor if conflict["kind"] == "successors" else _keep_revision
        for kind, target, visibility, registers in change(db, conflict, kept):
            writer.append(kind, [target], visibility, "settle", registers)
    return {"outcome": "resolved", "id": conflict["id"], "kept": kept}


def describe(conflict: Json, version: Json) -> str:
    """What a version says, then any other field in which the versions disagree."""
    said = ": ".join(dict.fromkeys(filter(None, map(version.get, _SAID))))
    if version.get("status", "current") != "current":
        return f"[{version['status']}] {said}"
    details = [
        f"{field}: {', '.join(map(str, value)) if isinstance(value, list) else value}"
        for field, value in version.items()
        if field in CONTENT_FIELDS
        and field not in _SAID
        and any(other.get(field) != value for other in conflict["versions"])
    ]
    return f"{said} ({'; '.join(details)})" if details else said


def _open(db: Database) -> list[Json]:
    with db.transaction("DEFERRED"):
        ids = db.column("SELECT id FROM items WHERE contested")
        edited = [_edits(db, item) for id in sorted(ids) if (item := state.load(db, id))]
        winners = memories.select(db, f"WHERE {_WINNERS}")
        return edited + [_successors(db, winner) for winner in sorted(winners)]


def _edits(db: Database, item: Item) -> Json:
    versions = [_revision(db, op) for op in item.versions]
    if item.overruled:
        mark, seen, edits = item.overruled
        versions = [
            {**_revision(db, seen), **_signature(mark), "status": item.status},
            *({**_revision(db, op), "status": "current"} for op in edits),
        ]
    title = clip(next(filter(None, map(versions[0].get, _SAID)), ""), MAX_TITLE)
    return {"id": item.id, "kind": item.kind, "title": title, "versions": versions}


def _revision(db: Database, op: Op) -> Json:
    content = readable(db, op.kind, payload(op)["content"])
    fields = {name: value for name, value in content.items() if name != "status"}
    return {**fields, **_signature(op)}


def _signature(op: Op) -> Json:
    return {"revision": op.id, "author": op.author, "at": payload(op)["at"]}


def _successors(db: Database, winner: Record) -> Json:
    query = "SELECT value FROM memories m, json_each(m.rivals) WHERE m.id = ? ORDER BY key DESC"
    rivals = [winner, *filter(None, (memories.get(db, id) for id in db.column(query, winner.id)))]
    versions = [
        {
            **rival.content,
            "id": rival.id,
            "revision": rival.revision,
            "author": rival.source["author"],
            "at": rival.updated_at,
        }
        for rival in rivals
    ]
    return {"id": winner.id, "kind": "successors", "title": winner.title, "versions": versions}


def _named(ws: Workspace, db: Database, reference: str) -> list[Json]:
    """A memory can be in two conflicts at once: over its text, and with a rival successor."""
    record = ws.find(reference)
    wanted = record.id if record else reference.strip().lower()

    def names(conflict: Json) -> list[str]:
        rivals = conflict["versions"] if conflict["kind"] == "successors" else []
        return [conflict["id"], *(rival["id"] for rival in rivals)]

    found = [c for c in _open(db) if any(_starts(name, wanted) for name in names(c))]
    return found if record or len(found) == 1 else []


def _starts(name: str, prefix: str) -> bool:
    return name == prefix or (len(prefix) >= _MIN_PREFIX and name.startswith(prefix))


def _choose(conflicts: list[Json], id: str, keep: str | None) -> tuple[Json, Json]:
    if not conflicts:
        raise PmError("NOT_FOUND", f"no conflict has the id {safe_repr(id)}. See `pm conflicts`.")
    wanted = "1" if keep is None else keep.strip().lower()
    for conflict in conflicts:
        chosen = [
            version
            for number, version in enumerate(conflict["versions"], 1)
            if wanted == str(number)
            or _starts(version["revision"], wanted)
            or (conflict["kind"] == "successors" and _starts(version["id"], wanted))
        ]
        if len(chosen) == 1:
            return conflict, chosen[0]
    raise invalid(
        f"{safe_repr(keep)} is not one version of {conflicts[0]['id']}. "
        "Give its number or revision from `pm conflicts`."
    )


_Change = tuple[str, str, str, Json]  # kind, id, visibility and registers


def _keep_revision(db: Database, conflict: Json, kept: Json) -> list[_Change]:
    item = state.load(db, conflict["id"])
    assert item is not None
    choices = {op.id: op for op in item.versions}
    if item.overruled:
        mark, seen, edits = item.overruled
        choices = {mark.id: seen, **{op.id: op for op in edits}}
    op = choices[kept["revision"]]
    registers = {
        name: v for name, v in payload(op).items() if name in ("key", "content", "anchors")
    }
    if item.overruled and kept["status"] == "current":
        registers["status"] = "current"
    return [(op.kind, item.id, op.visibility, registers)]


def _keep_successor(db: Database, conflict: Json, kept: Json) -> list[_Change]:
    item = state.load(db, kept["id"])
    assert item is not None
    marks: dict[str, Json] = {
        rival["id"]: {"status": "superseded", "by": item.id}
        for rival in conflict["versions"]
        if rival is not kept
    }
    if item.status != "current":  # the rivals had superseded each other
        marks[item.id] = {"status": "current"}
    # What they superseded must name one successor too, or restoring a loser would contest it again.
    for id in successions.origins(db, {rival["id"] for rival in conflict["versions"]}):
        if id != item.id:
            marks.setdefault(id, {"status": "superseded", "by": item.id})
    return [("memory", id, item.versions[0].visibility, mark) for id, mark in marks.items()]
