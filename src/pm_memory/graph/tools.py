"""The tools that read the graph: an overview, a walk, and what one node links to or is like."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.documents import index
from pm_memory.documents import search as documents
from pm_memory.entities.read import DIRECTIONS, walk
from pm_memory.errors import PmError, invalid
from pm_memory.graph.network import ENTITY_PREFIX, KINDS, RELATIONS, Edge, Network
from pm_memory.memories import render
from pm_memory.memories.adding import resembling
from pm_memory.model import Json, Record, counted, normalise, parse_choice
from pm_memory.redact.safe_text import safe_repr
from pm_memory.search import ladder
from pm_memory.search.tools import TARGET, require_target
from pm_memory.store.workspace import Workspace
from pm_memory.tool import LIMIT, Arguments, Param, Reply, Tool

_NAMED = 4  # members of a community
_MAX_START = 4000  # characters. The URI of the longest path is shorter.
_MAX_STEPS = 6
_LIMIT = LIMIT._replace(is_rare=False)
# How each relation reads from the node that it reaches. From the one it leaves, it reads as named.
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

    def as_json(self, network: Network) -> Json:
        kind = "explicit" if self.explicit else "inferred"
        return {**network.describe(self.key), "relation": self.relation, "kind": kind}


def _name(node: Json) -> str:
    if "path" in node and "uri" not in node:
        return render.inline(f"[file {node['path']}]", 200)
    tag = f"{node['type']} {node.get('id') or node['uri']}" if "uri" in node else "entity"
    name = render.inline(f"[{tag}] {node['title']}", 200)
    if node["status"] != "current":
        name += f" [{node['status'].upper()}]"
    if node["visibility"] != "team":
        name += f" [{node['visibility']}]"
    return name


def _graph_report(ws: Workspace, args: Arguments) -> Reply:
    """Each list holds at most `limit` items, and `counts` has the totals."""
    network, limit = Network(ws), args.get("limit", 10)

    def described(keys: list[str]) -> list[Json]:
        return list(map(network.describe, keys[:limit]))

    nodes, edges, groups = network.nodes, sorted(network.edges), network.communities()
    linked = {key for group in groups for key in group.members}
    orphans = sorted(nodes.keys() - linked, key=lambda key: (KINDS.index(nodes[key].kind), key))
    explicit = sum(edge.explicit for edge in edges)
    kinds = {kind: sum(node.kind == kind for node in nodes.values()) for kind in KINDS}
    counts = {
        "nodes": len(nodes),
        "edges": len(edges),
        "explicit": explicit,
        "inferred": len(edges) - explicit,
        "orphans": len(orphans),
        "communities": len(groups),
        "kinds": kinds,
        "relations": dict(Counter(edge.relation for edge in edges).most_common()),
    }
    by_kind = ", ".join(counted(count, kind) for kind, count in kinds.items())
    lines = [f"{by_kind}; {counted(len(edges), 'edge')}, {counts['inferred']} inferred."]
    hubs = described(network.best_linked(linked))
    hubs = [{**hub, "degree": network.degree(hub["key"])} for hub in hubs]
    if hubs:
        lines += ["Hubs:", *(f"- {_name(hub)} ({counted(hub['degree'], 'edge')})" for hub in hubs)]
        lines.append(f"Communities ({len(groups)}):")
    communities = []
    for label, keys in groups[:limit]:
        members = described(keys)
        communities.append({"label": label, "size": len(keys), "members": members})
        lines.append(f"- {len(keys)} nodes around {'; '.join(map(_name, members[:_NAMED]))}")
    alone = described(orphans)
    if alone:
        lines += [f"Orphans ({len(orphans)}):", *(f"- {_name(orphan)}" for orphan in alone)]
    data = {"counts": counts, "hubs": hubs, "orphans": alone, "communities": communities}
    return Reply(data, "\n".join(lines))


def _graph_query(ws: Workspace, args: Arguments) -> Reply:
    direction = parse_choice("direction", args.get("direction", "both"), DIRECTIONS)
    if len(args["start"]) > _MAX_START:
        raise PmError("TOO_LARGE", f"`start` is over {_MAX_START:,} characters. Give one name.")
    network = Network(ws, history=True)
    known = {*RELATIONS, *(edge.relation for edge in network.edges)}
    relations = args.get("relationTypes") or known
    for relation in relations:
        if relation not in known:
            choices = ", ".join(sorted(known)[:30])
            raise invalid(f"no edge has the relation {safe_repr(relation)}. Use one of: {choices}.")

    def steps(near: str) -> Iterator[tuple[Edge, str]]:
        for edge in network.edges_at(near, direction):
            far = edge.target if edge.source == near else edge.source
            is_sure = edge.explicit or not args.get("explicitOnly")
            # An ended memory is reached only from the one that replaced it.
            is_open = network.nodes[far].status == "current" or edge.relation == "supersedes"
            if edge.relation in relations and is_sure and is_open:
                yield edge, far

    given = args["start"].strip()
    as_entity = ENTITY_PREFIX + given
    keys = [key for key in (given, as_entity) if key in network.nodes]
    keys = keys or [key for key in network.nodes if normalise(key) == normalise(as_entity)]
    start = keys[0] if keys else network.include(require_target(ws, given))
    found = walk(start, args.get("depth", 1), steps, limit=args.get("limit", 50))
    nodes = [{**network.describe(key), "depth": len(route)} for key, route in found.routes.items()]
    edges = [edge.as_json() for edge in found.edges]
    names = {node["key"]: _name(node) for node in nodes}
    lines = [
        f"- {names[edge['from']]} {render.inline(edge['relation'], 80)} {names[edge['to']]} "
        f"({edge['kind']})"
        for edge in edges
    ]
    if found.truncated:
        lines.append("More not shown: raise limit, or narrow relationTypes.")
    data = {"start": start, "nodes": nodes, "edges": edges, "truncated": found.truncated}
    return Reply(data, "\n".join(lines) or f"No such edge touches {names[start]}.")


def _related(ws: Workspace, args: Arguments) -> Reply:
    target, network = require_target(ws, args["target"]), Network(ws, history=True)
    key, limit = network.include(target), args.get("limit", 10)
    found: Json = {"target": network.describe(key)}
    if args.get("to"):
        goal = network.include(require_target(ws, args["to"]))
        route = walk(key, _MAX_STEPS, partial(_towards, network, goal), goal=goal).routes.get(goal)
        links = [link.as_json(network) for link, _ in route or ()]
        path = [] if route is None else [found["target"], *links]
        found |= {"to": network.describe(goal), "path": path}
        nothing = "No chain of links joins them."
    else:
        groups = {"links": _links(network, key), "backlinks": _backlinks(network, key)}
        known = {key, *(link.key for group in groups.values() for link in group)}
        alike = dict.fromkeys(_similar(ws, target, limit + len(known)))
        others = [other for other in alike if other in network.nodes and other not in known]
        groups["similar"] = [Link(other, "resembles", False) for other in others]
        for name, group in groups.items():
            found[name] = [link.as_json(network) for link in group[:limit]]
        links = [link for name in groups for link in found[name]]
        nothing = "Nothing links to it or resembles it."
    lines = [f"- {link['relation']} {_name(link)} ({link['kind']})" for link in links]
    return Reply(found, "\n".join([_name(found["target"]), *(lines or [nothing])]))


def _towards(network: Network, goal: str, key: str) -> list[tuple[Link, str]]:
    """Links and backlinks. Likeness is no link, and a folder or glob stands for the files in it."""
    links = _links(network, key)
    links += [link._replace(key=goal) for link in links if paths.covers(link.key, goal)]
    return [(link, link.key) for link in _distinct([*links, *_backlinks(network, key)], key)]


def _links(network: Network, key: str) -> list[Link]:
    links = []
    for edge in network.edges_at(key):
        if edge.source == key and edge.relation in (*_BACKLINKS, "supersedes"):
            links.append(Link(edge.target, edge.relation.replace("_", " "), edge.explicit))
        elif edge.relation == "supersedes":
            links.append(Link(edge.source, "is superseded by", edge.explicit))
    return _distinct(links, key)


def _backlinks(network: Network, key: str) -> list[Link]:
    """What applies to a folder applies to its files, and a link to a file leads into its folder."""
    edges = network.edges_at(key, "in")
    for nested in network.edges_at(key):
        if nested.relation == "contains" and nested.source == key:
            edges += network.edges_at(nested.target, "in")
        elif nested.relation == "contains":
            outer = network.edges_at(nested.source, "in")
            edges += [edge for edge in outer if edge.relation == "applies_to"]
    links = [
        Link(edge.source, _BACKLINKS[edge.relation], edge.explicit)
        for edge in edges
        if edge.relation in _BACKLINKS and network.nodes[edge.source].status == "current"
    ]
    return _distinct(links, key)


def _distinct(links: list[Link], own_key: str) -> list[Link]:
    """One for each other node, and an explicit one if there is any."""
    distinct: dict[str, Link] = {}
    for link in sorted(links, key=lambda link: not link.explicit):
        distinct.setdefault(link.key, link)
    return [link for link in distinct.values() if link.key != own_key]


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


TOOLS = (
    Tool(
        "related",
        "Call to follow the links, backlinks and look-alikes of a memory or document.",
        "",
        (TARGET, Param("to", about="Give the chain of links to this instead"), LIMIT),
        _related,
        read_only=True,
    ),
    Tool(
        "graph_report",
        "Call for an overview of how memories, documents, files and entities hang together.",
        "Gives counts, hubs, communities and orphans.",
        (_LIMIT._replace(about="Of each list. Default 10", bounds=(1, 200)),),
        _graph_report,
        read_only=True,
    ),
    Tool(
        "graph_query",
        "Call to follow typed edges from a memory, document, file or entity.",
        "Relations: applies_to, supersedes, cites, links_to, mentions, names, contains, and those "
        "between entities. Each edge is explicit or inferred.",
        (
            Param("start", about="An id, URI, path or entity's name", required=True),
            Param("depth", "integer", "Default 1", bounds=(1, 6)),
            Param("direction", choices=DIRECTIONS),
            Param("relationTypes", "strings", "Follow only these", flags="--relation"),
            Param("explicitOnly", "boolean", help="Follow no inferred edge"),
            _LIMIT._replace(about="Nodes. Default 50", bounds=(1, 1000)),
        ),
        _graph_query,
        read_only=True,
    ),
)
