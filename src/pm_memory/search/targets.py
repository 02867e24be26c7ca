"""What a caller means by a target: a memory, or a path of the repository."""

import os

from pm_memory.base import paths
from pm_memory.base.files import contained
from pm_memory.documents import cite, collections
from pm_memory.documents.tree import exists_for
from pm_memory.errors import PmError, invalid, required
from pm_memory.model import URI_PREFIX, Record
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Param

TARGET = Param("target", about="A memory's id, a pm:// URI or a path", required=True)


def find(ws: Workspace, given: str) -> Record | str | None:
    """A memory by id or URI, or a path that exists, by itself or as a document's URI."""
    given = given.strip().encode(errors="replace").decode()
    if not given:
        raise required("target")
    if given.lower().startswith(URI_PREFIX):
        return ws.find(given)
    path_in_index = cite.path_of(given) if cite.is_uri(given) else given
    for collection in collections.configured(ws.settings):
        if path_in_index.startswith(collection.prefix):
            inside = contained(collection.folder, path_in_index.removeprefix(collection.prefix))
            return path_in_index if os.path.exists(inside) else None
    if cite.is_uri(given):
        path = contained(ws.project.root, cite.parse(given)[0]).relative_to(ws.project.root)
        if exists_for(ws, path.as_posix()):
            return path.as_posix()
        return None
    if "://" in given:
        raise invalid(f"{safe_repr(given)} is no URI of a memory or a document.")
    relative = paths.relative(ws.project, ws.cwd, given)
    if exists_for(ws, relative):
        return relative
    return ws.find(given)


def require(ws: Workspace, given: str) -> Record | str:
    target = find(ws, given)
    if target:
        return target
    raise PmError(
        "NOT_FOUND", f"{safe_repr(given)} is no memory or file here. Search for it first."
    )
