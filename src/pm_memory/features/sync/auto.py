"""Automatic sync. A hook only starts it, so this module loads next to nothing."""

import os
import sys
import time
from typing import Any

from pm_memory.base import faults
from pm_memory.base.project import find_project
from pm_memory.errors import PmError, describe_fault
from pm_memory.store.workspace import Workspace

_QUIET_SECONDS = 60
_FAILED = "automatic sync failed. "


def start(ws: Workspace) -> None:
    """Start a detached sync, unless one started in the last minute and nothing was saved since."""
    if not ws.settings.get("sync.remote"):
        return  # a person makes the first sync, and reads what it sends
    stamp = ws.project.private_dir / "sync-started"
    query = "SELECT seq FROM ops WHERE visibility = 'team' ORDER BY seq DESC LIMIT 1"
    try:
        newest = str(ws.store.value(query))
        recent = stamp.exists() and abs(time.time() - stamp.stat().st_mtime) < _QUIET_SECONDS
        if recent and stamp.read_bytes() == newest.encode():
            return
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.write_bytes(newest.encode())
        _spawn(ws)
    except OSError as error:
        faults.note(ws.project, f"{_FAILED}It could not start: {error.strerror}.")


def _spawn(ws: Workspace) -> None:
    import subprocess

    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {
            "creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        }
    # -P keeps the repository off the import path. Claude Code waits for any pipe left open.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "pm_memory", "sync", "--background"],
        cwd=ws.project.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **detached,
    )
    process.returncode = 0  # nobody waits for it, and Popen would warn about that


def run() -> None:
    """The detached process. It has no terminal, so a failure is left for the next hook to tell."""
    from pm_memory.features.sync.exchange import sync
    from pm_memory.store.db import coded_errors

    if hasattr(os, "nice"):
        os.nice(5)
    project = find_project()
    try:
        with coded_errors(), Workspace.open(source="hook") as ws:
            # It waits its turn: a sync under way may have missed the save that started this one.
            damaged = sync(ws).damaged
    except PmError as error:
        if error.code != "SYNC_BUSY":
            faults.note(project, f"{_FAILED}{error}")
    except Exception as error:
        faults.note(project, f"{_FAILED}INTERNAL_ERROR: {describe_fault(error)}. Run `pm sync`.")
    else:
        if damaged:
            faults.note(project, f"{_FAILED}The remote has damaged segments. Run `pm sync`.")
        else:
            clear_fault(ws)


def clear_fault(ws: Workspace) -> None:
    if faults.last(ws.project).startswith(_FAILED):
        faults.clear(ws.project)
