"""The links between memories, documents and files: around one of them, or between two."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.documents import cite, index, links
from pm_memory.documents import search as documents
from pm_memory.evidence.diff import replaced_by
from pm_memory.freshness.tied import ids_tied_to
from pm_memory.memories.similar import resembling
from pm_memory.model import URI_PREFIX, Json, Record
from pm_memory.search import ladder
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace

_MAX_STEPS, _MAX_VISITED = 6, 400
_MEMORY = re.compile(rf"{URI_PREFIX}[a-z0-9]+")
_DOCUMENT = re.compile(rf"{cite.PREFIX}[^\s<>()`\"'#]*[^\s<>()`\"'#.,;:]")


class Link(NamedTuple):
    node: str  # a memory's URI, or a path
    relation: str  # as in "the target <relation> the node"
    explicit: bool = True  # someone wrote it down; else pm inferred it


class Graph:
    def __init__(self, ws: Workspace) -> None:
        self.ws = ws
        self.tree = index.refresh(ws)

    def around(self, target: Record | str, limit: int) -> Json:
        node = _node(target)
        groups = {"links": self._links(node), "backlinks": self._backlinks(node)}
        found = {name: self._distinct(group, {node}) for name, group in groups.items()}
        known = {node, *(link.node for group in found.values() for link in group)}
        found["similar"] = self._distinct(self._similar(target, limit + len(known)), known)
        listed = {
            name: [self._json(*link) for link in each[:limit]] for name, each in found.items()
        }
        return {"target": self._describe(node), **listed}

    def between(self, start: Record | str, end: Record | str) -> Json:
        """A shortest chain of links and backlinks. Likeness is no link."""
        first, last = _node(start), _node(end)
        routes: dict[str, list[Link]] = {first: []}
        pending = deque([first])
        for _ in range(_MAX_VISITED):
            if last in routes or not pending or len(routes[pending[0]]) >= _MAX_STEPS:
                break
            node = pending.popleft()
            for link in self._distinct(self._both_ways(node, last), set(routes)):
                routes[link.node] = [*routes[node], link]
                pending.append(link.node)
        path = []
        if last in routes:
            path = [self._describe(first), *(self._json(*link) for link in routes[last])]
        return {"target": self._describe(first), "to": self._describe(last), "path": path}

    def _both_ways(self, node: str, goal: str) -> Iterator[Link]:
        for link in self._links(node):
            yield link
            if paths.covers(link.node, goal):  # a folder or glob stands for the files in it
                yield link._replace(node=goal)
        yield from self._backlinks(node)

    def _links(self, node: str) -> Iterator[Link]:
        record = self._memory(node)
        if record:
            if record.superseded_by:
                yield Link(URI_PREFIX + record.superseded_by, "is superseded by")
            yield from (Link(old.uri, "supersedes") for old in replaced_by(self.ws, record))
            yield from (Link(path, "applies to") for path in record.files)
            text = f"{record.summary} {record.content.get('reasoning', '')}"
            yield from (Link(uri, "cites") for uri in _MEMORY.findall(text))
            cited = map(cite.path_of, _DOCUMENT.findall(text))
            yield from (Link(path, "cites") for path in cited if self._title(path) is not None)
        elif self.tree:
            for edge in links.outgoing(self.tree, node):
                yield Link(edge.target, "links to" if edge.explicit else "mentions", edge.explicit)

    def _backlinks(self, node: str) -> Iterator[Link]:
        is_memory = node.startswith(URI_PREFIX)
        if not is_memory:
            for id in ids_tied_to(self.ws, node):
                record = memories.get(self.ws.store, id)
                if record and record.status == "current":
                    yield Link(record.uri, "is named by")
        if is_memory or self._title(node) is not None:
            clause = f"WHERE {memories.CURRENT} AND instr(m.data, ?)"
            uri = node if is_memory else cite.uri(node)
            citing = (r for db in self.ws.stores() for r in memories.select(db, clause, uri))
            yield from (Link(record.uri, "is cited by") for record in citing)
        if self.tree:
            for edge in links.incoming(self.tree, node):
                relation = "is linked from" if edge.explicit else "is mentioned in"
                yield Link(edge.source, relation, edge.explicit)

    def _similar(self, target: Record | str, limit: int) -> Iterator[Link]:
        sections = self.tree and documents.SectionQuery.of(self.tree)
        text = ""
        if isinstance(target, Record):
            text = f"{target.content.get('title', '')} {target.summary}".strip() or target.title
        elif sections:
            text = "\n".join(section.text for section in sections.sections(target)[:3])
            sections = sections.also("f.path != ?", target)
        if not text.strip():
            return
        # Two long texts always share some words, so with a model only meaning counts.
        question, _ = ladder.ask(self.ws, text[:600], semantic_only=True)
        results = [r for r in resembling(self.ws, question, limit).results if r.confident]
        scored = [(result.score, result.record.uri) for result in results]
        if sections:
            passages = documents.find(sections, question, limit).passages
            scored += [(passage.score, passage.path) for passage in passages]
        for _, node in sorted(scored, reverse=True):
            yield Link(node, "resembles", explicit=False)

    def _distinct(self, found: Iterator[Link], known: set[str]) -> list[Link]:
        distinct: dict[str, Link] = {}
        for link in sorted(found, key=lambda link: not link.explicit):
            record = self._memory(link.node)
            node = record.uri if record else link.node
            if node not in known and (record or not node.startswith(URI_PREFIX)):
                distinct.setdefault(node, link._replace(node=node))
        return list(distinct.values())

    def _memory(self, node: str) -> Record | None:
        if node.startswith(URI_PREFIX):
            return self.ws.find(node)
        return None

    def _title(self, path: str) -> str | None:
        """None unless the path is a document."""
        query = "SELECT title FROM files JOIN blobs ON id = blob WHERE tree = ? AND path = ?"
        if not self.tree:
            return None
        title: str | None = self.tree.db.value(query, self.tree.id, path)
        return title

    def _describe(self, node: str) -> Json:
        record = self._memory(node)
        if record:
            known = record.as_json()
            return {
                name: known[name] for name in ("id", "uri", "type", "title", "status", "visibility")
            }
        title = self._title(node)
        place = {"path": node, "visibility": self.tree.visibility(node) if self.tree else "team"}
        if title is None:
            return {"type": "file", **place}
        return {"uri": cite.uri(node), "type": "doc", "title": title, **place}

    def _json(self, node: str, relation: str, explicit: bool) -> Json:
        kind = "explicit" if explicit else "inferred"
        return {**self._describe(node), "relation": relation, "kind": kind}


def _node(target: Record | str) -> str:
    return target.uri if isinstance(target, Record) else target
