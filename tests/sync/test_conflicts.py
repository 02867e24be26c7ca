"""Changes made in two places at once: one winner everywhere, and nothing overwritten unseen."""

import time
from types import SimpleNamespace

import pytest

from pm_memory.memories import conflicts
from pm_memory.store import log
from tests import support
from tests.support import pm, pm_json, refused, run_in
from tests.sync.helpers import call, decide, deliver, exchange, log_of, snapshot, titles


def edit(ws, id, summary):
    run_in(ws, "edit", id, "--summary", summary)


def only_conflict(*team):
    assert all(snapshot(ws) == snapshot(team[0]) for ws in team)
    (conflict,) = run_in(team[0], "conflicts")["conflicts"]
    return conflict


def by(conflict, author):
    return next(each["revision"] for each in conflict["versions"] if each["author"] == author)


@pytest.fixture
def queue(a, b):
    """The id of a memory that both clones have."""
    id = decide(a, "Queue", "Use Celery.").id
    exchange(a, b)
    return id


@pytest.fixture
def contested(a, b, queue):
    edit(a, queue, "Use Dramatiq.")
    edit(b, queue, "Use RQ.")
    exchange(a, b)
    return queue


def test_concurrent_edits_are_marked_in_search_and_packs_and_listed_with_authors(a, b, contested):
    versions = only_conflict(a, b)["versions"]
    said = {version["author"]: version["summary"] for version in versions}
    assert said == {"clone-a": "Use Dramatiq.", "clone-b": "Use RQ."}
    (found,) = call(a, "search_memory", query="queue")["results"]
    assert found["conflict"] and found["summary"] == versions[0]["summary"]
    assert "CONFLICT" in support.call(a, "search_memory", query="queue").text
    assert "CONFLICT" in support.call(a, "get_project_context").text
    assert "clone-b: Queue: Use RQ." in support.call(a, "read_conflicts").text


def test_pm_resolve_settles_it_for_everyone(a, b, contested):
    root = b.project.root
    (conflict,) = pm_json("conflicts", cwd=root)["conflicts"]
    assert (conflict["id"], conflict["title"]) == (contested, "Queue")
    loser = conflict["versions"][1]
    assert f"2. {loser['author']}" in pm("conflicts", cwd=root).stdout
    assert loser["author"] in pm("resolve", contested[:5], "--keep", "2", cwd=root).stdout
    exchange(a, b)
    assert (
        run_in(a, "conflicts")["conflicts"] == []
        and a.require(contested).summary == loser["summary"]
    )


def test_a_wrong_choice_is_refused(a, contested):
    with refused("INVALID_ARGUMENT"):
        run_in(a, "resolve", contested, "--keep", "3")
    with refused("NOT_FOUND"):
        run_in(a, "resolve", decide(a, "Calm").id)
    assert len(run_in(a, "conflicts")["conflicts"]) == 1


def test_an_edit_that_combines_the_versions_settles_it(a, b, contested):
    edit(a, contested, "Dramatiq for jobs, RQ for mail.")
    exchange(a, b)
    assert run_in(b, "conflicts")["conflicts"] == []


@pytest.mark.parametrize(("choice", "remaining"), [("1", 0), ("2", 1)])
def test_two_people_who_resolve_at_once_conflict_only_if_they_differ(
    a, b, contested, choice, remaining
):
    run_in(a, "resolve", contested, "--keep", "1")
    run_in(b, "resolve", contested, "--keep", choice)
    exchange(a, b)
    assert len(run_in(a, "conflicts")["conflicts"]) == remaining


def test_one_title_saved_twice_is_one_memory_that_both_ids_find(a, b):
    ours, theirs = decide(a, "Job queue", "Celery."), decide(b, "job  QUEUE", "RQ.")
    exchange(a, b)
    assert len(only_conflict(a, b)["versions"]) == 2 and len(titles(a)) == 1
    assert b.require(ours.id) == a.require(theirs.id)


def test_the_same_text_twice_or_a_pin_beside_an_edit_is_no_conflict(a, b, queue):
    for ws in (a, b):
        decide(ws, "Cache", "Use Redis.")
    edit(a, queue, "Use RQ.")
    run_in(b, "edit", queue, "--pin")
    exchange(a, b)
    assert run_in(a, "conflicts")["conflicts"] == [] and titles(a) == ["Cache", "Queue"]
    assert (a.require(queue).pinned, b.require(queue).summary) == (True, "Use RQ.")


@pytest.mark.parametrize("years", [0, -30, 30])
def test_edits_in_turn_are_no_conflict_whatever_a_clock_says(a, b, queue, years, monkeypatch):
    def now():
        return time.time_ns() + years * 365 * 86400 * 10**9

    with monkeypatch.context() as patch:
        wrong = SimpleNamespace(time_ns=now, strftime=time.strftime, gmtime=time.gmtime)
        patch.setattr(log, "time", wrong)
        edit(b, queue, "Second.")
    exchange(a, b)
    assert call(a, "search_memory", query="queue")["results"][0]["summary"] == "Second."
    edit(a, queue, "Third.")
    exchange(a, b)
    assert b.require(queue).summary == "Third." and run_in(b, "conflicts")["conflicts"] == []
    decide(b, "After the clock was set right")
    assert abs(log_of(b)[-1]["clock"][0] / 1000 - time.time()) < 3600


def test_a_clock_at_its_limit_does_not_stop_later_edits(a, b):
    id = decide(a, "Queue").id
    deliver(b, [{**log_of(a)[0], "clock": [2**53 - 1] * 2}])
    edit(b, id, "Second.")
    deliver(a, log_of(b))
    assert a.require(id).summary == b.require(id).summary == "Second."


def test_an_edit_that_arrives_before_its_parent_is_no_conflict(a, b, queue):
    edit(a, queue, "Second.")
    edit(a, queue, "Third.")
    deliver(b, log_of(a)[-1:])
    assert b.require(queue).summary == "Third." and run_in(b, "conflicts")["conflicts"] == []


def test_of_two_successors_one_stays_current_until_someone_chooses(a, b, queue):
    decide(a, "Dramatiq", supersedes=[queue])
    decide(b, "RQ", supersedes=[queue])
    exchange(a, b)
    conflict = only_conflict(a, b)
    winner, loser = conflict["versions"]
    assert conflict["kind"] == "successors" and titles(a) == [winner["title"]]
    assert "CONFLICT" in support.call(a, "get_project_context").text
    run_in(b, "resolve", winner["id"], "--keep", loser["id"])
    exchange(a, b)
    assert titles(a) == [loser["title"]] and run_in(a, "conflicts")["conflicts"] == []


def test_memories_that_supersede_each_other_do_not_both_vanish(a, b, queue):
    other = decide(a, "Broker").id
    exchange(a, b)
    decide(a, "Broker", supersedes=[queue])
    decide(b, "Queue", "Use Celery.", supersedes=[other])
    exchange(a, b)
    loser = only_conflict(a, b)["versions"][1]
    assert len(titles(a)) == 1
    run_in(a, "resolve", queue, "--keep", "2")
    assert titles(a) == [loser["title"]] and run_in(a, "conflicts")["conflicts"] == []


@pytest.mark.parametrize("ending", ["retired", "superseded"])
@pytest.mark.parametrize("keeper", ["clone-a", "clone-b"])
def test_an_edit_beside_a_deletion_stays_deleted_and_is_listed(a, b, queue, ending, keeper):
    if ending == "retired":
        run_in(a, "forget", queue)
    else:
        decide(a, "Broker", supersedes=[queue])
    edit(b, queue, "Use RQ.")
    exchange(a, b)
    conflict = only_conflict(a, b)
    said = [(each["author"], conflicts.describe(conflict, each)) for each in conflict["versions"]]
    assert said == [("clone-a", f"[{ending}] Queue: Use Celery."), ("clone-b", "Queue: Use RQ.")]
    assert "Queue" not in titles(b)

    run_in(b, "resolve", queue, "--keep", by(conflict, keeper))
    exchange(a, b)
    kept = a.require(queue)
    expected = (ending, "Use Celery.") if keeper == "clone-a" else ("current", "Use RQ.")
    assert (kept.status, kept.summary) == expected and run_in(a, "conflicts")["conflicts"] == []


@pytest.mark.parametrize(("summary", "listed"), [("Use Celery.", 0), ("Use RQ.", 1)])
def test_a_newcomer_who_saves_a_deleted_title_is_told_if_the_text_is_new(a, b, summary, listed):
    run_in(a, "forget", decide(a, "Queue", "Use Celery.").id)
    decide(b, "Queue", summary)
    exchange(a, b)
    assert titles(b) == [] and len(run_in(b, "conflicts")["conflicts"]) == listed


def test_deleting_a_contested_memory_ends_the_conflict(a, b, contested):
    run_in(a, "forget", contested)
    exchange(a, b)
    assert run_in(b, "conflicts")["conflicts"] == []


def test_the_loser_of_a_settled_succession_can_come_back(a, b, queue):
    rq, huey = decide(a, "RQ", supersedes=[queue]).id, decide(b, "Huey", supersedes=[queue]).id
    exchange(a, b)
    run_in(a, "resolve", huey, "--keep", huey)
    assert a.require(queue).superseded_by == huey
    run_in(a, "edit", rq, "--restore")
    exchange(a, b)
    assert titles(b) == ["Huey", "RQ"] and run_in(b, "conflicts")["conflicts"] == []


def test_resolving_a_todo_does_not_hide_a_concurrent_edit(a, b):
    id = call(a, "save_note", type="todo", title="Keys", summary="Rotate them.")["id"]
    exchange(a, b)
    run_in(a, "edit", id, "--resolve")
    edit(b, id, "Rotate them, and revoke the old ones.")
    exchange(a, b)
    assert [version["status"] for version in only_conflict(a, b)["versions"]] == [
        "resolved",
        "current",
    ]


def test_a_titles_case_and_the_order_of_files_are_no_conflict(a, b):
    call(a, "save_decision", title="Queue", summary="RQ.", appliesToFiles=["a.py", "b.py"])
    call(b, "save_decision", title="queue", summary="RQ.", appliesToFiles=["b.py", "a.py"])
    exchange(a, b)
    assert len(titles(a)) == 1 and run_in(a, "conflicts")["conflicts"] == []
