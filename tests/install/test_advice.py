"""What `pm init` tells a person."""

import pytest

from tests.install.helpers import init, install, uninstall
from tests.support import commit, git, make_repo, pm, pm_json, write


def offers(folder):
    return "\n".join(pm_json("init", "--dry-run", cwd=folder)["notes"])


@pytest.fixture
def shared(fresh, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "origin.git")
    git(fresh, "remote", "add", "origin", tmp_path / "origin.git")
    write(fresh, {"AGENTS.md": "- Never edit a merged migration.\n"})
    init(fresh)
    return fresh


def test_a_newcomer_is_offered_the_import_and_the_sync(shared):
    assert "`pm import --discover`" in offers(shared)
    assert "To share memories" in offers(shared)


@pytest.mark.parametrize("command", ["pm sync", "pm sync ./team"])
def test_a_clone_with_team_memory_waiting_is_told_to_sync(shared, tmp_path, command):
    pm("add", "decision", "Queues run on Dramatiq", "It was agreed.", cwd=shared)
    pm(*command.split()[1:], cwd=shared)
    commit(shared)
    git(shared, "push", "-q", "origin", "main")
    git(tmp_path, "clone", "-q", "origin.git", "clone")
    assert f"waiting: run `{command}`" in offers(tmp_path / "clone")
    assert "import" not in offers(tmp_path / "clone")
    assert "pm sync" not in offers(shared)


def test_other_clients_are_named_until_they_are_set_up(fresh, home):
    (home / ".codex").mkdir()
    write(fresh, {".cursor/mcp.json": "{}"})
    assert "--target codex" in offers(fresh) and "--target cursor" in offers(fresh)
    install(fresh, "codex")
    assert "--target codex" not in offers(fresh)


def test_an_ignored_server_file_is_pointed_out(fresh):
    write(fresh, {".gitignore": ".mcp.json\n"})
    assert any("Git ignores .mcp.json" in note for note in init(fresh)["notes"])


def test_an_older_kind_of_instructions_file_that_a_client_drops_is_pointed_out(fresh, home):
    (home / ".hermes").mkdir()
    write(fresh, {".cursorrules": "Use tabs.\n"})
    assert any("Hermes no longer reads .cursorrules" in note for note in init(fresh)["notes"])


@pytest.mark.parametrize("read_only", [False, True])
def test_init_installs_the_commands_that_its_server_can_serve(fresh, read_only):
    init(fresh)
    init(fresh, read_only=read_only)
    skills = {path.name for path in (fresh / ".claude/skills").iterdir()}
    assert "pm-recall" in skills
    assert ({"pm-remember", "pm-review", "pm-inbox"} <= skills) != read_only


def test_a_read_only_copilot_beside_a_writing_server_is_pointed_out(fresh):
    init(fresh)
    assert "instead of its own" not in str(install(fresh, "copilot")["notes"])
    assert "instead of its own" in str(install(fresh, "copilot", read_only=True)["notes"])


@pytest.mark.parametrize(
    ("file", "client"),
    [
        (".cursor/rules/style.mdc", "cursor"),
        ("GEMINI.md", "gemini"),
        (".github/copilot-instructions.md", "vscode"),
        (".github/copilot-instructions.md", "copilot"),
    ],
)
def test_a_client_is_noticed_by_its_instructions(fresh, file, client):
    write(fresh, {file: "- Never edit a merged migration.\n"})
    init(fresh)
    assert f"`pm install --target {client}`" in offers(fresh)


@pytest.mark.parametrize("client", ["hermes", "openclaw", "claude-desktop"])
def test_a_client_that_serves_one_project_says_which(repo, home, tmp_path, client):
    other = make_repo(tmp_path / "other")
    install(repo, client)
    assert f"in place of {repo}." in " ".join(install(other, client)["notes"])
    report = uninstall(repo, client)
    assert not report["changed"]
    assert f"serves {other}." in " ".join(report["notes"])
    assert uninstall(other, client)["changed"]
