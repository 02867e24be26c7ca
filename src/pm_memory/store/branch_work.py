"""A branch's work at one moment, and whether a commit has it: by a merge, rebase or squash."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.files import is_inside
from pm_memory.base.project import Project
from pm_memory.git import refs
from pm_memory.model import Json
from pm_memory.store import answers
from pm_memory.store.local import LocalState

_MAX_FILES = 5
_MAX_LINES = 6
_MAX_UNTRACKED_BYTES = 200_000
# `elsewhere`: still on its branch. `absent`: the branch is gone, and none of its work is here.
# `unknown`: there is no evidence, or it points both ways. `unasked`: git failed, or this clone
# lacks the history that would tell.
Presence = Literal["here", "reverted", "elsewhere", "absent", "unknown", "unasked"]
_OPPOSITE = {"+": "-", "-": "+"}
_MOST = 0.5  # of a sample's lines
# The subjects that git, GitHub, GitLab and Bitbucket give a merge, up to the branch's name.
_MERGE = (
    r"Merge (?:branch '|remote-tracking branch '[^/]+/|pull request #\d+ from [^/]+/)|Merged in "
)


class Sample(NamedTuple):
    """Hashes of a file's path, and of some of the lines that were added to it or removed.

    The log is shared, and the branch may never be, so it holds none of that text.
    """

    path: str
    lines: list[str]


class Work(NamedTuple):
    branch: str  # empty for a detached HEAD
    commit: str
    base: str = ""  # where it left the trunk, if known
    samples: tuple[Sample, ...] = ()
    is_committed: bool = False  # whether `commit` is the branch's own, and holds all of the work

    def as_json(self) -> Json:
        """As the log holds it."""
        samples = [[sample.path, *sample.lines] for sample in self.samples]
        named = {"branch": self.branch, "commit": self.commit, "base": self.base}
        return {**named, "samples": samples, "committed": self.is_committed}


def from_json(data: Any) -> Work | None:
    """None if it is malformed: an older clone passes on whatever it was sent."""
    if not isinstance(data, dict):
        return None
    branch, commit, base = (data.get(name, "") for name in ("branch", "commit", "base"))
    samples = data.get("samples", [])
    if not isinstance(samples, list) or not all(isinstance(each, list) for each in samples):
        return None
    texts = [branch, commit, base, *(text for sample in samples for text in sample)]
    if not all(isinstance(text, str) and "\0" not in text for text in texts):
        return None
    if not re.fullmatch("[0-9a-f]{40,64}", commit) or not re.fullmatch("[0-9a-f]{0,64}", base):
        return None
    usable = tuple(Sample(each[0], each[1:]) for each in samples[:20] if len(each) > 1 and each[0])
    return Work(branch, commit, base, usable, data.get("committed") is True)


class Checkout(NamedTuple):
    """The work of the branch that is checked out. Methods raise `GitError` when git fails."""

    ws: LocalState
    repo: git.Repo
    branch: str
    commit: str
    trunk_tips: list[str]

    @classmethod
    def of(cls, ws: LocalState) -> "Checkout | None":
        """None on the trunk, and where there is no trunk to be merged into."""
        project, head = ws.project, git.head(ws.project)
        if not head.commit or head.branch in refs.trunk_names(project):
            return None
        repo, trunk_tips = git.Repo(project), refs.trunk_tips(project)
        if not head.branch and head.commit in trunk_tips:
            return None
        # A clone of one branch has not fetched the trunk, which exists all the same.
        if not (trunk_tips or repo.cut_off or refs.fetches_one_branch(project)):
            return None
        return cls(ws, repo, head.branch or "", head.commit, trunk_tips)

    def changes_any(self, patterns: list[str]) -> bool:
        """Whether the branch has changed any of these files, committed or not."""
        base = self._committed()[0]
        if not base:
            return bool(patterns)  # nobody can tell, and it may have
        only = _folders(patterns)
        changed = [*self.repo.changed(base, under=only), *self.repo.untracked(only)]
        return bool(_covered(patterns, changed))

    def work(self, about: list[str], *, any_uncommitted: bool = False) -> Work:
        """Uncommitted changes count if they are in the files `about`.

        With `any_uncommitted`, others count too on a branch that has nothing else to show.
        """
        base, stored = self._committed()
        samples = [Sample(*each) for each in stored]
        takes_any = any_uncommitted and base in (self.commit, "")
        pending = self._uncommitted(about, takes_any) if about or takes_any else []
        is_committed = base != self.commit and not pending
        return Work(self.branch, self.commit, base, (*pending, *samples), is_committed)

    def _committed(self) -> tuple[str, list[Sample]]:
        def work_out() -> tuple[str, list[Sample]]:
            base = self.repo.merge_base(self.commit, *self.trunk_tips) if self.trunk_tips else None
            return (base, samples_between(self.repo, base, self.commit)) if base else ("", [])

        return answers.remembered(self.ws, ["own work", self.commit, self.trunk_tips], work_out)

    def _uncommitted(self, about: list[str], takes_any: bool) -> list[Sample]:
        only = [] if takes_any else _folders(about)
        edited = self.repo.changed("HEAD", under=only)
        untracked = self.repo.untracked(only)
        files = _covered(about, [*edited, *untracked])
        if not files and takes_any:
            files = edited or untracked
        samples = []
        for path in files[:_MAX_FILES]:
            if path in edited:
                lines = unspaced(self.repo.changed_lines(path, "HEAD"))
            else:
                lines = _new_file_lines(self.repo.root, path)
            samples.append(_sample(path, lines))
        return [sample for sample in samples if sample.lines]


def samples_between(repo: git.Repo, base: str, tip: str) -> list[Sample]:
    """The last commit has samples of its own, so that a part of the branch cannot pass for it."""
    if base == tip:
        return []
    changed = repo.changed(base, tip)
    latest = [path for path in repo.changed(f"{tip}^", tip) if path in changed]
    samples = []
    for path in list(dict.fromkeys([*latest, *changed]))[:_MAX_FILES]:
        lines = unspaced(repo.changed_lines(path, base, tip))
        samples.append(_sample(path, lines))
        if path in latest[:1]:
            last_lines = lines & unspaced(repo.changed_lines(path, f"{tip}^", tip))
            if last_lines != lines:
                samples.append(_sample(path, last_lines))
    return [sample for sample in samples if sample.lines]


def unspaced(lines: Iterable[str]) -> set[str]:
    """Changed lines, each with its `+` or `-`, without spacing and without the empty ones."""
    return {"".join(line.split()) for line in lines} - {"+", "-"}


def path_hash(path: str) -> str:
    return hashlib.sha1(path.encode()).hexdigest()[:8]


def line_hash(line: str) -> str:
    return line[0] + hashlib.sha1(line.encode()).hexdigest()[:6]


def _sample(path: str, lines: set[str]) -> Sample:
    """The longest lines, as the least likely to occur by chance. Moved ones prove nothing."""
    from pm_memory.redact.scrub import redact

    kept = [line for line in lines if not {f"+{line[1:]}", f"-{line[1:]}"} <= lines]
    kept.sort(key=lambda line: (line[0] == "-", -min(len(line), 80), line))
    # The hash of a line with a password in it would help to guess the password.
    safe = [line for line in kept[:_MAX_LINES] if not redact(line[1:400], block=False).kinds]
    return Sample(path_hash(path), [line_hash(line) for line in safe])


def _new_file_lines(root: Path, path: str) -> set[str]:
    file, data = root / path, b""
    with suppress(OSError):
        if is_inside(root, file) and file.is_file():
            with file.open("rb") as opened:
                data = opened.read(_MAX_UNTRACKED_BYTES)
    lines = [] if b"\0" in data else data.decode("utf-8", "replace").split("\n")
    return unspaced(f"+{line}" for line in lines)


def _folders(patterns: list[str]) -> list[str]:
    """Where git has to look, which in a large tree is much quicker than everywhere."""
    return list({paths.fixed_prefix(pattern) or "." for pattern in patterns})


def _covered(patterns: list[str], files: Iterable[str]) -> list[str]:
    return [file for file in files if any(paths.covers(pattern, file) for pattern in patterns)]


def presence(ws: LocalState, work: Work, commit: str | None = None) -> Presence:
    """In `commit`, or by default in this checkout."""
    head = git.Head(None, commit) if commit else git.head(ws.project)
    if not head.commit:
        return "unasked"
    if not commit and (head.branch or "", head.commit) == (work.branch, work.commit):
        return "here"
    tips = refs.tips(ws.project, work.branch) if work.branch else []
    cut_off = git.Repo(ws.project).cut_off
    # Remember the first commit that has the work, so that its descendants need no search.
    first_with_it = ["first with", work]

    def work_out() -> Presence:
        repos, key = ws.cached(_repos), (head.commit, *cut_off)
        if key not in repos:
            repos.clear()
            repos[key] = git.Repo(ws.project)
        search = _Search(repos[key], str(head.commit), work, tips)
        known = answers.recall(ws, first_with_it)
        is_on_its_branch = head.branch == work.branch and search.is_the_same_branch()
        if not is_on_its_branch and not (known and search.has(known)):
            found = search.in_history()
            if found != "here":
                return found
            answers.keep(ws, first_with_it, head.commit)
        return search.after_reverts()

    try:
        return answers.remembered(ws, ["has work", head, tips, cut_off, work], work_out)
    except git.GitError:
        return "unasked"


def _repos(_: LocalState) -> dict[tuple[str | None, ...], git.Repo]:
    """Many memories ask git the same things about one commit."""
    return {}


class _Search:
    def __init__(self, repo: git.Repo, head: str, work: Work, tips: list[str]) -> None:
        self.repo = repo
        self.head = head
        self.work = work
        self.tips = tips
        self.lacks_history = False

    def has(self, commit: str) -> bool:
        return self.repo.is_ancestor(commit, self.head)

    def is_the_same_branch(self) -> bool:
        """A name such as `fix` is used again and again, so the name alone is not enough."""
        reflog = refs.branch_reflog(self.repo.project, self.work.branch)
        if any(move.commit == self.work.commit for move in reflog):
            return True
        # Before its first commit a branch rests on the trunk, as does a later one of its name.
        return self.has(self.work.commit) and (self.work.commit != self.work.base or not reflog)

    def in_history(self) -> Presence:
        work, repo = self.work, self.repo
        if work.is_committed and self.has(work.commit):
            return "here"
        later = _later_commits(repo.project, work)
        if (later and self.has(later[0])) or (not work.is_committed and self._merge_by_name()):
            return "here"
        self.lacks_history = bool(repo.cut_off) and not self.has(work.base or work.commit)
        matches = [self._matches(work.samples, work.base)] if work.samples else []
        # The branch as it last stood here: it may have been reworked before it was squashed.
        last_seen = [*self.tips, *later[-1:]] or ([] if work.samples else [work.commit])
        unmerged = [tip for tip in last_seen if repo.has_commit(tip) and not self.has(tip)]
        for tip in dict.fromkeys(unmerged):
            base = repo.merge_base(tip, self.head)
            if base and (tip in later or self._continues_the_work(tip)):
                samples = self._samples(base, tip)
                matches += [self._matches(samples, base)] if samples else []
        if any(min(shares) > _MOST for shares in matches):
            return "here"
        if work.is_committed and later and self.has(later[-1]):
            return "here"  # it was amended, and then merged
        if self.lacks_history:
            return "unasked"
        if any(max(shares) > _MOST for shares in matches):
            return "unknown"
        has_not_moved = bool(work.base) and self.tips == [work.commit]
        if has_not_moved or any(tip in unmerged for tip in self.tips):
            return "elsewhere"
        return "absent" if matches else "unknown"

    def after_reverts(self) -> Presence:
        """For work that has arrived. Code that was only rewritten since is no revert."""
        reverted_files = set(map(path_hash, self.repo.touched_by_reverts(self.head)))
        samples = (self.work.samples or self._samples_as_merged()) if reverted_files else ()
        if not any(sample.path in reverted_files for sample in samples):
            return "here"
        patches = self._patches(samples, self.work.base)
        if patches is None:
            return "here" if min(self._shares_at_head(samples)) > _MOST else "unasked"
        made: set[str] = set()
        undone: set[str] = set()
        for patch in patches:
            lines = unspaced(patch.lines)
            hashes = set(map(line_hash, lines))
            made |= hashes
            undone -= hashes
            if patch.is_revert:
                undone |= {line_hash(_OPPOSITE[line[0]] + line[1:]) for line in lines}
        arrived = list(filter(None, (made.intersection(sample.lines) for sample in samples)))
        if arrived and all(len(lines & undone) > _MOST * len(lines) for lines in arrived):
            return "reverted"
        return "here"

    def _samples_as_merged(self) -> tuple[Sample, ...]:
        """For work that had not begun when it was noted."""
        if not self.work.base:
            return ()
        merge = self._merge_by_name()
        if merge:
            return self._samples(f"{merge}^", merge)
        later = _later_commits(self.repo.project, self.work)
        if later and self.repo.has_commit(later[-1]):
            return self._samples(self.work.base, later[-1])
        return ()

    def _continues_the_work(self, tip: str) -> bool:
        """Not so for a branch that lags behind the work, or is another of the same name."""
        if tip == self.work.commit:
            return self.work.is_committed or not self.work.base
        return self.repo.is_ancestor(self.work.commit, tip)

    def _matches(self, samples: tuple[Sample, ...], base: str) -> list[float]:
        """For each sample, the share of its lines that a commit since `base` also changed."""
        patches = None if self.lacks_history else self._patches(samples, base)
        if patches is None:
            self.lacks_history = True
            return self._shares_at_head(samples)
        seen = {line_hash(line) for patch in patches for line in unspaced(patch.lines)}
        return [len(seen.intersection(sample.lines)) / len(sample.lines) for sample in samples]

    def _shares_at_head(self, samples: tuple[Sample, ...]) -> list[float]:
        """Without the history: the share of its lines that the files have gained or lost."""
        wanted = {sample.path for sample in samples}
        files = [path for path in self.repo.tree(self.head) if path_hash(path) in wanted]
        text = b"\n".join(self.repo.files_at(self.head, files).values()).decode("utf-8", "replace")
        either_way = (sign + line for line in text.split("\n") for sign in "+-")
        present = set(map(line_hash, unspaced(either_way)))
        return [
            sum((line in present) == line.startswith("+") for line in sample.lines)
            / len(sample.lines)
            for sample in samples
        ]

    def _patches(self, samples: tuple[Sample, ...], base: str) -> list[git.Patch] | None:
        """None in a partial clone that lacks those versions."""
        since = base if self.repo.has_commit(base) else None
        wanted = {sample.path for sample in samples}
        files = [name for name in self.repo.touched(since, self.head) if path_hash(name) in wanted]
        try:
            return self.repo.patches(since, self.head, sorted(files))
        except git.GitError as error:
            self._require_partial_clone(error)
            return None

    def _samples(self, base: str, tip: str) -> tuple[Sample, ...]:
        try:
            return tuple(samples_between(self.repo, base, tip))
        except git.GitError as error:
            self._require_partial_clone(error)
            return ()

    def _require_partial_clone(self, error: git.GitError) -> None:
        if error.code != "GIT_FAILED" or not refs.is_partial(self.repo.project):
            raise error

    def _merge_by_name(self) -> str | None:
        if not self.work.branch or not self.has(self.work.commit):
            return None
        subject = re.compile(rf"(?:{_MERGE}){re.escape(self.work.branch)}(?:'| |$)")
        merges = self.repo.merges(self.work.commit, self.head)
        return next((id for id in reversed(merges) if subject.match(merges[id])), None)


def _later_commits(project: Project, work: Work) -> list[str]:
    """What was committed on the branch after the work was noted, oldest first."""
    if not work.branch:
        return []
    for reflog in refs.head_reflogs(project):
        commits = _commits_after(reflog, work, on_branch=False)
        if commits:
            return commits
    return _commits_after(refs.branch_reflog(project, work.branch), work, on_branch=True)


def _commits_after(reflog: list[refs.Move], work: Work, *, on_branch: bool) -> list[str]:
    commits = []
    previous, was_at_the_work = "", False
    for move in reflog:
        if move.message.startswith("checkout: "):
            on_branch = move.message.endswith(f" to {work.branch}")
        elif on_branch:
            was_at_the_work = was_at_the_work or previous == work.commit
            if was_at_the_work and move.message.startswith("commit"):
                commits.append(move.commit)
        previous = move.commit
    return commits
