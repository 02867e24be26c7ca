"""Walking the graph from one node, nearest first."""

from collections.abc import Iterator
from typing import NamedTuple

from pm_memory.errors import PmError, invalid
from pm_memory.graph import network as graph
from pm_memory.graph.network import ENTITY_PREFIX, Edge, Network
from pm_memory.model import Json, normalise
from pm_memory.redact.safe_text import safe_repr
from pm_memory.search.tools import require_target
from pm_memory.store.workspace import Workspace

_MAX_START = 4000  # characters. The URI of the longest path is shorter.


class Route(NamedTuple):
    """Which edges a walk may take."""

    depth: int = 1
    direction: str = "both"  # both, out or in
    relations: tuple[str, ...] = ()  # none means all
    explicit_only: bool = False


def query(ws: Workspace, start: str, route: Route, limit: int) -> Json:
    """At most `limit` nodes beside the start, and the edges by which they were reached."""
    if len(start) > _MAX_START:
        raise PmError("TOO_LARGE", f"`start` is over {_MAX_START:,} characters. Give one name.")
    network = graph.build(ws, history=True)
    _check_relations(network, route)
    key = _start_key(ws, network, start.strip())
    depths = {key: 0}
    edges: dict[Edge, None] = {}
    truncated = False
    pending = [key]
    for near in pending:
        if depths[near] == route.depth:
            break
        for edge, far in _steps(network, near, route):
            if far not in depths:
                if len(depths) > limit:
                    truncated = True
                    continue
                depths[far] = depths[near] + 1
                pending.append(far)
            edges[edge] = None
    return {
        "start": key,
        "nodes": [{**graph.describe(network, key), "depth": n} for key, n in depths.items()],
        "edges": [edge.as_json() for edge in edges],
        "truncated": truncated,
    }


def _steps(network: Network, near: str, route: Route) -> Iterator[tuple[Edge, str]]:
    """Each edge that may be taken from a node, explicit ones first, and where it leads."""
    for edge in graph.edges_at(network, near, route.direction):
        far = edge.target if edge.source == near else edge.source
        if route.relations and edge.relation not in route.relations:
            continue
        if route.explicit_only and not edge.explicit:
            continue
        # An ended memory is reached only from the one that replaced it.
        if graph.node_at(network, far).status == "current" or edge.relation == "supersedes":
            yield edge, far


def _check_relations(network: Network, route: Route) -> None:
    known = {*graph.RELATIONS, *(relation for _, _, relation in network.edges(keys=True))}
    for relation in route.relations:
        if relation not in known:
            names = ", ".join(sorted(known)[:30])
            raise invalid(f"no edge has the relation {safe_repr(relation)}. Use one of: {names}.")


def _start_key(ws: Workspace, network: Network, start: str) -> str:
    for key in (start, ENTITY_PREFIX + start):
        if key in network:
            return key
    as_entity = normalise(ENTITY_PREFIX + start)
    for key in network:
        if normalise(key) == as_entity:
            return str(key)
    return graph.include(ws, network, require_target(ws, start))
