"""Saving from a hook: the one write path, loaded only once there is something to save."""

from pm_memory.model import Json, Record
from pm_memory.store.workspace import Workspace


def require_free(ws: Workspace) -> None:
    """Fail at once on a locked store, before the time that the write path takes to load."""
    with ws.store.transaction():
        pass


def save_from_hook(
    ws: Workspace,
    type: str,
    fields: Json,
    visibility: str,
    source: Json,
    *,
    revises: Record | None = None,
    unless_secret: bool = False,
) -> Record | None:
    """A secret is redacted and never refused, since nobody is there to read a refusal."""
    require_free(ws)
    from pm_memory.memories import save
    from pm_memory.memories.adding import new_draft
    from pm_memory.memories.draft import prepare
    from pm_memory.store.writer import Cleaner, writing

    draft = new_draft(ws, type, fields, visibility=visibility, source=source, evidence="observed")
    draft = draft._replace(revives=False, revises=revises.id if revises else None)
    clean = Cleaner(bulk=True)
    draft = prepare(ws, draft, clean)
    if unless_secret and clean.kinds:
        return None
    with writing(ws, ws.store, clean) as writer:
        return save.apply(ws, writer, draft).record
