import pytest

from pm_memory.base.project import find_project
from pm_memory.clients import instruction_files
from pm_memory.importers import discover
from pm_memory.importers.entries import Report
from tests.importers.samples import (
    EVERYTHING,
    FACT_FILE,
    MEMORY_INDEX,
    NYGARD_NEW,
    PACKAGE,
    discovered,
    import_report,
    log_size,
    stored,
)
from tests.support import files_holding, pm, pm_json, run_in, write


def test_discovery_shows_first_and_imports_on_confirmation(ws, repo):
    write(repo, EVERYTHING)
    shown = pm("import", "--discover").stdout
    assert "Use Celery for background jobs (superseded)" in shown and "--yes" in shown
    assert log_size(ws) == 0
    assert pm_json("import", "--discover", "--yes", cwd=repo / "web")["created"] == 21
    size = log_size(ws)
    assert discovered(ws).counts == {"unchanged": 21}
    assert log_size(ws) == size


def test_the_summary_counts_what_there_is_with_or_without_git(repo, tmp_path):
    assert discover.summary(find_project(repo)) is None
    for folder in (repo, tmp_path / "plain"):
        write(folder, {**EVERYTHING, "node_modules/left-pad/package.json": PACKAGE})
        line = discover.summary(find_project(folder))
        assert all(part in line for part in ("3 ADRs", "9 rules", "9 commands", "--discover"))


def test_auto_memory_is_private_and_names_no_host_path(ws, repo, home):
    folder = home / ".claude/projects" / instruction_files.slug(repo) / "memory"
    write(folder, {"no_mocks.md": FACT_FILE, "MEMORY.md": MEMORY_INDEX})
    run_in(ws, "import", "--discover", "--yes")
    note, fact = stored(ws)
    assert (fact.type, fact.title) == ("preference", "No mocks for the database")
    assert "real Postgres" in fact.summary and "broken migration" in fact.summary
    assert {note.visibility, fact.visibility} == {"private"}
    assert [instruction_files.loads_itself(ws.project, "claude-code", r) for r in (note, fact)] == [
        True,
        False,
    ]
    assert not files_holding(instruction_files.slug(repo), ws.project.store_dir)
    assert not files_holding(str(home), ws.project.store_dir)
    assert import_report(ws, folder).counts == {"unchanged": 2}
    write(repo, {".claude/settings.json": '{"autoMemoryEnabled": false}'})
    assert not instruction_files.loads_itself(ws.project, "claude-code", note)


def test_what_git_ignores_is_not_shared_with_the_team(ws, repo):
    write(repo, {".gitignore": "CLAUDE.md\n", "CLAUDE.md": "Keep answers short for me.\n"})
    run_in(ws, "import", "--discover", "--yes")
    assert import_report(ws, repo / "CLAUDE.md").counts == {"unchanged": 1}
    assert [record.visibility for record in stored(ws)] == ["private"]


def test_links_that_leave_the_repository_are_not_followed(ws, repo, tmp_path):
    write(tmp_path / "elsewhere", {"notes.md": "Never tell anyone about this.\n"})
    (repo / "AGENTS.md").symlink_to(tmp_path / "elsewhere/notes.md")
    (repo / ".claude").mkdir()
    (repo / ".claude/rules").symlink_to(tmp_path / "elsewhere")
    report = discovered(ws)
    assert stored(ws) == []
    assert all("leaves the repository" in warning["message"] for warning in report.warnings)
    assert "AGENTS.md" in [warning["path"] for warning in report.warnings]


def test_one_broken_file_does_not_stop_the_others(ws, repo):
    write(repo, {"package.json": "{", "Makefile": "test:\n\tpytest\n"})
    report = discovered(ws)
    assert (report.counts, report.warnings[0]["path"]) == ({"created": 1}, "package.json")


@pytest.mark.parametrize("by_folder", [False, True])
def test_every_skipped_document_is_named(ws, repo, by_folder):
    files = {"1.md": NYGARD_NEW, "2.md": "# Notes\n\nNone.\n", "3.org": "* Decision", "4.png": "x"}
    write(repo / "docs/adr", files)
    report = import_report(ws, repo / "docs/adr") if by_folder else discovered(ws)
    assert [warning["path"].split("/")[-1] for warning in report.warnings] == ["2.md", "3.org"]


def test_auto_memory_is_found_in_the_folder_that_the_person_chose(ws, repo, home):
    write(home, {".claude/settings.json": '{"autoMemoryDirectory": "~/notes"}'})
    write(home, {"notes/MEMORY.md": "- The staging database sleeps at night.\n"})
    [source] = discover.find(ws.project, Report())
    assert source.place == ("claude-code", "memory/MEMORY.md")
