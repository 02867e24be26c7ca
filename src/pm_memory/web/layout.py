"""Placing the nodes of the Graph view.

Nothing is random, so the same graph gives the same picture. Lengths are pixels at the picture's
natural size, at which no label covers another.
"""

import math
import unicodedata
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from pm_memory.model import clip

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
