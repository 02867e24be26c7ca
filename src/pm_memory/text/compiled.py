"""Recognising a file that `pm compile` wrote, so that pm neither reads it in nor repeats it."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

MARK, MARK_END = "<!-- pm:compiled ", " -->"
RULES_FOLDER, SKILLS_FOLDER = ".claude/rules", ".claude/skills"
TITLES_FOLLOW = ". The team's notes on: "  # in a skill's description
HASH_LENGTH = 6  # of a memory's hash in the mark
_DIGEST = r'"digest":"\w*"'
_REACH = 100_000  # characters. Only front matter stands before the mark.


def is_compiled(text: str) -> bool:
    return _after_front_matter(text).startswith(MARK)


def read_mark(text: str) -> dict[str, Any]:
    """What the mark records. Empty if there is none, or someone has broken it."""
    line = _after_front_matter(text).partition("\n")[0].rstrip()
    try:
        mark = json.loads(line.removeprefix(MARK).removesuffix(MARK_END))
    except (ValueError, RecursionError):
        return {}
    is_whole = isinstance(mark, dict) and isinstance(mark.get("memories"), dict)
    return mark if is_whole and line.startswith(MARK) else {}


def digest(text: str) -> str:
    """Of everything but the digest itself, and what git or a formatter does to line ends."""
    import hashlib

    lines = re.sub(_DIGEST, "", text, count=1).lstrip("\ufeff").splitlines()
    plain = "\n".join(line.rstrip() for line in lines if line.strip())
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:16]


def signed(text: str) -> str:
    """`text` with its own digest in its mark."""
    return re.sub(_DIGEST, f'"digest":"{digest(text)}"', text, count=1)


def is_untouched(text: str) -> bool:
    """Whether pm wrote this text, and nobody has edited it since."""
    return read_mark(text).get("digest") == digest(text)


class RuleFiles(NamedTuple):
    """The ids and short hashes of the memories that a client loads from compiled rule files."""

    always: dict[str, str]
    with_their_files: dict[str, str]  # only once the agent reads a file that the rule file names


def loaded_by(client: str | None, root: Path) -> RuleFiles:
    found = RuleFiles({}, {})
    if "claude-code" not in (client or "").lower().replace(" ", "-"):
        return found
    with suppress(OSError):
        for path in (root / RULES_FOLDER).iterdir():
            if path.name.endswith(".md") and path.is_file():
                with path.open(encoding="utf-8-sig", errors="replace") as file:
                    text = file.read(_REACH)
                group = found.with_their_files if text.startswith("---") else found.always
                group.update(read_mark(text).get("memories", {}))
    return found


def _after_front_matter(text: str) -> str:
    head = text[:_REACH].lstrip("\ufeff")
    if head.startswith("---"):
        head = head.partition("\n---")[2]
    return head.lstrip()
