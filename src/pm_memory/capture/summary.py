"""One private summary for each conversation that changed files or was compacted."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from pm_memory import git
from pm_memory.base.files import is_inside
from pm_memory.capture import handover, prompts, work_log
from pm_memory.capture.work_log import Action, Tally, require_free, save_from_hook
from pm_memory.clients.base import Transcript
from pm_memory.clients.events import Event
from pm_memory.memories import last_conversation
from pm_memory.memory_types import TASK_SUMMARY
from pm_memory.model import PROJECT_SCOPE, Json, Record, clip, identity
from pm_memory.store import memories, oplog, state
from pm_memory.store.log import timestamp
from pm_memory.store.workspace import Workspace

_MAX_FILES, _MAX_COMMANDS, _MAX_CHANGED = 50, 10, 1000
_MAX_TITLE, _MAX_OUTCOME = 120, 500
_MAX_READ = 20_000  # characters from each end of the agent's last message
_RECENT_SAVES = 50
_CUT_OFF = "a turn did not finish"

Done = dict[Action, Tally]


def stop(ws: Workspace, event: Event) -> None:
    prompts.hear_asides(ws, event)
    if event.session and ws.settings.get("hooks.summary"):
        _end_turn(ws, event)
        work_log.forget(ws, event.session, "cut off")
    # No client reliably says when a conversation ends, so each turn is imported as it ends.
    if ws.settings.get("transcripts.auto") and os.path.isfile(event.transcript):
        from pm_memory.transcripts.ingest import import_one

        import_one(ws, Transcript(event.client, Path(event.transcript), event.cwd))


def end_unfinished_turns(ws: Workspace) -> None:
    """A usage limit, an error or a closed terminal ends a turn, and no hook is told."""
    for event in work_log.unfinished_turns(ws, time.time() - last_conversation.KEPT_DAYS * 86400):
        theirs = ws.lent_to(ws.caller._replace(client=event.client, session=event.session))
        prompts.hear_asides(theirs, event)
        _end_turn(theirs, event, is_cut_off=True)


def _end_turn(ws: Workspace, event: Event, *, is_cut_off: bool = False) -> None:
    _notice_shell_edits(ws, event)
    done = work_log.tallies(ws, event.session)
    has_edited = done.get("edited", Tally()).is_unsummarised
    if has_edited or "summarised as" in done:
        why = _CUT_OFF if is_cut_off else "a turn ended"
        _summarise(ws, event, done, why, only_if_news=not has_edited and "cut off" not in done)
    else:
        prompts.catch_up(ws, event)  # the page shows what was asked, and learns from its words
    if is_cut_off:
        work_log.note(ws, event.session, "cut off")
    work_log.forget(ws, event.session, "working")


def before_compaction(ws: Workspace, event: Event) -> None:
    if event.session and ws.settings.get("hooks.summary"):
        _summarise(ws, event, work_log.tallies(ws, event.session), "before compaction")


def _notice_shell_edits(ws: Workspace, event: Event) -> None:
    """Files that a shell command changed in this turn fire no hook, so git is asked."""
    done = work_log.tallies(ws, event.session)
    # In a large repository asking takes long, so it waits for a command that plainly writes.
    sign: Action = "wrote through the shell" if git.is_large(ws.project) else "used the shell"
    if not ws.project.git_dir or "prompted" not in done or sign not in done:
        return
    turn_began = done["prompted"].last_at
    if done[sign].last_at < turn_began:
        return
    changed = []
    with suppress(git.GitError):
        changed = git.Repo(ws.project).uncommitted()
    for path in changed[:_MAX_CHANGED]:
        with suppress(OSError):
            is_recent = os.stat(ws.project.root / path).st_mtime > turn_began
            if is_recent and not re.match(r"\.memory/|(.*/)?__pycache__/", path):
                work_log.note(ws, event.session, "edited", path)


def _summarise(
    ws: Workspace, event: Event, done: Done, why: str, *, only_if_news: bool = False
) -> None:
    earlier = _automatic_summary(ws, event.session)
    if not earlier and _was_purged(ws, event.session):
        return  # a new one would quote the same request
    prompts.catch_up(ws, event)
    own = _agents_own_summary(ws, event, done)
    if own:
        if earlier and earlier.status == "current":
            _retire(ws, earlier)
        work_log.note(ws, event.session, "summarised as", own.id)
    elif not only_if_news or _has_news(ws, event, done):
        saved = _save(ws, event, done, earlier, why)
        if saved:
            work_log.note(ws, event.session, "summarised as", saved.id)
    work_log.mark_summarised(ws, event.session)


def _automatic_summary(ws: Workspace, session: str) -> Record | None:
    content = {"type": TASK_SUMMARY.name, "conversation": session, "scopes": [PROJECT_SCOPE]}
    id = state.owner(ws.store, "memory", "private", identity(content, "private"))
    if not id:
        return None
    return memories.get(ws.store, id)


def _was_purged(ws: Workspace, session: str) -> bool:
    ids = work_log.subjects(ws, session, "summarised as", _RECENT_SAVES)
    return any(oplog.is_purged(ws.store, id) for id in ids)


def _retire(ws: Workspace, record: Record) -> None:
    require_free(ws)
    from pm_memory.memories.update import update

    update(ws, record.id, "retire")


def _agents_own_summary(ws: Workspace, event: Event, done: Done) -> Record | None:
    """A server may not know the conversation's id, or may still have the one before `/clear`."""
    summaries = memories.of_type(ws.store, TASK_SUMMARY.name, _RECENT_SAVES)
    began = timestamp(work_log.began_at(done))
    branch = git.head(ws.project).branch
    for record in summaries:
        sessions = {record.source.get("session"), record.source.get("claimedSession")} - {None}
        if record.is_automatic:
            continue
        if event.session in sessions:
            return record
        is_from_here = record.source.get("branch") == branch
        if record.updated_at >= began and record.source.get("kind") == "agent" and is_from_here:
            owner = work_log.session_summarised_as(ws, record.id)
            is_free = owner in (None, event.session)
            if is_free and (not sessions or _transcript_shows_a_save(event)):
                return record
    return None


def _transcript_shows_a_save(event: Event) -> bool:
    call = re.compile(rb'"name": ?"\w*save_task_summary", ?"(?:input|arguments)"')
    with suppress(OSError, ValueError), open(event.transcript, "rb") as file:
        return any(call.search(line) for line in file)
    return False


def _has_news(ws: Workspace, event: Event, done: Done) -> bool:
    """Whether a turn that changed no file asked for something, or said what is left."""
    if prompts.requests_of(ws, event.session, since=done["summarised as"].last_at):
        return True
    return bool(handover.read_progress(event.last_message[-_MAX_READ:]).left)


def _save(
    ws: Workspace, event: Event, done: Done, earlier: Record | None, why: str
) -> Record | None:
    root = ws.project.root
    edited = work_log.subjects(ws, event.session, "edited", _MAX_FILES)
    files = sorted(file for file in edited if is_inside(root, root / file))
    asked = prompts.requests_of(ws, event.session)
    if not (files or asked):
        return None
    require_free(ws)
    if prompts.opens_by_resuming(ws, event.session):
        asked = prompts.after_earlier(_resumed_requests(ws, event.session, earlier), asked)
    ran = map(ws.find, work_log.subjects(ws, event.session, "ran", _MAX_COMMANDS))
    has_edited = done.get("edited", Tally()).is_unsummarised
    progress = _progress(event.last_message, earlier, has_edited=has_edited)
    if why == _CUT_OFF:
        progress = handover.UNFINISHED
    fields = {
        "conversation": event.session,
        "files": files,
        "commandsRun": sorted(record.content["command"] for record in ran if record),
        **_described(asked, files, progress, earlier),
    }
    source = {"why": why, "worktree": git.worktree_name(ws.project)}
    return save_from_hook(ws, TASK_SUMMARY.name, fields, "private", source)


def _resumed_requests(ws: Workspace, session: str, earlier: Record | None) -> list[str]:
    """What was asked in the conversation that this one carries on. Nothing, if that was purged."""
    told = work_log.subjects(ws, session, "resumed", _RECENT_SAVES)
    if earlier and earlier.id in told:  # after a compaction it is told its own summary
        told.remove(earlier.id)
    record = None
    if told:
        record = memories.get(ws.store, told[0])
    elif not earlier and not last_conversation.is_merged(ws):
        record = last_conversation.find(ws)
    if not record:
        return []
    work_log.note(ws, session, "resumed", record.id)
    asked = handover.requests_in(record.summary)
    if record.is_automatic and not asked:
        return []  # its title only names files
    return [record.title, *(text for text in asked[1:] if text not in record.title)]


def _progress(said: str, earlier: Record | None, *, has_edited: bool) -> handover.Progress:
    from pm_memory.store.cleaner import Cleaner

    # Redacted before it is cut to size: half of a secret would no longer be recognised.
    said = Cleaner(bulk=True)(said[: 2 * _MAX_READ])
    progress = handover.read_progress(said)
    if earlier and earlier.source.get("why") != _CUT_OFF and not (has_edited and said):
        before = handover.read_progress(earlier.content.get("outcome", ""))
        progress = handover.Progress(before.done or progress.done, progress.left or before.left)
    return progress


def _described(
    asked: list[str], files: list[str], progress: handover.Progress, earlier: Record | None
) -> Json:
    outcome = clip(progress.done, _MAX_OUTCOME)
    if progress.left:
        outcome += f"\nLeft: {clip(progress.left, _MAX_OUTCOME)}"
    changed = "No files were changed."
    if files:
        changed = f"Changed {clip(', '.join(files), 200)}."
    title = changed
    if asked:
        title = clip(asked[0], _MAX_TITLE)
    elif earlier:
        title = earlier.title
    summary = "\n".join(handover.lines(asked, progress)) or changed
    return {"title": title, "summary": summary, "outcome": outcome}
