"""What pm adds to every request in the real Claude Code."""

import json

from tests.claude_harness import needs_claude, run, tool, trust
from tests.support import pm, pm_json


def size(request):
    sent = [request["system"], request["messages"], request["tools"]]
    return len(json.dumps(sent, ensure_ascii=False, separators=(",", ":")).encode()) / 3.5


@needs_claude
def test_tools_block_and_skills_take_at_most_1600_tokens_and_unlisted_arguments_work(repo, home):
    trust(home, repo)
    without = run(repo, ["Hello."], home=home).main[0]
    pm("init", "--no-model")
    save = tool("mcp__pm__save_decision", title="Queue", summary="Dramatiq.", topic="jobs")
    request = run(repo, [save, "Saved."], home=home).main[0]
    assert size(request) - size(without) <= 1600
    assert sum(each["name"].startswith("mcp__pm__") for each in request["tools"]) == 12
    assert [memory["topic"] for memory in pm_json("list")["results"]] == ["jobs"]
