"""A server's one background thread: it loads the model, then indexes whenever it is woken."""

import logging
import threading
import time

from pm_memory.errors import PmError
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace

log = logging.getLogger(__name__)
# Calls come first: the thread waits for a pause this long, in seconds, or for this many tries.
_PAUSE, _TRIES = 0.06, 16


class Background:
    def __init__(self, ws: Workspace) -> None:
        self._ws = Workspace(ws.project, ws.source, ws.cwd)  # the thread's own connections
        self._woken = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="pm-index", daemon=True)

    def wake(self) -> None:
        self._woken.set()
        if self._thread.ident is None:
            self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()
        if self._thread.ident is not None:
            self._thread.join(2)

    def _run(self) -> None:
        from pm_memory.base.redact.scrub import warm_up
        from pm_memory.core.search.indexing import update_all

        warm_up()
        with self._ws as ws:
            while self._woken.wait() and not self._stopping:
                for _ in range(_TRIES):
                    self._woken.clear()
                    time.sleep(_PAUSE)
                    if not self._woken.is_set():
                        break
                try:
                    with coded_errors():
                        update_all(ws, self._progress)
                except _Stopped:
                    return
                except PmError as error:  # the next call meets the same fault, and reports it
                    log.warning("indexing paused: %s", error)

    def _progress(self, label: str, done: int, total: int) -> None:
        if self._stopping:
            raise _Stopped


class _Stopped(Exception):
    pass
