"""What pm asks about a repository where a hook may be waiting for the answer."""

import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.base.project import Project, read_git_file
from pm_memory.git import refs, runner
from pm_memory.git.runner import GitError

COMMIT_FORMAT = "%x00%H%n%P%n%ct%n%an%n%s%n%b"
_RECENT_COMMITS = 2000
_MAX_EDITS = 100
_MAX_ARGUMENTS = 200  # a command line has a limit
_LOG = ("log", "--no-show-signature")
_NAMES = ("--name-only", "--no-renames", "-z")
_PATCH = ("-U0", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_UNTRACKED = ("--others", "--exclude-standard")
_NOT_OURS = [
    f":(exclude,attr:linguist-{kind}{value})"
    for kind in ("generated", "vendored")
    for value in ("", "=true")
]


class Commit(NamedTuple):
    id: str
    parents: list[str]
    time: int
    author: str
    subject: str
    body: str


class FileEdit(NamedTuple):
    """One commit's change to one file. A blob is empty where the file did not exist."""

    commit: str
    old_blob: str
    new_blob: str


class Patch(NamedTuple):
    is_revert: bool
    lines: list[str]  # those added and removed, each with its `+` or `-`


class Renames(NamedTuple):
    moved: dict[str, str]  # each old name with the new one
    added: list[str]


class Repo:
    """One moment of a repository: a question that is asked twice starts git once.

    Paths are literal, and relative to the top. Every method raises `GitError` if git fails.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.root = project.root
        self._outputs: dict[object, str | None] = {}
        self._logs: dict[tuple[str, ...], dict[str, str]] = {}

    @cached_property
    def head(self) -> refs.Head:
        return refs.head(self.project)

    @cached_property
    def cut_off(self) -> list[str]:
        """The oldest commits of a shallow clone. Each of them seems to add every file."""
        common = self.project.common_dir
        return read_git_file(common / "shallow").split() if common else []

    def deadline(self) -> AbstractContextManager[None]:
        """Every command runs inside this."""
        return nullcontext()

    # Commits

    def resolve(self, name: str) -> str | None:
        """The commit that `name` means. No name can be taken for an option or a pattern."""
        is_plain = name[:1] not in ("", "-", "^") and name.isprintable() and len(name) <= 300
        if not self.project.git_dir or not is_plain:
            return None
        return self._ask("rev-parse", "-q", "--verify", f"{name}^{{commit}}")

    def has_commit(self, id: str | None) -> bool:
        """Whether this clone has it, on any branch."""
        if not id or not re.fullmatch("[0-9a-f]{7,64}", id):
            return False
        return id == self.head.commit or self.resolve(id) is not None

    def is_ancestor(self, commit: str, tip: str) -> bool:
        """One list of recent commits answers for most."""
        recent = self._subjects(f"-{_RECENT_COMMITS}", tip)
        if commit in recent or len(recent) < _RECENT_COMMITS:
            return commit in recent
        if not self.has_commit(commit):
            return False
        return self._ask("merge-base", "--is-ancestor", commit, tip) is not None

    def _subjects(self, *selection: str) -> dict[str, str]:
        """Of the commits that `log` selects, by id."""
        if selection not in self._logs:
            log = self._ask(*_LOG, "--format=%H %s", *selection, "--") or ""
            self._logs[selection] = dict(re.findall(r"^(\w+) ?(.*)", log, re.M))
        return self._logs[selection]

    def merge_base(self, *commits: str) -> str | None:
        return self._ask("merge-base", *commits)

    def commit_before(self, time: float) -> str | None:
        """What the checked-out branch stood at then."""
        before = f"--min-age={max(int(time), 1)}"
        return self._ask("rev-list", "-1", "--first-parent", before, "HEAD", "--") or None

    def summary(self, commit: str) -> tuple[str, str]:
        """Its short id and its subject."""
        line = self._ask(*_LOG, "-1", "--format=%h %s", commit, "--") or ""
        short, _, subject = line.partition(" ")
        return short, subject

    def merges(self, since: str, tip: str) -> dict[str, str]:
        """The subjects of the merges that lead from one commit to the other."""
        return self._subjects("--merges", "--ancestry-path", f"{since}..{tip}")

    # The history of files

    def edits(self, path: str, since: str | None) -> list[FileEdit]:
        """The commits that changed a file, under any of its names, newest first."""
        options = (f"-{_MAX_EDITS}", "--follow", "--raw", "--no-abbrev", "--format=%H")
        log = self._ask(*_LOG, *options, _range(since, "HEAD"), "--", path) or ""
        found = re.findall(r"^(\w+)\n+:\d+ \d+ (\w+) (\w+) ", log, re.M)
        edits = (FileEdit(id, _blob(old), _blob(new)) for id, old, new in found)
        return [edit for edit in edits if edit.commit not in self.cut_off]

    def commits_of(self, under: Sequence[str], limit: int, seconds: float) -> list[Commit]:
        """Newest first, without merges, and as far back as git gets in that time."""
        options = (f"-{limit}", "--no-merges", "--encoding=UTF-8", f"--format={COMMIT_FORMAT}%x00")
        follow = ["--follow"] if len(under) == 1 and (self.root / under[0]).is_file() else []
        command = ("--literal-pathspecs", *_LOG, *options, *follow, "--", *under)
        output = runner.run(self.root, *command, timeout=seconds, may_be_cut=True).text
        return parse_commits(output.rpartition("\0")[0].replace("\0\n\0", "\0"))

    def count_files(self, commit: str) -> int:
        """How many it changed."""
        return len(self._names(*_LOG, "-1", "--format=", *_NAMES, commit, "--"))

    def deletion(self, path: str, since: str | None) -> str | None:
        """The short id of the last commit that deleted a file."""
        options = ("-1", "--no-renames", "--diff-filter=D", "--format=%h")
        return self._ask(*_LOG, *options, _range(since, "HEAD"), "--", path) or None

    def last_change_of_word(self, word: str, under: Sequence[str]) -> str | None:
        """The short id of the last commit that added or removed it."""
        pattern = f"-S(^|[^A-Za-z0-9_]){word}([^A-Za-z0-9_]|$)"
        options = ("-1", "-M", "--format=%h", "--pickaxe-regex", pattern)
        return self._ask(*_LOG, *options, "--", *under) or None

    def touched(self, since: str | None, tip: str) -> set[str]:
        """The files that any of the commits changed."""
        return set(self._names(*_LOG, "--format=", *_NAMES, _range(since, tip), "--"))

    def touched_by_reverts(self, tip: str) -> set[str]:
        """The same for the reverts among the recent commits."""
        recent = self._subjects(f"-{_RECENT_COMMITS}", tip)
        ids = [id for id, subject in recent.items() if _is_revert(subject)][:_MAX_ARGUMENTS]
        return set(self._names(*_LOG, "--no-walk", "--format=", *_NAMES, *ids) if ids else ())

    def touched_lately(self, period: str) -> set[str]:
        return set(self._names(*_LOG, f"--since={period}", "--format=", *_NAMES))

    def patches(self, since: str | None, tip: str, files: Sequence[str]) -> list[Patch]:
        """What each commit did to these files, oldest first."""
        options = ("--reverse", "--topo-order", "--format=%x00%s", "-p", *_PATCH)
        log = self._ask(*_LOG, *options, _range(since, tip), "--", *files) if files else ""
        entries = (entry.partition("\n") for entry in (log or "").split("\0")[1:])
        return [Patch(_is_revert(subject), _changed_lines(patch)) for subject, _, patch in entries]

    # Differences. With one commit, the other side is the working tree.

    def changed(self, *commits: str, under: Sequence[str] = ()) -> list[str]:
        return self._names("diff", *_NAMES, *commits, "--", *under)

    def staged(self) -> list[str]:
        return self.changed("--cached")

    def changed_lines(self, path: str, *commits: str) -> list[str]:
        return _changed_lines(self._ask("diff", *_PATCH, *commits, "--", path) or "")

    def renames(self, *commits: str, exact: bool) -> Renames:
        """Exact renames need no old contents, which a partial clone lacks."""
        likeness = "-M100%" if exact else "-M"
        fields = iter(self._names("diff", likeness, "-l0", "-z", "--name-status", *commits, "--"))
        found = Renames({}, [])
        for status in fields:
            name = next(fields)
            if status.startswith("R"):
                found.moved[name] = next(fields)
            elif status == "A":
                found.added.append(name)
        return found

    # What a commit holds

    def tree(self, commit: str, under: Sequence[str] = ()) -> dict[str, str]:
        """The id of each file's blob."""
        listing = self._ask("ls-tree", "-r", "-z", commit, "--", *under) or ""
        return {path: id for id, path in re.findall(r"\d+ blob (\w+)\t([^\0]+)", listing)}

    def files_at(self, commit: str, files: Sequence[str]) -> dict[str, bytes]:
        """Those of the files that the commit has."""
        ids = self.tree(commit, files) if files else {}
        blobs = self.blobs(ids[path] for path in files if path in ids)
        return {path: blobs[ids[path]] for path in files if path in ids}

    def is_committed(self, path: str) -> bool:
        """Whether HEAD has that file or folder."""
        return self._ask("rev-parse", "-q", "--verify", f"HEAD:{path}") is not None

    def has_blob(self, id: str) -> bool:
        return bool(re.fullmatch("[0-9a-f]{40}", id)) and self._ask("cat-file", "-e", id) == ""

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        """Their contents, with LF line endings."""
        wanted = list(dict.fromkeys(filter(None, ids)))
        if not wanted:
            return {}
        with self.deadline():
            request = "".join(f"{id}\n" for id in wanted).encode()
            contents = split_objects(runner.read(self.root, "cat-file", "--batch", stdin=request))
        return {id: data.replace(b"\r\n", b"\n") for id, data in zip(wanted, contents, strict=True)}

    def committed_with_word(self, word: str, under: Sequence[str], *, any_case: bool) -> list[str]:
        """The files of HEAD that hold it."""
        found = []
        for start in range(0, len(under), _MAX_ARGUMENTS):
            search = ("grep", "-lziwF" if any_case else "-lzwF", "-e", word, "HEAD")
            found += self._names(*search, "--", *under[start : start + _MAX_ARGUMENTS])
        return [file.removeprefix("HEAD:") for file in found]

    # The working tree

    def tracked(self, under: Sequence[str] = ()) -> list[str]:
        return self._names("ls-files", "-z", "--", *under)

    def untracked(self, under: Sequence[str] = ()) -> list[str]:
        """Without those that git ignores."""
        return self._names("ls-files", "-z", *_UNTRACKED, "--", *under)

    def visible(self, *, only_ours: bool = False) -> list[str]:
        """All that git does not ignore. `only_ours` omits what is marked generated or vendored."""
        only = ("--", ".", *_NOT_OURS) if only_ours else ()
        return self._names("ls-files", "-z", "--cached", *_UNTRACKED, *only, literal=False)

    def uncommitted(self, under: Sequence[str] = (), *, each_file: bool = True) -> list[str]:
        """Without `each_file`, a new folder stands for its files, and ends with a slash."""
        listed = f"--untracked-files={'all' if each_file else 'normal'}"
        changes = self._names("status", "--porcelain", "-z", "--no-renames", listed, "--", *under)
        return [change[3:] for change in changes]

    def holding(self, texts: Sequence[str], under: str = ".", *, words: bool = False) -> list[str]:
        """The text files that hold any of these, without those that git ignores."""
        patterns = [part for text in texts for part in ("-e", text)]
        options = "-lzIFw" if words else "-lzIF"
        return self._names("grep", options, "--untracked", *patterns, "--", under)

    def lines_holding(self, text: str) -> list[tuple[str, int, str]]:
        """Each line of those files that holds it, with its path and number."""
        where = ["--untracked"] if self.project.git_dir else ["--no-index", "--exclude-standard"]
        found = self._ask("grep", "-nzIF", "--no-color", "--no-column", *where, "-e", text) or ""
        lines = re.findall(r"([^\0\n]+)\0(\d+)\0(.*)", found)
        return [(path, int(number), line) for path, number, line in lines]

    def occurrences(self, texts: Iterable[str]) -> list[str]:
        """Each time that a tracked file holds one of these, in any case."""
        request = "\n".join(texts).encode()  # others can read a command line
        return (self._ask("grep", "-IohiF", "-f", "-", stdin=request) or "").splitlines()

    def ignored(self, files: Iterable[str]) -> set[str]:
        """Those that git ignores, or would if they existed."""
        with self.deadline():
            tracked = _tracked(self.root, refs.index_stamp(self.project))
        return self.matching_ignore_rules([file for file in files if file not in tracked])

    def matching_ignore_rules(self, files: Sequence[str]) -> set[str]:
        """Whether or not they are tracked."""
        if not files:
            return set()
        # The `./` keeps a name that starts with a colon from being read as a pattern.
        request = "".join(f"./{file}\0" for file in files).encode(errors="replace")
        options = ("-z", "--stdin", "--no-index")
        found = self._ask("check-ignore", *options, literal=False, stdin=request)
        return {file.removeprefix("./") for file in (found or "").split("\0") if file}

    def is_outside_sparse_checkout(self, path: str) -> bool:
        git_dir = self.project.git_dir
        if not git_dir or not (git_dir / "info/sparse-checkout").exists():
            return False
        return any(entry[0] == "S" for entry in self._names("ls-files", "-z", "-t", "--", path))

    def is_in_absent_submodule(self, path: str) -> bool:
        if not self.head.commit or not (self.root / ".gitmodules").exists():
            return False
        listing = self._ask("ls-tree", "-z", "HEAD", "--", *paths.prefixes(path)[1:]) or ""
        modules = re.findall(r"160000 commit \w+\t([^\0]+)", listing)
        absent = (module for module in modules if not (self.root / module / ".git").exists())
        return any(paths.covers(module, path) for module in absent)

    def tracked_matching(self, patterns: Sequence[str], under: str = ".") -> list[str]:
        """The patterns are written as in a `.gitignore`."""
        excluded = [f"--exclude={pattern}" for pattern in patterns]
        return self._names("ls-files", "-z", "--cached", "--ignored", *excluded, "--", under)

    def is_stashed(self, path: str) -> bool:
        """Whether any stash took it away as an untracked file. Those are in its third parent."""
        stashes = (self._ask("stash", "list", "--format=%P") or "").splitlines()
        parents = (stash.split() for stash in stashes)
        return any(self.tree(each[2], [path]) for each in parents if len(each) == 3)

    def remotes(self) -> list[str]:
        return (self._ask("remote") or "").split()

    def _names(self, *args: str, literal: bool = True) -> list[str]:
        """The fields of a command that was given `-z`."""
        return list(filter(None, (self._ask(*args, literal=literal) or "").split("\0")))

    def _ask(self, *args: str, literal: bool = True, stdin: bytes | None = None) -> str | None:
        if (args, stdin) not in self._outputs:
            options = ["--literal-pathspecs"] if literal else []
            with self.deadline():
                self._outputs[args, stdin] = runner.lookup(self.root, *options, *args, stdin=stdin)
        return self._outputs[args, stdin]


def init(folder: Path) -> None:
    runner.read(folder, "init", "-q")


def require_working(project: Project) -> None:
    """Raise `GitError`, with the cause and its remedy, if git cannot read this repository."""
    if project.git_dir:
        runner.read(project.root, "rev-parse", "--git-dir")


def problem(project: Project) -> GitError | None:
    try:
        require_working(project)
    except GitError as error:
        return error
    return None


def may_be_ignored(project: Project, path: str) -> bool:
    """Whether git ignores a file. When git cannot say, the safe answer is that it does."""
    try:
        return bool(project.git_dir and Repo(project).ignored([path]))
    except GitError:
        return True


def parse_commits(log: str) -> list[Commit]:
    """The output of `log` in COMMIT_FORMAT."""
    found = []
    for entry in log.split("\0")[1:]:
        id, parents, time, author, subject, body = f"{entry}\n".split("\n", 5)
        found.append(Commit(id, parents.split(), int(time), author, subject, body.strip()))
    return found


def split_objects(output: bytes) -> list[bytes]:
    """The output of `cat-file --batch`: for each object a header, its bytes and a newline."""
    found, position = [], 0
    while position < len(output):
        start = output.index(b"\n", position) + 1
        size = output[position:start].split()[-1]
        if not size.isdigit():
            raise GitError("GIT_FAILED", "this clone lacks an earlier version of a file.")
        found.append(output[start : start + int(size)])
        position = start + int(size) + 1
    return found


@lru_cache(maxsize=1)
def _tracked(root: Path, stamp: tuple[int, ...]) -> frozenset[str]:
    """Kept so that most saves start no process. `stamp` is only part of the cache's key."""
    return frozenset((runner.lookup(root, "ls-files", "-z") or "").split("\0"))


def _range(since: str | None, tip: str) -> str:
    return f"{since}..{tip}" if since else tip


def _is_revert(subject: str) -> bool:
    return re.search(r"(?i)\brevert", subject) is not None


def _blob(id: str) -> str:
    return id if id.strip("0") else ""


def _changed_lines(patch: str) -> list[str]:
    return re.findall(r"^(?!\+\+\+ |--- )[-+].*", patch, re.M)
