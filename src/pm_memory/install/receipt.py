"""What an install has to remember so that an uninstall gives the original bytes back.

Taking pm's entries out nearly always does that. The receipt covers the rest: whether a file or
folder existed, an empty `"hooks": {}` that was already there, an entry that `--force` replaced.
It keeps those differences, never a copy of a file, since settings files hold other tools' keys.
"""

import hashlib
import json
import re
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from pm_memory.base.files import write_atomic
from pm_memory.base.project import Project, home
from pm_memory.clients.config_text import encode
from pm_memory.install.presence import RECEIPT


class Receipt:
    def __init__(self, path: Path, anchor: Path) -> None:
        self.path, self._anchor = path, anchor
        saved = _load(path)
        self.files: dict[str, Any] = saved.get("files", {})
        self.folders: dict[str, bool] = saved.get("folders", {})  # those that pm created
        self.targets: dict[str, dict[str, Any]] = saved.get("targets", {})  # client -> choices

    @classmethod
    def of(cls, project: Project, scope: str = "project") -> Self:
        if scope == "user":
            return cls(home() / "user-install.json", Path.home())
        return cls(project.private_dir / RECEIPT, project.main)

    def key(self, path: Path) -> str:
        """Relative where it can be, so that the receipt survives a move of the repository."""
        if path.is_relative_to(self._anchor):
            path = path.relative_to(self._anchor)
        return path.as_posix()

    def knows(self, path: Path) -> bool:
        return self.key(path) in self.files

    def record(self, path: Path, stripped: str, original: str | None) -> None:
        """`stripped` is the installed file without pm's part; `original` is None for no file."""
        self.files[self.key(path)] = {
            "existed": original is not None,
            "stripped": _digest(stripped),
            "patch": _difference(stripped, original or ""),
        }
        self.folders |= {self.key(folder): True for folder in path.parents if not folder.exists()}

    def restore(self, path: Path, stripped: str) -> str | None:
        """What to leave once pm's part is out of a file. None means no file."""
        entry = self.files.get(self.key(path), {})
        if entry.get("stripped") == _digest(stripped):
            for start, end, text in reversed(entry["patch"]):
                stripped = stripped[:start] + text + stripped[end:]
        is_empty = stripped.strip() in ("", "{}")
        if is_empty and not entry.get("existed"):
            return None
        return stripped

    def forget(self, path: Path) -> None:
        self.files.pop(self.key(path), None)

    def save(self) -> None:
        data = {"files": self.files, "folders": self.folders, "targets": self.targets}
        if not self.files and not self.targets:
            self.path.unlink(missing_ok=True)
        elif data != _load(self.path):
            write_atomic(self.path, json.dumps(data, indent=1).encode(), 0o600)


def _load(path: Path) -> dict[str, Any]:
    try:
        saved = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    if isinstance(saved, dict) and all(isinstance(part, dict) for part in saved.values()):
        return saved
    return {}


def _digest(text: str) -> str:
    return hashlib.sha256(encode(text)).hexdigest()


def _difference(old: str, new: str) -> list[list[Any]]:
    """The `[start, end, text]` replacements that turn `old` into `new`."""
    # Matching is slow on long texts, so it gets only the part between their shared ends.
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    old_words = _words(old[head : len(old) - tail])
    new_words = _words(new[head : len(new) - tail])
    offsets = list(accumulate(map(len, old_words), initial=head))
    replacements = []
    matcher = SequenceMatcher(None, old_words, new_words)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            text = "".join(new_words[new_start:new_end])
            replacements.append([offsets[old_start], offsets[old_end], text])
    return replacements


def _shared_start(first: str, second: str) -> int:
    for length, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return length
    return min(len(first), len(second))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\W", text)
