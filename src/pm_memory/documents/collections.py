"""Collections: folders outside the repository whose documents one person searches with its own.

In the index, a collection called `notes` is the folder `@notes/` at the top of the repository.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from pm_memory.base import config
from pm_memory.base.config import Settings
from pm_memory.base.files import is_inside
from pm_memory.base.project import Project
from pm_memory.errors import PmError, invalid
from pm_memory.redact.safe_text import safe_repr

PROJECT_COLLECTION = "project"  # stands for the repository itself where collections are named
MAX_COLLECTIONS, MAX_DOCUMENTS = 16, 20_000
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


class Collection(NamedTuple):
    name: str
    folder: Path

    @property
    def prefix(self) -> str:
        return "" if self.name == PROJECT_COLLECTION else f"@{self.name}/"


def configured(settings: Settings) -> tuple[Collection, ...]:
    found = [
        Collection(name, Path(os.path.realpath(os.path.expanduser(folder))))
        for name, folder in sorted(settings.get("collections").items())
        if _NAME.fullmatch(name) and name != PROJECT_COLLECTION
    ]
    return tuple(found[:MAX_COLLECTIONS])


def require_known(settings: Settings, names: list[str]) -> list[str]:
    """The names as they are stored. An unknown one is an error, since it would match nothing."""
    known = [PROJECT_COLLECTION, *(collection.name for collection in configured(settings))]
    spelled = [_spelled(name) for name in names]
    for name in spelled:
        if name not in known:
            raise invalid(f"there is no collection {safe_repr(name)}. Use: {', '.join(known)}.")
    return spelled


def planned(project: Project, settings: Settings, given: Path, name: str | None) -> Collection:
    """The collection that adding this folder would make, or the reason why it cannot be one."""
    folder = Path(os.path.realpath(os.path.expanduser(given)))
    if not folder.is_dir():
        raise PmError("NOT_FOUND", f"there is no folder {safe_repr(given)}. Check the path.")
    if is_inside(project.root, folder) or is_inside(project.main, folder):
        raise invalid("that folder is in the repository. See the setting `documents.include`.")
    name = _spelled(name or re.sub(r"[^\w-]+", "-", folder.name, flags=re.ASCII).strip("-_"))
    is_taken = name == PROJECT_COLLECTION or os.path.exists(project.root / f"@{name}")
    if is_taken or not _NAME.fullmatch(name):
        raise invalid(
            f"a collection cannot be called {safe_repr(name)} here. "
            "Give a `--name` of up to 40 letters, digits, `-` and `_`."
        )
    new = Collection(name, folder)
    others = [other for other in configured(settings) if other != new]
    for other in others:
        if other.name == name:
            raise invalid(f"`{name}` names another folder. Remove it, or give another `--name`.")
        if is_inside(other.folder, folder) or is_inside(folder, other.folder):
            raise invalid(f"that folder overlaps the collection `{other.name}`.")
    if len(others) >= MAX_COLLECTIONS:
        raise PmError("TOO_LARGE", f"there are {MAX_COLLECTIONS} collections. Remove one first.")
    return new


def save(project: Project, collection: Collection, documents: int) -> None:
    if documents > MAX_DOCUMENTS:
        raise PmError("TOO_LARGE", f"that folder has over {MAX_DOCUMENTS:,} documents. Add a part.")
    config.set_personal(project, f"collections.{collection.name}", str(collection.folder))


def remove(project: Project, settings: Settings, given: str) -> str:
    """Forget the folder, and return its name. Its files are not touched."""
    name = _spelled(given)
    if name not in settings.get("collections"):
        raise PmError(
            "NOT_FOUND", f"there is no collection {safe_repr(name)}. See `pm collection list`."
        )
    config.set_personal(project, f"collections.{name}", None)
    if name in config.load(project).get("collections"):
        raise invalid(f"`{name}` is set for all your projects, in {config.layers(project)[1]}.")
    return name


def _spelled(name: str) -> str:
    return name.strip().lower().removeprefix("@")
