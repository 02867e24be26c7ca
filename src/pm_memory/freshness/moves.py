"""Where a file went when it is no longer at the path that a memory names."""

import re
from typing import NamedTuple

from pm_memory.freshness import tree
from pm_memory.freshness.definitions.languages import is_test
from pm_memory.freshness.history import UNCOMMITTED, History
from pm_memory.model import Json

_MAX_MOVES = 20
_MAX_NAMESAKES = 50
_MAX_UNTRACKED = 500
_SHARED_LINES = 0.6  # a new file with this much of the old one is the old one
_LONG_NAME = 8  # `main` or `Config` is defined in many files, so a shorter name proves nothing
_EMPTY = tree.blob_hash(b"")


class Trail(NamedTuple):
    paths: list[str]  # each name that the file has had since, in order
    deleted_in: str | None = None  # if git knows


def follow(history: History, anchor: Json) -> Trail:
    """Raises `GitError` when git cannot say."""
    path = anchor.get("sample") or anchor["path"]
    if not history.head.commit:
        return Trail([path])
    search = _Search(history, anchor)
    question = ["follow", path, anchor.get("hash"), anchor.get("identifiers")]
    trail = Trail(*history.remembered(question, lambda: search.through_commits(path)))
    last = trail.paths[-1]
    if trail.deleted_in == UNCOMMITTED and tree.read(history.root, last) is None:
        moved = search.in_working_tree(last)
        if moved:
            return Trail([*trail.paths, moved])
        if _is_shallow(history) and not history.lookup("ls-tree", "HEAD", "--", last):
            return Trail(trail.paths)  # it may have gone in a commit that this clone lacks
    return trail


def _is_shallow(history: History) -> bool:
    folder = history.ws.project.common_dir
    return folder is not None and (folder / "shallow").exists()


class _Search:
    def __init__(self, history: History, anchor: Json) -> None:
        self.history = history
        self.root = history.root
        self.hash: str = anchor.get("hash", "")
        self.identifiers: list[str] = anchor.get("identifiers", [])

    def through_commits(self, path: str) -> Trail:
        paths = [path]
        while len(paths) < _MAX_MOVES:
            last = paths[-1]
            if self.history.lookup("ls-tree", "HEAD", "--", last):
                return Trail(paths, UNCOMMITTED)
            deletions = ("--no-renames", "--no-show-signature", "--diff-filter=D", "--format=%h")
            commit = self.history.lookup("log", "-1", *deletions, "--", last)
            moved = self._renamed(last, f"{commit}^", commit) if commit else None
            moved = moved or self._with_same_hash() or self._namesake(last)
            if not moved:
                return Trail(paths, f"commit {commit}" if commit else UNCOMMITTED)
            paths.append(moved)
        return Trail(paths)

    def in_working_tree(self, path: str) -> str | None:
        untracked = self.history.names("ls-files", "-z", "--others", "--exclude-standard")
        return self._renamed(path, "HEAD") or self._lookalike(path, untracked[:_MAX_UNTRACKED])

    def _renamed(self, path: str, *between: str) -> str | None:
        # Exact renames come first: they need no old contents, which a partial clone lacks.
        added: list[str] = []
        for likeness in ("-M100%", "-M"):
            fields = iter(
                self.history.names("diff", likeness, "-l0", "-z", "--name-status", *between)
            )
            added = []
            for status in fields:
                name = next(fields)
                if status.startswith("R"):
                    new_name = next(fields)
                    if name == path and (status == "R100" or _may_move(path, new_name)):
                        return new_name
                elif status == "A":
                    added.append(name)
        return self._lookalike(path, added)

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

    def _namesake(self, path: str) -> str | None:
        """A file that was copied in one commit, and whose old self was deleted in a later one."""
        if not any(len(name) >= _LONG_NAME for name in self.identifiers):
            return None
        listing = self.history.names("ls-tree", "-r", "-z", "--name-only", "HEAD")
        files = [file for file in listing if _name(file) == _name(path) and _may_move(path, file)]
        found = [
            file
            for file in files[:_MAX_NAMESAKES]
            if tree.defined(tree.read(self.root, file) or b"").issuperset(self.identifiers)
        ]
        return found[0] if len(found) == 1 else None

    def _with_same_hash(self) -> str | None:
        if self.hash in ("", _EMPTY):
            return None
        listing = self.history.lookup("ls-tree", "-r", "-z", "HEAD") or ""
        found = re.search(f" {re.escape(self.hash)}\t([^\0]+)", listing)
        return found[1] if found else None


def _may_move(old: str, new: str) -> bool:
    """A test that looks like the product's code is its stub, and not its new home."""
    return is_test(old) or not is_test(new)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _suffix(path: str) -> str:
    return _name(path).rpartition(".")[2]
