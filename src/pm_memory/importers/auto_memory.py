"""Claude Code's auto memory: a file for each fact, and an index named MEMORY.md."""

import re

from pm_memory.importers import rules
from pm_memory.importers.entries import Entry, fitted
from pm_memory.model import MAX_TITLE, Json, clip
from pm_memory.text import front_matter, markdown

_TYPES = {"user": "preference", "feedback": "preference", "project": "fact", "reference": "fact"}
_INDEX_LINE = re.compile(r"\[[^\[\]]*\]\([^():]*\.md\)", re.I)


def is_fact_file(text: str) -> bool:
    fields = front_matter.split(text)[0]
    return "name" in fields and _kind(fields) in _TYPES


def read(text: str) -> list[Entry]:
    fields, body = front_matter.split(text)
    name, description = (front_matter.field(fields, key) for key in ("name", "description"))
    if not (name or description):
        # The index, or free notes. A line that links to a fact file only repeats that file.
        lines = ["" if _is_index_line(line) else line for line in text.split("\n")]
        return rules.read("\n".join(lines))
    blocks = markdown.blocks(body)
    summary = markdown.joined(blocks)
    if description.lower().rstrip(".") not in summary.lower():
        summary = f"{description}\n\n{summary}".strip()
    if not summary:
        return []
    content = {
        "type": _TYPES.get(_kind(fields), "fact"),
        "title": clip(name, MAX_TITLE),
        "summary": fitted(summary),
    }
    return [Entry(blocks[0].line if blocks else 1, content)]


def _is_index_line(line: str) -> bool:
    return _INDEX_LINE.match(line.lstrip("-*+ \t")) is not None


def _kind(fields: Json) -> str:
    nested = fields.get("metadata")
    metadata = {}
    if isinstance(nested, dict):
        metadata = {str(name).lower(): value for name, value in nested.items()}
    return (front_matter.field(metadata, "type") or front_matter.field(fields, "type")).lower()
