import pytest

from tests.support import respond


@pytest.fixture
def hook(repo):
    """Answers an event in this process, and returns what is meant for the model."""

    def run(event, **payload):
        answer = respond(event, {"session_id": "one", "cwd": str(repo), **payload})
        assert not (repo / ".git/pm/hook-fault.txt").exists()
        return answer.get("hookSpecificOutput", {})

    return run
