"""One private summary for each conversation that changed files or was compacted."""

import json
import os
import re
from contextlib import suppress
from itertools import islice

from pm_memory.base import git
from pm_memory.base.memory import PROJECT_SCOPE, Json, Record, clip, identity
from pm_memory.clients.events import Event
from pm_memory.core.capture import work_log
from pm_memory.core.capture.saving import capture, require_free
from pm_memory.store import memories, oplog, state
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace

_MAX_FILES, _MAX_COMMANDS = 50, 10
_MAX_READ = 20_000  # characters of a message that are redacted before it is cut to size
_OWN_SAVE = re.compile(rb'"name": ?"mcp__\w*pm__save_task_summary", ?"input"')


def stop(ws: Workspace, event: Event) -> None:
    if ws.settings.get("hooks.summary"):
        _notice_shell_edits(ws, event)
        query = "SELECT 1 FROM activity WHERE session = ? AND what = 'edited' AND NOT summarised"
        if local(ws).value(query, event.session):
            _summarise(ws, event, "a turn changed files")


def before_compaction(ws: Workspace, event: Event) -> None:
    if ws.settings.get("hooks.summary"):
        _summarise(ws, event, "before compaction")


def _notice_shell_edits(ws: Workspace, event: Event) -> None:
    """Files that a shell command changed in this turn fire no hook, so git is asked."""
    query = "SELECT what, at FROM activity WHERE session = ? AND subject = ''"
    times = dict(local(ws).execute(query, (event.session,)).fetchall())
    if not ws.project.git_dir or times.get("used the shell", 0) < times.get("prompted", 1e99):
        return
    changed = git.ask(ws.project.root, "ls-files", "-z", "-m", "-o", "--exclude-standard") or ""
    for path in filter(None, changed.split("\0")[:1000]):
        with suppress(OSError):
            recent = os.stat(ws.project.root / path).st_mtime > times["prompted"]
            if recent and not re.match(r"\.memory/|(.*/)?__pycache__/", path):
                work_log.note(ws, event.session, "edited", path)


def _summarise(ws: Workspace, event: Event, why: str) -> None:
    def done(what: str, limit: int) -> list[str]:
        query = (
            "SELECT subject FROM activity WHERE session = ? AND what = ? ORDER BY at DESC LIMIT ?"
        )
        return local(ws).column(query, event.session, what, limit)

    content: Json = {
        "type": "task_summary",
        "conversation": event.session,
        "scopes": [PROJECT_SCOPE],
    }
    earlier = state.owner(ws.store, "memory", "private", identity(content, "private"))
    files, request = sorted(done("edited", _MAX_FILES)), _request(event.transcript)
    # Its summary was purged, and a new one would quote the same request.
    purged = not earlier and any(oplog.is_purged(ws.store, id) for id in done("summarised as", 9))
    if not event.session or purged or not (files or request):
        return
    require_free(ws)
    if _saved_its_own(ws, event):
        if earlier:
            from pm_memory.core.memories.update import update

            update(ws, earlier, "retire")
    else:
        ran = [record for id in done("ran", _MAX_COMMANDS) if (record := ws.find(id))]
        previous = memories.get(ws.store, earlier or "")
        content |= _describe(ws, request, files, ran, event.last_message, previous)
        if saved := capture(ws, content, "private", why):
            work_log.note(ws, event.session, "summarised as", saved.id)
    local(ws).execute("UPDATE activity SET summarised = 1 WHERE session = ?", (event.session,))


def _describe(
    ws: Workspace, request: str, files: list[str], ran: list[Record], said: str, old: Record | None
) -> Json:
    from pm_memory.base.files import is_inside
    from pm_memory.store.writer import Cleaner

    # Redacted before it is cut: half of a secret would no longer be recognised.
    request, said = Cleaner(bulk=True)([request[:_MAX_READ], said[:_MAX_READ]])
    files = [file for file in files if is_inside(ws.project.root, ws.project.root / file)]
    outcome = clip(said, 500) or (old.content.get("outcome", "") if old else "")
    changed = f"Changed {clip(', '.join(files), 200)}." if files else "No files were changed."
    asked = f"Asked: {clip(request, 600)} " if len(request) > 120 else ""
    return {
        "title": clip(request, 120) or (old.title if old else changed),
        "summary": f"{asked}{changed} {clip(outcome, 240)}",
        "files": files,
        "commandsRun": sorted(record.content["command"] for record in ran),
        "outcome": outcome,
    }


def _saved_its_own(ws: Workspace, event: Event) -> bool:
    own = [r for r in memories.of_type(ws.store, "task_summary", 20) if not r.is_automatic]
    if any(event.session in (r.source.get("session"), r.source.get("claimedSession")) for r in own):
        return True
    # After `/clear` the server still has the old conversation's id, so the transcript decides.
    with suppress(OSError, ValueError), open(event.transcript, "rb") as file:
        return bool(own) and any(_OWN_SAVE.search(line) for line in file)
    return False


def _request(transcript: str) -> str:
    """The first thing that the person asked for. Prompts are kept nowhere else unredacted."""
    asked = ""
    with suppress(OSError, ValueError), open(transcript, "rb") as file:
        for line in islice(file, 2000):
            if b'"user"' in line and (text := _typed(line)):
                if len(text.split()) > 2 or not text.isascii():
                    return text
                asked = asked or text  # a greeting, unless nothing longer follows
    return asked


def _typed(line: bytes) -> str:
    from pm_memory.clients.claude_transcripts import words

    with suppress(ValueError, RecursionError):
        if isinstance(row := json.loads(line), dict) and row.get("type") == "user":
            return words(row)
    return ""
