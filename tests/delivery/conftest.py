import pytest

from tests.delivery.talking import Talk, fill_with_shop


@pytest.fixture
def talk(repo):
    return Talk(repo)


@pytest.fixture
def shop(ws):
    """A store of ordinary size, whose memories are about other things."""
    fill_with_shop(ws)
    return ws
