"""What a document's links point at in one working tree, and what points at a path."""

import os
import posixpath
from pathlib import Path
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.documents import cite, index, tables
from pm_memory.documents.index import Tree
from pm_memory.model import URI_PREFIX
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
    if not rows or not index.is_current(tree, path):
        return []
    edges = (_resolved(tree, _readings(tree, *row)) for row in rows)
    return [edge for edge in edges if edge and edge.target != path]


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
        if edge and edge.target in wanted and (edge.target == target or is_specific(edge)):
            edges.append(edge)
    return _current(tree, [edge for edge in edges if edge.source != target])


def into(tree: Tree, pattern: str) -> list[Edge]:
    """The links to any path in a folder or glob. This reads every link."""
    query = f"{_ROWS} files f CROSS JOIN links l USING (blob) WHERE f.tree = ? ORDER BY 1, 2"
    edges = []
    for row in tree.db.execute(query, (tree.id,)).fetchall():
        readings = [edge for edge in _readings(tree, *row) if edge.target != edge.source]
        if any(paths.covers(pattern, edge.target) for edge in readings):
            edges.append(_resolved(tree, readings))
    return _current(tree, [edge for edge in edges if edge and paths.covers(pattern, edge.target)])


def _resolved(tree: Tree, readings: list[Edge]) -> Edge | None:
    return next((edge for edge in readings if _exists(tree, edge.target)), None)


def _current(tree: Tree, edges: list[Edge]) -> list[Edge]:
    current = {path for path in {edge.source for edge in edges} if index.is_current(tree, path)}
    return [edge for edge in edges if edge.source in current]


def is_specific(edge: Edge) -> bool:
    """To mention a top folder such as `src/` is to say nothing about each file in it."""
    return edge.explicit or "/" in edge.target


def _readings(tree: Tree, source: str, line: int, kind: str, written: str) -> list[Edge]:
    """What a link can mean, the likeliest first."""
    target, _, anchor = written.partition("#")
    beside = posixpath.join(posixpath.dirname(source), target.partition("?")[0])
    if target.startswith(URI_PREFIX):
        return [Edge(source, line, target, "", True)]
    top = _top(tree, source)
    if kind == "uri":
        options = [cite.path_of(target)]
    elif kind == "wiki":
        options = _called(tree, target, beside, top)
    elif kind == "mention":  # a note in a collection may well be about the project's files
        options = [top + target, beside, target]
    else:
        if beside.startswith("/"):
            beside = top + beside.lstrip("/")
        # Site generators leave the suffix out.
        options = [beside, f"{beside}.md", top + target, *_across(tree, beside)]
    inside = dict.fromkeys(posixpath.normpath(option) for option in options)
    return [
        Edge(source, line, path, anchor, kind != "mention")
        for path in inside
        if path.partition("/")[0] not in ("", ".", "..") and "\0" not in path
    ]


def _top(tree: Tree, path: str) -> str:
    """The prefix of the collection that a path is in. The repository has none."""
    collection = tree.collection_of(path)
    return collection.prefix if collection else ""


def _called(tree: Tree, name: str, beside: str, top: str) -> list[str]:
    """The documents that a wiki link can mean: beside its own, in its own collection, anywhere."""
    query = "SELECT path FROM files WHERE tree = ? AND name = ? ORDER BY length(path), path"
    alike = tree.db.column(query, tree.id, tables.name_of(name))

    def distance(path: str) -> tuple[bool, bool, bool]:
        is_beside = path.casefold().startswith(beside.casefold())
        has_its_folders = f"/{name.casefold()}" in f"/{path.casefold().removeprefix('@')}"
        return not is_beside, not has_its_folders, _top(tree, path) != top

    return sorted((path for path in alike if _is_called(path, name)), key=distance)


def _across(tree: Tree, path: str) -> list[str]:
    """Where a link that climbs out of its own folder lands, if that is in the index too."""
    if not tree.collections or ".." not in path:
        return []
    full = Path(os.path.normpath(tree.full_path(path)))
    tops = [("", tree.root), *((each.prefix, each.folder) for each in tree.collections)]
    return [
        top + full.relative_to(folder).as_posix()
        for top, folder in tops
        if full.is_relative_to(folder)
    ]


def _is_called(path: str, name: str) -> bool:
    file = posixpath.basename(path).casefold()
    return posixpath.basename(name).strip().casefold() in (file, posixpath.splitext(file)[0])


def _exists(tree: Tree, target: str) -> bool:
    return target.startswith(URI_PREFIX) or tree.exists(target)
