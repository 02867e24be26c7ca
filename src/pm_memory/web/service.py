"""Answering the page's calls, one at a time, while other threads index and check freshness."""

import threading

from pm_memory.base.project import Project
from pm_memory.capture import inbox
from pm_memory.errors import PmError
from pm_memory.freshness.states import FreshnessCache
from pm_memory.memories import conflicts
from pm_memory.model import Caller, Json
from pm_memory.redact.safe_text import safe_repr
from pm_memory.server.background import Background
from pm_memory.store import memories
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.web import actions, activity, editor, graphs, memory_list, pack, queues
from pm_memory.web.drafts import Drafts

_CALLS = {
    **memory_list.CALLS,
    **editor.CALLS,
    **actions.CALLS,
    **queues.CALLS,
    **graphs.CALLS,
    **pack.CALLS,
    **activity.CALLS,
}


class PageService:
    def __init__(self, project: Project) -> None:
        # At the root: the page shows no working folder.
        self._ws = Workspace(project, Caller("ui", long_lived=True))
        with coded_errors():
            self._ws.stores()  # a damaged store is reported before any address is
        self._lock = threading.Lock()
        self._drafts = Drafts()
        self._freshness = FreshnessCache.of(self._ws)
        self._background = Background(self._ws)
        self._background.wake()

    def call(self, name: str, arguments: Json) -> Json:
        if name == "draft":
            return self._drafts.call(arguments)
        if not self._ws.project.root.is_dir():  # never re-create a moved repository
            raise PmError("NOT_FOUND", "the project's folder is gone. Start `pm ui` in it again.")
        if name == "counts":
            return self._counts(recheck=arguments.get("recheck") is True)
        if name not in _CALLS:
            raise PmError("NOT_FOUND", f"there is no call {safe_repr(name)}. Reload the page.")
        call = _CALLS[name]
        with self._lock, coded_errors():
            return call.run(self._ws, call.checked(name, arguments))

    def close(self) -> None:
        self._background.stop()
        self._freshness.close()
        with self._lock:
            self._ws.close()

    def _counts(self, *, recheck: bool) -> Json:
        self._background.wake()
        with coded_errors():
            if recheck:
                self._freshness.forget()
            stale = self._freshness.count_current("stale")  # unlocked, so that searching goes on
            with self._lock:
                self._drafts.drop_purged(self._ws)
                stores = self._ws.stores()
                return {
                    "memories": sum(sum(memories.counts(db).values()) for db in stores),
                    "stale": stale,
                    "conflicts": sum(conflicts.count(db) for db in stores),
                    "inbox": len(inbox.waiting(self._ws)),
                }
