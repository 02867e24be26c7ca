"""The commit reasons that real changes would have been given, to be read and labelled.

`python -m benchmarks.reasons CLONE...` draws 20 of each clone's last 300 commits. The subject
stands for the task, and pm sees only the history before it.
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import servers
from pm_memory.delivery import commit_reasons
from pm_memory.git import commits
from pm_memory.store.workspace import Workspace

_RECENT, _DRAWN, _SEED = 300, 20, 5
_CODE = (".c", ".go", ".py", ".ts")


def list_reasons(source: Path, scratch: Path) -> None:
    servers.git(scratch, "clone", "-q", "--shared", "--no-checkout", str(source), "clone")
    (scratch / "clone/.memory").mkdir()
    with Workspace.open(scratch / "clone") as ws:
        recent = commits.log(ws.project, _RECENT)
        random.Random(_SEED).shuffle(recent)
        changed = commits.files_of(ws.project, [commit.id for commit in recent])
        code = {
            id: [file for file in files if file.endswith(_CODE) and "test" not in file]
            for id, files in changed.items()
        }
        for commit in [each for each in recent if 1 <= len(code[each.id]) <= 3][:_DRAWN]:
            servers.git(ws.project.root, "update-ref", "--no-deref", "HEAD", commit.parents[0])
            started = time.perf_counter()
            reasons = commit_reasons.find(ws, code[commit.id], commit.subject)
            print(f"{time.perf_counter() - started:.2f} s", commit.subject)
            for reason in reasons:
                print("   ", reason.entry())


if __name__ == "__main__":
    for clone in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PM_HOME"] = f"{folder}/home"
            list_reasons(Path(clone).absolute(), Path(folder))
