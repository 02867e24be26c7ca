"""Running a module of pm as a child process that ends when its parent does."""

import os
import subprocess
import sys


def start(module: str, *args: str) -> "subprocess.Popen[bytes]":
    """The child should exit when its standard input ends, which happens even if we are killed."""
    # It imports exactly what we do: -P keeps the working folder out.
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    env.setdefault("OPENBLAS_NUM_THREADS", "1")
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *args],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def stop(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    child.communicate()
