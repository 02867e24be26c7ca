"""Writing to a store: one durable transaction, with its line in the mirror."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pm_memory import git
from pm_memory.errors import PmError
from pm_memory.model import Json
from pm_memory.store import approval, mirror, oplog, recovery, requests
from pm_memory.store.cleaner import Cleaner
from pm_memory.store.db import Database
from pm_memory.store.log.ops import PURGE, Op, dumps
from pm_memory.store.log_writer import Writer
from pm_memory.store.workspace import Workspace

__all__ = ["Cleaner", "Writer", "require_writable", "writing"]


@contextmanager
def writing(ws: Workspace, db: Database, clean: Cleaner | None = None) -> Iterator[Writer]:
    """One durable transaction on a store, on behalf of the workspace's caller."""
    require_writable(ws)
    source: Json = {
        "kind": ws.caller.kind,
        "caller": ws.caller.client,
        "session": ws.caller.session,
    }
    if db is ws.store:  # a global memory belongs to no branch
        ws.project.require_git_folder()
        source |= git.head(ws.project)._asdict()
    author = git.author(ws.project.root)
    writer = Writer(db, clean or Cleaner(), author, source)
    appended_at = None
    try:
        with ws.writable(db, writer.added):
            recovery.reconcile(db, allow_slow_work=ws.caller.allow_slow_work)
            last_request = requests.last_row(db)
            yield writer
            if not ws.caller.is_a_person and (writer.changed or ws.caller.rehearses):
                approval.require(ws, writer)
            if writer.purged:
                from pm_memory.store import purge  # a hook's save needs none of it

                purge.erase_quotations(ws, db, writer.purged)
            entries = oplog.texts_of(db, (op.id for op in writer.added))
            entries += map(dumps, requests.after(db, last_request))
            if entries:
                appended_at = mirror.size(db)
                mirror.append(db, entries)
    except BaseException:
        if appended_at is not None:  # a refused write must not come back with a later restore
            with suppress(Exception), db.transaction():
                mirror.take_back(db, appended_at)
        raise
    if any(map(_may_bring_a_check, writer.added)):
        with suppress(OSError):
            ws.project.command_words.unlink()  # the next hook writes it anew
    if any(op.kind == PURGE for op in writer.added):
        from pm_memory.store import purge

        purge.finish(db, ws.project)
        if db is not ws.store:
            purge.finish(ws.store, ws.project)


def _may_bring_a_check(op: Op) -> bool:
    """Or take one's words away. A change of status has no content to tell by."""
    content = (op.payload or {}).get("content")
    return not isinstance(content, dict) or "check" in content


def require_writable(ws: Workspace) -> None:
    if ws.caller.read_only:
        raise PmError("WRITES_DISABLED", "this server is read-only. Restart it with writes on.")
