"""`changes` and `diff`."""

import os

import pytest

from tests.support import call, commit, decide, git, refused, write


def changed(ws, **arguments):
    data = call(ws, "changes", **arguments).data
    memories = {entry["title"]: entry["changes"] for entry in data["memories"]}
    return memories, {doc["path"]: doc["change"] for doc in data["docs"]}


def test_changes_since_a_commit(ws, repo):
    decide(ws, "Untouched")
    old = decide(ws, "Celery")
    base = commit(repo, dict.fromkeys(["kept.md", "edited.md", "gone.md"], "Text.\n"))
    decide(ws, "Dramatiq", supersedes=[old])
    decide(ws, "Dramatiq", "It keeps its jobs.")
    (repo / "gone.md").unlink()
    commit(repo, {"edited.md": "Other.\n", "app.py": ""})
    write(repo, {"new é.md": "Text.\n"})
    assert changed(ws, since=base) == (
        {"Dramatiq": ["created", "edited"], "Celery": ["superseded"]},
        {"edited.md": "edited", "gone.md": "deleted", "new é.md": "added"},
    )
    assert call(ws, "changes", since=base, limit=1).data["omitted"] == 3


def test_changes_since_a_time(ws, repo, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        commit(repo, {"old.md": "Text.\n", "edited.md": "Text.\n"})
    os.utime(repo / "old.md")  # as a checkout does
    commit(repo, {"edited.md": "Other.\n"})
    decide(ws, "Dramatiq")
    for since in (None, "12h", "2 weeks ago", "yesterday", "2021-01-31", "2021-01-31T10:00+02:00"):
        assert changed(ws, since=since) == ({"Dramatiq": ["created"]}, {"edited.md": "edited"})
    assert call(ws, "changes", since="2999-01-01").text.startswith("Nothing has changed")


@pytest.mark.parametrize("since", ["mian", "2026-13-45", "01/02/2026", "--output=x", "a\0b"])
def test_a_bad_since_is_refused(ws, repo, since):
    with refused("INVALID_ARGUMENT"):
        call(ws, "changes", since=since)
    assert git(repo, "status", "--porcelain") == ""


def test_diff_shows_the_last_edit_or_any_two_revisions(ws):
    for summary in ("Same.\nOne.", "Same.\nTwo.", "Same.\nThree."):
        id = decide(ws, "Queue", summary)
    call(ws, "update_memory", id=id, action="confirm")
    last = call(ws, "diff", id=id).data
    assert last["diff"] == "@@ summary @@\n Same.\n-Two.\n+Three."
    chosen = call(ws, "diff", id=id, **{"from": 1, "to": last["from"]["revision"]}).data
    assert chosen["changes"] == [
        {"field": "summary", "before": "Same.\nOne.", "after": "Same.\nTwo."}
    ]
    for arguments in ({"id": id, "from": "9"}, {"id": "nothing"}):
        with refused("NOT_FOUND"):
            call(ws, "diff", **arguments)


def test_diff_sets_a_successor_against_what_it_replaced(ws):
    old = decide(ws, "Celery")
    assert call(ws, "diff", id=old).data["from"] is None
    found = call(ws, "diff", id=decide(ws, "Dramatiq", supersedes=[old])).data
    assert (found["from"]["id"], found["diff"]) == (old, "@@ title @@\n-Celery\n+Dramatiq")
