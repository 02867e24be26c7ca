"""Answering the page's calls, one at a time, while other threads index and check freshness."""

import threading

from pm_memory.base.memory import Json
from pm_memory.base.project import Project
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import PmError
from pm_memory.fronts.server.background import Background
from pm_memory.fronts.web import edits, views
from pm_memory.fronts.web.survey import Survey
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.tools import catalog

_CALLS = {call.name: call for call in (*views.CALLS, *edits.CALLS)}


class PageService:
    def __init__(self, project: Project) -> None:
        self._ws = Workspace(project, "ui")  # at the root: the page shows no working folder
        self._ws.long_lived = True
        with coded_errors():
            self._ws.stores()  # a damaged store is reported before any address is
        self._lock = threading.Lock()
        self._survey = Survey.of(self._ws)
        self._background = Background(self._ws)
        self._background.wake()

    def call(self, name: str, arguments: Json) -> Json:
        if not self._ws.project.root.is_dir():  # never re-create a moved repository
            raise PmError("NOT_FOUND", "the project's folder is gone. Start `pm ui` in it again.")
        if name == "counts":  # outside the lock, so that searching goes on meanwhile
            self._background.wake()
            with coded_errors():
                return self._survey.counts(recheck=arguments.get("recheck") is True)
        if name not in _CALLS:
            raise PmError("NOT_FOUND", f"there is no call {safe_repr(name)}. Reload the page.")
        with self._lock:
            answer: Json = catalog.call(self._ws, _CALLS[name], arguments).data
        return answer

    def close(self) -> None:
        self._background.stop()
        self._survey.close()
        with self._lock:
            self._ws.close()
