import pytest

from tests.support import opened


@pytest.fixture
def agent(repo, monkeypatch):
    """An agent whose person approves of everything."""
    monkeypatch.setattr("pm_memory.store.writer._ANSWER_SECONDS", float("inf"))
    with opened(repo, "agent") as workspace:
        yield workspace
