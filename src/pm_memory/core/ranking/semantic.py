"""Search by meaning: a scan of every entry's vector, then a closer look at a few by token."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from pm_memory.core.ranking import weights as ranking_weights
from pm_memory.core.ranking.corpus import Corpus
from pm_memory.core.ranking.embedder import Embedder, Embedding, Floats, unit
from pm_memory.store import vectors
from pm_memory.store.db import LIST, Database, listed

_BATCH = 32
_FEW = 10
# A search embeds a small backlog whole. Of a large one it takes only the latest saves.
_SMALL_BACKLOG, _LATEST = 300, 4


class Probe(NamedTuple):
    """A query as the vector stages use it."""

    plain: Floats  # the model's own vector
    vector: Floats  # the weighted mean of `tokens`
    tokens: Floats
    weights: Floats


class Likeness(NamedTuple):
    cosine: float  # with the plain vector: it means the same in any store, so the floor uses it
    focused: float
    late: float


def probe(embedding: Embedding, weights: list[float], centre: Floats) -> Probe:
    """Stress the query's rare words, and take away what every entry shares."""
    shares = np.array(weights, np.float32) / np.float32(sum(weights))
    tokens = unit(embedding.tokens - np.float32(ranking_weights.CENTRING) * centre)
    return Probe(embedding.vector, unit(shares @ tokens), tokens, shares)


def embed_entries(
    index: Database,
    embedder: Embedder,
    entries: Sequence[int],
    advance: Callable[[int], None] | None = None,
    spread: Callable[..., Iterable[Embedding]] = map,
) -> None:
    """Store vectors for these entries, a few at a time, skipping what another process has done."""
    db = vectors.beside(index)
    for start in range(0, len(entries), _BATCH):
        batch = entries[start : start + _BATCH]
        query = f"SELECT digest, text FROM entries WHERE n IN {LIST}"
        texts = dict(index.execute(query, (listed(batch),)).fetchall())
        done = vectors.present(db, embedder.identity, texts)
        texts = {digest: text for digest, text in texts.items() if digest not in done}
        embedded = zip(texts, spread(embedder.embed, texts.values()), strict=True)
        rows = [(digest, *embedder.pack(embedding)) for digest, embedding in embedded]
        vectors.put(db, embedder.identity, rows)
        if advance:
            advance(len(batch))


class VectorIndex:
    """One index's vectors in memory. Token vectors stay on disk."""

    def __init__(self, index: Database, embedder: Embedder) -> None:
        self.index, self.embedder = index, embedder
        self.db = vectors.beside(index)
        self.waiting: dict[str, list[int]] = {}  # entries with no vector yet, by digest
        self._count = self._last_entry = self._last_vector = 0
        self._rows: dict[int, int] = {}  # of each entry
        self._sum = np.zeros(embedder.size, np.float32)
        self._matrix = np.empty((0, embedder.size), np.float32)
        self._ids = np.empty((0, 2), np.int64)  # of each row: its entry, and its stored vector

    @classmethod
    def of(cls, index: Database, embedder: Embedder) -> "VectorIndex":
        space: VectorIndex | None = index.cache.get("space")
        if not space or space.embedder is not embedder or space.db is not vectors.beside(index):
            space = index.cache["space"] = cls(index, embedder)
        return space

    def catch_up(self) -> None:
        """Take in what any process has saved or embedded since the last search."""
        self.load()
        if self.waiting:
            # A server's thread is at work on the documents, and no call should wait for it.
            small = 2 * _BATCH if self.index.cache.get("long_lived") else _SMALL_BACKLOG
            room = small if len(self.waiting) <= small else _LATEST
            self.fill([entries[0] for entries in islice(reversed(self.waiting.values()), room)])

    def fill(self, entries: Sequence[int]) -> None:
        with suppress(sqlite3.OperationalError):  # a full disk leaves them to keyword search
            embed_entries(self.index, self.embedder, entries)
        self.load()
        alive = set(self.index.column(f"SELECT n FROM entries WHERE n IN {LIST}", listed(entries)))
        if deleted := set(entries) - alive:
            left = ((d, [n for n in ns if n not in deleted]) for d, ns in self.waiting.items())
            self.waiting = {digest: ns for digest, ns in left if ns}

    def load(self) -> None:
        """Take in the vectors that exist, and embed nothing."""
        identity, seen = self.embedder.identity, self._last_vector
        self._last_vector = self.db.value("SELECT max(n) FROM vectors") or 0
        columns = "SELECT digest, n, vector FROM vectors WHERE model = ?"
        if self.waiting and self._last_vector > seen:
            self._adopt(self.db.execute(f"{columns} AND n > ?", (identity, seen)).fetchall())
        query = "SELECT n, digest FROM entries WHERE n > ? ORDER BY n LIMIT 2000"
        while rows := self.index.execute(query, (self._last_entry,)).fetchall():
            self._last_entry = rows[-1][0]
            for entry, digest in rows:
                self.waiting.setdefault(digest, []).append(entry)
            digests = listed(digest for _, digest in rows)
            self._adopt(
                self.db.execute(f"{columns} AND digest IN {LIST}", (identity, digests)).fetchall()
            )

    def _adopt(self, stored: list[tuple[str, int, bytes]]) -> None:
        rows = [
            (e, n, vector) for digest, n, vector in stored for e in self.waiting.pop(digest, ())
        ]
        if not rows:
            return
        start, self._count = self._count, self._count + len(rows)
        if self._count > len(self._ids):
            live = self.index.value("SELECT entries FROM entry_totals")
            room = max(self._count, live) * 9 // 8 + 256
            self._matrix, self._ids = (
                _grown(self._matrix, start, room),
                _grown(self._ids, start, room),
            )
        self._ids[start : self._count] = [row[:2] for row in rows]
        self._rows.update((row[0], at) for at, row in enumerate(rows, start))
        self._matrix[start : self._count] = self.embedder.unpack_vectors(
            b"".join(r[2] for r in rows)
        )
        self._sum += self._matrix[start : self._count].sum(axis=0)

    @property
    def centre(self) -> Floats:
        """What all entries have in common. A few entries say little, so it shrinks towards zero."""
        return self._sum / np.float32(self._count + _FEW)

    def nearest(self, corpus: Corpus, query: Floats, limit: int) -> dict[int, float]:
        """The closest allowed entries, with their cosines."""
        cosines = self._matrix[: self._count] @ query
        entries = self._ids[: self._count, 0]
        rows = _largest(cosines, 2 * limit)
        allowed = set(corpus.allowed(entries[rows].tolist()))
        if len(allowed) < limit and len(rows) < self._count:
            # The condition is narrow, so rank within what it allows.
            rows = np.flatnonzero(np.isin(entries, corpus.everything()))
            rows = rows[_largest(cosines[rows], limit)]
            allowed = set(entries[rows].tolist())
        found = zip(entries[rows].tolist(), cosines[rows].tolist(), strict=True)
        return dict(islice((pair for pair in found if pair[0] in allowed), limit))

    def compare(self, entries: Iterable[int], probe: Probe) -> dict[int, Likeness]:
        """A closer look at those of `entries` that have vectors."""
        rows = [self._rows[entry] for entry in entries if entry in self._rows]
        cosines = (self._matrix[rows] @ np.stack([probe.plain, probe.vector], axis=1)).tolist()
        ids = self._ids[rows].tolist()
        late = self._late_interaction([stored for _, stored in ids], probe.tokens, probe.weights)
        return {
            entry: Likeness(plain, focused, late.get(stored, focused))
            for (entry, stored), (plain, focused) in zip(ids, cosines, strict=True)
        }

    def _late_interaction(
        self, stored: list[int], query: Floats, weights: Floats
    ) -> dict[int, float]:
        """For each query token its best match in the entry, averaged by the tokens' weights."""
        rows = self.db.execute(
            f"SELECT * FROM tokens WHERE n IN {LIST}", (listed(stored),)
        ).fetchall()
        if not rows:
            return {}
        similarities = self.embedder.token_similarities(query, b"".join(row[1] for row in rows))
        starts = np.cumsum([0, *(len(row[1]) * 2 // self.embedder.size for row in rows[:-1])])
        scores = np.maximum.reduceat(similarities, starts) @ weights
        return {row[0]: score for row, score in zip(rows, scores.tolist(), strict=True)}


def _largest(values: Floats, count: int) -> np.ndarray:
    rows = (
        np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    )
    return rows[np.argsort(-values[rows], kind="stable")]


def _grown(array: np.ndarray, used: int, rows: int) -> np.ndarray:
    larger = np.empty((rows, array.shape[1]), array.dtype)
    larger[:used] = array[:used]
    return larger
