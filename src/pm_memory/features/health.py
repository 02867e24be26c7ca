"""The state of a project's memory: figures for `pm status`, and checks for `pm doctor`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from pm_memory import __version__
from pm_memory.base import config, faults, git
from pm_memory.base.check import Check
from pm_memory.base.memory import Json
from pm_memory.core.documents import index as documents
from pm_memory.core.ranking import loader, model_files
from pm_memory.core.search import indexing
from pm_memory.errors import PmError
from pm_memory.store import db as database
from pm_memory.store import memories, mirror, state
from pm_memory.store.db import Database, coded_errors
from pm_memory.store.recovery import replace_damaged, unread_lines
from pm_memory.store.workspace import Workspace, global_store_path

_FIX = "Run `pm doctor --fix`."


def status(ws: Workspace) -> Json:
    model = model_files.configured(ws.settings)
    ready = model is not None and model_files.is_ready(model)
    counts: dict[str, int] = {}
    for db in ws.stores():
        for type, count in memories.counts(db).items():
            counts[type] = counts.get(type, 0) + count
    return {
        "version": __version__,
        "memories": sum(counts.values()),
        "counts": counts,
        **documents.status(ws),
        "operations": ws.store.value("SELECT count(*) FROM ops"),
        "conflicts": ws.store.value("SELECT count(*) FROM items WHERE contested")
        + ws.store.value(
            "SELECT count(*) FROM memories WHERE rivals != '[]' AND status = 'current'"
        ),
        "mode": "hybrid" if ready else "lexical",
        "model": {"name": model.name if model else None, "ready": ready},
        "embeddingBacklog": indexing.backlog(ws, model.identity) if model and ready else None,
        "lastSync": ws.store.meta("last_sync"),
    }


def check(ws: Workspace) -> Iterator[Check]:
    yield _store_check("store", ws, "team")
    if global_store_path().exists():
        yield _store_check("global store", ws, "global")
    yield _mirror_check(ws)
    if ws.project.git_dir:
        yield _git_check(ws)
    damaged = _damaged_caches(ws)
    yield Check(
        "caches", not damaged, f"damaged: {', '.join(damaged)}" if damaged else "sound", _FIX
    )
    problems = ws.settings.problems
    where = f"Edit {config.team_file(ws.project)} or your personal settings."
    yield Check("settings", not problems, "; ".join(problems) or "valid", where)
    yield _model_check(ws)
    fault = faults.last(ws.project)
    yield Check("hook runs", not fault, fault or "no faults", f"Mend the cause. {_FIX}")


def repair(ws: Workspace, *, progress: bool) -> Iterator[str]:
    """Mend what can be mended, saying what was done."""
    stores = [("team", ws.store_path, ws.project.mirror)]
    if (path := global_store_path()).exists():
        stores.append(("global", path, path.with_name("log.jsonl")))
    for visibility, path, copy in stores:
        fault = _store_fault(ws, visibility)
        if fault and fault.code == "STORE_DAMAGED":
            ws.close()
            kept = replace_damaged(path, copy, ws.wait)
            yield f"Rebuilt {path.name} from the copy of the log. The damaged file is {kept}."
        elif not fault:
            with (db := ws.store_for(visibility)).transaction():
                state.rebuild(db)
                mirror.rewrite(db)
    for name in _damaged_caches(ws):
        ws.close()
        database.remove(ws.project.store_dir / name)
        yield f"Removed the damaged cache {name}."
    faults.clear(ws.project)
    model = model_files.configured(ws.settings)
    if model and not model_files.is_ready(model, thorough=True):
        try:
            model_files.fetch(model, progress)
            yield f"Fetched {model.name}."
        except PmError as error:
            yield str(error)


def _store_check(name: str, ws: Workspace, visibility: str) -> Check:
    if fault := _store_fault(ws, visibility):
        return Check(name, False, str(fault), "")
    count = sum(memories.counts(ws.store_for(visibility)).values())
    return Check(name, True, f"sound; current memories: {count}", "")


def _git_check(ws: Workspace) -> Check:
    try:
        git.require_working(ws.project)
    except git.GitError as error:
        effect = "Until then pm cannot follow moved code or branches, and imports are private."
        return Check("git", False, str(error), effect)
    return Check("git", True, "reads this repository")


def _mirror_check(ws: Workspace) -> Check:
    name = "copy of the log"
    if (kept := unread_lines(ws.store_path)).exists():
        advice = f"Read them in {kept}, save again what is missing, then delete that file."
        return Check(name, False, "a restore could not read some of its lines", advice)
    damaged = mirror.damage(ws.project.mirror)
    return Check(name, not damaged, f"damaged lines: {len(damaged)}" if damaged else "sound", _FIX)


def _store_fault(ws: Workspace, visibility: str) -> PmError | None:
    try:
        with coded_errors():
            db = ws.store_for(visibility)
            if not _is_sound(db):
                return PmError("STORE_DAMAGED", f"SQLite's integrity check failed. {_FIX}")
            db.execute("INSERT INTO entries_fts (entries_fts, rank) VALUES ('integrity-check', 1)")
            memories.counts(db)
    except PmError as error:
        return error
    return None


def _is_sound(db: Database) -> bool:
    return bool(db.value("PRAGMA integrity_check(1)") == "ok")


def _damaged_caches(ws: Workspace) -> list[str]:
    damaged = []
    for path in sorted(set(ws.project.store_dir.glob("*.db")) - {ws.store_path}):
        try:
            with closing(database.connect(path, ws.wait)) as db:
                damaged += [] if _is_sound(db) else [path.name]
        except sqlite3.DatabaseError as error:
            damaged += [path.name] if database.is_damage(error) else []
    return damaged


def _model_check(ws: Workspace) -> Check:
    if not (model := model_files.configured(ws.settings)):
        return Check("model", True, "switched off: search is by keyword", "")
    if not model.folder.exists() and not model.is_local:
        return Check(
            "model", True, "not downloaded: search is by keyword until `pm doctor --fix`", ""
        )
    if not model_files.is_ready(model, thorough=True):
        return Check("model", False, f"{model.name} is incomplete or damaged", _FIX)
    reason = loader.load(ws).reason
    return Check("model", not reason, reason or f"{model.name} loads", "")
