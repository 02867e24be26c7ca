"""Which memories name an entity."""

import re

from pm_memory.memories import listings
from pm_memory.model import Json, Record, normalise
from pm_memory.store.workspace import Workspace

# Chinese, Japanese and Thai put no space around a name, so there each character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+[+#]*")
_MAX_LISTED = 20
_SHORT_NAME = 2  # characters. "Go" and "IT" are names only in that very case.


def text_of(record: Record) -> str:
    return "\n".join(record.texts("title", "summary", "reasoning"))


def memories_naming(ws: Workspace, names: list[str]) -> dict[str, list[Json]]:
    """For each name that current memories have, the newest of them."""
    records = [record for record in listings.everything(ws) if not record.is_automatic]
    return {
        name: [_reference(record) for record in found[:_MAX_LISTED]]
        for name, found in by_name(names, records).items()
    }


def _reference(record: Record) -> Json:
    named = {"id": record.id, "type": record.type, "title": record.title}
    return {**named, "visibility": record.visibility}


def by_name(names: list[str], records: list[Record]) -> dict[str, list[Record]]:
    """For each name that any memory has as whole words, those memories."""
    by_first_word: dict[str, list[tuple[str, str]]] = {}
    for name in names:
        words = _WORD.findall(normalise(name))
        if words:
            by_first_word.setdefault(words[0], []).append((name, f" {' '.join(words)} "))
    found: dict[str, list[Record]] = {}
    if not by_first_word:
        return found
    for record in records:
        text = text_of(record)
        words = _WORD.findall(normalise(text))
        spaced = f" {' '.join(words)} "
        for word in sorted(by_first_word.keys() & words):
            for name, phrase in by_first_word[word]:
                if phrase in spaced and _has_same_case(name, text):
                    found.setdefault(name, []).append(record)
    return found


def _has_same_case(name: str, text: str) -> bool:
    """Only a short name has to."""
    if len(name) > _SHORT_NAME or not name.isascii():
        return True
    return name in _WORD.findall(text)
