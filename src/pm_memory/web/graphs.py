"""The Graph view: entities and their relations, memories by their folders, and communities.

Nothing in the layout is random, so the same graph gives the same picture. Lengths are pixels at the
picture's natural size, at which no label covers another.
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Literal, NamedTuple, get_args

import numpy as np

from pm_memory.base import paths
from pm_memory.entities import read
from pm_memory.graph import network
from pm_memory.memories import listings
from pm_memory.memory_types import Colour, described
from pm_memory.model import URI_PREFIX, Json, clip, normalise, parse_choice
from pm_memory.search import browse
from pm_memory.store import graph_tables
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.web.calls import QUERY, Call, link, piece

MOST_ENTITIES = 60
MOST_GROUPS = 40
MOST_LISTED = 200  # memories beside the picture
_ROWS = 26  # about what a window holds of a tree
_HOPS = 2
_COLOURS = tuple(colour for colour in get_args(Colour) if colour != "grey")
_MARGIN = 36
_LETTER = 7.0  # the mean width of a Latin letter
_LABEL_LENGTHS = {"entity": 26, "group": 26, "memory": 46, "member": 46, "more": 26}
_ROW, _COLUMN_GAP = 27, 56  # of a tree
_STEPS = 200
_REPULSION, _PULL_TO_CENTRE, _ENTITY_HEIGHT = 92**2, 0.7, 56
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Node(NamedTuple):
    label: str
    # A `group` is a folder, a file or a community, and a `member` is anything in one but a memory.
    # `more` stands for nodes that were left out.
    kind: Literal["entity", "group", "memory", "member", "more"]
    href: str = ""
    colour: str = "grey"
    size: int | None = None  # how many members a group has
    is_open: bool = False


class Tree(NamedTuple):
    node: Node
    branches: Sequence["Tree"] = ()


class Spot(NamedTuple):
    """A node in its place: an entity's centre, and for any other the middle of its left side."""

    node: Node
    x: float
    y: float
    radius: float = 5

    @property
    def label(self) -> str:
        return _short_label(self.node)

    @property
    def width(self) -> float:
        return _width(self.node)


class Line(NamedTuple):
    source: int  # a place in `spots`
    target: int
    path: str  # as SVG spells it
    label: str = ""
    x: float = 0  # where its label goes
    y: float = 0


class Picture(NamedTuple):
    spots: list[Spot]
    lines: list[Line]

    @property
    def box(self) -> str:
        """The SVG viewBox that holds it all."""
        lefts = [s.x - s.width / 2 if s.node.kind == "entity" else s.x for s in self.spots]
        rights = [left + spot.width for left, spot in zip(lefts, self.spots, strict=True)]
        ys = [spot.y for spot in self.spots]
        left, top = min(lefts) - _MARGIN, min(ys) - _MARGIN
        sides = (left, top, max(rights) + _MARGIN - left, max(ys) + _MARGIN - top)
        return " ".join(f"{side:.0f}" for side in sides)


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


def draw_tree(tree: Tree) -> Picture:
    """From left to right, with a row for each leaf."""
    picture = Picture([], [])
    rows = 0

    def place(tree: Tree, x: float, column_width: float) -> int:
        nonlocal rows
        if not tree.branches:
            picture.spots.append(Spot(tree.node, x, rows * _ROW))
            rows += 1
            return len(picture.spots) - 1
        widest = max((_width(each.node) for each in tree.branches if each.branches), default=0)
        children = [place(each, x + column_width + _COLUMN_GAP, widest) for each in tree.branches]
        y = (picture.spots[children[0]].y + picture.spots[children[-1]].y) / 2
        picture.spots.append(Spot(tree.node, x, y))
        own = len(picture.spots) - 1
        for child in children:
            picture.lines.append(Line(own, child, _curve(picture.spots[own], picture.spots[child])))
        return own

    place(tree, 0, _width(tree.node))
    return picture


def _curve(parent: Spot, child: Spot) -> str:
    bend = child.x - _COLUMN_GAP / 2
    start = f"M{parent.x + parent.width:.0f},{parent.y:.0f} H{child.x - _COLUMN_GAP:.0f}"
    return (
        f"{start} C{bend:.0f},{parent.y:.0f} {bend:.0f},{child.y:.0f} {child.x:.0f},{child.y:.0f}"
    )


def draw_network(nodes: list[Node], links: dict[tuple[int, int], list[str]]) -> Picture:
    """`links` has the names of the relations from one place in `nodes` to another."""
    spots = []
    for index, point in enumerate(_positions(nodes, list(links))):
        degree = sum(index in ends for ends in links)
        radius = min(7 + 1.6 * math.sqrt(degree), 16)
        spots.append(Spot(nodes[index], round(point.real), round(point.imag), round(radius, 1)))
    lines = []
    for (source, target), names in links.items():
        path, middle = _arrow(spots[source], spots[target], is_bent=(target, source) in links)
        label = clip(", ".join(names), 40)
        lines.append(Line(source, target, path, label, round(middle.real), round(middle.imag)))
    return Picture(spots, lines)


def _arrow(source: Spot, target: Spot, *, is_bent: bool) -> tuple[str, complex]:
    """A path from rim to rim, and its middle. Points are complex numbers."""
    if source is target:
        top = source.y - source.radius
        return f"M{source.x - 4},{top}c-24,-34 32,-34 8,-2", complex(source.x, top - 34)
    start, end = complex(source.x, source.y), complex(target.x, target.y)
    direction = (end - start) / (abs(end - start) or 1)
    start += direction * source.radius
    end -= direction * (target.radius + 2)
    sideways = direction * 16j if is_bent else 0  # two that run opposite ways bend apart
    middle = (start + end) / 2 + sideways
    points = [f"{point.real:.1f},{point.imag:.1f}" for point in (start, middle + sideways, end)]
    return "M{} Q{} {}".format(*points), middle


def _positions(nodes: list[Node], pairs: list[tuple[int, int]]) -> list[complex]:
    """Nodes repel each other, links pull, the centre draws all in, and overlapping labels part."""
    widths = np.array([_width(node) for node in nodes])
    room_across = np.add.outer(widths, widths) / 2
    springs = np.zeros((len(nodes), len(nodes)))
    for source, target in pairs:
        springs[source, target] = springs[target, source] = 1
    turns = np.arange(len(nodes))
    points = 30 * np.sqrt(turns + 0.5) * np.exp(1j * _GOLDEN_ANGLE * turns)  # a sunflower's spiral
    for step in range(_STEPS):
        apart = np.subtract.outer(points, points)
        distance_squared = np.maximum(apart.real**2 + apart.imag**2, 1)
        force = (apart * (_REPULSION / distance_squared - springs)).sum(1)
        force -= _PULL_TO_CENTRE * (0.6 * points.real + 1j * points.imag)  # screens are wide
        longest_move = 60 * (1 - step / _STEPS) ** 2
        points += force / np.maximum(abs(force) / longest_move, 3)
        if step > _STEPS // 2:
            across, down = room_across - abs(apart.real), _ENTITY_HEIGHT - abs(apart.imag)
            sideways, upwards = np.sign(apart.real) * across, 1j * np.sign(apart.imag) * down
            shortest_way_out = np.where(across < down, sideways, upwards)
            points += np.where((across > 0) & (down > 0), shortest_way_out, 0).sum(1) / 3
    return [complex(point) for point in points]


def _short_label(node: Node) -> str:
    most = _LABEL_LENGTHS[node.kind]
    is_path = "/" in node.label and " " not in node.label
    if is_path and len(node.label) > most:
        return "…" + node.label[1 - most :]  # its end tells it from its neighbours
    return clip(node.label, most)


def _width(node: Node) -> float:
    label = _short_label(node)
    if node.size is not None:
        label += f" {node.size:,}"
    double_width = sum(unicodedata.east_asian_width(letter) in "WF" for letter in label)
    return round((len(label) + double_width) * _LETTER + 22)


_PICTURES = {"entities": _entities, "files": _files, "communities": _communities}
CALLS = {
    "graph": Call(frame, (Param("show"),)),
    "picture": Call(picture, (Param("show"), Param("focus"), QUERY)),
}
