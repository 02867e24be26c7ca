"""The start pack is an index."""

import random

from pm_memory.memories import render
from tests.delivery.talking import Talk, fill
from tests.support import call, commit, decide, git, write


def rules(area, count):
    return [
        {
            "type": "constraint",
            "title": f"In {area}, handler {number} checks its input first",
            "summary": "It is reached from outside. " * 4,
            "files": [f"{area}/**"],
        }
        for number in range(count)
    ]


def test_eighty_memories_are_all_named(ws, repo):
    contents = rules("api", 80)
    fill(ws, contents)
    pack = Talk(repo).start()
    assert all(content["title"] in pack for content in contents)
    assert "reached from outside" not in pack


def test_a_few_memories_arrive_whole(ws, repo):
    fill(ws, rules("api", 4))
    assert Talk(repo).start().count("It is reached from outside. " * 3) == 4


def test_pins_and_severe_rules_lead_whole_in_a_crowded_store(ws, repo):
    call(ws, "save_constraint", title="Cents", summary="No floats.", severity="high")
    call(ws, "update_memory", id=decide(ws, "Weekdays", "No Friday deploys."), action="pin")
    fill(ws, rules("api", 200))
    lines = Talk(repo).start().splitlines()
    assert "No Friday deploys." in lines[2] and "No floats." in lines[3]


def test_get_memory_opens_a_title_as_the_index_shows_it(ws):
    long = call(ws, "save_note", type="fact", summary="Staging sleeps at night. " * 9).data["id"]
    tagged = decide(ws, "Close <div> tags")
    titles = [render.headline(ws.require(id)) for id in (long, tagged)]
    assert [each["id"] for each in call(ws, "get_memory", ids=titles).data["results"]] == [
        long,
        tagged,
    ]


def test_commands_take_one_line(ws, repo):
    for number in range(20):
        call(ws, "save_verified_command", command=f"pytest tests/part{number}")
    call(ws, "save_verified_command", command="make", exitCode=2)
    [line] = Talk(repo).start().splitlines()[2:-1]
    assert "pytest tests/part" in line and "make" not in line and render.tokens(line) < 80


def test_a_large_area_leaves_room_for_the_others_and_is_named(ws, repo):
    fill(ws, [*rules("apps/web", 5), *rules("apps/api", 300)])
    pack = Talk(repo).start()
    assert pack.count("In apps/web") == 5 and "more, such as in apps/api (" in pack


def test_the_launch_folder_is_favoured(ws, repo):
    write(repo, {"web/a.txt": ""})
    fill(ws, [content for area in ("web", "api", "cli", "db") for content in rules(area, 50)])
    assert Talk(repo, cwd=str(repo / "web")).start().count("In web") == 50


def test_the_files_that_the_branch_changed_are_favoured(ws, repo):
    fill(ws, [content for area in ("web", "api", "cli", "db") for content in rules(area, 50)])
    git(repo, "switch", "-qc", "work")
    commit(repo, {"db/a.sql": "select 1"})
    assert Talk(repo).start().count("In db") == 50


def test_a_files_rules_keep_their_order_whatever_their_type(ws, repo):
    types = ["preference", "constraint"] * 100
    steps = [{"type": type, "summary": f"Step {n:03} of the way"} for n, type in enumerate(types)]
    fill(ws, steps, path=".cursorrules", loadedBy="cursor")
    named = [line for line in Talk(repo).start().splitlines() if line.startswith("- Step")]
    assert named == sorted(named) and named[0] == "- Step 000 of the way"


def test_every_index_fits_its_budget_and_counts_the_rest(ws):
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


def test_saving_an_index_back_stores_nothing(ws):
    fill(ws, rules("api", 60))
    pack = call(ws, "get_project_context").text
    assert call(ws, "save_note", type="fact", summary=pack).data["outcome"] == "unchanged"
