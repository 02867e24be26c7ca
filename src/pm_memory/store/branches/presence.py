"""Whether the checked-out commit has a branch's work: by a merge, a rebase or a squash."""

import re
from typing import Literal

from pm_memory import git
from pm_memory.base.project import Project, read_git_file
from pm_memory.store import answers
from pm_memory.store.branches import work as branch_work
from pm_memory.store.branches.work import Sample, Work
from pm_memory.store.local_state import LocalState

# `elsewhere`: still on its branch. `absent`: the branch is gone, and none of its work is here.
# `unknown`: there is no evidence, or it points both ways. `unasked`: git failed.
Presence = Literal["here", "elsewhere", "absent", "unknown", "unasked"]
_RECENT_COMMITS = 2000


def presence(ws: LocalState, work: Work, commit: str | None = None) -> Presence:
    """In `commit`, or by default in this checkout."""
    head = git.Head(None, commit) if commit else git.head(ws.project)
    if not head.commit:
        return "unasked"
    if not commit and (head.branch or "", head.commit) == (work.branch, work.commit):
        return "here"
    # Work that one commit has, all later ones have. That commit is kept as a witness.
    witness = answers.recall(ws, ["witness", work])
    if witness == head.commit:
        return "here"
    tips = branch_work.tips(ws.project, work.branch) if work.branch else []
    search = _Search(ws, head.commit, work, tips)

    def work_out() -> Presence:
        if witness and search.has(witness):
            return "here"
        if head.branch == work.branch and search.is_the_same_branch():
            return "here"
        found = search.in_history()
        if found == "here":
            answers.keep(ws, ["witness", work], head.commit)
        return found

    try:
        return answers.remembered(ws, ["presence", head, tips, work], work_out)
    except git.GitError:
        return "unasked"


def _recent_commits(_: LocalState) -> dict[str, set[str]]:
    """The latest ancestors of the commit that was last asked about."""
    return {}


class _Search:
    def __init__(self, ws: LocalState, head: str, work: Work, tips: list[str]) -> None:
        self.ws = ws
        self.root = ws.project.root
        self.head = head
        self.work = work
        self.tips = tips

    def has(self, commit: str) -> bool:
        """Whether it is an ancestor. One list of recent commits answers for most memories."""
        known = self.ws.cached(_recent_commits)
        if self.head not in known:
            listing = git.read(self.root, "rev-list", f"-{_RECENT_COMMITS}", self.head, "--")
            known.clear()
            known[self.head] = set(listing.split())
        recent = known[self.head]
        if commit in recent or len(recent) < _RECENT_COMMITS:
            return commit in recent
        return self._exists(commit) and git.test(
            self.root, "merge-base", "--is-ancestor", commit, self.head
        )

    def is_the_same_branch(self) -> bool:
        """A name such as `fix` is used again and again, so the name alone is not enough."""
        common = self.ws.project.common_dir
        reflog = read_git_file(common / "logs/refs/heads" / self.work.branch) if common else ""
        if self.work.commit in reflog:
            return True
        # Before its first commit a branch rests on the trunk, as does a later one of its name.
        return self.has(self.work.commit) and (self.work.commit != self.work.base or not reflog)

    def in_history(self) -> Presence:
        work = self.work
        if work.is_committed and self.has(work.commit):
            return "here"
        later = _later_commits(self.ws.project, work)
        if later and self.has(later[0]):
            return "here"
        if not work.is_committed and self._was_merged_by_name():
            return "here"
        matches = [self._matches(work.samples, work.base)] if work.samples else []
        # The branch as it last stood here: it may have been reworked before it was squashed.
        last_seen = [*self.tips, *later[-1:]] or ([] if work.samples else [work.commit])
        unmerged = [tip for tip in last_seen if self._exists(tip) and not self.has(tip)]
        for tip in dict.fromkeys(unmerged):
            base = git.lookup(self.root, "merge-base", tip, self.head)
            samples = branch_work.samples_between(self.root, base, tip) if base else []
            if samples and (tip in later or self._continues_the_work(tip)):
                matches.append(self._matches(tuple(samples), base or ""))
        if any(all(share > 0.5 for share in shares) for shares in matches):
            return "here"
        if work.is_committed and later and self.has(later[-1]):
            return "here"  # it was amended, and then merged
        if any(share > 0.5 for shares in matches for share in shares):
            return "unknown"
        has_not_moved = bool(work.base) and self.tips == [work.commit]
        if has_not_moved or any(tip in unmerged for tip in self.tips):
            return "elsewhere"
        return "absent" if matches else "unknown"

    def _continues_the_work(self, tip: str) -> bool:
        """Not so for a branch that lags behind the work, or is another of the same name."""
        if tip == self.work.commit:
            return self.work.is_committed or not self.work.base
        return self._exists(self.work.commit) and git.test(
            self.root, "merge-base", "--is-ancestor", self.work.commit, tip
        )

    def _matches(self, samples: tuple[Sample, ...], base: str) -> list[float]:
        """For each sample, the share of its lines that a commit since `base` also changed."""
        has_base = bool(base) and self._exists(base)
        commits = f"{base}..{self.head}" if has_base else self.head
        log = ("--literal-pathspecs", "log", "--format=", "--no-show-signature")
        names = git.read(self.root, *log, "--name-only", "--no-renames", "-z", commits, "--")
        wanted = {sample.path for sample in samples}
        files = [name for name in set(names.split("\0")) if branch_work.path_hash(name) in wanted]
        patch = ""
        if files:
            patch = git.read(self.root, *log, "-p", *branch_work.PATCH, commits, "--", *files)
        seen = set(map(branch_work.line_hash, branch_work.changed_lines(patch)))
        return [len(seen.intersection(sample.lines)) / len(sample.lines) for sample in samples]

    def _was_merged_by_name(self) -> bool:
        """By the subjects that git, GitHub, GitLab and Bitbucket give a merge."""
        if not self.work.branch or not self.has(self.work.commit):
            return False
        since = f"{self.work.commit}..{self.head}"
        options = ("--merges", "--ancestry-path", "--no-show-signature", "--format=%s")
        subjects = git.read(self.root, "log", *options, since, "--")
        lead = r"Merge (?:branch '|remote-tracking branch '[^/]+/|pull request #\d+ from [^/]+/)"
        name = re.escape(self.work.branch)
        return bool(re.search(rf"^(?:{lead}|Merged in ){name}(?:'| |$)", subjects, re.M))

    def _exists(self, commit: str) -> bool:
        return git.test(self.root, "rev-parse", "-q", "--verify", f"{commit}^{{commit}}")


def _later_commits(project: Project, work: Work) -> list[str]:
    """What was committed on the branch after the work was noted, oldest first.

    A worktree's reflog still tells after the branch is deleted.
    """
    if not project.common_dir or not work.branch:
        return []
    folders = [project.common_dir, *project.common_dir.glob("worktrees/*")]
    for folder in folders:
        commits = _commits_after(read_git_file(folder / "logs/HEAD"), work, on_branch=False)
        if commits:
            return commits
    if ".." in work.branch:
        return []
    reflog = read_git_file(project.common_dir / "logs/refs/heads" / work.branch)
    return _commits_after(reflog, work, on_branch=True)


def _commits_after(reflog: str, work: Work, *, on_branch: bool) -> list[str]:
    commits = []
    was_at_the_work = False
    for line in reflog.splitlines():
        ids, _, message = line.partition("\t")
        old, new = [*ids.split(" "), ""][:2]
        if message.startswith("checkout: "):
            on_branch = message.endswith(f" to {work.branch}")
        elif on_branch:
            was_at_the_work = was_at_the_work or old == work.commit
            if was_at_the_work and message.startswith("commit"):
                commits.append(new)
    return commits
