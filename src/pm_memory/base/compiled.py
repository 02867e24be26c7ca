"""Recognising a file that `pm compile` wrote, so that pm neither reads it in nor repeats it."""

import json
import os
from pathlib import Path
from typing import Any

MARK, MARK_END = "<!-- pm:compiled ", " -->"
RULES_FOLDER = ".claude/rules"
HASH_LENGTH = 6  # of a memory's hash in the mark
_REACH = 100_000  # characters. Only front matter stands before the mark.


def is_compiled(text: str) -> bool:
    return _after_front_matter(text).startswith(MARK)


def read_mark(text: str) -> dict[str, Any]:
    """What the mark records. Empty if there is none, or someone has broken it."""
    line = _after_front_matter(text).partition("\n")[0].rstrip()
    if not line.startswith(MARK):
        return {}
    try:
        mark = json.loads(line.removeprefix(MARK).removesuffix(MARK_END))
    except (ValueError, RecursionError):
        return {}
    if not isinstance(mark, dict) or not isinstance(mark.get("memories"), dict):
        return {}
    return mark


def loaded_by(client: str | None, root: Path) -> dict[str, str]:
    """The ids and short hashes of the memories that a client loads from compiled rule files."""
    found: dict[str, str] = {}
    if "claude-code" not in (client or "").lower().replace(" ", "-"):
        return found
    try:
        with os.scandir(root / RULES_FOLDER) as entries:
            files = [entry for entry in entries if entry.name.endswith(".md") and entry.is_file()]
        for entry in files:
            with open(entry, encoding="utf-8-sig", errors="replace") as file:
                found |= read_mark(file.read(_REACH)).get("memories", {})
    except OSError:
        pass
    return found


def _after_front_matter(text: str) -> str:
    head = text[:_REACH].lstrip("\ufeff")
    if head.startswith("---"):
        head = head.partition("\n---")[2]
    return head.lstrip()
