"""History and diffs, for commands and tools. No hook comes here, so GitPython reads them.

Its `Commit` and `Diff` objects refuse a repository with SHA-256 ids, so pm uses its commands.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.project import Project
from pm_memory.git import refs, runner
from pm_memory.git.repo import COMMIT_FORMAT, Commit, parse_commits, require_working


class Difference(NamedTuple):
    """A name is None where there is no such file. A blob is empty where git holds none."""

    old: str | None
    new: str | None
    old_blob: str = ""
    new_blob: str = ""


def log(project: Project, limit: int) -> list[Commit]:
    """The checked-out history without its merges, newest first."""
    return _commits(project, "HEAD", "--", max_count=limit, no_merges=True)


def get(project: Project, id: str) -> Commit:
    return _commits(project, id, "--", max_count=1)[0]


def files_of(project: Project, ids: Sequence[str]) -> dict[str, list[str]]:
    """The files that each commit changed."""
    files: dict[str, list[str]] = {id: [] for id in ids}
    options = {"format": "%H", "name_only": True, "no_renames": True, "z": True}
    listing = _run(project, "show", *ids, no_show_signature=True, **options) if ids else ""
    current: list[str] = []
    for name in filter(None, listing.replace("\0\n", "\0").split("\0")):
        if name in files:
            current = files[name]
        else:
            current.append(name)
    return files


def changed_lines(project: Project, id: str, path: str) -> str:
    """What a commit added to one file and took out of it, with the heading of each hunk."""
    patch = _run(project, "show", id, "--", path, format="", unified=0, no_ext_diff=True)
    return patch.partition("\n@@")[2]


def differences(project: Project, *ends: str, staged: bool = False) -> list[Difference]:
    """Between two commits, or from one to the working tree."""
    # Telling an edited file under a new name needs contents, which a partial clone lacks.
    likeness = "100%" if refs.is_partial(project) else "50%"
    options = {"raw": True, "no_abbrev": True, "z": True, "find_renames": likeness}
    fields = iter(_run(project, "diff", *ends, "--", cached=staged, **options).split("\0")[:-1])
    found = []
    for about in fields:
        old_mode, new_mode, old_id, new_id, status = about.lstrip(":").split()
        old = new = next(fields)
        if status.startswith("R"):
            new = next(fields)
        names = (None if status == "A" else old, None if status == "D" else new)
        found.append(Difference(*names, _blob(old_mode, old_id), _blob(new_mode, new_id)))
    return found


def _blob(mode: str, id: str) -> str:
    return id if mode.startswith("100") and id.strip("0") else ""


def _commits(project: Project, *args: str, **options: Any) -> list[Commit]:
    options |= {"format": COMMIT_FORMAT, "encoding": "UTF-8", "no_show_signature": True}
    return parse_commits(_run(project, "log", *args, **options))


def _run(project: Project, command: str, *args: str, **options: Any) -> str:
    require_working(project)  # without git, GitPython fails as it is imported
    from git import Git, GitCommandError

    git = Git(project.root)
    git.update_environment(**_environment(project))
    if sys.platform != "win32":  # GitPython has no deadline there
        options["kill_after_timeout"] = runner.LOCAL_SECONDS
    try:
        output: bytes = getattr(git, command)(*args, stdout_as_string=False, **options)
    except GitCommandError as error:
        status = error.status if isinstance(error.status, int) else 1
        raise runner.failure(command, status, error.stderr) from None
    return output.decode("utf-8", "replace")


def _environment(project: Project) -> dict[str, str]:
    """GitPython cannot drop the variables of a git hook that runs pm, so they are set right."""
    own = {
        "GIT_DIR": project.git_dir,
        "GIT_COMMON_DIR": project.common_dir,
        "GIT_WORK_TREE": project.root,
        "GIT_INDEX_FILE": f"{project.git_dir}/index",
        "GIT_OBJECT_DIRECTORY": f"{project.common_dir}/objects",
    }
    corrected = {name: str(value) for name, value in own.items() if name in os.environ}
    index = Path(project.root, os.environ.get("GIT_INDEX_FILE", "."))
    if index.resolve().parent == project.git_dir:  # what `git commit -a` is about to commit
        corrected["GIT_INDEX_FILE"] = str(index)
    return corrected | runner.OFFLINE | {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
