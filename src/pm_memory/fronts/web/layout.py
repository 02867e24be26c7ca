"""Placing a graph's nodes. Nothing is random, so the same graph gives the same picture."""

import math
from typing import NamedTuple

import numpy as np

from pm_memory.base.memory import clip
from pm_memory.fronts.web.graphs import Edge, Graph, Node

_STEPS = 200
_WIDTH, _HEIGHT = 900, 600  # the least that a picture spans, so that a small one is not blown up
_MARGIN = 80
_LABEL, _LETTER = 28, 6.8  # a label's most letters, and a letter's width
# For each kind of node: how hard it repels, its height, and how hard the centre pulls it.
_BODIES = {"entity": (92, 56, 0.7), "place": (46, 34, 1.0), "memory": (24, 20, 0.3)}
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_COLOURS = 8


class Spot(NamedTuple):
    node: Node
    label: str
    x: float
    y: float
    radius: float

    @property
    def width(self) -> float:
        return _width(self.node)


class Line(NamedTuple):
    source: int  # a place in `spots`
    target: int
    label: str
    path: str  # as SVG spells it
    x: float  # where its label goes
    y: float


class Picture(NamedTuple):
    spots: list[Spot]
    lines: list[Line]
    box: str  # the SVG's viewBox
    colours: dict[str, int]  # by type


def draw(graph: Graph) -> Picture:
    index = {node: place for place, node in enumerate(graph.nodes)}
    labels: dict[tuple[int, int], list[str]] = {}
    for edge in graph.edges:
        labels.setdefault((index[edge.source], index[edge.target]), []).append(edge.label)
    points = _settle(graph.nodes, list(labels))
    spots = [
        Spot(node, clip(node.label, _LABEL), round(x, 1), round(y, 1), _radius(node, graph.edges))
        for node, (x, y) in zip(graph.nodes, points, strict=True)
    ]
    lines = [
        _line(spots, a, b, clip(", ".join(names), 40), bent=(b, a) in labels)
        for (a, b), names in labels.items()
    ]
    xs, ys = [spot.x for spot in spots], [spot.y for spot in spots]
    width = max(max(xs) - min(xs) + 2 * _MARGIN, _WIDTH)
    height = max(max(ys) - min(ys) + 2 * _MARGIN, _HEIGHT)
    box = ((min(xs) + max(xs) - width) / 2, (min(ys) + max(ys) - height) / 2, width, height)
    types = sorted({node.type for node in graph.nodes} - {""})
    colours = {type: place % _COLOURS for place, type in enumerate(types)}
    return Picture(spots, lines, " ".join(f"{side:.0f}" for side in box), colours)


def _radius(node: Node, edges: list[Edge]) -> float:
    degree = sum(node in (edge.source, edge.target) for edge in edges)
    return 6 if node.kind == "memory" else round(min(7 + 1.6 * math.sqrt(degree), 16), 1)


def _line(spots: list[Spot], source: int, target: int, label: str, *, bent: bool) -> Line:
    """From rim to rim. Two that run opposite ways bend apart."""
    a, b = spots[source], spots[target]
    if source == target:
        top = a.y - a.radius
        return Line(source, target, label, f"M{a.x - 4},{top}c-24,-34 32,-34 8,-2", a.x, top - 34)
    start, end = complex(a.x, a.y), complex(b.x, b.y)
    way = (end - start) / (abs(end - start) or 1)
    start, end, aside = start + way * a.radius, end - way * (b.radius + 2), way * 16j * bent
    middle = (start + end) / 2 + aside
    path = "M{} Q{} {}".format(
        *(f"{p.real:.1f},{p.imag:.1f}" for p in (start, middle + aside, end))
    )
    return Line(source, target, label, path, round(middle.real, 1), round(middle.imag, 1))


def _width(node: Node) -> float:
    return 12 if node.kind == "memory" else round(len(clip(node.label, _LABEL)) * _LETTER + 20, 1)


def _settle(nodes: list[Node], pairs: list[tuple[int, int]]) -> list[list[float]]:
    """Nodes repel, edges pull, the centre draws all in, and labels that overlap part."""
    count = len(nodes)
    charge, tall, pull = np.array([_BODIES[node.kind] for node in nodes]).T
    room = np.array([_width(node) + 8 for node in nodes])
    wide, high = np.add.outer(room, room) / 2, np.add.outer(tall, tall) / 2
    repulsion, springs = np.outer(charge, charge), np.zeros((count, count))
    for a, b in pairs:
        springs[a, b] = springs[b, a] = 1
    turns = np.arange(count)
    points = 30 * np.sqrt(turns + 0.5) * np.exp(1j * _GOLDEN_ANGLE * turns)
    for step in range(_STEPS):
        apart = np.subtract.outer(points, points)
        squared = np.maximum(apart.real**2 + apart.imag**2, 1)
        force = (apart * (repulsion / squared - springs)).sum(1)
        force -= pull * (0.6 * points.real + 1j * points.imag)
        stride = 60 * (1 - step / _STEPS) ** 2
        points += force / np.maximum(abs(force) / stride, 3)
        if step > _STEPS // 2:
            across, down = wide - abs(apart.real), high - abs(apart.imag)
            out = np.where(
                across < down, np.sign(apart.real) * across, 1j * np.sign(apart.imag) * down
            )
            points += (out * ((across > 0) & (down > 0))).sum(1) / 3
    return [[float(point.real), float(point.imag)] for point in points]
