"""The graph as seen from one memory, document or file: what it links to, and what is like it."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.documents import index
from pm_memory.documents import search as documents
from pm_memory.graph import network as graph
from pm_memory.graph.network import Network
from pm_memory.memories.adding import resembling
from pm_memory.model import Json, Record
from pm_memory.search import ladder
from pm_memory.store.workspace import Workspace

_MAX_STEPS = 6
# How each relation reads from the node that it leaves, and from the node that it reaches.
_LINKS = {
    "applies_to": "applies to",
    "supersedes": "supersedes",
    "cites": "cites",
    "links_to": "links to",
    "mentions": "mentions",
}
_BACKLINKS = {
    "applies_to": "is named by",
    "cites": "is cited by",
    "links_to": "is linked from",
    "mentions": "is mentioned in",
}


class Link(NamedTuple):
    key: str
    relation: str  # as in "the target <relation> this node"
    explicit: bool


def around(ws: Workspace, target: Record | str, limit: int) -> Json:
    network = graph.build(ws, history=True)
    key = graph.include(ws, network, target)
    links = _distinct(_links(network, key), {key})
    backlinks = _distinct(_backlinks(network, key), {key})
    known = {key, *(link.key for link in links + backlinks)}
    alike = [other for other in _similar(ws, target, limit + len(known)) if other in network]
    similar = _distinct((Link(other, "resembles", False) for other in alike), known)
    groups = {"links": links, "backlinks": backlinks, "similar": similar}
    listed = {name: _as_json(network, group[:limit]) for name, group in groups.items()}
    return {"target": graph.describe(network, key), **listed}


def between(ws: Workspace, start: Record | str, end: Record | str) -> Json:
    """A shortest chain of links and backlinks. Likeness is no link."""
    network = graph.build(ws, history=True)
    first, last = graph.include(ws, network, start), graph.include(ws, network, end)
    routes: dict[str, list[Link]] = {first: []}
    pending = deque([first])
    while pending and last not in routes and len(routes[pending[0]]) < _MAX_STEPS:
        key = pending.popleft()
        links = list(_links(network, key))
        # A folder or glob stands for the files in it.
        links += [link._replace(key=last) for link in links if paths.covers(link.key, last)]
        for link in _distinct([*links, *_backlinks(network, key)], set()):
            if link.key not in routes:
                routes[link.key] = [*routes[key], link]
                pending.append(link.key)
    ends = {"target": graph.describe(network, first), "to": graph.describe(network, last)}
    if last not in routes:
        return {**ends, "path": []}
    return {**ends, "path": [ends["target"], *_as_json(network, routes[last])]}


def _links(network: Network, key: str) -> Iterator[Link]:
    for edge in graph.edges_at(network, key, "both"):
        if edge.source == key and edge.relation in _LINKS:
            yield Link(edge.target, _LINKS[edge.relation], edge.explicit)
        elif edge.relation == "supersedes":
            yield Link(edge.source, "is superseded by", edge.explicit)


def _backlinks(network: Network, key: str) -> Iterator[Link]:
    """What applies to a folder applies to its files, and a link to a file leads into its folder."""
    edges = graph.edges_at(network, key, "in")
    for nested in graph.edges_at(network, key, "both"):
        if nested.relation == "contains" and nested.source == key:
            edges += graph.edges_at(network, nested.target, "in")
        elif nested.relation == "contains":
            outer = graph.edges_at(network, nested.source, "in")
            edges += [edge for edge in outer if edge.relation == "applies_to"]
    for edge in edges:
        if edge.relation in _BACKLINKS and graph.node_at(network, edge.source).status == "current":
            yield Link(edge.source, _BACKLINKS[edge.relation], edge.explicit)


def _similar(ws: Workspace, target: Record | str, limit: int) -> list[str]:
    tree = index.refresh(ws)
    sections = tree and documents.SectionQuery.of(tree)
    text = ""
    if isinstance(target, Record):
        text = f"{target.content.get('title', '')} {target.summary}".strip() or target.title
    elif sections:
        text = "\n".join(section.text for section in sections.sections(target)[:3])
        sections = sections.also("f.path != ?", target)
    if not text.strip():
        return []
    # Two long texts always share some words, so with a model only meaning counts.
    question, _ = ladder.ask(ws, text[:600], semantic_only=True)
    results = [r for r in resembling(ws, question, limit).results if r.confident]
    scored = [(result.score, result.record.uri) for result in results]
    if sections:
        passages = documents.find(sections, question, limit).passages
        scored += [(passage.score, passage.path) for passage in passages]
    return [key for _, key in sorted(scored, reverse=True)]


def _distinct(links: Iterable[Link], known: set[str]) -> list[Link]:
    distinct: dict[str, Link] = {}
    for link in sorted(links, key=lambda link: not link.explicit):
        if link.key not in known:
            distinct.setdefault(link.key, link)
    return list(distinct.values())


def _as_json(network: Network, links: list[Link]) -> list[Json]:
    described = []
    for key, relation, explicit in links:
        kind = "explicit" if explicit else "inferred"
        described.append({**graph.describe(network, key), "relation": relation, "kind": kind})
    return described
