"""Instruction files such as CLAUDE.md: one memory for each rule, procedure or inventory."""

import posixpath
import re
from collections.abc import Iterable

from pm_memory.clients import block as own_block
from pm_memory.clients.config_text import Unusable
from pm_memory.errors import invalid
from pm_memory.importers import units
from pm_memory.importers.entries import Entry, fitted
from pm_memory.importers.units import Unit
from pm_memory.memory_types import CONSTRAINT, FACT, PREFERENCE
from pm_memory.model import MAX_WHEN, Json, clip, normalise
from pm_memory.text import front_matter, markdown
from pm_memory.text.prose import forbids, is_binding, is_instruction

_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")


def read(text: str, folder: str = "", path: str = "") -> list[Entry]:
    """`folder` is the part of the repository that the file speaks for."""
    fields, body = front_matter.split(text)
    files = _globs(fields, folder)
    entries = []
    for unit in _without_repeats(units.split(markdown.blocks(_without_own_block(body)))):
        found = entry(unit)
        found.content["files"] = files
        entries.append(_with_condition(found, fields, path))
    return entries


def entry(unit: Unit, type: str | None = None) -> Entry:
    topic = "".join(unit.headings[-1:])
    content = {"type": type or type_of(unit), "summary": fitted(unit.text), "topic": topic}
    return Entry(unit.blocks[0].line, content, end_line=unit.blocks[-1].end_line)


def _without_repeats(found: Iterable[Unit]) -> list[Unit]:
    """One rule under two headings is one rule, under both."""
    distinct: dict[tuple[bool, str, str], Unit] = {}
    for unit in found:
        key = any(map(forbids, unit.headings)), unit.lead_in, normalise(unit.own_text)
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


def type_of(unit: Unit) -> str:
    # An inventory's items describe things, whatever words they use.
    kinds = ("paragraph",) if unit.shape == "inventory" else ("paragraph", "item", "heading")
    prose = " ".join(block.text for block in unit.blocks if block.kind in kinds)
    if is_binding(f"{unit.context} {prose}"):
        return CONSTRAINT.name
    is_advice = is_instruction(prose) or forbids(unit.context)
    if is_advice or unit.shape in ("item", "procedure"):
        return PREFERENCE.name
    return FACT.name


def _without_own_block(text: str) -> str:
    try:
        found = own_block.find(text)
    except Unusable as error:
        raise invalid(f"the file {error}") from None
    if found:
        return (
            text[: found.start]
            + "\n" * text.count("\n", found.start, found.end)
            + text[found.end :]
        )
    return text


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
        if not folder:
            return []
        return [f"{folder}/**"]
    return [_under(folder, glob) for glob in globs]


def _under(folder: str, glob: str) -> str:
    if folder and "/" not in glob:  # it matches at any depth, and must go on doing so
        return f"{folder}/**/{glob}"
    return posixpath.join(folder, glob)
