"""Times are stored in UTC, and shown in this machine's time zone."""

from datetime import datetime


def local_time(at: str) -> str:
    """To the minute, as in 2026-01-31 09:30."""
    try:
        return datetime.fromisoformat(at).astimezone().isoformat(" ")[:16]
    except (ValueError, OverflowError, OSError):  # another program wrote it
        return at[:16].replace("T", " ")


def local_date(at: str) -> str:
    return local_time(at)[:10]
