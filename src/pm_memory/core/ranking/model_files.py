"""The embedding model on disk: where it is, whether it is whole, and fetching it.

fastembed would cache in the temp folder, keep a truncated download and go online at load. So pm
fetches the files itself, and a manifest written last says that they are complete.
"""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.config import Settings
from pm_memory.base.files import contained, write_atomic
from pm_memory.base.project import cache_dir
from pm_memory.errors import PmError

_TOKENIZER_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
)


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
        return all(
            (model.folder / name).stat().st_size == expected["size"]
            and (not thorough or _describe(model.folder / name) == expected)
            for name, expected in _manifest(model).items()
        )
    except (OSError, ValueError, KeyError):
        return False


def fetch(model: Model, progress: bool = False) -> None:
    """Download the model unless it is already whole. The only time that pm goes online unasked."""
    if is_ready(model, thorough=True):
        return
    if model.is_local:
        raise PmError("MODEL_UNAVAILABLE", f"{model.name} lacks {model.file} or tokenizer.json.")
    model.folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=model.folder.parent) as scratch:
        names = (model.file, *_TOKENIZER_FILES)
        downloaded = {name: _download(model, name, scratch, progress) for name in names}
        manifest = {name: _describe(path) for name, path in downloaded.items()}
        for name, path in downloaded.items():
            target = contained(model.folder.resolve(), name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
    write_atomic(model.folder / "manifest.json", json.dumps(manifest).encode())


def _download(model: Model, name: str, folder: str, progress: bool) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars, enable_progress_bars

    (enable_progress_bars if progress and name == model.file else disable_progress_bars)()
    try:
        return Path(hf_hub_download(model.name, name, local_dir=folder, cache_dir=folder))
    except Exception as error:  # the hub's client raises its HTTP library's errors as they come
        raise PmError(
            "MODEL_UNAVAILABLE",
            f"could not download {model.name} ({type(error).__name__}). "
            "Search works by keyword until `pm doctor --fix` fetches it.",
        ) from error


def _describe(path: Path) -> dict[str, int | str]:
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return {"size": path.stat().st_size, "sha256": checksum}


def _manifest(model: Model) -> Any:
    return json.loads((model.folder / "manifest.json").read_bytes())
