import pytest

from pm_memory.store.workspace import Workspace


@pytest.fixture
def agent(repo):
    with Workspace.open(repo, source="agent") as workspace:
        yield workspace
