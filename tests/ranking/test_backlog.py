"""Several processes share the work of embedding."""

import os
import sys
import threading

import pytest

from pm_memory.ranking import loader
from pm_memory.ranking.semantic import embed_entries
from pm_memory.store import vectors
from tests.support import decide, opened


@pytest.fixture
def counted(ws, model, monkeypatch):
    """The model, and the texts that it is given."""
    embedder, texts = loader.load(ws).embedder, []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda text: texts.append(text) or embed(text))
    return embedder, texts


def test_each_text_is_embedded_once_and_every_caller_waits_for_it(ws, repo, counted):
    embedder, texts = counted
    for number in range(40):
        decide(ws, f"Choice {number}")
    texts.clear()  # saving embeds a few words, to find similar memories
    entries, left = vectors.missing(ws.store, embedder.identity), []

    def work():
        with opened(repo) as own:
            embed_entries(own.store, embedder, entries)
            left.extend(vectors.missing(own.store, embedder.identity))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert left == [] and len(texts) == 40


def test_a_text_that_a_dead_process_had_claimed_is_embedded_later(ws, counted, monkeypatch):
    embedder, _ = counted
    decide(ws, "Queue")
    entries = vectors.missing(ws.store, embedder.identity)
    vectors.claim(vectors.beside(ws.store), embedder.identity, vectors.texts(ws.store, entries))
    embed_entries(ws.store, embedder, entries, patience=0)
    assert vectors.missing(ws.store, embedder.identity) == entries
    monkeypatch.setattr(vectors, "CLAIM_SECONDS", 0.05)
    embed_entries(ws.store, embedder, entries)
    assert vectors.missing(ws.store, embedder.identity) == []


def test_loading_the_model_switches_onnxruntimes_telemetry_off(model, ws, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setitem(sys.modules, "fastembed", None)  # so it must be set before that import
    monkeypatch.setattr(loader, "_loaded", {})
    assert "failed to load" in loader.load(ws).reason
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
