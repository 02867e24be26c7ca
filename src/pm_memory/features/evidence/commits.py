"""The git revisions and ranges that a caller names, and the files that differ between them."""

from typing import Literal

from pm_memory.base import git
from pm_memory.base.project import Project
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import invalid

FileChange = Literal["added", "edited", "deleted"]
_BY_LETTER: dict[str, FileChange] = {"A": "added", "D": "deleted"}


def resolve(project: Project, name: str) -> str | None:
    """The commit that `name` means. No name can be taken for an option or a pattern."""
    is_plain = name[:1] not in ("", "-", "^") and name.isprintable() and len(name) <= 300
    if not project.git_dir or not is_plain:
        return None
    return git.lookup(project.root, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")


def touched(project: Project, range: str) -> dict[str, FileChange]:
    """What `A..B` changes, as a pull request shows it: from where B left A.

    A lone `A` runs to the working tree, so it includes what is not committed yet.
    """
    if not project.git_dir:
        raise invalid("this project has no git history. Name the files instead.")
    start, dots, end = range.partition("..." if "..." in range else "..")
    base, tip = (resolve(project, name or "HEAD") for name in (start, end))
    if not tip and range == "HEAD":  # before the first commit, every file is new
        return _listed(project, "--cached", "--others")
    if not base or not tip:
        raise invalid(f"{safe_repr(range)} is no commit or range here. Write it as `main..HEAD`.")
    fork = git.lookup(project.root, "merge-base", base, tip) or base
    if dots:
        return differences(project, fork, tip)
    return differences(project, fork)


def differences(project: Project, old: str, new: str | None = None) -> dict[str, FileChange]:
    """Each path that was added, edited or deleted. With no `new`, up to the working tree."""
    # A renamed file counts under both of its names, since memories may know either.
    options = ("--name-status", "--no-renames", "--no-ext-diff", "-z", old, *filter(None, [new]))
    fields = git.read(project.root, "diff", *options, "--").split("\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    found = {path: _BY_LETTER.get(letter, "edited") for letter, path in pairs}
    if not new:
        found |= _listed(project, "--others")
    return found


def _listed(project: Project, *kinds: str) -> dict[str, FileChange]:
    names = git.read(project.root, "ls-files", "-z", *kinds, "--exclude-standard")
    return dict.fromkeys(names.split("\0")[:-1], "added")
