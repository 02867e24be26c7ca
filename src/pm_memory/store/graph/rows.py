"""Writing folded entities, observations and relations to their tables, and entities to search."""

from collections.abc import Iterator
from contextlib import contextmanager

from pm_memory.errors import invalid
from pm_memory.model import PROJECT_SCOPE, Content, Json, Record
from pm_memory.store import memory_rows
from pm_memory.store.db import Database
from pm_memory.store.log.fold import Item, payload
from pm_memory.store.log.ops import is_name
from pm_memory.store.memory_rows import Kind

ENDS = ("from", "to")
_DEFERRED = "graph.deferred"


def _check_entity(content: Json) -> None:
    if not all(isinstance(content.get(field), str) for field in ("name", "entityType")):
        raise invalid("an entity needs a `name` and an `entityType`.")


def _check_observation(content: Json) -> None:
    if not is_name(content.get("entity")) or not isinstance(content.get("text"), str):
        raise invalid("an observation needs an `entity` and a `text`.")


def _check_relation(content: Json) -> None:
    has_ends = all(_is_end(content.get(end), content.get(f"{end}Name")) for end in ENDS)
    if not has_ends or not isinstance(content.get("relationType"), str):
        raise invalid("a relation needs two ends and a `relationType`.")


def _is_end(id: object, name: object) -> bool:
    """An end is an entity's id or a bare name, and never both."""
    if name is None:
        return is_name(id)
    return id is None and isinstance(name, str)


def _position(item: Item) -> str:
    """A text that sorts items by when they were made."""
    return "{:014x}{:014x}".format(*item.first.clock) + item.first.id


def _put_entity(db: Database, item: Item) -> None:
    live = item.status != "retired"
    record = memory_rows.record_of(item)._replace(
        content={}, status="current" if live else "retired", pinned=False, superseded_by=None
    )
    row = (item.id, item.content["name"], item.content["entityType"], live, _position(item))
    db.execute(
        "INSERT OR REPLACE INTO graph_entities VALUES (?, ?, ?, ?, ?, ?)",
        (*row, record.as_stored()),
    )
    _mark_changed(db, item.id)


def _drop_entity(db: Database, id: str) -> None:
    db.execute("DELETE FROM graph_entities WHERE id = ?", (id,))
    memory_rows.drop(db, id)


def _put_observation(db: Database, item: Item) -> None:
    _drop_observation(db, item.id)
    if item.status != "retired":
        row = (item.id, item.content["entity"], item.content["text"], _position(item))
        db.execute(
            "INSERT INTO graph_observations VALUES (?, ?, ?, ?, ?, ?)",
            (*row, payload(item.last)["at"], len(item.versions) > 1),
        )
        _mark_changed(db, item.content["entity"])


def _drop_observation(db: Database, id: str) -> None:
    for entity in db.column("DELETE FROM graph_observations WHERE id = ? RETURNING entity", id):
        _mark_changed(db, entity)


def _put_relation(db: Database, item: Item) -> None:
    _drop_relation(db, item.id)
    if item.status != "retired":
        fields = ("from", "fromName", "to", "toName", "relationType")
        row = (item.id, *map(item.content.get, fields), _position(item))
        db.execute("INSERT INTO graph_relations VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def _drop_relation(db: Database, id: str) -> None:
    db.execute("DELETE FROM graph_relations WHERE id = ?", (id,))


def _mark_changed(db: Database, entity: str) -> None:
    db.execute("INSERT OR IGNORE INTO graph_changed VALUES (?)", (entity,))


@contextmanager
def indexing_once(db: Database) -> Iterator[None]:
    """Index each changed entity at the end, rather than after each of its observations."""
    db.cache[_DEFERRED] = True
    try:
        yield
    finally:
        del db.cache[_DEFERRED]
    _index_changed_entities(db)


def _index_changed_entities(db: Database) -> None:
    if _DEFERRED in db.cache or not db.value("SELECT 1 FROM graph_changed"):
        return
    changed = db.execute(
        "SELECT name, type, record FROM graph_entities WHERE id IN "
        "(SELECT id FROM aliases WHERE alias IN graph_changed)"
    ).fetchall()
    for name, type, record in changed:
        memory_rows.put_record(db, _searchable(db, name, type, Record.from_stored(record)))
    db.execute("DELETE FROM graph_changed")


def _searchable(db: Database, name: str, type: str, record: Record) -> Record:
    rows = db.execute(
        "SELECT o.id, text, at, contested FROM aliases a JOIN graph_observations o "
        "ON o.entity = a.alias WHERE a.id = ? AND ? ORDER BY position",
        (record.id, record.status == "current"),
    ).fetchall()
    summary = "\n".join(dict.fromkeys(text for _, text, _, _ in rows)) or type
    content: Content = {"type": "entity", "title": name, "summary": summary, "topic": type}
    return record._replace(
        content={**content, "scopes": [PROJECT_SCOPE]},
        updated_at=max([record.updated_at, *(at for _, _, at, _ in rows)]),
        conflicts=(*record.conflicts, *(id for id, _, _, contested in rows if contested)),
    )


KINDS = {
    "entity": Kind(
        _check_entity,
        _put_entity,
        _drop_entity,
        tables=("graph_entities",),
        revivable=False,
        after_changes=_index_changed_entities,
    ),
    "observation": Kind(
        _check_observation,
        _put_observation,
        _drop_observation,
        tables=("graph_observations",),
        revivable=False,
    ),
    "relation": Kind(
        _check_relation, _put_relation, _drop_relation, ("graph_relations",), revivable=False
    ),
}
