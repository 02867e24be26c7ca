"""An entity's purge takes its observations and relations with it, deleted ones included."""

from pm_memory.model import MAX_ITEMS
from pm_memory.store import oplog, state
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.log.fold import payload
from pm_memory.store.log.ops import PURGE, Op
from pm_memory.store.writer import Writer

_OWNERS = ("entity", "from", "to")
_PARTS = "FROM ops o JOIN op_targets t USING (seq) WHERE o.kind IN ('observation', 'relation')"


def purge_entity(writer: Writer, id: str, name: str) -> None:
    """Purge an entity, and the relations that know it by its name alone."""
    db = writer.db
    ids = [id]
    same_name = "SELECT 1 FROM graph_entities WHERE live AND name = ? AND id != ?"
    if not db.value(same_name, name, id):  # otherwise those relations are the other entity's
        query = f"SELECT DISTINCT t.target {_PARTS} AND ? IN ({_fields('fromName', 'toName')})"
        ids += db.column(query, name)
    _purge(writer, ids)
    sweep(writer)


def sweep(writer: Writer) -> None:
    """Purge what belongs to a purged entity: a teammate may have added to it meanwhile."""
    owned = " OR ".join(f"{_fields(field)} IN purged" for field in _OWNERS)
    once_owned = writer.db.column(f"SELECT DISTINCT t.target {_PARTS} AND ({owned})")
    _purge(writer, [id for id in once_owned if not _was_repointed(writer.db, id)])


def _was_repointed(db: Database, id: str) -> bool:
    """Such a relation stays: its earlier revisions hold only the purged entity's id."""
    item = state.load(db, state.main_id(db, id))
    if not item or item.kind != "relation":
        return False
    ends = (payload(op)["content"].get(field, "") for op in item.versions for field in _OWNERS)
    return not any(oplog.is_purged(db, end) for end in ends)


def needs_sweep(db: Database, arrived: list[Op]) -> bool:
    """Whether these operations may leave a part of a purged entity. A sweep reads the whole log."""
    if any(op.kind == PURGE for op in arrived):
        return True
    contents = (payload(op).get("content") for op in arrived if op.kind != "memory")
    owners = [c.get(field) for c in contents if isinstance(c, dict) for field in _OWNERS]
    if not owners:
        return False
    return bool(db.value(f"SELECT 1 FROM purged WHERE id IN {LIST}", listed(owners)))


def _fields(*names: str) -> str:
    return ", ".join(f"json_extract(o.payload, '$.content.{name}')" for name in names)


def _purge(writer: Writer, ids: list[str]) -> None:
    ids = list(dict.fromkeys([*ids, *state.known_as(writer.db, ids)]))
    for start in range(0, len(ids), MAX_ITEMS):
        writer.append(PURGE, ids[start : start + MAX_ITEMS], "team", "purge", {})
