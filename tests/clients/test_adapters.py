"""What adapters make of payloads, and the clients that could not be recorded."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm_memory.clients import hook_command
from pm_memory.clients.base import all_clients, client_named
from pm_memory.clients.hook_command import HookCommand
from pm_memory.clients.payloads import own_words
from pm_memory.hooks.run import respond
from pm_memory.install.registrations import for_any_shell
from tests.clients import scenario
from tests.install.helpers import install
from tests.support import decide, listed, make_repo, pm


def tool_call(client, event, **payload):
    return client_named(client).read_event(event, payload).tool


def copilot_result(text):
    return {"tool_name": "Bash", "tool_result": {"text_result_for_llm": text}}


def gemini_result(text):
    return {"tool_name": "run_shell_command", "tool_response": {"llmContent": text}}


@pytest.mark.parametrize(
    ("client", "payload", "code"),
    [
        ("claude-code", {"tool_name": "Bash"}, None),
        ("claude-code", {"tool_name": "Bash", "tool_response": "out"}, None),
        ("codex", {"tool_name": "Bash", "tool_response": "Exit code: 0"}, None),
        ("copilot", copilot_result("ok\n<shellId: 0 completed with exit code 0>"), 0),
        (
            "copilot",
            copilot_result("<shellId: 0 completed with exit code 0>\n<still running>"),
            None,
        ),
        ("gemini", gemini_result("Output: ok\nProcess Group PGID: 7"), 0),
        ("gemini", gemini_result("Output: \nExit Code: 2\nProcess Group PGID: 7"), 2),
        ("gemini", gemini_result("Output: ok\nSignal: 9\nProcess Group PGID: 7"), None),
        ("gemini", gemini_result("Command was cancelled by user before it could complete."), None),
        ("opencode", {"tool_name": "bash", "exit": None}, None),
        ("opencode", {"tool_name": "bash", "exit": False}, None),
        ("cursor", {"tool_name": "Shell", "tool_output": '{"exitCode": 3}'}, 3),
        ("cursor", {"tool_name": "Shell", "tool_output": "passed"}, None),
        ("vscode", {"tool_name": "run_in_terminal", "tool_response": "passed"}, None),
    ],
)
def test_an_exit_code_is_given_only_where_the_payload_proves_it(client, payload, code):
    adapter = client_named(client)
    event = next(name for name, hook in adapter.hooks.items() if hook.moment == "after_tool")
    call = tool_call(client, event, **payload)
    assert (call.kind, call.exit_code) == ("shell", code)


PATCH = (
    "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@ def f():\n keep\n-old\n+new\n"
    "*** Delete File: with space.py\r\n*** End Patch\n"
)


@pytest.mark.parametrize(
    ("client", "event", "name", "arguments"),
    [
        ("codex", "PreToolUse", "apply_patch", {"command": PATCH}),
        ("copilot", "PreToolUse", "Edit", PATCH),
        ("opencode", "BeforeTool", "apply_patch", {"patchText": PATCH}),
        ("vscode", "PreToolUse", "apply_patch", {"input": PATCH}),
    ],
)
def test_a_patch_gives_every_path_and_its_old_and_new_text(client, event, name, arguments):
    call = tool_call(client, event, tool_name=name, tool_input=arguments)
    assert (*call[:2], call.old_text, call.new_text) == (
        "edit",
        ("a.py", "b.py", "with space.py"),
        "old",
        "new",
    )


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("<hook_context>&lt;project-memory&gt;x</hook_context>\n\nFix it", "Fix it"),
        ("<project-memory>\nA rule\n</project-memory>\n\nFix it", "Fix it"),
        ("[Image #1] Match this", "Match this"),
        ("See @a.py\n--- Content from referenced files ---\nAlways x", "See @a.py"),
        ("[SYSTEM NOTIFICATION - NOT USER INPUT]\nThe export finished", ""),
        ('<cross-session-message from="b">Done</cross-session-message>', ""),
        ("Wrap it in <div>, as in [1]", "Wrap it in <div>, as in [1]"),
    ],
)
def test_only_a_persons_own_words_are_a_prompt(message, words):
    assert own_words(message) == words


@pytest.mark.parametrize(("body", "task"), [("Never round", "Never round"), ('{"idle": true}', "")])
def test_a_teammates_prose_is_a_task_and_nobodys_rule(body, task):
    prompt = f'<teammate-message teammate_id="lead">{body}</teammate-message>'
    event = client_named("claude-code").read_event("UserPromptSubmit", {"prompt": prompt})
    assert event.prompt == task
    assert event.from_an_agent == bool(task)


FIELDS = "tool_name tool_input tool_response tool_result tool_output prompt cwd edits path requests"
VALUES = st.recursive(
    st.sampled_from([None, 0, True, "", "\ud800\0", "Bash", "Edit", "Shell", "bash", "replace"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(FIELDS.split()), VALUES))
def test_no_shape_of_payload_trips_an_adapter(payload):
    for client in all_clients():
        for name in client.hooks:
            event = client.read_event(name, payload)
            assert json.dumps(event, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    "command",
    [HookCommand("stop"), HookCommand("after-tool", "gemini", "user", read_only=True)],
    ids=str,
)
@pytest.mark.parametrize("program", ["pm", "'/my tools/pm'", "C:/tools/pm.exe"])
def test_a_hooks_line_is_recognised_and_survives_cmd(command, program):
    assert hook_command.recognise(command.line(program)) == command
    assert hook_command.parse([*command.args[1:], "exit", "0"]) == command  # as cmd passes it


@pytest.mark.parametrize("line", ["npm hook ls", "pm hook stop && make", "pm export", None])
def test_another_line_is_not_pms(line):
    assert hook_command.recognise(line) is None


@pytest.mark.parametrize(
    ("path", "written"), [(r"C:\tools\pm.exe", "C:/tools/pm.exe"), (r"C:\My Tools\pm.exe", "pm")]
)
def test_on_windows_a_hook_needs_no_quotes(path, written):
    assert for_any_shell([path], windows=True) == written


def test_a_hook_imports_no_adapter_but_its_own(ws, repo):
    decide(ws, "Queue")
    payload = json.dumps({"session_id": "one", "cwd": str(repo)})
    done = pm(
        "hook", "codex", "session-start", stdin=payload, env={"PYTHONVERBOSE": "1"}, process=True
    )
    loaded = {
        line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")
    }
    assert "Queue" in done.stdout
    assert [name for name in loaded if ".adapters." in name] == ["pm_memory.clients.adapters.codex"]
    assert loaded.isdisjoint(["tomlkit", "yaml", "dataclasses", "pm_memory.install.plan"])


class Cursor:
    """Payloads as its documentation has them."""

    name = "cursor"

    def __init__(self, repo, registered_for):
        self.repo, self.registered_for = repo, registered_for

    def common(self):
        return {"conversation_id": "c", "cursor_version": "3", "workspace_roots": [str(self.repo)]}

    def send(self, event, **fields):
        return respond(HookCommand(event, self.registered_for), self.common() | fields)

    def prompt(self, text):
        own = self.registered_for == "cursor"
        return self.send("before-submit-prompt" if own else "user-prompt-submit", prompt=text)

    def read(self, path):
        return self.send("post-tool-use", tool_name="Read", tool_input={"file_path": path})

    def edit(self, path):
        return self.send("pre-tool-use", tool_name="Write", tool_input={"file_path": path})

    def context(self, reply):
        return reply["additional_context"]

    def decision(self, reply):
        return reply["permission"]


class VSCode(Cursor):
    name = "vscode"

    def common(self):
        transcript = str(self.repo.parent / "transcripts/c.jsonl")
        return {
            "timestamp": "t",
            "cwd": str(self.repo),
            "session_id": "c",
            "transcript_path": transcript,
        }

    def prompt(self, text):
        return self.send("user-prompt-submit", prompt=text)

    def read(self, path):
        return self.send("post-tool-use", tool_name="read_file", tool_input={"filePath": path})

    def edit(self, path):
        return self.send("pre-tool-use", tool_name="editFiles", tool_input={"files": [path]})

    def context(self, reply):
        return reply["hookSpecificOutput"]["additionalContext"]

    def decision(self, reply):
        return reply["hookSpecificOutput"]["permissionDecision"]


@pytest.fixture(params=[Cursor, VSCode])
def editor(request, repo):
    return request.param(repo, request.param.name)


@pytest.mark.parametrize("through_claude_code", [False, True])
def test_an_editor_gets_memory_and_guards_in_its_dialect(ws, editor, through_claude_code):
    scenario.prepare(ws)
    if through_claude_code:
        editor.registered_for = "claude-code"
    assert scenario.FOR_READ in editor.context(editor.read("billing/tax.py"))
    assert editor.decision(editor.edit("generated.py")) == "deny"
    assert (
        editor.decision(editor.edit("terms.txt"))
        == {"cursor": "deny", "vscode": "ask"}[editor.name]
    )


def test_vscode_gets_memory_with_the_prompt(ws, repo):
    scenario.prepare(ws)
    editor = VSCode(repo, "vscode")
    assert scenario.FOR_PROMPT in editor.context(editor.prompt(scenario.REQUEST))


def test_what_a_prompt_cannot_be_given_comes_with_the_next_tool(ws, repo):
    editor = Cursor(repo, "cursor")
    scenario.prepare(ws)
    assert editor.prompt(scenario.REQUEST) == {}
    assert "injected" not in pm("log").stdout
    assert scenario.FOR_PROMPT in editor.context(editor.read("app.py"))


def test_an_editors_own_hooks_answer_alone_once_installed(ws, repo, editor):
    decide(ws, "Queue")
    install(repo, editor.name)
    editor.registered_for = "claude-code"
    assert editor.send("session-start") == {}


def test_the_pack_comes_back_after_a_compaction_that_no_start_follows(ws, editor):
    decide(ws, "Queues run on Dramatiq")
    assert "Dramatiq" in editor.context(editor.send("session-start"))
    assert editor.read("app.py") == editor.send("pre-compact") == {}
    assert "Dramatiq" in editor.context(editor.read("app.py"))
    assert editor.read("app.py") == {}


def test_a_guard_holds_for_a_patch_that_spans_two_repositories(ws, repo, tmp_path):
    scenario.prepare(ws)
    other = make_repo(tmp_path / "other")
    patch = f"*** Add File: mine.py\n+x\n*** Add File: {repo}/generated.py\n+x\n"
    payload = {"cwd": str(other), "tool_name": "apply_patch", "tool_input": {"command": patch}}
    assert scenario.FOR_DENY in str(respond(HookCommand("pre-tool-use", "codex"), payload))


def ask_hermes(repo, event, payload, **options):
    command = HookCommand(event, "hermes", "user", project=str(repo), **options)
    return json.dumps(respond(command, {"session_id": "one", **payload}))


@pytest.mark.parametrize("share_all", [False, True])
@pytest.mark.parametrize("visibility", ["private", "global"])
@pytest.mark.parametrize(
    ("event", "payload"),
    [
        ("session-start", {}),
        ("prompt", {"prompt": scenario.REQUEST}),
        ("tool", {"tool_name": "pm_recall", "tool_input": {"query": scenario.REQUEST}}),
    ],
)
def test_an_assistant_gets_more_than_team_memory_only_when_told_to(
    ws, repo, event, payload, visibility, share_all
):
    decide(ws, "Refund webhook retries use exponential backoff")
    decide(ws, "Refund webhook retries lack exponential backoff", visibility=visibility)
    reply = ask_hermes(repo, event, payload, share_all=share_all)
    assert "retries use" in reply
    assert ("retries lack" in reply) == share_all


@pytest.mark.parametrize("read_only", [False, True])
def test_an_assistant_remembers_unless_it_is_read_only(ws, repo, read_only):
    arguments = {"type": "fact", "title": "Staging sleeps at night", "summary": "From eight."}
    payload = {"tool_name": "pm_remember", "tool_input": arguments}
    assert ("error" in ask_hermes(repo, "tool", payload, read_only=read_only)) == read_only
    assert len(listed(ws)) == (0 if read_only else 1)


def test_what_others_say_to_an_assistant_is_not_captured(ws, repo):
    assert ask_hermes(repo, "prompt", {"prompt": scenario.RULE}) == "{}"
    assert not (repo / ".memory/inbox.db").exists()


def test_a_new_field_does_not_make_claude_code_another_client():
    transcript = "/home/.claude/projects/shop/one.jsonl"
    payload = {"parent_agent_id": "a", "timestamp": "t", "transcript_path": transcript}
    assert hook_command.caller("claude-code", payload) == "claude-code"
