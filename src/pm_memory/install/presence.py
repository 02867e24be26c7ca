"""Whether `pm init` has run here. Hooks ask on every event, so this module imports little."""

import json
import os
from pathlib import Path

from pm_memory.base.project import Project, find_project

RECEIPT = "install.json"
LOCAL_SETTINGS = ".claude/settings.local.json"
ALLOW_RULE = "mcp__pm"


def kebab(event_name: str) -> str:
    return "".join(f"-{c.lower()}" if c.isupper() else c for c in event_name).lstrip("-")


def is_our_hook(handler: object) -> bool:
    """Whether a settings entry runs `pm hook EVENT`, perhaps with a path put before `pm`."""
    if not isinstance(handler, dict):
        return False
    program, _, event = str(handler.get("command")).rpartition(" hook ")
    name = program.strip("\"'").replace("\\", "/").rpartition("/")[2]
    return name in ("pm", "pm.exe") and event.replace("-", "").isalpha()


def our_hooks(settings: object, event_name: str) -> list[tuple[int, int]]:
    """Where pm's hooks for an event are: each one's group, and its place in that group."""
    return [
        (group_index, index)
        for group_index, group in enumerate(_items(_field(settings, "hooks"), event_name))
        for index, handler in enumerate(_items(group, "hooks"))
        if is_our_hook(handler)
    ]


def shared_settings_folder(project: Project) -> Path | None:
    """Whose personal settings Claude Code loads from anywhere in this working tree.

    Linked worktrees get those of the folder that holds `.git`. A bare clone's worktrees and
    folders without git have no such place: only the launch folder's settings load there.
    """
    if project.common_dir is None:
        return None
    if project.git_dir == project.common_dir:
        return project.root
    return project.common_dir.parent if project.common_dir.name == ".git" else None


def init_hooks_active(project: Project, event_name: str, launch_dir: str | Path | None) -> bool:
    """Whether a client started in `launch_dir` runs init's hook for an event such as `Stop`."""
    launch = Path(launch_dir) if launch_dir and os.path.isdir(launch_dir) else project.root
    # The agent may have moved to another repository; the client's settings have not.
    shared = shared_settings_folder(project if launch == project.root else find_project(launch))
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))
    files = [(shared or launch) / LOCAL_SETTINGS, launch / LOCAL_SETTINGS]
    files += [launch / ".claude/settings.json", user / "settings.json"]  # where people move hooks
    event = "".join(word[:1].upper() + word[1:] for word in event_name.split("-"))
    return any(our_hooks(_read(path), event) for path in dict.fromkeys(files))


def is_set_up(project: Project) -> bool:
    """False in a fresh clone, where only the committed files are present."""
    if _field(_read(project.private_dir / RECEIPT), "targets"):
        return True
    settings = _read((shared_settings_folder(project) or project.root) / LOCAL_SETTINGS)
    return bool(our_hooks(settings, "SessionStart"))


def _read(path: Path) -> object:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return None  # the client ignores a file that it cannot parse


def _field(value: object, name: str) -> object:
    return value.get(name) if isinstance(value, dict) else None


def _items(value: object, name: str) -> list[object]:
    items = _field(value, name)
    return items if isinstance(items, list) else []
