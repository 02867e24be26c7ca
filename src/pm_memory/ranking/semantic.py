"""Search by meaning: a scan of every entry's vector, then a closer look at a few by token."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pm_memory.base import processes
from pm_memory.ranking import weights
from pm_memory.ranking.lexical import Corpus
from pm_memory.store import vectors
from pm_memory.store.db import LIST, Database, listed
from pm_memory.text.words import STOP_WORDS

Floats = NDArray[np.float32]
_MAX_TOKENS = 256  # the length that sentence models of this size are trained on
_MAX_STORED_TOKENS = 96
_FEW = 10
# A search embeds a small backlog whole. Of a large one it takes only the latest saves.
_SMALL_BACKLOG, _LATEST = 300, 4
_PATIENCE = 0.5  # seconds that a search allows another process for a text that it has claimed
BATCH = 16
_POLL_SECONDS = 0.002, 0.05  # at first, and at most


class Embedding(NamedTuple):
    vector: Floats  # of unit length
    tokens: Floats  # a row of unit length for each token that is not punctuation
    words: list[str]  # the word that each of those tokens is part of

    @property
    def is_gibberish(self) -> bool:
        """The model had to spell out every word, so any likeness that it sees is chance."""
        pieces = {word: len(list(tokens)) for word, tokens in groupby(self.words)}
        return all(count > 1 and len(word) <= 2 * count for word, count in pieces.items())


class Embedder:
    def __init__(self, onnx_model: Any, identity: str, size: int) -> None:
        self._model, self.identity, self.size = onnx_model, identity, size
        processes.return_free_pages()  # loading leaves about 10 MB of them
        self._tokenizer = self._model.tokenizer
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._other_thread = ThreadPoolExecutor(1, "pm-embed")
        # A unit vector's numbers are near normal with a deviation of 1 / sqrt(size). With this
        # step, the 16 levels of four bits span 2.7 deviations each way.
        self._step = float(0.335 / self.size**0.5)

    def begin(self, text: str) -> Future[Embedding]:
        """Embed on another core, while the caller does what needs no model."""
        return self._other_thread.submit(self.embed, text)

    def embed(self, text: str) -> Embedding:
        # One text at a time: a quantised model's output depends on the rest of its batch.
        rows = np.asarray(self._model.onnx_embed([text]).model_output[0], dtype=np.float32)
        encoding = self._tokenizer.encode(text)
        # The model's own marks for the start and the end are part of no word.
        spans = [(0, 0) if n is None else encoding.word_to_chars(n) for n in encoding.word_ids]
        words = [text[start:end].lower() for start, end in spans]
        kept = [index for index, word in enumerate(words) if word[:1].isalnum()] or [0]
        return Embedding(unit(rows.mean(axis=0)), unit(rows[kept]), [words[i] for i in kept])

    def knows(self, word: str) -> bool:
        """Whether the model has this whole word, in which case it is no typo."""
        return self._tokenizer.token_to_id(word) is not None

    def pack(self, embedding: Embedding) -> tuple[bytes, bytes]:
        """The vector at 8 bits a number, and the vectors of all but filler words' tokens at 4."""
        vector = np.round(embedding.vector * 127 / np.abs(embedding.vector).max())
        kept = [i for i, word in enumerate(embedding.words) if word not in STOP_WORDS] or [0]
        tokens = embedding.tokens[kept[:_MAX_STORED_TOKENS]]
        levels = np.clip(np.floor(tokens / self._step) + 8, 0, 15).astype(np.uint8)
        half = self.size // 2
        pairs = levels[:, :half] << 4 | levels[:, half:]
        return vector.astype(np.int8).tobytes(), pairs.tobytes()

    def token_similarities(self, query: Floats, packed: bytes) -> Floats:
        """The cosine of each packed token (rows) with each query token (columns)."""
        half = self.size // 2
        pairs = np.frombuffer(packed, np.uint8).reshape(-1, half)
        dots = (pairs >> 4).astype(np.float32) @ query[:, :half].T
        dots += (pairs & 15).astype(np.float32) @ query[:, half:].T
        similarities: Floats = (dots - 7.5 * query.sum(axis=1)) * self._step
        return similarities


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Floats = vectors / np.maximum(lengths, 1e-9)
    return scaled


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


class VectorIndex:
    """One index's vectors in memory. Token vectors stay on disk."""

    def __init__(self, index: Database, embedder: Embedder) -> None:
        self.index, self.embedder = index, embedder
        self.db = vectors.beside(index)
        self.waiting: dict[str, list[int]] = {}  # entries with no vector yet, by digest
        self._count = 0  # of the rows in use
        self._last_entry = self._last_vector = 0
        self._rows: dict[int, int] = {}  # of each entry
        self._sum = np.zeros(embedder.size, np.float32)
        self._matrix = np.empty((0, embedder.size), np.float32)
        self._ids = np.empty((0, 2), np.int64)  # of each row: its entry, and its stored vector

    @classmethod
    def of(cls, index: Database, embedder: Embedder) -> "VectorIndex":
        held: VectorIndex | None = index.cache.get(cls)
        if not held or held.embedder is not embedder or held.db is not vectors.beside(index):
            held = index.cache[cls] = cls(index, embedder)
        return held

    def catch_up(self) -> None:
        """Take in what any process has saved or embedded since the last search."""
        self.load()
        count = len(self.waiting)
        if self.index.long_lived and count > 2 * BATCH:
            return  # documents, in a server that embeds them in the background
        count = _LATEST if count > _SMALL_BACKLOG else count
        entries = [same_text[0] for same_text in islice(reversed(self.waiting.values()), count)]
        if not entries:
            return
        with suppress(sqlite3.OperationalError):  # a full disk leaves them to keyword search
            embed_entries(self.index, self.embedder, entries, patience=_PATIENCE)
        self._load_new_vectors()
        alive = self.index.column(f"SELECT n FROM entries WHERE n IN {LIST}", listed(entries))
        deleted = set(entries) - set(alive)
        if deleted:
            left = {key: [n for n in own if n not in deleted] for key, own in self.waiting.items()}
            self.waiting = {digest: own for digest, own in left.items() if own}

    def load(self) -> None:
        """Take in the vectors that exist, and embed nothing."""
        self._load_new_vectors()
        query = "SELECT n, digest FROM entries WHERE n > ? ORDER BY n LIMIT 2000"
        while rows := self.index.execute(query, (self._last_entry,)).fetchall():
            self._last_entry = rows[-1][0]
            for entry, digest in rows:
                self.waiting.setdefault(digest, []).append(entry)
            self._adopt(f"digest IN {LIST}", listed(digest for _, digest in rows))

    def _load_new_vectors(self) -> None:
        seen = self._last_vector
        self._last_vector = self.db.value("SELECT max(n) FROM vectors") or 0
        if self.waiting and self._last_vector > seen:
            self._adopt("n > ?", seen)

    def _adopt(self, condition: str, parameter: int | str) -> None:
        """Give the entries that wait for one of these stored vectors a row each."""
        query = f"SELECT digest, n, vector FROM vectors WHERE model = ? AND {condition}"
        ids, packed = [], []
        for digest, n, vector in self.db.execute(query, (self.embedder.identity, parameter)):
            for entry in self.waiting.pop(digest, ()):
                ids.append((entry, n))
                packed.append(vector)
        if not ids:
            return
        start, end = self._count, self._count + len(ids)
        if end > len(self._ids):
            live = self.index.value("SELECT entries FROM entry_totals")
            room = max(end, live) * 9 // 8 + 256
            self._matrix = _grown(self._matrix, start, room)
            self._ids = _grown(self._ids, start, room)
        self._ids[start:end] = ids
        numbers = np.frombuffer(b"".join(packed), np.int8).reshape(len(ids), -1)
        self._matrix[start:end] = unit(numbers.astype(np.float32))
        self._rows.update((entry, row) for row, (entry, _) in enumerate(ids, start))
        self._sum += self._matrix[start:end].sum(axis=0)
        self._count = end

    def probe(self, embedding: Embedding, stresses: list[float]) -> Probe:
        """Stress the query's rare words, and take away what every entry shares."""
        # A few entries say little of that, so their centre shrinks towards zero.
        centre = self._sum / np.float32(self._count + _FEW)
        shares = np.array(stresses, np.float32) / np.float32(sum(stresses))
        tokens = unit(embedding.tokens - np.float32(weights.CENTRING) * centre)
        return Probe(embedding.vector, unit(shares @ tokens), tokens, shares)

    def nearest(self, corpus: Corpus, query: Floats, limit: int) -> dict[int, float]:
        """The closest allowed entries, with their cosines."""
        cosines = self._matrix[: self._count] @ query
        entries = self._ids[: self._count, 0]
        rows = _largest(cosines, 2 * limit)
        allowed = set(corpus.allowed(entries[rows].tolist()))
        if len(allowed) < limit and len(rows) < self._count:
            # The condition is narrow, so rank within what it allows.
            every = f"SELECT entry FROM {corpus.table} WHERE {corpus.where}"
            rows = np.flatnonzero(np.isin(entries, corpus.db.column(every, *corpus.params)))
            rows = rows[_largest(cosines[rows], limit)]
            allowed = set(entries[rows].tolist())
        found = zip(entries[rows].tolist(), cosines[rows].tolist(), strict=True)
        return dict(islice((pair for pair in found if pair[0] in allowed), limit))

    def compare(self, entries: Iterable[int], probe: Probe) -> dict[int, Likeness]:
        """A closer look at those of `entries` that have vectors."""
        rows = [self._rows[entry] for entry in entries if entry in self._rows]
        cosines = (self._matrix[rows] @ np.stack([probe.plain, probe.vector], axis=1)).tolist()
        ids = self._ids[rows].tolist()
        late = self._late_interaction([stored for _, stored in ids], probe)
        return {
            entry: Likeness(plain, focused, late.get(stored, focused))
            for (entry, stored), (plain, focused) in zip(ids, cosines, strict=True)
        }

    def _late_interaction(self, stored: list[int], probe: Probe) -> dict[int, float]:
        """For each query token its best match in the entry, averaged by the tokens' weights."""
        query = f"SELECT * FROM tokens WHERE n IN {LIST}"
        rows = self.db.execute(query, (listed(stored),)).fetchall()
        if not rows:
            return {}
        packed = b"".join(row[1] for row in rows)
        similarities = self.embedder.token_similarities(probe.tokens, packed)
        starts = np.cumsum([0, *(len(row[1]) * 2 // self.embedder.size for row in rows[:-1])])
        scores = np.maximum.reduceat(similarities, starts) @ probe.weights
        return {row[0]: score for row, score in zip(rows, scores.tolist(), strict=True)}


def _largest(values: Floats, count: int) -> np.ndarray:
    """The places of the `count` largest values, largest first."""
    is_few = len(values) <= count
    rows = np.arange(len(values)) if is_few else np.argpartition(values, -count)[-count:]
    return rows[np.argsort(-values[rows], kind="stable")]


def _grown(array: np.ndarray, used: int, rows: int) -> np.ndarray:
    larger = np.empty((rows, array.shape[1]), array.dtype)
    larger[:used] = array[:used]
    return larger


def embed_entries(
    index: Database,
    embedder: Embedder,
    entries: Sequence[int],
    advance: Callable[[int], None] | None = None,
    spread: Callable[..., Iterable[Embedding]] = map,
    patience: float = vectors.CLAIM_SECONDS,
) -> None:
    """Store vectors for these entries, a few at a time. Of several processes, one embeds each.

    What another process has claimed is waited for at the end, until that claim is `patience`
    seconds old. By default that is until it lapses, and then the text is embedded here.
    """
    model = embedder.identity

    def embed_unclaimed(texts: dict[str, str]) -> dict[str, str]:
        """Takes texts by their digests, and returns those that another process is embedding."""
        db = vectors.beside(index)
        ours, theirs = vectors.claim(db, model, texts)
        if ours:
            pairs = zip(ours, spread(embedder.embed, [texts[each] for each in ours]), strict=True)
            vectors.put(db, model, [(digest, *embedder.pack(each)) for digest, each in pairs])
        return {digest: texts[digest] for digest in theirs}

    elsewhere: dict[str, str] = {}
    for start in range(0, len(entries), BATCH):
        batch = entries[start : start + BATCH]
        elsewhere |= embed_unclaimed(vectors.texts(index, batch))
        if advance:
            advance(len(batch))
    pause, longest_pause = _POLL_SECONDS
    while elsewhere:
        ages = vectors.claim_ages(vectors.beside(index), model, elsewhere)
        if len(ages) < len(elsewhere):  # some are done, or their process has died
            elsewhere = embed_unclaimed(elsewhere)
        elif min(ages.values()) > patience:
            return
        else:
            time.sleep(pause)
            pause = min(2 * pause, longest_pause)
