"""Ranking, each of its stages, and when a result counts as confident, on labelled sets."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks import corpus, servers
from benchmarks.measure import Setup, mean, table
from benchmarks.servers import MemoryService, Pm, ServerMemory
from pm_memory.memories import find, listings
from pm_memory.ranking import lexical, loader, rank, weights
from pm_memory.store.workspace import Workspace

_DEPTH = 8


class Part(NamedTuple):
    """One store of a labelled set."""

    repo: Path
    memories: list[dict]
    queries: list[dict]
    keys: dict[str, str]  # by pm's id


@cache
def _sets(setup: Setup) -> dict[str, list[Part]]:
    folders = {name: [corpus.DATA / name] for name in ("shop", "fleet")}
    if setup.locomo:
        folders["locomo"] = sorted(path.parent for path in setup.locomo.glob("*/queries.jsonl"))
    return {
        name: [_part(folder, setup.work / f"{name}-{n}") for n, folder in enumerate(parts)]
        for name, parts in folders.items()
    }


def _part(folder: Path, repo: Path) -> Part:
    memories = corpus.read(folder / "memories.jsonl")
    servers.run(servers.PM, "index", cwd=servers.load(servers.repository(repo, memories), memories))
    by_text = {memory["summary"].strip(): memory["key"] for memory in memories}
    with Workspace.open(repo, source="cli") as ws:
        keys = {record.id: by_text[record.summary] for record in listings.everything(ws)}
    return Part(repo, memories, corpus.read(folder / "queries.jsonl"), keys)


def ndcg(ranked: list[str], relevant: list[str]) -> float:
    gains = [1 / math.log2(place + 2) for place in range(_DEPTH)]
    found = sum(gain for gain, key in zip(gains, ranked, strict=False) if key in relevant)
    return found / sum(gains[: len(relevant)])


def _scores(part: Part, keys: Callable[[str], list[str]]) -> list[float]:
    return [ndcg(keys(q["query"]), q["relevant"]) for q in part.queries if q["relevant"]]


def _over_stdio(setup: Setup, part: Part) -> dict[str, list[float]]:
    with Pm(part.repo) as pm:
        scores = {
            name: _scores(
                part, lambda q, o=options: [part.keys[r["id"]] for r in pm.results(q, **o)]
            )
            for name, options in (("pm", {}), ("pm, `fast`", {"fast": True}))
        }
    for peer in (MemoryService, ServerMemory):
        with peer(setup.peers, setup.work / "peer", part.memories) as server:
            scores[peer.name] = _scores(part, server.keys)
    return scores


def _by_set(setup: Setup, score: Callable[[Part], dict]) -> dict[str, dict[str, list[float]]]:
    """Each method's score for each query of each set."""
    methods: dict[str, dict[str, list[float]]] = {}
    for name, parts in _sets(setup).items():
        for part in parts:
            for method, scores in score(part).items():
                methods.setdefault(method, {}).setdefault(name, []).extend(scores)
    return methods


def ranking(setup: Setup) -> str:
    methods = _by_set(setup, lambda part: _over_stdio(setup, part))
    ours = methods["pm"]
    rows = [[method, *map(mean, sets.values())] for method, sets in methods.items()]
    header = [f"`{name}`, {len(scores)} queries" for name, scores in ours.items()]
    return table(["nDCG@8", *header], rows)


def _stages(part: Part) -> dict[str, list[float]]:
    def scores(change=None, *, model=True, order=None, **options) -> list[float]:
        def keys(query: str) -> list[str]:
            question = rank.Question(query, embedder if model else None, **options)
            results = find.find_memories(ws, question, 32 if order else _DEPTH).results
            return [part.keys[r.record.id] for r in sorted(results, key=order or (lambda r: 0))]

        with change or nullcontext():
            return _scores(part, keys)

    even = patch.object(lexical.Query, "weigh", lambda self, words: [1.0] * len(words))
    with Workspace.open(part.repo, source="cli") as ws:
        embedder = loader.load(ws).embedder
        return {
            "Whole": scores(),
            "Keywords alone": scores(model=False),
            "Cosine alone": scores(order=lambda r: -r.hit.cosine, keywords=False, typos=False),
            "Late interaction alone": scores(order=lambda r: -r.hit.late, keywords=False),
            "Without keywords": scores(keywords=False),
            "Without cosine": scores(patch.object(weights, "COSINE", 0)),
            "Without late interaction": scores(patch.object(weights, "LATE_INTERACTION", 0)),
            "Without corrected typos": scores(typos=False),
            "Without rarity weights": scores(even),
            "Without centring": scores(patch.object(weights, "CENTRING", 0)),
            "Without boosts": scores(patch.object(find, "boost", lambda *_: 1)),
        }


def stages(setup: Setup) -> str:
    methods = _by_set(setup, _stages)
    whole = methods.pop("Whole")

    def change(sets: dict[str, list[float]], name: str) -> str:
        return mean([a - b for a, b in zip(sets[name], whole[name], strict=True)], "+")

    rows = [[method, *(change(sets, name) for name in whole)] for method, sets in methods.items()]
    return table(["Change in nDCG@8", *(f"`{name}`" for name in whole)], rows)


def _served(outcomes: list[tuple[dict, set[str]]]) -> tuple[int, int]:
    hits = [bool(keys & set(query["relevant"])) for query, keys in outcomes if query["relevant"]]
    return sum(hits), len(hits)


def _silent(outcomes: list[tuple[dict, set[str]]]) -> tuple[int, int]:
    quiet = [not keys for query, keys in outcomes if not query["relevant"]]
    return sum(quiet), len(quiet)


def _share(counts: tuple[int, int]) -> str:
    return "{} of {}".format(*counts)


def floor(setup: Setup) -> str:
    rows = []
    for name in ("shop", "fleet"):
        [part] = _sets(setup)[name]
        with Pm(part.repo) as pm:
            offered = [
                (query, {part.keys[r["id"]] for r in pm.results(query["query"]) if r["confident"]})
                for query in part.queries
            ]
        rows.append([f"`{name}`", _share(_silent(offered)), _share(_served(offered))])
    header = ["Set", "Nothing confident, where nothing answers", "A confident, relevant result"]
    return table(header, rows)
