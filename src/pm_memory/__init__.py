"""Project memory for coding agents. The names in `__all__` are the whole Python API."""

__version__ = "0.2.0"
__all__ = ["Context", "Entry", "Memory", "PmError", "Saved"]

# Every hook imports this file, so the API loads only when it is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from pm_memory.api import Context, Entry, Memory, Saved
    from pm_memory.errors import PmError


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pm_memory import api

    return getattr(api, name)
