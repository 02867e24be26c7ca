"""Reading entities in the shapes of the MCP memory server, and the memories that name them."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from pm_memory.errors import PmError
from pm_memory.memories import listings
from pm_memory.model import Json, Record, normalise
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import graph_tables
from pm_memory.store.db import Database
from pm_memory.store.graph_tables import Entity, Link, Relation
from pm_memory.store.workspace import Workspace

DIRECTIONS = ("both", "out", "in")

# Chinese, Japanese and Thai put no space around a name, so there each character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+[+#]*")
_MAX_LISTED = 20
_SHORT_NAME = 2  # characters. "Go" and "IT" are names only in that very case.

E = TypeVar("E", bound=Hashable)


class Walk(NamedTuple, Generic[E]):
    routes: dict[str, list[tuple[E, str]]]  # to each node, nearest first: the edges and nodes
    edges: list[E]
    truncated: bool


def walk(
    start: str,
    depth: int,
    steps: Callable[[str], Iterable[tuple[E, str]]],
    *,
    limit: float = math.inf,
    goal: str | None = None,
) -> Walk[E]:
    """Breadth first, to `limit` more nodes. `steps` gives a node's edges and where each leads."""
    routes: dict[str, list[tuple[E, str]]] = {start: []}
    edges, truncated, pending = [], False, [start]
    for near in pending:
        if len(routes[near]) == depth or goal in routes:
            break
        for edge, far in steps(near):
            if far not in routes and len(routes) > limit:
                truncated = True
                continue
            edges.append(edge)
            if far not in routes:
                routes[far] = [*routes[near], (edge, far)]
                pending.append(far)
    return Walk(routes, list(dict.fromkeys(edges)), truncated)


def read_graph(ws: Workspace, limit: int | None = None, offset: int | None = None) -> Json:
    """Everything, oldest first; or a page of entities in name order, with their relations."""
    db = ws.store
    with db.transaction("DEFERRED"):
        if limit is None and offset is None:
            return _graph(db, graph_tables.entities(db), _links(graph_tables.relations(db)))
        order = "ORDER BY name, position LIMIT ? OFFSET ?"
        page = graph_tables.entities(db, order, limit or -1, offset or 0)
        total = db.value("SELECT count(*) FROM graph_entities WHERE live")
        return {**_around(db, page), "total": total}


def search_nodes(ws: Workspace, query: str) -> Json:
    """The entities whose name, type or an observation contains `query`, in any letter case."""
    db, needle = ws.store, query.lower()  # SQLite's own `lower` knows ASCII alone
    with db.transaction("DEFERRED"):
        everything = graph_tables.entities(db)
        texts = [(entity.id, text) for entity in everything for text in (entity.name, entity.type)]
        texts += [(each.entity, each.text) for each in graph_tables.observations(db, everything)]
        ids = {id for id, text in texts if needle in text.lower()}
        return _around(db, [entity for entity in everything if entity.id in ids])


def open_nodes(ws: Workspace, names: list[str]) -> Json:
    with ws.store.transaction("DEFERRED"):
        return _around(ws.store, graph_tables.named(ws.store, names))


def neighbors(
    ws: Workspace, name: str, depth: int, direction: str, types: list[str], limit: int
) -> Json:
    """The entities within `depth` relations of `name`, nearest first."""
    db = ws.store
    with db.transaction("DEFERRED"):
        _require_nodes(db, name)
        found = walk(name, depth, partial(_steps, db, direction, types), limit=limit)
        graph = _graph(db, _in_order(db, found.routes), found.edges)
    for entity in graph["entities"]:
        entity["distance"] = len(found.routes[entity["name"]])
    return {**graph, "truncated": found.truncated}


def path(
    ws: Workspace, start: str, goal: str, depth: int, direction: str, types: list[str]
) -> Json:
    """A shortest chain of relations from `start` to `goal`."""
    db = ws.store
    with db.transaction("DEFERRED"):
        _require_nodes(db, start, goal)
        steps = partial(_steps, db, direction, types)
        route = walk(start, depth, steps, goal=goal).routes.get(goal)
        names = [] if route is None else [start, *(name for _, name in route)]
        graph = _graph(db, _in_order(db, names), [link for link, _ in route or ()])
    return {"found": bool(names), "path": names, **graph}


def _steps(db: Database, direction: str, types: list[str], near: str) -> Iterator[tuple[Link, str]]:
    for link in _links(graph_tables.touching(db, [near])):
        if types and link.type not in types:
            continue
        if link.source == near and direction != "in":
            yield link, link.target
        if link.target == near and direction != "out":
            yield link, link.source


def _in_order(db: Database, names: Iterable[str]) -> list[Entity]:
    places = {name: place for place, name in enumerate(names)}
    return sorted(graph_tables.named(db, places), key=lambda entity: places[entity.name])


def _require_nodes(db: Database, *names: str) -> None:
    for name in names:
        if not graph_tables.entity(db, name) and not graph_tables.touching(db, [name]):
            raise no_entity(name)


def no_entity(name: str) -> PmError:
    return PmError("NOT_FOUND", f"no entity is named {safe_repr(name)}. Find it with search_nodes.")


def _links(relations: list[Relation]) -> list[Link]:
    return list(dict.fromkeys(relation.link for relation in relations))


def _around(db: Database, entities: list[Entity]) -> Json:
    return _graph(db, entities, _links(graph_tables.touching(db, (each.name for each in entities))))


def _graph(db: Database, entities: list[Entity], links: Iterable[Link]) -> Json:
    return {"entities": described(db, entities), "relations": [link.as_json() for link in links]}


def described(db: Database, entities: list[Entity]) -> list[Json]:
    texts: dict[str, dict[str, None]] = {entity.id: {} for entity in entities}
    for observation in graph_tables.observations(db, entities):
        texts[observation.entity][observation.text] = None
    return [
        {"name": entity.name, "entityType": entity.type, "observations": list(texts[entity.id])}
        for entity in entities
    ]


def text_of(record: Record) -> str:
    return "\n".join(record.texts("title", "summary", "reasoning"))


def memories_naming(ws: Workspace, names: list[str]) -> dict[str, list[Json]]:
    """For each name that current memories have, the newest of them."""
    records = [record for record in listings.everything(ws) if not record.is_automatic]
    fields = ("id", "type", "title", "visibility")
    return {
        name: [{field: getattr(each, field) for field in fields} for each in found[:_MAX_LISTED]]
        for name, found in by_name(names, records).items()
    }


def by_name(names: list[str], records: list[Record]) -> dict[str, list[Record]]:
    """For each name that any memory has as whole words, those memories."""
    by_first_word: dict[str, list[tuple[str, str]]] = {}
    for name in names:
        words = _WORD.findall(normalise(name))
        if words:
            by_first_word.setdefault(words[0], []).append((name, f" {' '.join(words)} "))
    found: dict[str, list[Record]] = {}
    if not by_first_word:
        return found
    for record in records:
        text = text_of(record)
        words = _WORD.findall(normalise(text))
        spaced = f" {' '.join(words)} "
        for word in sorted(by_first_word.keys() & words):
            for name, phrase in by_first_word[word]:
                case_counts = len(name) <= _SHORT_NAME and name.isascii()
                if phrase in spaced and (not case_counts or name in _WORD.findall(text)):
                    found.setdefault(name, []).append(record)
    return found
