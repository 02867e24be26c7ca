"""Every stage of the ranking decides some order, so that none can be switched off unnoticed."""

import pytest

from benchmarks import corpus, servers
from tests.support import call, decide, opened, write

# A query of the `shop` set, a memory that answers it, and a wrong one that overtakes the answer
# when the stage is taken out. If a deliberate change upsets a case, find another for that stage.
ORDERS = {
    "late interaction": (
        "Do we have obligations toward blind people using screen readers?",
        "m056",
        "m034",
    ),
    "cosine": (
        "Have we ever accepted more purchases than we had units on the shelf?",
        "m079",
        "m096",
    ),
    "the keyword score": ("shipping/rates.ts", "m080", "m014"),
    "rarity weights": (
        "seeing a bunch of these since the bundles feature went out: error: deadlock detected, "
        "code: '40P01' at reserveBundle (apps/api/src/inventory/bundles.ts:58). any idea what we "
        "did wrong?",
        "m077",
        "m043",
    ),
    "centring": (
        "Do we have obligations toward blind people using screen readers?",
        "m056",
        "m023",
    ),
    "candidates by vector": ("Is it OK to represent a cost as 19.99 in a double?", "m011", "m063"),
    "typo correction": ("conventinal comits", "m106", "m039"),
}


def found(ws, query, field="id", **arguments):
    results = call(ws, "search_memory", query=query, limit=32, **arguments).data["results"]
    return [result[field] for result in results]


def comes_before(ranked, first, second):
    return first in ranked and second not in ranked[: ranked.index(first)]


def test_each_stage_puts_an_answer_above_a_wrong_memory(tmp_path, model):
    memories = corpus.read(corpus.DATA / "shop/memories.jsonl")
    summaries = {memory["key"]: memory["summary"] for memory in memories}
    repo = servers.load(servers.repository(tmp_path / "shop", memories), memories)
    with opened(repo) as ws:
        failing = [
            stage
            for stage, (query, right, wrong) in ORDERS.items()
            if not comes_before(found(ws, query, "summary"), summaries[right], summaries[wrong])
        ]
    assert failing == []


def test_keywords_bring_in_a_memory_that_has_no_vector_yet(ws, model, monkeypatch):
    monkeypatch.setattr("pm_memory.ranking.semantic._SMALL_BACKLOG", 0)
    wanted = decide(ws, "Queue", "Jobs run on Dramatiq.")
    for number in range(10):
        decide(ws, f"Later choice {number}")
    assert wanted not in found(ws, "Dramatiq", semanticOnly=True)
    assert wanted in found(ws, "Dramatiq")


@pytest.fixture
def twins(ws, repo):
    """Two memories with the same words. The newer one wins the tie."""
    write(repo, {"jobs/a.py": "", "jobs/b.py": "print(1)\n"})
    text = ("Queue", "Jobs run on Dramatiq.")
    older = decide(ws, *text, appliesToFiles="jobs/a.py", visibility="private")
    newer = decide(ws, *text, appliesToFiles="jobs/b.py")
    return older, newer


def test_a_pin_decides_a_tie(ws, twins):
    first, second = found(ws, "Dramatiq")
    call(ws, "update_memory", id=second, action="pin")
    assert found(ws, "Dramatiq") == [second, first]


def test_a_stale_memory_loses_a_tie(ws, repo, twins):
    first, second = found(ws, "Dramatiq")
    (repo / ws.require(first).files[0]).unlink()
    assert found(ws, "Dramatiq") == [second, first]


def test_a_retired_memory_loses_a_tie(ws, twins):
    first, second = found(ws, "Dramatiq")
    call(ws, "update_memory", id=first, action="retire")
    assert found(ws, "Dramatiq", history=True) == [second, first]
