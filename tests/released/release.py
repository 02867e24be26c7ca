"""The last release, unpacked from git's history so that it can run beside the current code."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

COMMIT = "f9ae07e"
_ROOT = Path(__file__).parents[2]


class Release(NamedTuple):
    folder: Path

    @property
    def command(self):
        """Starts its `pm`, given `self.environment()`."""
        return [sys.executable, "-m", "pm_memory"]

    def environment(self):
        return {**os.environ, "PYTHONPATH": str(self.folder / "src")}

    def pm(self, *args, cwd):
        done = subprocess.run(
            [*self.command, *map(str, args)],
            cwd=cwd,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def unpack(folder):
    """None if the history lacks the release, as that of a shallow clone does."""
    archive = ["git", "archive", COMMIT, "src", "templates"]
    done = subprocess.run(archive, cwd=_ROOT, capture_output=True)
    if done.returncode != 0:
        return None
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as files:
        files.extractall(folder, filter="data")
    return Release(Path(folder))
