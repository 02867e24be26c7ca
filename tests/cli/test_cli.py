"""The command line, run as a person runs it."""

import pkgutil
import subprocess
from importlib import import_module

import pytest
import typer

from pm_memory import __version__, cli
from pm_memory.cli.app import ENTRIES
from tests.support import PM, ROOT, all_commands, call, decide, make_repo, pm, pm_json


def test_every_command_has_an_example_and_a_place_in_the_manual():
    manual = (ROOT / "docs/cli.md").read_text()
    for name, command in all_commands():
        assert f"pm {name}" in command.epilog and f"`pm {name}" in manual


def test_version_and_help_need_no_project():
    assert pm("--version").stdout == f"pm {__version__}\n"
    assert "Example" in pm("hook", "--help").stdout


def test_a_memorys_life(repo):
    id = pm_json("add", "Decision", "Queue", "Jobs run on Celery.", "-f", "app.py")["id"]
    pm("edit", id[:5], "--summary", "Jobs run on Dramatiq.", "--pin")
    assert "Queue" in pm("search", "dramatiq").stdout and id in pm("context", "anything").stdout
    [shown] = pm_json("show", f"pm://memory/{id}", "--history")["results"]
    assert [revision["action"] for revision in shown["history"]] == ["create", "edit", "pin"]
    pm("forget", id)
    assert pm_json("list") == {"results": []} and "RETIRED" in pm("list", "--all").stdout
    assert [entry["action"] for entry in pm_json("log")["results"]][:2] == ["retire", "pin"]
    assert "was retired" in pm("edit", id, "--restore").stdout
    assert pm_json("status")["counts"] == {"decision": 1}


def test_review_says_why_it_lists_a_memory_whose_file_merely_changed(repo):
    (repo / "label.py").write_text("width = 1\n")
    id = pm_json("add", "fact", "Labels are thermal", "No ink is needed.", "-f", "label.py")["id"]
    (repo / "label.py").write_text("width = 2\n")
    listed = pm("review").stdout
    assert id in listed and "label.py" in listed and "STALE" not in listed


def test_errors_go_to_standard_error_with_their_code_and_nothing_prompts(ws):
    id = decide(ws, "Queue")
    for code, *args in (
        ("NOT_FOUND", "show", "nothing"),
        ("FIELD_REQUIRED", "add", "fact"),
        ("FIELD_REQUIRED", "edit", id),
        ("INVALID_ARGUMENT", "add", "musing", "x"),
        ("INVALID_ARGUMENT", "search", "x", "--limit", "0"),
        ("INVALID_ARGUMENT", "search", "x", "--limit", "many"),
        ("INVALID_ARGUMENT", "why", "../x"),
        ("INVALID_ARGUMENT", "edit", id, "--resolve"),
    ):
        done = pm(*args, status=None)
        assert done.returncode and done.stdout == "" and done.stderr.startswith(f"{code}: ")


def test_an_export_restores_everything_in_another_repository(ws, tmp_path):
    old = decide(ws, "Celery", "Old.")
    decide(ws, "Celery", "Older.")
    decide(ws, "Dramatiq", supersedes=old)
    call(ws, "save_task_summary", task="Move", summary="Done.")
    pm("export", "-o", tmp_path / "all.jsonl")
    other = make_repo(tmp_path / "other")
    for _ in range(2):
        pm("import", tmp_path / "all.jsonl", cwd=other)
    assert pm("export", cwd=other).stdout == (tmp_path / "all.jsonl").read_text()
    assert pm_json("list", "--all", cwd=other) == pm_json("list", "--all")
    assert "## Decision" in pm("export", "--format", "markdown").stdout


@pytest.mark.slow
def test_a_closed_pipe_is_no_error(ws):
    for n in range(30):
        decide(ws, f"Title {n}", "Text. " * 2000)
    done = subprocess.run(f"'{PM}' export | head -c 1", shell=True, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("{", "")


@pytest.mark.slow
def test_the_demo_shows_a_save_a_redaction_and_a_recall():
    shown = pm("demo", process=True).stdout
    assert "created decision" in shown and "[REDACTED:github_token]" in shown and "STALE" in shown


def test_every_command_of_every_module_is_in_the_menu():
    defined = set()
    for module in pkgutil.iter_modules(cli.__path__):
        group = getattr(import_module(f"{cli.__name__}.{module.name}"), "commands", None)
        if isinstance(group, typer.Typer):
            defined |= {(name, module.name) for name in typer.main.get_group(group).commands}
    assert defined == {(entry.name, entry.module) for entry in ENTRIES.values()}


def test_help_fits_a_screen_says_how_to_list_the_rest_and_imports_no_command():
    done = pm("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}, process=True)
    lines = done.stdout.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80 and "--help-all" in lines[-1]
    assert "cli.app" in done.stderr
    assert "pydantic" not in done.stderr and "pm_memory.memories" not in done.stderr
    everything = pm("--help-all").stdout
    assert all(f"\n  {name} " in everything for name in ENTRIES)


@pytest.mark.parametrize(
    "line", ["retire ID", "delete ID", "edit ID --retire", "forget ID --resolve"]
)
def test_a_guess_at_ending_a_memory_is_told_the_five_ways(line):
    said = pm(*line.split(), status=2).stderr
    assert all(way in said for way in ("pm forget ID ", "--supersedes", "--resolve", "--purge"))


def test_a_skill_typed_in_a_shell_is_told_where_it_goes():
    assert "in Claude Code" in pm("/pm-remember", "x", status=2).stderr


def test_remember_without_a_scope_points_to_add(repo):
    said = pm("remember", "Use pnpm", status=1).stderr
    assert "`pm add" in said and "/pm-remember" in said


def test_resolve_on_a_todo_points_to_edit(ws):
    id = call(ws, "save_note", type="todo", summary="Write it.").data["id"]
    assert f"`pm edit {id} --resolve`" in pm("resolve", id, status=1).stderr
