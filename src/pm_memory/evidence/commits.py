"""The git revisions and ranges that a caller names, and the files that differ between them."""

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.project import Project
from pm_memory.errors import invalid
from pm_memory.git.commits import FileChange, differences
from pm_memory.redact.safe_text import safe_repr


def resolve(project: Project, name: str) -> str | None:
    return git.Repo(project).resolve(name)


def touched(project: Project, range: str, *, team_only: bool = False) -> dict[str, FileChange]:
    """What `A..B` changes, as a pull request shows it: from where B left A.

    A lone `A` runs to the working tree, so it includes what is not committed yet.
    With `team_only`, a personal file that git does not track is left out.
    """
    if not project.git_dir:
        raise invalid("this project has no git history. Name the files instead.")
    repo = git.Repo(project)
    start, dots, end = range.partition("..." if "..." in range else "..")
    base, tip = (repo.resolve(name or "HEAD") for name in (start, end))
    if not tip and range == "HEAD":  # before the first commit, every file is new
        return dict.fromkeys([*repo.tracked(), *_untracked(repo, team_only)], "added")
    if not base or not tip:
        raise invalid(f"{safe_repr(range)} is no commit or range here. Write it as `main..HEAD`.")
    fork = repo.merge_base(base, tip) or base
    if dots:
        return differences(project, fork, tip)
    return differences(project, fork) | dict.fromkeys(_untracked(repo, team_only), "added")


def _untracked(repo: git.Repo, team_only: bool) -> list[str]:
    files = repo.untracked()
    return [file for file in files if not (team_only and paths.covers(paths.PERSONAL_FILES, file))]
