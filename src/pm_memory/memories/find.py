"""Finding memories: ranked entries, then small boosts for what kind of memory each is."""

import sqlite3
import time
from contextlib import suppress
from typing import Any, NamedTuple

from pm_memory.base import paths
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.memories import render
from pm_memory.model import UNDECIDED, Json, Record
from pm_memory.ranking import weights
from pm_memory.ranking.lexical import Corpus
from pm_memory.ranking.rank import Hit, Question, rank
from pm_memory.store import memories, traces
from pm_memory.store.traces import deliveries
from pm_memory.store.workspace import Workspace
from pm_memory.text import prose


class Condition(NamedTuple):
    """Which memories may be returned: SQL on `memories m`."""

    where: str
    params: tuple[Any, ...] = ()

    def also(self, where: str, *params: Any) -> "Condition":
        return Condition(f"{self.where} AND {where}", (*self.params, *params))

    def holds_for(self, ws: Workspace, record: Record) -> bool:
        query = f"SELECT 1 FROM memories m WHERE m.id = ? AND {self.where}"
        return bool(ws.store_for(record.visibility).value(query, record.id, *self.params))


CURRENT = Condition(memories.CURRENT)
ANY = Condition("1")
PROJECT = Condition(f"{memories.ACTIVE} AND {memories.IS_MEMORY}")  # what packs and hooks draw on


class Result(NamedTuple):
    record: Record
    score: float
    hit: Hit

    @property
    def confident(self) -> bool:
        return self.hit.confident

    @property
    def passage(self) -> str:
        """Of a long memory, the part that matched. Empty if only its title or its meaning did."""
        terms = self.hit.keyword.terms
        text = " ".join(" ".join(self.record.texts("summary", "reasoning")).split())
        best = prose.best_passage(text, terms, render.SUMMARY_CHARS)
        return best if prose.shared_terms(best, terms) else ""

    @property
    def shown(self) -> Record:
        """The record, with that part in place of a long text. A proposal still says that it is."""
        record = self.record
        if not render.is_document(record):
            return record
        preface = "".join(record.summary[:40].partition(UNDECIDED)[:2])
        summary = self.passage
        if render.is_undecided(record) and not summary.startswith(preface):
            summary = preface + summary
        return record._replace(content={**record.content, "summary": summary})

    def weakened(self, factor: float = 1) -> "Result":
        return Result(self.record, self.score * factor, self.hit._replace(confident=False))

    def as_json(self) -> Json:
        return {**self.record.as_json(), "score": round(self.score, 4), "confident": self.confident}


class Found(NamedTuple):
    results: list[Result]
    backlog: int = 0


def find_memories(
    ws: Workspace,
    question: Question,
    limit: int,
    condition: Condition = CURRENT,
    *,
    files: list[str] | None = None,
    confident_only: bool = False,
) -> Found:
    corpora = [Corpus(db, "memories m", *condition) for db in ws.stores()]
    ranking = rank(corpora, question, limit)
    hits = [hit for hit in ranking.hits if hit.confident or not confident_only][: 2 * limit + 4]
    results = []
    for corpus in corpora:
        own = [hit for hit in hits if hit.corpus is corpus]
        records = memories.by_entries(corpus.db, (hit.entry for hit in own))
        pairs = ((records[hit.entry], hit) for hit in own if hit.entry in records)
        results += [Result(r, hit.score * boost(r, files or []), hit) for r, hit in pairs]
    results = [result.weakened() if _is_scattered(result) else result for result in results]
    if question.heeds_labels:
        results = _heeding_labels(ws, results, {term.text for term in ranking.query.known})
    results = [result for result in results if result.confident or not confident_only]
    return Found(_best(ws, results, limit), ranking.backlog)


def _is_scattered(result: Result) -> bool:
    """A long text has some words of any question. They count where they stand together."""
    terms = result.hit.keyword.terms
    if not (result.confident and terms and render.is_document(result.record)):
        return False
    return 2 * prose.shared_terms(f"{result.record.title} {result.passage}", terms) <= len(terms)


def _heeding_labels(ws: Workspace, results: list[Result], terms: set[str]) -> list[Result]:
    """What the person called irrelevant to most of these terms becomes a weak match."""
    unwanted: dict[str, set[str]] = {}
    with suppress(sqlite3.OperationalError, OSError):
        if (ws.project.store_dir / traces.FILE).exists():
            unwanted = traces.unwanted_cues(deliveries(ws), (r.record.id for r in results))
    ids = {id for id, cues in unwanted.items() if len(terms & cues) > len(terms) / 2}
    return [r.weakened(weights.LABELLED_IRRELEVANT) if r.record.id in ids else r for r in results]


def _best(ws: Workspace, results: list[Result], limit: int) -> list[Result]:
    """The top results with their freshness, looking at no more files than it must."""
    checker, chosen = FreshnessChecker(ws), list[Result]()
    for result in sorted(results, key=lambda result: -result.score):
        if len(chosen) >= limit and result.score <= chosen[limit - 1].score:
            break
        record = checker.annotate(result.record)
        score = result.score * (weights.STALE if record.is_stale else 1)
        chosen.append(Result(record, score, result.hit))
        chosen.sort(key=lambda result: -result.score)
    return chosen[:limit]


def boost(record: Record, files: list[str]) -> float:
    year, month, day = map(int, record.updated_at[:10].split("-"))
    now = time.gmtime()
    days = (now.tm_year - year) * 365 + (now.tm_mon - month) * 30.4 + now.tm_mday - day
    # A date in the future, from a wrong clock, earns no more than today's.
    recency: float = 0.5 ** (max(days, 0) / weights.RECENT_HALF_LIFE_DAYS)
    factor = record.traits.boost * (1 + weights.RECENT * recency)
    if record.is_automatic:
        factor *= weights.AUTOMATIC_SUMMARY
    if record.pinned:
        factor *= weights.PINNED
    if record.content.get("evidence") == "observed":
        factor *= weights.OBSERVED
    if record.status != "current" or render.is_undecided(record):
        factor *= weights.NOT_CURRENT
    if any(paths.covers(pattern, file) for pattern in record.files for file in files):
        factor *= weights.NAMED_FILE
    return factor
