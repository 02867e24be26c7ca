"""Windows' and macOS's ways with paths. The logic runs here as it would there."""

import pytest

from pm_memory.base import paths
from tests.support import call, respond, run_in, write


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("/c/Users/dev/app.py", "C:/Users/dev/app.py"),
        ("/cygdrive/d/work", "D:/work"),
        ("/c:/work", "C:/work"),
        ("/c", "C:/"),
        ("/code/app.py", "/code/app.py"),
        ("c/app.py", "c/app.py"),
    ],
)
def test_git_bashs_paths_name_a_drive_on_windows(monkeypatch, given, expected):
    monkeypatch.setattr(paths, "ON_WINDOWS", True)
    assert paths.native(given) == expected


def test_elsewhere_a_folder_may_be_called_c(monkeypatch):
    monkeypatch.setattr(paths, "ON_WINDOWS", False)
    assert paths.native("/c/app.py") == "/c/app.py"


@pytest.mark.parametrize("ignores_case", [True, False])
def test_a_guard_holds_in_any_case_where_names_ignore_it(ws, repo, monkeypatch, ignores_case):
    monkeypatch.setattr(paths, "IGNORES_CASE", ignores_case)
    write(repo, {"Db/Caf\u00e9.sql": ""})
    rule = call(
        ws, "save_constraint", title="Leave it", summary="Why.", appliesTo="Db/Caf\u00e9.sql"
    )
    run_in(ws, "edit", rule.data["id"], "--guard", "deny")
    edit = {"tool_name": "Write", "tool_input": {"file_path": str(repo / "db/CAFE\u0301.sql")}}
    reply = respond("pre-tool-use", {"session_id": "one", "cwd": str(repo), **edit})
    assert ("deny" in str(reply)) == ignores_case


def test_a_saved_path_takes_the_spelling_on_disk(ws, repo, monkeypatch):
    monkeypatch.setattr(paths, "IGNORES_CASE", True)
    write(repo, {"Db/schema.sql": ""})
    rule = call(ws, "save_constraint", title="Leave it", summary="Why.", appliesTo="db/*.sql")
    assert ws.require(rule.data["id"]).content["files"] == ["Db/*.sql"]
