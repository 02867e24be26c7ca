"""What git knows about a memory's files: where they went, and in which commit.

Answers that depend only on commits are kept in `local.db`, so most calls start no process.
"""

import json
import re
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from pm_memory.base import git
from pm_memory.base.memory import Json
from pm_memory.base.project import read_git_file
from pm_memory.core.freshness import tree
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace

UNCOMMITTED = "an uncommitted change"
_MAX_MOVES = 20
_MAX_NAMESAKES = 50
_HOOK_SECONDS = 0.5  # after this long a hook reports what it sees without asking git why
_EMPTY = tree.blob_hash(b"")


class Trail(NamedTuple):
    paths: list[str]  # each name that the file has had since, in order
    ended_in: str | None  # what deleted it, if git knows


class History:
    def __init__(self, ws: Workspace) -> None:
        self.ws = ws
        self.root = ws.project.root
        self.head = git.head(ws.project)
        self._deadline = None if ws.allow_slow_work else time.monotonic() + _HOOK_SECONDS
        self._asked: dict[tuple[str, ...], str | None] = {}

    def follow(self, anchor: Json) -> Trail:
        """Where a file that is no longer at its anchored path has gone."""
        path = anchor.get("sample") or anchor["path"]
        question = ["follow", path, anchor.get("hash"), anchor.get("identifiers")]
        trail = Trail(
            *self._cached(question, lambda: self._committed(path, anchor), [[path], None])
        )
        if trail.ended_in == UNCOMMITTED and tree.read(self.root, trail.paths[-1]) is None:
            with suppress(TimeoutError):
                if moved := self._uncommitted_move(trail.paths[-1], anchor):
                    return Trail([*trail.paths, moved], None)
        return trail

    def removal(self, identifier: str, paths: list[str]) -> str | None:
        """What took an identifier out of these files."""

        def find() -> str | None:
            at_head = self._ask("grep", "-qwF", "-e", identifier, "HEAD", "--", *paths) is not None
            if at_head and self._ask("status", "--porcelain", "--", *paths):
                return UNCOMMITTED
            word = f"-S(^|[^A-Za-z0-9_]){identifier}([^A-Za-z0-9_]|$)"
            commit = self._ask(
                "log", "-1", "-M", "--format=%h", "--pickaxe-regex", word, "--", *paths
            )
            return f"commit {commit}" if commit else None

        if not re.fullmatch(r"\w+", identifier):
            return None
        answer: str | None = self._cached(["removal", identifier, paths], find, None)
        return answer

    def unmerged_branch(self, source: Json) -> str | None:
        """The branch that a memory was saved on, if it exists and this one lacks its work."""
        branch = source.get("branch")
        if not branch or branch == self.head.branch:
            return None
        refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        tip = next(filter(None, (git.read_ref(self.ws.project, ref) for ref in refs)), None)
        # The trunk moves on all the time: there, only the memory's own commit matters.
        commit = source.get("commit") if tip and branch in self._trunks() else tip
        if not commit or commit == self.head.commit or not re.fullmatch("[0-9a-f]+", commit):
            return None

        def merged() -> bool:
            return self._ask("merge-base", "--is-ancestor", commit, "HEAD") is not None

        return None if self._cached(["merged", commit], merged, True) else str(branch)

    def _trunks(self) -> tuple[str, ...]:
        common = self.ws.project.common_dir
        default = read_git_file(common / "refs/remotes/origin/HEAD") if common else ""
        return "main", "master", default.removeprefix("ref: refs/remotes/origin/")

    def _committed(self, path: str, anchor: Json) -> Trail:
        paths = [path]
        while len(paths) < _MAX_MOVES:
            if self._ask("cat-file", "-e", f"HEAD:{paths[-1]}") is not None:
                return Trail(paths, UNCOMMITTED)
            deleted = ("log", "-1", "--no-renames", "--diff-filter=D", "--format=%h")
            commit = self._ask(*deleted, "--", paths[-1])
            moved = self._moved(paths[-1], anchor, f"{commit}^", commit) if commit else None
            moved = (
                moved or self._with_hash(anchor.get("hash")) or self._namesake(paths[-1], anchor)
            )
            if not moved:
                return Trail(paths, f"commit {commit}" if commit else UNCOMMITTED)
            paths.append(moved)
        return Trail(paths, None)

    def _moved(self, path: str, anchor: Json, *between: str) -> str | None:
        fields = (self._ask("diff", "-M", "-l0", "-z", "--name-status", *between) or "").split("\0")
        added = []
        while len(fields) > 1:
            status, name = fields.pop(0), fields.pop(0)
            if status.startswith("R"):
                renamed = fields.pop(0)
                if name == path:
                    return renamed
            elif status == "A":
                added.append(name)
        return self._lookalike(path, anchor, added)

    def _uncommitted_move(self, path: str, anchor: Json) -> str | None:
        untracked = (self._ask("ls-files", "-z", "--others", "--exclude-standard") or "").split(
            "\0"
        )
        return self._moved(path, anchor, "HEAD") or self._lookalike(path, anchor, untracked[:500])

    def _lookalike(self, path: str, anchor: Json, new_files: list[str]) -> str | None:
        """A new file that git did not pair with the old: edited too much, or not yet added."""
        identifiers, name = anchor.get("identifiers", []), path.rpartition("/")[2]
        old = set((self._ask("show", f"HEAD:{path}") or "").encode().splitlines()) - {b""}
        for file in filter(None, new_files):
            if not (data := tree.read(self.root, file)):
                continue
            found = tree.Contents([file], tree.blob_hash(data))
            if found.hash == anchor.get("hash"):
                return file
            if file.rpartition(".")[2] != name.rpartition(".")[2]:
                continue
            if old and len(old & set(data.splitlines())) > 0.6 * len(old):
                return file
            telling = file.rpartition("/")[2] == name or any(
                len(each) > 7 for each in tree.defined(data).intersection(identifiers)
            )
            if identifiers and telling and all(found.names(self.root, i) for i in identifiers):
                return file
        return None

    def _namesake(self, path: str, anchor: Json) -> str | None:
        """A file that was copied in one commit, and whose old self was deleted in a later one."""
        if not (identifiers := anchor.get("identifiers")):
            return None
        name = path.rpartition("/")[2]
        listing = (self._ask("ls-tree", "-r", "-z", "--name-only", "HEAD") or "").split("\0")
        files = [file for file in listing if file.rpartition("/")[2] == name][:_MAX_NAMESAKES]
        found = [f for f in files if tree.defined(tree.read(self.root, f) or b"") >= {*identifiers}]
        # `main` or `Config` is defined in many a file of one name, so a short word proves nothing.
        return found[0] if len(found) == 1 and any(len(i) > 7 for i in identifiers) else None

    def _with_hash(self, blob: str | None) -> str | None:
        listing = self._ask("ls-tree", "-r", "-z", "HEAD") if blob and blob != _EMPTY else None
        found = re.search(f" {re.escape(blob or '')}\t([^\0]+)", listing or "")
        return found[1] if found else None

    def _ask(self, *args: str) -> str | None:
        if args not in self._asked:
            if self._deadline and time.monotonic() > self._deadline:
                raise TimeoutError
            self._asked[args] = git.ask(self.root, "--literal-pathspecs", *args)
        return self._asked[args]

    def _cached(self, question: list[Any], work: Callable[[], Any], unknown: Any) -> Any:
        if not self.head.commit:
            return unknown
        key = json.dumps([self.head.commit, *question])
        key = tree.blob_hash(key.encode())  # a purged memory's identifiers must not linger here
        with suppress(sqlite3.Error, OSError):
            if known := local(self.ws).value("SELECT answer FROM answers WHERE question = ?", key):
                return json.loads(known)
        try:
            answer = work()
        except TimeoutError:
            return unknown
        with suppress(sqlite3.Error, OSError):
            row = (key, json.dumps(answer), time.time())
            local(self.ws).execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", row)
        return answer
