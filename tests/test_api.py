"""The Python API, and the example in its page."""

import re

import pytest

from pm_memory import Memory, PmError
from tests.support import ROOT


def test_save_search_and_context(repo):
    with Memory.open(repo) as memory:
        assert memory.context("jobs").text == ""
        old = memory.save("decision", "Jobs run on Celery.", title="Celery", files="app.py")
        new = memory.save("decision", "Jobs run on Dramatiq.", title="Queue", supersedes=old.id)
        assert [(entry.id, entry.confident) for entry in memory.search("jobs")] == [(new.id, True)]
        assert {entry.status for entry in memory.search("jobs", history=True)} == {
            "current",
            "superseded",
        }
        assert "Dramatiq" in memory.context("dramatiq jobs").text


def test_faults_have_codes(repo):
    with Memory.open(read_only=True) as memory, pytest.raises(PmError) as error:
        memory.save("fact", "x")
    assert error.value.code == "WRITES_DISABLED"


def test_the_documented_example_runs(repo, capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/tools.md").read_text(), re.S)[1])
    assert "Use Dramatiq" in capsys.readouterr().out
