"""Durable references to a document's sections.

A reference holds the path, the headings, and hashes of the text and of some of its sentences, as
an imported rule's link to its source does. So it needs no storage, and works in any clone.
"""

import os
import re
from contextlib import suppress
from itertools import chain, islice
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from pm_memory.base import paths
from pm_memory.documents import cite, index
from pm_memory.documents import search as documents
from pm_memory.documents.search import SectionQuery
from pm_memory.errors import PmError, invalid, required
from pm_memory.freshness.history import History, follow
from pm_memory.git import GitError
from pm_memory.model import Json, digest
from pm_memory.ranking.rank import Question
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.workspace import Workspace
from pm_memory.text import front_matter, markdown, quotes
from pm_memory.text.markdown import Heading

PREFIX = "pm://section/"
State = Literal["exact", "recovered", "ambiguous", "stale", "missing"]
_MAX_SENTENCES = 8
_MAX_REFERENCE = 4000
_REFERENCE = re.compile(rf"{PREFIX}([^#\s]+)#([^@\s]*)@([0-9a-f]{{8}}(?:\.[0-9a-f]{{8}})*)")


class Reference(NamedTuple):
    path: str
    headings: tuple[str, ...]  # as slugs: those above it, then its own
    hash: str
    sentences: tuple[str, ...]

    def __str__(self) -> str:
        hashes = ".".join([self.hash, *self.sentences])
        return f"{PREFIX}{quote(self.path)}#{'/'.join(self.headings)}@{hashes}"


class Section(NamedTuple):
    """A heading and all that is under it, subsections included."""

    path: str
    title: str
    headings: tuple[str, ...]
    first: int
    last: int
    hash: str
    sentences: tuple[str, ...]
    visibility: str

    @property
    def reference(self) -> Reference:
        step = -(-len(self.sentences) // _MAX_SENTENCES) or 1
        return Reference(self.path, self.headings, self.hash, self.sentences[::step])

    @property
    def uri(self) -> str:
        return cite.uri(self.path, self.first, self.last)

    def contains(self, other: "Section") -> bool:
        return self.path == other.path and self.first < other.first and other.last <= self.last


class Resolved(NamedTuple):
    state: State
    reference: Reference
    section: Section | None = None  # only when it is exact or recovered

    def as_json(self) -> Json:
        found: Json = {"state": self.state, "reference": str(self.reference)}
        section = self.section
        found["path"] = (section or self.reference).path
        if section:
            found |= {"heading": section.title, "lineStart": section.first, "lineEnd": section.last}
            found |= {"uri": section.uri, "current": str(section.reference)}
            found["visibility"] = section.visibility
        return found


def is_reference(text: str) -> bool:
    return text.strip().startswith(PREFIX)


def make(ws: Workspace, target: str, heading: str = "") -> Resolved:
    """`target` is a path, `path#heading`, `path:line`, or a document's URI with lines."""
    if not target.strip():
        raise required("target")
    place = re.fullmatch(r"(.*?)(?:(?::|#L)(\d{1,9})(?:-L?\d{1,9})?|#(.*))?", target.strip(), re.S)
    assert place
    heading, line = heading or unquote(place[3] or ""), int(place[2] or 0)
    if cite.is_uri(target):
        path = cite.path_of(target)
    else:
        path = paths.relative(ws.project, ws.cwd, place[1])
    sections = _sections(index.refresh(ws), path)
    if not sections:
        raise PmError("NOT_FOUND", f"{safe_repr(path)} is no document here, or has no text.")
    if heading:
        wanted = tuple(map(_slug, heading.split(">")))
        named = [each for each in sections if each.headings[-len(wanted) :] == wanted]
    elif line:
        named = [each for each in sections if each.first <= line <= each.last][-1:]
    else:
        raise invalid("name the section by its `heading`, or by a line as in docs/setup.md:40.")
    if not named:
        raise PmError("NOT_FOUND", f"{safe_repr(path)} has no such section.")
    if len(named) > 1:
        lines = ", ".join(str(each.first) for each in named[:10])
        raise invalid(
            f"that heading is at lines {lines}. Give a line, or write `Parent > Heading`."
        )
    return Resolved("exact", named[0].reference, named[0])


def resolve(ws: Workspace, text: str) -> Resolved:
    text = text.strip()
    parts = _REFERENCE.fullmatch(text) if len(text) <= _MAX_REFERENCE else None
    if not parts:
        raise invalid(f"{safe_repr(text)} is no section reference. Pass one unchanged.")
    hash, *sentences = parts[3].split(".")
    reference = Reference(unquote(parts[1]), tuple(parts[2].split("/")), hash, tuple(sentences))
    tree = index.refresh(ws)
    sections = _sections(tree, reference.path)
    named = [each for each in sections if each.headings[-1:] == reference.headings[-1:]]
    in_place = [each for each in named if each.headings == reference.headings]
    unchanged = [each for each in in_place if each.hash == reference.hash]
    if len(unchanged) == 1:
        return Resolved("exact", reference, unchanged[0])
    found = unchanged or _holding_its_text(reference, sections)
    if not found:
        others = (_sections(tree, path) for path in _other_paths(ws, tree, reference))
        found = _holding_its_text(reference, list(chain(*others)))
    if len(found) == 1:
        return Resolved("recovered", reference, found[0])
    if found:
        return Resolved("ambiguous", reference)
    return Resolved("stale" if named else "missing", reference)


def _holding_its_text(reference: Reference, sections: list[Section]) -> list[Section]:
    """The sections that have the most of its sentences, and at least half of them."""

    def kept(section: Section) -> int:
        return len(set(reference.sentences).intersection(section.sentences))

    half = len(set(reference.sentences)) / 2
    likely = [each for each in sections if kept(each) >= max(half, 1)]
    named = [each for each in likely if each.headings[-1:] == reference.headings[-1:]]
    in_place = [each for each in named if each.headings == reference.headings]
    likely = in_place or named or likely
    most = max(map(kept, likely), default=0)
    best = [each for each in likely if kept(each) == most]
    return [each for each in best if not any(each.contains(other) for other in best)]


def _other_paths(ws: Workspace, tree: index.Tree | None, reference: Reference) -> list[str]:
    """Where its file went, and the documents that a search for its headings finds."""
    found = []
    if not os.path.exists(ws.project.root / reference.path):
        with suppress(GitError):
            found.append(follow(History(ws), {"path": reference.path}).paths[-1])
    words = unquote(" ".join(reference.headings[-2:])).replace("-", " ")
    if tree and words.strip():
        passages = documents.find(SectionQuery.of(tree), Question(words), 10, weak=True).passages
        found += [passage.path for passage in passages]
    return [path for path in dict.fromkeys(found) if path != reference.path]


def _sections(tree: index.Tree | None, path: str) -> list[Section]:
    excerpt = cite.open_lines(tree, path, 1, None) if tree else None
    if not excerpt:
        return []
    skipped = front_matter.find(excerpt.lines).length
    lines = [*("" for _ in range(skipped)), *excerpt.lines[skipped:]]
    headings, _ = markdown.outline(excerpt.path, lines)
    if any(map(str.strip, lines[: headings[0].line if headings else None])):
        headings = [Heading(skipped, 0, 99, ""), *headings]
    sections = []
    above: dict[int, str] = {}
    for position, (line, length, level, title) in enumerate(headings):
        above = {each: slug for each, slug in above.items() if each < level} | {level: _slug(title)}
        later = islice(headings, position + 1, None)
        end = next((each.line for each in later if each.level <= level), len(lines))
        while end > line + 1 and not lines[end - 1].strip():
            end -= 1
        body = "\n".join(lines[line + length : end])
        sentences = tuple(dict.fromkeys(each.hash for each in quotes.sentences(body)))
        place = (excerpt.path, title, tuple(above.values()), line + 1, end)
        sections.append(Section(*place, digest(body.split())[:8], sentences, excerpt.visibility))
    return sections


def _slug(heading: str) -> str:
    return quote("-".join(re.findall(r"\w+", heading.casefold()))[:60])
