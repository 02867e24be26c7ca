"""Memories by list rather than by search: all of them, open work, commands, the last summary."""

import re
import sqlite3
import time
from contextlib import suppress
from itertools import product
from typing import cast

from pm_memory import git
from pm_memory.freshness.check import annotate
from pm_memory.git import refs
from pm_memory.memories import render
from pm_memory.memory_types import COMMAND, TYPES, of_nature
from pm_memory.model import MAX_TITLE, Content, Json, Record, normalise, parse_type
from pm_memory.store import memories
from pm_memory.store.db import LIST, listed
from pm_memory.store.local import local
from pm_memory.store.log import timestamp
from pm_memory.store.workspace import Workspace

_NAME = f"coalesce({', '.join(map(memories.field, ('command', 'title', 'summary')))})"
_COMMANDS = f"{memories.ACTIVE} AND m.type = '{COMMAND.name}'"
_EVERYDAY_TASKS = ("test", "build", "lint", "check", "typecheck", "format", "dev", "start")


def everything(
    ws: Workspace, types: list[str] | None = None, *, history: bool = False
) -> list[Record]:
    """Newest first, without freshness."""
    where = f"m.type IN {LIST}" if history else f"m.type IN {LIST} AND {memories.CURRENT}"
    wanted = listed(map(parse_type, types or TYPES))
    records = [r for db in ws.stores() for r in memories.select(db, f"WHERE {where}", wanted)]
    return sorted(records, key=lambda record: (record.updated_at, record.id), reverse=True)


def with_title(ws: Workspace, shown: str) -> Record | None:
    """The current memory that a pack names so, with or without the quotes and notes around it."""
    shown = " ".join(shown[: 2 * MAX_TITLE].split()).removeprefix("- ")
    shown = shown.encode(errors="replace").decode()
    # SQLite folds the case of ASCII letters only.
    word = re.search(r"[A-Za-z0-9]+", render.unquoted(shown).partition(" [")[0])
    clause = f"WHERE {memories.ACTIVE} AND {memories.IS_MEMORY} AND instr(lower({_NAME}), lower(?))"
    found = [r for db in ws.stores() for r in memories.select(db, clause, word[0] if word else "")]
    without_notes = [shown[: note.start()] for note in re.finditer(r" \[", shown)]
    for wanted in map(normalise, [shown, *reversed(without_notes)]):
        for record in found:
            names = (render.name(record), record.title, record.content.get("command", record.title))
            if any(wanted in (name, f'"{name}"') for name in map(normalise, names)):
                return record
    return None


def open_work(ws: Workspace, limit: int) -> list[Record]:
    types = reversed(of_nature("work"))  # questions come before todos
    found = [r for type in types for db in ws.stores() for r in memories.of_type(db, type, limit)]
    return annotate(ws, found[:limit])


def commands(ws: Workspace, limit: int) -> dict[str, list[Record]]:
    """Commands that pass (observed before claimed), that last failed, and that nobody has run."""
    # Imported commands are all equally new, so those that a newcomer needs come first.
    command, folder = memories.field("command"), f"coalesce({memories.field('folder')}, '')"
    depth = f"({folder} != '') + length({folder}) - length(replace({folder}, '/', ''))"
    is_everyday = " OR ".join(f"{command} LIKE '% {task}%'" for task in _EVERYDAY_TASKS)
    by_need = f"{depth}, ({is_everyday}) DESC, length({command}), {folder}, {command}"
    exit_code = memories.field("exitCode")
    selections = {
        "results": "m.weight > 0 ORDER BY m.weight DESC, m.updated_at DESC",
        "failing": f"m.weight = 0 AND {exit_code} != 0 ORDER BY m.updated_at DESC",
        "unverified": f"m.weight = 0 AND {exit_code} IS NULL ORDER BY {by_need}",
    }
    failed = failed_here(ws)
    failed_ids = {record.id for record in failed}
    groups = {}
    for name, selection in selections.items():
        clause = f"WHERE {_COMMANDS} AND {selection}, m.id LIMIT ?"
        found = [record for db in ws.stores() for record in memories.select(db, clause, limit)]
        found = [record for record in found if record.id not in failed_ids]
        if name == "failing":
            found = [*failed, *found]
        groups[name] = sorted(annotate(ws, found[:limit]), key=lambda record: record.is_stale)
    return groups


def count_commands(ws: Workspace) -> int:
    return sum(db.value(f"SELECT count(*) FROM memories m WHERE {_COMMANDS}") for db in ws.stores())


def runs(ws: Workspace, record: Record) -> Json:
    """How often hooks saw a command pass in this clone, and when and where it last did."""
    with suppress(sqlite3.Error, OSError):
        query = 'SELECT count, at, "commit" FROM runs WHERE id = ?'
        row = local(ws).execute(query, (record.id,)).fetchone()
        if row:
            return {"runs": dict(zip(("count", "lastAt", "commit"), row, strict=True))}
    return {}


def note_failure(ws: Workspace, record: Record, exit_code: int) -> None:
    """Red and green is everyday work, so a failure stays in `local.db`, out of the log."""
    with suppress(sqlite3.Error, OSError):
        row = (git.worktree_name(ws.project), record.id, exit_code, timestamp())
        local(ws).execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?)", row)


def note_pass(ws: Workspace, record: Record) -> None:
    with suppress(sqlite3.Error, OSError):
        row = (git.worktree_name(ws.project), record.id)
        local(ws).execute("DELETE FROM failures WHERE worktree = ? AND id = ?", row)


def failed_here(ws: Workspace) -> list[Record]:
    """The commands, newest failure first, each with the exit code that it had here."""
    failed = []
    with suppress(sqlite3.Error, OSError):
        query = "SELECT id, exit_code, at FROM failures WHERE worktree = ? ORDER BY at DESC"
        rows = local(ws).execute(query, (git.worktree_name(ws.project),)).fetchall()
        for id, exit_code, at in rows:
            record = memories.get(ws.store, id)
            if record and record.status == "current":
                content = {**record.content, "exitCode": exit_code, "failedHereAt": at}
                failed.append(record._replace(content=cast(Content, content)))
    return failed


KEPT_DAYS = 14
_CONSIDERED = 20
_OF_SCRIPTED_RUNS = (
    "SELECT subject FROM activity WHERE what = 'summarised as' "
    "AND session IN (SELECT session FROM activity WHERE what = 'scripted')"
)
_CREATED = "branch: Created from"


def last_summary(ws: Workspace, session: str = "", *, for_a_script: bool = False) -> Record | None:
    """The newest, or that of `session` if it has one: it may be running beside another.

    A scripted run's does not take the place of a person's, except for another such run.
    """
    branch = git.head(ws.project).branch
    since = timestamp(time.time() - KEPT_DAYS * 86400)
    summaries = memories.summaries(ws.store, "branch", branch, since, _CONSIDERED)
    here = [record for record in summaries if _was_done_here(ws, record)]
    if len(here) > 1 and not for_a_script:
        scripted = set(local(ws).column(_OF_SCRIPTED_RUNS))
        here.sort(key=lambda record: record.id in scripted)
    own = [record for record in here if session and record.source.get("session") == session]
    return next(iter(own or here), None) or _brought_along(ws, branch, since)


def _brought_along(ws: Workspace, branch: str | None, since: str) -> Record | None:
    """The summary of work that was still uncommitted when `git checkout -b` made this branch."""
    moves = refs.branch_reflog(ws.project, branch) if branch else []
    if not moves or not moves[0].message.startswith(_CREATED):
        return None
    start, created_by = moves[0].commit, timestamp(moves[0].time + 1)  # git keeps whole seconds
    earlier = memories.summaries(ws.store, "commit", start, since, _CONSIDERED)
    record = next((r for r in earlier if r.updated_at < created_by and _was_done_here(ws, r)), None)
    repo, files = git.Repo(ws.project), record.files if record else []
    with suppress(git.GitError):
        if files and (repo.changed(start, under=files) or repo.untracked(files)):
            return record
    return None


def is_over(ws: Workspace, branch: str) -> bool:
    """Whether a branch other than the main one has been merged or deleted."""
    if branch in refs.trunk_names(ws.project):
        return False
    return not refs.tips(ws.project, branch) or is_merged(ws, branch)


def is_merged(ws: Workspace, branch: str | None = None) -> bool:
    """Whether a branch, or this one, has commits whose changes the main branch now has."""
    project, branch = ws.project, branch or git.head(ws.project).branch
    if not project.common_dir or not branch:
        return False
    trunks = refs.trunk_names(project)
    # A branch without commits is "merged" from the start. Only its reflog tells it apart.
    moves = [move.message for move in refs.branch_reflog(project, branch)]
    is_untouched = len(moves) == 1 and _CREATED in moves[0] and "origin/" not in moves[0]
    if branch in trunks or is_untouched:
        return False
    tips = {tip for name in trunks for tip in refs.tips(project, name)}
    repo = git.Repo(project)
    with suppress(git.GitError):
        # After a squash or a rebase the commits are others, so the files are compared.
        for tip, head in product(tips, refs.tips(project, branch)[:1]):
            ours = set(repo.changed(f"{tip}...{head}"))
            if not ours or ours.isdisjoint(repo.changed(tip, head)):
                return True
    return False


def _was_done_here(ws: Workspace, record: Record) -> bool:
    # A teammate's shared summary may name the same branch.
    if record.visibility == "team" and record.source.get("author") != git.author(ws.project.root):
        return False
    if "worktree" in record.source:
        return bool(record.source["worktree"] == git.worktree_name(ws.project))
    # git checks a branch out in one worktree at a time.
    return "branch" in record.source or ws.project.root == ws.project.main
