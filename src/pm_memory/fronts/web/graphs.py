"""What the graph's picture shows: entities and their relations, or memories and their folders."""

from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.base.memory import Record
from pm_memory.core.memories.find import CURRENT
from pm_memory.fronts.web import browse
from pm_memory.store import memories
from pm_memory.store.db import LIST, listed
from pm_memory.store.graph import read, tables
from pm_memory.store.workspace import Workspace

_MOST_ENTITIES, _MOST_MEMORIES = 60, 150
_HOPS = 2
_ROOT = "/"


class Node(NamedTuple):
    key: str  # an entity's name, a path, or a memory's id
    label: str
    kind: str  # entity, place or memory
    type: str = ""


class Edge(NamedTuple):
    source: Node
    target: Node
    label: str = ""


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    cut: bool  # whether there was more than a picture can hold


def has_entities(ws: Workspace) -> bool:
    return bool(tables.entities(ws.store, "LIMIT 1"))


def of_entities(ws: Workspace, focus: str, query: str) -> Graph:
    """Those around `focus`, those that match `query`, or the best connected."""
    if focus:
        found = read.neighbors(ws, focus, _HOPS, "both", [], _MOST_ENTITIES - 1)
    else:
        found = read.search_nodes(ws, query) if query else read.read_graph(ws)
    types = {entity["name"]: entity["entityType"] for entity in found["entities"]}
    links = [(link["from"], link["to"], link["relationType"]) for link in found["relations"]]
    degree = Counter(name for link in links for name in link[:2])
    names = sorted({**types, **degree}, key=lambda name: (name not in types, -degree[name]))
    shown = names[:_MOST_ENTITIES]
    types |= {entity.name: entity.type for entity in tables.named(ws.store, shown)}
    nodes = {name: Node(name, name, "entity", types.get(name, "")) for name in shown}
    edges = [Edge(nodes[a], nodes[b], label) for a, b, label in links if a in nodes and b in nodes]
    return Graph(list(nodes.values()), edges, found.get("truncated") or len(names) > len(shown))


def of_files(ws: Workspace, focus: str, query: str) -> Graph:
    """Memories that name files, gathered at the level where their paths part."""
    tied = ws.store.execute("SELECT id, prefix FROM memory_files")
    ids = {id for id, prefix in tied if _under(focus, prefix)}
    among = CURRENT.also(f"+m.id IN {LIST}", listed(ids))
    if query:
        records = browse.matching(ws, query, among).confident
    else:
        clause = f"WHERE {among.where} ORDER BY m.standing DESC, m.updated_at DESC LIMIT ?"
        records = memories.select(ws.store, clause, *among.params, _MOST_MEMORIES + 1)
    shown = [(record, _prefixes(record, focus)) for record in records[:_MOST_MEMORIES]]
    levels = zip(*(prefix.split("/") for _, own in shown for prefix in own), strict=False)
    shared = list(takewhile(lambda names: len(set(names)) == 1, levels))
    edges = [
        Edge(Node(record.id, record.title, "memory", record.type), place)
        for record, prefixes in shown
        for place in _places(prefixes, focus, max(len(shared) + 1, 2))
    ]
    nodes = dict.fromkeys(node for edge in edges for node in (edge.source, edge.target))
    return Graph(list(nodes), edges, len(records) > _MOST_MEMORIES)


def _under(focus: str, prefix: str) -> bool:
    return not focus or f"{prefix}/".startswith(f"{focus}/") or (focus == _ROOT and not prefix)


def _prefixes(record: Record, focus: str) -> list[str]:
    return [prefix for prefix in map(paths.fixed_prefix, record.files) if _under(focus, prefix)]


def _places(prefixes: list[str], focus: str, depth: int) -> list[Node]:
    keys = dict.fromkeys("/".join(prefix.split("/")[:depth]) or _ROOT for prefix in prefixes)
    return [Node(key, key.removeprefix(f"{focus}/") or key, "place") for key in list(keys)[:3]]
