"""`pm import` of a file, a folder or all that can be discovered, and `pm doctor`'s repair."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pm_memory import git
from pm_memory.base.faults import Check
from pm_memory.capture import inbox
from pm_memory.errors import PmError, invalid
from pm_memory.freshness import branches
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.freshness.history import History
from pm_memory.importers import discover, ledger, sources
from pm_memory.importers.entries import Report, Source, check_readable
from pm_memory.importers.reconcile import import_sources
from pm_memory.importers.records import Progress, import_records
from pm_memory.model import Record, counted, parse_choice, source_path
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace
from pm_memory.text import adr


def import_path(
    ws: Workspace,
    path: Path,
    *,
    format: str | None = None,
    dry_run: bool = False,
    progress: Progress = lambda label, done, total: None,
) -> Report:
    format = format and parse_choice("as", format, sources.FORMATS)
    located = sources.locate(ws.project, path)
    ws = _from_root(ws)
    with ledger.running(ws.store, str(located.file), dry_run=dry_run) as report:
        report.path = located.path
        if located.file.is_dir():
            import_sources(ws, _in_folder(ws, located.file, format, report), report)
            return report
        check_readable(located.file)
        format = format or sources.format_of(located)
        if not format:
            raise invalid(
                f"{safe_repr(located.path)} has no `Decision` section as an ADR does, and is no "
                "rules file by its name. To take each of its paragraphs, add `--as rules`."
            )
        if format == "records":
            source = {"kind": "import", "path": located.path, "origin": located.origin}
            private = sources.is_personal(ws.project, located)
            import_records(ws, located.file, source, report, progress, private=private)
        else:
            import_sources(ws, [sources.load(ws.project, located, format)], report)
        if not (report.counts.total() or report.problems):
            report.warn(0, sources.NO_DECISION if format == "adr" else "it holds nothing to import")
    return report


def import_discovered(
    ws: Workspace,
    *,
    kinds: Sequence[str] = discover.KINDS,
    dry_run: bool = False,
    with_transcripts: bool = False,
) -> Report:
    """Import the files that are found, and offer what history teaches in the inbox."""
    kinds = [parse_choice("only", kind, discover.KINDS) for kind in kinds]
    ws = _from_root(ws)
    with ledger.running(ws.store, "--discover", dry_run=dry_run) as report:
        import_sources(ws, discover.find(ws.project, report, kinds), report)
        if not inbox.is_enabled(ws):
            return report
        found = discover.past_statements(ws) if with_transcripts else []
        try:
            found += discover.past_lessons(ws.project) if "history" in kinds else []
        except git.GitError as error:
            report.path = "git history"
            report.warn(0, f"skipped: {error.message}")
        report.candidates = inbox.not_offered_yet(ws, found)
        if report.candidates and not dry_run:
            inbox.offer(ws, report.candidates)
            ledger.note(ws.store, report.run, candidates=[each.id for each in report.candidates])
    return report


def _from_root(ws: Workspace) -> Workspace:
    """The paths inside a file mean the same wherever the command is run."""
    return ws.lent_to(ws.caller, ws.project.root)


def _in_folder(ws: Workspace, folder: Path, format: str | None, report: Report) -> list[Source]:
    """From its own files, and the ADRs that each have a folder in it."""
    nested = (file for file in folder.glob("*/*") if sources.is_document(file.name))
    adrs = [file for file in nested if Path(adr.filed_as(file.as_posix())).parent == folder]
    found = []
    for file in sorted(filter(Path.is_file, [*folder.iterdir(), *adrs])):
        report.path = file.relative_to(folder).as_posix()
        try:
            located = sources.locate(ws.project, file)
            kind = format if format and sources.is_prose(file.name) else sources.format_of(located)
            if kind and kind != "records":
                found.append(sources.load(ws.project, located, kind))
            if not kind or (kind == "adr" and not found[-1].entries):
                report.warn(0, f"skipped: {sources.NO_DECISION}")
            elif kind == "records" and sources.is_document(file.name):
                report.warn(0, f"skipped: {sources.UNREAD_FORMAT}")
        except PmError as error:
            report.refuse(0, error)
    if not found and not report.problems:
        raise invalid("that folder holds no ADRs, rules or build files. Name a file instead.")
    return found


def check_imports(ws: Workspace) -> Iterator[Check]:
    """Rules that are behind their files are flagged as stale, so this is advice and no failure."""
    behind = _behind(ws)
    if behind:
        files = ", ".join(sorted({record.source["path"] for record in behind})[:3])
        detail = f"{counted(len(behind), 'memory')} no longer in {files}: run `pm doctor --fix`"
        yield Check("imported rules", True, detail)
    with suppress(PmError, sqlite3.Error):  # the check of the store reports those
        new = new_adrs(ws)
        if new:
            detail = f"{', '.join(new[:3])}: run `pm import --discover --only adrs`"
            yield Check("new ADRs", True, detail)


def new_adrs(ws: Workspace) -> list[str]:
    """The decision records that have not been imported, in a project that has imported others."""
    known = ledger.imported(ws.store)
    if not any(row.format == "adr" and not row.place[0] for row in known):
        return []
    found = discover.find(ws.project, Report(), ["adrs"], {row.place for row in known})
    return [source.path for source in found if source.entries]


def repair_imports(ws: Workspace) -> Iterator[str]:
    """Import again each file that has dropped or reworded a rule, saying what was done."""
    history = History(ws)
    formats = {
        branches.present_name(history, record.source["path"]): record.source["format"]
        for record in _behind(ws)
    }
    for path, format in sorted(formats.items()):
        try:
            git.require_working(ws.project)  # else every rule would come back as private
            counts = import_path(ws, ws.project.root / path, format=format).counts
        except PmError as error:
            yield f"Could not import {path} again: {error.message}"
            continue
        outcomes = ("created", "updated", "retired")
        done = [f"{counts[name]} {name}" for name in outcomes if counts[name]]
        if done:
            yield f"Imported {path} again: {', '.join(done)}."
        if counts["retired"] and not counts["created"]:
            yield "If those rules have moved to another file, run `pm import --discover`."


def _behind(ws: Workspace) -> list[Record]:
    try:
        records = memories.select(ws.store, f"WHERE {memories.CURRENT} AND instr(m.data, 'import')")
    except (PmError, sqlite3.Error):
        return []  # the check of the store reports that
    checker = FreshnessChecker(ws)
    rules = [record for record in records if source_path(record.source)]
    return list(filter(checker.is_behind_its_file, rules))
