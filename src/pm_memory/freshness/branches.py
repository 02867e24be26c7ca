"""What to say of a memory that was saved, revised, superseded or retired on another branch."""

from contextlib import suppress

from pm_memory.freshness import imported, revisions
from pm_memory.freshness.history import History
from pm_memory.git import GitError
from pm_memory.model import Json, Record
from pm_memory.store.branches import sources, view, work
from pm_memory.store.branches.presence import presence
from pm_memory.store.workspace import Workspace


def work_of_a_save(ws: Workspace, files: list[str], *, supersedes: bool) -> Json | None:
    """Kept with a memory, so that its label goes once the branch is merged, in any clone."""
    checkout = work.Checkout.of(ws) if ws.caller.allow_slow_work else None
    if not checkout:
        return None
    with suppress(GitError):
        described = checkout.work(files, any_uncommitted=supersedes)
        return {**described.as_json(), "supersedes": supersedes}
    return None


def unmerged_branch(history: History, record: Record, *, is_outdated: bool) -> str | None:
    """The branch that a memory was saved on, if this checkout lacks that work."""
    ws, branch = history.ws, record.source.get("branch")
    if not branch or branch == history.head.branch:
        return None
    link = imported.link_of(history, record)
    if link and sources.still_says(ws, link):
        return None  # this checkout's own file says it, wherever it was imported
    noted = record.anchors.get("work")
    described = work.from_json(noted)
    if not described or described.branch != branch:
        described, noted = work.from_json(record.source), None
    if not described:
        return None
    if branch in work.trunk_names(ws.project):
        # The trunk's memories are everyone's. That it is ahead only explains a difference.
        is_ahead = is_outdated and presence(ws, described._replace(is_committed=True)) != "here"
        return str(branch) if is_ahead else None
    found = presence(ws, described)
    if found in ("elsewhere", "absent"):
        return str(branch)
    # Beside the memory that it replaces, it needs its label even when nothing can be told.
    is_rival = isinstance(noted, dict) and noted.get("supersedes") is True
    return str(branch) if is_rival and found != "here" else None


def before_unmerged_revisions(
    history: History, record: Record, *, is_outdated: bool
) -> Record | None:
    """The memory as it was before a branch revised it, if that branch's work is not here."""
    newest, *earlier = revisions.newest_first(history.ws, record) or [record]
    if not earlier or not unmerged_branch(history, newest, is_outdated=is_outdated):
        return None
    for revision in earlier:
        if not unmerged_branch(history, revision, is_outdated=is_outdated):
            return revision
    return None


def has_not_arrived(history: History, record: Record) -> bool:
    """Whether a rule was imported from work that is still on its way to this checkout."""
    branch, described = record.source.get("branch"), work.from_json(record.source)
    if not branch or not described or branch == history.head.branch:
        return False
    if branch in work.trunk_names(history.ws.project):
        return presence(history.ws, described._replace(is_committed=True)) != "here"
    return presence(history.ws, described) in ("elsewhere", "unasked")


def pending_ending(ws: Workspace, record: Record) -> tuple[str, bool]:
    """For a memory that is in force only here: a remark, and whether a person should decide."""
    ending = record.endings[-1]
    action = f"superseded by {ending['by']}" if ending.get("by") else "retired"
    place = f"branch {ending['branch']}" if ending.get("branch") else "another commit"
    found = {view.presence_of(ws, each) for each in record.endings}
    if "unknown" in found or "unasked" in found:
        return f"{action} on {place}, which may not be merged here", "unknown" in found
    if "absent" in found:
        return f"{action} on {place}, whose work was not found here", True
    return f"{action} on {place}, which is not merged here", False
