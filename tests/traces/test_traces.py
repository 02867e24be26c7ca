"""Traces: seeing why a memory arrived, labelling it, and measuring pm by the labels."""

import json

import pytest

from pm_memory.store import traces
from pm_memory.store.traces import deliveries
from pm_memory.traces import labels
from tests.delivery.talking import Talk
from tests.support import call, commit, decide, files_holding, pm, pm_json, refused, run_in

PROMPT = "square thumbnails look wrong"


@pytest.fixture
def memory(ws):
    return decide(ws, "Thumbnails are square", "Crop with vips gravity.")


def newest(ws):
    return call(ws, "traces").data["results"][0]


def label(ws, memory, verdict):
    return call(ws, "label_trace", trace=newest(ws)["id"], memory=memory, verdict=verdict)


def test_a_search_and_a_delivery_each_leave_a_trace_with_signals(ws, repo, memory):
    call(ws, "search_memory", query="thumbnails")
    Talk(repo).prompt(PROMPT)
    delivery, search = call(ws, "traces").data["results"]
    assert (search["kind"], search["query"]) == ("search", "thumbnails")
    assert "keyword" in search["memories"][0]["signals"]
    assert delivery["memories"][0]["id"] == memory and delivery["tokens"] > 0
    assert "prompt" in delivery["memories"][0]["signals"]


def test_a_query_is_redacted(ws, repo, memory):
    token = "ghp_" + "a1B2c3" * 6
    call(ws, "search_memory", query=f"thumbnails {token}")
    call(ws, "get_project_context", task=f"thumbnails {token}")
    assert files_holding(token, repo) == []


def test_an_irrelevant_memory_stays_away_from_that_situation_only(ws, repo, memory):
    assert memory in Talk(repo, "one").prompt(PROMPT)
    label(ws, memory, "irrelevant")
    assert Talk(repo, "two").prompt(PROMPT) == ""
    assert memory in Talk(repo, "three").prompt("crop it with vips gravity")


def test_an_irrelevant_search_result_becomes_weak(ws, memory):
    assert call(ws, "search_memory", query="square thumbnails").data["results"][0]["confident"]
    label(ws, memory, "irrelevant")
    assert not call(ws, "search_memory", query="square thumbnails").data["results"][0]["confident"]


def test_replay_shows_a_missing_memory_arriving_while_it_says_when(ws, repo, memory):
    other = decide(ws, "Use the CDN resizer")
    Talk(repo).prompt(PROMPT)
    label(ws, memory, "relevant")
    label(ws, other, "missing")
    assert run_in(ws, "trace", "replay")["recall"] == 1
    run_in(ws, "edit", other, "--when", "resizing")
    assert run_in(ws, "trace", "replay")["recall"] == 0.5


def test_replay_does_not_let_a_label_confirm_itself(ws, memory):
    call(ws, "search_memory", query="square thumbnails")
    label(ws, memory, "irrelevant")
    assert run_in(ws, "trace", "replay")["results"][0]["noise"] == [memory]


def test_a_verdict_that_does_not_fit_the_trace_is_refused(ws, memory):
    call(ws, "search_memory", query="thumbnails")
    with refused("INVALID_ARGUMENT"):
        label(ws, memory, "missing")
    with refused("NOT_FOUND"):
        call(ws, "label_trace", trace=999, memory=memory, verdict="relevant")


def test_only_the_newest_and_the_labelled_are_kept(ws, memory, monkeypatch):
    monkeypatch.setattr(traces, "MAX_TRACES", 60)
    call(ws, "search_memory", query="thumbnails")
    label(ws, memory, "relevant")
    for _ in range(150):
        call(ws, "search_memory", query="vips", fast=True, types="decision")
    kept = traces.recent(deliveries(ws), 1000)
    assert len(kept) <= 61 and kept[-1].situation["query"] == "thumbnails"


def test_a_purge_keeps_the_labels_about_other_memories(ws, memory):
    secret = decide(ws, "Zzcanary launch")
    call(ws, "search_memory", query="zzcanary")
    label(ws, secret, "relevant")
    call(ws, "search_memory", query="thumbnails")
    label(ws, memory, "relevant")
    run_in(ws, "forget", secret, "--purge")
    assert [trace["query"] for trace in call(ws, "traces").data["results"]] == ["thumbnails"]


def test_the_commands_label_export_and_delete(ws, repo, memory):
    call(ws, "search_memory", query="thumbnails zzcanary")
    [trace] = pm_json("trace", "list")["results"]
    pm("trace", "label", trace["id"], memory, "relevant")
    assert json.loads(pm("trace", "export").stdout)["memories"][0]["label"] == "relevant"
    assert "recall: 1.00" in pm("trace", "replay").stdout
    assert pm_json("trace", "delete", "--all") == {"deleted": 1}
    assert files_holding("zzcanary", repo / ".memory") == []


def test_a_deliverys_terms_are_shown_as_words(ws, repo):
    decide(ws, "Celery retries queries")
    Talk(repo).prompt("celery retries the queries")
    assert sorted(newest(ws)["query"].split()) == ["celery", "queries", "retries"]


def test_a_path_is_shown_without_the_terms_made_from_it(ws, repo):
    commit(repo, {"jobs.py": ""})
    decide(ws, "Celery runs jobs.py", appliesToFiles=["jobs.py"])
    Talk(repo).prompt("celery in jobs.py")
    assert newest(ws)["query"] == "jobs.py celery"


def test_a_mistaken_missing_label_gives_way_to_irrelevant(ws, memory):
    other = decide(ws, "Use pnpm")
    call(ws, "search_memory", query="thumbnails", fast=True)
    with refused("INVALID_ARGUMENT"):
        label(ws, other, "irrelevant")
    label(ws, other, "missing")
    label(ws, other, "irrelevant")
    assert newest(ws)["memories"][-1]["label"] == "irrelevant"
    assert run_in(ws, "trace", "replay")["results"][0]["missed"] == []


def test_a_label_can_be_changed_when_there_is_no_room_for_another(ws, memory, monkeypatch):
    monkeypatch.setattr(labels, "MAX_LABELS", 1)
    call(ws, "search_memory", query="thumbnails", fast=True)
    label(ws, memory, "relevant")
    label(ws, memory, "irrelevant")
    call(ws, "search_memory", query="vips", fast=True)
    with refused("TOO_LARGE"):
        label(ws, memory, "relevant")


def test_checking_a_claim_or_a_reference_leaves_no_trace_of_its_own(ws, memory):
    call(ws, "ask", question="thumbnails", claims=["Thumbnails are round"])
    call(ws, "section", target="pm://section/gone.md#setup@12345678")
    assert [trace["query"] for trace in call(ws, "traces").data["results"]] == ["thumbnails"]
