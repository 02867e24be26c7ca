"""Search, by keyword and with the real model."""

import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pm_memory.ranking import loader
from tests.delivery.talking import fill
from tests.support import ROOT, call, decide, opened, pm, pm_json, refused, titles, write

NOTES = {
    "hooks": "Run pre-commit before pushing.",
    "settings": "They are read in config.py once.",
    "native": "The codec is C++ code.",
    "plain": "The driver is C code.",
    "warning": "Don't touch it.",
    "logic": "Filters combine with OR.",
    "chinese": "部署之前必须备份数据",
    "lookup": "Call get_user_by_id for one row.",
    "camel": "See parseHTTPResponse.",
    "french": "Le café est fermé.",
    "paging": "Lists use keyset pagination.",
}


@pytest.fixture
def notes(ws):
    for title, summary in NOTES.items():
        decide(ws, title, summary)
    return ws


def search(ws, query, **arguments):
    return call(ws, "search_memory", query=query, **arguments)


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("pre-commit", "hooks"),
        ("precommit", "hooks"),
        ("config.py", "settings"),
        ("C++", "native"),
        ("don't", "warning"),
        ("OR", "logic"),
        ("备份", "chinese"),
        ("getUserById", "lookup"),
        ("parse_http_response", "camel"),
        ("CAFE", "french"),
        ("paginaton", "paging"),
        ("where on earth do we keep the codec these days?", "native"),
    ],
)
def test_keyword_search_finds_it(notes, query, title):
    assert titles(notes, query, fast=True)[0] == title


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(st.characters() | st.sampled_from("\"'*^:(){}-+ \ud800"), min_size=1).filter(str.strip)
)
def test_any_query_is_answered_and_any_word_saved_is_found(notes, query):
    assert search(notes, f"{query} NEAR AND").data["mode"] == "lexical"
    assert "native" in titles(notes, f"{query} codec", limit=50)


def test_a_long_query_is_cut_and_an_empty_one_refused(notes):
    assert titles(notes, "codec " + "word " * 100_000)[0] == "native"
    with refused("FIELD_REQUIRED"):
        search(notes, " ")


def test_a_miss_names_the_next_rung(notes):
    assert "without `fast`" in search(notes, "zebra", fast=True).text
    assert "read the code" in search(notes, "zebra").text


def test_types_filter_inside_the_query(ws):
    for n in range(60):
        decide(ws, f"Cache {n}", "cache cache")
    call(ws, "save_note", type="todo", summary="A long note that mentions the cache just once.")
    assert len(titles(ws, "cache", types="TODO")) == 1
    with refused("INVALID_ARGUMENT"):
        search(ws, "cache", types=["nonsense"])


def test_an_edit_shows_in_every_running_server(ws, repo, model):
    id = decide(ws, "Queue", "Jobs run on Celery.")
    with opened(repo, "agent") as other:
        assert titles(other, "Celery") == ["Queue"]
        call(ws, "update_memory", id=id, action="edit", summary="Jobs run on Dramatiq.")
        assert titles(other, "Dramatiq") == titles(other, "Dramatiq", fast=True) == ["Queue"]
        assert titles(other, "Celery", fast=True) == []
        assert not any(result["confident"] for result in search(other, "Celery").data["results"])


def test_a_paraphrase_finds_a_save_at_once_and_nonsense_finds_nothing_confident(ws, model):
    pm("import", ROOT / "benchmarks/data/shop/memories.jsonl")
    assert not any(r["confident"] for r in search(ws, "banana bread").data["results"])
    assert "No memory" not in call(ws, "get_project_context", task="banana bread").text
    decide(ws, "Office dogs", "Staff may bring their pets to work on Fridays.")
    found = search(ws, "can employees take an animal along?").data
    assert found["mode"] == "hybrid" and "reason" not in found
    assert (found["results"][0]["title"], found["results"][0]["confident"]) == ("Office dogs", True)


def test_a_look_alike_in_other_words_is_named_once_the_model_is_loaded(ws, model):
    old = decide(ws, "Background jobs run on Celery", "Celery with Redis handles queued work.")
    search(ws, "jobs")
    reply = call(
        ws,
        "save_decision",
        title="Task queue is Dramatiq",
        summary="Async workers use Dramatiq and Redis.",
    )
    assert [other["id"] for other in reply.data["similar"]] == [old]


def test_without_the_model_search_is_by_keyword_says_so_and_downloads_nothing(
    notes, home, monkeypatch
):
    monkeypatch.delenv("PM_EMBEDDINGS")
    found = pm_json("search", "codec", process=True)
    assert found["mode"] == "lexical" and "missing" in found["reason"] and found["results"]
    assert not (home / "cache").exists()


@pytest.mark.parametrize("damage", ["truncated", "corrupted"])
def test_a_damaged_model_is_noticed_and_fetched_again(notes, model, home, monkeypatch, damage):
    source = model.folder
    monkeypatch.setenv("PM_CACHE_DIR", str(home / "cache"))
    weights = shutil.copytree(source, model.folder) / model.file
    size = weights.stat().st_size
    weights.write_bytes(b"\xff" * (size // 2 if damage == "truncated" else size))
    found = pm_json("search", "codec", process=True)
    assert found["mode"] == "lexical" and "doctor --fix" in found["reason"]
    assert not loader.is_ready(model, thorough=True)
    loader.fetch(model)
    assert weights.read_bytes() == (source / model.file).read_bytes()


def test_vectors_of_two_models_are_never_mixed(notes, model, home, tmp_path):
    assert pm_json("index")["embedded"] == len(NOTES)
    assert pm_json("status")["embeddingBacklog"] == 0
    folder = shutil.copytree(model.folder, tmp_path / "own model")
    write(home, {"pm/config.toml": f'[model]\nname = "{folder}"\n'})
    assert pm_json("status")["embeddingBacklog"] == len(NOTES)
    assert titles(notes, "make a copy of the database first")
    models = notes.store.vectors.column("SELECT count(*) FROM vectors GROUP BY model")
    assert models == [len(NOTES)] * 2


def test_an_agents_search_gives_no_advice_to_index(model, ws):
    fill(ws, [{"type": "fact", "summary": f"Queue {number} is slow."} for number in range(310)])
    with opened(ws.project.root, "agent") as agent:
        said = call(agent, "search_memory", query="queue").text
    assert "no vector yet" in said and "pm index" not in said
    assert "pm index" in pm_json("search", "queue")["reason"]
