"""For a client that announces a compaction, but not the new context that follows it."""

import os
import zlib
from contextlib import suppress

from pm_memory.base.project import Project
from pm_memory.clients.events import Event, ToolCall


def missed_start(project: Project, event: Event) -> Event | None:
    """The start to handle first, if this is the first chance since a compaction to add context."""
    if event.agent:
        return None
    marker = project.private_dir / "compacted" / str(zlib.crc32(event.session.encode()))
    if event.moment == "before_compaction":
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        return None
    # Before a tool, a refusal would take the pack's place.
    if event.moment not in ("prompt", "after_tool") or not event.takes_context:
        return None
    try:
        os.unlink(marker)  # of parallel hooks, only one succeeds
    except OSError:
        return None
    return event._replace(moment="start", cause="compact", prompt="", tool=ToolCall("other"))
