"""pm in the real clients. `.ci/real-clients` installs them and runs this."""

import os

import pytest

from pm_memory.base import config
from pm_memory.base.project import find_project
from pm_memory.clients.base import client_named
from pm_memory.install.checks import check_setup
from pm_memory.memories import listings
from pm_memory.store import inbox
from tests.clients import scenario
from tests.clients.real.agents import (
    ASSISTANTS,
    CODING_AGENTS,
    Codex,
    Copilot,
    Gemini,
    Hermes,
    OpenCode,
)
from tests.clients.real.mock_api import tool
from tests.clients.recording import save_recording
from tests.install.helpers import init, install, program
from tests.support import PM, commit, decide, git, pm, write

pytestmark = pytest.mark.real_clients
RECORD = os.environ.get("PM_RECORD_PAYLOADS")  # read now: each test clears pm's variables


def each_of(*agents):
    return pytest.mark.parametrize("agent", agents, indirect=True, ids=lambda agent: agent.name)


@pytest.fixture
def agent(request, repo, home):
    return request.param(repo, home)


@each_of(*CODING_AGENTS)
def test_a_conversation_gets_memory_at_each_moment_and_leaves_what_it_learned(agent, ws, repo):
    scenario.prepare(ws)
    agent.set_up()
    result = agent.run(scenario.PROMPT, scenario.turns(agent))
    if RECORD:
        save_recording(agent)
    expected = [scenario.FOR_PROMPT, scenario.FOR_READ, scenario.FOR_EDIT, scenario.FOR_DENY]
    for turn, memory in enumerate(expected):
        assert memory in result.seen(turn)
        assert turn == 0 or memory not in result.seen(turn - 1)
    assert "save it now" in result.seen(0)
    assert [
        name for name in ("ledger.py", "generated.py", "terms.txt") if (repo / name).exists()
    ] == ["ledger.py"]
    scenario.assert_captured(ws, agent.name)
    assert agent.name in pm("log").stdout


def test_a_decision_saved_in_one_client_arrives_unasked_in_each_of_the_others(repo, home):
    agents = [kind(repo, home) for kind in (*CODING_AGENTS, *ASSISTANTS)]
    for agent in agents:
        agent.set_up()
    subjects = ["queues", "invoices", "thumbnails", "passports", "weather", "parking"]
    titles = {}
    for agent, subject in zip(agents, subjects, strict=False):  # OpenClaw only reads
        titles[agent.name] = f"The {subject} go through {agent.name}"
        agent.run(turns=agent.save(title=titles[agent.name], summary=f"About {subject}."))
    for agent in agents:
        seen = agent.run().seen(0)
        assert {title: seen.count(title) for title in titles.values()} == dict.fromkeys(
            titles.values(), 1
        ), agent.name


@each_of(*CODING_AGENTS)
@pytest.mark.parametrize("script", [None, "echo 'usage: pm' >&2; exit 2"], ids=["missing", "other"])
def test_without_a_working_pm_no_tool_is_refused(agent, script, repo):
    init(repo)
    agent.set_up()
    agent.pm.unlink()
    if script:
        program(agent.pm, script)
    result = agent.run(turns=[agent.create("new.py", "x = 1"), "done"])
    assert result.code == 0 and (repo / "new.py").exists()


@each_of(*ASSISTANTS)
def test_an_assistant_answers_without_a_working_pm(agent):
    agent.set_up()
    [settings] = agent.home.glob(".*/*/pm/pm.json")
    settings.write_text(settings.read_text().replace(PM, "/removed/pm"))
    result = agent.run(turns=["I am here"])
    assert result.code == 0 and "I am here" in result.out


@each_of(*CODING_AGENTS)
def test_read_only_hooks_deliver_and_capture_nothing(agent, ws):
    scenario.prepare(ws)
    before = listings.everything(ws)
    agent.set_up(read_only=True)
    result = agent.run(scenario.PROMPT, scenario.turns(agent))
    assert scenario.FOR_EDIT in result.seen() and "save it now" not in result.seen()
    assert (listings.everything(ws), inbox.read(ws)) == (before, [])


@each_of(*CODING_AGENTS)
@pytest.mark.parametrize("also_in_project", [False, True])
def test_a_persons_own_hooks_answer_once(agent, ws, repo, also_in_project):
    decide(ws, "Queues run on Dramatiq")
    if also_in_project:
        install(repo, agent.name)
    agent.set_up("user")
    assert agent.run().seen(0).count("Queues run on Dramatiq") == 1


@each_of(Copilot)
def test_copilot_works_through_claude_codes_hooks_alone(agent, ws, repo):
    scenario.prepare(ws)
    agent.approve()
    init(repo)
    result = agent.run(scenario.PROMPT, scenario.turns(agent))
    assert scenario.FOR_READ in result.seen(1) and not (repo / "generated.py").exists()
    scenario.assert_captured(ws, "copilot")


@each_of(Codex, Gemini, Copilot)
def test_doctor_names_the_approvals_until_they_are_given(agent, repo):
    def steps():
        checks = check_setup(find_project(repo))
        return [check.fix for check in checks if check.name == agent.name and not check.ok]

    install(repo, agent.name)
    assert "trust the folder" in steps()[0]
    agent.approve()
    assert steps() == []


@each_of(Codex, OpenCode, Copilot)
def test_the_persons_claude_md_is_still_read_with_the_block(agent, repo):
    write(repo, {"CLAUDE.md": "Indent with tabs.\n"})
    for name in ("codex", "cursor", "opencode"):
        install(repo, name)
    agent.set_up()
    seen = agent.run().seen(0)
    assert "Indent with tabs." in seen and seen.count("Code outranks memory") == 1


@each_of(OpenCode)
def test_opencode_still_reads_context_md(agent, repo):
    write(repo, {"CONTEXT.md": "Indent with tabs.\n"})
    init(repo)
    agent.set_up()
    assert "Indent with tabs." in agent.run().seen(0)


@each_of(Codex)
def test_codex_reads_a_long_agents_md_to_the_block(agent, repo):
    write(repo, {"AGENTS.md": "A line of the team's own.\n" * 1600})
    agent.set_up()
    assert "Code outranks memory" in agent.run().seen(0)


@each_of(Copilot, OpenCode)
def test_a_subagent_gets_the_memory_for_its_task_and_states_no_rule(agent, ws):
    scenario.prepare(ws)
    agent.set_up()
    task = {"description": "Look", "prompt": scenario.PROMPT}
    if agent.name == "copilot":
        task |= {"agent_type": "explore", "name": "look"}
    else:
        task |= {"subagent_type": "explore"}
    result = agent.run(turns=[tool("task", **task), "found", "done"])
    assert scenario.FOR_PROMPT in result.seen(1) and scenario.FOR_PROMPT not in result.seen(0)
    assert inbox.read(ws) == []


@each_of(*ASSISTANTS)
@pytest.mark.parametrize("share", ["team", "all"])
@pytest.mark.parametrize("pack", [True, False], ids=["pack", "prompt"])
def test_an_assistant_gets_private_memory_only_when_told_to(agent, ws, share, pack):
    config.set_personal(ws.project, "hooks.session_start", pack)
    decide(ws, "Refund webhook retries use exponential backoff", "The gateway says so.")
    decide(ws, "My refund webhook retries lack exponential backoff", "Oops.", visibility="private")
    agent.set_up(share=share)
    seen = agent.run(scenario.REQUEST).seen(0)
    assert "retries use exponential" in seen
    assert ("retries lack exponential" in seen) == (share == "all")


@each_of(Hermes)
def test_hermes_recalls_the_teams_memory_on_request(agent, ws):
    config.set_personal(ws.project, "hooks.session_start", False)
    decide(ws, "Queues run on Dramatiq", "Celery lost tasks.")
    decide(ws, "I distrust Dramatiq queues", "Only a feeling.", visibility="private")
    agent.set_up()
    seen = agent.run(turns=[tool("pm_recall", query="Dramatiq queues"), "done"]).seen(1)
    assert "Celery lost tasks" in seen and "Only a feeling" not in seen


@each_of(*CODING_AGENTS, *ASSISTANTS)
def test_a_resumed_conversation_still_has_the_pack_and_has_it_once(agent, ws):
    decide(ws, "Queues run on Dramatiq")
    agent.set_up()
    agent.run("The first request")
    seen = agent.resume("The second request").seen()
    assert "The first request" in seen
    assert seen.count("Queues run on Dramatiq") == 1


@each_of(Codex, Copilot)
def test_the_pack_is_there_after_a_compaction(agent, ws):
    decide(ws, "Queues run on Dramatiq")
    agent.set_up()
    agent.run("The first request")
    if agent.name == "codex":
        limit = "model_auto_compact_token_limit=1"
        result = agent.command(["exec", "-c", limit, "resume", "--last", "Go on"])
    else:
        agent.resume("/compact")
        result = agent.resume("Go on")
    assert "pre-compact" in agent.hook_log.read_text()
    assert result.seen().count("Queues run on Dramatiq") == 1


@each_of(Codex)
def test_codexs_approvals_hold_in_a_worktree(agent, ws, repo, tmp_path):
    decide(ws, "Queues run on Dramatiq")
    agent.set_up()
    commit(repo)
    agent.repo = tmp_path / "tree"
    git(repo, "worktree", "add", "-q", agent.repo)
    assert "Dramatiq" in agent.run().seen(0)
    assert client_named("codex").steps_left(find_project(agent.repo), "project") == []
