"""Importing each conversation by itself, for a person who has asked for that."""

import os
from pathlib import Path

from pm_memory.clients.events import Event
from pm_memory.store.workspace import Workspace


def at_stop(ws: Workspace, event: Event) -> None:
    """No client reliably says when a conversation ends, so each turn is taken as it ends."""
    if ws.settings.get("transcripts.auto") and os.path.isfile(event.transcript):
        from pm_memory.clients.base import Transcript
        from pm_memory.transcripts.ingest import import_one

        import_one(ws, Transcript(event.client, Path(event.transcript), event.cwd))


def at_start(ws: Workspace, event: Event) -> None:
    """A client may write a conversation's last words after its stop hook has run."""
    is_wanted = ws.settings.get("transcripts.auto") and event.cause == "startup"
    if is_wanted and (ws.project.store_dir / "transcripts.db").exists():
        from pm_memory.base import children

        children.start_pm(ws.project, "transcripts", "import", "--background")
