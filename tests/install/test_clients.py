import json
import tomllib
from unittest.mock import ANY

import pytest

from pm_memory import PmError
from pm_memory.clients import block, jsonc
from tests.install.helpers import init, install, keeps_in_order, load, snapshot, uninstall
from tests.support import PM, pm_json, write

STRICT = '{\n  "theme": "dark",\n  "KEY": {\n    "db": {"command": "db-mcp"}\n  }\n}\n'
COMMENTED = """// My settings
{
    "url": "https://example.test/*", /* not a comment above */
    "KEY": {
        "db": {"command": "db-mcp"}, // the database
        // "old": {},
    },
}
"""
TOML = """# My settings
model = 'large'   # the best

[mcp_servers.db]
command = "db-mcp"

# Trusted folders
[projects."/work"]
trust_level = "trusted"
"""
OPEN_FOLDER = ["serve", "--project", "${workspaceFolder}"]
# target: the project's file, the user's file, the key of its servers, a file with other settings
CLIENTS = {
    "claude-code": (".mcp.json", ".claude.json", "mcpServers", STRICT),
    "claude-desktop": (None, ".config/Claude/claude_desktop_config.json", "mcpServers", STRICT),
    "cursor": (".cursor/mcp.json", ".cursor/mcp.json", "mcpServers", COMMENTED),
    "codex": (".codex/config.toml", ".codex/config.toml", "mcp_servers", TOML),
    "opencode": ("opencode.json", ".config/opencode/opencode.json", "mcp", COMMENTED),
    "gemini": (".gemini/settings.json", ".gemini/settings.json", "mcpServers", COMMENTED),
    "copilot": (".github/mcp.json", ".copilot/mcp-config.json", "mcpServers", STRICT),
    "vscode": (".vscode/mcp.json", ".config/Code/User/mcp.json", "servers", COMMENTED),
}
ENTRIES = {
    "claude-code": {"command": "pm", "args": ["serve"], "alwaysLoad": True},
    "cursor": {"type": "stdio", "command": "pm", "args": OPEN_FOLDER},
    "codex": {"command": "pm", "args": ["serve"], "env_vars": ANY},
    "copilot": {"command": "pm", "args": ["serve"]},
    "opencode": {"type": "local", "command": ["pm", "serve"]},
    "gemini": {"command": "pm", "args": ["serve"]},
    "vscode": {"type": "stdio", "command": "pm", "args": OPEN_FOLDER},
}
PLACES = [(target, "project") for target in ENTRIES] + [(target, "user") for target in CLIENTS]


def parse(path):
    text = path.read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else jsonc.loads(text)


@pytest.mark.parametrize("style", ["absent", "unix", "windows"])
@pytest.mark.parametrize(("target", "scope"), PLACES)
def test_install_and_uninstall_round_trip(repo, home, target, scope, style):
    project_file, user_file, key, sample = CLIENTS[target]
    path = repo / project_file if scope == "project" else home / user_file
    sample = sample.replace("KEY", key)
    if style != "absent":
        windows = "\ufeff" + sample.replace("\n", "\r\n")
        write(path.parent, {path.name: sample if style == "unix" else windows})
    original = path.read_bytes() if path.exists() else b""
    before = snapshot(repo), snapshot(home, skip=("pm",))

    install(repo, target, scope)
    assert keeps_in_order(original, path.read_bytes())
    assert set(parse(path)[key]) == ({"pm"} if style == "absent" else {"db", "pm"})
    [listed] = pm_json("status")["registrations"]
    assert (listed["target"], listed["scope"]) == (target, scope)
    if scope == "project":
        assert parse(path)[key]["pm"] == ENTRIES[target]
    else:
        assert listed["command"][:2] == [PM, "serve"]
        assert snapshot(repo) == before[0]
    assert not install(repo, target, scope)["changed"]

    install(repo, target, scope, profile="full", read_only=True)
    [listed] = pm_json("status")["registrations"]
    assert (listed["profile"], listed["readOnly"]) == ("full", True)

    uninstall(repo, target, scope)
    assert (snapshot(repo), snapshot(home, skip=("pm",))) == before
    assert pm_json("status")["registrations"] == []


def test_claude_desktop_is_pinned_to_this_project_and_these_folders(repo, home):
    install(repo, "claude-desktop")
    assert load(home / CLIENTS["claude-desktop"][1])["mcpServers"]["pm"] == {
        "command": PM,
        "args": ["serve", "--project", str(repo)],
        "env": {"PM_HOME": str(home / "pm"), "PM_CACHE_DIR": str(home / "cache")},
    }


def test_claude_desktop_needs_an_initialised_project(fresh):
    with pytest.raises(PmError, match="NOT_INITIALISED"):
        install(fresh, "claude-desktop")


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("emacs", {}, "Choose one of: claude-code"),
        ("claude-desktop", {"scope": "project"}, "must be user"),
        ("cursor", {"scope": "machine"}, "project or user"),
        ("cursor", {"profile": "most"}, "core, full, graph"),
    ],
)
def test_a_wrong_option_names_the_right_ones(repo, target, options, cause):
    with pytest.raises(PmError, match=cause):
        install(repo, target, **options)


def test_the_agents_block_stays_until_its_last_reader_goes(fresh):
    write(fresh, {"AGENTS.md": "Use tabs.\n"})
    install(fresh, "cursor")
    install(fresh, "codex", read_only=True)
    assert "Save decisions" in block.inside((fresh / "AGENTS.md").read_text())
    uninstall(fresh, "codex")
    assert block.find((fresh / "AGENTS.md").read_text())
    uninstall(fresh, "cursor")
    assert (fresh / "AGENTS.md").read_text() == "Use tabs.\n"


def test_a_block_shared_through_a_link_stays_for_the_other_client(fresh):
    write(fresh, {"AGENTS.md": "Use tabs.\n"})
    (fresh / "CLAUDE.md").symlink_to("AGENTS.md")
    init(fresh)
    install(fresh, "codex")
    assert "codex" in uninstall(fresh)["notes"][0]
    assert block.find((fresh / "AGENTS.md").read_text())


@pytest.mark.parametrize("name", ["GEMINI.md", "AGENTS.md"])
def test_gemini_gets_the_block_in_the_file_that_it_reads(fresh, name):
    write(fresh, {".gemini/settings.json": json.dumps({"context": {"fileName": [name]}})})
    install(fresh, "gemini")
    assert [path.name for path in fresh.glob("*.md")] == [name]


def test_opencode_2_gets_its_own_layout_in_the_file_that_exists(fresh):
    own = '{"mcp": {"timeout": 5, "servers": {"db": {"type": "local"}}}} // mine'
    write(fresh, {"opencode.jsonc": own})
    install(fresh, "opencode")
    assert parse(fresh / "opencode.jsonc")["mcp"]["servers"]["pm"] == ENTRIES["opencode"]
    uninstall(fresh, "opencode")
    assert (fresh / "opencode.jsonc").read_text() == own


def test_what_the_user_added_to_our_entry_survives_a_change_of_profile(fresh):
    entry = '{\n  "command": "pm", // ours\n  "args": ["serve"],\n  "timeout": 9\n}'
    write(fresh, {".gemini/settings.json": f'{{"mcpServers": {{"pm": {entry}}}}}'})
    install(fresh, "gemini", profile="full")
    expected = entry.replace('"serve"', '"serve", "--profile", "full"')
    assert expected in (fresh / ".gemini/settings.json").read_text()


def test_a_dotfile_that_is_a_link_is_edited_in_place_and_keeps_its_mode(repo, home):
    write(home, {"dotfiles/claude.json": "{}"})
    real = home / "dotfiles/claude.json"
    real.chmod(0o640)
    (home / ".claude.json").symlink_to(real)
    install(repo, "claude-code", "user")
    assert "pm" in load(real)["mcpServers"]
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "own",
    [
        'model = "large"',
        'mcp_servers = { db = { command = "db-mcp" } }\n',
        'mcp_servers.db.command = "db-mcp"\n',
        '[mcp_servers]\ndb = { command = "db-mcp" }\n',
        'notes = """\n[mcp_servers.pm]\ncommand = "quoted"\n"""\n',
        '[mcp_servers.pm]\nurl = "https://example.test"\n\n# Next\n[tui]\nmouse = true\n',
    ],
)
def test_codex_round_trips_every_way_of_writing_toml(repo, home, own):
    write(home, {".codex/config.toml": own})
    install(repo, "codex", "user", force=True)
    assert parse(home / ".codex/config.toml")["mcp_servers"]["pm"]["args"] == ["serve"]
    uninstall(repo, "codex", "user")
    assert (home / ".codex/config.toml").read_text() == own


def test_codex_uninstall_keeps_the_comment_on_a_table_added_later(repo, home):
    install(repo, "codex", "user")
    path, later = home / ".codex/config.toml", "\n# Mine\n[tui]\nmouse = true\n"
    path.write_text(path.read_text() + later)
    uninstall(repo, "codex", "user")
    assert path.read_text().strip() == later.strip()


@pytest.mark.parametrize("own", ["model = ", "mcp_servers = 3"])
def test_codex_settings_that_cannot_be_parsed_are_refused(fresh, own):
    write(fresh, {".codex/config.toml": own})
    before = snapshot(fresh, skip=())
    with pytest.raises(PmError, match=r"config\.toml (is not valid TOML|has a)"):
        install(fresh, "codex")
    assert snapshot(fresh, skip=()) == before
