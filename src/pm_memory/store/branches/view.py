"""The view of one checkout: a memory that was ended on a branch is in force where that work is not.

The log holds an ordinary supersession or retirement, with `onBranches` beside it. A clone that
does not know that field applies it everywhere, and holds the same operations all the same.
"""

from pm_memory.model import Json
from pm_memory.store.branches import sources, work
from pm_memory.store.branches.presence import Presence, presence
from pm_memory.store.local_state import LocalState


def ending_here(ws: LocalState, endings: tuple[Json, ...]) -> Json | None:
    """The first of a memory's endings whose work this checkout has."""
    return next((ending for ending in endings if presence_of(ws, ending) == "here"), None)


def presence_of(ws: LocalState, ending: Json) -> Presence:
    # An imported rule needs no history: the work is here exactly when the file has dropped it.
    link = sources.from_json(ending.get("link"))
    says_it = sources.still_says(ws, link) if link else None
    if says_it is not None:
        return "elsewhere" if says_it else "here"
    described = work.from_json(ending)
    return presence(ws, described) if described else "unknown"
