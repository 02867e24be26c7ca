"""Running a module of pm as a child process.

Such a child exits when its standard input ends, which happens even if its parent is killed.
"""

import os
import subprocess
import sys

NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def command(module: str, *args: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *args]  # -P keeps the working folder off the path


def environment() -> dict[str, str]:
    """In which the child imports exactly what this process does."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def prepare() -> None:
    """Called first in the child."""
    if os.name == "nt":  # there, a first import of NumPy hangs while a thread reads standard input
        import numpy  # noqa: F401
