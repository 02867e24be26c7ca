"""Reading the graph, in the shapes of the MCP memory server."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pm_memory.errors import PmError
from pm_memory.memories import listings
from pm_memory.model import Json, Record, normalise
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import graph_tables
from pm_memory.store.db import Database
from pm_memory.store.graph_tables import Entity, Link, Relation
from pm_memory.store.workspace import Workspace

DIRECTIONS = ("both", "out", "in")


@contextmanager
def _snapshot(ws: Workspace) -> Iterator[Database]:
    db = ws.store
    with db.transaction("DEFERRED"):
        yield db


def read_graph(ws: Workspace, limit: int | None = None, offset: int = 0) -> Json:
    """Everything, oldest first; or a page of entities in name order, with their relations."""
    with _snapshot(ws) as db:
        if limit is None and not offset:
            return _graph(db, graph_tables.entities(db), _links(graph_tables.relations(db)))
        order = "ORDER BY name, position LIMIT ? OFFSET ?"
        page = graph_tables.entities(db, order, -1 if limit is None else limit, offset)
        total = db.value("SELECT count(*) FROM graph_entities WHERE live")
        return {**_around(db, page), "total": total}


def search_nodes(ws: Workspace, query: str) -> Json:
    """The entities whose name, type or an observation contains `query`, in any letter case."""
    needle = query.lower()
    with _snapshot(ws) as db:
        # SQLite's own `lower` knows ASCII alone.
        rows = db.execute(
            "SELECT a.id, o.text FROM graph_observations o JOIN aliases a ON a.alias = o.entity"
        )
        observed = {id for id, text in rows if needle in text.lower()}
        found = []
        for entity in graph_tables.entities(db):
            is_named = needle in entity.name.lower() or needle in entity.type.lower()
            if is_named or entity.id in observed:
                found.append(entity)
        return _around(db, found)


def open_nodes(ws: Workspace, names: list[str]) -> Json:
    with _snapshot(ws) as db:
        return _around(db, graph_tables.named(db, names))


def neighbors(
    ws: Workspace, name: str, depth: int, direction: str, types: list[str], limit: int
) -> Json:
    """The entities within `depth` relations of `name`, nearest first."""
    with _snapshot(ws) as db:
        _require_node(db, name)
        distances, links, truncated = {name: 0}, [], False
        for distance, _, link, far in _walk(db, name, depth, direction, types):
            if far not in distances and len(distances) > limit:
                truncated = True
                break
            distances.setdefault(far, distance)
            links.append(link)
        graph = _graph(db, _in_order(db, distances), dict.fromkeys(links))
    entities = [{**entity, "distance": distances[entity["name"]]} for entity in graph["entities"]]
    return {**graph, "entities": entities, "truncated": truncated}


def path(
    ws: Workspace, start: str, goal: str, depth: int, direction: str, types: list[str]
) -> Json:
    """A shortest chain of relations from `start` to `goal`."""
    with _snapshot(ws) as db:
        _require_node(db, start)
        _require_node(db, goal)
        reached: dict[str, tuple[str, Link] | None] = {start: None}
        for _, near, link, far in _walk(db, start, depth, direction, types):
            reached.setdefault(far, (near, link))
            if goal in reached:
                break
        names, links = _way_to(goal, reached)
        return {"found": bool(names), "path": names, **_graph(db, _in_order(db, names), links)}


def _way_to(goal: str, reached: dict[str, tuple[str, Link] | None]) -> tuple[list[str], list[Link]]:
    """The names and links from the start to `goal`, given the step that reached each name."""
    if goal not in reached:
        return [], []
    names, links = [goal], []
    step = reached[goal]
    while step:
        name, link = step
        names.append(name)
        links.append(link)
        step = reached[name]
    return names[::-1], links[::-1]


def _walk(
    db: Database, start: str, depth: int, direction: str, types: list[str]
) -> Iterator[tuple[int, str, Link, str]]:
    """Breadth first: each step's distance, the name it leaves, its link and the name it reaches."""
    seen, frontier = {start}, {start}
    for distance in range(1, depth + 1):
        following = set()
        for link in _links(graph_tables.touching(db, frontier)):
            steps = {"out": (link.source, link.target), "in": (link.target, link.source)}
            for way, (near, far) in steps.items():
                wanted = direction in (way, "both") and (not types or link.type in types)
                if wanted and near in frontier:
                    following.add(far)
                    yield distance, near, link, far
        frontier = following - seen
        if not frontier:
            return
        seen |= frontier


def _require_node(db: Database, name: str) -> None:
    if not graph_tables.entity(db, name) and not graph_tables.touching(db, [name]):
        raise no_entity(name)


def no_entity(name: str) -> PmError:
    return PmError("NOT_FOUND", f"no entity is named {safe_repr(name)}. Find it with search_nodes.")


def _in_order(db: Database, names: Iterable[str]) -> list[Entity]:
    places = {name: place for place, name in enumerate(names)}
    return sorted(graph_tables.named(db, places), key=lambda entity: places[entity.name])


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


# Chinese, Japanese and Thai put no space around a name, so there each character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+[+#]*")
_MAX_LISTED = 20
_SHORT_NAME = 2  # characters. "Go" and "IT" are names only in that very case.


def text_of(record: Record) -> str:
    return "\n".join(record.texts("title", "summary", "reasoning"))


def memories_naming(ws: Workspace, names: list[str]) -> dict[str, list[Json]]:
    """For each name that current memories have, the newest of them."""
    records = [record for record in listings.everything(ws) if not record.is_automatic]
    return {
        name: [_reference(record) for record in found[:_MAX_LISTED]]
        for name, found in by_name(names, records).items()
    }


def _reference(record: Record) -> Json:
    named = {"id": record.id, "type": record.type, "title": record.title}
    return {**named, "visibility": record.visibility}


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
                if phrase in spaced and _has_same_case(name, text):
                    found.setdefault(name, []).append(record)
    return found


def _has_same_case(name: str, text: str) -> bool:
    """Only a short name has to."""
    if len(name) > _SHORT_NAME or not name.isascii():
        return True
    return name in _WORD.findall(text)
