"""Recognising a save that only repeats what pm showed, so the store does not feed on itself."""

import re

from pm_memory.base.memory import Json, Record, normalise
from pm_memory.core.memories import render
from pm_memory.store.workspace import Workspace

# The words of pm's own labels, warnings and footers.
_FRAME = (
    f"{render.OPEN} high failing unverified command stale conflict another version exists see pm "
    "conflicts files edited since weak match more not shown call search_memory get_memory"
)


def quoted_memory(ws: Workspace, content: Json) -> Record | None:
    """The memory that this save quotes by its tag, if it adds no word of its own."""
    text = " ".join(
        content.get(field, "") for field in ("title", "summary", "reasoning", "command")
    )
    quoted = [record for id in render.TAG.findall(text) if (record := ws.find(id))]
    if not quoted:
        return None
    from pm_memory.core.freshness.check import annotate

    lines = [render.entry(record, length=10**6) for record in annotate(ws, quoted)]
    known = _words(" ".join([_FRAME, *lines, *map(render.whole, quoted)]))
    body = content.get("summary", "")
    said = _words(body if render.TAG.search(body) else text)
    return quoted[0] if all(word in known or word.isdigit() for word in said) else None


def repeats(record: Record, field: str, text: str) -> bool:
    """Whether `text` is the record's own field, bare or as a pack shows it."""
    shown = {render.inline(record.content.get(field, "")), record.content.get(field, "")}
    if field == "summary":
        line = render.entry(record).removeprefix(f"- {render.tag(record)} ")
        shown |= {line, line.removeprefix(f"{render.inline(record.title)}: ")}
        shown.add(f"{record.title}: {record.summary}")
    return _plain(text) in map(_plain, shown)


def _plain(text: str) -> str:
    return " ".join(re.sub(r"^(?:> ?|- )", "", render.unquoted(text), flags=re.M).split())


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", normalise(render.unquoted(text))))
