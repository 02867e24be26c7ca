"""A project's workspaces, each lent to one call at a time, so that reads run side by side."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pm_memory.server.background import Background
from pm_memory.store.workspace import Workspace

MAX_CALLS = 8  # at once. Each has its own connections, and its own copy of the vectors.
_MAX_IDLE = 2


class Pool:
    def __init__(self, first: Workspace) -> None:
        self.project = first.project
        self.background = Background(first)
        self._first = first
        self._idle = [first]
        self._closed = False
        self._lock = threading.Lock()
        self._places = threading.Semaphore(MAX_CALLS)
        # Writes queue here rather than in SQLite, where each would hold a place while it waits.
        self._one_writer = threading.Lock()

    @contextmanager
    def lend(self, *, to_write: bool) -> Iterator[Workspace]:
        with ExitStack() as held:
            if to_write:
                held.enter_context(self._one_writer)
            held.enter_context(self._places)
            ws = self._take()
            held.callback(self._give_back, ws)
            yield ws

    def close(self) -> None:
        """A workspace that is in use is closed when its call ends."""
        self.background.stop()
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def _take(self) -> Workspace:
        """The one that was used last, since its caches are warm."""
        with self._lock:
            if self._idle:
                return self._idle.pop()
        first = self._first
        return Workspace(first.project, first.caller, first.cwd)

    def _give_back(self, ws: Workspace) -> None:
        with self._lock:
            if not self._closed and len(self._idle) < _MAX_IDLE:
                self._idle.append(ws)
                return
        ws.close()
