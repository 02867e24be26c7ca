"""The tools for the one graph of memories, documents, files and entities.

Each imports the graph when it is called, since networkx is slow to load.
"""

from pm_memory.entities.read import DIRECTIONS
from pm_memory.memories import render
from pm_memory.model import Json, counted, parse_choice
from pm_memory.search.tools import TARGET, require_target
from pm_memory.store.workspace import Workspace
from pm_memory.tool import LIMIT, Arguments, Param, Reply, Tool

_NAMED_MEMBERS = 4


def _name(node: Json) -> str:
    if "path" in node and "uri" not in node:
        return render.inline(f"[file {node['path']}]", 200)
    name = f"[{node['type']} {node.get('id') or node.get('uri')}] {node['title']}"
    if "uri" not in node:
        name = f"[entity] {node['title']}"
    name = render.inline(name, 200)
    if node["status"] != "current":
        name += f" [{node['status'].upper()}]"
    if node["visibility"] != "team":
        name += f" [{node['visibility']}]"
    return name


def _graph_report(ws: Workspace, args: Arguments) -> Reply:
    from pm_memory.graph import network

    data = network.report(network.build(ws), args.get("limit", 10))
    counts = data["counts"]
    kinds = ", ".join(counted(count, kind) for kind, count in counts["kinds"].items())
    lines = [f"{kinds}; {counted(counts['edges'], 'edge')}, {counts['inferred']} inferred."]
    if data["hubs"]:
        lines.append("Hubs:")
        lines += [f"- {_name(hub)} ({counted(hub['degree'], 'edge')})" for hub in data["hubs"]]
        lines.append(f"Communities ({counts['communities']}):")
    for community in data["communities"]:
        members = "; ".join(map(_name, community["members"][:_NAMED_MEMBERS]))
        lines.append(f"- {community['size']} nodes around {members}")
    if data["orphans"]:
        lines.append(f"Orphans ({counts['orphans']}):")
        lines += [f"- {_name(orphan)}" for orphan in data["orphans"]]
    return Reply(data, "\n".join(lines))


def _graph_query(ws: Workspace, args: Arguments) -> Reply:
    from pm_memory.graph import query

    route = query.Route(
        args.get("depth", 1),
        parse_choice("direction", args.get("direction", "both"), DIRECTIONS),
        tuple(args.get("relationTypes", ())),
        args.get("explicitOnly", False),
    )
    data = query.query(ws, args["start"], route, args.get("limit", 50))
    names = {node["key"]: _name(node) for node in data["nodes"]}
    lines = [
        f"- {names[edge['from']]} {render.inline(edge['relation'], 80)} {names[edge['to']]} "
        f"({edge['kind']})"
        for edge in data["edges"]
    ]
    if data["truncated"]:
        lines.append("More not shown: raise limit, or narrow relationTypes.")
    return Reply(data, "\n".join(lines) or f"No such edge touches {names[data['start']]}.")


def _related(ws: Workspace, args: Arguments) -> Reply:
    from pm_memory.graph import related

    def line(link: Json) -> str:
        return f"- {link['relation']} {_name(link)} ({link['kind']})"

    target = require_target(ws, args["target"])
    if args.get("to"):
        found = related.between(ws, target, require_target(ws, args["to"]))
        links, nothing = found["path"][1:], "No chain of links joins them."
    else:
        found = related.around(ws, target, args.get("limit", 10))
        links = [*found["links"], *found["backlinks"], *found["similar"]]
        nothing = "Nothing links to it or resembles it."
    lines = list(map(line, links)) or [nothing]
    return Reply(found, "\n".join([_name(found["target"]), *lines]))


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
        (
            Param(
                "limit", "integer", "Of each list. Default 10", bounds=(1, 200), flags="--limit -n"
            ),
        ),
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
            Param("limit", "integer", "Nodes. Default 50", bounds=(1, 1000), flags="--limit -n"),
        ),
        _graph_query,
        read_only=True,
    ),
)
