"""Giving memory back when a process that is left running has had no work for a while."""

import gc
import sys
import threading
import time
from collections.abc import Callable

IDLE_SECONDS = 120.0
_M_ARENA_MAX = -8


class IdleTimer:
    """Calls `action` on a thread of its own, once `touch` has not been called for a while."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action
        self._lock = threading.Lock()
        self._deadline = 0.0
        self._is_running = False

    def touch(self) -> None:
        with self._lock:
            self._deadline = time.monotonic() + IDLE_SECONDS
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="pm-idle", daemon=True).start()

    def _run(self) -> None:
        while True:
            time.sleep(max(self._deadline - time.monotonic(), 0))
            with self._lock:
                if time.monotonic() >= self._deadline:
                    self._is_running = False
                    break
        self._action()
        return_free_memory()


def return_free_memory() -> None:
    gc.collect()
    _call_glibc("malloc_trim", 0)


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, which in a server wastes 20 MB."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def _call_glibc(name: str, *args: int) -> None:
    if sys.platform != "linux":
        return
    import ctypes

    function = getattr(ctypes.CDLL(None), name, None)  # other C libraries may lack it
    if function:
        function(*args)
