"""What it costs to leave pm on: an idle server, a search beside indexing, and many servers."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from benchmarks import corpus, documents, servers, stores
from benchmarks.measure import Setup, seconds, table
from benchmarks.servers import PM, Pm, run

_IDLE_SECONDS = 180
_PAUSE = 0.1  # between two searches, as for an agent that is hard at work
_SERVERS, _SECONDS = 8, 30


def idle(setup: Setup) -> str:
    store = stores.of_size(setup.work, 10_000)
    queries = corpus.queries(store.memories, 52)
    with Pm(store.repo) as server:
        for query, memory in zip(queries[:50], corpus.memories(50, seed=9), strict=True):
            server.search(query)
            server.call("get_project_context", task=query)
            server.save(memory)
        rows = [["Resident memory at work", f"{server.megabytes():.0f} MB"]]
        time.sleep(_IDLE_SECONDS)
        rows.append(["Three minutes later", f"{server.megabytes():.0f} MB"])
        wait = seconds(_search_by_meaning, server, queries[-1])
    return table(
        ["Measure", "pm"], [*rows, ["The next search, by meaning", f"{wait * 1000:.0f} ms"]]
    )


def _search_by_meaning(server: Pm, query: str) -> dict:
    found = json.loads(server.search(query, format="json"))
    assert found["mode"] == "hybrid", found
    return found


def search_while_indexing(setup: Setup) -> str:
    """One server works on a new index, in turns with another whose index is complete."""
    done = documents.repository(setup.work / "indexed")
    run(PM, "index", cwd=done)
    waits: dict[str, tuple[list[float], list[float]]] = {"read": ([], []), "embedded": ([], [])}
    queries = iter(corpus.queries([{"summary": text} for text in documents.pages(done)], 5000))
    with Pm(done) as quiet, Pm(documents.repository(setup.work / "served")) as busy:
        for server in (quiet, busy):  # the first search waits for the model, whatever else goes on
            _search_by_meaning(server, next(queries))
        while True:
            query, started = next(queries), time.perf_counter()
            shortfall = _search_by_meaning(busy, query).get("reason")
            took = time.perf_counter() - started
            if not shortfall:
                break
            beside_work, beside_none = waits["embedded" if "vector" in shortfall else "read"]
            beside_work.append(took)
            time.sleep(_PAUSE)
            with busy.suspended():
                beside_none.append(seconds(_search_by_meaning, quiet, query))
            time.sleep(_PAUSE)
    rows = []
    for phase, times in waits.items():
        slow, usual = (np.percentile(each, 95) for each in times)
        shown = [f"{value * 1000:.0f} ms" for value in (max(times[0]), slow, usual)]
        ratio = slow / usual
        row = [f"Being {phase}", len(times[0]), *shown, f"{ratio:.2f}"]
        rows.append(row)
    header = ["Documents", "Searches", "Slowest", "p95", "An idle server's p95", "Ratio"]
    return table(header, rows)


def eight_servers(setup: Setup) -> str:
    """Each server saves and searches without pause."""
    repo = servers.repository(setup.work / "eight", [])
    work = [corpus.memories(3000, 100 + number) for number in range(_SERVERS)]
    with ExitStack() as stack, ThreadPoolExecutor(_SERVERS) as pool:
        started = [stack.enter_context(Pm(repo)) for _ in range(_SERVERS)]
        for server in started:
            _search_by_meaning(server, "warm up")
        end = time.monotonic() + _SECONDS
        saves = sum(pool.map(_work_until, started, work, [end] * _SERVERS))
        for server in started:
            server.wait_until_quiet()
        rows = [
            ["Saves a second, each with a search", f"{saves / _SECONDS:.1f}"],
            ["Embeddings of each text", f"{_times_embedded(repo):.2f}"],
        ]
    return table(["Eight servers", "pm"], rows)


def _work_until(server: Pm, memories: list[dict], end: float) -> int:
    for done, memory in enumerate(memories):
        if time.monotonic() > end:
            return done
        server.save(memory)
        server.search(memory["title"])
    return len(memories)


def _times_embedded(repo: Path) -> float:
    """An insert that finds its vector there already is ignored, but still uses up a number."""
    with closing(sqlite3.connect(repo / ".memory/memory.vectors.db")) as db:
        last, rows = db.execute("SELECT max(n), count(*) FROM vectors").fetchone()
    return last / rows
