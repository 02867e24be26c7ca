"""The Claude Code plugin and its marketplace, which are pm's own repository."""

import json
from pathlib import Path
from typing import Any

from pm_memory import __version__
from pm_memory.base.templating import render
from pm_memory.clients.adapters.claude_code import CLIENT as CLAUDE_CODE
from pm_memory.clients.base import SERVER
from pm_memory.clients.config_text import Edit
from pm_memory.clients.hook_command import HookCommand, kebab
from pm_memory.clients.launch import Launch
from pm_memory.clients.payloads import field
from pm_memory.clients.settings_files import read_settings
from pm_memory.install.claude_settings import MARKETPLACE
from pm_memory.install.hooks import hook_listings
from pm_memory.install.instructions import regenerated, render_skill, skill_names

_ABOUT = "Project memory: decisions, rules and verified commands that come back when they matter"
_DISTRIBUTION = "pm-memory"
_CHECK_SCRIPT = "hooks/check-install.sh"


def is_plugin_source(root: Path) -> bool:
    name = field(read_settings(root / "pyproject.toml", root, "toml"), "project", "name")
    return name == _DISTRIBUTION and (root / "templates/agent").is_dir()


def plugin_edits(root: Path) -> list[Edit]:
    """The server needs no file here: the repository's .mcp.json is also the plugin's."""
    files = {f"skills/{name}/SKILL.md": render_skill(name, Launch()) for name in skill_names()}
    files["skills/setup/SKILL.md"] = render("clients/plugin-setup.md.j2")
    files[_CHECK_SCRIPT] = render("clients/plugin-check.sh.j2")
    files |= {name: json.dumps(data, indent=2) + "\n" for name, data in _manifests().items()}
    return [_whole_file(root, name, content) for name, content in files.items()]


def _manifests() -> dict[str, Any]:
    owner = {"name": _DISTRIBUTION}
    return {
        ".claude-plugin/plugin.json": {
            "name": SERVER,
            "version": __version__,
            "description": _ABOUT,
            "author": owner,
            "license": "MIT",
        },
        ".claude-plugin/marketplace.json": {
            "name": MARKETPLACE,
            "description": "The pm plugin for Claude Code",
            "owner": owner,
            "plugins": [{"name": SERVER, "source": "./", "description": _ABOUT}],
        },
        "hooks/hooks.json": {"hooks": _hooks()},
    }


def _hooks() -> dict[str, Any]:
    hooks = {}
    for event in CLAUDE_CODE.hooks:
        line = HookCommand(kebab(event), source="plugin").line()
        hooks[event] = hook_listings(CLAUDE_CODE, event, line)
    check = CLAUDE_CODE.hook_entry(f'sh "${{CLAUDE_PLUGIN_ROOT}}/{_CHECK_SCRIPT}"; exit 0')
    hooks["SessionStart"].append({"matcher": "startup", "hooks": [check]})
    return hooks


def _whole_file(root: Path, name: str, content: str) -> Edit:
    return Edit(root / name, root, "plugin", lambda text: regenerated(text, content), lambda _: "")
