"""The Graph view: entities and their relations, or memories by the folders that they name."""

from collections import Counter
from itertools import cycle
from typing import get_args

from pm_memory.base.memory import Json, Record, parse_choice
from pm_memory.base.memory_types import Colour
from pm_memory.core.graph import folders
from pm_memory.core.search import browse
from pm_memory.fronts.web import layout
from pm_memory.fronts.web.calls import QUERY, Call, piece
from pm_memory.fronts.web.layout import Node, Tree
from pm_memory.fronts.web.markup import link
from pm_memory.store.graph import read, tables
from pm_memory.store.workspace import Workspace
from pm_memory.tools.spec import Arguments, Param

MOST_ENTITIES = 60
MOST_GROUPS = 40
MOST_LISTED = 200  # memories beside the picture
_ROWS = 26  # about what a window holds of a tree
_HOPS = 2
_COLOURS = tuple(colour for colour in get_args(Colour) if colour != "grey")


def frame(ws: Workspace, args: Arguments) -> Json:
    return piece("graph/frame", show=_subject(ws, args))


def picture(ws: Workspace, args: Arguments) -> Json:
    draw = _PICTURES[_subject(ws, args)]
    return draw(ws, args.get("focus", ""), args.get("q", "").strip())


def _subject(ws: Workspace, args: Arguments) -> str:
    default = "entities" if read.read_graph(ws, limit=1)["entities"] else "files"
    return parse_choice("show", args.get("show") or default, tuple(_PICTURES))


def _entities(ws: Workspace, focus: str, query: str) -> Json:
    """Those around `focus`, those that match `query`, or the best connected."""
    if focus:
        found = read.neighbors(ws, focus, _HOPS, "both", [], MOST_ENTITIES - 1)
    elif query:
        found = read.search_nodes(ws, query)
    else:
        found = read.read_graph(ws)
    matched = dict.fromkeys(entity["name"] for entity in found["entities"])
    degree = Counter(relation[end] for relation in found["relations"] for end in ("from", "to"))
    names = sorted({**matched, **degree}, key=lambda name: (name not in matched, -degree[name]))
    places = {name: place for place, name in enumerate(names[:MOST_ENTITIES])}

    types = {entity.name: entity.type for entity in tables.named(ws.store, places)}
    colours = dict(zip(sorted(set(types.values())), cycle(_COLOURS)))
    nodes = []
    for name in places:
        href = link("graph", show="entities", focus=name)
        colour = colours.get(types.get(name, ""), "grey")
        nodes.append(Node(name, "entity", href, colour, is_open=name == focus))
    links: dict[tuple[int, int], list[str]] = {}
    for relation in found["relations"]:
        if relation["from"] in places and relation["to"] in places:
            ends = places[relation["from"]], places[relation["to"]]
            links.setdefault(ends, []).append(relation["relationType"])
    return piece(
        "graph/entities",
        picture=layout.draw_network(nodes, links) if nodes else None,
        focus=focus,
        query=query,
        total=len(names),
        has_more_nearby=found.get("truncated", False),
        colours=colours,
        opened=read.open_nodes(ws, [focus]) if focus else None,
    )


def _files(ws: Workspace, focus: str, query: str) -> Json:
    focus = focus.strip("/")
    matches = None
    if query:
        matches = {record.id for record in browse.matching(ws, query, browse.Filters()).confident}
    folder = folders.open_folder(ws, focus, matches)
    largest_first = sorted(folder.children, key=lambda path: (-len(folder.children[path]), path))
    children = sorted(largest_first[:MOST_GROUPS])
    groups = len(children) + 1 if folder.own else len(children)
    room = _ROWS if len(folder.ids) <= _ROWS else max(_ROWS // groups, 1)

    drawn: set[str] = set()

    def leaves(ids: list[str], href: str) -> list[Tree]:
        shown = ids if len(ids) <= room else ids[: room - 1]
        drawn.update(shown)
        return _leaves([_memory_node(record) for record in _records(ws, shown)], len(ids), href)

    branches = leaves(folder.own, "")
    for path in children:
        href, ids = link("graph", show="files", focus=path), folder.children[path]
        node = Node(path.rpartition("/")[2], "group", href, size=len(ids))
        branches.append(Tree(node, leaves(ids, href)))
    name = focus.rpartition("/")[2] or ws.project.main.name
    root = Node(name, "group", size=len(folder.ids), is_open=True)
    return piece(
        "graph/files",
        picture=layout.draw_tree(Tree(root, branches)) if folder.ids else None,
        focus=focus,
        query=query,
        name=focus or name,
        total=len(folder.ids),
        drawn=len(drawn),
        other_children={path: len(folder.children[path]) for path in largest_first[MOST_GROUPS:]},
        records=_records(ws, folder.ids[:MOST_LISTED]),
    )


def _leaves(nodes: list[Node], total: int, href: str) -> list[Tree]:
    """Some nodes of a group, and one that stands for the rest. With no nodes its count says all."""
    if nodes and len(nodes) < total:
        nodes = [*nodes, Node(f"and {total - len(nodes):,} more", "more", href)]
    return [Tree(node) for node in nodes]


def _memory_node(record: Record) -> Node:
    return Node(record.title, "memory", link("memories", id=record.id), record.traits.colour)


def _records(ws: Workspace, ids: list[str]) -> list[Record]:
    return [record for record in map(ws.find, ids) if record]


_PICTURES = {"entities": _entities, "files": _files}
CALLS = {
    "graph": Call(frame, (Param("show"),)),
    "picture": Call(picture, (Param("show"), Param("focus"), QUERY)),
}
