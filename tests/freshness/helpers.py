from pm_memory.freshness.check import annotate
from tests.support import respond


def freshness(ws, id):
    return annotate(ws, [ws.require(id)])[0].freshness


def hook(repo, event, session="one", **payload):
    """All that an event's answer gives the model."""
    answer = respond(event, {"session_id": session, "cwd": str(repo), **payload})
    assert not (repo / ".git/pm/hook-fault.txt").exists()
    return " ".join(map(str, answer.get("hookSpecificOutput", {}).values()))
