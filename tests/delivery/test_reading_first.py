"""A rule that must be read first is read first."""

import os

import pytest

from tests.claude_harness import needs_claude, run, tool, trust
from tests.support import call, commit, pm, write

ALLOW = ["--allowedTools", "Read,Write,Bash"]


@pytest.fixture
def generated(ws, repo):
    commit(repo, {"gen/api.ts": "1\n"})
    write(repo, {".memory/config.toml": "[hooks]\nsession_start = false\n"})
    rule = {"title": "Generated", "summary": "No hand edits.", "appliesTo": "gen/**"}
    return call(ws, "save_constraint", **rule, severity="high").data["id"]


@pytest.fixture
def claude(repo, home, generated):
    pm("init", "--no-model")
    trust(home, repo)
    return lambda *turns, args=(): run(repo, turns, home=home, args=[*ALLOW, *args])


def decision(talk, name="Write", **given):
    talk.send("pre-tool-use", tool_name=name, tool_input=given)
    return talk.reply.get("hookSpecificOutput", {}).get("permissionDecision")


def writing(repo, name):
    return tool("Write", file_path=str(repo / f"gen/{name}.ts"), content="2")


def written(repo):
    return sorted(file.stem for file in repo.glob("gen/?.ts"))


def test_a_refusal_covers_its_batch_and_repeating_a_call_passes(talk, generated):
    talk.fields["prompt_id"] = "first"
    batch = [{"file_path": "gen/a.ts"}, {"file_path": "gen/b.ts"}]
    assert [decision(talk, **each) for each in batch] == ["deny", "deny"]
    assert [decision(talk, **each) for each in reversed(batch)] == [None, None]


@pytest.mark.parametrize("line", ["cat > gen/new.ts <<'END'\n1\nEND", "sed -i s/1/2/ gen/api.ts"])
def test_a_write_through_the_shell_is_an_edit(talk, generated, line):
    assert decision(talk, "Bash", command=line) == "deny"
    assert "No hand edits." in str(talk.reply)
    assert decision(talk, "Bash", command=line) is None


def test_a_write_through_the_shell_brings_the_files_other_rules(ws, talk):
    call(ws, "save_constraint", title="Sorted keys", summary="For diffs.", appliesTo="*.json")
    assert "Sorted keys" in talk.run("echo '{}' > data.json")


@pytest.mark.parametrize(("guard", "expected"), [("deny", "ask"), ("", None)])
def test_a_damaged_store_lets_no_edit_pass_in_silence(ws, repo, talk, generated, guard, expected):
    if guard:
        pm("edit", generated, "--guard", guard)
    ws.close()
    store = repo / ".memory/memory.db"
    store.write_bytes(os.urandom(store.stat().st_size))
    talk.expects_faults = True
    assert decision(talk, file_path="gen/api.ts") == expected
    assert "pm doctor" in str(talk.reply)


@needs_claude
def test_in_claude_code_no_call_of_a_batch_is_written_unread(repo, claude):
    claude([writing(repo, name) for name in "abc"], "done")
    assert written(repo) == []
    claude([tool("Read", file_path=str(repo / "gen/api.ts")), writing(repo, "d")], "done")
    claude(tool("Bash", command="echo 2 > gen/s.ts"), "done")
    assert written(repo) == []
    claude(writing(repo, "e"), writing(repo, "f"), "done")
    assert written(repo) == ["f"]


@needs_claude
def test_in_claude_code_a_rule_comes_again_after_a_rewind_and_only_then(repo, claude):
    first, read = claude("Hello."), tool("Read", file_path=str(repo / "gen/api.ts"))
    resume = ["--resume", first.init["session_id"]]
    point = [event["uuid"] for event in first.events if event["type"] == "assistant"][-1]
    claude(read, "Undone.", args=resume)
    assert claude(read, "Also undone.", args=resume).text().count("No hand edits.") == 1
    after = claude(read, "done", args=[*resume, "--resume-session-at", point]).text()
    assert "Undone." not in after and after.count("No hand edits.") == 1


@needs_claude
def test_in_claude_code_a_guard_holds_without_the_server(repo, claude, generated):
    pm("edit", generated, "--guard", "deny")
    done = claude(writing(repo, "a"), writing(repo, "a"), "done", args=["--strict-mcp-config"])
    assert done.init["mcp_servers"] == [] and written(repo) == []
