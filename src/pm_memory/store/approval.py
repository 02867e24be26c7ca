"""What an agent may not write, or only once its person has been asked.

Only a hook can have the client ask. It rehearses the tool call, notes the question and puts it to
the person. The server then makes a change only if its question has just been noted: had the person
said no, the client would not have made the call.
"""

import time

from pm_memory.errors import PmError, invalid
from pm_memory.store import answers, guards, memories
from pm_memory.store.changes import Change
from pm_memory.store.log.fold import payload
from pm_memory.store.log_writer import Writer
from pm_memory.store.workspace import Workspace

_ANSWER_SECONDS = 3600  # that the person may take


class Rehearsed(Exception):
    """Ends a rehearsal, and with it the transaction. `question` is empty if there is none."""

    def __init__(self, question: str) -> None:
        self.question = question


def require(ws: Workspace, writer: Writer) -> None:
    """Call at the end of an agent's transaction."""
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
    if change.before is None or id not in guards.modes(writer.db):
        return
    if change.ends_it or set(change.before.files) - set(change.after.files):
        raise invalid(
            f"the user has guarded {id}, so only they can end it or narrow its files. "
            f"Ask them to run `pm edit {id} --guard off`."
        )


def _only_confirms(change: Change) -> bool:
    """A confirmation changes a memory's text only to follow files that have moved."""
    return all(payload(op)["action"] == "confirm" for op in change.ops)


def _question(change: Change) -> list[str]:
    verbs = ", ".join(dict.fromkeys(payload(op)["action"] for op in change.ops))
    lead = f"pm: the agent wants to {verbs} the team's {change.headline()}."
    return [lead, *(f"  {line}" for line in change.texts())]


def _fingerprint(change: Change) -> list[str]:
    assert change.before is not None
    return [change.before.revision, (change.successor or change.after).hash]
