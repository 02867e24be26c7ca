"""The knowledge graph's tables: writing folded items to them, and reading them by name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from pm_memory.errors import invalid
from pm_memory.model import PROJECT_SCOPE, Content, Json, Record, short_title
from pm_memory.store import memory_rows
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.log import Item, is_name
from pm_memory.store.memory_rows import Kind


class Entity(NamedTuple):
    id: str
    name: str
    type: str


class Observation(NamedTuple):
    id: str
    entity: str
    text: str


class Link(NamedTuple):
    source: str
    target: str
    type: str

    def as_json(self) -> Json:
        return {"from": self.source, "to": self.target, "relationType": self.type}


class Relation(NamedTuple):
    id: str
    link: Link
    loose: bool  # an end is a bare name, which a rename would leave behind


ENDS = ("from", "to")
_FROM, _TO = (f"({end}_name IN {LIST} OR {end}_id IN {LIST})" for end in ENDS)
_NAME_OF = (
    "(SELECT e.name FROM aliases a JOIN graph_entities e ON e.id = a.id "
    "WHERE a.alias = {} AND e.live)"
)


def entities(db: Database, clause: str = "ORDER BY position", *params: Any) -> list[Entity]:
    rows = db.execute(f"SELECT id, name, type FROM graph_entities WHERE live {clause}", params)
    return [Entity(*row) for row in rows]


def named(db: Database, names: Iterable[str]) -> list[Entity]:
    return entities(db, f"AND name IN {LIST} ORDER BY position", listed(names))


def entity(db: Database, name: str) -> Entity | None:
    return next(iter(named(db, [name])), None)


def observations(db: Database, owners: Iterable[Entity]) -> list[Observation]:
    """Oldest first. After a merge, one entity can have the same text more than once."""
    rows = db.execute(
        "SELECT o.id, a.id, o.text FROM aliases a JOIN graph_observations o ON o.entity = a.alias "
        f"WHERE a.id IN {LIST} ORDER BY o.position",
        (listed(owner.id for owner in owners),),
    )
    return [Observation(*row) for row in rows]


def relations(db: Database, where: str = "", *params: Any) -> list[Relation]:
    """Oldest first, leaving out those of deleted entities. One link can appear more than once."""
    rows = db.execute(
        f"SELECT r.id, coalesce(from_name, {_NAME_OF.format('r.from_id')}), "
        f"coalesce(to_name, {_NAME_OF.format('r.to_id')}), r.type, "
        f"from_id IS NULL OR to_id IS NULL FROM graph_relations r {where} ORDER BY r.position",
        params,
    )
    return [
        Relation(id, Link(source, target, type), bool(loose))
        for id, source, target, type, loose in rows
        if source is not None and target is not None
    ]


def touching(db: Database, names: Iterable[str]) -> list[Relation]:
    """The relations that start or end at any of `names`."""
    ends = _ends(db, listed(names))
    return relations(db, f"WHERE {_FROM} OR {_TO}", *ends, *ends)


def matching(db: Database, link: Link) -> list[Relation]:
    source, target = _ends(db, listed([link.source])), _ends(db, listed([link.target]))
    return relations(db, f"WHERE {_FROM} AND {_TO} AND r.type = ?", *source, *target, link.type)


def _ends(db: Database, names: str) -> tuple[str, str]:
    """What `_FROM` and `_TO` take: the names, and the ids of the entities that have them."""
    query = "SELECT alias FROM graph_entities e JOIN aliases a ON a.id = e.id WHERE live AND name"
    return names, listed(db.column(f"{query} IN {LIST}", names))


def readable(db: Database, kind: str, content: Json, names: Json | None = None) -> Json:
    """Content with names for ids, and with the `title` and `summary` that every version has.

    A deleted entity has its last name. `names` has those of entities that are not stored yet.
    """

    def name(field: str) -> str:
        if content.get(field) is None:
            return str(content[f"{field}Name"])
        query = "SELECT name FROM aliases a JOIN graph_entities e ON e.id = a.id WHERE a.alias = ?"
        id = content[field]
        return str(db.value(query, id) or (names or {}).get(id) or "(unknown)")

    if kind == "entity":
        own = {field: content[field] for field in ("name", "entityType")}
        return {**own, "title": content["name"], "summary": content["entityType"]}
    if kind == "observation":
        entity, text = name("entity"), content["text"]
        return {"entityName": entity, "text": text, "title": entity, "summary": text}
    if kind == "relation":
        link = Link(name("from"), name("to"), content["relationType"])
        summary = f"{link.source} {link.type} {link.target}"
        return {**link.as_json(), "title": short_title(summary), "summary": summary}
    return content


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
    named = (item.id, item.content["name"], item.content["entityType"])
    row = (*named, live, _position(item), record.as_stored())
    db.execute("INSERT OR REPLACE INTO graph_entities VALUES (?, ?, ?, ?, ?, ?)", row)
    _mark_changed(db, item.id)


def _drop_entity(db: Database, id: str) -> None:
    db.execute("DELETE FROM graph_entities WHERE id = ?", (id,))
    memory_rows.drop(db, id)


def _put_observation(db: Database, item: Item) -> None:
    _drop_observation(db, item.id)
    if item.status != "retired":
        row = (item.id, item.content["entity"], item.content["text"], _position(item))
        insert = "INSERT INTO graph_observations VALUES (?, ?, ?, ?, ?, ?)"
        db.execute(insert, (*row, item.last.at, len(item.versions) > 1))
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
    db.defers_indexing = True
    try:
        yield
    finally:
        db.defers_indexing = False
    index_changed_entities(db)


def index_changed_entities(db: Database) -> None:
    if db.defers_indexing or not db.value("SELECT 1 FROM graph_changed"):
        return
    changed = db.execute(
        "SELECT name, type, record FROM graph_entities WHERE id IN "
        "(SELECT id FROM aliases WHERE alias IN graph_changed)"
    ).fetchall()
    for name, type, stored in changed:
        record = Record.from_stored(stored)
        rows = db.execute(
            "SELECT o.id, text, at, contested FROM aliases a JOIN graph_observations o "
            "ON o.entity = a.alias WHERE a.id = ? AND ? ORDER BY position",
            (record.id, record.status == "current"),
        ).fetchall()
        summary = "\n".join(dict.fromkeys(text for _, text, _, _ in rows)) or type
        content: Content = {"type": "entity", "title": name, "summary": summary, "topic": type}
        searchable = record._replace(
            content={**content, "scopes": [PROJECT_SCOPE]},
            updated_at=max([record.updated_at, *(at for _, _, at, _ in rows)]),
            conflicts=(*record.conflicts, *(id for id, _, _, contested in rows if contested)),
        )
        memory_rows.put_record(db, searchable)
    db.execute("DELETE FROM graph_changed")


GRAPH_KINDS = {
    "entity": Kind(_check_entity, _put_entity, _drop_entity, ("graph_entities",)),
    "observation": Kind(
        _check_observation, _put_observation, _drop_observation, ("graph_observations",)
    ),
    "relation": Kind(_check_relation, _put_relation, _drop_relation, ("graph_relations",)),
}
