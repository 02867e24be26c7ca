"""Loading the model once a process, from disk only, and saying why if that cannot be done."""

import threading
from typing import TYPE_CHECKING, NamedTuple

from pm_memory.core.ranking.model_files import Model, configured, is_ready
from pm_memory.errors import PmError
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.core.ranking.embedder import Embedder

_lock = threading.Lock()
_loaded: dict[tuple[Model, bool], "Embedder"] = {}  # by the model, and whether it is in a child


class Loaded(NamedTuple):
    embedder: "Embedder | None"
    reason: str | None = None


def load(ws: Workspace, *, wait: bool = True) -> Loaded:
    """The model. Without `wait`, only if this process has loaded it before."""
    model = configured(ws.settings)
    if model is None:
        return Loaded(None, "embeddings are switched off")
    key = (model, ws.long_lived)
    if key not in _loaded and not is_ready(model):
        return Loaded(None, "the embedding model is missing or incomplete: run `pm doctor --fix`")
    if key not in _loaded and not wait:
        return Loaded(None, "the embedding model is still loading")
    try:
        if key not in _loaded:
            with _lock:
                _loaded[key] = _loaded.get(key) or _new_embedder(model, in_child=ws.long_lived)
        _loaded[key].runner.make_ready()
    except PmError as error:
        return Loaded(None, error.message)
    except Exception as error:  # onnxruntime and tokenizers raise bare exceptions
        name = type(error).__name__
        return Loaded(None, f"the embedding model failed to load ({name}): run `pm doctor --fix`")
    return Loaded(_loaded[key])


def _new_embedder(model: Model, *, in_child: bool) -> "Embedder":
    from pm_memory.core.ranking.embedder import Embedder
    from pm_memory.core.ranking.model_process import ModelProcess
    from pm_memory.core.ranking.onnx_model import OnnxModel

    runner = ModelProcess(model) if in_child else OnnxModel(model)
    runner.make_ready()
    return Embedder(model, runner)
