"""Reading a repository's history. Every method raises `GitError` when git gives no answer."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from pm_memory import git
from pm_memory.model import clip
from pm_memory.store import answers
from pm_memory.store.workspace import Workspace

T = TypeVar("T")
UNCOMMITTED = "an uncommitted change"
_MAX_EDITS = 100
_MAX_SUBJECT = 72


class Edit(NamedTuple):
    """One commit's change to one file. A blob is empty where the file did not exist."""

    commit: str
    old_blob: str
    new_blob: str


class History:
    def __init__(self, ws: Workspace) -> None:
        self.ws = ws
        self.root = ws.project.root
        self.head = git.head(ws.project)
        self._outputs: dict[tuple[str, ...], str | None] = {}

    def remembered(self, question: list[Any], work: Callable[[], T]) -> T:
        """An answer that holds for as long as the same commit is checked out."""
        return answers.remembered(self.ws, [self.head.commit, *question], work)

    def lookup(self, *args: str) -> str | None:
        """A command's output, or None if it exits with 1 to say that it found nothing."""
        if args not in self._outputs:
            with answers.asking_git(self.ws):
                self._outputs[args] = git.lookup(self.root, "--literal-pathspecs", *args)
        return self._outputs[args]

    def names(self, *args: str) -> list[str]:
        """The fields of a command that was given `-z`."""
        return list(filter(None, (self.lookup(*args) or "").split("\0")))

    def has_commit(self, commit: str | None) -> bool:
        if not commit or not re.fullmatch("[0-9a-f]{7,64}", commit):
            return False
        return self.lookup("rev-parse", "-q", "--verify", f"{commit}^{{commit}}") is not None

    def has_blob(self, blob: str) -> bool:
        return (
            bool(re.fullmatch("[0-9a-f]{40}", blob)) and self.lookup("cat-file", "-e", blob) == ""
        )

    def uncommitted_files(self) -> list[str]:
        changes = self.names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return [change[3:] for change in changes]

    def files_at(self, commit: str, paths: list[str]) -> dict[str, bytes]:
        """Those of the files that the commit has."""
        ids = {}
        for line in self.names("ls-tree", "-z", commit, "--", *paths) if paths else ():
            about, _, path = line.partition("\t")
            _, type, id = about.split()
            if type == "blob":
                ids[path] = id
        blobs = self.blobs(ids.values())
        return {path: blobs[id] for path, id in ids.items()}

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        """Their contents with LF line endings, as `tree.read` gives a file's."""
        wanted = list(dict.fromkeys(filter(None, ids)))
        if not wanted:
            return {}
        with answers.asking_git(self.ws):
            request = "".join(f"{id}\n" for id in wanted).encode()
            output = git.read_bytes(self.root, "cat-file", "--batch", stdin=request)
        found, position = {}, 0
        for id in wanted:
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            if not size.isdigit():
                raise git.GitError("GIT_FAILED", "this clone lacks an earlier version of a file.")
            found[id] = output[start : start + int(size)].replace(b"\r\n", b"\n")
            position = start + int(size) + 1
        return found

    def edits(self, path: str, since: str | None) -> list[Edit]:
        """The commits that changed a file, under any of its names, newest first."""
        commits = f"{since}..HEAD" if self.has_commit(since) else "HEAD"
        options = ("--follow", "--raw", "--no-abbrev", "--no-show-signature", "--format=%H")
        log = self.lookup("log", f"-{_MAX_EDITS}", *options, commits, "--", path) or ""
        found = re.findall(r"^(\w+)\n+:\d+ \d+ (\w+) (\w+) ", log, re.M)
        return [Edit(commit, _blob_id(old), _blob_id(new)) for commit, old, new in found]

    def describe(self, commit: str) -> str:
        """As in `commit 25cb809 (Round refunds down)`."""
        from pm_memory.redact.scrub import redact

        line = self.lookup("log", "-1", "--no-show-signature", "--format=%h %s", commit, "--") or ""
        short, _, subject = line.partition(" ")
        printable = "".join(filter(str.isprintable, subject))
        return f"commit {short} ({clip(redact(printable, block=False).text, _MAX_SUBJECT)})"

    def removal(self, identifier: str, paths: list[str]) -> str | None:
        """What took a word out of these files."""

        def find() -> str | None:
            at_head = self.lookup("grep", "-qwF", "-e", identifier, "HEAD", "--", *paths) == ""
            if at_head and self.lookup("status", "--porcelain", "--", *paths):
                return UNCOMMITTED
            word = f"-S(^|[^A-Za-z0-9_]){identifier}([^A-Za-z0-9_]|$)"
            options = ("-1", "-M", "--no-show-signature", "--format=%h", "--pickaxe-regex")
            commit = self.lookup("log", *options, word, "--", *paths)
            return f"commit {commit}" if commit else None

        if not self.head.commit or not re.fullmatch(r"\w+", identifier):
            return None
        return self.remembered(["removal", identifier, paths], find)


def where(cause: str | None) -> str:
    """The words that follow "changed"."""
    if cause == UNCOMMITTED:
        return " (not committed)"
    return f" in {cause}" if cause else ""


def _blob_id(id: str) -> str:
    return id if id.strip("0") else ""
