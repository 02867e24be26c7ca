"""Erasing a purged memory from the files that `pm compile` wrote, in every worktree."""

import re
from pathlib import Path

from pm_memory import git
from pm_memory.base.files import is_inside, write_atomic
from pm_memory.base.project import Project, linked_worktrees
from pm_memory.text import compiled

_USUAL_PLACES = (f"{compiled.RULES_FOLDER}/*.md", f"{compiled.SKILLS_FOLDER}/pm-area-*/SKILL.md")
_ENTRY = re.compile(r"(?m)^- \[[a-z_ ]+ (\w+) [\d-]+\] .*\n?")
_TITLES_IN_A_SKILL = re.compile(rf'(?m)^(description: ".*?){re.escape(compiled.TITLES_FOLLOW)}.*$')


def erase(project: Project, purged: set[str]) -> None:
    """The mark keeps the id, so `pm compile --check` says that the file is stale."""
    roots = {project.root, project.main, *linked_worktrees(project)}
    for path in (path for root in roots if root.is_dir() for path in _compiled_files(root)):
        text = path.read_bytes().decode("utf-8", "surrogateescape")
        if not compiled.is_compiled(text) or purged.isdisjoint(_ENTRY.findall(text)):
            continue
        erased = _ENTRY.sub(lambda entry: "" if entry[1] in purged else entry[0], text)
        erased = _TITLES_IN_A_SKILL.sub(r'\1"', erased)
        if compiled.is_untouched(text):
            erased = compiled.signed(erased)
        write_atomic(path, erased.encode("utf-8", "surrogateescape"))


def _compiled_files(root: Path) -> list[Path]:
    """Wherever git sees one, and in the usual places, which it may ignore."""
    found = {path for pattern in _USUAL_PLACES for path in root.glob(pattern)}
    names = git.ask(root, "grep", "-lzIF", "--untracked", "-e", compiled.MARK) or ""
    found |= {root / name for name in names.split("\0") if name}
    inside = (path for path in found if is_inside(root, path))
    return sorted(path for path in inside if path.is_file() and not path.is_symlink())
