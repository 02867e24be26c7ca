"""Undo puts back all that a change took away, in every clone."""

import pytest

from pm_memory.freshness.check import annotate
from pm_memory.memories import conflicts, listings
from pm_memory.memories.history import undo
from pm_memory.memories.update import update
from tests.support import commit, decide, refused
from tests.web.team import share, teammate


def edit_against_edit(ws, other, id):
    update(ws, id, "edit", {"summary": "Ours."})
    update(other, id, "edit", {"summary": "Theirs."})


def edit_against_retire(ws, other, id):
    update(ws, id, "edit", {"summary": "Ours."})
    update(other, id, "retire")


def rival_successors(ws, other, id):
    decide(ws, "Use Dramatiq", supersedes=[id])
    decide(other, "Use RQ", supersedes=[id])


def state(ws):
    records = listings.everything(ws, history=True)
    versions = [
        (version.content, version.status)
        for conflict in conflicts.open_conflicts(ws)
        for version in conflict.versions
    ]
    return versions, {record.id: (record.content, record.status) for record in records}


@pytest.mark.parametrize("keep", ["1", "2"])
@pytest.mark.parametrize("disagree", [edit_against_edit, edit_against_retire, rival_successors])
def test_undoing_a_choice_brings_the_conflict_back(ws, disagree, keep):
    id = decide(ws, "Use Celery")
    with teammate(ws) as other:
        disagree(ws, other, id)
        share(other, ws)
        before = state(ws)
        for _ in range(2):
            undo(
                ws,
                conflicts.keep_version(ws, id=conflicts.listing(ws)[0]["id"], keep=keep).revisions,
            )
            share(ws, other)
            assert state(ws) == state(other) == before
    [conflict] = conflicts.open_conflicts(ws)
    assert {version.author for version in conflict.versions} == {"tester", "teammate"}
    conflicts.keep_version(ws, conflict.id, keep)
    assert conflicts.open_conflicts(ws) == []


def test_undoing_a_confirmation_makes_the_memory_stale_again(ws):
    commit(ws.project.root, {"jobs.py": "def run_job(): ...\n"})
    id = decide(ws, "Jobs", "Call run_job.", appliesToFiles=["jobs.py"])
    commit(ws.project.root, {"jobs.py": "def start(): ...\n"})
    confirmed = update(ws, id, "confirm").record
    assert not annotate(ws, [confirmed])[0].is_stale
    undo(ws, [confirmed.revision])
    assert annotate(ws, [ws.require(id)])[0].is_stale


def test_nothing_is_undone_over_a_later_change(ws):
    id = decide(ws, "Queue")
    retired = update(ws, id, "retire").record
    update(ws, id, "edit", {"summary": "Later."})
    with refused("MEMORY_PREDECESSOR_HASH_MISMATCH"):
        undo(ws, [retired.revision])
    assert ws.require(id).status == "retired"
