"""The embedding model in memory, and the small form in which its vectors are stored."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from pm_memory.base import processes
from pm_memory.ranking.model_files import Model
from pm_memory.text.words import STOP_WORDS

Floats = NDArray[np.float32]
_MAX_TOKENS = 256  # the length that sentence models of this size are trained on
_MAX_STORED_TOKENS = 96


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
    def __init__(self, model: Model) -> None:
        self.identity = model.identity
        self.size = model.dimensions
        self._model = _load(model)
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
        words = self._word_of_each_token(text)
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

    def _word_of_each_token(self, text: str) -> list[str]:
        encoding = self._tokenizer.encode(text)
        words = []
        for number in encoding.word_ids:
            if number is None:  # the model's own marks for the start and the end
                words.append("")
            else:
                start, end = encoding.word_to_chars(number)
                words.append(text[start:end].lower())
        return words


def _load(model: Model) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reads it as it loads
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = f"pm/{model.identity}"
    if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            model=name,
            pooling=PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=model.name),
            dim=model.dimensions,
            model_file=model.file,
        )
    folder = str(model.folder)
    loaded = TextEmbedding(
        name, folder, threads=1, specific_model_path=folder, local_files_only=True
    )
    # fastembed's `embed` pools the token vectors away, so pm calls the step before it.
    return cast(Any, loaded).model


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Floats = vectors / np.maximum(lengths, 1e-9)
    return scaled
