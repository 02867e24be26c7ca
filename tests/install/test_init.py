import json
import shutil

import pytest

from pm_memory import PmError
from pm_memory.base import config
from pm_memory.base.project import find_project
from pm_memory.clients import block
from pm_memory.clients.base import client_named
from pm_memory.install import plan, planning
from pm_memory.install.presence import is_set_up
from tests.install.helpers import (
    SETTINGS,
    SKILL,
    init,
    keeps_in_order,
    load,
    place,
    snapshot,
    uninstall,
)
from tests.support import commit, files_holding, git, pm, write

MATCHERS = {
    event: "|".join(hook.tools) or None for event, hook in client_named("claude-code").hooks.items()
}
BOM = b"\xef\xbb\xbf"
SERVERS = b'{\n    "mcpServers": {\n        "db": {"command": "db-mcp"}\n    }\n}\n'
OWN_HOOKS = b"""{
\t"permissions": {"allow": ["Bash(ls)"], "deny": []},
\t"hooks": {
\t\t"Stop": [
\t\t\t{"hooks": [{"type": "command", "command": "npm hook ls"}]}
\t\t]
\t}
}"""
# These come back byte for byte even when the receipt is lost.
FILLED = {
    "nothing": {},
    "plain": {"CLAUDE.md": b"# Rules\n\nUse tabs.\n", ".mcp.json": SERVERS, SETTINGS: OWN_HOOKS},
    "crlf": {
        "CLAUDE.md": b"# Rules\r\n\r\nUse tabs.\r\n",
        ".mcp.json": SERVERS.replace(b"\n", b"\r\n"),
        SETTINGS: OWN_HOOKS.replace(b"\n", b"\r\n"),
    },
    "bom": {"CLAUDE.md": BOM + b"# Rules\n", ".mcp.json": BOM + SERVERS, SETTINGS: BOM + OWN_HOOKS},
    "no final newline": {"CLAUDE.md": b"Use tabs.", ".mcp.json": SERVERS.rstrip()},
    "blank lines at the end": {"CLAUDE.md": b"Use tabs.\n\n\n"},
    "legacy code page": {"CLAUDE.md": "Café rules\n".encode("cp1252")},
    "minified": {".mcp.json": b'{"mcpServers":{"db":{"command":"db-mcp"}}}'},
    "quoted markers": {"CLAUDE.md": b"pm writes:\n\n```\n<!-- pm:begin v1 -->\n```\n"},
    "other skills": {".claude/skills/deploy/SKILL.md": b"Deploy.\n"},
    "agents file": {"AGENTS.md": b"Use tabs.\n"},
}
HOLLOW = {
    "empty files": {"CLAUDE.md": b"", ".mcp.json": b"", SETTINGS: b"\n"},
    "only a bom": {"CLAUDE.md": BOM, ".mcp.json": BOM},
    "empty objects": {".mcp.json": b'{ "mcpServers": { } }', SETTINGS: b'{"hooks": {"Stop": []}}'},
    "approved before": {
        SETTINGS: b'{"enabledMcpjsonServers": ["pm"], "permissions": {"allow": ["mcp__pm"]}}'
    },
}


def test_init_writes_the_store_the_server_the_instructions_and_the_hooks(fresh):
    init(fresh)
    assert (fresh / ".memory/memory.db").is_file()
    server = {"command": "pm", "args": ["serve"], "alwaysLoad": True}
    assert load(fresh / ".mcp.json") == {"mcpServers": {"pm": server}}
    assert "get_project_context" in (fresh / "CLAUDE.md").read_text()
    settings = load(fresh / SETTINGS)
    assert settings.keys() == {"permissions", "enabledMcpjsonServers", "enabledPlugins", "hooks"}
    assert {e: groups[0].get("matcher") for e, groups in settings["hooks"].items()} == MATCHERS
    failure = settings["hooks"]["PostToolUseFailure"][0]["hooks"]
    assert [(hook["type"], hook["server"], hook["command"]) for hook in failure] == [
        ("mcp_tool", "pm", "(pm hook post-tool-use-failure; exit 0)")
    ]


def test_git_sees_only_the_teams_files_and_none_names_this_machine(fresh):
    init(fresh)
    seen = git(fresh, "ls-files", "--others", "--exclude-standard").splitlines()
    skills = [name for name in seen if name.startswith(".claude/skills/")]
    assert seen == [
        *skills,
        ".gitignore",
        ".mcp.json",
        ".memory/.gitignore",
        ".memory/config.toml",
        "CLAUDE.md",
    ]
    assert not [name for name in [*seen, SETTINGS] if "my project" in (fresh / name).read_text()]


def test_the_exclude_file_is_left_alone_where_git_already_ignores_the_settings(fresh):
    write(fresh, {".gitignore": "*.local.json\n"})
    assert ".git/info/exclude" not in [file["path"] for file in init(fresh)["files"]]


def test_committed_personal_settings_are_pointed_out(fresh):
    commit(fresh, {SETTINGS: "{}"})
    assert any("git rm --cached" in note for note in init(fresh)["notes"])


def test_the_team_settings_are_comments_that_each_work_when_uncommented(fresh):
    init(fresh)
    path = fresh / ".memory/config.toml"
    lines = path.read_text().splitlines()
    assert all(line.startswith("#") for line in lines if line)
    settings = [line[2:] for line in lines if " = " in line]
    team = [name for name, setting in config.SETTINGS.items() if setting.team]
    assert sorted(line.split()[0] for line in settings) == sorted(team)
    defaults = config.load(find_project(fresh))
    path.write_text("\n".join(settings))
    assert config.load(find_project(fresh)) == defaults


@pytest.mark.parametrize("case", [*FILLED, *HOLLOW])
def test_init_only_adds_bytes_repeats_as_a_no_op_and_uninstalls_exactly(fresh, case):
    files = (FILLED | HOLLOW)[case]
    write(fresh, files)
    before = snapshot(fresh)
    init(fresh)
    installed = snapshot(fresh)
    assert all(keeps_in_order(files[name], installed[name]) for name in files)
    assert "pm" in load(fresh / ".mcp.json")["mcpServers"]
    assert not init(fresh)["changed"]
    assert snapshot(fresh) == installed
    uninstall(fresh)
    assert snapshot(fresh) == before


@pytest.mark.parametrize("case", FILLED)
def test_uninstall_copes_without_its_receipt(fresh, case):
    write(fresh, FILLED[case])
    before = snapshot(fresh)
    init(fresh)
    (fresh / ".git/pm/install.json").write_text("damaged")
    uninstall(fresh)
    assert snapshot(fresh) == before


def test_crlf_files_get_no_bare_line_feed(fresh):
    write(fresh, FILLED["crlf"])
    init(fresh)
    for name in FILLED["crlf"]:
        assert b"\n" not in (fresh / name).read_bytes().replace(b"\r\n", b"")


def test_uninstall_keeps_the_memories_and_what_was_added_since(fresh):
    init(fresh)
    rules = fresh / "CLAUDE.md"
    rules.write_text(f"Above.\n\n{rules.read_text()}\nBelow.\n")
    settings = fresh / SETTINGS
    settings.write_text(settings.read_text().replace('"mcp__pm"', '"mcp__pm", "Bash(ls)"'))
    write(fresh, {".memory/config.toml": "hooks.prompt = false\n"})
    uninstall(fresh)
    assert rules.read_text() == "Above.\n\nBelow.\n"
    assert load(settings) == {"permissions": {"allow": ["Bash(ls)"]}}
    assert (fresh / ".memory/config.toml").is_file()
    assert (
        git(fresh, "check-ignore", ".memory/memory.db") and (fresh / ".memory/memory.db").exists()
    )
    assert not uninstall(fresh)["changed"]


def test_an_empty_folder_that_was_there_before_stays(fresh):
    (fresh / ".claude").mkdir()
    init(fresh)
    uninstall(fresh)
    assert list((fresh / ".claude").iterdir()) == []


def test_the_receipt_survives_a_move_and_holds_none_of_the_users_settings(fresh):
    own = '{"permissions": {}, "env": {"SERVICE_KEY": "heliotrope"}, "hooks": {}}'
    write(fresh, {SETTINGS: own})
    init(fresh)
    assert not files_holding("heliotrope", fresh / ".git")
    moved = fresh.rename(fresh.with_name("moved"))
    uninstall(moved)
    assert (moved / SETTINGS).read_text() == own


def test_a_dry_run_reports_the_plan_and_writes_nothing(fresh, home):
    before = snapshot(fresh, skip=()), snapshot(home)
    planned = init(fresh, dry_run=True)["files"]
    assert (snapshot(fresh, skip=()), snapshot(home)) == before
    assert planned == init(fresh)["files"]
    installed = snapshot(fresh)
    assert uninstall(fresh, dry_run=True)["changed"]
    assert snapshot(fresh) == installed


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"CLAUDE.md": "Mine.\n<!-- pm:begin v1 -->\nAlso mine.\n"}, "marker on line 2"),
        ({"CLAUDE.md": "<!-- pm:end -->\n<!-- pm:begin v1 -->\n"}, "marker on line 1"),
        ({"CLAUDE.md": "<!-- pm:begin v1 -->\n<!-- pm:end --> mine\n"}, "marker on line 2"),
        ({"CLAUDE.md": "<!-- pm:begin v1 -->\n<!-- pm:end -->\n" * 2}, "marker on line 3"),
        ({"CLAUDE.md": "Mine.".encode("utf-16")}, "CLAUDE.md is UTF-16"),
        ({"CLAUDE.md/file": ""}, "not a regular file"),
        ({".claude": ""}, "needs a folder"),
        ({".mcp.json": '{"mcpServers": '}, r"\.mcp\.json is not valid JSON"),
        ({".mcp.json": '{"mcpServers": []}'}, "`mcpServers` that is not an object"),
        ({".mcp.json": "// servers\n{}"}, "does not accept comments"),
        ({".mcp.json": '{"mcpServers": {"pm": {"command": "jira-mcp"}}}'}, "--force"),
        ({SETTINGS: '{"hooks": {},}'}, "trailing comma"),
        ({SETTINGS: '{"hooks": {"Stop": "x"}}'}, "`hooks.Stop` that is not a list"),
        ({SETTINGS: '{"permissions": {"allow": "all"}}'}, "not a list"),
        ({SKILL: "My own skill.\n"}, "skill of your own"),
    ],
)
def test_a_file_that_cannot_be_edited_is_refused_before_any_file_changes(fresh, files, cause):
    write(fresh, files)
    before = snapshot(fresh, skip=())
    with pytest.raises(PmError, match=f"INVALID_ARGUMENT: .*{cause}"):
        init(fresh)
    assert snapshot(fresh, skip=()) == before


def test_force_replaces_a_namesake_and_uninstall_brings_it_back(fresh):
    write(fresh, {".mcp.json": '{"mcpServers": {"pm": {"url": "x"}}}', SKILL: "My own skill.\n"})
    before = snapshot(fresh)
    assert not uninstall(fresh)["changed"]
    init(fresh, force=True)
    assert "url" not in load(fresh / ".mcp.json")["mcpServers"]["pm"]
    uninstall(fresh)
    assert snapshot(fresh) == before


@pytest.mark.parametrize("name", ["CLAUDE.md", ".mcp.json", ".claude", ".memory", SKILL])
def test_a_link_that_leaves_the_repository_is_refused(fresh, tmp_path, name):
    outside = tmp_path / "outside"
    outside.mkdir()
    (fresh / name).parent.mkdir(parents=True, exist_ok=True)
    (fresh / name).symlink_to(outside if name in (".claude", ".memory") else outside / "file")
    with pytest.raises(PmError, match="link that leaves"):
        init(fresh)
    assert list(outside.iterdir()) == []


def test_a_loop_of_links_is_refused(fresh):
    (fresh / "CLAUDE.md").symlink_to("CLAUDE.md")
    with pytest.raises(PmError, match="not a regular file"):
        init(fresh)


def test_another_tools_ignore_file_in_the_memory_folder_comes_to_cover_the_store(fresh):
    write(fresh, {".memory/.gitignore": "*.tmp\n"})
    init(fresh)
    assert git(fresh, "check-ignore", ".memory/memory.db") == ".memory/memory.db"
    assert not init(fresh)["changed"]


def test_a_link_into_the_git_directory_is_refused(fresh):
    (fresh / "CLAUDE.md").symlink_to(".git/description")
    with pytest.raises(PmError, match="link that leaves"):
        init(fresh)


def test_claude_md_as_a_link_to_agents_md_stays_a_link(fresh):
    write(fresh, {"AGENTS.md": "Use tabs.\n"})
    (fresh / "CLAUDE.md").symlink_to("AGENTS.md")
    before = snapshot(fresh)
    init(fresh)
    text = (fresh / "AGENTS.md").read_text()
    assert (fresh / "CLAUDE.md").is_symlink()
    assert block.find(text) and "@AGENTS.md" not in text
    uninstall(fresh)
    assert snapshot(fresh) == before


@pytest.mark.parametrize("had_claude_md", [False, True])
def test_agents_md_is_imported_only_where_the_client_was_loading_it(fresh, had_claude_md):
    write(fresh, {"AGENTS.md": "Use tabs.\n"} | ({"CLAUDE.md": "Mine.\n"} if had_claude_md else {}))
    init(fresh)
    rules = fresh / "CLAUDE.md"
    rules.write_text(rules.read_text() + "\nWritten later.\n")
    init(fresh)
    assert ("\n@AGENTS.md\n" in rules.read_text()) != had_claude_md


def test_an_old_block_is_replaced_in_place_and_a_newer_one_is_left(fresh):
    rules = fresh / "CLAUDE.md"
    rules.write_text("Above.\n<!-- pm:begin v0 -->\nOld.\n<!-- pm:end -->\nBelow.\n")
    init(fresh)
    assert "Old." not in rules.read_text()
    assert block.remove(rules.read_text()) == "Above.\nBelow.\n"
    rules.write_text("<!-- pm:begin v99 -->\nNew.\n<!-- pm:end -->\n")
    assert not init(fresh)["changed"]


@pytest.mark.slow
@pytest.mark.parametrize("own", [{}, {"autoMemoryEnabled": True}, {"autoMemoryEnabled": False}])
def test_auto_memory_goes_off_only_when_asked_and_uninstall_puts_it_back(fresh, own):
    write(fresh, {SETTINGS: json.dumps({"model": "a", **own})})
    init(fresh)
    assert load(fresh / SETTINGS).get("autoMemoryEnabled") == own.get("autoMemoryEnabled")
    pm("init", "--no-auto-memory")
    init(fresh)
    assert load(fresh / SETTINGS)["autoMemoryEnabled"] is False
    write(fresh, {SETTINGS: (fresh / SETTINGS).read_text().replace('"a"', '"b"')})
    uninstall(fresh)
    assert load(fresh / SETTINGS) == {"model": "b", **own}


def test_choices_last_until_they_are_changed(fresh):
    before = snapshot(fresh)
    init(fresh, profile="full", hooks=False)
    assert not init(fresh)["changed"]
    assert "hooks" not in load(fresh / SETTINGS)
    assert load(fresh / ".mcp.json")["mcpServers"]["pm"]["args"] == ["serve", "--profile", "full"]
    init(fresh, profile="core", hooks=True)
    assert "hooks" in load(fresh / SETTINGS)
    assert load(fresh / ".mcp.json")["mcpServers"]["pm"]["args"] == ["serve"]
    uninstall(fresh)
    assert snapshot(fresh) == before


def test_hooks_of_an_older_version_are_brought_up_to_date(fresh):
    stale = '{"matcher": "Old", "hooks": [{"command": "pm hook x"}, {"command": "mine"}]}'
    write(fresh, {SETTINGS: f'{{"hooks": {{"PreToolUse": [{stale}], "Gone": [{stale}]}}}}'})
    init(fresh)
    hooks, mine = (
        load(fresh / SETTINGS)["hooks"],
        {"matcher": "Old", "hooks": [{"command": "mine"}]},
    )
    assert hooks["Gone"] == [mine]
    assert [group["matcher"] for group in hooks["PreToolUse"]] == [
        "Old",
        MATCHERS["PreToolUse"],
        "mcp__(plugin_pm_)?pm__.*",
        "Bash",
    ]


def test_a_file_that_changes_after_planning_undoes_the_rest(fresh):
    planned = planning.for_install(place(fresh), planning.Options())
    write(fresh, {SETTINGS: '{"model": "a"}'})
    before = snapshot(fresh, skip=())
    with pytest.raises(PmError, match="changed while"):
        plan.apply(planned)
    assert snapshot(fresh, skip=()) == before


def test_in_a_teammates_clone_init_adds_only_what_is_personal(fresh, tmp_path):
    init(fresh)
    commit(fresh)
    git(tmp_path, "clone", "-q", "-c", "core.autocrlf=true", fresh, clone := tmp_path / "clone")
    assert not is_set_up(find_project(clone))
    init(clone)
    assert is_set_up(find_project(clone))
    assert git(clone, "status", "--porcelain") == ""


def test_from_a_subfolder_the_files_go_to_the_top(fresh):
    (fresh / "src").mkdir()
    init(fresh / "src")
    assert (fresh / ".mcp.json").is_file()
    assert list((fresh / "src").iterdir()) == []


def test_from_a_worktree_the_teams_files_stay_there_and_merge_cleanly(fresh, tmp_path):
    git(fresh, "worktree", "add", "-q", "-b", "setup", tree := tmp_path / "tree")
    init(tree)
    assert (fresh / SETTINGS).is_file() and (fresh / ".memory/memory.db").is_file()
    assert git(fresh, "status", "--porcelain") == ""
    commit(tree)
    commit(fresh, {"other.py": ""})
    git(fresh, "merge", "-q", "--no-edit", "setup")
    assert not init(fresh)["changed"]


def test_every_worktree_of_a_bare_clone_gets_the_hooks(fresh, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", fresh, bare := tmp_path / "bare.git")
    for name in ("one", "two"):
        git(bare, "worktree", "add", "-q", tmp_path / name)
    before = snapshot(tmp_path / "one"), snapshot(tmp_path / "two")
    init(tmp_path / "one")
    assert (bare / ".memory/memory.db").is_file()
    assert "hooks" in load(tmp_path / "two" / SETTINGS)
    assert git(tmp_path / "two", "status", "--porcelain") == ""
    uninstall(tmp_path / "one")
    assert (snapshot(tmp_path / "one"), snapshot(tmp_path / "two")) == before


def test_a_folder_without_git_works(fresh):
    shutil.rmtree(fresh / ".git")
    before = snapshot(fresh)
    init(fresh)
    assert is_set_up(find_project(fresh)) and (fresh / ".memory/memory.db").is_file()
    uninstall(fresh)
    assert snapshot(fresh) == before
    assert not is_set_up(find_project(fresh))


def test_the_home_folder_is_not_a_project(home):
    with pytest.raises(PmError, match="home folder"):
        init(home)
