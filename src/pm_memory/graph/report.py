"""The shape of the whole graph: its counts, hubs, orphans and communities."""

from collections import Counter
from typing import NamedTuple

import networkx as nx

from pm_memory.graph.network import KINDS, Network, describe, node_at
from pm_memory.model import Json

_INFERRED_WEIGHT = 0.5  # beside an edge that someone wrote down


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
