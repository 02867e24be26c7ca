"""Adding, listing and removing collections."""

from pathlib import Path

from pm_memory.documents import collections, index
from pm_memory.documents.listing import forget_collections, of_folder
from pm_memory.documents.tree import Rules
from pm_memory.errors import PmError
from pm_memory.model import Json
from pm_memory.store import keywords, vectors
from pm_memory.store.workspace import Workspace


def add(ws: Workspace, folder: Path, name: str | None, progress: index.Progress) -> Json:
    new = collections.planned(ws.project, ws.settings, folder, name)
    _, found = of_folder(new.folder, Rules(ws.settings).for_collection(new.folder))
    if len(found) > collections.MAX_DOCUMENTS:
        raise PmError(
            "TOO_LARGE",
            f"that folder has over {collections.MAX_DOCUMENTS:,} documents. Add a part of it.",
        )
    collections.save(ws.project, new)
    return next(each for each in listing(ws, progress) if each["name"] == new.name)


def listing(ws: Workspace, progress: index.Progress | None = None) -> list[Json]:
    tree = index.refresh(ws, progress)
    paths = index.titles(tree) if tree else {}
    return [
        {
            "name": each.name,
            "path": str(each.folder),
            "exists": each.folder.is_dir(),
            "documents": sum(path.startswith(each.prefix) for path in paths),
            "visibility": "private",
        }
        for each in collections.configured(ws.settings)
    ]


def remove(ws: Workspace, name: str) -> str:
    removed = collections.remove(ws.project, ws.settings, name)
    db = index.database(ws)
    forget_collections(db)
    index.refresh(ws)
    while index.remove_unused(db, 100):
        pass
    with db.transaction():
        keywords.forget_deleted(db, db.column("SELECT text FROM entries"))
    vectors.prune(db)
    db.compact()
    return removed
