"""What is superseded or retired on a branch stays in force where that work has not arrived."""

import pytest

from pm_memory.freshness.check import annotate
from pm_memory.freshness.review import queue
from pm_memory.memories import listings
from pm_memory.store import oplog, state
from pm_memory.store.writer import writing
from tests.freshness.helpers import freshness, hook
from tests.support import (
    call,
    commit,
    decide,
    git,
    listed,
    opened,
    pm,
    pm_json,
    run_in,
    titles,
    write,
)

DUCK = {"duck.py": "import duckdb\nconnection = duckdb.connect()\n"}


def rule(ws, title, **arguments):
    arguments = {"summary": f"{title}, for storage.", "severity": "high", **arguments}
    return call(ws, "save_constraint", title=title, **arguments).data["id"]


@pytest.fixture
def old(agent, repo):
    commit(repo, {".gitignore": ".memory/\n"})
    return rule(agent, "Stay on SQLite", appliesTo="app.py")


@pytest.fixture(params=["committed", "uncommitted", "not begun"])
def new(request, agent, repo, old):
    """Supersedes `old` on the branch `spike`, at each stage of its work, and returns to main."""
    git(repo, "switch", "-qc", "spike")
    if request.param == "committed":
        commit(repo, DUCK)
    elif request.param == "uncommitted":
        write(repo, DUCK)
    id = rule(agent, "Use DuckDB", supersedes=old)
    assert agent.require(old).status == "superseded"
    commit(repo, {**DUCK, "more.py": "finished = True\n"})
    assert agent.require(old).status == "superseded"
    git(repo, "switch", "-q", "main")
    commit(repo, {"app.py": "print('main moves on')\n"})
    return id


def bring_in(repo, how):
    if how == "merge":
        git(repo, "merge", "-q", "--no-edit", "spike")
    elif how == "rebase":
        git(repo, "rebase", "-q", "main", "spike")
        git(repo, "switch", "-q", "main")
        git(repo, "merge", "-q", "--ff-only", "spike")
    else:
        git(repo, "merge", "-q", "--squash", "spike")
        commit(repo)
    git(repo, "branch", "-qD", "spike")


def waiting(ws):
    records = queue(annotate(ws, listings.everything(ws)))
    return [record.id for record in records if record.freshness.needs_decision]


def test_main_keeps_the_rule_and_both_say_where_they_stand(ws, old, new):
    assert ws.require(old).status == "current"
    assert (
        freshness(ws, old).note == f"superseded by {new} on branch spike, which is not merged here"
    )
    assert freshness(ws, new).branch == "spike"
    assert not waiting(ws)


def test_an_abandoned_branch_leaves_the_rule_the_label_and_a_question(ws, repo, old, new):
    git(repo, "branch", "-qD", "spike")
    assert freshness(ws, new).branch == "spike"
    assert waiting(ws) == [old]


@pytest.mark.parametrize("how", ["merge", "rebase", "squash"])
def test_it_takes_effect_once_the_work_is_here(ws, repo, old, new, how):
    assert ws.require(old).status == "current"
    bring_in(repo, how)
    commit(repo, {"duck.py": "rewritten = True\n"})
    assert ws.require(old).superseded_by == new
    assert freshness(ws, new).branch is None


@pytest.mark.parametrize("how", ["merge", "rebase", "squash"])
def test_a_clone_that_never_had_the_branch_agrees_or_asks(
    ws, repo, old, new, how, tmp_path, request
):
    git(tmp_path, "clone", "-q", "--no-local", "--single-branch", repo, "theirs")
    theirs = tmp_path / "theirs"
    (theirs / ".memory").mkdir()
    with opened(theirs) as teammate:
        share(ws, teammate)
        assert teammate.require(old).status == "current"
        bring_in(repo, how)
        git(theirs, "pull", "-q")
        has_no_evidence = request.node.callspec.params["new"] == "not begun" and how != "merge"
        if has_no_evidence:
            assert waiting(teammate) == [old]
        else:
            assert teammate.require(old).status == "superseded"


def share(source, target):
    with writing(target, target.store) as writer:
        for op in oplog.select(source.store, ""):
            writer.receive(op)
            state.refresh(target.store, op.targets)


@pytest.mark.parametrize("new", ["committed"], indirect=True)
class TestOnMain:
    def test_every_reader_has_the_rule(self, ws, repo, old, new):
        assert "Stay on SQLite" in titles(ws, "storage")
        assert old in [record.id for record in listed(ws)]
        assert "Stay on SQLite" in call(ws, "get_project_context").text
        assert "Stay on SQLite" in call(ws, "impact", files="app.py").text
        assert "Stay on SQLite" in hook(repo, "session-start", source="startup")

    def test_its_guard_holds_there_and_not_on_the_branch(self, ws, repo, old, new):
        run_in(ws, "edit", old, "--guard", "deny")
        edit = {"tool_name": "Edit", "tool_input": {"file_path": str(repo / "app.py")}}
        assert "deny" in hook(repo, "pre-tool-use", **edit)
        git(repo, "switch", "-q", "spike")
        assert "deny" not in hook(repo, "pre-tool-use", "two", **edit)

    def test_a_rebuild_from_the_log_changes_nothing(self, ws, old, new):
        with ws.store.transaction():
            state.rebuild(ws.store)
        assert ws.require(old).status == "current"

    def test_a_person_can_say_everywhere(self, ws, old, new):
        assert pm_json("edit", old, "--everywhere")["memory"]["supersededBy"] == new

    def test_a_person_can_cancel_it(self, ws, repo, old, new):
        run_in(ws, "edit", old, "--restore")
        git(repo, "switch", "-q", "spike")
        assert ws.require(old).status == "current"

    def test_a_part_of_the_work_hides_nothing(self, agent, repo, old, new):
        other = rule(agent, "Keep one file")
        git(repo, "switch", "-q", "spike")
        call(agent, "update_memory", id=other, action="retire")
        git(repo, "switch", "-q", "main")
        git(repo, "cherry-pick", "spike~")
        assert agent.require(other).status == "current"

    def test_a_new_branch_of_the_same_name_is_another_branch(self, ws, repo, old, new):
        git(repo, "branch", "-qD", "spike")
        git(repo, "switch", "-qc", "spike")
        assert ws.require(old).status == "current"

    def test_two_branches_each_keep_their_own_successor(self, agent, repo, old, new):
        git(repo, "switch", "-qc", "other")
        commit(repo, {"pg.py": "import psycopg\n"})
        rival = rule(agent, "Use Postgres", supersedes=old)
        assert agent.require(old).superseded_by == rival
        git(repo, "switch", "-q", "spike")
        assert agent.require(old).superseded_by == new

    def test_a_git_failure_hides_nothing_and_is_not_remembered(
        self, ws, repo, old, new, monkeypatch
    ):
        bring_in(repo, "merge")
        with monkeypatch.context() as distrust:
            distrust.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
            assert old in pm("list").stdout
        assert old not in pm("list").stdout


@pytest.fixture
def spike(repo, old):
    git(repo, "switch", "-qc", "spike")
    commit(repo, DUCK)


def status_on_main(ws, repo, id):
    git(repo, "switch", "-q", "main")
    return ws.require(id).status


def test_the_log_names_no_file_of_the_branch(agent, repo, old, spike):
    call(agent, "update_memory", id=old, action="retire")
    assert "duck" not in pm("export").stdout


def test_a_persons_forget_holds_everywhere_even_after_an_agents(ws, agent, repo, old, spike):
    call(agent, "update_memory", id=old, action="retire")
    run_in(ws, "forget", old)
    assert status_on_main(ws, repo, old) == "retired"


@pytest.mark.parametrize(("files", "status"), [("duck.py", "current"), ("app.py", "superseded")])
def test_a_persons_supersession_waits_only_if_it_comes_with_the_code(
    ws, repo, old, spike, files, status
):
    rule(ws, "Use DuckDB", supersedes=old, appliesTo=files)
    assert status_on_main(ws, repo, old) == status


def test_a_person_can_supersede_everywhere_at_once(ws, repo, old, spike):
    pm("add", "constraint", "Use DuckDB", "-f", "duck.py", "--supersedes", old, "--everywhere")
    assert status_on_main(ws, repo, old) == "superseded"


def test_what_a_branch_both_made_and_retired_is_nowhere_in_force(agent, repo, spike):
    id = rule(agent, "Try Parquet")
    call(agent, "update_memory", id=id, action="retire")
    assert status_on_main(agent, repo, id) == "retired"


def test_saving_a_rule_again_where_it_is_in_force_makes_no_second_one(agent, repo, old, spike):
    call(agent, "update_memory", id=old, action="retire")
    git(repo, "switch", "-q", "main")
    assert rule(agent, "Stay on SQLite", appliesTo="app.py") == old


@pytest.fixture
def window(agent, repo):
    """A memory of main's, with the branch `spike` checked out."""
    commit(repo, {".gitignore": ".memory/\n", "pay.py": "WINDOW = 30\n"})
    id = decide(agent, "Refund window", "`WINDOW` is 30.", appliesToFiles="pay.py")
    git(repo, "switch", "-qc", "spike")
    return id


def shown(ws, id):
    [record] = annotate(ws, [ws.require(id)])
    return record.summary, record.freshness.state, record.freshness.note


@pytest.mark.parametrize("who", ["agent", "ws"])
@pytest.mark.parametrize("how", ["merge", "squash"])
def test_an_edit_that_goes_with_a_branchs_code_shows_both_wordings(
    request, ws, repo, window, who, how
):
    write(repo, {"pay.py": "WINDOW = 90\n"})
    editor = request.getfixturevalue(who)
    call(editor, "update_memory", id=window, action="edit", summary="`WINDOW` is 90.")
    commit(repo)
    assert shown(ws, window) == ("`WINDOW` is 90.", "fresh", "")
    git(repo, "switch", "-q", "main")
    note = (
        "the code here differs; saved on branch spike, which is not merged here; "
        "here it said: `WINDOW` is 30."
    )
    assert shown(ws, window) == ("`WINDOW` is 90.", "unanchored", note)
    pm("check", "--strict")
    assert "is 30" in pm("compile").stdout and "is 90" not in pm("compile").stdout
    bring_in(repo, how)
    assert shown(ws, window) == ("`WINDOW` is 90.", "fresh", "")


@pytest.mark.parametrize("change", ["confirm", "title"])
def test_a_branchs_change_that_claims_nothing_new_leaves_main_fresh(agent, repo, window, change):
    git(repo, "mv", "pay.py", "billing.py")
    commit(repo)
    if change == "confirm":
        call(agent, "update_memory", id=window, action="confirm")
    else:
        call(agent, "update_memory", id=window, action="edit", title="Refund period")
    git(repo, "switch", "-q", "main")
    assert shown(agent, window) == ("`WINDOW` is 30.", "fresh", "")


@pytest.mark.parametrize(("who", "keeps_the_old"), [("agent", True), ("ws", False)])
def test_an_agents_rewording_on_a_branch_hides_no_rule(
    request, repo, old, spike, who, keeps_the_old
):
    assert rule(request.getfixturevalue(who), "Stay on SQLite", summary="Any database.") == old
    git(repo, "switch", "-q", "main")
    pack = hook(repo, "session-start", source="startup")
    assert "Any database" in pack
    assert ("for storage" in pack) == keeps_the_old


def test_a_memory_of_a_branchs_new_file_blames_no_commit_and_fails_no_check(ws, repo, old, spike):
    id = decide(ws, "One connection", "`connection` is shared.", appliesToFiles="duck.py")
    git(repo, "switch", "-q", "main")
    note = "the code here differs; saved on branch spike, which is not merged here"
    assert freshness(ws, id).note == note
    pm("check", "--strict")
