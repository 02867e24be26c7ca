"""The Claude Code plugin and its marketplace, which are pm's own repository."""

import json
import tomllib
from pathlib import Path
from typing import Any

from pm_memory import __version__
from pm_memory.clients.claude_hooks import REGISTRATIONS
from pm_memory.clients.config_files import peek
from pm_memory.clients.jsonc import lookup
from pm_memory.clients.launch import SERVER, Launch
from pm_memory.install.claude_settings import hook_group
from pm_memory.install.instructions import render_skill, same_or
from pm_memory.install.plan import Edit

_SKILLS = ("project-memory", "remember", "recall", "review")
_ABOUT = "Project memory: decisions, rules and verified commands that come back when they matter"
_DISTRIBUTION = "pm-memory"
# The plugin is on in every project and cannot install pm. Where `pm` is missing, or is some other
# program whose usage error (status 2) would block the prompt, its hooks must pass unnoticed.
_HOOK_SUFFIX = " --plugin 2>/dev/null || true"


def is_plugin_source(root: Path) -> bool:
    try:
        name = lookup(tomllib.loads(peek(root / "pyproject.toml", root)), ("project", "name"))
    except tomllib.TOMLDecodeError:
        return False
    return name == _DISTRIBUTION and (root / "templates/agent").is_dir()


def plugin_edits(root: Path) -> list[Edit]:
    """The server needs no file here: the repository's .mcp.json is also the plugin's."""
    files = {f"skills/{name}/SKILL.md": render_skill(name, Launch()) for name in _SKILLS}
    files |= {name: json.dumps(data, indent=2) + "\n" for name, data in _manifests().items()}
    return [_whole_file(root, name, content) for name, content in files.items()]


def _manifests() -> dict[str, Any]:
    owner = {"name": _DISTRIBUTION}
    hooks = {event: [hook_group(event, _HOOK_SUFFIX)] for event in REGISTRATIONS}
    return {
        ".claude-plugin/plugin.json": {
            "name": SERVER,
            "version": __version__,
            "description": _ABOUT,
            "author": owner,
            "license": "MIT",
        },
        ".claude-plugin/marketplace.json": {
            "name": _DISTRIBUTION,
            "description": "The pm plugin for Claude Code",
            "owner": owner,
            "plugins": [{"name": SERVER, "source": "./", "description": _ABOUT}],
        },
        "hooks/hooks.json": {"hooks": hooks},
    }


def _whole_file(root: Path, name: str, content: str) -> Edit:
    return Edit(root / name, root, "plugin", lambda text: same_or(text, content), lambda _: "")
