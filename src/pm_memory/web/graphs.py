"""The Graph view: entities and their relations, memories by their folders, and communities."""

from collections import Counter
from collections.abc import Callable
from itertools import cycle
from typing import NamedTuple, get_args

from pm_memory.base import paths
from pm_memory.entities import read
from pm_memory.graph import network
from pm_memory.memories import listings
from pm_memory.memory_types import Colour, described
from pm_memory.model import URI_PREFIX, Json, normalise, parse_choice
from pm_memory.search import browse
from pm_memory.store import graph_tables
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.web.calls import QUERY, Call, link, piece
from pm_memory.web.layout import Node, Tree, draw_network, draw_tree

MOST_ENTITIES = 60
MOST_GROUPS = 40
MOST_LISTED = 200  # memories beside the picture
_ROWS = 26  # about what a window holds of a tree
_HOPS = 2
_COLOURS = tuple(colour for colour in get_args(Colour) if colour != "grey")


class _Group(NamedTuple):
    node: Node | None  # None for members that hang from the root itself
    members: list[str]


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

    # Colours go by the whole graph, oldest type first, so that every picture has the same.
    types = {entity.name: entity.type for entity in graph_tables.entities(ws.store)}
    drawn = {types.get(name) for name in places}
    palette = zip(dict.fromkeys(types.values()), cycle(_COLOURS))
    colours = {type: colour for type, colour in palette if type in drawn}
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
    named_by = read.by_name([focus], listings.everything(ws)).get(focus, []) if focus else []
    named_by = [record for record in named_by if not record.is_automatic]
    return piece(
        "graph/entities",
        picture=draw_network(nodes, links) if nodes else None,
        focus=focus,
        query=query,
        total=len(names),
        has_more_nearby=found.get("truncated", False),
        colours=colours,
        opened=read.open_nodes(ws, [focus]) if focus else None,
        records=named_by[:MOST_LISTED],
        named_by=len(named_by),
    )


def _files(ws: Workspace, focus: str, query: str) -> Json:
    def member(id: str) -> Node:
        record = ws.require(id)
        return Node(record.title, "memory", link("memories", id=id), record.traits.colour)

    focus = focus.strip("/")
    matches = None
    if query:
        matches = {record.id for record in browse.matching(ws, query, browse.Filters()).confident}
    folder = browse.open_folder(ws, focus, matches)
    largest_first = sorted(folder.children, key=lambda path: (-len(folder.children[path]), path))
    groups = [_Group(None, folder.own)]
    for path in sorted(largest_first[:MOST_GROUPS]):
        ids = folder.children[path]
        href = link("graph", show="files", focus=path, q=query)
        groups.append(_Group(Node(path.rpartition("/")[2], "group", href, size=len(ids)), ids))
    name = focus.rpartition("/")[2] or ws.project.main.name
    root = Node(name, "group", size=len(folder.ids), is_open=True)
    tree, drawn = _tree(root, groups, member)
    return piece(
        "graph/files",
        picture=draw_tree(tree) if folder.ids else None,
        focus=focus,
        query=query,
        name=focus or name,
        total=len(folder.ids),
        drawn=drawn,
        other_children={path: len(folder.children[path]) for path in largest_first[MOST_GROUPS:]},
        records=list(filter(None, map(ws.find, folder.ids[:MOST_LISTED]))),
    )


def _communities(ws: Workspace, focus: str, query: str) -> Json:
    """Those of `graph_report`. `focus` is the key of a member, and opens its community."""
    whole = network.Network(ws)

    def member(key: str) -> Node:
        node = whole.nodes[key]
        if node.kind == "memory":
            href = link("memories", id=key.removeprefix(URI_PREFIX))
            return Node(node.title, "memory", href, described(node.type).colour)
        if node.kind == "entity":
            return Node(node.title, "member", link("graph", show="entities", focus=node.title))
        if node.kind == "doc":
            return Node(key, "member")
        return Node(key, "member", link("graph", show="files", focus=paths.fixed_prefix(key)))

    def is_match(key: str) -> bool:
        return normalise(query) in normalise(member(key).label)

    found = [each for each in whole.communities() if any(map(is_match, each.members))]
    opened = next((each for each in found if focus in each.members), None)
    nodes = []
    for each in found:
        href = link("graph", show="communities", focus=each.members[0])
        nodes.append(Node(each.label, "group", href, size=len(each.members)))
    if opened:
        root = Node(opened.label, "group", size=len(opened.members), is_open=True)
        groups = [_Group(None, opened.members)]
    else:
        root = Node("Communities", "group", size=len(found), is_open=True)
        groups = [_Group(nodes[n], each.members) for n, each in enumerate(found[:_ROWS])]
    tree, drawn = _tree(root, groups, member)
    return piece(
        "graph/communities",
        picture=draw_tree(tree) if found else None,
        query=query,
        opened=opened,
        drawn=drawn if opened else len(groups),
        total=len(opened.members) if opened else len(found),
        listed=list(map(member, opened.members[:MOST_LISTED])) if opened else nodes[:MOST_LISTED],
    )


def _tree(root: Node, groups: list[_Group], node_of: Callable[[str], Node]) -> tuple[Tree, int]:
    """Every group, with as many members as a window holds; and how many members that is."""

    rows = _ROWS  # for each group
    while rows > 1 and sum(min(len(group.members), rows) for group in groups) > _ROWS:
        rows -= 1
    drawn = set()
    branches = []
    for group in groups:
        shown = group.members if len(group.members) <= rows else group.members[: rows - 1]
        drawn.update(shown)
        leaves = [Tree(node_of(key)) for key in shown]
        left_out = len(group.members) - len(shown)
        if left_out and (shown or group.node is None):  # otherwise the group's size says it
            text = f"and {left_out:,} more"
            leaves.append(Tree(Node(text, "more", (group.node or root).href)))
        if group.node is None:
            branches += leaves
        else:
            branches.append(Tree(group.node, leaves))
    return Tree(root, branches), len(drawn)


_PICTURES = {"entities": _entities, "files": _files, "communities": _communities}
CALLS = {
    "graph": Call(frame, (Param("show"),)),
    "picture": Call(picture, (Param("show"), Param("focus"), QUERY)),
}
