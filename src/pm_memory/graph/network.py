"""One graph of a project's memories, documents, files and entities, built when it is asked for.

A node's key is a memory's URI, a path, or `entity:` and a name.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pm_memory.base import paths
from pm_memory.documents import cite, index
from pm_memory.documents.tree import URI, is_personal
from pm_memory.entities.read import by_name, text_of
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.memories import listings
from pm_memory.model import URI_PREFIX, Json, Record
from pm_memory.store import graph_tables
from pm_memory.store.workspace import Workspace

Kind = Literal["memory", "doc", "file", "entity"]
KINDS: tuple[Kind, ...] = ("memory", "doc", "file", "entity")
RELATIONS = ("applies_to", "supersedes", "cites", "links_to", "mentions", "names", "contains")
ENTITY_PREFIX = "entity:"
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


class Community(NamedTuple):
    """Nodes that are linked to one another more than to the rest."""

    label: str  # the title of its best-linked member
    members: list[str]  # keys, the best-linked first


class Network:
    def __init__(self, ws: Workspace, *, history: bool = False) -> None:
        """With `history`, ended memories are in it too. Automatic summaries never are."""
        self.ws = ws
        self.nodes: dict[str, Node] = {}
        self.edges: set[Edge] = set()
        self._touching: dict[str, set[Edge]] = defaultdict(set)
        self._checker = FreshnessChecker(ws)
        tree = index.refresh(ws)
        if tree:
            for path, title in index.titles(tree).items():
                self.nodes[path] = Node("doc", title or path, "doc", tree.visibility(path))
        records = [r for r in listings.everything(ws, history=history) if not r.is_automatic]
        self._add_memories(records)
        if tree:
            self._link_documents(tree)
        self._add_entities(records)
        self._link_folders()

    def include(self, target: Record | str) -> str:
        """The key of a memory or a path, which is added with its edges if the graph lacks it."""
        if isinstance(target, Record):
            if target.type == "entity":
                return ENTITY_PREFIX + target.title
            self._add_memories([target])
            return target.uri
        self._add_file(target)
        for path in self._paths():
            if paths.covers(target, path):
                self._link(target, "contains", path, explicit=False)
        self._link_folders()
        return target

    def edges_at(self, key: str, direction: str = "both") -> list[Edge]:
        """Explicit ones first. `direction` is both, out or in."""
        edges = sorted(self._touching[key], key=lambda edge: (not edge.explicit, edge))
        return [e for e in edges if direction in ("both", "out" if e.source == key else "in")]

    def describe(self, key: str) -> Json:
        """A node as JSON. `key` is what `graph_query` takes as a start."""
        node = self.nodes[key]
        data: Json = {"key": key, **node._asdict()}
        if node.kind == "memory":
            data |= {"id": key.removeprefix(URI_PREFIX), "uri": key}
        elif node.kind == "doc":
            data |= {"path": key, "uri": cite.uri(key)}
        elif node.kind == "file":
            data["path"] = key
        return data

    def degree(self, key: str) -> int:
        """A folder is no hub merely for having many files in it."""
        return sum(e.relation != "contains" or e.source != key for e in self._touching[key])

    def best_linked(self, keys: Iterable[str]) -> list[str]:
        return sorted(keys, key=lambda key: (-self.degree(key), key))

    def communities(self) -> list[Community]:
        """Largest first, and the same for the same graph. An orphan is in none."""
        import networkx as nx  # slow to load

        plain = nx.Graph()
        # Numbered, since the algorithm walks sets, and a set of strings has another order each run.
        keys = sorted(self.nodes)
        number = {key: place for place, key in enumerate(keys)}
        for edge in sorted(self.edges, key=lambda edge: (edge.source, edge.target, edge.explicit)):
            weight = 1 if edge.explicit else _INFERRED_WEIGHT
            plain.add_edge(number[edge.source], number[edge.target], weight=weight)
        found = []
        for group in nx.community.louvain_communities(plain, seed=0):
            members = self.best_linked(keys[place] for place in group)
            found.append(Community(self.nodes[members[0]].title, members))
        return sorted(found, key=lambda community: (-len(community.members), community.members))

    def _link(self, source: str, relation: str, target: str, *, explicit: bool = True) -> None:
        if source != target and source in self.nodes and target in self.nodes:
            edge = Edge(source, target, relation, explicit)
            for edges in (self.edges, self._touching[source], self._touching[target]):
                edges.add(edge)

    def _paths(self) -> list[str]:
        return [key for key, node in self.nodes.items() if node.kind in ("file", "doc")]

    def _add_file(self, path: str, visibility: str = "team") -> None:
        visibility = "private" if is_personal(path) else visibility
        self.nodes.setdefault(path, Node("file", path, "file", visibility))

    def _add_memories(self, records: list[Record]) -> None:
        for record in records:
            node = Node("memory", record.title, record.type, record.visibility, record.status)
            self.nodes[record.uri] = node
        for record in records:
            files, root = record.files, self.ws.project.root
            if not all(os.path.exists(root / paths.fixed_prefix(path)) for path in files):
                files = self._checker.current_files(record)
            for path in files:
                self._add_file(path)
                self._link(record.uri, "applies_to", path)
            self._link(f"{URI_PREFIX}{record.superseded_by}", "supersedes", record.uri)
            for uri in URI.findall(text_of(record)):
                target = cite.path_of(uri) if cite.is_uri(uri) else self._memory_key(uri)
                self._link(record.uri, "cites", target)

    def _memory_key(self, uri: str) -> str:
        """A URI may use an id that the memory had in another clone."""
        record = self.ws.find(uri)
        return record.uri if record else uri

    def _link_documents(self, tree: index.Tree) -> None:
        for path in index.titles(tree):
            for edge in cite.links_from(tree, path):
                target = edge.target
                if target.startswith(URI_PREFIX):
                    target = self._memory_key(target)
                elif cite.is_specific(edge) or os.path.isfile(self.ws.project.root / target):
                    self._add_file(target, tree.visibility(target))
                relation = "links_to" if edge.explicit else "mentions"
                self._link(path, relation, target, explicit=edge.explicit)

    def _add_entities(self, records: list[Record]) -> None:
        entities = graph_tables.entities(self.ws.store)
        for entity in entities:
            self.nodes[ENTITY_PREFIX + entity.name] = Node("entity", entity.name, entity.type)
        for relation in graph_tables.relations(self.ws.store):
            source, target, type = relation.link
            for name in (source, target):  # a relation may name an entity that nobody has created
                self.nodes.setdefault(ENTITY_PREFIX + name, Node("entity", name, "entity"))
            self._link(ENTITY_PREFIX + source, type, ENTITY_PREFIX + target)
        for name, named_by in by_name([entity.name for entity in entities], records).items():
            for record in named_by:
                self._link(record.uri, "names", ENTITY_PREFIX + name, explicit=False)

    def _link_folders(self) -> None:
        """A folder or glob that a memory applies to contains the paths that it covers."""
        patterns = defaultdict(set)
        for edge in self.edges:
            if edge.relation == "applies_to":
                patterns[paths.fixed_prefix(edge.target)].add(edge.target)
        for path in self._paths():
            for prefix in paths.prefixes(path)[1:]:  # `**` would join everything
                for pattern in patterns.get(prefix, ()):
                    if paths.covers(pattern, path):
                        self._link(pattern, "contains", path, explicit=False)
