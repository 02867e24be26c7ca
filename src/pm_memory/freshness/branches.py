"""What to say of a memory that was saved, revised, superseded or retired on another branch."""

from contextlib import suppress

from pm_memory.freshness import imported
from pm_memory.freshness.history import History, revisions
from pm_memory.git import GitError, refs
from pm_memory.model import Json, Record
from pm_memory.store.branches import sources, view, work
from pm_memory.store.branches.presence import Presence, presence
from pm_memory.store.workspace import Workspace

# What follows the name of a branch whose work is not here.
_WORDS: dict[Presence, str] = {
    "reverted": "whose work was reverted",
    "unknown": "which may not be merged here",
    "unasked": "which may not be merged here",
    "absent": "whose work was not found here",
    "elsewhere": "which is not merged here",
}


def work_of_a_save(ws: Workspace, files: list[str], *, supersedes: bool) -> Json | None:
    """Kept with a memory, so that its label goes once the branch is merged, in any clone."""
    checkout = work.Checkout.of(ws) if ws.caller.allow_slow_work else None
    if not checkout:
        return None
    with suppress(GitError):
        described = checkout.work(files, any_uncommitted=supersedes)
        return {**described.as_json(), "supersedes": supersedes}
    return None


def unmerged(history: History, record: Record, *, is_outdated: bool) -> Presence | None:
    """Why this checkout lacks the work of the branch that a memory was saved on, if it does."""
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
    if branch in refs.trunk_names(ws.project):
        # The trunk's memories are everyone's. That it is ahead only explains a difference.
        if not is_outdated:
            return None
        found = presence(ws, described._replace(is_committed=True))
        return None if found in ("here", "unasked") else "elsewhere"
    found = presence(ws, described)
    if found in ("elsewhere", "absent"):
        return "elsewhere"
    # Beside the memory that it replaces, it needs its label even when nothing can be told.
    is_rival = isinstance(noted, dict) and noted.get("supersedes") is True
    return found if found == "reverted" or (is_rival and found != "here") else None


def saved_on(record: Record, found: Presence) -> str:
    return f"saved on branch {record.source['branch']}, {_WORDS[found]}"


def before_unmerged_revisions(
    history: History, record: Record, *, is_outdated: bool
) -> Record | None:
    """The memory as it was before a branch revised it, if that branch's work is not here."""
    newest, *earlier = revisions(history.ws, record) or [record]
    if not earlier or not unmerged(history, newest, is_outdated=is_outdated):
        return None
    for revision in earlier:
        if not unmerged(history, revision, is_outdated=is_outdated):
            return revision
    return None


def has_not_arrived(history: History, record: Record) -> bool:
    """Whether a rule was imported from work that is still on its way to this checkout."""
    if not imported.was_ever_said_here(history, record):
        return True
    branch, described = record.source.get("branch"), work.from_json(record.source)
    if not branch or not described or branch == history.head.branch:
        return False
    if branch in refs.trunk_names(history.ws.project):
        return presence(history.ws, described._replace(is_committed=True)) != "here"
    return presence(history.ws, described) in ("elsewhere", "unasked")


def pending_ending(ws: Workspace, record: Record) -> tuple[str, bool]:
    """For a memory that is in force only here: a remark, and whether a person should decide."""
    ending = record.endings[-1]
    action = f"superseded by {ending['by']}" if ending.get("by") else "retired"
    place = f"branch {ending['branch']}" if ending.get("branch") else "another commit"
    found = {view.presence_of(ws, each) for each in record.endings}
    words = next(_WORDS[each] for each in _WORDS if each in found or each == "elsewhere")
    return f"{action} on {place}, {words}", not found.isdisjoint(("reverted", "unknown", "absent"))
