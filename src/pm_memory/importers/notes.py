"""What agents wrote down for themselves: Claude Code's auto memory, and other tools' notes."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath

from pm_memory.importers import rules, units
from pm_memory.importers.entries import Entry, fitted
from pm_memory.importers.units import Unit
from pm_memory.memory_types import DECISION, FACT
from pm_memory.model import MAX_TITLE, Json, clip
from pm_memory.text import adr, front_matter, markdown, prose

# Where Serena, Claude Code's subagents, Cline and Roo keep notes, and where agents are told to.
PLACES = re.compile(
    r"(?:^|/)(?:(?:\.serena/memories|\.claude/(?:agent-)?memory(?:-local)?|memory[-_]bank)/.*"
    rf"|tasks/lessons)\.md$|^(?:docs?/)?(?:{adr.LOG_NAME})\.md$",
    re.I,
)
# These say how far the work has come, which is untrue a week later.
PASSING = re.compile(
    r"(?:active[-_]?context|progress|sprint|backlog|todos?|tasks|.*plan|.*\.backup\..*)\.md", re.I
)
# These describe what the code shows too, so each gives one memory at most.
_DESCRIPTION = re.compile("overview|context|brief|structure|stack|commands", re.I)
_TYPES = {"user": "preference", "feedback": "preference", "project": "fact", "reference": "fact"}
_INDEX_LINE = re.compile(r"^[-*+ \t]*\[[^\[\]\n]*\]\([^():\n]*\.md\).*", re.I | re.M)


def is_fact_file(text: str) -> bool:
    return "name" in front_matter.split(text)[0] and kind(text) in _TYPES


def kind(text: str) -> str:
    """What Claude Code calls a note, such as `user` for one about the person."""
    fields = front_matter.split(text)[0]
    nested = fields.get("metadata")
    metadata = {}
    if isinstance(nested, dict):
        metadata = {str(name).lower(): value for name, value in nested.items()}
    return (front_matter.field(metadata, "type") or front_matter.field(fields, "type")).lower()


def read_auto_memory(text: str) -> list[Entry]:
    """A file for each fact, and an index. A line that links to a fact file only repeats it."""
    fields, body = front_matter.split(text)
    name, description = (front_matter.field(fields, key) for key in ("name", "description"))
    if not (name or description):
        return rules.read(_INDEX_LINE.sub("", text))
    blocks = markdown.blocks(body)
    summary = markdown.joined(blocks)
    if description.lower().rstrip(".") not in summary.lower():
        summary = f"{description}\n\n{summary}".strip()
    if not summary:
        return []
    # A name such as `secrets-last-scope` says less than the description does.
    title = name if " " in name or not description else description
    content = _content(_TYPES.get(kind(text), FACT.name), title, summary)
    return [Entry(blocks[0].line if blocks else 1, content)]


def read(text: str, path: str) -> list[Entry]:
    """A memory for each lesson, decision or rule, and one for all that only lists things."""
    if is_fact_file(text):
        return read_auto_memory(text)
    blocks = markdown.blocks(_INDEX_LINE.sub("", front_matter.split(text)[1]))
    name = PurePosixPath(path).stem
    is_log = re.fullmatch(adr.LOG_NAME, name, re.I) is not None
    entries: list[Entry] = []
    listings: list[Unit] = []
    for section in _sections(blocks, is_log=is_log):
        if is_log or (any(map(_tells_something, section)) and not _DESCRIPTION.search(name)):
            entries += _entries_of(section, DECISION.name if is_log else None)
        else:
            listings += section
    if listings:
        title = blocks[0].text if blocks[0].level == 1 else re.sub("[-_]", " ", name)
        summary = "\n".join(unit.text for unit in listings)
        entries.append(_entry(listings, _content(FACT.name, markdown.plain(title), summary)))
    return entries


def _sections(blocks: list[markdown.Block], *, is_log: bool) -> Iterator[list[Unit]]:
    """The units under each heading. Prose under the file's own title only describes the file."""
    headings = [block for block in blocks if block.kind == "heading"]
    has_title = [heading.level == 1 for heading in headings[:2]] == [True, False]
    lines = [heading.line for heading in headings]
    for above, found in groupby(units.split(blocks), lambda u: bisect(lines, u.blocks[0].line)):
        section = list(found)
        if (has_title or is_log) and above <= 1 and blocks[0].level == 1:
            section = [u for u in section if u.shape != "prose" or prose.is_binding(u.text)]
        if section and not any(map(prose.is_placeholder, section[0].headings)):
            yield section


def _tells_something(unit: Unit) -> bool:
    if unit.shape == "prose":
        return any(block.kind == "paragraph" for block in unit.blocks)
    return unit.shape == "item" or rules.type_of(unit) != FACT.name


def _entries_of(section: list[Unit], type: str | None) -> list[Entry]:
    """A list of rules gives one for each. Any other section is one lesson, named by its heading."""
    if not section[0].headings or all(unit.shape == "item" for unit in section):
        return [rules.entry(unit, type) for unit in section]
    types = {rules.type_of(unit) for unit in section}
    type = type or next(name for name in ("constraint", "preference", "fact") if name in types)
    title = ": ".join(map(adr.without_number, section[0].headings))
    summary = markdown.joined([block for unit in section for block in unit.blocks], gap="\n")
    return [_entry(section, _content(type, title, summary))]


def _content(type: str, title: str, summary: str) -> Json:
    return {"type": type, "title": clip(title, MAX_TITLE), "summary": fitted(summary)}


def _entry(parts: list[Unit], content: Json) -> Entry:
    return Entry(parts[0].blocks[0].line, content, end_line=parts[-1].blocks[-1].end_line)
