"""Looking things up in the graph's tables, with every id resolved to today's name."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pm_memory.model import Json, short_title
from pm_memory.store.db import LIST, Database, listed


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


def name_of(db: Database, id: str) -> str | None:
    name: str | None = db.value(f"SELECT {_NAME_OF.format('?')}", id)
    return name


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
    wanted = list(names)
    ends = listed(wanted), _ids(db, wanted)
    return relations(db, f"WHERE {_at('from')} OR {_at('to')}", *ends, *ends)


def matching(db: Database, link: Link) -> list[Relation]:
    source = listed([link.source]), _ids(db, [link.source])
    target = listed([link.target]), _ids(db, [link.target])
    where = f"WHERE ({_at('from')}) AND ({_at('to')}) AND r.type = ?"
    return relations(db, where, *source, *target, link.type)


def _at(end: str) -> str:
    """SQL that takes two lists: names, and the ids of the entities that have them."""
    return f"{end}_name IN {LIST} OR {end}_id IN {LIST}"


def _ids(db: Database, names: list[str]) -> str:
    query = "SELECT alias FROM graph_entities e JOIN aliases a ON a.id = e.id WHERE live AND name"
    return listed(db.column(f"{query} IN {LIST}", listed(names)))


def _last_name(db: Database, id: str) -> str:
    """An entity's name, even if it was deleted."""
    query = "SELECT name FROM aliases a JOIN graph_entities e ON e.id = a.id WHERE a.alias = ?"
    return str(db.value(query, id) or "(unknown)")


def readable(db: Database, kind: str, content: Json) -> Json:
    """Content with names for ids, and with the `title` and `summary` that every version has."""

    def name(field: str) -> str:
        bare: str | None = content.get(f"{field}Name")
        if bare is None:
            return _last_name(db, content[field])
        return bare

    if kind == "entity":
        own = {field: content[field] for field in ("name", "entityType")}
        return {**own, "title": content["name"], "summary": content["entityType"]}
    if kind == "observation":
        entity, text = _last_name(db, content["entity"]), content["text"]
        return {"entityName": entity, "text": text, "title": entity, "summary": text}
    if kind == "relation":
        link = Link(name("from"), name("to"), content["relationType"])
        summary = f"{link.source} {link.type} {link.target}"
        return {**link.as_json(), "title": short_title(summary), "summary": summary}
    return content
