"""One sync, from the address that was asked for to the report."""

import os
import random
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from pm_memory import git
from pm_memory.base import config, faults
from pm_memory.base.project import Project, find_project
from pm_memory.errors import PmError, describe_fault, invalid
from pm_memory.git.remote import Raced, RemoteError
from pm_memory.memories import conflicts, team
from pm_memory.model import digest
from pm_memory.store import purge
from pm_memory.store.db import coded_errors, file_lock
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import require_writable
from pm_memory.sync.auto import FAILED, clear_fault
from pm_memory.sync.remotes import GIT_ADVICE, locate
from pm_memory.sync.segments import Remote, Segment, failed
from pm_memory.sync.transfer import Holdings, Progress, Report, Transfer

_ATTEMPTS = 12
_APPROVED = "synced-by-hand"  # a file of this clone's


class Options(NamedTuple):
    dry_run: bool = False
    repair: bool = False  # read every segment again, and remove the damaged ones
    wait: float = 120  # seconds, for another sync in this clone
    announce: Callable[[str], None] | None = None  # told what a first sync is about to send
    progress: Progress | None = None
    compact: bool = False  # merge the remote's small segments
    automatic: bool = False  # nobody asked for it, so it goes only where a person has synced
    branch: str | None = None  # a new value for the setting `sync.branch`


def sync(ws: Workspace, address: str | None = None, options: Options | None = None) -> Report:
    """Sync with a remote: by default the one last used, else git's `origin`."""
    options = options or Options()
    require_writable(ws)
    ws.project.require_git_folder()
    if options.dry_run and options.repair:
        raise invalid("a repair cannot be a dry run. A plain dry run names the damaged segments.")
    if options.dry_run and options.compact:
        raise invalid("compaction cannot be a dry run. Leave out one of the two.")
    remote, setting = locate(ws, address, options.branch)
    with file_lock(ws.project.sync_lock, options.wait) as is_ours:
        if not is_ours:
            raise PmError("SYNC_BUSY", "another sync is running here. Try again shortly.")
        # A remote's name, such as `origin`, can come to mean another project's repository.
        if options.automatic and _unapproved(ws.project, remote):
            raise PmError(
                "SYNC_NOT_APPROVED",
                f"{remote.label} now means an address that you have not synced with by hand, so "
                "nothing was sent or received. If this project's memory belongs there, run "
                "`pm sync`.",
            )
        report = Report(remote.label, remote.kind, options.dry_run)
        report.first = Holdings(ws.store, remote.identity).first
        _exchange(ws, remote, options, report)
        if not options.dry_run and not options.automatic:
            _remember(ws, remote, {"sync.remote": setting, "sync.branch": options.branch})
        if not options.dry_run:
            report.incoming = team.weigh_arrivals(ws.store)
    if report.leak:
        report.warn(report.leak)
    with suppress(git.GitError):  # it is only advice, and the sync is done
        is_new_folder = report.first and setting.startswith("./")
        if is_new_folder and git.Repo(ws.project).ignored([f"{setting}/{Segment.of([]).name}"]):
            report.warn(
                f"Git ignores segments in {setting}, so no commit will carry them. "
                "To share through git, choose another folder, such as ./team-memory."
            )
    report.conflicts = conflicts.count(ws.store)
    return report


def _exchange(ws: Workspace, remote: Remote, options: Options, report: Report) -> None:
    transfer = Transfer(ws, remote, report, options.progress)
    sources = [Transfer(ws, source, report, options.progress) for source in remote.sources]
    try:
        if options.dry_run:
            _retrying(remote, lambda: transfer.preview(sources))
            return
        for source in sources:
            _retrying(source.remote, source.receive_only)
        transfer.announce = options.announce if report.first else None
        _retrying(remote, lambda: transfer.run(repair=options.repair))
        if options.compact:
            _retrying(remote, transfer.compact)
    finally:
        met_purged_text = any(each.met_purged_text for each in (transfer, *sources))
        purge.finish_sync(ws.store, ws.project, met_purged_text=met_purged_text)
        purge.remove_erased_text(ws.store, ws.project)


def _retrying(remote: Remote, attempt: Callable[[], None]) -> None:
    for number in range(1, _ATTEMPTS + 1):
        try:
            attempt()
            return
        except RemoteError as error:
            advice = "Run `pm sync` again." if error.is_local else GIT_ADVICE
            raise failed(remote.label, error.words, advice) from None
        except Raced as race:
            if number == _ATTEMPTS:
                raise failed(remote.label, str(race), "Nothing was lost. Try again.") from None
            time.sleep(random.uniform(0, min(0.05 * 2**number, 1.5)))


def _remember(ws: Workspace, remote: Remote, settings: dict[str, str | None]) -> None:
    """What a person has synced with is approved, and is the default from now on."""
    with (ws.project.private_dir / _APPROVED).open("a", encoding="ascii") as file:
        file.writelines(f"{line}\n" for line in _unapproved(ws.project, remote))
    for name, value in settings.items():
        if value is not None and value != ws.settings.get(name):
            config.set_personal(ws.project, name, value)


def _unapproved(project: Project, remote: Remote) -> set[str]:
    """The digests of those of its addresses with which nobody has synced by hand."""
    digests = {digest(each.address) for each in (remote, *remote.sources)}
    with suppress(FileNotFoundError):
        digests -= set((project.private_dir / _APPROVED).read_text("ascii", "replace").split())
    return digests


def in_background() -> None:
    """An automatic sync's own process. It has no terminal, so the next hook reports a failure."""
    if hasattr(os, "nice"):
        os.nice(5)
    project = find_project()
    try:
        with coded_errors(), Workspace.open(source="hook") as ws:
            # It waits its turn: a sync under way may have missed the save that started this one.
            report = sync(ws, options=Options(automatic=True))
    except PmError as error:
        if error.code != "SYNC_BUSY":
            faults.note(project, f"{FAILED}{error}")
    except Exception as error:
        faults.note(project, f"{FAILED}INTERNAL_ERROR: {describe_fault(error)}. Run `pm sync`.")
    else:
        if report.leak:
            faults.note(project, report.leak)
        elif report.damaged:
            faults.note(project, f"{FAILED}The remote has damaged segments. Run `pm sync`.")
        else:
            clear_fault(ws)
