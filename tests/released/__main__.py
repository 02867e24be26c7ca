"""`python -m tests.released` adds what is new to the snapshots. It never removes or replaces."""

import os
import tempfile
from pathlib import Path

from tests.released import release, replies, stores
from tests.released.surface import SNAPSHOT, documented, surface

released = SNAPSHOT.read_text().splitlines() if SNAPSHOT.exists() else []
SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted({*released, *documented(surface())})))
if not stores.CURRENT.exists():
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, ".gitconfig").write_text("[user]\nname = tester\nemail = t@example.test\n")
        os.environ |= {"HOME": scratch, "PM_HOME": f"{scratch}/home", "PM_EMBEDDINGS": "0"}
        stores.record(Path(scratch).resolve())
if not replies.SNAPSHOT.exists():  # delete it after a release, or to record a longer script
    with tempfile.TemporaryDirectory() as code, tempfile.TemporaryDirectory() as work:
        lines = replies.observe(work, release.unpack(code).environment())
        replies.SNAPSHOT.write_text("".join(f"{line}\n" for line in lines))
