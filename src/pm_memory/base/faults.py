"""What is wrong with a project. A hook never shows a failure, but leaves a note of it."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pm_memory.base.project import Project

_REPORTED = "\nreported"
_DAY = 86400  # a fault that was reported and has not recurred for this long is over


class Check(NamedTuple):
    """One line of `pm doctor`'s report."""

    name: str
    ok: bool
    detail: str
    fix: str = ""


def _path(project: Project) -> Path:
    return project.private_dir / "hook-fault.txt"


def _read(project: Project) -> str:
    try:
        text = _path(project).read_text("utf-8", "replace")
        is_old = _path(project).stat().st_mtime < time.time() - _DAY
    except OSError:
        return ""
    return "" if is_old and text.endswith(_REPORTED) else text


def _write(project: Project, text: str) -> None:
    with suppress(OSError):
        _path(project).parent.mkdir(parents=True, exist_ok=True)
        _path(project).write_text(text, "utf-8")


def last(project: Project) -> str:
    return _read(project).removesuffix(_REPORTED)


def note(project: Project, fault: str) -> None:
    # One that has recurred keeps its mark, and is not reported a second time.
    _write(project, _read(project) if last(project) == fault else fault)


def report_once(project: Project) -> str | None:
    """The noted fault, unless it has been reported already."""
    text = _read(project)
    if not text or text.endswith(_REPORTED):
        return None
    _write(project, text + _REPORTED)
    return text


def clear(project: Project) -> None:
    with suppress(OSError):
        _path(project).unlink()
