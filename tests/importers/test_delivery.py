"""Imported rules reach the clients that lack them, and no others."""

import pytest

from pm_memory.install import operations
from pm_memory.install.planning import Options
from tests.support import call, commit, respond, run_in, write

RULE = "Always validate refund amounts against the ledger."
SCOPED = f"---\npaths: [app.py]\n---\n{RULE}\n"


@pytest.mark.parametrize("file", ["CLAUDE.md", ".claude/rules/refunds.md"])
@pytest.mark.parametrize("arguments", [{}, {"task": "validate refund amounts", "files": "app.py"}])
def test_a_pack_leaves_out_what_its_client_loads(ws, repo, file, arguments):
    commit(repo, {file: SCOPED})
    run_in(ws, "import", "--discover", "--yes")
    ws = ws.lent_to(ws.caller._replace(client="cursor-vscode"))
    assert RULE in call(ws, "get_project_context", **arguments).text
    ws = ws.lent_to(ws.caller._replace(client="claude-code"))
    reply = call(ws, "get_project_context", **arguments)
    assert RULE not in reply.text and reply.data["omitted"] == 0
    assert RULE in call(ws, "search_memory", query="refund", types="constraint").text


def test_hooks_leave_out_a_rule_while_claude_code_loads_its_file(ws, repo):
    write(repo, {".claude/rules/refunds.md": SCOPED})
    run_in(ws, "import", "--discover", "--yes")
    for n in range(30):
        call(ws, "save_note", type="fact", summary=f"Service {n} has its own queue.")
    events = {
        "session-start": {"source": "startup"},
        "subagent-start": {"agent_id": "sub"},
        "user-prompt-submit": {"prompt": "validate refund amounts against the ledger"},
        "post-tool-use": {"tool_name": "Read", "tool_input": {"file_path": str(repo / "app.py")}},
    }

    def told(run):
        return [
            RULE in str(respond(name, {"session_id": run + name, "cwd": str(repo), **payload}))
            for name, payload in events.items()
        ]

    assert not any(told("first"))
    (repo / ".claude/rules/refunds.md").unlink()
    assert all(told("second"))


def test_a_long_rules_file_does_not_crowd_out_other_memories(ws, repo):
    own = call(ws, "save_preference", title="Tabs", summary="Indent with tabs.").data["id"]
    write(repo, {"CLAUDE.md": "".join(f"- Prefer helper {n} to its rival\n" for n in range(40))})
    run_in(ws, "import", "--discover", "--yes")
    ws = ws.lent_to(ws.caller._replace(client="claude-code"))
    data = call(ws, "get_project_context").data
    assert ([memory["id"] for memory in data["memories"]], data["omitted"]) == ([own], 0)


def test_init_mentions_what_there_is_to_import_until_it_is_imported(ws, repo):
    def mentions():
        return [n for n in operations.init(ws.project, Options())["notes"] if "to import" in n]

    assert mentions() == mentions() == []  # its own block is no rule
    write(repo, {"Makefile": "test:\n\tpytest\n", "AGENTS.md": RULE})
    assert mentions() == ["Found 1 rule and 1 command to import: run `pm import --discover`."]
    run_in(ws, "import", "--discover", "--yes")
    assert mentions() == []


def test_init_does_not_offer_again_what_an_import_knew_already(ws, repo):
    write(repo, {"Makefile": "test:\n\tpytest\n", "AGENTS.md": RULE, "GEMINI.md": RULE})
    call(ws, "save_verified_command", command="make test", purpose="Runs the tests")
    run_in(ws, "import", "--discover", "--yes")
    assert "to import" not in " ".join(operations.init(ws.project, Options())["notes"])
