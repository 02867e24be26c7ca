"""What the real Claude Code client makes of init's files and of the plugin."""

import os
import re
import shutil
import subprocess

import pytest

from pm_memory.clients.base import client_named
from pm_memory.clients.hook_command import HookCommand, another_hook_answers
from tests import claude_harness as claude
from tests.claude_harness import PATH_WITHOUT_PM, needs_claude, tool
from tests.install.helpers import init, install, program, snapshot
from tests.support import ROOT, TOOLS, call, commit, git, opened, pm, pm_json, write

pytestmark = needs_claude
RULE = "Invoices are stored in whole cents"


@pytest.fixture
def plugin(tmp_path):
    """The plugin's files, without the checkout's ignored tools, which an install would copy."""
    folder = tmp_path / "plugin source"
    for name in (".claude-plugin", "bin", "hooks", "skills", "src", "templates"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (".mcp.json", "CLAUDE.md", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def pm_tools(result):
    return [item["name"] for item in result.main[0]["tools"] if "pm__" in item["name"]]


def hook_replies(result):
    return [event for event in result.events if event.get("subtype") == "hook_response"]


def add_rule(folder):
    arguments = {"title": RULE, "summary": "Floats lose money.", "severity": "high"}
    with opened(folder) as workspace:
        call(workspace, "save_constraint", **arguments)


def test_after_init_the_model_has_the_block_the_skill_the_tools_and_agents_md(fresh, home):
    write(fresh, {"AGENTS.md": "Indent with tabs.\n"})
    init(fresh)
    turns = [tool("mcp__pm__get_project_context"), tool("Skill", skill="project-memory"), "done"]
    result = claude.run(fresh, turns, home=home)
    first = result.text(0)
    assert "Code outranks memory" in first and "Indent with tabs." in first
    assert "project-memory: Use when" in first
    assert len(pm_tools(result)) == 12
    assert [bool(reply.get("is_error")) for reply in result.tool_results] == [False, False]
    assert "## Keep it true" in result.text()


def test_a_fresh_worktree_has_the_hooks_at_once_and_the_tools_once_committed(fresh, home, tmp_path):
    init(fresh)
    add_rule(fresh)
    git(fresh, "worktree", "add", "-q", early := tmp_path / "early")
    result = claude.run(early, home=home)
    assert RULE in result.text() and pm_tools(result) == []
    commit(fresh, {"src/a.py": ""})
    git(fresh, "worktree", "add", "-q", late := tmp_path / "late")
    result = claude.run(late / "src", [tool("mcp__pm__search_memory", query="cents")], home=home)
    assert RULE in str(result.tool_results[0]["content"])


@pytest.mark.parametrize("layout", ["checkout", "worktree", "bare", "no git"])
def test_the_plugin_does_nothing_exactly_where_inits_hooks_run(fresh, home, tmp_path, layout):
    top = fresh
    if layout == "no git":
        shutil.rmtree(fresh / ".git")
    elif layout != "checkout":
        source = fresh if layout == "worktree" else tmp_path / "bare.git"
        git(tmp_path, "clone", "-q", "--bare", fresh, "bare.git")
        git(source, "worktree", "add", "-q", top := tmp_path / "tree")
    init(top)
    (top / "src").mkdir()
    program(tmp_path / "bin/pm", "exit 0")  # only whether the client runs the hook matters
    for launch in (top, top / "src"):
        result = claude.run(launch, home=home, env={"PATH": f"{tmp_path}/bin:{PATH_WITHOUT_PM}"})
        ran = any(reply["hook_event"] == "SessionStart" for reply in hook_replies(result))
        assert ran == (launch == top or layout in ("checkout", "worktree"))
        plugins_hook = HookCommand("session-start", source="plugin")
        assert another_hook_answers(client_named("claude-code"), plugins_hook, str(launch)) == ran


def test_the_plugin_and_its_marketplace_are_valid(plugin, home):
    result = claude.cli(home, ["plugin", "validate", plugin], home=home)
    assert result.returncode == 0, result.stdout + result.stderr
    verdict = result.stdout.partition("Provides:")[0]
    assert "marketplace.json" in verdict
    instructions, launcher = [line for line in verdict.splitlines() if "❯" in line]
    assert "CLAUDE.md at the plugin root" in instructions and "files in bin/" in launcher


def test_the_installed_plugin_works_alone_and_adds_nothing_twice_after_init(repo, plugin, home):
    install_plugin(plugin, home)
    add_rule(repo)
    alone = claude.run(repo, prompt="/pm:recall how is money kept", home=home)
    assert [(s["name"], s["status"]) for s in alone.init["mcp_servers"]] == [
        ("plugin:pm:pm", "connected")
    ]
    assert "with the `pm` tools: how is money kept" in alone.text()
    assert alone.text().count(RULE) == 1
    assert {"pm:remember", "pm:review", "pm:project-memory"} <= set(alone.init["slash_commands"])

    init(repo, profile="full")
    both = claude.run(repo, home=home)
    assert [name for name in both.init["slash_commands"] if "recall" in name] == ["pm-recall"]
    assert both.text().count("project-memory: Use when") == 1
    assert [server["name"] for server in both.init["mcp_servers"]] == ["pm"]
    assert both.text().count(RULE) == 1
    assert {reply["exit_code"] for reply in hook_replies(both)} == {0}


def test_a_plugin_loaded_from_its_folder_starts_no_second_server(repo, plugin, home):
    init(repo, read_only=True)
    result = claude.run(repo, home=home, args=["--plugin-dir", plugin])
    assert [server["name"] for server in result.init["mcp_servers"]] == ["pm"]


@pytest.mark.parametrize("pm_is", ["installed", "missing", "another program"])
def test_the_plugins_hooks_speak_only_of_a_missing_pm(fresh, plugin, home, tmp_path, pm_is):
    if pm_is == "another program":
        program(tmp_path / "bin/pm", "echo 'usage: pm [on|off]' >&2; exit 2")
    env = {} if pm_is == "installed" else {"PATH": f"{tmp_path}/bin:{PATH_WITHOUT_PM}"}
    before = snapshot(fresh)
    args = ["--plugin-dir", plugin, "--strict-mcp-config"]  # the server's start is slow and moot
    result = claude.run(fresh, home=home, args=args, env=env)
    assert {reply["exit_code"] for reply in hook_replies(result)} == {0}
    assert "pm:" not in result.text().replace("pm:project-memory", "")
    told = any("Run /pm:setup" in reply["output"] for reply in hook_replies(result))
    assert told == (pm_is != "installed")
    assert not (fresh / ".memory").exists() and not (fresh / ".git/pm").exists()
    assert snapshot(fresh) == before


def test_a_user_level_entry_starts_without_pm_on_path(repo, home):
    install(repo, "claude-code", "user")
    result = claude.run(repo, home=home, env={"PATH": PATH_WITHOUT_PM})
    assert len(pm_tools(result)) == 12


def install_plugin(plugin, home):
    for command in (["marketplace", "add", plugin], ["install", "pm@pm-memory"]):
        assert claude.cli(home, ["plugin", *command], home=home).returncode == 0


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed")
def test_the_plugin_and_uv_are_enough(fresh, plugin, home, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/uv").symlink_to(shutil.which("uv"))
    env = {"PATH": f"{tmp_path}/bin:{PATH_WITHOUT_PM}"}
    install_plugin(plugin, home)
    # The client has no network here, so the launcher's download comes first.
    online = os.environ | env | {"UV_CACHE_DIR": str(TOOLS / "cache/uv")}
    subprocess.run(["sh", plugin / "bin/pm", "--version"], env=online, check=True)

    before = claude.run(fresh, prompt="/pm:setup", home=home, env=env)
    assert pm_tools(before) == [] and "pm is not set up here" in before.text()
    [command] = re.findall(r"Run `(sh .*? init)`", before.text())
    rule = f'pm add constraint "{RULE}" --severity high'
    turns = [tool("Bash", command=command), tool("Bash", command=rule), "done"]
    setup = claude.run(fresh, turns, home=home, env=env, args=["--allowedTools", "Bash"])
    assert "pm is ready" in str(setup.tool_results[0]["content"])

    save = tool("mcp__plugin_pm_pm__save_decision", title="Use one queue", summary="Agreed.")
    after = claude.run(fresh, [save, "done"], home=home, env=env)
    assert after.text(0).count(RULE) == 1 and len(pm_tools(after)) == 12
    assert "Use one queue" in pm("list").stdout
    assert not (fresh / ".mcp.json").exists() and not (fresh / ".claude/skills").exists()
    pm("doctor")
    commit(fresh)
    git(tmp_path, "clone", "-q", fresh, "ci")
    pm("generate", "--check", cwd=tmp_path / "ci")


def test_a_teammate_with_the_plugin_gets_the_tools_once(fresh, plugin, home, tmp_path):
    init(fresh)
    commit(fresh)
    git(tmp_path, "clone", "-q", fresh, clone := tmp_path / "clone")
    install_plugin(plugin, home)
    assert len(pm_tools(claude.run(clone, home=home))) == 12
    subprocess.run(["sh", plugin / "bin/pm", "init", "--no-model"], cwd=clone, check=True)
    tools = pm_tools(claude.run(clone, home=home))
    assert len(tools) == 12 and all("plugin" in name for name in tools)
    assert git(clone, "status", "--short") == ""


@pytest.mark.parametrize("options", [(), ("--only-me",)])
def test_after_an_uninstall_the_plugin_does_not_take_over(fresh, plugin, home, options):
    install_plugin(plugin, home)
    init(fresh)
    add_rule(fresh)
    commit(fresh)
    assert re.search("plugin does nothing|every agent", pm("uninstall", *options).stdout)
    assert bool(git(fresh, "status", "--short")) == (not options)
    result = claude.run(fresh, home=home)
    assert RULE not in result.text() and pm_tools(result) == []
    pm("init", "--no-model")
    result = claude.run(fresh, home=home)
    assert result.text().count(RULE) == 1 and len(pm_tools(result)) == 12


@pytest.mark.parametrize("setup", ["none", "plugin", "team's files"])
def test_the_plugins_server_answers_the_hook_after_a_read(fresh, plugin, home, tmp_path, setup):
    if setup == "plugin":
        subprocess.run(["sh", plugin / "bin/pm", "init", "--no-model"], check=True)
    elif setup != "none":
        init(fresh)
        commit(fresh)
        git(tmp_path, "clone", "-q", fresh, fresh := tmp_path / "clone")
    if setup != "none":
        write(fresh, {".memory/config.toml": "hooks.session_start = false\n"})
        pm("add", "fact", "The greeting is translated later", "-f", "app.py", cwd=fresh)
    install_plugin(plugin, home)
    result = claude.run(fresh, [tool("Read", file_path=str(fresh / "app.py")), "done"], home=home)
    assert {reply["outcome"] for reply in hook_replies(result)} == {"success"}
    assert "translated" not in result.text(0)
    assert result.text(1).count("translated") == (setup != "none")


def test_a_guard_holds_when_the_server_is_absent(fresh, home):
    init(fresh)
    (fresh / ".mcp.json").unlink()
    rule = pm_json("add", "constraint", RULE, "-f", "totals.py")["id"]
    pm("edit", rule, "--guard", "deny")
    create = tool("Write", file_path=str(fresh / "totals.py"), content="x = 1.5")
    result = claude.run(fresh, [create, "done"], home=home, args=["--allowedTools", "Write"])
    assert RULE in str(result.tool_results) and not (fresh / "totals.py").exists()
