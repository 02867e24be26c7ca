"""Indexing between the calls that a server or the page answers."""

import logging
import threading
import time

from pm_memory.errors import PmError, trace_if_debugging
from pm_memory.ranking import loader
from pm_memory.redact.scrub import warm_up
from pm_memory.search import indexing
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace

log = logging.getLogger(__name__)

# Calls come first: the thread waits for a pause this long, in seconds, or for this many tries.
_PAUSE, _TRIES = 0.06, 16
_CHILD_POLL_SECONDS = 0.2
_TURN_SECONDS = 2  # between two looks at whether another server has finished indexing
_RETRY_SECONDS = 60  # after a child has failed, as on a full disk


class _Stopped(Exception):
    pass


class Background:
    """The one background thread: it loads the model, then indexes whenever it is woken."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws.reopened(team_only=False)  # the thread's own connections
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._done = threading.Event()  # set while it has nothing to do
        self._thread = threading.Thread(target=self._run, name="pm-index", daemon=True)

    def wake(self) -> None:
        self._woken.set()
        if self._thread.ident is None:
            self._thread.start()

    def wait_until_done(self) -> None:
        while self._thread.is_alive() and not self._done.wait(_TURN_SECONDS):
            pass

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()
        if self._thread.ident is not None:
            self._thread.join(2)

    def _run(self) -> None:
        warm_up()
        with self._ws:
            while self._wait_for_work():
                try:
                    with coded_errors():
                        self._index()
                except _Stopped:
                    return
                except PmError as error:  # the next call meets the same fault, and reports it
                    trace_if_debugging(error)
                    log.warning("indexing paused: %s", error)

    def _wait_for_work(self) -> bool:
        """Wait for a call, then for a pause in the calls. False if the server is stopping."""
        self._done.set()
        self._woken.wait()
        self._done.clear()
        for _ in range(_TRIES):
            self._woken.clear()
            if self._stopping.is_set():
                break
            time.sleep(_PAUSE)
            if not self._woken.is_set():
                break
        return not self._stopping.is_set()

    def _index(self) -> None:
        loader.load(self._ws)  # so that the first search need not wait for it
        if indexing.update_if_little(self._ws, self._check_for_stop):
            return
        if not self._index_in_child():
            self._stopping.wait(_RETRY_SECONDS)

    def _index_in_child(self) -> bool:
        """Wait for our turn among the project's servers. Returns whether the child succeeded."""
        while not self._stopping.is_set():
            with indexing.take_turn(self._ws.project) as is_our_turn:
                if is_our_turn:
                    child = indexing.start_child(self._ws.project)
                    while child.poll() is None and not self._stopping.is_set():
                        self._stopping.wait(_CHILD_POLL_SECONDS)
                    child.kill()
                    child.communicate()
                    return child.returncode == 0
            self._stopping.wait(_TURN_SECONDS)
        return False

    def _check_for_stop(self, label: str, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise _Stopped
