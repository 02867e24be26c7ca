"""Citations such as `pm://doc/<path>#L10-L40`: showing and opening one, and a document's links."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from pm_memory.base import paths
from pm_memory.base.files import contained
from pm_memory.documents import index
from pm_memory.documents.tree import Skipped, Tree, lines_of, name_of, text_hash
from pm_memory.errors import invalid
from pm_memory.memories import render
from pm_memory.model import URI_PREFIX, Json
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.db import LIST, listed
from pm_memory.text.visible import printable

PREFIX = "pm://doc/"
_LINES = re.compile(r"L([0-9]{1,9})(?:-L?([0-9]{1,9}))?")
_RESERVED = re.compile(r"""[%#?\s<>()\[\]`"']""")
_ROWS = "SELECT f.path, l.line, l.kind, l.target FROM"


class Passage(NamedTuple):
    """One section of a document, as a search or a pack offers it."""

    path: str
    heading: str
    first: int
    last: int
    text: str
    snippet: str = ""  # a verbatim part of `text`
    score: float = 0.0
    confident: bool = True
    via: str | None = None  # the result that links here, if that is how it was reached
    lapsed: str = ""  # the document's own status, if it is superseded or the like
    visibility: str = "team"

    @property
    def uri(self) -> str:
        return uri(self.path, self.first, self.last)

    def as_json(self) -> Json:
        data = _cited(self.path, self.first, self.last, self.text)
        data |= {"heading": self.heading, "snippet": self.snippet, "score": round(self.score, 4)}
        data |= {"confident": self.confident, "visibility": self.visibility}
        optional = {"via": self.via, "status": self.lapsed}
        return data | {name: value for name, value in optional.items() if value}

    def entry(self, *, brief: bool = False) -> str:
        said = [self.heading] if brief else [self.heading, self.snippet]
        text = ": ".join(render.inline(printable(part)) for part in said if part)
        line = f"- [doc {self.uri}] {text}".rstrip()
        if self.lapsed:
            line += f" [{self.lapsed.upper()}]"
        if self.via:
            line += " [linked]"
        if self.visibility != "team":
            line += f" [{self.visibility}]"
        return line


class Excerpt(NamedTuple):
    """Lines of a document, read from the working tree."""

    path: str
    first: int
    lines: list[str]
    wanted: int  # the last line that was asked for
    visibility: str = "team"

    @property
    def last(self) -> int:
        return self.first + len(self.lines) - 1

    def cut(self, max_bytes: int) -> "Excerpt":
        """As many whole lines as fit, and at least one."""
        for count, line in enumerate(self.lines):
            max_bytes -= len(line.encode()) + 1
            if max_bytes < 0:
                return self._replace(lines=self.lines[: max(count, 1)])
        return self

    def as_json(self) -> Json:
        text = "\n".join(self.lines)
        data = _cited(self.path, self.first, self.last, text)
        data |= {"type": "doc", "text": text, "visibility": self.visibility}
        if self.last < self.wanted:
            data["next"] = uri(self.path, self.last + 1, self.wanted)
        return data

    def whole(self) -> str:
        head = f"[doc {uri(self.path, self.first, self.last)}]"
        if self.visibility != "team":
            head += f" [{self.visibility}]"
        parts = [head, render.block(printable("\n".join(self.lines)))]
        if self.last < self.wanted:
            parts.append(f"Cut short. Next: {uri(self.path, self.last + 1, self.wanted)}")
        return "\n".join(parts)


def _cited(path: str, first: int, last: int, text: str) -> Json:
    place = {"uri": uri(path, first, last), "path": path, "lineStart": first, "lineEnd": last}
    return {**place, "hash": text_hash(text)}


def uri(path: str, first: int | None = None, last: int | None = None) -> str:
    escaped = _RESERVED.sub(lambda found: "".join(f"%{b:02X}" for b in found[0].encode()), path)
    return f"{PREFIX}{escaped}#L{first}-L{last}" if last else PREFIX + escaped


def is_uri(reference: str) -> bool:
    return reference.strip().lower().startswith(PREFIX)


def path_of(reference: str) -> str:
    return unquote(reference.strip()[len(PREFIX) :].partition("#")[0])


def parse(reference: str) -> tuple[str, int, int | None]:
    """A URI's path, its first line, and its last if it names one."""
    _, marked, fragment = reference.strip().partition("#")
    path, lines = path_of(reference), _LINES.fullmatch(fragment)
    first, last = (int(lines[1]), int(lines[2] or lines[1])) if lines else (1, None)
    bad_lines = marked and not (last and 1 <= first <= last)
    if bad_lines or not path or len(path) > 1024 or re.search("[\ud800-\udfff]", path):
        raise invalid(f"{safe_repr(reference)} is no document URI. Write {PREFIX}<path>#L10-L40.")
    return path, first, last


def open_lines(tree: Tree, path: str, first: int, last: int | None) -> Excerpt | None:
    """None unless `path` is a document. Its lines are empty if it ends before `first`.

    A path that leaves the repository is refused.
    """
    folder, inside = tree.locate(path)
    real = os.path.relpath(os.path.realpath(contained(folder, inside)), folder)
    name = (path.removesuffix(inside) + real.replace(os.sep, "/")).encode(errors="replace").decode()
    if not tree.db.value("SELECT 1 FROM files WHERE tree = ? AND path = ?", tree.id, name):
        return None
    try:
        lines, _ = lines_of(name, tree.read(name))
    except Skipped:
        return None
    wanted = min(last or len(lines), len(lines))
    return Excerpt(name, first, lines[first - 1 : last], wanted, tree.visibility(name))


class Edge(NamedTuple):
    source: str  # a document's path
    line: int
    target: str  # a path, or a memory's URI
    anchor: str
    explicit: bool  # false for a path that the text only mentions


def links_from(tree: Tree, path: str, first: int = 1, last: int = 2**31) -> list[Edge]:
    """The links in these lines of a document that lead somewhere."""
    rows = tree.db.execute(
        f"{_ROWS} files f CROSS JOIN links l USING (blob) "
        "WHERE f.tree = ? AND f.path = ? AND l.line BETWEEN ? AND ? ORDER BY l.line",
        (tree.id, path, first, last),
    ).fetchall()
    if not rows or not index.is_current(tree, path):
        return []
    edges = (_meant(tree, _readings(tree, *row)) for row in rows)
    return [edge for edge in edges if edge and edge.target != path]


def links_to(tree: Tree, target: str) -> list[Edge]:
    """The links to a memory's URI, or to a path or a folder above it. The path may be gone."""
    names = listed({name_of(part) for part in target.split("/")})
    query = f"{_ROWS} links l CROSS JOIN files f USING (blob) WHERE l.name IN {LIST} AND f.tree = ?"
    wanted, edges = paths.prefixes(target)[1:], []
    for row in tree.db.execute(f"{query} ORDER BY 1, 2", (names, tree.id)).fetchall():
        edge = _meant(tree, _readings(tree, *row), wanted)
        if edge and edge.target in wanted and (edge.target == target or is_specific(edge)):
            edges.append(edge)
    return [edge for edge in edges if edge.source != target]


def links_into(tree: Tree, pattern: str) -> list[Edge]:
    """The links to any path in a folder or glob. This reads every link."""
    query = f"{_ROWS} files f CROSS JOIN links l USING (blob) WHERE f.tree = ? ORDER BY 1, 2"
    edges = []
    for row in tree.db.execute(query, (tree.id,)).fetchall():
        readings = [edge for edge in _readings(tree, *row) if edge.target != edge.source]
        if any(paths.covers(pattern, edge.target) for edge in readings):
            edges.append(_meant(tree, readings))
    return [edge for edge in edges if edge and paths.covers(pattern, edge.target)]


def _meant(tree: Tree, readings: list[Edge], gone: Sequence[str] = ()) -> Edge | None:
    """The first that leads somewhere. A path among `gone` counts although it may be missing."""
    for edge in readings:
        if edge.target in gone or edge.target.startswith(URI_PREFIX) or tree.exists(edge.target):
            return edge
    return None


def is_specific(edge: Edge) -> bool:
    """To mention a top folder such as `src/` is to say nothing about each file in it."""
    return edge.explicit or "/" in edge.target


def _readings(tree: Tree, source: str, line: int, kind: str, written: str) -> list[Edge]:
    """What a link can mean, the likeliest first."""
    target, _, anchor = written.partition("#")
    beside = posixpath.join(posixpath.dirname(source), target.partition("?")[0])
    if target.startswith(URI_PREFIX):
        return [Edge(source, line, target, "", True)]
    top = tree.collection_of(source).prefix
    if kind == "uri":
        options = [path_of(target)]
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


def _called(tree: Tree, name: str, beside: str, top: str) -> list[str]:
    """The documents that a wiki link can mean: beside its own, in its own collection, anywhere."""
    query = "SELECT path FROM files WHERE tree = ? AND name = ? ORDER BY length(path), path"
    alike = tree.db.column(query, tree.id, name_of(name))

    def distance(path: str) -> tuple[bool, bool, bool]:
        is_beside = path.casefold().startswith(beside.casefold())
        has_its_folders = f"/{name.casefold()}" in f"/{path.casefold().removeprefix('@')}"
        return not is_beside, not has_its_folders, tree.collection_of(path).prefix != top

    def is_called_so(path: str) -> bool:
        file = posixpath.basename(path).casefold()
        return posixpath.basename(name).strip().casefold() in (file, posixpath.splitext(file)[0])

    return sorted(filter(is_called_so, alike), key=distance)


def _across(tree: Tree, path: str) -> list[str]:
    """Where a link that climbs out of its own folder lands, if that is in the index too."""
    if len(tree.collections) == 1 or ".." not in path:
        return []
    full = Path(os.path.normpath(tree.full_path(path)))
    holders = (each for each in tree.collections if full.is_relative_to(each.folder))
    return [each.prefix + full.relative_to(each.folder).as_posix() for each in holders]
