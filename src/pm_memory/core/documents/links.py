"""What a document's links point at in one working tree, and what points at a path."""

import os
import posixpath
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.base.files import is_inside
from pm_memory.base.memory import URI_PREFIX
from pm_memory.core.documents import cite, index, tables
from pm_memory.core.documents.index import Tree
from pm_memory.store.db import LIST, listed

_ROWS = "SELECT f.path, l.line, l.kind, l.target FROM"


class Edge(NamedTuple):
    source: str  # a document's path
    line: int
    target: str  # a path, or a memory's URI
    anchor: str
    explicit: bool  # false for a path that the text only mentions


def outgoing(tree: Tree, path: str, first: int = 1, last: int = 2**31) -> list[Edge]:
    """The links in these lines of a document that lead somewhere."""
    rows = tree.db.execute(
        f"{_ROWS} files f CROSS JOIN links l USING (blob) "
        "WHERE f.tree = ? AND f.path = ? AND l.line BETWEEN ? AND ? ORDER BY l.line",
        (tree.id, path, first, last),
    ).fetchall()
    edges = []
    for row in rows if rows and index.is_current(tree, path) else ():
        edges += [edge for edge in _readings(tree, *row) if _exists(tree, edge.target)][:1]
    return [edge for edge in edges if edge.target != path]


def incoming(tree: Tree, target: str) -> list[Edge]:
    """The links to a memory's URI, or to a path or a folder above it. The path may be gone."""
    names = {tables.name_of(part) for part in target.split("/")}
    rows = tree.db.execute(
        f"{_ROWS} links l CROSS JOIN files f USING (blob) "
        f"WHERE l.name IN {LIST} AND f.tree = ? ORDER BY f.path, l.line",
        (listed(names), tree.id),
    ).fetchall()
    wanted, edges = paths.prefixes(target)[1:], []
    for row in rows:
        meant = (e for e in _readings(tree, *row) if e.target in wanted or _exists(tree, e.target))
        edge = next(meant, None)
        # To mention `src/` is to say nothing about each file in it.
        if edge and edge.target in wanted and (edge.target == target or _is_specific(edge)):
            edges.append(edge)
    return _current(tree, [edge for edge in edges if edge.source != target])


def into(tree: Tree, pattern: str) -> list[Edge]:
    """The links to any path in a folder or glob. This reads every link."""
    query = f"{_ROWS} files f CROSS JOIN links l USING (blob) WHERE f.tree = ? ORDER BY 1, 2"
    edges = []
    for row in tree.db.execute(query, (tree.id,)).fetchall():
        readings = [edge for edge in _readings(tree, *row) if edge.target != edge.source]
        if any(paths.covers(pattern, edge.target) for edge in readings):
            edges += [edge for edge in readings if _exists(tree, edge.target)][:1]
    return _current(tree, [edge for edge in edges if paths.covers(pattern, edge.target)])


def _current(tree: Tree, edges: list[Edge]) -> list[Edge]:
    current = {path for path in {edge.source for edge in edges} if index.is_current(tree, path)}
    return [edge for edge in edges if edge.source in current]


def _is_specific(edge: Edge) -> bool:
    return edge.explicit or "/" in edge.target


def _readings(tree: Tree, source: str, line: int, kind: str, written: str) -> list[Edge]:
    """What a link can mean, the likeliest first."""
    target, _, anchor = written.partition("#")
    beside = posixpath.join(posixpath.dirname(source), target.partition("?")[0])
    if target.startswith(URI_PREFIX):
        return [Edge(source, line, target, "", True)]
    if kind == "uri":
        options = [cite.path_of(target)]
    elif kind == "wiki":
        query = "SELECT path FROM files WHERE tree = ? AND name = ? ORDER BY length(path), path"
        alike = tree.db.column(query, tree.id, tables.name_of(target))
        options = [path for path in alike if _is_called(path, target)]
        options.sort(key=lambda path: not path.casefold().startswith(beside.casefold()))
    elif kind == "mention":
        options = [target, beside]
    else:  # site generators leave the suffix out
        options = [beside.lstrip("/"), f"{beside.lstrip('/')}.md", target]
    inside = (posixpath.normpath(option) for option in options)
    return [
        Edge(source, line, path, anchor, kind != "mention")
        for path in inside
        if path.partition("/")[0] not in ("", ".", "..") and "\0" not in path
    ]


def _is_called(path: str, name: str) -> bool:
    file = posixpath.basename(path).casefold()
    return posixpath.basename(name).strip().casefold() in (file, posixpath.splitext(file)[0])


def _exists(tree: Tree, target: str) -> bool:
    if target.startswith(URI_PREFIX):
        return True
    return os.path.exists(tree.root / target) and is_inside(tree.root, tree.root / target)
