"""`when` says in which work a memory matters."""

import json

from pm_memory import Memory
from tests.support import call, decide, files_holding, pm, pm_json, refused, titles


def test_it_is_searched_but_not_shown_in_a_pack(ws):
    decide(ws, "Use Dramatiq", when="sending receipts later")
    assert titles(ws, "receipts") == ["Use Dramatiq"]
    pack = call(ws, "get_project_context", task="sending receipts").text
    assert "Use Dramatiq" in pack and "receipts" not in pack


def test_every_front_sets_it(ws, repo, tmp_path):
    row = {"type": "fact", "summary": "Imported.", "when": "by import"}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    pm("import", tmp_path / "rows.jsonl")
    pm("add", "fact", "Added.", "--when", "by add")
    pm("edit", decide(ws, "Edited"), "--when", "by edit")
    call(ws, "update_memory", id=decide(ws, "Updated"), action="edit", when="by tool")
    with Memory.open(repo) as memory:
        memory.save("fact", "Saved.", when="by API")
    found = {memory["when"] for memory in pm_json("list")["results"]}
    assert found == {"by import", "by add", "by edit", "by tool", "by API"}


def test_saving_again_without_it_keeps_it(ws):
    id = decide(ws, "Queue", "Celery.", when="background work")
    decide(ws, "Queue", "Dramatiq.")
    assert ws.require(id).content["when"] == "background work"


def test_it_is_redacted(ws, repo):
    token = "ghp_" + "a1B2c3" * 6
    decide(ws, "Queue", when=f"calls with {token}")
    assert files_holding(token, repo) == []


def test_an_essay_is_refused(ws):
    with refused("TOO_LARGE"):
        decide(ws, "Queue", when="word " * 200)
