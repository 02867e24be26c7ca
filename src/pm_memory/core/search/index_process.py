"""Much indexing, done for a server by a child process of low priority.

In the server's own process it would hold the GIL, and every call would wait for it.
"""

import os
import sys
import threading
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from pm_memory.base import children
from pm_memory.base.file_lock import file_lock
from pm_memory.base.project import Project
from pm_memory.core.search import indexing
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from subprocess import Popen


def start(project: Project) -> "Popen[bytes]":
    return children.start(__name__, str(project.root))


def take_turn(project: Project) -> AbstractContextManager[bool]:
    """Of all a project's servers, one at a time runs such a child. Says whether it is our turn."""
    return file_lock(project.private_dir / "index.lock", 0)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)  # each batch is a transaction, so the next one goes on from there


def _main(root: str) -> None:
    if hasattr(os, "nice"):
        os.nice(19)
    if os.name == "nt":  # there, a first import of NumPy hangs while a thread reads standard input
        import numpy  # noqa: F401
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with Workspace.open(root, source="cli") as ws:
        indexing.update_all(ws, threads=1)


if __name__ == "__main__":
    _main(sys.argv[1])
