"""A stdio server's child processes: they come when needed, and none outlives its use."""

import json
import os
import sys
import time
from contextlib import suppress

import psutil
import pytest

from benchmarks.stdio import Session
from pm_memory.documents import index
from pm_memory.search import indexing
from tests.support import decide, write

pytestmark = pytest.mark.slow

_IMPATIENT = (
    "from pm_memory.server import supervisor; supervisor.IDLE_SECONDS = {}; "
    "from pm_memory.__main__ import main; main()"
)


def server(repo, idle_seconds=120):
    command = [sys.executable, "-c", _IMPATIENT.format(idle_seconds), "serve"]
    return Session(command, repo, dict(os.environ))


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def is_indexer(process):
    with suppress(psutil.NoSuchProcess):
        return "pm_memory.search.indexing" in process.cmdline()
    return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_idle_server_has_no_child_and_then_answers_as_before(ws, repo, model):
    old = decide(ws, "Background jobs run on Celery", "Celery with Redis handles queued work.")
    with server(repo, idle_seconds=0.2) as pm:
        assert "pm init" in pm.call("search_memory", query="jobs")
        wait_until(lambda: not pm.children())
        similar = {"title": "Task queue is Dramatiq", "summary": "Async workers use Redis."}
        saved = pm.call("save_decision", **similar)
        assert old in saved and "pm init" not in saved
        wait_until(lambda: not pm.children())
        found = json.loads(pm.call("search_memory", query="deferred tasks", format="json"))
        assert found["mode"] == "hybrid" and len(found["results"]) == 2


def test_a_worker_that_is_killed_is_replaced(repo):
    with server(repo) as pm:
        pm.call("save_decision", title="Queue", summary="Use one.")
        [worker] = pm.children()
        worker.kill()
        wait_until(lambda: not pm.children())
        assert "Use one." in pm.call("search_memory", query="queue")


def test_a_worker_ends_when_its_server_is_killed(repo):
    with server(repo) as pm:
        pm.call("search_memory", query="queue")
        [worker] = pm.children()
        worker.parent().kill()
        wait_until(lambda: not is_running(worker))


def test_much_indexing_goes_on_in_a_child_until_it_is_done(ws, repo, model):
    write(repo, {f"docs/{n}.md": f"# Service {n}\n\nIt restarts.\n" for n in range(160)})
    with server(repo, idle_seconds=0.2) as pm:
        pm.call("search_memory", query="restart", fast=True)
        wait_until(lambda: any(map(is_indexer, pm.children())))
        wait_until(lambda: not pm.children())
    assert indexing.backlog(ws, model.identity) == 0
    assert index.status(ws)["documents"] == 160
