"""The committed files of `.memory/`."""

import json

from pm_memory.base.config import SETTINGS
from pm_memory.base.project import FOLDER, Project
from pm_memory.base.templating import render
from pm_memory.clients.config_text import Edit, append_section, is_blank
from pm_memory.install.instructions import regenerated
from pm_memory.store.folder import GITIGNORE, SELF_IGNORING

# Ignoring itself, it lets git overwrite it when the branch with the real one is merged.
_PLACEHOLDER = "# Until pm's own .gitignore reaches this checkout.\n*\n"


def default_config() -> str:
    """All comments, so that hooks need not load the TOML parser. Each line works on its own."""
    sections: dict[str, list[str]] = {}
    for name, setting in SETTINGS.items():
        if setting.team:
            line = f"{name} = {json.dumps(setting.default)}"
            sections.setdefault(name.partition(".")[0], []).append(line)
    return render("agent/config.toml.j2", sections=sections)


def config_edit(project: Project, *, refresh: bool = False) -> Edit:
    """The file is the team's once it exists, unless `refresh` is set."""
    content = default_config()

    def add(text: str) -> str:
        if refresh or is_blank(text):
            return regenerated(text, content)
        return text

    def remove(text: str) -> str:
        if regenerated(text, content) != text:
            return text
        return ""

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
