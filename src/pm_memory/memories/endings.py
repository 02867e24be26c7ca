"""How far a supersession or a retirement reaches: everywhere, or only with its branch's work."""

import json

from pm_memory.freshness import branches
from pm_memory.freshness.history import History
from pm_memory.git import GitError
from pm_memory.model import Json, Record, identity, source_path
from pm_memory.store import memories, state
from pm_memory.store.branches import work
from pm_memory.store.branches.work import Checkout, Work, presence
from pm_memory.store.db import Database
from pm_memory.store.log.fold import ON_BRANCHES, payload
from pm_memory.store.workspace import Workspace

_MAX_ENDINGS = 10


def reach(ws: Workspace, old: Record, successor: Record | None = None) -> Json:
    """What to add to the registers that end `old`. Nothing, if that holds everywhere at once.

    An agent's word holds only with its branch. A person's holds everywhere, unless the successor
    or `old` is about code that the branch has changed.
    """
    if not ws.caller.is_a_person:
        return _limited(ws, old, successor, only_with_code=False)
    return _limited(ws, old, successor, only_with_code=True) if successor else {}


def reach_of_import(ws: Workspace, old: Record, successor: Record | None = None) -> Json:
    """The same for an import, which ends a memory because of what a file says."""
    history = History(ws)
    link = branches.link_of(history, old)
    if link and branches.is_dropped(history, old):
        return _limited(ws, old, successor, only_with_code=False, link=link.as_json())
    if link and not successor:
        return {}  # the file says it as before, and only the way of splitting it has changed
    return _limited(ws, old, successor, only_with_code=True)


def notes(ended: Record) -> list[str]:
    """What to tell whoever has just ended a memory."""
    if not ended.endings:
        return []
    return [
        f"{ended.id} stays in force on other branches until this one is merged "
        f"(the user can run `pm edit {ended.id} --everywhere`)"
    ]


def retired_elsewhere(db: Database, content: Json, visibility: str) -> str | None:
    """The id of the same memory, if it was retired on a branch and is still in force here.

    A retired memory gives up its key, so saving it again here would make a second one.
    """
    key = identity(content, visibility)
    # The `+` keeps SQLite on the few with this status, and off the index of all of one type.
    clause = f"WHERE m.status = '{memories.ENDED_ON_A_BRANCH}' AND +m.type = ?"
    query = f"SELECT id, {memories.CONTENT} FROM memories m {clause}"
    for id, stored in db.execute(query, (content["type"],)):
        if identity(json.loads(stored), visibility) == key:
            record = memories.get(db, id)
            if record and record.status == "current" and record.visibility == visibility:
                return record.id
    return None


def _limited(
    ws: Workspace,
    old: Record,
    successor: Record | None,
    *,
    only_with_code: bool,
    link: Json | None = None,
) -> Json:
    is_in_force_somewhere = old.status == "current" or bool(old.endings)
    checkout = Checkout.of(ws) if is_in_force_somewhere and old.visibility != "global" else None
    if not checkout or _was_made_on(ws, old, checkout):
        return {}
    about = _files(old) + (_files(successor) if successor else [])
    try:
        if only_with_code and not checkout.changes_any(about):
            return {}
        described = checkout.work([] if link else about, any_uncommitted=not link)
    except GitError:  # without git's word, the careful choice is to leave other checkouts alone
        described = Work(checkout.branch, checkout.commit)
    ending = described.as_json()
    if successor:
        ending["by"] = successor.id
    if link:
        ending["link"] = link
    return {ON_BRANCHES: [*old.endings, ending][-_MAX_ENDINGS:]}


def _was_made_on(ws: Workspace, old: Record, checkout: Checkout) -> bool:
    """What a branch both made and ended was never another checkout's rule."""
    item = state.load(ws.store, old.id)
    if not item or not checkout.branch or not checkout.trunk_tips or source_path(old.source):
        return False  # an imported rule may have been in the trunk's file long before
    first = payload(item.first)
    if first.get("source", {}).get("branch") != checkout.branch:
        return False
    # A long-lived branch, or a name that is used again, may have been merged since.
    made = work.from_json(first.get("anchors", {}).get("work")) or work.from_json(first["source"])
    return made is not None and presence(ws, made, checkout.trunk_tips[0]) != "here"


def _files(record: Record) -> list[str]:
    is_imported = record.source.get("kind") == "import" and "path" in record.source
    return [*record.files, record.source["path"]] if is_imported else record.files
