"""The addresses that a person has synced with by hand. Automatic sync goes nowhere else.

A remote's name, such as `origin`, can come to mean another project's repository.
"""

from pathlib import Path

from pm_memory.base.files import write_atomic
from pm_memory.base.project import Project
from pm_memory.errors import PmError
from pm_memory.model import digest
from pm_memory.store.workspace import Workspace
from pm_memory.sync.remote import Remote


def record(project: Project, remote: Remote) -> None:
    approved = _read(project)
    if not approved.issuperset(_digests(remote)):
        lines = sorted(approved | _digests(remote))
        write_atomic(_file(project), "\n".join([*lines, ""]).encode(), 0o600)


def require(ws: Workspace, remote: Remote) -> None:
    if not _read(ws.project).issuperset(_digests(remote)):
        raise PmError(
            "SYNC_NOT_APPROVED",
            f"{remote.label} now means an address that you have not synced with by hand, so "
            "nothing was sent or received. If this project's memory belongs there, run `pm sync`.",
        )


def _digests(remote: Remote) -> set[str]:
    return {digest(each.address) for each in (remote, *remote.sources)}


def _read(project: Project) -> set[str]:
    try:
        return set(_file(project).read_text("ascii", "replace").split())
    except FileNotFoundError:
        return set()


def _file(project: Project) -> Path:
    return project.private_dir / "synced-by-hand"
