"""Keeping glibc's heap small in a process that stays open. Elsewhere these do nothing."""

import sys

_M_ARENA_MAX = -8


def share_among_threads() -> None:
    """Each thread would get a heap of its own, which in a server wastes 20 MB."""
    _call("mallopt", _M_ARENA_MAX, 1)


def return_free_pages() -> None:
    _call("malloc_trim", 0)


def _call(name: str, *args: int) -> None:
    if sys.platform != "linux":
        return
    import ctypes

    function = getattr(ctypes.CDLL(None), name, None)  # other C libraries may lack it
    if function:
        function(*args)
