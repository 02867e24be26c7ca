"""`kill -9` in the middle of an upgrade, and many processes on one store."""

import shutil
import subprocess
import sys
import time

import pytest

from benchmarks import soak
from pm_memory.store import migrations
from tests.support import decide, pm_json

pytestmark = pytest.mark.slow

_UPGRADE = """
import sys
from pathlib import Path
from pm_memory.store import migrations
from pm_memory.store.workspace import Workspace

migrations.SCHEMA = Path(sys.argv[1])
Workspace.open(source="cli").store
"""
_ENDLESS = """
DELETE FROM memories;
CREATE TABLE filler AS
    WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c;
"""


def test_an_upgrade_that_is_killed_leaves_the_store_as_it_was(ws, tmp_path):
    ids = {decide(ws, f"Decision {n}") for n in range(5)}
    ws.close()
    schema = shutil.copytree(migrations.SCHEMA, tmp_path / "schema")
    (step := schema / f"{max(migrations.steps()) + 1}_next.sql").write_text(_ENDLESS)
    journal = ws.store_path.with_name("memory.db-wal")
    with subprocess.Popen([sys.executable, "-c", _UPGRADE, schema]) as upgrade:
        while upgrade.poll() is None and not (journal.exists() and journal.stat().st_size > 1e6):
            time.sleep(0.01)
        upgrade.kill()
    assert upgrade.returncode == -9
    assert {result["id"] for result in pm_json("list")["results"]} == ids
    step.write_text("CREATE TABLE later (n);")
    subprocess.run([sys.executable, "-c", _UPGRADE, schema], check=True)
    assert list(migrations.backups_dir(ws.store_path).glob("format-*.db"))


def test_servers_hooks_and_sync_share_one_store(tmp_path):
    figures = soak.soak(tmp_path, servers=3, seconds=4)
    assert figures["Saves acknowledged"] > 0 and figures["Syncs"] > 0
    assert figures["Saves lost"] == figures["Saves that the teammate lacks"] == 0
    assert figures["Errors"] == "none"
