"""The committed files of `.memory/`, and keeping the store out of commits, packages and images.

`.memory/.gitignore` is not enough: Hatch and other packagers read only the root's `.gitignore`,
and Docker only `.dockerignore`.
"""

import json
import re
from contextlib import suppress
from functools import partial

from pm_memory import git
from pm_memory.base.config import SETTINGS
from pm_memory.base.faults import Check
from pm_memory.base.project import FOLDER, Project
from pm_memory.base.templating import render
from pm_memory.clients.config_text import (
    BOM,
    Edit,
    append_section,
    cut_sections,
    is_blank,
    label,
    real_path,
)
from pm_memory.errors import PmError
from pm_memory.install.instructions import regenerated
from pm_memory.model import Caller
from pm_memory.store.db import coded_errors
from pm_memory.store.folder import (
    GITIGNORE,
    PRIVATE_COMMENT,
    PRIVATE_PATTERNS,
    SELF_IGNORING,
    exclude_file,
    missing_patterns,
)
from pm_memory.store.workspace import Workspace

# Ignoring itself, it lets git overwrite it when the branch with the real one is merged.
_PLACEHOLDER = "# Until pm's own .gitignore reaches this checkout.\n*\n"

# The log's database, and caches that hold only what is in the log or in the repository's files.
_EMPTY_AFTER_INIT = ("memory.", "documents.", "local.", "log.")
_ANY_PATTERN = "|".join(map(re.escape, PRIVATE_PATTERNS))
_SECTION = re.compile(rf"{re.escape(PRIVATE_COMMENT)}(?:\r?\n(?:{_ANY_PATTERN})(?![^\r\n]))+")


def config_edit(project: Project, *, refresh: bool = False) -> Edit:
    """The file is the team's once it exists, unless `refresh` is set.

    It is all comments, so that hooks need not load the TOML parser. Each line works on its own.
    """
    sections: dict[str, list[str]] = {}
    for name, setting in SETTINGS.items():
        if setting.team:
            line = f"{name} = {json.dumps(setting.default)}"
            sections.setdefault(name.partition(".")[0], []).append(line)
    content = render("agent/config.toml.j2", sections=sections)

    def add(text: str) -> str:
        return regenerated(text, content) if refresh or is_blank(text) else text

    def remove(text: str) -> str:
        return "" if regenerated(text, content) == text else text

    return Edit(project.root / FOLDER / "config.toml", project.root, "team settings", add, remove)


def ignore_edit(project: Project) -> Edit:
    """Never removed: it guards the database, which an uninstall keeps."""

    def add(text: str) -> str:
        if is_blank(text) or text in (_PLACEHOLDER, SELF_IGNORING):
            return GITIGNORE
        if {"/*", "*"} & set(text.splitlines()):
            return text
        return append_section(text, GITIGNORE.rstrip())

    path = project.root / FOLDER / ".gitignore"
    return Edit(path, project.root, "git ignores the store", add, _keep)


def placeholder_edits(project: Project) -> list[Edit]:
    """From a linked worktree, the store lands in a checkout that has none of pm's files yet."""
    path = project.store_dir / ".gitignore"
    if project.main in (project.root, project.common_dir) or path.exists():
        return []
    return [Edit(path, project.main, "git ignores the store", lambda _: _PLACEHOLDER, _keep)]


def _keep(text: str) -> str:
    return text


def ignore_edits(project: Project) -> list[Edit]:
    gitignore, dockerignore = project.root / ".gitignore", project.root / ".dockerignore"
    remove = partial(cut_sections, pattern=_SECTION)
    edits = [Edit(gitignore, project.root, "packagers ignore the store", _add, remove)]
    if dockerignore.is_file() and real_path(dockerignore) != real_path(gitignore):
        edits.append(Edit(dockerignore, project.root, "Docker ignores the store", _add, remove))
    return edits


def _add(text: str) -> str:
    lines = [line.strip() for line in text.removeprefix(BOM).splitlines()]
    ignores_the_folder = any(line.strip("/") == FOLDER for line in lines)
    has_exceptions = any(line.startswith("!") and FOLDER in line for line in lines)
    missing = [pattern for pattern in PRIVATE_PATTERNS if pattern not in lines]
    if not missing or (ignores_the_folder and not has_exceptions):
        return text
    return append_section(text, "\n".join([PRIVATE_COMMENT, *missing]))


def are_still_needed(project: Project) -> bool:
    """The store outlives an uninstall. Once the lines are committed, teammates' stores do too."""
    repo = git.Repo(project)
    try:
        git.require_working(project)
        committed = repo.files_at("HEAD", [".gitignore"]) if repo.head.commit else {}
    except git.GitError:
        return True  # nobody can tell, and a line too many does no harm
    is_committed = PRIVATE_COMMENT.encode() in committed.get(".gitignore", b"")
    return is_committed or _may_hold_private_text(project)


def _may_hold_private_text(project: Project) -> bool:
    """False only for a store in which nothing was ever saved, as after a trial of `pm init`."""
    private = (path for each in PRIVATE_PATTERNS for path in project.main.glob(each.rstrip("/")))
    if any(not path.name.startswith(_EMPTY_AFTER_INIT) for path in private):
        return True
    if not (project.store_dir / "memory.db").exists():
        return False
    with suppress(PmError), coded_errors(), Workspace(project, Caller("cli")) as workspace:
        return workspace.store.value("SELECT 1 FROM ops LIMIT 1") is not None
    return True


def check_git(project: Project) -> list[Check]:
    exclude = exclude_file(project)
    if exclude is None:
        return []
    name, path = "every branch ignores the store", label(exclude, project.root)
    check, missing = Check(name, True, path), " ".join(missing_patterns(exclude))
    if missing:
        check = Check(name, False, f"pm could not write to {path}", f"Add to it: {missing}")
    return [check, _check_nothing_is_tracked(project)]


def _check_nothing_is_tracked(project: Project) -> Check:
    name = "no database is in git"
    try:
        tracked = git.Repo(project).tracked_matching(PRIVATE_PATTERNS, FOLDER)
    except git.GitError:
        return Check(name, False, "git could not list its files", "Run `git status` to see why.")
    if not tracked:
        return Check(name, True, "none is tracked")
    files = " ".join(tracked)
    fix = f"Run `git rm --cached {files}`. If it was pushed, private memories went with it."
    return Check(name, False, f"git tracks {files}", fix)
