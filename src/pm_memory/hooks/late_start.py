"""For a client that cannot be given the pack when its context begins.

Some send no start after a compaction, and Gemini CLI's start is not safe to answer. The start is
noted in a small file, and handled at the next event that takes context.
"""

import time
import zlib
from contextlib import suppress
from pathlib import Path

from pm_memory.base.project import Project
from pm_memory.clients.base import START_CAUSES
from pm_memory.clients.events import Event, StartCause, ToolCall

_KEPT_SECONDS = 7 * 86400


def start_to_handle_first(project: Project, event: Event) -> Event | None:
    if event.agent:
        return None
    note = project.private_dir / "late-starts" / str(zlib.crc32(event.session.encode()))
    with suppress(OSError):
        if event.moment == "before_compaction":
            _write(note, "compact")
        elif event.moment == "start" and not event.takes_context:
            _write(note, event.cause)
        elif event.moment == "start":
            note.unlink()
        # Before a tool, a refusal would take the pack's place.
        elif event.moment in ("prompt", "after_tool") and event.takes_context:
            cause = START_CAUSES.get(note.read_text("ascii", "replace"), "startup")
            note.unlink()  # of parallel hooks, only one succeeds
            return event._replace(moment="start", cause=cause, prompt="", tool=ToolCall("other"))
    return None


def _write(note: Path, cause: StartCause) -> None:
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(cause, "ascii")
    for other in note.parent.iterdir():  # of conversations that never went on
        if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
            other.unlink()
