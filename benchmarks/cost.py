"""What it costs to leave pm on: an idle server, a search beside indexing, and many servers."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import corpus, documents, servers, stores
from benchmarks.measure import Setup, seconds, table, target
from benchmarks.servers import CURRENT, Pm, Version, released

_IDLE_SECONDS = 180
_PAUSE = 0.1  # between two searches, as for an agent that is hard at work
_SERVERS, _TURNS, _TURN_SECONDS = 8, 3, 10


def idle(setup: Setup) -> str:
    memories = corpus.memories(10_000)
    repos = [stores.of_size(setup.work, len(memories)).repo, _released_store(setup, memories)]
    queries = corpus.queries(memories, 52)
    with Pm(repos[0]) as ours, Pm(repos[1], version=released(setup.work)) as theirs:
        for server in (ours, theirs):
            for query, memory in zip(queries[:50], corpus.memories(50, seed=9), strict=True):
                server.search(query)
                server.call("get_project_context", task=query)
                server.save(memory)
        busy = [server.megabytes() for server in (ours, theirs)]
        time.sleep(_IDLE_SECONDS)
        rested = [server.megabytes() for server in (ours, theirs)]
        waits = [seconds(_search_by_meaning, server, queries[-1]) for server in (ours, theirs)]
    rows = [
        ["At work", *(f"{size:.0f} MB" for size in busy), ""],
        [
            "Three minutes later",
            *(f"{size:.0f} MB" for size in rested),
            target(rested[0], most=110),
        ],
        ["The next search, by meaning", *(f"{wait * 1000:.0f} ms" for wait in waits), ""],
    ]
    return table(["Resident memory of all its processes", "pm", "The last release", "Target"], rows)


def _released_store(setup: Setup, memories: list[dict]) -> Path:
    """The same memories in the release's format, with the vectors that exist already."""
    repo = servers.repository(setup.work / "released-store", memories)
    servers.load(repo, memories, released(setup.work))
    vectors = stores.kept_vectors(setup.work, len(memories)).read_bytes()
    (repo / ".memory/memory.vectors.db").write_bytes(vectors)
    released(setup.work).run("index", cwd=repo)
    return repo


def _search_by_meaning(server: Pm, query: str) -> dict:
    found = json.loads(server.search(query, format="json"))
    assert found["mode"] == "hybrid", found
    return found


def search_while_indexing(setup: Setup) -> str:
    """One server works on a new index, in turns with another whose index is complete."""
    done = documents.repository(setup.work / "indexed")
    CURRENT.run("index", cwd=done)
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
        row = [f"Being {phase}", len(times[0]), *shown, f"{ratio:.2f}", target(ratio, most=3)]
        rows.append(row)
    header = ["Documents", "Searches", "Slowest", "p95", "An idle server's p95", "Ratio", "Target"]
    return table(header, rows)


class _Team(NamedTuple):
    repo: Path
    servers: list[Pm]


def eight_servers(setup: Setup) -> str:
    """Each server saves and searches without pause. The two versions take turns."""
    seeds = count(100)
    with ExitStack() as stack, ThreadPoolExecutor(_SERVERS) as pool:
        teams = [
            _team(stack, setup.work / name, version)
            for name, version in (("eight", CURRENT), ("eight-released", released(setup.work)))
        ]
        saves = [0, 0]
        for _ in range(_TURNS):
            for number, team in enumerate(teams):
                work = [corpus.memories(1000, next(seeds)) for _ in team.servers]
                end = time.monotonic() + _TURN_SECONDS
                saves[number] += sum(pool.map(_work_until, team.servers, work, [end] * _SERVERS))
                for server in team.servers:
                    server.wait_until_quiet()
        embedded = [_times_embedded(team.repo) for team in teams]
    rates = [total / (_TURNS * _TURN_SECONDS) for total in saves]
    ratio = rates[0] / rates[1]
    speed = [f"{rates[0]:.1f}", f"{rates[1]:.1f}", f"{ratio:.1f} ×", target(ratio, least=4)]
    repeats = [f"{embedded[0]:.2f}", f"{embedded[1]:.2f}", "", target(embedded[0], most=1)]
    rows = [["Saves a second, each with a search", *speed], ["Embeddings of each text", *repeats]]
    return table(["Eight servers", "pm", "The last release", "Ratio", "Target"], rows)


def _team(stack: ExitStack, repo: Path, version: Version) -> _Team:
    servers.repository(repo, [])
    started = [stack.enter_context(Pm(repo, version=version)) for _ in range(_SERVERS)]
    for server in started:
        _search_by_meaning(server, "warm up")
    return _Team(repo, started)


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
