"""Starting a command of pm that outlives its caller, as a hook must for anything slow."""

import sys
from typing import Any

from pm_memory.base.project import Project


def start_pm(project: Project, *args: str) -> None:
    import subprocess

    options: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        options = {"creationflags": flags}
    # -P keeps the repository off the import path. Claude Code waits for any pipe left open.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "pm_memory", *args],
        cwd=project.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **options,
    )
    process.returncode = 0  # nobody waits for it, and Popen would warn about that
