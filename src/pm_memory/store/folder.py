"""The `.memory/` folder: what in it git may see."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pm_memory import git
from pm_memory.base.project import FOLDER, Project

GITIGNORE = """\
# pm's databases stay on this machine. The team's settings and notes are shared.
/*
!/.gitignore
!/config.toml
!/notes/
"""
# For a branch from before `pm init`. Git refuses to switch to a branch that would overwrite an
# untracked file, unless that file is ignored.
SELF_IGNORING = GITIGNORE.replace("!/.gitignore\n", "")

# What must stay on this machine: the databases, their side files, the backups, and the copy of
# the log that a project without git keeps here. The patterns start at the repository's root, and
# mean the same in `.git/info/exclude`, `.gitignore` and `.dockerignore`.
PRIVATE_PATTERNS = (
    f"{FOLDER}/*.db",
    f"{FOLDER}/*.db-*",
    f"{FOLDER}/backups/",
    f"{FOLDER}/log.*",
)
PRIVATE_COMMENT = "# pm's databases hold private memories, and stay on this machine."


def located(project: Project) -> Project:
    """The project, with its store in another place while `git stash --all` holds the usual one.

    `git stash pop` fails on files that have been made again. The copy of the log fills the store
    in the other place, and later brings the usual one up to date.
    """
    if project.common_dir is None:
        return project
    usual, aside = (project._replace(store_is_stashed=flag) for flag in (False, True))
    if project.mirror.exists() and not (usual.store_dir / "memory.db").exists():
        with suppress(git.GitError):
            if git.Repo(project).is_stashed(f"{FOLDER}/memory.db"):
                return aside
    if aside.store_dir.exists():
        import shutil

        shutil.rmtree(aside.store_dir, ignore_errors=True)
    return usual


def prepare(folder: Path) -> None:
    """Make sure that git ignores a database before it is created."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), (folder / ".gitignore").open("xb") as file:
        branch_lacks_pm = missing_patterns(folder.parent / ".gitignore")
        file.write((SELF_IGNORING if branch_lacks_pm else GITIGNORE).encode())


def exclude_file(project: Project) -> Path | None:
    """Git's ignore file for this clone. Unlike a committed one, it holds on every branch."""
    return project.common_dir / "info" / "exclude" if project.common_dir else None


def missing_patterns(ignore_file: Path, patterns: Sequence[str] = PRIVATE_PATTERNS) -> list[str]:
    """Those that are not yet a line of the file."""
    try:
        lines = ignore_file.read_bytes().splitlines()
    except OSError:
        lines = []
    return [pattern for pattern in patterns if os.fsencode(pattern) not in lines]


def exclude_from_git(project: Project, patterns: Sequence[str] = PRIVATE_PATTERNS) -> None:
    """Keep the store out of commits, even on a branch that has no `.memory/.gitignore`.

    Every opening of a store calls this, so the usual case costs one small read.
    """
    path = exclude_file(project)
    missing = missing_patterns(path, patterns) if path else []
    if not path or not missing:
        return
    # The first line break ends a last line that has none.
    text = "\n".join(["", PRIVATE_COMMENT, *missing, ""])
    with suppress(OSError):  # memory works beside a read-only git folder, and doctor reports it
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(os.fsencode(text))
