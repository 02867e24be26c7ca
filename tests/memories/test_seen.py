"""A change is made to the memory that the person saw, or not at all."""

import pytest

from pm_memory.memories import adding, conflicts, history, render, update
from pm_memory.memories.draft import new_draft
from pm_memory.memories.save import Outdated, TitleInUse, fingerprint
from pm_memory.memories.update import Edit
from pm_memory.store import memories, oplog
from tests.support import commit, decide, git, refused
from tests.web.team import share, teammate


def add(ws, title, summary, **options):
    draft = new_draft(ws, "decision", {"title": title, "summary": summary}, **options)
    return adding.add(ws, draft)


CHANGES = {
    "pin": lambda ws, id, seen: update.update(ws, id, "pin", seen=seen),
    "edit": lambda ws, id, seen: update.edit(ws, id, Edit({"summary": "Mine."}), seen=seen),
    "move": lambda ws, id, seen: update.edit(ws, id, Edit({}, "global"), seen=seen),
    "guard": lambda ws, id, seen: update.edit(ws, id, Edit({}, guard="deny"), seen=seen),
    "purge": lambda ws, id, seen: update.purge(ws, id, seen=seen),
    "supersede": lambda ws, id, seen: add(ws, "New", "Mine.", supersedes=[id], seen={id: seen}),
    "rewrite": lambda ws, id, seen: add(ws, "Queue", "Mine.", seen={id: seen}),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_every_kind_of_change_is_refused_once_the_memory_has_moved(ws, change):
    id = decide(ws, "Queue", appliesToFiles=["app.py"])
    seen = fingerprint(ws.require(id))
    update.update(ws, id, "edit", {"reasoning": "Theirs."})
    with pytest.raises(Outdated):
        change(ws, id, seen)
    assert sum(map(oplog.last_seq, ws.stores())) == 2
    change(ws, id, fingerprint(ws.require(id)))
    assert sum(map(oplog.last_seq, ws.stores())) > 2


def test_an_older_change_from_another_clone_counts_as_a_move(ws):
    id = decide(ws, "Queue")
    with teammate(ws) as other:
        update.update(other, id, "edit", {"summary": "Theirs."})
        opened = update.update(ws, id, "edit", {"summary": "Ours."}).record
        share(other, ws)
    assert ws.require(id).revision == opened.revision
    with pytest.raises(Outdated):
        update.update(ws, id, "retire", seen=fingerprint(opened))


def test_a_title_in_use_is_not_rewritten_unseen(ws):
    id = decide(ws, "Queue", "Celery.", reasoning="We know it.")
    with pytest.raises(TitleInUse) as refusal:
        add(ws, "queue", "Dramatiq.", seen={})
    assert (refusal.value.current.id, refusal.value.proposed["summary"]) == (id, "Dramatiq.")
    assert ws.require(id).content["reasoning"] == "We know it."


def test_text_that_is_made_private_as_it_is_edited_never_reaches_the_team(ws):
    id = decide(ws, "Queue", appliesToFiles=["app.py"])
    moved = update.edit(ws, id, Edit({"summary": "Just for me."}, "private", "ask")).record
    assert (moved.summary, memories.guard_modes(ws.store)) == ("Just for me.", {moved.id: "ask"})
    team = [op for op in oplog.select(ws.store) if op.visibility == "team"]
    assert "Just for me" not in str(team)
    assert update.replacement(ws, ws.require(id)).id == moved.id


def test_an_edit_with_one_refused_part_changes_nothing(ws):
    id = decide(ws, "Queue")
    with refused("INVALID_ARGUMENT"):
        update.edit(ws, id, Edit({"summary": "Mine."}, guard="deny"))
    assert len(history.revisions(ws, ws.require(id))) == 1


def test_a_version_that_arrived_later_is_not_discarded_by_a_choice(ws):
    id = decide(ws, "Timeout")
    with teammate(ws, "second") as second, teammate(ws, "third") as third:
        for clone, seconds in ((ws, 10), (second, 20), (third, 30)):
            update.update(clone, id, "edit", {"summary": f"{seconds} seconds."})
        share(second, ws)
        [opened] = conflicts.open_conflicts(ws)
        share(third, ws)
    with refused("MEMORY_PREDECESSOR_HASH_MISMATCH"):
        conflicts.keep_version(ws, id, opened.versions[0].revision, seen=opened.fingerprint)
    assert len(conflicts.open_conflicts(ws)[0].versions) == 3


def test_confirming_does_not_choose_between_versions(ws):
    commit(ws.project.root, {"jobs.py": "def run_job(): ...\n"})
    id = decide(ws, "Jobs", "Call run_job.", appliesToFiles=["jobs.py"])
    with teammate(ws) as other:
        update.update(ws, id, "edit", {"reasoning": "Ours."})
        update.update(other, id, "edit", {"reasoning": "Theirs."})
        share(other, ws)
    git(ws.project.root, "mv", "jobs.py", "work.py")
    commit(ws.project.root)
    with refused("INVALID_ARGUMENT"):
        update.update(ws, id, "confirm")
    assert conflicts.count(ws.store) == 1


def test_an_edit_keeps_who_wrote_the_memory_and_where(ws):
    id = add(ws, "Queue", "Celery", source={"path": "docs/adr.md", "line": 7}).record.id
    with teammate(ws, "editor") as other:
        edited = update.update(other, id, "edit", {"summary": "Celery."}).record
    assert (edited.origin["author"], edited.origin["line"]) == ("tester", 7)
    assert "docs/adr.md:7, last edited by editor" in render.whole(edited)
