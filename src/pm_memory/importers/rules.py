"""Instruction files such as CLAUDE.md: one memory for each rule, procedure or inventory."""

import posixpath
import re

from pm_memory.clients import block as own_block
from pm_memory.clients.config_text import Unusable
from pm_memory.errors import invalid
from pm_memory.importers import units, wording
from pm_memory.importers.entries import Entry, fitted
from pm_memory.importers.units import Unit
from pm_memory.memory_types import CONSTRAINT, FACT, PREFERENCE
from pm_memory.model import Json
from pm_memory.text import front_matter, markdown
from pm_memory.text.prose import forbids

_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")


def read(text: str, folder: str = "") -> list[Entry]:
    """`folder` is the part of the repository that the file speaks for."""
    fields, body = front_matter.split(text)
    files = _globs(fields, folder)
    entries = []
    for unit in units.split(markdown.blocks(_without_own_block(body))):
        content = {
            "type": _type(unit),
            "summary": fitted(unit.text),
            "topic": "".join(unit.headings[-1:]),
            "files": files,
        }
        entries.append(Entry(unit.blocks[0].line, content, end_line=unit.blocks[-1].end_line))
    return entries


def _type(unit: Unit) -> str:
    # An inventory's items describe things, whatever words they use.
    kinds = ("paragraph",) if unit.shape == "inventory" else ("paragraph", "item", "heading")
    prose = " ".join(block.text for block in unit.blocks if block.kind in kinds)
    if wording.is_binding(f"{unit.context} {prose}"):
        return CONSTRAINT.name
    is_advice = wording.is_instruction(prose) or forbids(unit.context)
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


def _globs(fields: Json, folder: str) -> list[str]:
    given = fields.get("paths") or fields.get("globs") or fields.get("applyto") or []
    if front_matter.field(fields, "alwaysapply").lower() == "true":
        given = []
    if isinstance(given, str):
        if given.startswith("[") and given.endswith("]"):
            given = given[1:-1]
        given = _GLOB.findall(given)
    globs = [glob.strip().strip("\"'").lstrip("/") for glob in given if isinstance(glob, str)]
    # A memory cannot exclude paths, so a negated glob leaves the rule wider rather than inverted.
    globs = [glob for glob in globs if glob and not glob.startswith("!")]
    if not globs or {"**", "**/*"} & set(globs):
        if not folder:
            return []
        return [f"{folder}/**"]
    return [_under(folder, glob) for glob in globs]


def _under(folder: str, glob: str) -> str:
    if folder and "/" not in glob:  # it matches at any depth, and must go on doing so
        return f"{folder}/**/{glob}"
    return posixpath.join(folder, glob)
