"""The git revisions and ranges that a caller names, and the files that differ between them."""

from typing import Literal

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.project import Project
from pm_memory.errors import invalid
from pm_memory.redact.safe_text import safe_repr

FileChange = Literal["added", "edited", "deleted"]
_BY_LETTER: dict[str, FileChange] = {"A": "added", "D": "deleted"}


def resolve(project: Project, name: str) -> str | None:
    """The commit that `name` means. No name can be taken for an option or a pattern."""
    is_plain = name[:1] not in ("", "-", "^") and name.isprintable() and len(name) <= 300
    if not project.git_dir or not is_plain:
        return None
    return git.lookup(project.root, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")


def touched(project: Project, range: str, *, team_only: bool = False) -> dict[str, FileChange]:
    """What `A..B` changes, as a pull request shows it: from where B left A.

    A lone `A` runs to the working tree, so it includes what is not committed yet.
    With `team_only`, a personal file that git does not track is left out.
    """
    hidden = [f"--exclude={paths.PERSONAL_FILES}"] if team_only else []
    if not project.git_dir:
        raise invalid("this project has no git history. Name the files instead.")
    start, dots, end = range.partition("..." if "..." in range else "..")
    base, tip = (resolve(project, name or "HEAD") for name in (start, end))
    if not tip and range == "HEAD":  # before the first commit, every file is new
        return _listed(project, "--cached", "--others", *hidden)
    if not base or not tip:
        raise invalid(f"{safe_repr(range)} is no commit or range here. Write it as `main..HEAD`.")
    fork = git.lookup(project.root, "merge-base", base, tip) or base
    if dots:
        return _tracked(project, fork, tip)
    return _tracked(project, fork) | _listed(project, "--others", *hidden)


def differences(project: Project, old: str) -> dict[str, FileChange]:
    """Each path that was added, edited or deleted, up to the working tree."""
    return _tracked(project, old) | _listed(project, "--others")


def _tracked(project: Project, *ends: str) -> dict[str, FileChange]:
    # A renamed file counts under both of its names, since memories may know either.
    options = ("--name-status", "--no-renames", "--no-ext-diff", "-z", *ends)
    fields = git.read(project.root, "diff", *options, "--").split("\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    return {path: _BY_LETTER.get(letter, "edited") for letter, path in pairs}


def _listed(project: Project, *options: str) -> dict[str, FileChange]:
    names = git.read(project.root, "ls-files", "-z", *options, "--exclude-standard")
    return dict.fromkeys(names.split("\0")[:-1], "added")
