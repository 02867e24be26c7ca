"""Much indexing, done for a server by a child process of low priority.

In the server's own process it would hold the GIL, and every call would wait for it.
"""

import os
import subprocess
import sys
import threading
from contextlib import AbstractContextManager

from pm_memory.base import children
from pm_memory.base.file_lock import file_lock
from pm_memory.base.project import Project
from pm_memory.search import indexing
from pm_memory.store.workspace import Workspace


def start(project: Project) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        children.command(__name__, str(project.root)),
        env=children.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        creationflags=children.NO_WINDOW,
    )


def take_turn(project: Project) -> AbstractContextManager[bool]:
    """Of all a project's servers, one at a time runs such a child. Says whether it is our turn."""
    return file_lock(project.private_dir / "index.lock", 0)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)  # each batch is a transaction, so the next one goes on from there


def _main(root: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # not the lowest: on a busy machine it would hold its locks for seconds
    children.prepare()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with Workspace.open(root, source="cli") as ws:
        indexing.update_all(ws, threads=1)


if __name__ == "__main__":
    _main(sys.argv[1])
