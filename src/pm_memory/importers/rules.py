"""Instruction files such as CLAUDE.md, and the notes that agents wrote down for themselves.

Each rule, procedure, inventory or lesson gives one memory.
"""

import posixpath
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import PurePosixPath

from pm_memory.clients import block as own_block
from pm_memory.clients.config_text import Unusable
from pm_memory.errors import invalid
from pm_memory.importers import units
from pm_memory.importers.entries import Entry, fitted
from pm_memory.importers.units import Unit
from pm_memory.memory_types import CONSTRAINT, DECISION, FACT, PREFERENCE
from pm_memory.model import MAX_TITLE, MAX_WHEN, Json, clip, normalise
from pm_memory.text import adr, front_matter, markdown, prose

_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")


def read(text: str, folder: str = "", path: str = "") -> list[Entry]:
    """`folder` is the part of the repository that the file speaks for."""
    fields, body = front_matter.split(text)
    try:
        own = own_block.find(body)
    except Unusable as error:
        raise invalid(f"the file {error}") from None
    if own:  # pm's own block leaves blank lines, which keep the numbering
        body = body[: own.start] + "\n" * body.count("\n", own.start, own.end) + body[own.end :]
    files = _globs(fields, folder)
    found = _without_repeats(units.split(markdown.blocks(body)))
    return [_with_condition(_rule(unit, files=files), fields, path) for unit in found]


def _rule(unit: Unit, type: str | None = None, **more: list[str]) -> Entry:
    topic = "".join(unit.headings[-1:])
    content = {"type": type or _type_of(unit), "summary": fitted(unit.text), "topic": topic}
    return _entry([unit], {**content, **more})


def _without_repeats(found: Iterable[Unit]) -> list[Unit]:
    """One rule under two headings is one rule, under both."""
    distinct: dict[tuple[bool, str, str], Unit] = {}
    for unit in found:
        key = any(map(prose.forbids, unit.headings)), unit.lead_in, normalise(unit.own_text)
        first = distinct.setdefault(key, unit)
        if first.headings and unit.headings and unit.headings[-1] not in first.headings[-1]:
            both = f"{first.headings[-1]}, {unit.headings[-1]}"
            distinct[key] = first._replace(headings=(*first.headings[:-1], both))
    return list(distinct.values())


def _with_condition(rule: Entry, fields: Json, path: str) -> Entry:
    """Cursor loads a rule without globs only if its description fits the task, or by its name."""
    always = front_matter.field(fields, "alwaysapply").lower()
    is_cursors = bool(always) or (bool(fields) and path.lower().endswith(".mdc"))
    if not is_cursors or always == "true" or _given_globs(fields):
        return rule
    content, description = dict(rule.content), front_matter.field(fields, "description")
    if description:
        content["when"] = clip(description, MAX_WHEN)
        content["summary"] = fitted(f"{content['summary']}\nOnly for: {content['when']}")
    else:
        name = posixpath.splitext(posixpath.basename(path))[0]
        content["summary"] = fitted(f"Only when asked for as @{name}: {content['summary']}")
    return rule._replace(content=content, on_request=True)


def _type_of(unit: Unit) -> str:
    # An inventory's items describe things, whatever words they use.
    kinds = ("paragraph",) if unit.shape == "inventory" else ("paragraph", "item", "heading")
    text = " ".join(block.text for block in unit.blocks if block.kind in kinds)
    if prose.is_binding(f"{unit.context} {text}"):
        return CONSTRAINT.name
    is_advice = prose.is_instruction(text) or prose.forbids(unit.context)
    if is_advice or unit.shape in ("item", "procedure"):
        return PREFERENCE.name
    return FACT.name


def _given_globs(fields: Json) -> list[str]:
    given = fields.get("paths") or fields.get("globs") or fields.get("applyto") or []
    if front_matter.field(fields, "alwaysapply").lower() == "true":
        given = []
    if isinstance(given, str):
        if given.startswith("[") and given.endswith("]"):
            given = given[1:-1]
        given = _GLOB.findall(given)
    globs = [glob.strip().strip("\"'").lstrip("/") for glob in given if isinstance(glob, str)]
    # In pm's globs brackets are plain characters, and need no escapes.
    return [re.sub(r"\\+([\[\]()$@+ ])|\[([\[\]])\]", r"\1\2", glob) for glob in globs if glob]


def _globs(fields: Json, folder: str) -> list[str]:
    # A memory cannot exclude paths, so a negated glob leaves the rule wider rather than inverted.
    globs = [glob for glob in _given_globs(fields) if not glob.startswith("!")]
    if not globs or {"**", "**/*"} & set(globs):
        return [f"{folder}/**"] if folder else []
    # One without a slash matches at any depth, and must go on doing so.
    anywhere = f"{folder}/**" if folder else ""
    return [posixpath.join(folder if "/" in glob else anywhere, glob) for glob in globs]


# Where Serena, Claude Code's subagents, Cline and Roo keep notes, and where agents are told to.
NOTES = re.compile(
    r"(?:^|/)(?:(?:\.serena/memories|\.claude/(?:agent-)?memory(?:-local)?|memory[-_]bank)/.*"
    rf"|tasks/lessons)\.md$|^(?:docs?/)?(?:{adr.LOG_NAME})\.md$",
    re.I,
)
# These say how far the work has come, which is untrue a week later.
PASSING_NOTES = re.compile(
    r"(?:active[-_]?context|progress|sprint|backlog|todos?|tasks"
    r"|.*(?:plan|\.backup)(?:[-_.].*)?)\.md",
    re.I,
)
# These describe what the code shows too, so each gives one memory at most.
_DESCRIPTION = re.compile("overview|context|brief|structure|stack|commands", re.I)
_TYPES = {"user": "preference", "feedback": "preference", "project": "fact", "reference": "fact"}
_INDEX_LINE = re.compile(r"^[-*+ \t]*\[[^\[\]\n]*\]\([^():\n]*\.md\).*", re.I | re.M)


def is_fact_file(text: str) -> bool:
    return "name" in front_matter.split(text)[0] and note_type(text) in _TYPES


def note_type(text: str) -> str:
    """What Claude Code calls a note, such as `user` for one about the person."""
    fields = front_matter.split(text)[0]
    nested = fields.get("metadata")
    if isinstance(nested, dict):
        fields |= {str(name).lower(): value for name, value in nested.items() if value}
    return front_matter.field(fields, "type").lower()


def read_auto_memory(text: str) -> list[Entry]:
    """A file for each fact, and an index. A line that links to a fact file only repeats it."""
    fields, body = front_matter.split(text)
    name, description = (front_matter.field(fields, key) for key in ("name", "description"))
    if not (name or description):
        return read(_INDEX_LINE.sub("", text))
    blocks = markdown.blocks(body)
    summary = markdown.joined(blocks)
    if description.lower().rstrip(".") not in summary.lower():
        summary = f"{description}\n\n{summary}".strip()
    if not summary:
        return []
    # A name such as `secrets-last-scope` says less than the description does.
    title = name if " " in name or not description else description
    content = _content(_TYPES.get(note_type(text), FACT.name), title, summary)
    return [Entry(blocks[0].line if blocks else 1, content)]


def read_notes(text: str, path: str) -> list[Entry]:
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
    return unit.shape == "item" or _type_of(unit) != FACT.name


def _entries_of(section: list[Unit], type: str | None) -> list[Entry]:
    """A list of rules gives one for each. Any other section is one lesson, named by its heading."""
    if not section[0].headings or all(unit.shape == "item" for unit in section):
        return [_rule(unit, type) for unit in section]
    types = {_type_of(unit) for unit in section}
    type = type or next(name for name in ("constraint", "preference", "fact") if name in types)
    title = ": ".join(map(adr.without_number, section[0].headings))
    summary = markdown.joined([block for unit in section for block in unit.blocks], gap="\n")
    return [_entry(section, _content(type, title, summary))]


def _content(type: str, title: str, summary: str) -> Json:
    return {"type": type, "title": clip(title, MAX_TITLE), "summary": fitted(summary)}


def _entry(parts: list[Unit], content: Json) -> Entry:
    return Entry(parts[0].blocks[0].line, content, end_line=parts[-1].blocks[-1].end_line)
