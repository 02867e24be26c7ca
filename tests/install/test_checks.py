"""The checks behind `pm doctor`, and the commands as a user runs them."""

import json
import os
import shutil

import pytest
from typer.testing import CliRunner

from pm_memory import PmError
from pm_memory.base.project import find_project
from pm_memory.cli.setup import commands
from pm_memory.install import operations
from pm_memory.install.checks import check_path, check_setup, repair
from pm_memory.ranking import loader
from tests.install.helpers import SETTINGS, SKILL, init, install, load, program
from tests.support import PM, write


def pm(*args, status=0, env=None):
    """In-process, since importing `mcp` again for each command takes seconds."""
    result = CliRunner().invoke(commands, [*map(str, args)], env=env, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def pm_json(*args):
    return json.loads(pm(*args, "--json").stdout)


@pytest.mark.slow
def test_init_ends_with_a_real_call(fresh, monkeypatch):
    monkeypatch.chdir(fresh.parent)
    report = pm_json("init", "--no-model", fresh)
    assert report["ok"]
    assert "12 tools and answered get_project_context" in report["checks"][-1]["detail"]


def test_init_says_what_to_do_when_pm_is_not_on_path(fresh, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    out = pm("init", env={"PATH": str(tmp_path / "bin")}).stdout
    assert "not on PATH" in out and os.path.dirname(PM) in out
    assert "answered get_project_context" in out
    assert "pm is ready" not in out


def test_the_other_commands_from_a_terminal(fresh):
    assert "would create" in pm("install", "--target", "codex", "--dry-run").stdout
    assert pm_json("install", "--target", "codex", "--read-only")["changed"]
    (fresh / "AGENTS.md").unlink()
    assert "AGENTS.md" in pm("generate", "--check", status=1).stdout
    assert "deleted" in pm("uninstall", "--target", "codex").stdout


def test_doctor_finds_drift_and_repair_fixes_it(fresh, home):
    init(fresh)
    install(fresh, "cursor", "user")
    pinned = home / ".cursor/mcp.json"
    pinned.write_text(pinned.read_text().replace(PM, "/removed/bin/pm"))
    (fresh / SKILL).unlink()
    (fresh / ".mcp.json").unlink()
    write(fresh, {SETTINGS: "{}", "CLAUDE.md": "<!-- pm:begin v0 -->\n<!-- pm:end -->\n"})
    project = find_project(fresh)
    failed = {check.name for check in check_setup(project) if not check.ok and check.fix}
    assert failed == {
        "server",
        "instructions",
        "skill",
        "hooks and permissions",
        "cursor",
        "live call",
    }
    assert repair(project) == [".mcp.json", "CLAUDE.md", SKILL, SETTINGS, str(pinned)]
    assert [check for check in check_setup(project) if not check.ok] == []


def test_repair_does_not_set_up_a_client_that_was_never_asked_for(fresh):
    install(fresh, "codex")
    assert repair(find_project(fresh)) == []


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "./bin/pm", "args": ["serve"]},
        {"command": "pm", "args": ["serve"], "env": {"PATH": "bin"}},
        {"command": "pm", "args": ["serve"], "cwd": ".."},
        {"command": "pm", "args": ["serve", "--project", ".."]},
        {"command": "pm", "args": ["export"]},
        "pm serve",
    ],
    ids=str,
)
def test_a_committed_entry_that_is_not_plainly_ours_is_neither_run_nor_approved(repo, entry):
    program(repo / "bin/pm", f"touch '{repo}/ran'")
    write(repo, {".mcp.json": json.dumps({"mcpServers": {"pm": entry}})})
    assert "not tried" in check_setup(find_project(repo))[-1].detail
    with pytest.raises(PmError, match="not a plain `pm serve`"):
        repair(find_project(repo))
    assert not (repo / "ran").exists() and not (repo / SETTINGS).exists()


def test_a_pm_inside_the_repository_is_not_taken_from_path(fresh, monkeypatch):
    program(fresh / "bin/pm", "exit 0")
    monkeypatch.setenv("PATH", f"bin{os.pathsep}{os.environ['PATH']}")
    assert check_path(find_project(fresh)).detail == f"pm is {PM}"
    monkeypatch.setenv("PATH", f"{fresh / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert "was not run" in check_path(find_project(fresh)).detail


def test_another_program_named_pm_is_pointed_out(fresh, tmp_path, monkeypatch):
    program(tmp_path / "bin/pm", "echo 'usage: pm [on|off]' >&2; exit 2")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert "is another program: usage: pm [on|off]" in pm("init", status=1).stdout


def test_init_carries_on_by_keyword_when_the_model_cannot_be_fetched(repo, monkeypatch):
    def offline(model, progress=False):
        raise PmError("MODEL_UNAVAILABLE", "no network.")

    monkeypatch.delenv("PM_EMBEDDINGS")
    monkeypatch.setattr(loader, "fetch", offline)
    skipped = operations.prepare_model(find_project(repo), download=False, progress=False)
    failed = operations.prepare_model(find_project(repo), download=True, progress=False)
    assert skipped["detail"].startswith("not downloaded. Search is by keyword")
    assert failed["detail"].startswith("no network. Search is by keyword")


def test_switching_the_model_off_in_our_entry_is_kept(fresh):
    entry = {"command": "pm", "args": ["serve"], "env": {"PM_EMBEDDINGS": "0"}}
    write(fresh, {".mcp.json": json.dumps({"mcpServers": {"pm": entry}})})
    init(fresh)
    assert load(fresh / ".mcp.json")["mcpServers"]["pm"] == entry | {"alwaysLoad": True}
