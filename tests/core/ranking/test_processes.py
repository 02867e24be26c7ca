"""The model in a child process, and several processes that share the work of embedding."""

import contextlib
import os
import subprocess
import sys
import threading
import time

import psutil
import pytest

from pm_memory.base import idle
from pm_memory.core.ranking import loader
from pm_memory.core.ranking.backlog import embed_entries
from pm_memory.core.ranking.model_process import ModelProcess
from pm_memory.core.ranking.onnx_model import OnnxModel
from pm_memory.core.search import indexing
from pm_memory.fronts.server.service import Service
from pm_memory.store import vectors
from pm_memory.store.workspace import Workspace
from tests.support import decide, write


def children(name, parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if any(part.endswith(name) for part in child.cmdline()):
                found.append(child)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def process(model):
    started = ModelProcess(model)
    yield started
    started.stop()


def test_the_child_embeds_exactly_as_this_process_does(ws, process):
    here = loader.load(ws).embedder
    first, second = process.begin("Jobs run on Dramatiq."), process.begin("部署之前必须备份")
    assert process.knows("database") and not process.knows("databsae")
    assert here.pack(second.result()) == here.pack(here.embed("部署之前必须备份"))
    assert here.pack(first.result()) == here.pack(here.embed("Jobs run on Dramatiq."))


def test_a_child_that_dies_is_replaced_without_an_error(process):
    others = children("model_process")
    process.make_ready()
    [child] = set(children("model_process")) - set(others)
    child.kill()
    assert process.embed("Jobs run on Dramatiq.").words[0] == "jobs"


def test_the_child_ends_when_its_server_is_killed(model):
    code = (
        "import sys; from pm_memory.core.ranking.model_process import Model, ModelProcess; "
        "held = ModelProcess(Model(*sys.argv[1:])); held.make_ready(); print(flush=True); input()"
    )
    command = [sys.executable, "-c", code, *model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        [child] = children("model_process", server.pid)
        server.kill()
    wait_until(lambda: has_ended(child))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def service(repo, model, monkeypatch):
    monkeypatch.setattr(loader, "_loaded", {})
    started = Service(repo)
    yield started
    started.close()
    for embedder in loader._loaded.values():
        embedder.runner.stop()


def search(service, query):
    return service.call("search_memory", {"query": query}, None)[0].data


def test_an_idle_server_lets_the_model_go_and_still_searches_by_meaning(ws, service, monkeypatch):
    monkeypatch.setattr(idle, "IDLE_SECONDS", 0.5)
    decide(ws, "Office dogs", "Staff may bring their pets to work on Fridays.")
    others = set(children("model_process"))
    search(service, "pets")
    wait_until(lambda: set(children("model_process")) <= others)
    found = search(service, "can employees take an animal along?")
    assert (found["mode"], found["results"][0]["title"]) == ("hybrid", "Office dogs")


def test_a_server_leaves_much_indexing_to_a_child(ws, repo, model, service, monkeypatch):
    monkeypatch.setattr(indexing, "_LITTLE", 2)
    write(repo, {f"docs/{n}.md": f"# Service {n}\n\nIt restarts nightly.\n" for n in range(40)})
    search(service, "restart")
    wait_until(lambda: children("index_process"))
    wait_until(lambda: not children("index_process"))
    assert indexing.backlog(ws, model.identity) == 0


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
    entries, left = vectors.missing(ws.store, embedder.identity), []

    def work():
        with Workspace.open(repo, source="cli") as own:
            embed_entries(own.store, embedder, entries)
            left.extend(vectors.missing(own.store, embedder.identity))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert left == [] and len([text for text in texts if text.endswith("agreed.")]) == 40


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


def test_loading_the_model_switches_onnxruntimes_telemetry_off(model, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setitem(sys.modules, "fastembed", None)  # so it must be set before that import
    with pytest.raises(ImportError):
        OnnxModel(model)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
