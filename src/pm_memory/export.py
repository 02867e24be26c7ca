"""Exports: the whole log for `pm import`, or the current memories for reading."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pm_memory import git
from pm_memory.base.files import write_atomic
from pm_memory.base.project import find_project
from pm_memory.errors import invalid
from pm_memory.freshness.check import annotate
from pm_memory.memories import listings, render
from pm_memory.memory_types import TYPES
from pm_memory.store import folder, oplog
from pm_memory.store.workspace import Workspace


def json_lines(ws: Workspace, *, with_global: bool = False) -> Iterator[str]:
    stores = ws.stores() if with_global else [ws.store]
    return (f"{text}\n" for db in stores for text in oplog.as_json_texts(db))


def markdown(ws: Workspace, *, with_global: bool = False) -> Iterator[str]:
    records = [r for r in listings.everything(ws) if with_global or r.visibility != "global"]
    records = annotate(ws, records)
    yield "# Project memory\n"
    for type in TYPES:
        own = [record for record in records if record.type == type]
        if own:
            yield f"\n## {type.replace('_', ' ').capitalize()}\n"
            yield from (f"\n{render.whole(record)}\n" for record in own)


def keep_out_of_git(ws: Workspace, output: Path, *, with_global: bool) -> bool:
    """Make git ignore the file for an export that has personal memories. False if it need not."""
    is_personal = with_global or ws.store.value("SELECT 1 FROM ops WHERE visibility != 'team'")
    target = output.resolve()
    project = find_project(next(parent for parent in target.parents if parent.is_dir()))
    if ws.caller.team_only or not is_personal or project.git_dir is None or target.is_dir():
        return False
    name = target.relative_to(project.root).as_posix()
    if target.is_relative_to(project.git_dir) or git.Repo(project).ignored([name]):
        return False
    if not git.Repo(project).tracked([name]):
        folder.exclude_from_git(project, ["/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name)])
    if not git.Repo(project).ignored([name]):
        raise invalid(
            "git would commit that file, and this export has private memories. Name a file "
            "outside the repository, or use `--format markdown --share team`."
        )
    return True


def save(ws: Workspace, lines: Iterable[str], output: Path) -> int:
    """Write a file whole or not at all, for its owner alone. Returns its size."""
    if output.exists() and not output.is_file():  # renaming would replace a device or a pipe
        raise invalid("`--output` must name a regular file. Leave it out for standard output.")
    target = output.resolve()
    if target in {ws.project.mirror.resolve(), *(db.path.resolve() for db in ws.stores())}:
        raise invalid("`--output` names one of the store's own files. Choose another.")
    data = "".join(lines).encode()
    write_atomic(target, data, 0o600)
    return len(data)
