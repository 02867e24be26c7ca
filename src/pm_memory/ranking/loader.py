"""Loading the model once a process, from disk only, and saying why if that cannot be done."""

import threading
from typing import TYPE_CHECKING, NamedTuple

from pm_memory.ranking.model_files import Model, configured, is_ready
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.ranking.embedder import Embedder

_lock = threading.Lock()
_loaded: dict[Model, "Embedder"] = {}


class Loaded(NamedTuple):
    embedder: "Embedder | None"
    reason: str | None = None


def load(ws: Workspace, *, wait: bool = True) -> Loaded:
    """The model. Without `wait`, only if it is in memory already."""
    model = configured(ws.settings)
    if model is None:
        return Loaded(None, "embeddings are switched off")
    if model in _loaded:
        return Loaded(_loaded[model])
    if not is_ready(model):
        return Loaded(None, "the embedding model is missing or incomplete: run `pm doctor --fix`")
    if not wait:
        return Loaded(None, "the embedding model is still loading")
    try:
        with _lock:
            from pm_memory.ranking.embedder import Embedder

            if model not in _loaded:
                _loaded[model] = Embedder(model)
    except Exception as error:  # onnxruntime and tokenizers raise bare exceptions
        name = type(error).__name__
        return Loaded(None, f"the embedding model failed to load ({name}): run `pm doctor --fix`")
    return Loaded(_loaded[model])
