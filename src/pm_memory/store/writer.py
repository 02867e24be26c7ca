"""Writing to a store: one durable transaction, approved if need be, with its line in the mirror."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pm_memory import git
from pm_memory.base.files import size_of
from pm_memory.errors import PmError, invalid
from pm_memory.model import Json
from pm_memory.store import answers, memories, mirror, oplog, purge, recovery
from pm_memory.store.changes import Change
from pm_memory.store.cleaner import Cleaner
from pm_memory.store.db import Database
from pm_memory.store.log import PURGE, Op, dumps, payload
from pm_memory.store.log_writer import Writer
from pm_memory.store.workspace import Workspace

__all__ = ["Cleaner", "Writer", "require_writable", "writing"]
_ANSWER_SECONDS = 3600  # that the person may take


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
            last_request = mirror.last_request(db)
            yield writer
            if not ws.caller.is_a_person and (writer.changed or ws.caller.rehearses):
                _require_approval(ws, writer)
            if writer.purged:
                purge.erase_quotations(ws, ws.stores(), db, writer.purged)
            entries = oplog.texts_of(db, (op.id for op in writer.added))
            entries += map(dumps, mirror.requests_after(db, last_request))
            if entries:
                appended_at = size_of(db.mirror)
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
        for store in dict.fromkeys([db, ws.store]):
            purge.finish(store, ws.project)


def _may_bring_a_check(op: Op) -> bool:
    """Or take one's words away. A change of status has no content to tell by."""
    content = payload(op).get("content")
    return not isinstance(content, dict) or "check" in content


def require_writable(ws: Workspace) -> None:
    if ws.caller.read_only:
        raise PmError("WRITES_DISABLED", "this server is read-only. Restart it with writes on.")


class Rehearsed(Exception):
    """Ends a rehearsal, and with it the transaction. `question` is empty if there is none."""

    def __init__(self, question: str) -> None:
        self.question = question


def _require_approval(ws: Workspace, writer: Writer) -> None:
    """What an agent may not write, or only once its person has been asked.

    Only a hook can have the client ask. It rehearses the tool call, notes the question and puts it
    to the person. The server then makes a change only if its question has just been noted: had the
    person said no, the client would not have made the call.
    """
    made = []
    for id, before in writer.changed.items():
        after = memories.get(writer.db, id)
        ops = [op for op in writer.added if id in op.targets]
        if after:
            made.append(
                Change(before, after, ops, memories.get(writer.db, after.superseded_by or ""))
            )
    for change in made:
        _require_guard_kept(writer, change)
    weighty = [change for change in made if change.needs_approval and not _only_confirms(change)]
    question = "\n".join(line for change in weighty for line in _question(change))
    # The whole text counts, not only what the question has room for.
    asked = ["asked", question, [_fingerprint(change) for change in weighty]]
    if ws.caller.rehearses:
        if weighty:
            answers.keep(ws, asked, time.time())
        raise Rehearsed(question)
    if weighty and abs(time.time() - (answers.recall(ws, asked) or 0)) > _ANSWER_SECONDS:
        id = weighty[0].after.id
        raise PmError(
            "APPROVAL_REQUIRED",
            f"this change to {id} binds the whole team, so it needs the user's approval, and they "
            "could not be asked here. Nothing was changed. Do not try another way: tell them what "
            f"you propose and why. They can make it with `pm edit {id}`, `pm forget` or `pm ui`.",
        )


def _require_guard_kept(writer: Writer, change: Change) -> None:
    """A guard would be worth little if the agent that it stops could take its rule away."""
    id = change.after.id
    if change.before is None or id not in memories.guard_modes(writer.db):
        return
    if change.ends_it or set(change.before.files) - set(change.after.files):
        raise invalid(
            f"the user has guarded {id}, so only they can end it or narrow its files. "
            f"Ask them to run `pm edit {id} --guard off`."
        )


def _only_confirms(change: Change) -> bool:
    """A confirmation changes a memory's text only to follow files that have moved."""
    return all(op.action == "confirm" for op in change.ops)


def _question(change: Change) -> list[str]:
    verbs = ", ".join(dict.fromkeys(op.action for op in change.ops))
    lead = f"pm: the agent wants to {verbs} the team's {change.headline()}."
    return [lead, *(f"  {line}" for line in change.texts())]


def _fingerprint(change: Change) -> list[str]:
    assert change.before is not None
    return [change.before.revision, (change.successor or change.after).hash]
