"""What only Claude Code gets: personal settings, and the plugin that pm's own repository is."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pm_memory import __version__, git
from pm_memory.base.project import Project
from pm_memory.base.templating import render
from pm_memory.clients import jsonc
from pm_memory.clients.adapters.claude_code import CLIENT, LOCAL_SETTINGS, settings_folders
from pm_memory.clients.base import SERVER, read_settings
from pm_memory.clients.config_text import (
    Edit,
    append_section,
    cut_sections,
    leaves,
    peek,
    real_path,
)
from pm_memory.clients.hook_command import HookCommand, kebab
from pm_memory.clients.payloads import field, items
from pm_memory.clients.settings_files import put, with_item, without_item
from pm_memory.install.hooks import hook_listings
from pm_memory.install.instructions import render_skill, skill_names, whole_file
from pm_memory.install.presence import uses_plugin
from pm_memory.install.registrations import Launch

MARKETPLACE = "pm-memory"
_ABOUT = "Project memory: decisions, rules and verified commands that come back when they matter"
_DISTRIBUTION = "pm-memory"
_LAUNCHER = "${CLAUDE_PLUGIN_ROOT}/bin/pm"

_ALLOWED, _DECLINED = ("permissions", "allow"), (("disabledMcpjsonServers",), SERVER)
# Each is an item of a list, and the keys that lead to that list.
_FOR_OWN_SERVER = [(_ALLOWED, f"mcp__{SERVER}"), (("enabledMcpjsonServers",), SERVER)]
_FOR_PLUGIN = [(_ALLOWED, f"mcp__plugin_{SERVER}_{SERVER}"), _DECLINED]
# Init installs all that the plugin has. Beside it the plugin would list each skill again, and
# start a second server unless both have the same options. `inline` stands for `--plugin-dir`.
_PLUGIN_SWITCHES = [("enabledPlugins", f"{SERVER}@{place}") for place in (MARKETPLACE, "inline")]
_AUTO_MEMORY = "autoMemoryEnabled"
_EXCLUDE_NOTE = "# Personal settings, listed by pm init"
_EXCLUDED = re.compile(rf"^{_EXCLUDE_NOTE}\r?\n[^\r\n]*settings\.local\.json", re.M)


def _read_settings(project: Project) -> dict[str, Any]:
    folder = settings_folders(project)[0]
    return read_settings(folder / LOCAL_SETTINGS, folder, "jsonc")


def choose_auto_memory_off(project: Project, choices: dict[str, Any]) -> None:
    """Note what the setting was, so that uninstall can put it back. One already off stays so."""
    previous = _read_settings(project).get(_AUTO_MEMORY)
    if previous is not False:
        choices[_AUTO_MEMORY] = previous


def settings_edits(project: Project, choices: dict[str, Any], *, auto_memory: bool) -> list[Edit]:
    """`auto_memory` is true to leave Claude Code's own memory setting as it is."""
    # Declining the server is the person's own choice, unless pm made it for them.
    ours = [*_FOR_OWN_SERVER, _FOR_PLUGIN[0]]
    if uses_plugin(project) or project.off_switch.exists():
        ours.append(_DECLINED)
    wanted = _FOR_PLUGIN if choices.get("plugin") else _FOR_OWN_SERVER
    unwanted = [item for item in ours if item not in wanted]

    def add(text: str) -> str:
        text = _with_items(_without_items(text, unwanted), wanted)
        if choices.get("plugin"):
            text = _without_switches(text)
        else:
            for switch in _PLUGIN_SWITCHES:
                if field(jsonc.loads(text, "json"), *switch) is None:
                    text = jsonc.put(text, switch, False)
        return text if auto_memory else jsonc.put(text, (_AUTO_MEMORY,), False)

    def remove(text: str) -> str:
        if _AUTO_MEMORY in choices and jsonc.loads(text, "json").get(_AUTO_MEMORY) is False:
            text = put(text, "json", (_AUTO_MEMORY,), choices[_AUTO_MEMORY])
        return _without_items(_without_switches(text), ours)

    folders = settings_folders(project)
    return [Edit(folder / LOCAL_SETTINGS, folder, "permissions", add, remove) for folder in folders]


def declining_edits(project: Project) -> list[Edit]:
    add = partial(_with_items, listed=[_DECLINED])
    remove = partial(_without_items, listed=[_DECLINED])
    folders = settings_folders(project)
    return [Edit(folder / LOCAL_SETTINGS, folder, "pm is off", add, remove) for folder in folders]


def _with_items(text: str, listed: Sequence[tuple[tuple[str, ...], str]]) -> str:
    for keys, item in listed:
        text = with_item(text, "json", keys, item)
    return text


def _without_items(text: str, listed: Sequence[tuple[tuple[str, ...], str]]) -> str:
    for keys, item in listed:
        text = without_item(text, "json", keys, item)
    return text


def _without_switches(text: str) -> str:
    for switch in _PLUGIN_SWITCHES:
        if field(jsonc.loads(text, "json"), *switch) is False:
            text = jsonc.remove(text, switch)
    return text


def has_plugin() -> bool:
    """Whether this person has installed pm's plugin for all their projects."""
    settings = read_settings(CLIENT.user_hooks(), None, "jsonc")
    return any(field(settings, *switch) for switch in _PLUGIN_SWITCHES)


def exclude_edits(project: Project, *, always: bool = False) -> list[Edit]:
    """Keep the personal settings out of git without touching the team's .gitignore."""
    if project.common_dir is None:
        return []
    name = _settings_name(project)
    exclude = project.common_dir / "info/exclude"
    if not always and not _EXCLUDED.search(peek(exclude, None)):
        with suppress(git.GitError):  # then the file is listed once more, which does no harm
            repos = (git.Repo(project._replace(root=each)) for each in settings_folders(project))
            if all(repo.matching_ignore_rules([name]) for repo in repos):
                return []
    pattern = "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name)

    def add(text: str) -> str:
        section = f"{_EXCLUDE_NOTE}\n{pattern}"
        return text if _EXCLUDED.search(text) else append_section(text, section)

    remove = partial(cut_sections, pattern=_EXCLUDED)
    return [Edit(exclude, None, "git ignores the personal settings", add, remove)]


def _settings_name(project: Project) -> str:
    """The path that git sees: `.claude` may be a link to another folder of the repository."""
    folder = settings_folders(project)[0]
    path = folder / LOCAL_SETTINGS
    if leaves(path, folder):
        return LOCAL_SETTINGS
    name = real_path(path).relative_to(folder).as_posix()
    if name.isprintable() and name.endswith("settings.local.json"):
        return name
    return LOCAL_SETTINGS


def settings_notes(project: Project, choices: dict[str, Any]) -> list[str]:
    """What init leaves as the user set it, although it gets in the way."""
    folder, settings = settings_folders(project)[0], _read_settings(project)
    notes = []
    with suppress(git.GitError):
        if project.common_dir and git.Repo(project._replace(root=folder)).tracked([LOCAL_SETTINGS]):
            notes.append(
                f"{LOCAL_SETTINGS} is personal but committed. Run `git rm --cached` on it."
            )
    is_pms_doing = choices.get("plugin") or uses_plugin(project) or project.off_switch.exists()
    if SERVER in items(settings, "disabledMcpjsonServers") and not is_pms_doing:
        notes.append(
            f"pm will not start until it leaves `disabledMcpjsonServers` in {LOCAL_SETTINGS}."
        )
    if settings.get("disableAllHooks") is True:
        notes.append(f"pm's hooks will not run while `disableAllHooks` is set in {LOCAL_SETTINGS}.")
    if any(field(settings, *switch) for switch in _PLUGIN_SWITCHES) and not choices.get("plugin"):
        notes.append(
            f"pm's plugin lists each skill again. Set it to false under `enabledPlugins` in "
            f"{LOCAL_SETTINGS}."
        )
    return notes


def is_plugin_source(root: Path) -> bool:
    name = field(read_settings(root / "pyproject.toml", root, "toml"), "project", "name")
    return name == _DISTRIBUTION and (root / "templates/agent").is_dir()


def plugin_edits(root: Path) -> list[Edit]:
    files = {f"skills/{name}/SKILL.md": render_skill(name, Launch()) for name in skill_names()}
    files["skills/setup/SKILL.md"] = render("clients/plugin-setup.md.j2")
    files |= {name: jsonc.dumps(data) for name, data in _manifests().items()}
    return [whole_file(root / name, root, "plugin", files[name], force=True) for name in files]


def _manifests() -> dict[str, Any]:
    owner, hooks = {"name": _DISTRIBUTION}, {}
    for event, hook in CLIENT.hooks.items():
        line = HookCommand(kebab(event), source="plugin").line(f'sh "{_LAUNCHER}"')
        hooks[event] = hook_listings(CLIENT, event, line, hook.is_served)
    return {
        ".claude-plugin/plugin.json": {
            "name": SERVER,
            "version": __version__,
            "description": _ABOUT,
            "author": owner,
            "license": "MIT",
            # This takes the place of the entry in the repository's own .mcp.json.
            "mcpServers": {SERVER: CLIENT.server_entry(["sh", _LAUNCHER, "serve"], {})},
        },
        ".claude-plugin/marketplace.json": {
            "name": MARKETPLACE,
            "description": "The pm plugin for Claude Code",
            "owner": owner,
            "plugins": [{"name": SERVER, "source": "./", "description": _ABOUT}],
        },
        "hooks/hooks.json": {"hooks": hooks},
    }
