"""On Linux, the kernel's word that a large tree is untouched, which spares a stat of each file."""

import os
import sys
import time
import weakref
from collections.abc import Iterable

# Writes, attributes, moves, creations and deletions: see inotify(7).
_EVENTS = 0x002 | 0x004 | 0x040 | 0x080 | 0x100 | 0x200 | 0x400 | 0x800
# Network and container mounts can change with no event, so silence is believed only this long.
_TRUSTED_SECONDS = 5.0
_MAX_FOLDERS = 4000  # watches come from a quota that the user's editor needs too


class Watch:
    def __init__(self) -> None:
        self._descriptor, self._until = -1, 0.0
        if sys.platform == "linux":
            import ctypes

            self._libc = ctypes.CDLL(None)
            self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            if self._descriptor >= 0:
                weakref.finalize(self, os.close, self._descriptor)

    def start(self, folders: Iterable[str]) -> None:
        """Call before looking at the files, so that no change falls between the two."""
        wanted = [os.fsencode(folder) for folder in folders if os.path.isdir(folder)]
        self._until = 0.0
        if self._descriptor < 0 or len(wanted) > _MAX_FOLDERS:
            return
        self._drain()
        if all(self._libc.inotify_add_watch(self._descriptor, f, _EVENTS) >= 0 for f in wanted):
            self._until = time.monotonic() + _TRUSTED_SECONDS

    def stop(self) -> None:
        self._until = 0.0

    def is_quiet(self) -> bool:
        """Whether nothing has happened in the folders since `start`."""
        if time.monotonic() >= self._until or self._drain():
            self.stop()
        return bool(self._until)

    def _drain(self) -> bool:
        heard = False
        try:
            while os.read(self._descriptor, 65536):
                heard = True
        except BlockingIOError:
            pass
        return heard
