"""The payloads and transcripts of real clients, replayed in this process."""

import json

import pytest

from pm_memory.clients import hook_command
from pm_memory.clients.transcripts import Reading, Repository
from pm_memory.hooks.run import respond
from tests.clients import scenario
from tests.clients.recording import load_recording
from tests.install.helpers import init, install
from tests.support import decide

CLIENTS = ["claude-code", "codex", "gemini", "copilot", "opencode"]
# Where each client looks for text, and for a refusal.
READS = {
    "claude-code": (
        "hookSpecificOutput.additionalContext",
        "hookSpecificOutput.permissionDecisionReason",
    ),
    "codex": (
        "hookSpecificOutput.additionalContext",
        "hookSpecificOutput.permissionDecisionReason",
    ),
    "gemini": ("hookSpecificOutput.additionalContext", "reason"),
    "copilot": ("additionalContext", "permissionDecisionReason"),
    "opencode": ("context", "refusal"),
}


def replay(hooks, **changes):
    commands = [(hook_command.parse(args)._replace(**changes), payload) for args, payload in hooks]
    return [respond(command, payload) for command, payload in commands]


def found_at(place, replies):
    for key in place.split("."):
        replies = [reply[key] for reply in replies if key in reply]
    return "\n".join(replies)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_recorded_conversation_is_answered_in_its_clients_dialect(ws, repo, home, client):
    scenario.prepare(ws)
    replies = replay(load_recording(client, repo, home))
    context, refusals = (found_at(place, replies) for place in READS[client])
    for memory in (scenario.FOR_PROMPT, scenario.FOR_READ, scenario.FOR_EDIT):
        assert context.count(memory) == 1
    assert scenario.FOR_DENY in refusals and scenario.FOR_ASK in refusals
    assert ('"ask"' in json.dumps(replies)) == (client in ("claude-code", "copilot"))
    scenario.assert_captured(ws, client)


def test_read_only_hooks_leave_the_log_alone(ws, repo, home):
    scenario.prepare(ws)
    before = ws.project.mirror.read_bytes()
    assert scenario.FOR_READ in str(replay(load_recording("gemini", repo, home), read_only=True))
    assert ws.project.mirror.read_bytes() == before
    assert not (repo / ".memory/inbox.db").exists()


def test_copilot_is_understood_through_claude_codes_hooks(ws, repo, home):
    scenario.prepare(ws)
    replies = replay(load_recording("copilot", repo, home), client="claude-code")
    assert scenario.FOR_READ in found_at("additionalContext", replies)
    scenario.assert_captured(ws, "copilot")


@pytest.mark.parametrize("other", ["claude-code", "vscode"])
def test_copilots_own_hooks_answer_alone_once_installed(ws, repo, home, other, monkeypatch):
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(repo))  # a prompt's payload does not tell
    scenario.prepare(ws)
    init(repo)
    install(repo, "copilot")
    hooks = load_recording("copilot", repo, home)
    assert not any(replay(hooks, client=other))
    assert any(replay(hooks[:2]))


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini", "copilot"])
def test_a_transcript_gives_what_each_side_said_and_no_more(ws, repo, home, client):
    session = load_recording(client, repo, home)[0][1]["session_id"]
    repository = Repository(ws.project)
    [transcript] = repository.transcripts()
    said = list(Reading(transcript))
    assert [(message.speaker, message.text) for message in said] == [
        ("person", scenario.PROMPT),
        ("assistant", scenario.LAST_WORDS),
    ]
    assert all(message.session == session and repository.owns(message.cwd) for message in said)


@pytest.mark.parametrize("client", ["codex", "gemini", "copilot"])
def test_reading_resumes_after_a_half_written_line(ws, repo, home, client):
    session = load_recording(client, repo, home)[0][1]["session_id"]
    [transcript] = Repository(ws.project).transcripts(client)
    whole = transcript.path.read_bytes()
    transcript.path.write_bytes(whole[: whole.index(b"I added the ledger")])
    first = Reading(transcript)
    assert [message.speaker for message in first] == ["person"]
    transcript.path.write_bytes(whole)
    [rest] = Reading(transcript, first.end)
    assert (rest.text, rest.session, first.damaged) == (scenario.LAST_WORDS, session, 0)


def test_gemini_gets_the_pack_once_with_its_first_prompt(ws, repo, home):
    decide(ws, "Queues run on Dramatiq")
    start, prompt, *later = replay(load_recording("gemini", repo, home)[:4])
    assert start == {} and "Dramatiq" in str(prompt) and "Dramatiq" not in str(later)


def test_copilot_gets_the_whole_pack_again_on_resuming(ws, repo, home):
    decide(ws, "Queues run on Dramatiq")
    args, payload = load_recording("copilot", repo, home)[0]
    replies = replay([(args, payload), (args, payload | {"source": "resume"})])
    assert found_at("additionalContext", replies).count("Dramatiq") == 2
