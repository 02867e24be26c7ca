"""The memories and documents that bear on a change, and a report of them for a pull request."""

import re
from typing import NamedTuple

from pm_memory.base.memory import SEVERITIES, Json, Record, clip, counted
from pm_memory.core.documents import cite, index
from pm_memory.core.documents.cite import Passage
from pm_memory.core.documents.search import SectionQuery, citing
from pm_memory.core.freshness.check import annotate
from pm_memory.core.freshness.tied import ids_tied_to
from pm_memory.core.memories import render
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace

_SECTIONS = {
    "Rules": ("constraint", "preference"),
    "Decisions": ("decision",),
    "Known pitfalls": ("bug_note", "failed_attempt"),
    "Open work": ("open_question", "todo"),
    "Notes": ("fact", "verified_command"),
}
_TYPES = [type for types in _SECTIONS.values() for type in types]
_NAMED_FILES = 3
# Outside code spans: what could start a link, an image, a tag or emphasis, or call on someone.
_ACTIVE = re.compile(r"((?<!`)`[^`]+`(?!`))|([\\`*\[\]<&~|$])|(?<!\w)([@#])(?=\w)")


class Impact(NamedTuple):
    files: list[str]
    memories: list[tuple[Record, list[str]]]  # each with the files that it bears on
    docs: list[tuple[Passage, list[str]]]
    omitted: int

    def as_json(self) -> Json:
        return {
            "files": self.files,
            "memories": [{**record.as_json(), "touches": files} for record, files in self.memories],
            "docs": [{**passage.as_json(), "touches": files} for passage, files in self.docs],
            "omitted": self.omitted,
        }


def impact(ws: Workspace, files: list[str], limit: int) -> Impact:
    tied, cited = _memories(ws, files), _documents(ws, files)
    shown = annotate(ws, (record for record, _ in tied[:limit]))
    pairs = [(record, touched) for record, (_, touched) in zip(shown, tied, strict=False)]
    omitted = len(tied[limit:]) + len(cited[limit:])
    return Impact(files, pairs, cited[:limit], omitted)


def _memories(ws: Workspace, files: list[str]) -> list[tuple[Record, list[str]]]:
    touched: dict[str, list[str]] = {}
    for path in files:
        for id in ids_tied_to(ws, path):
            touched.setdefault(id, []).append(path)
    records = (record for id in touched if (record := memories.get(ws.store, id)))
    current = [record for record in records if record.status == "current" and record.type in _TYPES]
    return [(record, touched[record.id]) for record in sorted(current, key=_importance)]


def _importance(record: Record) -> tuple[int, int, str]:
    severity = record.content.get("severity")
    weight = SEVERITIES.index(severity) if severity in SEVERITIES else 1
    return _TYPES.index(record.type), -weight, record.created_at


def _documents(ws: Workspace, files: list[str]) -> list[tuple[Passage, list[str]]]:
    found: dict[str, tuple[Passage, list[str]]] = {}
    if tree := index.refresh(ws):
        shelf = SectionQuery.of(tree)
        for path in files:
            for passage, _ in citing(shelf, path):
                found.setdefault(passage.uri, (passage, []))[1].append(path)
    return list(found.values())


def report(found: Impact) -> str:
    """Markdown that is safe to publish: private memories stay out, and stored text is inert."""
    shared = [pair for pair in found.memories if pair[0].visibility == "team"]
    count = counted(len(found.files), "path")
    lines = ["## Project memory", ""]
    if shared or found.docs:
        lines.append(f"What bears on this change ({count}):")
    else:
        lines.append(f"No shared memory or document bears on this change ({count}).")
    for heading, types in _SECTIONS.items():
        if items := [_item(*pair) for pair in shared if pair[0].type in types]:
            lines += ["", f"### {heading}", "", *items]
    if found.docs:
        lines += ["", "### Documents", "", *(_document(*pair, found.files) for pair in found.docs)]
    if private := len(found.memories) - len(shared):
        lines += ["", f"<!-- {private} private, left out here: the JSON has them -->"]
    if found.omitted:
        lines += ["", f"{found.omitted} more not shown."]
    return "\n".join(lines)


def _item(record: Record, files: list[str]) -> str:
    title = record.content.get("title") or record.content.get("command", "")
    parts = [title and f"**{_inert(title)}**", _inert(record.summary)]
    severity = " (high severity)" * record.is_severe
    notes = "".join(
        f" **{_inert(note)}**" for note in render.warnings(record) if note[:2].isupper()
    )
    origin = f"`{record.id}`, {record.updated_at[:10]}"
    said = ": ".join(filter(None, parts))
    said = said if title else _plain_start(said)
    return f"- {said}{severity}{notes}  \n  {_named(files)} ({origin})"


def _document(passage: Passage, files: list[str], changed: list[str]) -> str:
    place = f"{_code(passage.path)} lines {passage.first}-{passage.last}"
    heading = f" ({_inert(passage.heading)})" * bool(passage.heading)
    also = "; changed too" * (passage.path in changed)
    return f"- {place}{heading} refers to {_named(files)}{also}"


def _named(files: list[str]) -> str:
    more = f" and {len(files) - _NAMED_FILES} more" if len(files) > _NAMED_FILES else ""
    return ", ".join(map(_code, files[:_NAMED_FILES])) + more


def _code(path: str) -> str:
    return f"`{render.inline(cite.printable(path), 200).replace('`', '')}`"


def _inert(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        if found[1]:
            return render.quoted(found[1])
        if found[3]:
            return f"{found[3]}&#8203;"
        return "&lt;" if found[2] == "<" else f"\\{found[2]}"

    return _ACTIVE.sub(escape, clip(cite.printable(render.unquoted(text)), render.SUMMARY_CHARS))


def _plain_start(text: str) -> str:
    """At the start of a list item, these would open a heading, a quotation or another list."""
    return re.sub(r"^(\d*)([#>+=_.)-])", r"\1\\\2", text)
