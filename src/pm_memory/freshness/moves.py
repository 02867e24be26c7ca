"""Where a file went when it is no longer at the path that a memory names."""

import os
from typing import NamedTuple

from pm_memory.freshness import tree
from pm_memory.freshness.definitions.model import is_test
from pm_memory.freshness.history import UNCOMMITTED, History, SinceSave
from pm_memory.model import FileAnchor

_MAX_MOVES = 20
_MAX_NAMESAKES = 50
_MAX_UNTRACKED = 500
_SHARED_LINES = 0.6  # a new file with this much of the old one is the old one
_LONG_NAME = 8  # `main` or `Config` is defined in many files, so a shorter name proves nothing
_CLOCK_LAG = 0.005  # seconds
_EMPTY = tree.blob_hash(b"")


class Trail(NamedTuple):
    paths: list[str]  # each name that the file has had since, in order
    deleted_in: str | None = None  # if git knows


def follow(history: History, anchor: FileAnchor, since: SinceSave | None = None) -> Trail:
    """Raises `GitError` when git cannot say. An anchor with a hash needs `since`."""
    path = anchor.get("sample") or anchor["path"]
    if not history.head.commit:
        return Trail([path])
    search = _Search(history, anchor, since)
    question = ["trail", path, since and since.key, anchor.get("identifiers")]
    trail = Trail(*history.remembered(question, lambda: search.through_commits(path)))
    last = trail.paths[-1]
    if trail.deleted_in == UNCOMMITTED and tree.read(history.root, last) is None:
        moved = search.in_working_tree(last)
        if moved:
            return Trail([*trail.paths, moved])
    return trail


class _Search:
    def __init__(self, history: History, anchor: FileAnchor, since: SinceSave | None) -> None:
        self.history = history
        self.since = since
        self.root = history.root
        self.hash: str = anchor.get("hash", "")
        self.identifiers: list[str] = anchor.get("identifiers", [])

    def through_commits(self, path: str) -> Trail:
        paths = [path]
        while len(paths) < _MAX_MOVES:
            last = paths[-1]
            if self.history.tree("HEAD", [last]):
                return Trail(paths, UNCOMMITTED)
            commit = self.history.deletion(last, self.since.commit if self.since else None)
            moved = self._renamed(last, f"{commit}^", commit) if commit else None
            moved = moved or self._copy(last)
            if not moved:
                return Trail(paths, f"commit {commit}" if commit else UNCOMMITTED)
            paths.append(moved)
        return Trail(paths)

    def in_working_tree(self, path: str) -> str | None:
        new = list(filter(self._came_after_the_save, self.history.untracked()[:_MAX_UNTRACKED]))
        return self._renamed(path, "HEAD") or self._lookalike(path, new)

    def _came_after_the_save(self, file: str) -> bool:
        """Moving a file sets its `ctime`, except on Windows. A file's clock may lag a little."""
        try:
            changed = os.lstat(self.root / file).st_ctime
        except OSError:
            return False
        return not self.since or os.name == "nt" or changed > self.since.time - _CLOCK_LAG

    def _renamed(self, path: str, *between: str) -> str | None:
        exact = self.history.renames(*between, exact=True)
        if path in exact.moved:
            return exact.moved[path]
        likely = self.history.renames(*between, exact=False)
        if path in likely.moved and _may_move(path, likely.moved[path]):
            return likely.moved[path]
        return self._lookalike(path, likely.added)

    def _lookalike(self, path: str, new_files: list[str]) -> str | None:
        """A new file that git did not pair with the old: edited too much, or not yet added."""
        old = self.history.files_at("HEAD", [path]).get(path, b"") if new_files else b""
        old_lines = set(old.splitlines()) - {b""}
        for file in new_files:
            data = tree.read(self.root, file)
            if not data:
                continue
            if tree.blob_hash(data) == self.hash:
                return file
            if _suffix(file) != _suffix(path) or not _may_move(path, file):
                continue
            if old_lines and len(old_lines & set(data.splitlines())) > _SHARED_LINES * len(
                old_lines
            ):
                return file
            if self._has_the_identifiers(path, file, data):
                return file
        return None

    def _has_the_identifiers(self, path: str, file: str, data: bytes) -> bool:
        shared = tree.defined(data).intersection(self.identifiers)
        is_likely = _name(file) == _name(path) or any(len(name) >= _LONG_NAME for name in shared)
        if not self.identifiers or not is_likely:
            return False
        return all(tree.mentions(data, name, in_code=True) for name in self.identifiers)

    def _copy(self, path: str) -> str | None:
        """A file that was copied in one commit, and whose old self was deleted in a later one."""
        new_files = self._added_since_the_save(path)
        for file, blob in new_files.items():
            if blob == self.hash != _EMPTY:
                return file
        if not any(len(name) >= _LONG_NAME for name in self.identifiers):
            return None
        files = [file for file in new_files if _name(file) == _name(path) and _may_move(path, file)]
        found = [
            file
            for file in files[:_MAX_NAMESAKES]
            if tree.defined(tree.read(self.root, file) or b"").issuperset(self.identifiers)
        ]
        return found[0] if len(found) == 1 else None

    def _added_since_the_save(self, path: str) -> dict[str, str]:
        """With their blobs. A twin that was there all along is no new home."""
        if not self.since:
            return {}
        history, start = self.history, self.since.commit
        if not start or not history.tree(start, [path]):  # it was not committed yet
            edits = history.edits(path, start)
            if not edits:
                return {}
            start = edits[-1].commit
        before = history.tree(start)
        return {file: blob for file, blob in history.tree("HEAD").items() if file not in before}


def _may_move(old: str, new: str) -> bool:
    """A test that looks like the product's code is its stub, and not its new home."""
    return is_test(old) or not is_test(new)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _suffix(path: str) -> str:
    return _name(path).rpartition(".")[2]
