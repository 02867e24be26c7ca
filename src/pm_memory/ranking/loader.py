"""The embedding model: where it is on disk, fetching it, and loading it once a process.

fastembed would cache in the temp folder, keep a truncated download and go online at load. So pm
fetches the files itself, and a manifest written last says that they are complete.
"""

import hashlib
import json
import os
import shutil
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from pm_memory.base.config import Settings
from pm_memory.base.files import contained, write_atomic
from pm_memory.base.project import cache_dir
from pm_memory.errors import PmError
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.ranking.semantic import Embedder


# The default model as pm was tested with it: its repository's commit, and each file's SHA-256.
_PINNED_MODEL = ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
_PINNED_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_PINNED_CHECKSUMS = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "config.json": "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "tokenizer_config.json": "9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3",
    "special_tokens_map.json": "b6d346be366a7d1d48332dbc9fdf3bf8960b5d879522b7799ddba59e76237ee3",
}
_PROXIES = ("ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY")
_UNTIL_THEN = "Search works by keyword until `pm doctor --fix` fetches it."


class Model(NamedTuple):
    name: str  # a Hugging Face repository, or an absolute folder
    file: str

    @property
    def is_local(self) -> bool:
        return os.path.isabs(self.name)

    @property
    def folder(self) -> Path:
        if self.is_local:
            return Path(self.name)
        return cache_dir() / "models" / f"{self.name}--{self.file}".replace("/", "--")

    @property
    def dimensions(self) -> int:
        return int(json.loads((self.folder / "config.json").read_bytes())["hidden_size"])

    @property
    def identity(self) -> str:
        """Stored with each vector, so that those of two models are never mixed."""
        if self.is_local:
            weights = (self.folder / self.file).stat()
            version = f"{weights.st_size}-{weights.st_mtime_ns}"
        else:
            version = _manifest(self)[self.file]["sha256"]
        return hashlib.sha256(f"{self.name} {self.file} {version}".encode()).hexdigest()[:12]


def configured(settings: Settings) -> Model | None:
    if not settings.get("model.enabled"):
        return None
    return Model(os.path.expanduser(settings.get("model.name")), settings.get("model.file"))


def is_ready(model: Model, *, thorough: bool = False) -> bool:
    """Whether every file has its full size or, if `thorough`, its checksum."""
    try:
        if model.is_local:
            return all((model.folder / name).is_file() for name in (model.file, "tokenizer.json"))
        for name, expected in _manifest(model).items():
            path = model.folder / name
            if path.stat().st_size != expected["size"]:
                return False
            if thorough and _describe(path) != expected:
                return False
    except (OSError, ValueError, KeyError):
        return False
    return True


def fetch(model: Model, progress: bool = False) -> None:
    """Download the model unless it is already whole. The only time that pm goes online unasked."""
    if is_ready(model, thorough=True):
        return
    if model.is_local:
        raise PmError("MODEL_UNAVAILABLE", f"{model.name} lacks {model.file} or tokenizer.json.")
    model.folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=model.folder.parent) as scratch:
        # Any model has the same four files beside its weights.
        names = [model.file, *(name for name in _PINNED_CHECKSUMS if name.endswith(".json"))]
        downloaded = {name: _download(model, name, scratch, progress) for name in names}
        manifest = {name: _describe(path) for name, path in downloaded.items()}
        for name, checksum in _PINNED_CHECKSUMS.items():
            if model == _PINNED_MODEL and manifest[name]["sha256"] != checksum:
                raise PmError(
                    "MODEL_UNAVAILABLE",
                    f"the download of {model.name} has another checksum for {name} than pm "
                    "expects, and was not kept. A proxy or a mirror may have changed it. "
                    + _UNTIL_THEN,
                )
        for name, path in downloaded.items():
            target = contained(model.folder.resolve(), name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
    write_atomic(model.folder / "manifest.json", json.dumps(manifest).encode())


def _download(model: Model, name: str, folder: str, progress: bool) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.utils.tqdm import disable_progress_bars, enable_progress_bars

    if progress and name == model.file:
        enable_progress_bars()
    else:
        disable_progress_bars()
    revision = _PINNED_REVISION if model == _PINNED_MODEL else None
    try:
        if name == model.file:  # this fails at once when offline. The download would keep trying.
            get_hf_file_metadata(hf_hub_url(model.name, name, revision=revision))
        path = hf_hub_download(
            model.name, name, revision=revision, local_dir=folder, cache_dir=folder
        )
    except Exception as error:  # the hub's client raises its HTTP library's errors as they come
        cause = type(error).__name__
        # It names the variables alone, since a proxy's address may hold a password.
        in_use = [key for key, value in os.environ.items() if value and key.upper() in _PROXIES]
        if in_use:
            cause += f", with the proxy in {' or '.join(sorted(in_use))}"
        raise PmError(
            "MODEL_UNAVAILABLE", f"could not download {model.name} ({cause}). {_UNTIL_THEN}"
        ) from error
    return Path(path)


def _describe(path: Path) -> dict[str, int | str]:
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return {"size": path.stat().st_size, "sha256": checksum}


def _manifest(model: Model) -> Any:
    return json.loads((model.folder / "manifest.json").read_bytes())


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
            from pm_memory.ranking.semantic import Embedder  # it loads numpy

            if model not in _loaded:
                _loaded[model] = Embedder(_onnx_model(model), model.identity, model.dimensions)
    except Exception as error:  # onnxruntime and tokenizers raise bare exceptions
        name = type(error).__name__
        return Loaded(None, f"the embedding model failed to load ({name}): run `pm doctor --fix`")
    return Loaded(_loaded[model])


def _onnx_model(model: Model) -> Any:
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
