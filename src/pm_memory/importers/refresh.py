"""Bringing imported rules and decision records up to date with their files, for `pm doctor`."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from pm_memory import git
from pm_memory.base.faults import Check
from pm_memory.errors import PmError
from pm_memory.freshness import branches
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.freshness.history import History
from pm_memory.importers import discover, ledger
from pm_memory.importers.bulk import Report
from pm_memory.importers.run import import_path
from pm_memory.model import Record, counted, source_path
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace


def check(ws: Workspace) -> Iterator[Check]:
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


def repair(ws: Workspace) -> Iterator[str]:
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
