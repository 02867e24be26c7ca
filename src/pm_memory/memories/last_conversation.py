"""Finding the summary of the work that was last done on this branch, in this worktree."""

import time
from contextlib import suppress

from pm_memory import git
from pm_memory.git import refs
from pm_memory.model import Record
from pm_memory.store import memories
from pm_memory.store.local import local
from pm_memory.store.log import timestamp
from pm_memory.store.workspace import Workspace

KEPT_DAYS = 14
_CONSIDERED = 20
_OF_SCRIPTED_RUNS = (
    "SELECT subject FROM activity WHERE what = 'summarised as' "
    "AND session IN (SELECT session FROM activity WHERE what = 'scripted')"
)
_CREATED = "branch: Created from"


def find(ws: Workspace, session: str = "", *, for_a_script: bool = False) -> Record | None:
    """The newest, or that of `session` if it has one: it may be running beside another.

    A scripted run's does not take the place of a person's, except for another such run.
    """
    branch = git.head(ws.project).branch
    since = timestamp(time.time() - KEPT_DAYS * 86400)
    summaries = memories.summaries(ws.store, "branch", branch, since, _CONSIDERED)
    here = [record for record in summaries if _was_done_here(ws, record)]
    if len(here) > 1 and not for_a_script:
        scripted = set(local(ws).column(_OF_SCRIPTED_RUNS))
        here.sort(key=lambda record: record.id in scripted)
    own = [record for record in here if session and record.source.get("session") == session]
    return next(iter(own or here), None) or _brought_along(ws, branch, since)


def _brought_along(ws: Workspace, branch: str | None, since: str) -> Record | None:
    """The summary of work that was still uncommitted when `git checkout -b` made this branch."""
    moves = refs.branch_reflog(ws.project, branch) if branch else []
    if not moves or not moves[0].message.startswith(_CREATED):
        return None
    start, created_by = moves[0].commit, timestamp(moves[0].time + 1)  # git keeps whole seconds
    for record in memories.summaries(ws.store, "commit", start, since, _CONSIDERED):
        if record.updated_at < created_by and _was_done_here(ws, record):
            return record if _differ_from(git.Repo(ws.project), start, record.files) else None
    return None


def _differ_from(repo: git.Repo, commit: str, files: list[str]) -> bool:
    """Whether any of the files is new or changed since a commit, be it committed or not."""
    with suppress(git.GitError):
        return bool(files and (repo.changed(commit, under=files) or repo.untracked(files)))
    return False


def is_over(ws: Workspace, branch: str) -> bool:
    """Whether a branch other than the main one has been merged or deleted."""
    if branch in refs.trunk_names(ws.project):
        return False
    return not refs.tips(ws.project, branch) or is_merged(ws, branch)


def is_merged(ws: Workspace, branch: str | None = None) -> bool:
    """Whether a branch, or this one, has commits whose changes the main branch now has."""
    project, branch = ws.project, branch or git.head(ws.project).branch
    if not project.common_dir or not branch:
        return False
    trunks = refs.trunk_names(project)
    # A branch without commits is "merged" from the start. Only its reflog tells it apart.
    moves = [move.message for move in refs.branch_reflog(project, branch)]
    is_untouched = len(moves) == 1 and _CREATED in moves[0] and "origin/" not in moves[0]
    if branch in trunks or is_untouched:
        return False
    tips = {tip for name in trunks for tip in refs.tips(project, name)}
    try:
        own = refs.tips(project, branch)[:1]
        return any(_has_changes_of(git.Repo(project), tip, head) for tip in tips for head in own)
    except git.GitError:
        return False


def _has_changes_of(repo: git.Repo, tip: str, head: str) -> bool:
    """After a squash or a rebase the commits are others, so the files are compared."""
    ours = set(repo.changed(f"{tip}...{head}"))
    return not ours or ours.isdisjoint(repo.changed(tip, head))


def _was_done_here(ws: Workspace, record: Record) -> bool:
    # A teammate's shared summary may name the same branch.
    if record.visibility == "team" and record.source.get("author") != git.author(ws.project.root):
        return False
    if "worktree" in record.source:
        return bool(record.source["worktree"] == git.worktree_name(ws.project))
    # git checks a branch out in one worktree at a time.
    return "branch" in record.source or ws.project.root == ws.project.main
