"""Whether a saved command still runs what it ran when it was verified."""

from contextlib import suppress

from pm_memory.freshness import scripts
from pm_memory.freshness.findings import Finding
from pm_memory.freshness.history import UNCOMMITTED, History, where
from pm_memory.git import GitError
from pm_memory.model import Record
from pm_memory.store.workspace import Workspace


def findings(history: History, record: Record) -> list[Finding]:
    exit_code = record.content.get("exitCode")
    if exit_code:
        return [Finding("stale", f"it failed when last run (exit code {exit_code})")]
    found = []
    for position, script in enumerate(record.anchors.get("scripts", ())):
        file, _, name = script.partition("#")
        now = scripts.current_hash(history.root, script)
        if now is None:
            reason = f"{file} no longer has `{name}`" if name else f"{file} is gone"
            found.append(Finding("stale", reason))
        elif exit_code == 0 and _hash_when_verified(history, record, position) not in (None, now):
            subject = f"`{name}` in {file}" if name else file
            cause = _cause(history, script, now, record.anchors.get("commit"))
            found.append(Finding("changed", f"{subject} changed{cause} after this last passed"))
    return found


def has_new_recipe(ws: Workspace, record: Record) -> bool:
    """Whether a pass now would be of another recipe than the one that it was verified with."""
    history = History(ws)
    for position, script in enumerate(record.anchors.get("scripts", ())):
        now = scripts.current_hash(history.root, script)
        if now and _hash_when_verified(history, record, position) not in (None, now):
            return True
    return False


def _hash_when_verified(history: History, record: Record, position: int) -> str | None:
    recipes = record.anchors.get("recipes")
    if isinstance(recipes, list):
        return str(recipes[position]) if position < len(recipes) else None
    # The first release noted no hash, so it comes from the commit of that save.
    commit, script = record.anchors.get("commit"), record.anchors["scripts"][position]
    file = script.partition("#")[0]

    def at_commit() -> str | None:
        if not commit or not history.has_commit(commit):
            return None
        source = history.files_at(commit, [file]).get(file)
        return None if source is None else scripts.hash_in(source, script)

    with suppress(GitError):
        return history.remembered(["recipe", script, commit], at_commit) if commit else None
    return None


def _cause(history: History, script: str, now: str, since: str | None) -> str:
    file = script.partition("#")[0]

    def find() -> str | None:
        committed = history.files_at("HEAD", [file]).get(file, b"")
        if scripts.hash_in(committed, script) != now:
            return UNCOMMITTED
        edits = history.edits(file, since)
        blobs = history.blobs(edit.old_blob for edit in edits)
        for edit in edits:
            if scripts.hash_in(blobs.get(edit.old_blob, b""), script) != now:
                return history.describe(edit.commit)
        return None

    cause = None
    with suppress(GitError):
        if history.head.commit:
            cause = history.remembered(["recipe changed", script, now, since], find)
    return where(cause)
