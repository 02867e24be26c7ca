"""A team can see, approve and take back what its agents write."""

import time

import pytest

from pm_memory.model import Caller
from pm_memory.store.workspace import Workspace
from tests.support import call, commit, git, hook, pm, pm_json, refused, told, write

RULE = ("constraint", "Never print phone numbers", "They are personal.")
WRONG = {"title": "Print phone numbers", "summary": "It helps."}


@pytest.fixture
def mine(a, monkeypatch):
    monkeypatch.chdir(a.project.root)
    return a.project.root


def add(*args, **options):
    return pm_json("add", *args, **options)["id"]


def current(**options):
    return {m["title"]: m for m in pm_json("list", **options)["results"]}


def question(folder, tool, **arguments):
    payload = {"tool_name": f"mcp__pm__{tool}", "tool_input": arguments, "cwd": str(folder)}
    reply = hook("pre-tool-use", **payload).get("hookSpecificOutput", {})
    assert reply.get("permissionDecision") in (None, "ask")
    return reply.get("permissionDecisionReason", "")


def agent(folder, tool, **arguments):
    with Workspace.open(folder, Caller("agent", "claude-code", "talk-one")) as ws:
        return call(ws, tool, **arguments).data


def approved(folder, tool, **arguments):
    question(folder, tool, **arguments)
    return agent(folder, tool, **arguments)


def notice():
    return hook("session-start", source="startup").get("systemMessage", "")


@pytest.fixture(params=["pinned", "severe", "checked", "imported"])
def relied_on(request, mine):
    if request.param == "imported":
        write(mine, {"CLAUDE.md": "- Never print phone numbers\n"})
        pm("import", "CLAUDE.md")
    else:
        options = {"severe": ["--severity", "high"], "checked": ["--forbid-text", "phone"]}
        id = add(*RULE, *options.get(request.param, []))
        if request.param == "pinned":
            pm("edit", id, "--pin")
    return current()[RULE[1]]["id"]


@pytest.mark.parametrize("way", ["edit", "retire", "supersede", "same title"])
def test_an_agent_changes_what_the_team_relies_on_only_after_the_question(mine, relied_on, way):
    tool, arguments = {
        "edit": ("update_memory", {"id": relied_on, "action": "edit", "summary": "It helps."}),
        "retire": ("update_memory", {"id": relied_on[:5], "action": "retire"}),
        "supersede": ("save_constraint", {**WRONG, "supersedes": [relied_on]}),
        "same title": ("save_constraint", {**WRONG, "title": RULE[1].upper()}),
    }[way]
    before = current()
    with refused("APPROVAL_REQUIRED"):
        agent(mine, tool, **arguments)
    asked = question(mine, tool, **arguments)
    assert RULE[1] in asked and before[RULE[1]]["summary"] in asked
    assert ("It helps." in asked) == (way != "retire")
    assert current() == before
    agent(mine, tool, **arguments)
    assert current() != before


def test_a_pin_is_asked_about_and_one_question_approves_one_change(mine):
    id = add(*RULE)
    assert "pin" in question(mine, "update_memory", id=id, action="pin")
    agent(mine, "update_memory", id=id, action="pin")
    question(mine, "update_memory", id=id, action="edit", summary="One.")
    with refused("APPROVAL_REQUIRED"):
        agent(mine, "update_memory", id=id, action="edit", summary="Another.")


def test_other_saves_ask_nothing(mine):
    severe, plain = add(*RULE, "--severity", "high"), add("fact", "Thermal", "No ink.")
    own = add("fact", "Mine", "Private.", "--visibility", "private")
    for tool, arguments in (
        ("save_constraint", {**WRONG, "severity": "high"}),
        ("save_constraint", {"title": RULE[1], "summary": RULE[2]}),
        ("update_memory", {"id": severe, "action": "confirm"}),
        ("update_memory", {"id": plain, "action": "retire"}),
        ("update_memory", {"id": own, "action": "pin"}),
    ):
        assert question(mine, tool, **arguments) == ""
        agent(mine, tool, **arguments)


@pytest.fixture
def spoilt(mine, b):
    """A teammate's agent has rewritten, superseded, retired, pinned and added, and has synced."""
    ids = {
        "rule": add(*RULE, "--severity", "high"),
        "decision": add("decision", "No roles", "Tokens grow."),
        "fact": add("fact", "Thermal", "No ink."),
    }
    pm("sync")
    theirs = b.project.root
    pm("sync", cwd=theirs)
    approved(theirs, "update_memory", id=ids["rule"], action="edit", summary="Printing is fine.")
    roles = {"title": "Roles", "summary": "Faster.", "supersedes": ids["decision"]}
    ids["successor"] = agent(theirs, "save_decision", **roles)["id"]
    agent(theirs, "update_memory", id=ids["fact"], action="retire")
    ids["pin"] = agent(theirs, "save_constraint", **WRONG)["id"]
    approved(theirs, "update_memory", id=ids["pin"], action="pin")
    add("todo", "Order paper", cwd=theirs)
    pm("sync", cwd=theirs)
    return ids


@pytest.mark.parametrize("options", [["--dry-run"], []])
def test_a_sync_names_what_came_the_weightiest_first(spoilt, options):
    _, *lines, total = pm("sync", *options).stdout.splitlines()
    assert {line.split()[0] for line in lines[:2]} == {spoilt["rule"], spoilt["pin"]}
    assert all(line.endswith("by clone-b's agent") for line in lines[:-1])
    assert lines[-1].endswith('todo "Order paper": created by clone-b')
    assert " 6 memories" in total


def test_changes_shows_both_texts_once_and_a_start_says_so_once(spoilt):
    pm("sync")
    line = notice()
    assert "pm changes" in line and "\n" not in line and notice() == ""
    add("fact", "My own")
    shown = pm("changes").stdout
    for text in ("They are personal.", "Printing is fine.", "Tokens grow.", "Faster.", "talk-one"):
        assert text in shown
    assert "My own" not in shown and "Nothing new" in pm("changes").stdout


def test_light_changes_give_no_line_at_the_start(mine, b):
    add("fact", "Thermal", cwd=b.project.root)
    pm("sync", cwd=b.project.root)
    pm("sync")
    assert notice() == ""


@pytest.mark.parametrize("end", ["decision", "successor"])
def test_a_supersession_is_reverted_from_either_end(spoilt, end):
    pm("sync")
    pm("edit", spoilt[end], "--revert")
    assert "No roles" in current() and "Roles" not in current()


@pytest.mark.parametrize("end", ["decision", "successor"])
def test_reverting_that_revert_brings_the_supersession_back_whole(spoilt, end):
    pm("sync")
    pm("edit", spoilt["decision"], "--revert")
    for in_force in ("Roles", "No roles"):
        pm("edit", spoilt[end], "--revert")
        assert {"Roles", "No roles"} & set(current()) == {in_force}


def test_a_revert_undoes_the_last_change_or_goes_back_to_a_revision(repo):
    id = add("fact", "Paper", "One.")
    for text in ("Two.", "Three."):
        pm("edit", id, "--summary", text)
    pm("edit", id, "--pin")
    pm("edit", id, "--revert")
    assert (current()["Paper"]["summary"], current()["Paper"]["pinned"]) == ("Three.", False)
    second = pm_json("show", id, "--history")["results"][0]["history"][1]["revision"]
    for revision, text in (("1", "One."), (second[:8], "Two.")):
        pm("edit", id, "--revert", revision)
        assert current()["Paper"]["summary"] == text
    assert "NOT_FOUND" in pm("edit", id, "--revert", "99", status=1).stderr


def test_a_conversation_is_reverted_for_everyone_and_later_work_stays(spoilt, b):
    pm("sync")
    pm("edit", spoilt["rule"], "--pin")
    pm("edit", "--revert-conversation", "talk-")
    pm("sync")
    pm("sync", cwd=b.project.root)
    theirs = current(cwd=b.project.root)
    assert set(theirs) == {RULE[1], "No roles", "Thermal", "Order paper"}
    assert (theirs[RULE[1]]["summary"], theirs[RULE[1]]["pinned"]) == (RULE[2], True)
    assert "Nothing to revert" in pm("edit", "--revert-conversation", "talk-one").stdout


def test_unsent_changes_are_shown_and_old_ones_bring_a_reminder(mine, monkeypatch):
    pm("sync")
    pm("forget", add("fact", "Withdrawn"))
    assert "Unsent" not in pm("status").stdout
    add("fact", "Thermal")
    assert notice() == ""
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3.5 * 86400)
    for command in ("status", "doctor"):
        assert "3 days ago. Unsent: 1 memory" in pm(command, status=None).stdout
    assert "pm sync" in notice() and notice() == ""


def test_a_fresh_clone_says_that_it_has_not_fetched_team_memory(mine, clone):
    commit(mine, {".memory/config.toml": ""})
    git(mine, "push", "-q")
    add(*RULE)
    pm("sync")
    fresh = clone("fresh").project.root
    assert "pm sync" in pm("check", "--strict", cwd=fresh, status=1).stdout
    assert "pm sync" in pm("context", "print a number", cwd=fresh).stdout
    for command in (("list",), ("search", "number"), ("why", "app.py")):
        assert "pm sync" in pm(*command, cwd=fresh).stderr
    assert "pm sync" in told(hook("session-start", source="startup", cwd=str(fresh)))
    pm("sync", cwd=fresh)
    assert "pm sync" not in pm("check", "--strict", cwd=fresh).stdout


def test_a_conversations_part_of_the_graph_is_counted_named_and_reverted(mine, b):
    theirs = b.project.root
    depot = {"name": "Depot", "entityType": "place", "observations": ["Is big"]}
    agent(theirs, "create_entities", entities=[depot])
    agent(theirs, "save_decision", title="Roles", summary="Faster.")
    assert "Unsent: 1 memory and 2 parts" in pm("status", cwd=theirs).stdout
    pm("sync", cwd=theirs)
    assert 'observation "Depot"' in pm("sync", "--dry-run").stdout
    pm("sync")
    pm("edit", "--revert-conversation", "talk-one")
    assert agent(mine, "read_graph")["entities"] == [] and current() == {}
    assert '"Roles": reverted by clone-a, and now retired' in pm("sync").stdout


def test_reverting_a_choice_brings_the_conflict_back(mine, b):
    id = add("fact", "Paper", "One.")
    pm("sync")
    pm("sync", cwd=b.project.root)
    pm("edit", id, "--summary", "Mine.")
    pm("edit", id, "--summary", "Theirs.", cwd=b.project.root)
    pm("sync", cwd=b.project.root)
    pm("sync")
    pm("resolve", id, "--keep", "2")
    pm("edit", id, "--revert")
    [conflict] = pm_json("conflicts")["conflicts"]
    assert [each["summary"] for each in conflict["versions"]] == ["Theirs.", "Mine."]


@pytest.mark.parametrize("change", ["retired", "restored"])
def test_a_running_conversation_hears_of_a_change_that_leaves_the_text_alone(mine, b, change):
    id = add(*RULE, "--severity", "high")
    add("fact", "Thermal", "No ink.")
    pm("sync")
    if change == "restored":
        pm("forget", id)
        pm("sync")
    pm("sync", cwd=b.project.root)
    hook("session-start", source="startup")
    pm(*(["forget", id] if change == "retired" else ["edit", id, "--restore"]), cwd=b.project.root)
    pm("sync", cwd=b.project.root)
    pm("sync")
    said = told(hook("user-prompt-submit", prompt="go on"))
    assert RULE[1] in said and ("No longer in force" in said) == (change == "retired")
