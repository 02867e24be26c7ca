"""A type of memory is one entry in one table."""

import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow

SCRIPT = """
from pathlib import Path
from pm_memory import Memory
from tests.delivery.talking import Talk
from tests.support import call, opened

with Memory.open() as memory:
    memory.save("tip", "Warm the cache.", files=["app.py"])
with opened(Path.cwd()) as ws:
    impact = call(ws, "impact", files=["app.py"]).text
given = [Talk(Path.cwd(), "one").start(), Talk(Path.cwd(), "two").read("app.py"), impact]
print(*("Warm the cache." in text for text in given))
"""


def test_an_added_type_reaches_the_pack_the_file_hook_and_impact(repo, tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "src/pm_memory", tmp_path / "copy/pm_memory")
    table = package / "memory_types.py"
    table.write_text(table.read_text().replace(" FACT,", ' FACT, MemoryType("tip", "Tips"),'))
    monkeypatch.setenv("PYTHONPATH", f"{package.parent}:{ROOT}")
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    assert printed.split() == ["True", "True", "True"]
