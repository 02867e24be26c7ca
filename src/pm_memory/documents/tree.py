"""One worktree's view of the index, with the collections of the person who is asking."""

import os
from pathlib import Path
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.base.files import is_inside
from pm_memory.documents import source
from pm_memory.documents.collections import Collection
from pm_memory.documents.rules import Rules
from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace


def is_personal(path: str) -> bool:
    return paths.covers(paths.PERSONAL_FILES, path)


def exists_for(ws: Workspace, path: str) -> bool:
    """Whether the repository has this path, as far as the caller may know."""
    if ws.caller.team_only and is_personal(path):
        return False
    return os.path.exists(ws.project.root / path)


class Tree(NamedTuple):
    db: Database
    id: int
    root: Path
    rules: Rules
    collections: tuple[Collection, ...] = ()
    team_only: bool = False
    waiting: int = 0  # new or changed documents that have not been read yet

    def collection_of(self, path: str) -> Collection | None:
        for collection in self.collections:
            if f"{path}/".startswith(collection.prefix):
                return collection
        return None

    def locate(self, path: str) -> tuple[Path, str]:
        """The folder that a path of the index lies in, and the path inside that folder."""
        collection = self.collection_of(path)
        if collection:
            return collection.folder, path[len(collection.prefix) :]
        return self.root, path

    def full_path(self, path: str) -> str:
        folder, inside = self.locate(path)
        return f"{folder}/{inside}"

    def exists(self, path: str) -> bool:
        if self.team_only and is_personal(path):
            return False
        folder, inside = self.locate(path)
        return os.path.exists(folder / inside) and is_inside(folder, folder / inside)

    def read(self, path: str) -> bytes:
        """Raises `source.Skipped` for what is no document."""
        return source.read(*self.locate(path), self.rules.max_bytes)

    def visibility(self, path: str) -> str:
        """Where a document's text may go. Git shares the repository's with the team."""
        if self.collection_of(path) or is_personal(path):
            return "private"
        return "team"
