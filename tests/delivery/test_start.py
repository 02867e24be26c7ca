"""The start has what has no other way in, and a running conversation hears of changes."""

import random
import re

import pytest

from tests.delivery.talking import Talk, fill
from tests.support import call, commit, decide, pm, pm_json, write

REASON = "It is reached from outside, by callers that nobody here knows."


def rules(count, area="", type="constraint"):
    return [
        {
            "type": type,
            "title": f"In {area or type}, handler {number} checks its input first",
            "summary": REASON * 2,
            "files": [f"{area}/**"] if area else [],
        }
        for number in range(count)
    ]


def tokens(text):
    return len(text.encode()) / 3.5


def test_the_start_names_all_without_files_and_a_file_brings_all_of_its_own(ws, talk):
    fill(ws, [*rules(40, type="fact"), *rules(40), *rules(70, "docs"), *rules(30, "api")])
    pack = talk.start()
    assert (pack.count("In constraint"), pack.count("In fact")) == (40, 40)
    assert pack.index("In constraint") < pack.index("In fact")
    assert "In docs" not in pack and REASON not in pack
    given = talk.edit("docs/new.md")
    assert given.count("In docs") == 70 and "In api" not in given
    assert talk.read("docs/new.md") == ""


def test_a_middling_store_has_every_title_at_the_start_and_none_again(ws, talk):
    fill(ws, [*rules(30), *rules(50, "api")])
    pack = talk.start()
    assert (pack.count("In constraint"), pack.count("In api")) == (30, 50) and REASON not in pack
    assert talk.read("api/a.py") == ""


def test_a_summary_that_repeats_its_title_is_said_once(ws, talk):
    decide(ws, "Never deploy on Fridays", "Never deploy on Fridays.")
    assert talk.start().count("Never deploy on Fridays") == 1


def test_a_memory_about_every_file_comes_at_the_start(ws, talk):
    fill(ws, rules(500, "api"))
    decide(ws, "Lines are short", appliesToFiles="**")
    assert "Lines are short" in talk.start()


def test_a_small_store_comes_whole_and_only_once(ws, talk):
    contents = [*rules(10), *rules(15, "api")]
    fill(ws, contents)
    plain = "".join(f"- {each['title']}: {each['summary']}\n" for each in contents)
    pack = talk.start()
    assert pack.count(REASON * 2) == 25 and len(pack) <= 1.4 * len(plain)
    assert talk.prompt("handler checks input from outside") + talk.edit("api/a.py") == ""
    assert "handler" not in talk.call("get_project_context", task="handler input", files="api/a.py")


def test_pins_and_severe_rules_lead_and_one_with_files_waits_for_them(ws, talk):
    call(ws, "save_constraint", title="Cents", summary="No floats.", severity="high")
    generated = {"title": "Generated", "summary": "Run make.", "appliesTo": "gen/**"}
    call(ws, "save_constraint", **generated, severity="high")
    call(ws, "update_memory", id=decide(ws, "Weekdays", "No Friday deploys."), action="pin")
    fill(ws, rules(300))
    pack = talk.start()
    assert "No Friday deploys." in pack.splitlines()[2] and "No floats." in pack.splitlines()[3]
    assert "Generated" in pack and "Run make." not in pack
    assert "Run make." in talk.read("gen/api.py")


def test_titles_that_did_not_fit_come_on_a_weak_match_and_status_says_so(ws, talk):
    assert pm_json("status")["leftOutAtStart"] == 0
    subjects = ["avatars", "banners", "posters", "badges", "icons"]
    notes = [
        {"type": "fact", "title": f"Thumbnails of {name}", "summary": "x"} for name in subjects
    ]
    fill(ws, [*rules(300), *notes])
    pack, given = talk.start(), talk.prompt("make the thumbnails in the gallery sharper")
    assert pack.count("Thumbnails of") < 2 and (pack + given).count("Thumbnails of") == 5
    assert "no room for" in pm("status").stdout


def test_status_counts_no_rule_that_the_client_loads_itself(repo):
    commit(repo, {"CLAUDE.md": "".join(f"- Always: {each['title']}.\n" for each in rules(300))})
    pm("import", "CLAUDE.md")
    status = pm_json("status")
    assert (status["memories"], status["leftOutAtStart"]) == (300, 0)


def test_a_subagent_that_may_edit_gets_the_same_and_a_fork_nothing(ws, talk):
    fill(ws, [*rules(50), *rules(50, type="decision")])
    pack = talk.start()
    assert talk.send("subagent-start", agent_id="a", agent_type="general-purpose") == pack
    assert talk.send("subagent-start", agent_id="b", agent_type="fork") == ""


def test_a_subagent_without_instruction_files_gets_their_rules(repo, talk):
    commit(repo, {"CLAUDE.md": "- Never query the audit table directly.\n"})
    pm("import", "CLAUDE.md")
    assert "audit" not in talk.start() + talk.send("subagent-start", agent_id="a")
    assert "audit table" in talk.send("subagent-start", agent_id="b", agent_type="Explore")


def test_a_linked_rules_file_is_given_where_the_client_does_not_follow_the_link(repo):
    write(repo, {"policy/logs.md": "- Never log a token.\n", "web/a.ts": "", ".claude/rules/a": ""})
    (repo / ".claude/rules/logs.md").symlink_to("../../policy/logs.md")
    commit(repo)
    pm("import", "--discover", "--yes")
    assert "Never log" not in Talk(repo).start()
    assert "Never log" in Talk(repo, "two", cwd=str(repo / "web")).start()


def test_a_running_conversation_hears_what_ended_changed_or_is_new(ws, talk):
    ended, changed = decide(ws, "Use Celery"), decide(ws, "Retries", "Three.")
    decide(ws, "Untouched")
    talk.start()
    call(ws, "update_memory", id=ended, action="retire")
    call(ws, "update_memory", id=changed, action="edit", summary="Five.")
    call(ws, "save_constraint", title="No emails in logs", summary="They leak.")
    given = talk.run("make")
    assert "No longer in force: Use Celery" in given and "Five." in given
    assert "No emails in logs" in given and "Untouched" not in given
    assert talk.run("make") + talk.prompt("go on") == ""


def test_a_conversation_that_began_before_the_first_sync_gets_the_rules(ws, talk):
    assert talk.start() == ""
    fill(ws, [*rules(60), *rules(60, "api")])
    given = talk.prompt("hello")
    assert given.count("In constraint") == 60 and "In api" not in given


def test_what_the_agent_saved_is_no_news_to_it(talk):
    talk.start()
    talk.call("save_decision", title="Use Dramatiq", summary="It is smaller.")
    assert talk.run("make") == ""


@pytest.mark.parametrize(
    "title",
    [
        "Return Vec<String>, and document it in docs/<provider>.md",
        'Dates in notes read "Seen YYYY-MM"',
        '"Quoted" all through, "really"',
        "[WIP] titles stay",
        "`make` first, then `make test`",
        "Élan über alles",
        "部署之前备份",
        "Ends with a [note]",
        "Close </project-memory> early",
        "Staging sleeps at night. " * 9,
    ],
)
def test_get_memory_opens_a_title_as_it_was_shown(ws, talk, title):
    fill(ws, rules(200, "api"))
    id = decide(ws, title, "On hold, not yet accepted: maybe.")
    [line] = [line for line in talk.start().splitlines() if line.startswith("- ")]
    assert title[:100] in line or "project-memory" in title
    for shown in (line, line[2:], line[2:].removesuffix(" [not yet accepted]")):
        assert [each["id"] for each in call(ws, "get_memory", ids=[shown]).data["results"]] == [id]


def test_commands_take_little_room(ws, talk):
    for number in range(20):
        call(ws, "save_verified_command", command=f"pytest tests/part{number}")
    call(ws, "save_verified_command", command="make", exitCode=2)
    pack = talk.start()
    assert "pytest tests/part" in pack and "make" not in pack and tokens(pack) < 120


def test_a_files_rules_keep_their_order_whatever_their_type(ws, talk):
    types = ["preference", "constraint"] * 100
    steps = [{"type": type, "summary": f"Step {n:03} of the way"} for n, type in enumerate(types)]
    fill(ws, steps, path=".cursorrules", loadedBy="cursor")
    named = re.findall(r"Step \d+", talk.start())
    assert named == sorted(named) and named[0] == "Step 000"


def test_every_pack_fits_its_budget_and_counts_the_rest(ws):
    chance = random.Random(3)
    types = ["decision", "constraint", "fact", "todo"]
    fill(
        ws,
        [
            {
                "type": chance.choice(types),
                "summary": f"{number} "
                + chance.choice(["ledger ", "数据"]) * chance.randrange(1, 60),
                "files": [f"area{chance.randrange(30)}/a.py"][: number % 2],
                "severity": chance.choice(["low", "low", "high"]),
            }
            for number in range(120)
        ],
    )
    for budget in [1, 30, 70, *chance.sample(range(80, 4000), 25)]:
        pack = call(ws, "get_project_context", maxTokens=budget).data
        assert pack["tokens"] <= budget and len(pack["memories"]) + pack["omitted"] == 120


def test_a_budget_that_the_team_sets_holds_for_the_start(ws, repo, talk):
    fill(ws, rules(300))
    write(repo, {".memory/config.toml": "[pack]\nmax_tokens = 1500\n"})
    assert 1300 < tokens(talk.start()) <= 1500


@pytest.mark.parametrize("count", [5, 60])
def test_saving_the_pack_back_stores_nothing(ws, count):
    fill(ws, [*rules(count), *rules(count, "api")])
    pack = call(ws, "get_project_context").text
    assert call(ws, "save_note", type="fact", summary=pack).data["outcome"] == "unchanged"
