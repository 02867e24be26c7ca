"""Saving from a hook: the one write path, loaded only once there is something to save."""

from pm_memory.base.memory import Json, Record
from pm_memory.store.workspace import Workspace


def require_free(ws: Workspace) -> None:
    """Fail at once on a locked store, before the half second that the write path takes to load."""
    with ws.store.transaction():
        pass


def capture(
    ws: Workspace, content: Json, visibility: str, why: str, *, unless_secret: bool = False
) -> Record | None:
    require_free(ws)
    from pm_memory.core.memories import save
    from pm_memory.core.memories.draft import Draft, prepare
    from pm_memory.store.writer import Cleaner, writing

    clean = Cleaner(bulk=True)
    draft = prepare(ws, Draft(content, visibility, source={"why": why}, revives=False), clean)
    if unless_secret and clean.kinds:
        return None
    with writing(ws, ws.store, clean) as writer:
        return save.apply(ws, writer, draft).record
