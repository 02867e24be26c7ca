"""Teams do not upgrade together: a clone on the release and a current one share a remote."""

import json

import pytest

from tests.support import call, decide, files_holding, git, make_repo, opened, pm, pm_json

FIELDS = ("id", "type", "title", "summary", "status", "pinned", "files", "revision", "conflict")


def memories(listing):
    by_id = sorted(listing["results"], key=lambda memory: memory["id"])
    return [{field: memory.get(field) for field in FIELDS} for memory in by_id]


def operations(export):
    return sorted(map(json.loads, export.splitlines()), key=lambda operation: operation["id"])


@pytest.mark.parametrize("kind", ["git", "folder"])
def test_a_released_clone_and_a_current_one_converge(release, repo, tmp_path, kind):
    old_repo, remote = make_repo(tmp_path / "old"), tmp_path / "remote"
    if kind == "git":
        git(tmp_path, "init", "-q", "--bare", remote)

    def old(*args):
        return json.loads(release.pm(*args, "--json", cwd=old_repo))

    contested = old("add", "decision", "Retention", "Ninety days.", "-f", "app.py")["id"]
    replaced = old("add", "decision", "Celery", "Jobs run on Celery.")["id"]
    old("sync", remote)
    with opened(repo) as ws:
        pm("sync", remote)
        decide(ws, "Dramatiq", "Celery lost tasks.", supersedes=replaced, appliesToFiles="app.py")
        rule = call(ws, "save_constraint", title="Cents", summary="No floats.", when="prices")
        call(ws, "update_memory", id=rule.data["id"], action="pin")
        call(ws, "update_memory", id=contested, action="edit", summary="Sixty days.")
        call(ws, "save_verified_command", command="make test", purpose="Runs the tests")
        fact = {"text": "Staging runs Postgres 16.", "scopes": ["infra"], "decision": "add"}
        call(ws, "remember", **fact, requestId="first")
        node = {"name": "gateway", "entityType": "service", "observations": ["It runs."]}
        call(ws, "create_entities", entities=[node])
        purged = decide(ws, "Mistake", "The zebra must go.")
        pm("sync")
        old("edit", contested, "--summary", "Thirty days.")
        old("sync")
        pm("forget", purged, "--purge")
        assert pm_json("sync", "--compact")["compacted"]["after"] == 1
    assert old("sync")["damaged"] == []

    ours = memories(pm_json("list", "--all"))
    assert ours == memories(old("list", "--all"))
    assert [memory["id"] for memory in ours if memory["conflict"]] == [contested]
    assert len(ours) == 6
    shared = [op for op in operations(pm("export").stdout) if op["visibility"] == "team"]
    assert shared == operations(release.pm("export", cwd=old_repo))
    assert files_holding("zebra", old_repo, remote) == []
