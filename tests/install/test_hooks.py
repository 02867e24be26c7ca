"""Hooks and plugins in other clients' settings."""

import json
import subprocess

import pytest
import yaml

from pm_memory import PmError
from pm_memory.base.project import find_project
from pm_memory.clients import block, jsonc
from pm_memory.install import checks
from tests.install.helpers import (
    SETTINGS,
    init,
    install,
    keeps_in_order,
    load,
    place,
    program,
    snapshot,
    uninstall,
)
from tests.support import pm, write

OWN_GROUPED = '{"hooks": {"SessionStart": [{"hooks": [{"command": "mine"}]}]}}\n'
HOOK_FILES = {
    "codex": (".codex/hooks.json", OWN_GROUPED),
    "gemini": (".gemini/settings.json", f"// mine\n{OWN_GROUPED}"),
    "cursor": (
        ".cursor/hooks.json",
        '{\n  "version": 1,\n  "hooks": {"stop": [{"command": "mine"}]}\n}',
    ),
    "copilot": (".github/hooks/pm-copilot.json", '{"version": 1}'),
}


@pytest.mark.parametrize("target", HOOK_FILES)
def test_hooks_join_a_persons_own_and_leave_exactly(fresh, target):
    name, own = HOOK_FILES[target]
    write(fresh, {name: own})
    before = snapshot(fresh)
    install(fresh, target)
    installed = (fresh / name).read_text()
    assert keeps_in_order(own, installed) and f"pm hook {target} session-start" in installed
    uninstall(fresh, target)
    assert snapshot(fresh) == before


@pytest.mark.parametrize("target", [*HOOK_FILES, "opencode", "vscode"])
def test_no_hooks_takes_them_out_and_lasts(fresh, target):
    install(fresh, target, hooks=False)
    without = snapshot(fresh)
    install(fresh, target, hooks=True)
    assert snapshot(fresh) != without
    install(fresh, target, hooks=False)
    install(fresh, target)
    assert snapshot(fresh) == without


def test_read_only_reaches_the_hooks(fresh):
    install(fresh, "codex", read_only=True)
    assert "pm hook codex stop --read-only;" in (fresh / ".codex/hooks.json").read_text()


@pytest.mark.parametrize("script", [None, "exit 2"], ids=["missing", "another program"])
def test_every_hook_succeeds_without_a_working_pm(fresh, tmp_path, script):
    init(fresh)
    if script:
        program(tmp_path / "bin/pm", script)
    for groups in load(fresh / SETTINGS)["hooks"].values():
        line = groups[0]["hooks"][0]["command"]
        done = subprocess.run(line, shell=True, env={"PATH": tmp_path / "bin"}, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"")


@pytest.mark.parametrize("update", [init, lambda root: checks.repair(find_project(root))])
def test_hooks_of_the_first_release_are_updated_in_place(fresh, update):
    old = {"type": "command", "command": "/opt/bin/pm hook stop", "timeout": 30}
    write(fresh, {SETTINGS: json.dumps({"hooks": {"Stop": [{"hooks": [old]}]}})})
    update(fresh)
    new = old | {"command": "(/opt/bin/pm hook stop; exit 0)"}
    assert load(fresh / SETTINGS)["hooks"]["Stop"] == [{"hooks": [new]}]


def test_repair_and_generate_add_no_hooks_that_nobody_asked_for(fresh):
    install(fresh, "codex", hooks=False)
    (fresh / ".git/pm/install.json").unlink()
    checks.repair(find_project(fresh))
    pm("generate", cwd=fresh)
    assert not (fresh / ".codex/hooks.json").exists()


def test_codex_keeps_the_variables_that_a_person_listed(fresh):
    own = '[mcp_servers.pm]\ncommand = "pm"\nargs = ["serve"]\nenv_vars = ["MINE"]\n'
    write(fresh, {".codex/config.toml": own})
    install(fresh, "codex")
    assert place(fresh, "codex").entry()["env_vars"][:3] == ["MINE", "PM_HOME", "PM_CACHE_DIR"]


@pytest.mark.parametrize("target", ["codex", "gemini", "copilot"])
def test_approvals_are_named_and_never_given(fresh, home, target):
    before = snapshot(home)
    assert "trust the folder" in " ".join(install(fresh, target)["notes"])
    assert snapshot(home) == before


def test_a_person_level_entry_of_vs_code_loses_the_variable_that_it_cannot_resolve(repo, home):
    entry = {"command": "pm", "args": ["serve", "--project", "${workspaceFolder}"]}
    write(home, {".config/Code/User/mcp.json": json.dumps({"servers": {"pm": entry}})})
    checks.repair(find_project(repo))
    assert place(repo, "vscode", "user").entry()["args"] == ["serve"]


@pytest.mark.parametrize("target", ["codex", "cursor", "opencode", "vscode", "copilot"])
def test_no_agents_md_is_created_beside_a_persons_claude_md(fresh, target):
    write(fresh, {"CLAUDE.md": "Use tabs.\n"})
    before = snapshot(fresh)
    install(fresh, target)
    assert not (fresh / "AGENTS.md").exists() and block.find((fresh / "CLAUDE.md").read_text())
    assert not install(fresh, target)["changed"]
    uninstall(fresh, target)
    assert snapshot(fresh) == before


def test_an_agents_md_of_pms_own_goes_once_it_hides_something(fresh):
    install(fresh, "codex")
    write(fresh, {"CLAUDE.md": "Use tabs.\n"})
    pm("generate", cwd=fresh)
    assert not (fresh / "AGENTS.md").exists()
    assert '_filenames = ["CLAUDE.md"]' in (fresh / ".codex/config.toml").read_text()


@pytest.mark.parametrize("own", ["", "\ufeffmodel = 'a'\r\n", "project_doc_max_bytes = 99\n"])
def test_codex_is_let_read_a_long_agents_md_unless_the_project_set_a_limit(fresh, own):
    write(fresh, {"AGENTS.md": "A line.\n" * 5000, ".codex/config.toml": own})
    before = snapshot(fresh)
    notes = " ".join(install(fresh, "codex")["notes"])
    was_raised = "max_bytes = 65536" in (fresh / ".codex/config.toml").read_text()
    assert was_raised == ("Codex cuts AGENTS.md" not in notes) == ("99" not in own)
    uninstall(fresh, "codex")
    assert snapshot(fresh) == before


@pytest.mark.parametrize(
    "own",
    [
        None,
        "# Mine\nmodel: large",
        "\ufeffmemory:\r\n    limit: 3  # few\r\nmodel: large\r\n",
        "memory:\n  provider: ''\n",
        "memory:\n  provider:\n  limit: 3\n",
        "memory:\nmodel: large\n",
        "memory: {limit: 3}\n",
        "memory: {}\n",
    ],
)
def test_hermes_gets_pm_as_its_provider_and_its_settings_back(repo, home, own):
    write(home, {} if own is None else {".hermes/config.yaml": own})
    before = snapshot(home)
    install(repo, "hermes")
    assert yaml.safe_load((home / ".hermes/config.yaml").read_bytes())["memory"]["provider"] == "pm"
    compile((home / ".hermes/plugins/pm/__init__.py").read_text(), "provider", "exec")
    assert not install(repo, "hermes")["changed"]
    uninstall(repo, "hermes")
    assert snapshot(home, skip=("pm",)) == before


def test_hermes_keeps_its_present_provider_unless_forced(repo, home):
    write(home, {".hermes/config.yaml": "memory:\n  provider: honcho\n"})
    before = snapshot(home)
    with pytest.raises(PmError, match=r"already sets `memory\.provider`.*--force"):
        install(repo, "hermes")
    assert snapshot(home) == before
    install(repo, "hermes", force=True)
    with (home / ".hermes/config.yaml").open("a") as file:
        file.write("model: large\n")
    uninstall(repo, "hermes")
    assert (
        home / ".hermes/config.yaml"
    ).read_text() == "memory:\n  provider: honcho\nmodel: large\n"


def test_openclaws_json5_keeps_its_memory_slot_and_its_bytes(repo, home):
    own = (
        "{\n  plugins: {\n    allow: ['other'], // mine\n    slots: { memory: 'other' },\n  },\n}\n"
    )
    write(home, {".openclaw/openclaw.json": own})
    before = snapshot(home)
    install(repo, "openclaw")
    plugins = jsonc.loads((home / ".openclaw/openclaw.json").read_text(), "json5")["plugins"]
    assert (plugins["allow"], plugins["slots"]) == (["other", "pm"], {"memory": "other"})
    uninstall(repo, "openclaw")
    assert snapshot(home, skip=("pm",)) == before


def test_sharing_everything_lasts_for_that_project_only(repo, fresh):
    install(repo, "openclaw", share="all")
    install(repo, "openclaw")
    assert place(repo, "openclaw").current().share_all
    init(fresh)
    install(fresh, "openclaw")
    assert not place(fresh, "openclaw").current().share_all


@pytest.mark.parametrize("target", ["cursor", "claude-code"])
def test_a_payload_that_cursor_appends_as_a_here_document_reaches_pm(fresh, target):
    pm("install", "--target", target)
    pm("add", "constraint", "Never edit a merged migration", "--severity", "high")
    if target == "cursor":
        [hook] = load(".cursor/hooks.json")["hooks"]["sessionStart"]
    else:
        [hook] = load(SETTINGS)["hooks"]["SessionStart"][0]["hooks"]
    payload = {"conversation_id": "one", "cursor_version": "1", "workspace_roots": [str(fresh)]}
    line = f"{hook['command']} <<'END'\n{json.dumps(payload)}\nEND"
    done = subprocess.run(["sh", "-c", line], input="", capture_output=True, text=True)
    assert "merged migration" in json.loads(done.stdout)["additional_context"]


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ({}, "mcp_tool"),
        ({".copilot/config.json": "{}"}, "command"),
        ({".cursor/mcp.json": "{}"}, "command"),
        ({".config/Code/User/settings.json": "{}"}, "mcp_tool"),
        ({".config/Code/User/settings.json": '{"chat.useClaudeHooks": true}'}, "command"),
    ],
    ids=str,
)
def test_a_hook_that_another_client_would_load_is_a_command(fresh, home, files, kind):
    init(fresh)
    write(home, files)
    checks.repair(find_project(fresh))
    for event in ("PostToolUse", "PostToolUseFailure"):
        [hook] = load(SETTINGS)["hooks"][event][0]["hooks"]
        assert hook["type"] == kind and ("server" in hook) == (kind == "mcp_tool")
    assert not init(fresh)["changed"]
