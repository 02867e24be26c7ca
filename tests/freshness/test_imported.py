"""An imported rule or decision record is a live view of its file."""

import pytest

from pm_memory.freshness.check import annotate
from pm_memory.importers.run import repair_imports
from pm_memory.memories import listings, update
from pm_memory.memories.save import fingerprint
from pm_memory.store.writer import writing
from tests.freshness.helpers import freshness, hook
from tests.support import commit, git, listed, run_in, write

RULE = "- Never use async handlers in the billing service.\n"
OTHER = "- Always sign a release with the team's key.\n"
RULES = f"# Rules\n\n{RULE}{OTHER}\n## Habits\n\n- Push straight to the staging branch.\n"
ADR = "# 1. Use SQLite\n\n## Status\n\nAccepted\n\n## Decision\n\nWe keep all data in SQLite.\n"


@pytest.fixture
def rules(ws, repo):
    commit(repo, {"AGENTS.md": RULES, "CLAUDE.md": "Hello.\n", ".gitignore": ".memory/\n"})
    run_in(ws, "import", "AGENTS.md")


def served(ws):
    """The text of each current memory, and whether it is stale."""
    return {record.summary: record.freshness["state"] == "stale" for record in listed(ws)}


def stale(ws):
    return [text for text, is_stale in served(ws).items() if is_stale]


def about(ws, word):
    return [(text, is_stale) for text, is_stale in served(ws).items() if word in text]


@pytest.mark.parametrize(
    "text",
    [
        RULES.replace(RULE, ""),
        RULES.replace("Never use", "Always use"),
        RULES.replace("service.", "service, unless they only read."),
        RULES.replace(RULE, f"<!--\n{RULE}-->\n"),
    ],
)
def test_a_rule_that_its_file_no_longer_says_is_stale_at_once(ws, repo, rules, text):
    write(repo, {"AGENTS.md": text})
    [found] = stale(ws)
    assert "async" in found


def test_a_rule_under_a_heading_that_now_forbids_it_is_stale(ws, repo, rules):
    write(repo, {"AGENTS.md": RULES.replace("Habits", "Never do this")})
    [found] = stale(ws)
    assert "staging" in found


@pytest.mark.parametrize(
    "text",
    [
        RULES.replace(RULE + OTHER, f"- A new rule comes first.\n{OTHER}{RULE}"),
        RULES.replace("handlers in", "handlers\n  in").replace("- ", "* "),
        RULES.replace("Never", "**Never**").replace("Habits", "Routine"),
        RULES.replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_moving_or_reformatting_a_rule_is_no_change(ws, repo, rules, text):
    write(repo, {"AGENTS.md": text})
    assert stale(ws) == []


def test_a_deleted_file_leaves_its_rules_in_force(ws, repo, rules):
    (repo / "AGENTS.md").unlink()
    assert list(served(ws).values()) == [False, False, False]


@pytest.mark.parametrize(("old", "new"), [("Accepted", "Superseded by 2"), ("all data", "logs")])
def test_a_decision_record_follows_its_status_and_its_decision(ws, repo, old, new):
    write(repo, {"adr/0001-sqlite.md": ADR})
    run_in(ws, "import", "adr")
    assert stale(ws) == []
    write(repo, {"adr/0001-sqlite.md": ADR.replace(old, new)})
    assert len(stale(ws)) == 1


@pytest.mark.parametrize("is_in_git", [True, False])
def test_rules_that_the_first_release_imported_are_checked_too(ws, repo, rules, is_in_git):
    with writing(ws, ws.store) as writer:
        for record in listed(ws):
            writer.append("memory", [record.id], "team", "confirm", {"anchors": {}})
    if not is_in_git:
        git(repo, "commit", "-q", "--amend", "-m", "Another commit")
        git(repo, "reflog", "expire", "--expire=now", "--all")
        git(repo, "prune")
    write(repo, {"AGENTS.md": RULES.replace(RULE, "")})
    [found] = stale(ws)
    assert "async" in found


def test_doctor_brings_rules_up_to_date_also_when_a_file_goes_back(ws, repo, rules):
    for word in ("Always", "Never"):
        write(repo, {"AGENTS.md": RULES.replace("Never use", f"{word} use").replace(OTHER, "")})
        assert list(repair_imports(ws))
        [(text, is_stale)] = about(ws, "async")
        assert f"{word} use" in text
        assert not is_stale
    assert not about(ws, "sign")


def test_a_person_can_confirm_a_rule_that_its_file_has_dropped(ws, repo, rules):
    write(repo, {"AGENTS.md": RULES.replace(RULE, "")})
    [id] = [record.id for record in listed(ws) if "async" in record.summary]
    run_in(ws, "edit", id, "--confirm")
    assert freshness(ws, id).state != "stale"


def test_an_import_while_git_fails_retires_no_team_rule(ws, repo, rules, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert run_in(ws, "import", "AGENTS.md")["retired"] == 0


def import_on_a_branch(ws, repo, text):
    git(repo, "switch", "-qc", "spike")
    commit(repo, {"AGENTS.md": text})
    run_in(ws, "import", "AGENTS.md")
    assert stale(ws) == []
    git(repo, "switch", "-q", "main")


@pytest.mark.parametrize(
    "text", [RULES.replace(RULE, ""), RULES.replace("Never use", "Always use")]
)
def test_main_keeps_its_rule_until_the_branch_that_changed_it_is_merged(ws, repo, rules, text):
    import_on_a_branch(ws, repo, text)
    run_in(ws, "import", "AGENTS.md")
    [line] = [each for each in hook(repo, "session-start").splitlines() if "use async" in each]
    assert "Never use async" in line
    assert "STALE" not in line
    git(repo, "merge", "-q", "--squash", "spike")
    commit(repo)
    assert not about(ws, "Never use async")
    assert stale(ws) == []


def test_an_import_on_main_leaves_a_branchs_new_rule_alone(ws, repo, rules):
    import_on_a_branch(ws, repo, f"{RULES}- Keep every migration reversible.\n")
    run_in(ws, "import", "AGENTS.md")
    assert [is_stale for _, is_stale in about(ws, "migration")] == [False]


@pytest.mark.parametrize("how", ["import", "doctor"])
def test_a_rule_follows_its_file_through_a_rename(ws, repo, rules, how):
    git(repo, "mv", "AGENTS.md", "GEMINI.md")
    commit(repo)
    assert stale(ws) == []
    commit(repo, {"GEMINI.md": RULES.replace("Never use", "Always use")})
    [found] = stale(ws)
    assert "Never use async" in found
    if how == "import":
        run_in(ws, "import", "GEMINI.md")
    else:
        list(repair_imports(ws))
    [(text, is_stale)] = about(ws, "async")
    assert "Always use" in text and not is_stale
    assert len(served(ws)) == 3


def test_a_rule_that_a_branch_reworded_can_be_pinned_as_it_is_shown(ws, repo, rules):
    git(repo, "switch", "-qc", "spike")
    commit(repo, {"AGENTS.md": RULES.replace("billing service", "billing service or its jobs")})
    run_in(ws, "import", "AGENTS.md")
    git(repo, "switch", "-q", "main")
    [shown] = [each for each in annotate(ws, listings.everything(ws)) if "async" in each.summary]
    assert shown.summary != ws.require(shown.id).summary
    assert update.update(ws, shown.id, "pin", seen=fingerprint(shown)).record.pinned


@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_link_that_an_older_pm_hashed_differently_is_no_evidence(ws, repo, rules, is_dropped):
    [record] = [each for each in listed(ws) if "async" in each.summary]
    link = {"path": "AGENTS.md", "sentences": ["0123abcd"], "status": False}
    with writing(ws, ws.store) as writer:
        writer.append("memory", [record.id], "team", "confirm", {"anchors": {"link": link}})
    if is_dropped:
        write(repo, {"AGENTS.md": RULES.replace(RULE, "")})
    assert len(stale(ws)) == is_dropped
