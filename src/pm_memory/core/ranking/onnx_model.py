"""The embedding model, run in this process by fastembed."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import numpy as np

from pm_memory.core.ranking.embedding import Embedding, Pending, unit
from pm_memory.core.ranking.model_files import Model

_MAX_TOKENS = 256  # the length that sentence models of this size are trained on


class OnnxModel:
    def __init__(self, model: Model) -> None:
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
        self._model: Any = cast(Any, loaded).model
        self._tokenizer = self._model.tokenizer
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._other_thread = ThreadPoolExecutor(1, "pm-embed")

    def make_ready(self) -> None:
        """It stays in memory from the start."""

    def begin(self, text: str) -> Pending:
        return self._other_thread.submit(self.embed, text)

    def embed(self, text: str) -> Embedding:
        # One text at a time: a quantised model's output depends on the rest of its batch.
        rows = np.asarray(self._model.onnx_embed([text]).model_output[0], dtype=np.float32)
        words = self._word_of_each_token(text)
        kept = [index for index, word in enumerate(words) if word[:1].isalnum()] or [0]
        return Embedding(unit(rows.mean(axis=0)), unit(rows[kept]), [words[i] for i in kept])

    def knows(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None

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
