"""What a checkout's history says about a memory: what it once held, and where a file went.

Whatever asks git raises `GitError` if git fails.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from functools import cached_property
from posixpath import basename
from typing import Any, NamedTuple, TypeVar

from pm_memory import git
from pm_memory.base import paths
from pm_memory.freshness import tree
from pm_memory.git import refs
from pm_memory.model import Anchors, FileAnchor, Record, Source, clip
from pm_memory.store import answers, oplog, state
from pm_memory.store.log import Op
from pm_memory.store.workspace import Workspace

T = TypeVar("T")
UNCOMMITTED = "an uncommitted change"
IGNORED = "git ignores it"
_MAX_SUBJECT = 72
_MAX_FILES = 30  # of one version of a folder

_BATCH = 10  # versions of a file that are read from git at once
_MAX_MOVES = 20
_MAX_NAMESAKES = 50
_MAX_UNTRACKED = 500
_SHARED_LINES = 0.6  # a new file with this much of the old one is the old one
_LONG_NAME = 8  # `main` or `Config` is defined in many files, so a shorter name proves nothing
_CLOCK_LAG = 0.005  # seconds
_EMPTY = tree.blob_hash(b"")


class History(git.Repo):
    def __init__(self, ws: Workspace) -> None:
        super().__init__(ws.project)
        self.ws = ws

    def deadline(self) -> AbstractContextManager[None]:
        return answers.asking_git(self.ws)

    def remembered(self, question: list[Any], work: Callable[[], T]) -> T:
        """An answer that holds for as long as the same commit is checked out."""
        return answers.remembered(self.ws, [self.head.commit, self.cut_off, *question], work)

    def if_known(self, question: list[Any], work: Callable[[], T]) -> T | None:
        """The same, but None if nothing is committed or git fails."""
        with suppress(git.GitError):
            return self.remembered(question, work) if self.head.commit else None
        return None

    def covered(self, commit: str, pattern: str) -> dict[str, str]:
        """The blobs that a file, folder or glob has in that commit, by their paths."""
        found = self.tree(commit, [paths.fixed_prefix(pattern) or "."])
        return {path: id for path, id in found.items() if paths.covers(pattern, path)}

    def includes(self, commit: str) -> bool:
        """Whether the checked-out commit is that one, or comes after it."""
        head = self.head.commit
        if not head or commit == head:
            return commit == head
        return self.remembered(["includes", commit], lambda: self.is_ancestor(commit, head))

    def ignored_among(self, files: list[str]) -> list[str]:
        if not self.project.git_dir:
            return []
        return self.remembered(["ignored", files], lambda: sorted(self.ignored(files)))

    def why_left_out(self, pattern: str) -> str:
        """Why a file or folder is not expected in this checkout. Empty if it is."""
        path = paths.fixed_prefix(pattern) or "."
        with suppress(git.GitError):
            if self.is_outside_sparse_checkout(path):
                return "it is outside the sparse checkout"
            if self.is_in_absent_submodule(path):
                return "its submodule is not checked out"
            if not (self.root / path).exists() and self.ignored_among([path]):
                return IGNORED
        return ""

    def describe(self, commit: str | None) -> str | None:
        """As in `commit 25cb809 (Round refunds down)`. What is no commit stays as it is."""
        if commit is None or commit == UNCOMMITTED:
            return commit
        from pm_memory.redact.scrub import redact  # slow to load, and most hooks need none

        short, subject = self.summary(commit)
        printable = "".join(filter(str.isprintable, subject))
        return f"commit {short} ({clip(redact(printable, block=False).text, _MAX_SUBJECT)})"

    def removal(self, identifier: str, under: list[str]) -> str | None:
        """What took a word out of these files."""

        def find() -> str | None:
            at_head = self.committed_with_word(identifier, under, any_case=False)
            if at_head and self.uncommitted(under):
                return UNCOMMITTED
            commit = self.last_change_of_word(identifier, under)
            return f"commit {commit}" if commit else None

        is_a_word = re.fullmatch(r"\w+", identifier)
        return self.if_known(["removal", identifier, under], find) if is_a_word else None


class SinceSave:
    """What this checkout has held since a memory saw something in the code.

    A memory is out of date only where the checkout had what it saw. A teammate's checkout may be
    behind, shallow or on another branch, and then a difference proves nothing.
    """

    def __init__(self, history: History, record: Record, seen: Callable[[Anchors], Any]) -> None:
        """`seen` picks what is in question from a memory's anchors."""
        self.history, self.ws = history, history.ws
        self._record, self._seen = record, seen
        self._saved_at_commit: str | None = record.anchors.get("commit")
        self._noted = seen(record.anchors)
        self.key = [record.id, self._saved_at_commit, self._noted]

    @cached_property
    def _save(self) -> Op | None:
        """The operation that noted it. Later edits carry it along without looking."""
        found = None
        for op in reversed(_anchoring(self.ws, self._record)):
            if self._seen((op.payload or {})["anchors"]) == self._noted:
                found = op
            elif found:
                break
        return found

    @cached_property
    def time(self) -> float:
        stamp = (self._save.payload or {})["at"] if self._save else self._record.updated_at
        with suppress(ValueError):
            return datetime.fromisoformat(stamp).timestamp()
        return 0

    @cached_property
    def commit(self) -> str | None:
        """That of the save. If this clone lacks it, what the branch here stood at just before."""
        if self.history.has_commit(self._saved_at_commit):
            return self._saved_at_commit
        return self.history.commit_before(self.time - 1) if self.history.head.commit else None

    def was_saved_here(self) -> bool:
        """In this clone and on this branch, which has only gone forward since."""
        save = self._save
        if not save or save.node != self.ws.store_for(self._record.visibility).meta("node"):
            return False
        branch = (save.payload or {}).get("source", {}).get("branch")
        has_its_commit = not self._saved_at_commit or self.history.includes(self._saved_at_commit)
        return branch == self.history.head.branch and has_its_commit

    def had(
        self, question: Any, names: list[str], holds: Callable[[bytes], bool] | None = None
    ) -> bool:
        """Whether one of these files or globs had a version that `holds`, or any version at all.

        `question` names what `holds` looks for. False if git cannot say.
        """

        def is_among(ids: list[str]) -> bool:
            if holds is None:
                return any(ids)
            if self._noted in ids:
                return True
            try:
                return any(map(holds, self.history.blobs(ids).values()))
            except git.GitError:
                if not refs.is_partial(self.history.project):
                    raise
                return False  # it lacks these contents, but has those that are checked out

        def search() -> bool:
            return any(map(is_among, self._versions(names)))

        asked = ["had", self.key, question, names, self.ws.caller.allow_slow_work]
        with suppress(git.GitError):
            return self.was_saved_here() or bool(self.history.if_known(asked, search))
        return False

    def last_change(
        self, path: str, now: str | None, hash_in: Callable[[bytes], str | None], text: bytes = b""
    ) -> str | None:
        """The commit that gave a part of a file its present hash, or UNCOMMITTED.

        `text` is that part as it is now. Far back, finding it saves hashing each version.
        """
        history = self.history
        if hash_in(history.files_at("HEAD", [path]).get(path, b"")) != now:
            return UNCOMMITTED
        edits = history.edits(path, self.commit)
        for start in range(0, len(edits), _BATCH):
            batch = edits[start : start + _BATCH]
            blobs = history.blobs(blob for edit in batch for blob in edit[1:])
            for edit in batch:
                old, new = blobs.get(edit.old_blob, b""), blobs.get(edit.new_blob, b"")
                if not (start and text and text in old) and hash_in(old) != now == hash_in(new):
                    return edit.commit
        return None

    def _versions(self, names: list[str]) -> Iterator[list[str]]:
        """Their blobs, the likeliest and cheapest first. An empty id stands for no file."""
        history = self.history
        commits = ["HEAD"]
        if self.commit and history.includes(self.commit):
            commits.insert(0, self.commit)
        for commit in commits:
            for name in names:
                yield list(history.covered(commit, name).values())[:_MAX_FILES]
        for name in names:
            edits = history.edits(paths.fixed_prefix(name) or ".", self.commit)
            yield [blob for edit in edits for blob in (edit.old_blob, edit.new_blob)]


def revisions(ws: Workspace, record: Record) -> list[Record]:
    """The memory after each save, edit and confirmation, with its source, newest first."""
    found: list[Record] = []
    for op in _anchoring(ws, record):
        data = op.payload or {}
        source: Source = data.get("source", {}) | {"author": op.author}
        if "content" in data:
            record = record._replace(content=data["content"], updated_at=data["at"])
        if "content" in data or found:
            found.append(record._replace(anchors=data["anchors"], source=source))
    return found[::-1]


def _anchoring(ws: Workspace, record: Record) -> list[Op]:
    """The operations that set a memory's anchors, in order."""
    db = ws.store_for(record.visibility)
    ops = sorted(oplog.about(db, state.known_as(db, [record.id])), key=lambda op: op.order)
    ours = (op for op in ops if op.kind == "memory" and op.version == 1)
    return [op for op in ours if "anchors" in (op.payload or {})]


class Trail(NamedTuple):
    paths: list[str]  # each name that the file has had since, in order
    deleted_in: str | None = None  # if git knows


def follow(history: History, anchor: FileAnchor, since: SinceSave | None = None) -> Trail:
    """Raises `GitError` when git cannot say. An anchor with a hash needs `since`."""
    path = anchor.get("sample") or anchor["path"]
    if not history.head.commit:
        return Trail([path])
    search = _MoveSearch(history, anchor, since)
    question = ["trail", path, since and since.key, anchor.get("identifiers")]
    trail = Trail(*history.remembered(question, lambda: search.through_commits(path)))
    last = trail.paths[-1]
    if trail.deleted_in == UNCOMMITTED and tree.read(history.root, last) is None:
        new = list(filter(search.came_after_the_save, history.untracked()[:_MAX_UNTRACKED]))
        moved = search.renamed(last, "HEAD") or search.lookalike(last, new)
        if moved:
            return Trail([*trail.paths, moved])
    return trail


class _MoveSearch:
    def __init__(self, history: History, anchor: FileAnchor, since: SinceSave | None) -> None:
        self.history, self.root, self.since = history, history.root, since
        self.hash: str = anchor.get("hash", "")
        self.identifiers: list[str] = anchor.get("identifiers", [])

    def through_commits(self, path: str) -> Trail:
        paths = [path]
        while len(paths) < _MAX_MOVES:
            last = paths[-1]
            if self.history.tree("HEAD", [last]):
                return Trail(paths, UNCOMMITTED)
            commit = self.history.deletion(last, self.since.commit if self.since else None)
            moved = self.renamed(last, f"{commit}^", commit) if commit else None
            moved = moved or self._copy(last)
            if not moved:
                return Trail(paths, f"commit {commit}" if commit else UNCOMMITTED)
            paths.append(moved)
        return Trail(paths)

    def came_after_the_save(self, file: str) -> bool:
        """Moving a file sets its `ctime`, except on Windows. A file's clock may lag a little."""
        try:
            changed = os.lstat(self.root / file).st_ctime
        except OSError:
            return False
        return not self.since or os.name == "nt" or changed > self.since.time - _CLOCK_LAG

    def renamed(self, path: str, *between: str) -> str | None:
        exact = self.history.renames(*between, exact=True)
        if path in exact.moved:
            return exact.moved[path]
        likely = self.history.renames(*between, exact=False)
        if path in likely.moved and _may_move(path, likely.moved[path]):
            return likely.moved[path]
        return self.lookalike(path, likely.added)

    def lookalike(self, path: str, new_files: list[str]) -> str | None:
        """A new file that git did not pair with the old: edited too much, or not yet added."""
        old = self.history.files_at("HEAD", [path]).get(path, b"") if new_files else b""
        lines = set(old.splitlines()) - {b""}
        suffix = basename(path).rpartition(".")[2]
        for file in new_files:
            data = tree.read(self.root, file)
            if not data:
                continue
            if tree.blob_hash(data) == self.hash:
                return file
            if basename(file).rpartition(".")[2] != suffix or not _may_move(path, file):
                continue
            is_mostly_the_same = len(lines & set(data.splitlines())) > _SHARED_LINES * len(lines)
            if is_mostly_the_same or self._has_the_identifiers(path, file, data):
                return file
        return None

    def _has_the_identifiers(self, path: str, file: str, data: bytes) -> bool:
        shared = tree.defined(data).intersection(self.identifiers)
        has_a_long_one = any(len(name) >= _LONG_NAME for name in shared)
        if not self.identifiers or not (has_a_long_one or basename(file) == basename(path)):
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
        files = [f for f in new_files if basename(f) == basename(path) and _may_move(path, f)]
        sources = {file: tree.read(self.root, file) or b"" for file in files[:_MAX_NAMESAKES]}
        found = [f for f, data in sources.items() if tree.defined(data) >= set(self.identifiers)]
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
    return tree.is_test(old) or not tree.is_test(new)
