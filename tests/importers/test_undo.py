import json

import pytest

from tests.importers.samples import EVERYTHING, NYGARD_NEW, NYGARD_OLD, imported
from tests.support import call, decide, listed, pm, pm_json, refused, run_in, write

RULES = "- Never push to the release branch.\n- Keep handlers thin and boring.\n"


def current(ws):
    return sorted((record.id, record.summary) for record in listed(ws))


def test_one_command_takes_an_import_back_and_nothing_else(ws, repo):
    write(repo, EVERYTHING)
    decide(ws, "Before")
    run_in(ws, "import", "--discover", "--yes")
    decide(ws, "After")
    assert pm_json("import", "--undo")["retired"] == 21
    assert [record.title for record in listed(ws)] == ["After", "Before"]


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("AGENTS.md", RULES, "- Never push to a release branch.\n- Write the tests first.\n"),
        ("adr/1.md", NYGARD_NEW, NYGARD_NEW.replace("Accepted", "Deprecated")),
        (
            "m.jsonl",
            '{"type": "fact", "title": "Port", "summary": "80"}',
            '{"type": "fact", "title": "Port", "summary": "81"}\n{"type": "fact", "summary": "x"}',
        ),
    ],
)
def test_a_later_import_can_be_undone_and_done_again(ws, name, first, second):
    imported(ws, name, first)
    before = current(ws)
    imported(ws, name, second)
    after = current(ws)
    run_in(ws, "import", "--undo")
    assert current(ws) == before != after
    imported(ws, name, second)
    assert current(ws) == after


def test_a_decision_that_the_import_superseded_is_current_again(ws):
    imported(ws, "adr/0002-use-celery.md", NYGARD_OLD.replace("Superceded by", "Accepted. See"))
    before = current(ws)
    imported(ws, "adr/0005-use-dramatiq.md", NYGARD_NEW)
    run_in(ws, "import", "--undo")
    assert current(ws) == before


def test_what_a_person_changed_since_is_kept(ws):
    imported(ws, "AGENTS.md", RULES)
    pinned = listed(ws)[0]
    run_in(ws, "edit", pinned.id, "--pin")
    assert run_in(ws, "import", "--undo")["kept"] == 1
    assert current(ws) == [(pinned.id, pinned.summary)]


def test_a_graph_and_a_global_memory_are_taken_back_too(ws):
    rows = [
        {"type": "entity", "name": "Shop", "entityType": "app", "observations": ["Two nodes"]},
        {"type": "relation", "from": "Shop", "to": "Cart", "relationType": "has"},
        {"type": "preference", "summary": "Be brief.", "visibility": "global"},
    ]
    imported(ws, "memory.jsonl", "\n".join(map(json.dumps, rows)))
    run_in(ws, "import", "--undo")
    assert call(ws, "read_graph").data == {"entities": [], "relations": []}
    assert current(ws) == []


def test_an_import_that_changed_nothing_is_not_the_last_one(ws, repo):
    imported(ws, "AGENTS.md", RULES)
    run_in(ws, "import", repo / "AGENTS.md")
    assert run_in(ws, "import", "--undo")["retired"] == 2
    with refused("NOT_FOUND"):
        run_in(ws, "import", "--undo")


def test_forget_takes_several_ids_or_none_of_them(ws):
    first, second = decide(ws, "Queues"), decide(ws, "Caches")
    pm("forget", first, "zzzzzz", status=1)
    assert len(current(ws)) == 2
    assert len(pm_json("forget", first, second)["results"]) == 2
    assert current(ws) == []
