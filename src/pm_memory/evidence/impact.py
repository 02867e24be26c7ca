"""The memories and documents that bear on a change, and a report of them for a pull request."""

import re
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.base.times import local_date
from pm_memory.checks.repository import Change
from pm_memory.checks.rules import Breach
from pm_memory.documents import index
from pm_memory.documents.cite import Passage
from pm_memory.documents.collections import PROJECT_COLLECTION, require_known
from pm_memory.documents.search import SectionQuery, citing
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.freshness.tied import ids_tied_to
from pm_memory.memories import render
from pm_memory.memory_types import TASK_SUMMARY, TYPES, Nature, of_nature
from pm_memory.model import SEVERITIES, Json, Record, clip, counted
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace
from pm_memory.text.visible import printable
from pm_memory.tool import Arguments, Reply

_NATURES: tuple[Nature, ...] = ("rule", "knowledge", "work", "event")  # in the report's order

# A summary of earlier work names many files, and says nothing about how to change them.
_TYPES = [name for nature in _NATURES for name in of_nature(nature) if name != TASK_SUMMARY.name]
_NAMED_FILES = 3
_MAX_BROKEN = 100
# Outside code spans: what could start a link, an image, a tag or emphasis, or call on someone.
_ACTIVE = re.compile(r"((?<!`)`[^`]+`(?!`))|([\\`*\[\]<&~|$])|(?<!\w)([@#])(?=\w)")
Citing = tuple[Passage, list[str]]  # with the files that it refers to


class Impact(NamedTuple):
    files: list[str]
    memories: list[tuple[Record, list[str]]]  # each with the files that it bears on
    docs: list[Citing]
    omitted: int
    broken: list[Breach]

    def as_json(self) -> Json:
        return {
            "files": self.files,
            "memories": [{**record.as_json(), "touches": files} for record, files in self.memories],
            "docs": [{**passage.as_json(), "touches": files} for passage, files in self.docs],
            "omitted": self.omitted,
            "broken": [breach.as_json() for breach in self.broken],
        }


def impact(ws: Workspace, args: Arguments) -> Reply:
    """Of the files and of a range of commits. With neither, of what is not committed yet."""
    files = [paths.relative(ws.project, ws.cwd, file) for file in args.get("files", ()) if file]
    range, limit = args.get("range", "").strip(), args.get("limit", 50)
    collections, broken = require_known(ws.settings, args.get("collections", [])), []
    if range or not files:
        change = Change(ws, range or "HEAD")
        files, broken = [*files, *change.files], change.broken()
    elif ws.project.git_dir:
        broken = Change(ws, "HEAD").broken(files)
    files = list(dict.fromkeys(files))
    tied, cited = [], _documents(ws, files, collections)
    if not collections or PROJECT_COLLECTION in collections:
        tied = _memories(ws, files)
    checker = FreshnessChecker(ws)
    shown = [(checker.annotate(record), touched) for record, touched in tied[:limit]]
    found = Impact(files, shown, cited[:limit], len(tied[limit:]) + len(cited[limit:]), broken)
    return Reply(found.as_json(), _report(found))


def _memories(ws: Workspace, files: list[str]) -> list[tuple[Record, list[str]]]:
    touched: dict[str, list[str]] = {}
    for path in files:
        for id in ids_tied_to(ws, path):
            touched.setdefault(id, []).append(path)
    records = filter(None, (memories.get(ws.store, id) for id in touched))
    current = [each for each in records if each.status == "current" and each.type in _TYPES]
    return [(record, touched[record.id]) for record in sorted(current, key=_importance)]


def _importance(record: Record) -> tuple[int, int, str]:
    severity = record.content.get("severity")
    weight = SEVERITIES.index(severity) if severity in SEVERITIES else 1
    return _TYPES.index(record.type), -weight, record.created_at


def _documents(ws: Workspace, files: list[str], collections: list[str]) -> list[Citing]:
    found: dict[str, Citing] = {}
    tree = index.refresh(ws)
    if tree:
        sections = SectionQuery.of(tree, collections=collections)
        for path in files:
            for passage, _ in citing(sections, path):
                found.setdefault(passage.uri, (passage, []))[1].append(path)
    return list(found.values())


def _report(found: Impact) -> str:
    """Markdown that is safe to publish: what is private stays out, and stored text is inert."""
    shared = [pair for pair in found.memories if pair[0].visibility == "team"]
    docs = [pair for pair in found.docs if pair[0].visibility == "team"]
    count = counted(len(found.files), "path")
    lines = ["## Project memory", ""]
    broken = [breach for breach in found.broken if breach.rule.visibility == "team"]
    if broken:
        lines += ["### Broken rules", "", *map(_broken, broken[:_MAX_BROKEN]), ""]
    if len(broken) > _MAX_BROKEN:
        lines += [f"{len(broken) - _MAX_BROKEN} more lines break a rule.", ""]
    if shared or docs:
        lines.append(f"What bears on this change ({count}):")
    elif not broken:
        lines.append(f"No shared memory or document bears on this change ({count}).")
    for type in _TYPES:
        items = [_item(record, files) for record, files in shared if record.type == type]
        if items:
            lines += ["", f"### {TYPES[type].heading}", "", *items]
    if docs:
        lines += ["", "### Documents", "", *(_document(*pair, found.files) for pair in docs)]
    private = len(found.memories) - len(shared) + len(found.docs) - len(docs)
    private += len(found.broken) - len(broken)
    if private:
        lines += ["", f"<!-- {private} private, left out here: the JSON has them -->"]
    if found.omitted:
        lines += ["", f"{found.omitted} more not shown."]
    return "\n".join(lines)


def _broken(breach: Breach) -> str:
    what = _code(breach.shown)
    if breach.field == "alsoChange":
        what = f"no change to {_code(breach.pattern)}"
    place = _code(f"{breach.path}:{breach.line}")
    return f"- {place} **{_inert(breach.rule.title)}** (`{breach.rule.id}`): {what}"


def _item(record: Record, files: list[str]) -> str:
    title = record.content.get("title") or record.content.get("command", "")
    parts = [title and f"**{_inert(title)}**", _inert(record.summary)]
    text = ": ".join(filter(None, parts))
    if not title:
        # At the start of a list item, these would open a heading, a quotation or another list.
        text = re.sub(r"^(\d*)([#>+=_.)-])", r"\1\\\2", text)
    if record.is_severe:
        text += " (high severity)"
    if record.conflicts:
        text += " **CONFLICT: another version exists, see `pm conflicts`**"
    if record.freshness and record.is_stale:
        text += f" **STALE: {_inert(record.freshness.detail)}**"
    elif record.freshness and record.freshness.note:
        text += f" ({_inert(record.freshness.note)})"
    return f"- {text}  \n  {_named(files)} (`{record.id}`, {local_date(record.updated_at)})"


def _document(passage: Passage, files: list[str], changed: list[str]) -> str:
    place = f"{_code(passage.path)} lines {passage.first}-{passage.last}"
    if passage.heading:
        place += f" ({_inert(passage.heading)})"
    also = "; changed too" if passage.path in changed else ""
    return f"- {place} refers to {_named(files)}{also}"


def _named(files: list[str]) -> str:
    named = ", ".join(map(_code, files[:_NAMED_FILES]))
    if len(files) > _NAMED_FILES:
        named += f" and {len(files) - _NAMED_FILES} more"
    return named


def _code(path: str) -> str:
    return f"`{render.inline(printable(path), 200).replace('`', '')}`"


def _inert(text: str) -> str:
    """Text that Markdown shows as it is, and that notifies nobody."""

    def escape(found: re.Match[str]) -> str:
        code_span, markup, mention = found.groups()
        if code_span:
            return render.quoted(code_span)
        if mention:
            return f"{mention}&#8203;"
        return "&lt;" if markup == "<" else f"\\{markup}"

    return _ACTIVE.sub(escape, clip(printable(render.unquoted(text)), render.SUMMARY_CHARS))
