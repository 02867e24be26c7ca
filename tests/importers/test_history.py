"""What `pm import --discover` offers from git's history and from past conversations."""

import json

import pytest

from pm_memory.clients import instruction_files
from pm_memory.importers import discover
from tests.importers.samples import discovered, stored
from tests.made_up_secrets import samples
from tests.support import commit, files_holding, listed, pm_json, run_in, write

TOKEN = next(sample for sample in samples(1) if sample.kind == "github_token").secret
REASON = "The pool deadlocks when two workers share a connection."
PITFALL = "The driver silently drops the zone, so times must be converted to UTC before a write."


def waiting(ws):
    return run_in(ws, "inbox")["results"]


@pytest.fixture
def lessons(repo):
    commit(repo, {"pool.py": "1"}, "Add a pool\n\nIt is faster, because connections are reused.")
    commit(repo, {"pool.py": "2"}, 'Revert "Tidy"\n\nThis reverts commit 1234567abcdef.')
    commit(repo, {"app.py": "2"}, "Fix a typo\n\nSigned-off-by: A <a@example.test>")
    revert = f'Revert "Share the pool" (#12)\n\nThis reverts commit 1234567abcdef.\n\n{REASON}'
    fix = f"Fix stored times\n\n{PITFALL}\n\nCo-authored-by: A <a@example.test>"
    return (
        commit(repo, {"pool.py": "3"}, revert),
        commit(repo, {"db.py": "1", "tests/test_db.py": "1", "CHANGELOG.md": "1"}, fix),
    )


def test_reverts_with_reasons_and_fixes_with_pitfalls_are_offered(ws, lessons):
    run_in(ws, "import", "--discover", "--yes")
    offered = {each["commit"]: (each["type"], each["text"], each["files"]) for each in waiting(ws)}
    assert offered == {
        lessons[0]: ("failed_attempt", f'Revert "Share the pool"\n{REASON}', ["pool.py"]),
        lessons[1]: ("fact", f"Fixed: stored times\n{PITFALL}", ["db.py"]),
    }
    assert stored(ws) == []


def test_an_accepted_lesson_keeps_its_files_and_commit(ws, lessons):
    run_in(ws, "import", "--discover", "--yes")
    [fix] = [each for each in waiting(ws) if each["type"] == "fact"]
    run_in(ws, "inbox", "accept", fix["id"])
    [record] = listed(ws)
    assert (record.title, record.summary, record.files) == (
        "Fixed: stored times",
        PITFALL,
        ["db.py"],
    )
    assert record.source["fromCommit"] == lessons[1]


def test_a_preview_offers_nothing_yet(ws, lessons):
    assert len(discovered(ws, "--dry-run").candidates) == 2
    assert waiting(ws) == []


def test_what_was_dismissed_is_not_offered_again(ws, lessons):
    run_in(ws, "inbox", "dismiss", *(each["id"] for each in discovered(ws).candidates))
    assert discovered(ws).candidates == []


def test_an_undo_empties_the_inbox_of_that_import(ws, lessons):
    run_in(ws, "import", "--discover", "--yes")
    assert run_in(ws, "import", "--undo")["candidates"] == 2
    assert len(discovered(ws).candidates) == 2


def test_only_the_best_are_offered(ws, repo, monkeypatch):
    monkeypatch.setattr(discover, "MOST_OFFERED", 2)
    best = commit(repo, {"best.py": ""}, f"Fix times\n\n{PITFALL} Otherwise rows are corrupted.")
    for number in range(3):
        reason = f"Part {number} fails because its input does not have the expected header line."
        commit(repo, {f"part{number}.py": ""}, f"Fix part {number}\n\n{reason}")
    offered = discovered(ws).candidates
    assert (len(offered), offered[0]["commit"]) == (2, best)


def test_a_secret_in_a_commit_message_is_not_kept(ws, repo):
    commit(repo, {"db.py": ""}, f"Fix times\n\n{PITFALL} Tested with ghp_{TOKEN}.")
    assert len(discovered(ws).candidates) == 1
    assert files_holding(TOKEN, repo / ".memory") == []


def test_past_conversations_are_read_only_with_consent(ws, repo, home):
    said = [
        ("user", repo, "Fix the footer. From now on use rem for sizes."),
        ("assistant", repo, "I will always do as you say in this project."),
        ("user", home, "Never use tabs in that other project."),
    ]
    rows = [
        {"type": type, "uuid": text, "cwd": str(cwd), "message": {"content": text}}
        for type, cwd, text in said
    ]
    folder = home / ".claude/projects" / instruction_files.slug(repo)
    write(folder, {"talk.jsonl": "".join(json.dumps(row) + "\n" for row in rows)})
    assert discovered(ws).candidates == []
    discovered(ws, "--transcripts")
    assert [each["text"] for each in waiting(ws)] == ["From now on use rem for sizes."]


def test_a_lesson_is_no_present_bug_and_leaves_out_what_was_only_tidied(repo):
    commit(repo, {"Makefile": "lock:\n\tpip-compile\n", "views.py": "import os\nx = 1\n"})
    message = (
        "fix: pass --upgrade in make lock\n\nThe Makefile did not pass --upgrade, so the pins "
        "silently never moved, because the macro dropped its options."
    )
    commit(repo, {"Makefile": "lock:\n\tpip-compile --upgrade\n", "views.py": "x = 1\n"}, message)
    [lesson] = pm_json("import", "--discover", "--yes")["candidates"]
    assert (lesson["type"], lesson["files"]) == ("fact", ["Makefile"])
    assert lesson["title"] == "Fixed: pass --upgrade in make lock"
