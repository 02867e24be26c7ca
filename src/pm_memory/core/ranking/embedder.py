"""The embedding model as search uses it, and the small form in which its vectors are stored."""

import numpy as np

from pm_memory.base.filler import STOP_WORDS
from pm_memory.core.ranking.embedding import Embedding, Floats, Pending, Runner, unit
from pm_memory.core.ranking.model_files import Model

_MAX_STORED_TOKENS = 96


class Embedder:
    def __init__(self, model: Model, runner: Runner) -> None:
        self.identity = model.identity
        self.size = model.dimensions
        self.runner = runner
        # A unit vector's numbers are near normal with a deviation of 1 / sqrt(size). With this
        # step, the 16 levels of four bits span 2.7 deviations each way.
        self._step = float(0.335 / self.size**0.5)

    def begin(self, text: str) -> Pending:
        """Embed on another core, while the caller does what needs no model."""
        return self.runner.begin(text)

    def embed(self, text: str) -> Embedding:
        return self.runner.embed(text)

    def knows(self, word: str) -> bool:
        """Whether the model has this whole word, in which case it is no typo."""
        return self.runner.knows(word)

    def pack(self, embedding: Embedding) -> tuple[bytes, bytes]:
        """The vector at 8 bits a number, and the vectors of all but filler words' tokens at 4."""
        vector = np.round(embedding.vector * 127 / np.abs(embedding.vector).max())
        kept = [i for i, word in enumerate(embedding.words) if word not in STOP_WORDS] or [0]
        tokens = embedding.tokens[kept[:_MAX_STORED_TOKENS]]
        levels = np.clip(np.floor(tokens / self._step) + 8, 0, 15).astype(np.uint8)
        half = self.size // 2
        pairs = levels[:, :half] << 4 | levels[:, half:]
        return vector.astype(np.int8).tobytes(), pairs.tobytes()

    def unpack_vectors(self, packed: bytes) -> Floats:
        return unit(np.frombuffer(packed, np.int8).reshape(-1, self.size).astype(np.float32))

    def token_similarities(self, query: Floats, packed: bytes) -> Floats:
        """The cosine of each packed token (rows) with each query token (columns)."""
        half = self.size // 2
        pairs = np.frombuffer(packed, np.uint8).reshape(-1, half)
        dots = (pairs >> 4).astype(np.float32) @ query[:, :half].T
        dots += (pairs & 15).astype(np.float32) @ query[:, half:].T
        similarities: Floats = (dots - 7.5 * query.sum(axis=1)) * self._step
        return similarities
