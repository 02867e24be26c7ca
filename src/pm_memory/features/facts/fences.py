"""Receipts and the two fences, which keep what pm gave out from being saved as new knowledge."""

import re

from pm_memory.base.memory import MAX_ITEMS, Json, Record, digest, normalise
from pm_memory.core.memories import render
from pm_memory.errors import PmError, invalid

_HASH = re.compile(r"[0-9a-f]{64}")


def receipt(records: list[Record]) -> Json:
    return {"hashes": [_fingerprint(record.summary) for record in records]}


def refuse_replay(text: str, presented: Json | None) -> None:
    if presented is None:
        return
    hashes = presented.get("hashes")
    sound = isinstance(hashes, list) and len(hashes) <= MAX_ITEMS
    if not sound or not all(isinstance(h, str) and _HASH.fullmatch(h) for h in hashes or ()):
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
    plain = normalise(render.unquoted(render.TAG.sub("", text)))
    return digest(re.sub(r"^(?:[-*>] )+", "", plain).strip("\"'“”`. "))
