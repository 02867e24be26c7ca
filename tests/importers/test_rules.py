import subprocess
import sys

import pytest

from pm_memory import PmError
from pm_memory.clients.instruction_files import loads_itself
from tests.importers.samples import CLAUDE_MD, CLAUDE_RULE, CURSOR_RULE, imported, log_size, stored
from tests.support import files_holding, run_in, write

RULE = "- Never push to the release branch.\n"


@pytest.mark.parametrize(
    "saved", [CLAUDE_MD, CLAUDE_MD.replace("\n", "\r\n").encode("utf-16"), "\ufeff" + CLAUDE_MD]
)
def test_each_rule_keeps_its_line_and_its_meaning(ws, saved):
    imported(ws, "CLAUDE.md", saved)
    assert [(r.source["line"], r.type, r.summary) for r in stored(ws)] == [
        (7, "fact", "The shop is a monorepo of four Python services."),
        (11, "constraint", "Testing: Always run the unit tests before a commit."),
        (
            12,
            "preference",
            "Testing: Prefer fixtures over setUp methods\n- share them through conftest.py",
        ),
        (15, "fact", "Testing: Start the stack like this:\n```sh\ndocker compose up\n```"),
        (23, "constraint", "Don't: Edit generated clients by hand."),
        (35, "constraint", "Releases: Never do these on a Friday: Deploy the payments service"),
    ]


@pytest.mark.parametrize(
    ("name", "text", "files"),
    [
        (".claude/rules/api.md", CLAUDE_RULE, ["services/api/**/*.py"]),
        (".cursor/rules/web.mdc", CURSOR_RULE, ["*.tsx", "web/**/*.{ts,css}"]),
        (".cursor/rules/web.mdc", CURSOR_RULE.replace("false", "true"), []),
        ("app/.cursor/rules/web.mdc", "---\nglobs: *.tsx\n---\n" + RULE, ["app/**/*.tsx"]),
        (".github/instructions/a.instructions.md", "---\napplyTo: 'a/**'\n---\n" + RULE, ["a/**"]),
        ("services/api/AGENTS.md", RULE, ["services/api/**"]),
    ],
)
def test_rules_keep_their_globs(ws, name, text, files):
    imported(ws, name, text)
    assert [record.files for record in stored(ws)] == [files]


def test_a_second_run_follows_edits_moves_and_deletions(ws):
    imported(ws, "CLAUDE.md", CLAUDE_MD)
    before = stored(ws)
    edited = "\n\n" + CLAUDE_MD.replace("unit tests", "whole suite").replace(
        "- Edit gen", "<!-- -->"
    )
    edited = edited.replace("erated clients by hand.", "")
    assert imported(ws, "CLAUDE.md", edited).counts == {"unchanged": 4, "updated": 1, "retired": 1}
    assert (
        ws.require(before[1].id).summary == "Testing: Always run the whole suite before a commit."
    )
    assert ws.require(before[0].id).source["line"] == 9
    assert ws.require(before[4].id).status == "retired"
    size = log_size(ws)
    imported(ws, "CLAUDE.md", edited)
    assert log_size(ws) == size
    imported(ws, "CLAUDE.md", CLAUDE_MD)
    assert [(r.id, r.status) for r in stored(ws)] == [(r.id, "current") for r in before]


def test_a_second_run_leaves_what_a_person_edited_or_retired(ws):
    imported(ws, "CLAUDE.md", CLAUDE_MD)
    first, second, *_ = stored(ws)
    run_in(ws, "edit", first.id, "--summary", "Five services now.")
    run_in(ws, "forget", second.id)
    size = log_size(ws)
    assert imported(ws, "CLAUDE.md", CLAUDE_MD).counts == {"unchanged": 6}
    assert log_size(ws) == size


def test_a_rule_in_two_files_is_one_memory_that_both_clients_have(ws):
    sizes = []
    for _ in range(2):
        imported(ws, "AGENTS.md", RULE)
        imported(ws, "CLAUDE.md", RULE)
        sizes.append(log_size(ws))
    (record,) = stored(ws)
    assert sizes[0] == sizes[1]
    assert all(
        loads_itself(ws.project, name, record) for name in ("claude-code", "codex-mcp-client")
    )


def test_a_rule_is_withheld_only_from_its_own_client_and_while_its_file_is_there(ws, repo):
    imported(ws, ".cursor/rules/web.mdc", CURSOR_RULE)
    (record,) = stored(ws)
    clients = ("cursor-vscode", "Visual Studio Code", "claude-code", None)
    assert [loads_itself(ws.project, name, record) for name in clients] == [True, *[False] * 3]
    (repo / ".cursor/rules/web.mdc").unlink()
    assert not loads_itself(ws.project, "cursor-vscode", record)


@pytest.mark.parametrize("client", ["codex", "opencode"])
def test_a_client_that_falls_back_on_claude_md_is_not_told_its_rules(ws, repo, client):
    imported(ws, "CLAUDE.md", RULE)
    (record,) = stored(ws)
    assert loads_itself(ws.project, client, record) == (client == "opencode")
    write(repo, {".codex/config.toml": 'project_doc_fallback_filenames = ["CLAUDE.md"]\n'})
    assert loads_itself(ws.project, client, record)
    write(repo, {"AGENTS.md": "Be brief.\n"})
    assert not loads_itself(ws.project, client, record)


def test_claude_code_loads_agents_md_only_alone_or_imported(ws, repo):
    imported(ws, "AGENTS.md", RULE)
    (record,) = stored(ws)
    assert loads_itself(ws.project, "claude-code", record)
    write(repo, {"CLAUDE.md": "Be brief.\n"})
    assert not loads_itself(ws.project, "claude-code", record)
    write(repo, {"CLAUDE.md": "@AGENTS.md\n"})
    assert loads_itself(ws.project, "claude-code", record)


def test_a_private_span_is_dropped_even_across_paragraphs(ws):
    imported(ws, "AGENTS.md", f"<private>\n\nThe door code is zebrafish.\n\n</private>\n\n{RULE}")
    assert [record.source["line"] for record in stored(ws)] == [7]
    assert not files_holding("zebrafish", ws.project.store_dir)


def test_other_markdown_needs_to_be_named_as_rules(ws):
    with pytest.raises(PmError, match="--as rules"):
        imported(ws, "STYLE.md", RULE)
    assert imported(ws, "STYLE.md", RULE, "--as", "rules").counts == {"created": 1}


@pytest.mark.slow
def test_hooks_can_ask_without_loading_the_importers():
    code = "import sys, pm_memory.clients.instruction_files; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"yaml", "markdown_it", "git", "typer", "pm_memory.memories.save"} & set(loaded)


def test_colours_pasted_from_a_terminal_change_nothing(ws):
    imported(ws, "AGENTS.md", f"- {RULE}")
    assert imported(ws, "AGENTS.md", f"\x1b[1;32m- {RULE}\x1b[0m").counts == {"unchanged": 1}
