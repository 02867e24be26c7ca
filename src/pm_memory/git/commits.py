"""History and diffs, for commands and tools. No hook comes here, so GitPython reads them.

Its `Commit` and `Diff` objects refuse a repository with SHA-256 ids, so pm uses its commands.
"""

import os
import sys
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pm_memory.base.project import Project
from pm_memory.git import runner
from pm_memory.git.repo import require_working

FileChange = Literal["added", "edited", "deleted"]
_BY_LETTER: dict[str, FileChange] = {"A": "added", "D": "deleted"}
_FORMAT = "%x00%H%n%P%n%ct%n%an%n%s%n%b"


class Commit(NamedTuple):
    id: str
    parents: list[str]
    time: int
    author: str
    subject: str
    body: str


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


def differences(project: Project, *ends: str) -> dict[str, FileChange]:
    """Between two commits, or from one to the working tree. A renamed file has both its names."""
    listing = _run(project, "diff", *ends, "--", name_status=True, no_renames=True, z=True)
    fields = listing.split("\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    return {path: _BY_LETTER.get(letter, "edited") for letter, path in pairs}


def _commits(project: Project, *args: str, **options: Any) -> list[Commit]:
    options |= {"format": _FORMAT, "encoding": "UTF-8", "no_show_signature": True}
    found = []
    for entry in _run(project, "log", *args, **options).split("\0")[1:]:
        id, parents, time, author, subject, body = f"{entry}\n".split("\n", 5)
        found.append(Commit(id, parents.split(), int(time), author, subject, body.strip()))
    return found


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
    return corrected | runner.OFFLINE | {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
