"""The git revisions and ranges that a caller names, and the files that differ between them."""

from pm_memory.base import git
from pm_memory.base.project import Project
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import invalid

_KINDS = {"A": "added", "D": "deleted"}


def resolve(project: Project, name: str) -> str | None:
    """The commit that `name` means. No name can be taken for an option or a pattern."""
    if (
        not project.git_dir
        or name[:1] in ("", "-", "^")
        or not name.isprintable()
        or len(name) > 300
    ):
        return None
    return git.lookup(project.root, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")


def touched(project: Project, range: str) -> dict[str, str]:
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
    return differences(project, fork, tip if dots else None)


def differences(project: Project, old: str, new: str | None = None) -> dict[str, str]:
    """Each path that was added, edited or deleted. With no `new`, up to the working tree."""
    # A renamed file counts under both of its names, since memories may know either.
    options = ("--name-status", "--no-renames", "--no-ext-diff", "-z", old, *filter(None, [new]))
    fields = git.read(project.root, "diff", *options, "--").split("\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    found = {path: _KINDS.get(letter, "edited") for letter, path in pairs}
    return found if new else found | _listed(project, "--others")


def _listed(project: Project, *kinds: str) -> dict[str, str]:
    names = git.read(project.root, "ls-files", "-z", *kinds, "--exclude-standard")
    return dict.fromkeys(names.split("\0")[:-1], "added")
