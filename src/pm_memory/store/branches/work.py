"""A branch's work at one moment, described so that any clone can recognise it after a squash."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.files import is_inside
from pm_memory.git import refs
from pm_memory.model import Json
from pm_memory.store import answers
from pm_memory.store.local import LocalState

_MAX_FILES = 5
_MAX_LINES = 6
_MAX_UNTRACKED_BYTES = 200_000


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


class Checkout:
    """The work of the branch that is checked out. Methods raise `GitError` when git fails."""

    def __init__(self, ws: LocalState, branch: str, commit: str, trunk_tips: list[str]) -> None:
        self.ws = ws
        self.repo = git.Repo(ws.project)
        self.branch = branch
        self.commit = commit
        self.trunk_tips = trunk_tips

    @classmethod
    def of(cls, ws: LocalState) -> "Checkout | None":
        """None on the trunk, and where there is no trunk to be merged into."""
        project, head = ws.project, git.head(ws.project)
        if not head.commit or head.branch in refs.trunk_names(project):
            return None
        trunk_tips = refs.trunk_tips(project)
        if not head.branch and head.commit in trunk_tips:
            return None
        # A clone of one branch has not fetched the trunk, which exists all the same.
        if not (trunk_tips or git.Repo(project).cut_off or refs.fetches_one_branch(project)):
            return None
        return cls(ws, head.branch or "", head.commit, trunk_tips)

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
            if not base:
                return "", []
            return base, samples_between(self.repo, base, self.commit)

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
    return _hash(path)[:8]


def line_hash(line: str) -> str:
    return line[0] + _hash(line)[:6]


def _hash(text: str) -> str:
    import hashlib  # slow to load, and most hooks need none

    return hashlib.sha1(text.encode()).hexdigest()


def _sample(path: str, lines: set[str]) -> Sample:
    """The longest lines, as the least likely to occur by chance. Moved ones prove nothing."""
    from pm_memory.redact.scrub import redact

    kept = [line for line in lines if not {f"+{line[1:]}", f"-{line[1:]}"} <= lines]
    kept.sort(key=lambda line: (line[0] == "-", -min(len(line), 80), line))
    # The hash of a line with a password in it would help to guess the password.
    safe = [line for line in kept[:_MAX_LINES] if not redact(line[1:400], block=False).kinds]
    return Sample(path_hash(path), [line_hash(line) for line in safe])


def _new_file_lines(root: Path, path: str) -> set[str]:
    file = root / path
    try:
        if not is_inside(root, file) or not file.is_file():
            return set()
        with file.open("rb") as opened:
            data = opened.read(_MAX_UNTRACKED_BYTES)
    except OSError:
        return set()
    lines = [] if b"\0" in data else data.decode("utf-8", "replace").split("\n")
    return unspaced(f"+{line}" for line in lines)


def _folders(patterns: list[str]) -> list[str]:
    """Where git has to look, which in a large tree is much quicker than everywhere."""
    return list({paths.fixed_prefix(pattern) or "." for pattern in patterns})


def _covered(patterns: list[str], files: Iterable[str]) -> list[str]:
    return [file for file in files if any(paths.covers(pattern, file) for pattern in patterns)]
