"""Recognising a save that only repeats what pm showed, so that it is not stored as news.

A pack's entry is known by its tag or title, and a recalled fact by the receipt that came with it.
"""

import re

from pm_memory.errors import PmError, invalid
from pm_memory.freshness.check import annotate
from pm_memory.memories import listings, render
from pm_memory.memory_types import TYPES
from pm_memory.model import MAX_ITEMS, Json, Record, digest, normalise
from pm_memory.store.workspace import Workspace

# The words of pm's own labels, warnings and footers.
_FRAME = (
    f"{render.OPEN} high failing unverified command stale conflict another version exists see pm "
    "conflicts files edited since weak match more not shown call search_memory get_memory "
    "may apply for these files come with their or by opens a title changed you were told "
    f"bug note failed attempt from {' '.join(entry.heading for entry in TYPES.values())}"
)


def quoted_memory(ws: Workspace, content: Json) -> Record | None:
    """The memory that this save quotes from a pack, if it adds no word of its own."""
    text = " ".join(
        content.get(field, "") for field in ("title", "summary", "reasoning", "command")
    )
    quoted = _quoted(ws, text)
    if not quoted:
        return None
    lines = [render.entry(record, length=10**6) for record in annotate(ws, quoted)]
    known = _words(" ".join([_FRAME, *lines, *map(render.whole, quoted)]))
    body = content.get("summary", "")
    said = _words(body if render.TAG.search(body) or render.OPEN_TAG in body else text)
    return quoted[0] if all(word in known or word.isdigit() for word in said) else None


def _quoted(ws: Workspace, text: str) -> list[Record]:
    found = [ws.find(id) for id in render.TAG.findall(text)]
    if render.OPEN_TAG in text:  # a pack may name a memory by title, command or short id
        found += [ws.find(id) for id in re.findall(r"^- \[(\w{6,10})\] ", text, re.M)[:MAX_ITEMS]]
        titles = re.findall(r"^- ([^[\n]+)", text, re.M)
        found += [listings.with_title(ws, title) for title in titles[:MAX_ITEMS]]
    return [record for record in found if record]


def repeats(record: Record, field: str, text: str) -> bool:
    """Whether `text` is the record's own field, bare or as a pack shows it."""
    stored = "".join(record.texts(field))
    shown = {render.inline(stored), stored}
    if field == "summary":
        line = render.entry(record).removeprefix(f"- {render.tag(record)} ")
        shown |= {line, line.removeprefix(f"{render.inline(record.title)}: ")}
        shown.add(f"{record.title}: {record.summary}")
    return _plain(text) in map(_plain, shown)


def receipt(records: list[Record]) -> Json:
    return {"hashes": [_fingerprint(record.summary) for record in records]}


def refuse_recalled(text: str, presented: Json | None) -> None:
    if presented is None:
        return
    hashes = presented.get("hashes")
    is_list = isinstance(hashes, list) and len(hashes) <= MAX_ITEMS
    if not is_list or not all(re.fullmatch("[0-9a-f]{64}", str(each)) for each in hashes or ()):
        raise invalid("`receipt` is not one that `recall` gave. Pass it on unchanged.")
    if _fingerprint(text) in presented["hashes"]:
        raise PmError(
            "MEMORY_FENCED_REPLAY",
            "this text was just recalled, so it is stored already. Remember only what is new.",
        )


def refuse_derived(origins: list[str]) -> None:
    if any("pm://" in normalise(origin) for origin in origins):
        raise PmError(
            "MEMORY_FENCED_DERIVED",
            "a fact that comes from pm's own memories or documents is known already. "
            "Remember only what has a source outside pm.",
        )


def _fingerprint(text: str) -> str:
    """The same for a fact however it is cased, spaced, quoted or listed."""
    return digest(_plain(normalise(_plain(render.TAG.sub("", text)))).strip("\"'“”`. "))


def _plain(text: str) -> str:
    """`text` on one line, without the escapes, bullets and quote marks that pm adds to show it."""
    return " ".join(re.sub(r"(?m)^(?:> ?|[-*] )+", "", render.unquoted(text)).split())


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", normalise(render.unquoted(text))))
