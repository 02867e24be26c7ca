"""An automatic sync's own process. It has no terminal, so the next hook reports a failure."""

import os

from pm_memory.base import faults
from pm_memory.base.project import find_project
from pm_memory.errors import PmError, describe_fault
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.sync.auto import FAILED, clear_fault
from pm_memory.sync.exchange import Options, sync


def run() -> None:
    if hasattr(os, "nice"):
        os.nice(5)
    project = find_project()
    try:
        with coded_errors(), Workspace.open(source="hook") as ws:
            # It waits its turn: a sync under way may have missed the save that started this one.
            report = sync(ws, options=Options(automatic=True))
    except PmError as error:
        if error.code != "SYNC_BUSY":
            faults.note(project, f"{FAILED}{error}")
    except Exception as error:
        faults.note(project, f"{FAILED}INTERNAL_ERROR: {describe_fault(error)}. Run `pm sync`.")
    else:
        if report.leak:
            faults.note(project, report.leak)
        elif report.damaged:
            faults.note(project, f"{FAILED}The remote has damaged segments. Run `pm sync`.")
        else:
            clear_fault(ws)
