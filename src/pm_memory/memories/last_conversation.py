"""Finding the summary of the work that was last done on this branch, in this worktree."""

import re
import time
from pathlib import Path

from pm_memory import git
from pm_memory.base.project import read_git_file
from pm_memory.model import Record
from pm_memory.store import memories
from pm_memory.store.branches import work
from pm_memory.store.log.ops import timestamp
from pm_memory.store.workspace import Workspace

KEPT_DAYS = 14
_CONSIDERED = 20


def find(ws: Workspace, session: str = "") -> Record | None:
    """The newest, or that of `session` if it has one: it may be running beside another."""
    branch = git.head(ws.project).branch
    since = timestamp(time.time() - KEPT_DAYS * 86400)
    summaries = memories.summaries_on(ws.store, branch, since, _CONSIDERED)
    here = [record for record in summaries if _was_done_here(ws, record)]
    own = [record for record in here if session and record.source.get("session") == session]
    return next(iter(own or here), None) or _brought_along(ws, branch, since)


def _brought_along(ws: Workspace, branch: str | None, since: str) -> Record | None:
    """The summary of work that was still uncommitted when `git checkout -b` made this branch."""
    if not ws.project.common_dir or not branch:
        return None
    moves = read_git_file(ws.project.common_dir / "logs/refs/heads" / branch)
    created = re.match(r"0+ (\w+) .* (\d+) [-+]\d+\tbranch: Created from", moves)
    if not created:
        return None
    start, created_by = created[1], timestamp(int(created[2]) + 1)  # git keeps whole seconds
    for record in memories.summaries_at(ws.store, start, since, _CONSIDERED):
        if record.updated_at < created_by and _was_done_here(ws, record):
            return record if _differ_from(ws.project.root, start, record.files) else None
    return None


def _differ_from(root: Path, commit: str, files: list[str]) -> bool:
    """Whether any of the files is new or changed since a commit, be it committed or not."""
    if not files:
        return False
    only = [f":(literal){file}" for file in files]
    changed = git.ask(root, "diff", "--name-only", commit, "--", *only)
    return bool(changed or git.ask(root, "ls-files", "-o", "--exclude-standard", "--", *only))


def is_merged(ws: Workspace) -> bool:
    """Whether this branch has commits of its own, and the main branch now has their changes."""
    project, branch = ws.project, git.head(ws.project).branch
    if not project.common_dir or not branch:
        return False
    trunks = work.trunk_names(project)
    # A branch without commits is "merged" from the start. Only its reflog tells it apart.
    moves = read_git_file(project.common_dir / "logs/refs/heads" / branch)
    is_untouched = moves.count("\n") == 0 and "Created from" in moves and "origin/" not in moves
    if branch in trunks or is_untouched:
        return False
    tips = {tip for name in trunks for tip in work.tips(project, name)}
    try:
        return any(_has_our_changes(project.root, tip) for tip in tips)
    except git.GitError:
        return False


def _has_our_changes(root: Path, tip: str) -> bool:
    """After a squash or a rebase the commits are others, so the files are compared."""
    compare = ("diff", "--name-only", "--no-renames", "-z")
    ours = set(git.read(root, *compare, f"{tip}...HEAD").split("\0")) - {""}
    return not ours or not ours & set(git.read(root, *compare, tip, "HEAD").split("\0"))


def _was_done_here(ws: Workspace, record: Record) -> bool:
    # A teammate's shared summary may name the same branch.
    if record.visibility == "team" and record.source.get("author") != git.author(ws.project.root):
        return False
    if "worktree" in record.source:
        return bool(record.source["worktree"] == git.worktree_name(ws.project))
    # git checks a branch out in one worktree at a time.
    return "branch" in record.source or ws.project.root == ws.project.main
