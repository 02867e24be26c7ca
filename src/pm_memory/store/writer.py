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
from pm_memory.store.db import Database, listed
from pm_memory.store.log import PURGE, Op, dumps, payload
from pm_memory.store.log_writer import Writer
from pm_memory.store.workspace import Workspace

__all__ = ["Cleaner", "Writer", "require_writable", "writing"]
_ANSWER_SECONDS = 3600  # that the person may take


@contextmanager
def writing(ws: Workspace, db: Database, clean: Cleaner | None = None) -> Iterator[Writer]:
    """One durable transaction on a store, on behalf of the workspace's caller."""
    require_writable(ws)
    caller = ws.caller
    source: Json = {"kind": caller.kind, "caller": caller.client, "session": caller.session}
    if db is ws.store:  # a global memory belongs to no branch
        ws.project.require_git_folder()
        source |= git.head(ws.project)._asdict()
    writer = Writer(db, clean or Cleaner(), git.author(ws.project.root), source)
    appended_at = None
    try:
        with ws.writable(db, writer.added):
            recovery.reconcile(db, allow_slow_work=caller.allow_slow_work)
            last_request = db.value("SELECT max(rowid) FROM requests") or 0
            yield writer
            if not caller.is_a_person and (writer.changed or caller.rehearses):
                _require_approval(ws, writer)
            if writer.purged:
                purge.erase_quotations(ws, ws.stores(), db, writer.purged)
            added = listed(op.id for op in writer.added)
            entries = list(oplog.as_json_texts(db, oplog.WITH_IDS, added))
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
    weighty, lines, versions = [], [], []
    guarded = memories.guard_modes(writer.db)
    for id, before in writer.changed.items():
        after = memories.get(writer.db, id)
        if not after:
            continue
        ops = [op for op in writer.added if id in op.targets]
        change = Change(before, after, ops, memories.get(writer.db, after.superseded_by or ""))
        # A guard would be worth little if the agent that it stops could take its rule away.
        if after.id in guarded and (change.ends_it or set(before.files) - set(after.files)):
            raise invalid(
                f"the user has guarded {after.id}, so only they can end it or narrow its files. "
                f"Ask them to run `pm edit {after.id} --guard off`."
            )
        # A confirmation changes a memory's text only to follow files that have moved.
        if change.needs_approval and any(op.action != "confirm" for op in ops):
            verbs = ", ".join(dict.fromkeys(op.action for op in ops))
            lines.append(f"pm: the agent wants to {verbs} the team's {change.headline()}.")
            lines += [f"  {line}" for line in change.texts()]
            versions.append([before.revision, (change.successor or after).hash])
            weighty.append(after.id)
    question = "\n".join(lines)
    asked = ["asked", question, versions]  # the whole text counts, not only what the question shows
    if ws.caller.rehearses:
        if weighty:
            answers.keep(ws, asked, time.time())
        raise Rehearsed(question)
    if weighty and abs(time.time() - (answers.recall(ws, asked) or 0)) > _ANSWER_SECONDS:
        id = weighty[0]
        raise PmError(
            "APPROVAL_REQUIRED",
            f"this change to {id} binds the whole team, so it needs the user's approval, and they "
            "could not be asked here. Nothing was changed. Do not try another way: tell them what "
            f"you propose and why. They can make it with `pm edit {id}`, `pm forget` or `pm ui`.",
        )
