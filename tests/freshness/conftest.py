import pytest

from pm_memory.store.workspace import Workspace


@pytest.fixture
def agent(repo, monkeypatch):
    """An agent whose person approves of everything."""
    monkeypatch.setattr("pm_memory.store.writer._ANSWER_SECONDS", float("inf"))
    with Workspace.open(repo, source="agent") as workspace:
        yield workspace
