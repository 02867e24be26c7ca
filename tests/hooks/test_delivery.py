"""What hooks put in front of the agent, and when they keep quiet."""

import pytest

from tests.support import call, commit, decide, git, pm, refused, run_in, write

PROMPT = "add a refund entry to the ledger"


def context(answer):
    return answer.get("additionalContext", "")


def rule(ws, title="No floats", files="app.py", severity="high"):
    arguments = {"title": title, "summary": "Use cents.", "severity": severity, "appliesTo": files}
    return call(ws, "save_constraint", **arguments).data["id"]


def on_file(hook, event, tool, path, **payload):
    return hook(event, tool_name=tool, tool_input={"file_path": str(path)}, **payload)


@pytest.mark.parametrize("source", ["startup", "resume", "clear", "compact"])
def test_every_kind_of_start_gets_the_pack(ws, hook, source):
    assert hook("session-start", source=source) == {}
    id = rule(ws)
    assert id in context(hook("session-start", source=source))


def test_a_subagent_gets_the_rules_and_has_its_own_context(ws, hook, repo):
    severe, decision = rule(ws), decide(ws, "Thin handlers", appliesToFiles="app.py")
    hook("session-start", source="startup")
    given = context(hook("subagent-start", agent_id="sub"))
    assert severe in given and decision in given
    assert on_file(hook, "post-tool-use", "Read", repo / "app.py", agent_id="sub") == {}
    assert decision in context(
        on_file(hook, "post-tool-use", "Read", repo / "app.py", agent_id="new")
    )


def test_nothing_is_repeated_until_the_context_is_emptied_or_the_memory_changes(ws, hook, repo):
    write(repo, {".memory/config.toml": "[hooks]\nsession_start = false\n"})
    id = decide(ws, "Refunds are ledger entries")
    assert id in context(hook("user-prompt-submit", prompt=PROMPT))
    hook("session-start", source="resume")
    assert hook("user-prompt-submit", prompt=PROMPT) == {}
    assert id in context(hook("user-prompt-submit", prompt=PROMPT, session_id="two"))
    hook("session-start", source="compact")
    assert id in context(hook("user-prompt-submit", prompt=PROMPT))
    decide(ws, "Refunds are ledger entries", "In pairs.")
    assert "In pairs." in context(hook("user-prompt-submit", prompt=PROMPT))


def test_other_scopes_are_never_injected(ws, hook):
    from pm_memory.memories.draft import Draft
    from pm_memory.memories.save import save

    save(ws, Draft({"type": "fact", "summary": "Refund entry in the ledger.", "scopes": ["other"]}))
    assert (
        hook("session-start", source="startup") == hook("user-prompt-submit", prompt=PROMPT) == {}
    )


def test_reading_a_file_brings_its_rules_decisions_and_dead_ends_even_after_a_move(ws, hook, repo):
    commit(repo, {"pay/core.py": "def charge():\n    return 1\n" * 9})
    wanted = [
        rule(ws, files="pay/*.py", severity="low"),
        decide(ws, "D", appliesToFiles="pay/core.py"),
    ]
    note = {"summary": "Retrying failed.", "appliesToFiles": "pay"}
    wanted.append(call(ws, "save_note", type="failed_attempt", **note).data["id"])
    unwanted = call(ws, "save_note", type="todo", **note).data["id"]
    assert on_file(hook, "post-tool-use", "Read", repo / "app.py") == {}
    given = context(on_file(hook, "post-tool-use", "Read", repo / "pay/core.py"))
    assert all(id in given for id in wanted) and unwanted not in given
    git(repo, "mv", "pay", "billing")
    commit(repo, {"billing/core.py": "def charge():\n    return 1\n" * 10})
    hook("session-start", source="startup", session_id="other")
    given = context(
        on_file(hook, "post-tool-use", "Read", repo / "billing/core.py", session_id="two")
    )
    assert all(id in given for id in wanted) and "moved to billing/core.py" in given


def test_a_write_under_an_unseen_severe_rule_is_denied_once(ws, hook, repo):
    ids = [rule(ws, f"Rule {n}") for n in range(8)]
    first = on_file(hook, "pre-tool-use", "Edit", repo / "app.py")
    assert first["permissionDecision"] == "deny"
    assert all(id in first["permissionDecisionReason"] for id in ids)
    assert on_file(hook, "pre-tool-use", "Edit", repo / "app.py") == {}
    hook("session-start", source="startup", session_id="two")
    assert on_file(hook, "pre-tool-use", "Write", repo / "app.py", session_id="two") == {}
    assert "denied once" in pm("log", "-n", "99").stdout


@pytest.mark.parametrize("mode", ["ask", "deny"])
def test_a_guard_answers_every_time_until_it_is_lifted(ws, hook, repo, mode):
    id = rule(ws, severity="low")
    pm("edit", id, "--guard", mode)
    for _ in range(2):
        assert on_file(hook, "pre-tool-use", "Write", repo / "app.py")["permissionDecision"] == mode
    assert on_file(hook, "pre-tool-use", "Write", repo / "other.py") == {}
    assert ws.store.column("SELECT visibility FROM ops WHERE kind = 'guard'") == ["private"]
    run_in(ws, "edit", id, "--guard", "off")
    assert "permissionDecision" not in on_file(hook, "pre-tool-use", "Write", repo / "app.py")


def test_each_delivery_can_be_switched_off(ws, hook, repo):
    rule(ws, "Refund entry in the ledger")
    names = ("session_start", "subagent_start", "prompt", "files", "guard")
    write(repo, {".memory/config.toml": "[hooks]\n" + "".join(f"{n} = false\n" for n in names)})
    assert hook("session-start") == hook("subagent-start", agent_id="a") == {}
    assert hook("user-prompt-submit", prompt=PROMPT) == {}
    assert on_file(hook, "pre-tool-use", "Edit", repo / "app.py") == {}


def test_a_long_severe_rule_is_delivered_whole_before_an_edit(ws, hook, repo):
    text = "Some background on why this matters. " * 30 + "Never rename the queue."
    call(ws, "save_constraint", title="Queue", summary=text, severity="high", appliesTo="app.py")
    write(repo, {".memory/config.toml": "[pack]\nmax_tokens = 200\n"})
    assert "Never rename" not in context(hook("session-start", source="startup"))
    denial = on_file(hook, "pre-tool-use", "Edit", repo / "app.py")
    assert "Never rename the queue." in denial["permissionDecisionReason"]
    assert on_file(hook, "pre-tool-use", "Edit", repo / "app.py") == {}


@pytest.mark.parametrize("files", ["web/a.ts, app.py", "app.py:12", "app.py#L3-L9"])
def test_files_as_agents_write_them_still_tie_a_rule(ws, hook, repo, files):
    id = rule(ws, files=files, severity="low")
    assert id in context(on_file(hook, "post-tool-use", "Read", repo / "app.py"))


def test_a_name_too_long_for_a_file_breaks_no_hook(ws, hook):
    id = rule(ws, files="所有涉及用户支付信息的接口" * 9 + "/前端")
    assert id in context(hook("session-start", source="startup"))


def test_a_notice_from_the_client_is_no_prompt(ws, hook):
    rule(ws, "Refund entry in the ledger")
    notice = f"<task-notification>{PROMPT}</task-notification>"
    assert hook("user-prompt-submit", prompt=notice) == {}
    assert hook("user-prompt-submit", prompt=PROMPT)


def test_an_agent_cannot_lift_a_guard_and_sharing_keeps_it(ws, hook, repo):
    id = decide(ws, "Frozen", appliesToFiles="app.py", visibility="private")
    run_in(ws, "edit", id, "--guard", "deny")
    id = run_in(ws, "edit", id, "--visibility", "team")["id"]
    ws = ws.lent_to(ws.caller._replace(kind="agent"))
    for tool, arguments in (
        ("update_memory", {"id": id, "action": "retire"}),
        ("update_memory", {"id": id, "action": "edit", "files": ["other.py"]}),
        ("save_decision", {"title": "Thawed", "summary": "Go on.", "supersedes": id}),
    ):
        with refused("INVALID_ARGUMENT"):
            call(ws, tool, **arguments)
    call(ws, "update_memory", id=id, action="edit", summary="Reworded.")
    assert on_file(hook, "pre-tool-use", "Edit", repo / "app.py")["permissionDecision"] == "deny"
    assert "guard: deny" in pm("list").stdout and "guard: deny" in pm("show", id).stdout
