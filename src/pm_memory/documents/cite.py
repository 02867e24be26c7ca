"""Citations: `pm://doc/<path>#L10-L40`, what one says in a list, and opening one."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from pm_memory.base.files import contained
from pm_memory.documents.index import Tree
from pm_memory.documents.tree import Skipped, lines_of, text_hash
from pm_memory.errors import invalid
from pm_memory.memories import render
from pm_memory.model import Json
from pm_memory.redact.safe_text import safe_repr
from pm_memory.text.visible import printable as printable

PREFIX = "pm://doc/"
_LINES = re.compile(r"L([0-9]{1,9})(?:-L?([0-9]{1,9}))?")
_RESERVED = re.compile(r"""[%#?\s<>()\[\]`"']""")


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
        if self.via:
            data["via"] = self.via
        if self.lapsed:
            data["status"] = self.lapsed
        return data

    def entry(self, *, brief: bool = False) -> str:
        said = [self.heading]
        if not brief:
            said.append(self.snippet)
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
            data["next"] = self._rest()
        return data

    def whole(self) -> str:
        head = f"[doc {uri(self.path, self.first, self.last)}]"
        if self.visibility != "team":
            head += f" [{self.visibility}]"
        parts = [head, render.block(printable("\n".join(self.lines)))]
        if self.last < self.wanted:
            parts.append(f"Cut short. Next: {self._rest()}")
        return "\n".join(parts)

    def _rest(self) -> str:
        return uri(self.path, self.last + 1, self.wanted)


def _cited(path: str, first: int, last: int, text: str) -> Json:
    place = {"uri": uri(path, first, last), "path": path, "lineStart": first, "lineEnd": last}
    return {**place, "hash": text_hash(text)}


def uri(path: str, first: int | None = None, last: int | None = None) -> str:
    escaped = _RESERVED.sub(lambda found: "".join(f"%{b:02X}" for b in found[0].encode()), path)
    if not last:
        return PREFIX + escaped
    return f"{PREFIX}{escaped}#L{first}-L{last}"


def is_uri(reference: str) -> bool:
    return reference.strip().lower().startswith(PREFIX)


def path_of(reference: str) -> str:
    return unquote(reference.strip()[len(PREFIX) :].partition("#")[0])


def parse(reference: str) -> tuple[str, int, int | None]:
    """A URI's path, its first line, and its last if it names one."""
    _, marked, fragment = reference.strip().partition("#")
    path, lines = path_of(reference), _LINES.fullmatch(fragment)
    first, last = 1, None
    if lines:
        first, last = int(lines[1]), int(lines[2] or lines[1])
    bad_lines = marked and not (last and 1 <= first <= last)
    if bad_lines or not path or len(path) > 1024 or re.search("[\ud800-\udfff]", path):
        raise invalid(f"{safe_repr(reference)} is no document URI. Write {PREFIX}<path>#L10-L40.")
    return path, first, last


def listed_path(tree: Tree, path: str) -> str | None:
    """The name under which the index may hold `path`. One that leaves the repository is refused."""
    folder, inside = tree.locate(path)
    real = os.path.relpath(os.path.realpath(contained(folder, inside)), folder)
    name = path.removesuffix(inside) + real.replace(os.sep, "/")
    query = "SELECT path FROM files WHERE tree = ? AND path = ?"
    found: str | None = tree.db.value(query, tree.id, name.encode(errors="replace").decode())
    return found


def open_lines(tree: Tree, path: str, first: int, last: int | None) -> Excerpt | None:
    """None unless `path` is a document. Its lines are empty if it ends before `first`."""
    name = listed_path(tree, path)
    if not name:
        return None
    try:
        lines, _ = lines_of(name, tree.read(name))
    except Skipped:
        return None
    wanted = min(last or len(lines), len(lines))
    return Excerpt(name, first, lines[first - 1 : last], wanted, tree.visibility(name))
