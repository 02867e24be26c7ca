"""What the model makes of a text, and what pm needs of whatever runs the model."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Embedding(NamedTuple):
    vector: Floats  # of unit length
    tokens: Floats  # a row of unit length for each token that is not punctuation
    words: list[str]  # the word that each of those tokens is part of


class Pending(Protocol):
    """An embedding that is being worked out on another core."""

    def result(self) -> Embedding: ...


class Runner(Protocol):
    def make_ready(self) -> None:
        """Load the model if it is not in memory. Raises whatever keeps it from loading."""

    def begin(self, text: str) -> Pending: ...

    def embed(self, text: str) -> Embedding: ...

    def knows(self, word: str) -> bool: ...


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Floats = vectors / np.maximum(lengths, 1e-9)
    return scaled
