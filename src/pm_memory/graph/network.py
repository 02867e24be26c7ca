"""One graph of a project's memories, documents, files and entities, built when it is asked for.

A node's key is a memory's URI, a path, or `entity:` and a name. Its attribute `node` is a `Node`.
An edge's key is its relation, and its attribute `explicit` is false where pm inferred it.
"""

import os
import re
from collections import Counter
from typing import Literal, NamedTuple, TypeAlias

import networkx as nx

from pm_memory.base import paths
from pm_memory.documents import cite, index
from pm_memory.documents.tree import is_personal
from pm_memory.entities.read import by_name, text_of
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.memories import listings
from pm_memory.model import URI_PREFIX, Json, Record
from pm_memory.store import graph_tables
from pm_memory.store.workspace import Workspace

Network: TypeAlias = nx.MultiDiGraph
Kind = Literal["memory", "doc", "file", "entity"]
KINDS: tuple[Kind, ...] = ("memory", "doc", "file", "entity")
RELATIONS = ("applies_to", "supersedes", "cites", "links_to", "mentions", "names", "contains")
ENTITY_PREFIX = "entity:"
_CITATION = re.compile(rf"{URI_PREFIX}[a-z0-9]+|{cite.PREFIX}[^\s<>()`\"'#]*[^\s<>()`\"'#.,;:]")
_INFERRED_WEIGHT = 0.5  # beside an edge that someone wrote down


class Node(NamedTuple):
    kind: Kind
    title: str
    type: str  # a memory's or an entity's own type, or else the kind
    visibility: str = "team"
    status: str = "current"


class Edge(NamedTuple):
    source: str
    target: str
    relation: str
    explicit: bool

    def as_json(self) -> Json:
        kind = "explicit" if self.explicit else "inferred"
        return {"from": self.source, "to": self.target, "relation": self.relation, "kind": kind}


def build(ws: Workspace, *, history: bool = False) -> Network:
    """With `history`, ended memories are in it too. Automatic summaries never are."""
    network = Network()
    tree = index.refresh(ws)
    if tree:
        _add_documents(network, tree)
    records = [r for r in listings.everything(ws, history=history) if not r.is_automatic]
    records.sort(key=lambda record: record.id)
    for record in records:
        _add_memory(network, record)
    checker = FreshnessChecker(ws)
    for record in records:
        _link_memory(network, ws, record, checker)
    if tree:
        _link_documents(network, ws, tree)
    _add_entities(network, ws, records)
    _link_folders(network)
    return network


def include(ws: Workspace, network: Network, target: Record | str) -> str:
    """The key of a memory or a path, which is added with its edges if the graph lacks it."""
    if isinstance(target, Record):
        if target.type == "entity":
            return ENTITY_PREFIX + target.title
        if target.uri not in network:
            _add_memory(network, target)
            _link_memory(network, ws, target, FreshnessChecker(ws))
        return target.uri
    _add_file(network, target)
    for other in list(network):
        if node_at(network, other).kind in ("file", "doc") and paths.covers(target, other):
            _link(network, target, "contains", other, explicit=False)
    _link_folders(network)
    return target


def edges_at(network: Network, key: str, direction: str) -> list[Edge]:
    """Explicit ones first. `direction` is both, out or in."""
    edges = []
    if direction != "in":
        edges += [Edge(*edge) for edge in network.out_edges(key, keys=True, data="explicit")]
    if direction != "out":
        edges += [Edge(*edge) for edge in network.in_edges(key, keys=True, data="explicit")]
    return sorted(edges, key=lambda edge: (not edge.explicit, edge))


def describe(network: Network, key: str) -> Json:
    """A node as JSON. `key` is what `graph_query` takes as a start."""
    node = node_at(network, key)
    data: Json = {"key": key, **node._asdict()}
    if node.kind == "memory":
        data |= {"id": key.removeprefix(URI_PREFIX), "uri": key}
    elif node.kind == "doc":
        data |= {"path": key, "uri": cite.uri(key)}
    elif node.kind == "file":
        data["path"] = key
    return data


def node_at(network: Network, key: str) -> Node:
    node: Node = network.nodes[key]["node"]
    return node


def _add_documents(network: Network, tree: index.Tree) -> None:
    for path, title in index.titles(tree).items():
        network.add_node(path, node=Node("doc", title or path, "doc", tree.visibility(path)))


def _link(network: Network, source: str, relation: str, target: str, *, explicit: bool) -> None:
    if source != target and target in network:
        network.add_edge(source, target, relation, explicit=explicit)


def _add_memory(network: Network, record: Record) -> None:
    node = Node("memory", record.title, record.type, record.visibility, record.status)
    network.add_node(record.uri, node=node)


def _add_file(network: Network, path: str, visibility: str = "team") -> None:
    if path in network:
        return
    if is_personal(path):
        visibility = "private"
    network.add_node(path, node=Node("file", path, "file", visibility))


def _link_memory(
    network: Network, ws: Workspace, record: Record, checker: FreshnessChecker
) -> None:
    files = record.files
    if not all(os.path.exists(ws.project.root / paths.fixed_prefix(path)) for path in files):
        files = checker.current_files(record)
    for path in files:
        _add_file(network, path)
        _link(network, record.uri, "applies_to", path, explicit=True)
    if record.superseded_by and URI_PREFIX + record.superseded_by in network:
        _link(network, URI_PREFIX + record.superseded_by, "supersedes", record.uri, explicit=True)
    for uri in _CITATION.findall(text_of(record)):
        if cite.is_uri(uri):
            target = cite.path_of(uri)
        else:
            target = _memory_key(ws, uri)
        _link(network, record.uri, "cites", target, explicit=True)


def _memory_key(ws: Workspace, uri: str) -> str:
    """A URI may use an id that the memory had in another clone."""
    record = ws.find(uri)
    return record.uri if record else uri


def _link_documents(network: Network, ws: Workspace, tree: index.Tree) -> None:
    for path in index.titles(tree):
        for edge in cite.links_from(tree, path):
            target = edge.target
            if target.startswith(URI_PREFIX):
                target = _memory_key(ws, target)
            elif cite.is_specific(edge) or target in network or os.path.isfile(tree.root / target):
                _add_file(network, target, tree.visibility(target))
            relation = "links_to" if edge.explicit else "mentions"
            _link(network, path, relation, target, explicit=edge.explicit)


def _add_entities(network: Network, ws: Workspace, records: list[Record]) -> None:
    entities = graph_tables.entities(ws.store)
    for entity in entities:
        network.add_node(ENTITY_PREFIX + entity.name, node=Node("entity", entity.name, entity.type))
    for relation in graph_tables.relations(ws.store):
        source, target, type = relation.link
        for name in (source, target):  # a relation may name an entity that nobody has created
            if ENTITY_PREFIX + name not in network:
                network.add_node(ENTITY_PREFIX + name, node=Node("entity", name, "entity"))
        _link(network, ENTITY_PREFIX + source, type, ENTITY_PREFIX + target, explicit=True)
    for name, named_by in by_name([entity.name for entity in entities], records).items():
        for record in named_by:
            _link(network, record.uri, "names", ENTITY_PREFIX + name, explicit=False)


def _link_folders(network: Network) -> None:
    """A folder or glob that a memory applies to contains the files and documents that it covers."""
    patterns: dict[str, set[str]] = {}
    for _, target, relation in network.edges(keys=True):
        if relation == "applies_to" and paths.fixed_prefix(target):  # `**` would join everything
            patterns.setdefault(paths.fixed_prefix(target), set()).add(target)
    for path in list(network):
        if node_at(network, path).kind not in ("file", "doc"):
            continue
        for prefix in paths.prefixes(path):
            for pattern in sorted(patterns.get(prefix, ())):
                if paths.covers(pattern, path):
                    _link(network, pattern, "contains", path, explicit=False)


class Community(NamedTuple):
    """Nodes that are linked to one another more than to the rest."""

    label: str  # the title of its best-linked member
    members: list[str]  # keys, the best-linked first


def communities(network: Network) -> list[Community]:
    """Largest first, and the same for the same graph. An orphan is in none."""
    plain = nx.Graph()
    # Numbered, since the algorithm walks sets, and the order of a set of strings differs by run.
    keys = sorted(network)
    number = {key: place for place, key in enumerate(keys)}
    for source, target, explicit in sorted(network.edges(data="explicit")):
        weight = 1 if explicit else _INFERRED_WEIGHT
        plain.add_edge(number[source], number[target], weight=weight)
    found = []
    for group in nx.community.louvain_communities(plain, seed=0):
        members = _best_linked(network, [keys[place] for place in group])
        found.append(Community(node_at(network, members[0]).title, members))
    return sorted(found, key=lambda community: (-len(community.members), community.members))


def report(network: Network, limit: int) -> Json:
    """Each list holds at most `limit` items, and `counts` has the totals."""
    groups = communities(network)
    orphans = sorted(nx.isolates(network), key=lambda key: (_kind_order(network, key), key))
    linked = [key for key in network if network.degree[key]]
    kinds = Counter(node_at(network, key).kind for key in network)
    edges = list(network.edges(keys=True, data="explicit"))
    explicit = sum(edge[3] for edge in edges)
    return {
        "counts": {
            "nodes": len(network),
            "edges": len(edges),
            "explicit": explicit,
            "inferred": len(edges) - explicit,
            "orphans": len(orphans),
            "communities": len(groups),
            "kinds": {kind: kinds[kind] for kind in KINDS},
            "relations": dict(Counter(edge[2] for edge in edges).most_common()),
        },
        "hubs": [
            {**describe(network, key), "degree": _degree(network, key)}
            for key in _best_linked(network, linked)[:limit]
        ],
        "orphans": [describe(network, key) for key in orphans[:limit]],
        "communities": [
            {
                "label": group.label,
                "size": len(group.members),
                "members": [describe(network, key) for key in group.members[:limit]],
            }
            for group in groups[:limit]
        ],
    }


def _best_linked(network: Network, keys: list[str]) -> list[str]:
    return sorted(keys, key=lambda key: (-_degree(network, key), key))


def _degree(network: Network, key: str) -> int:
    """A folder is no hub merely for having many files in it."""
    contents = sum(edge[2] == "contains" for edge in network.out_edges(key, keys=True))
    return int(network.degree[key] - contents)


def _kind_order(network: Network, key: str) -> int:
    return KINDS.index(node_at(network, key).kind)
