"""The Claude Code plugin and its marketplace, which are pm's own repository."""

from pathlib import Path
from typing import Any

from pm_memory import __version__
from pm_memory.base.templating import render
from pm_memory.clients import jsonc
from pm_memory.clients.adapters.claude_code import CLIENT as CLAUDE_CODE
from pm_memory.clients.base import SERVER, read_settings
from pm_memory.clients.config_text import Edit
from pm_memory.clients.hook_command import HookCommand, kebab
from pm_memory.clients.launch import Launch
from pm_memory.clients.payloads import field
from pm_memory.install.claude_settings import MARKETPLACE
from pm_memory.install.hooks import hook_listings
from pm_memory.install.instructions import render_skill, skill_names, whole_file

_ABOUT = "Project memory: decisions, rules and verified commands that come back when they matter"
_DISTRIBUTION = "pm-memory"
_LAUNCHER = "${CLAUDE_PLUGIN_ROOT}/bin/pm"


def is_plugin_source(root: Path) -> bool:
    name = field(read_settings(root / "pyproject.toml", root, "toml"), "project", "name")
    return name == _DISTRIBUTION and (root / "templates/agent").is_dir()


def plugin_edits(root: Path) -> list[Edit]:
    files = {f"skills/{name}/SKILL.md": render_skill(name, Launch()) for name in skill_names()}
    files["skills/setup/SKILL.md"] = render("clients/plugin-setup.md.j2")
    files |= {name: jsonc.dumps(data) for name, data in _manifests().items()}
    return [whole_file(root / name, root, "plugin", files[name], force=True) for name in files]


def _manifests() -> dict[str, Any]:
    owner = {"name": _DISTRIBUTION}
    return {
        ".claude-plugin/plugin.json": {
            "name": SERVER,
            "version": __version__,
            "description": _ABOUT,
            "author": owner,
            "license": "MIT",
            # This takes the place of the entry in the repository's own .mcp.json.
            "mcpServers": {SERVER: CLAUDE_CODE.server_entry(["sh", _LAUNCHER, "serve"], {})},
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
        line = HookCommand(kebab(event), source="plugin").line(f'sh "{_LAUNCHER}"')
        hooks[event] = hook_listings(CLAUDE_CODE, event, line)
    return hooks
