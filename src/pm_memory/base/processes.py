"""Running pm in another process, and keeping one that stays open small.

A child exits when its standard input ends, which happens even if its parent is killed.
"""

import os
import sys

from pm_memory.base.project import Project

NO_WINDOW = 0x08000000 if os.name == "nt" else 0  # CREATE_NO_WINDOW: hooks avoid loading subprocess


def command(module: str, *args: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *args]  # -P keeps the working folder off the path


def environment() -> dict[str, str]:
    """In which the child imports exactly what this process does."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def prepare() -> None:
    """Called first in the child."""
    if os.name == "nt":  # there, a first import of NumPy hangs while a thread reads standard input
        import numpy  # noqa: F401


def start_pm(project: Project, *args: str) -> None:
    """Start a command that outlives its caller, as a hook must for anything slow."""
    import subprocess

    process = subprocess.Popen(
        command("pm_memory", *args),
        cwd=project.root,
        stdin=subprocess.DEVNULL,  # Claude Code waits for any pipe left open
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=NO_WINDOW | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    process.returncode = 0  # nobody waits for it, and Popen would warn about that


_M_ARENA_MAX = -8


def share_among_threads() -> None:
    """Each thread would get a heap of its own, which in a server wastes 20 MB."""
    _call("mallopt", _M_ARENA_MAX, 1)


def return_free_pages() -> None:
    _call("malloc_trim", 0)


def _call(name: str, *args: int) -> None:
    if sys.platform != "linux":
        return
    import ctypes

    function = getattr(ctypes.CDLL(None), name, None)  # other C libraries may lack it
    if function:
        function(*args)
