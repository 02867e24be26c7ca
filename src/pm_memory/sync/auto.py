"""Starting an automatic sync. A hook does this, so the module loads next to nothing."""

import time

from pm_memory.base import faults, processes
from pm_memory.store import oplog
from pm_memory.store.workspace import Workspace

FAILED = "automatic sync failed. "
_QUIET_SECONDS = 60


def start(ws: Workspace) -> None:
    """Start a detached sync, unless one started in the last minute and nothing was saved since."""
    if not ws.settings.get("sync.remote"):
        return  # a person makes the first sync, and reads what it sends
    stamp = ws.project.private_dir / "sync-started"
    try:
        newest = str(oplog.last_team_seq(ws.store)).encode()
        is_recent = stamp.exists() and abs(time.time() - stamp.stat().st_mtime) < _QUIET_SECONDS
        if is_recent and stamp.read_bytes() == newest:
            return
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.write_bytes(newest)
        processes.start_pm(ws.project, "sync", "--background")
    except OSError as error:
        faults.note(ws.project, f"{FAILED}It could not start: {error.strerror}.")


def clear_fault(ws: Workspace) -> None:
    if faults.last(ws.project).startswith(FAILED):
        faults.clear(ws.project)
