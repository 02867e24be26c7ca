"""Claude Code's personal settings: hooks, the allow rule and approval of the server."""

import re
from pathlib import Path
from typing import Any

from pm_memory.base import git
from pm_memory.base.project import Project, read_git_file
from pm_memory.clients import jsonc
from pm_memory.clients.claude_hooks import REGISTRATIONS
from pm_memory.clients.config_files import leaves, peek, real_path
from pm_memory.clients.config_text import Unusable, append_section, cut_section
from pm_memory.clients.launch import SERVER
from pm_memory.install.plan import Edit
from pm_memory.install.presence import (
    ALLOW_RULE,
    LOCAL_SETTINGS,
    kebab,
    our_hooks,
    shared_settings_folder,
)

HOOK_TIMEOUT = 10  # seconds; a hook that saves has to load the secret detectors

_LISTED: dict[jsonc.Keys, str] = {
    ("permissions", "allow"): ALLOW_RULE,
    ("enabledMcpjsonServers",): SERVER,
}
_AUTO_MEMORY = "autoMemoryEnabled"
_EXCLUDE_NOTE = "# Personal settings, listed by pm init"
_EXCLUDED = re.compile(rf"^{_EXCLUDE_NOTE}\r?\n[^\r\n]*settings\.local\.json", re.M)


def hook_group(event: str, suffix: str = "") -> dict[str, Any]:
    # No path in the command, so nothing to quote and nothing to go stale when a folder moves.
    command = f"pm hook {kebab(event)}{suffix}"
    matcher = {"matcher": REGISTRATIONS[event]} if REGISTRATIONS[event] else {}
    return {**matcher, "hooks": [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT}]}


def settings_folders(project: Project) -> list[Path]:
    """The folders that need personal settings for every worktree to have them."""
    if shared := shared_settings_folder(project):
        return [shared]
    pointers = project.common_dir.glob("worktrees/*/gitdir") if project.common_dir else ()
    links = (pointer.parent / read_git_file(pointer) for pointer in sorted(pointers))
    others = [link.parent.resolve() for link in links if link.name == ".git" and link.is_file()]
    return list(dict.fromkeys([project.root, *others]))


def read_settings(folder: Path) -> dict[str, Any]:
    try:
        return jsonc.loads(peek(folder / LOCAL_SETTINGS, folder))
    except Unusable:
        return {}


def choose_auto_memory_off(project: Project, choices: dict[str, Any]) -> None:
    """Note what the setting was, so that uninstall can put it back. One already off stays so."""
    previous = read_settings(settings_folders(project)[0]).get(_AUTO_MEMORY)
    if previous is not False:
        choices[_AUTO_MEMORY] = previous


def settings_edits(project: Project, choices: dict[str, Any], *, auto_memory: bool) -> list[Edit]:
    """`auto_memory` is true to leave Claude Code's own memory setting as it is."""

    def add(text: str) -> str:
        for keys, item in _LISTED.items():
            if item not in _list(text, keys):
                text = jsonc.append(text, keys, item)
        text = _with_hooks(text) if choices.get("hooks", True) else _without_hooks(text)
        return text if auto_memory else jsonc.put(text, (_AUTO_MEMORY,), False)

    def remove(text: str) -> str:
        if _AUTO_MEMORY in choices and _loads(text).get(_AUTO_MEMORY) is False:
            keys, previous = (_AUTO_MEMORY,), choices[_AUTO_MEMORY]
            text = jsonc.remove(text, keys) if previous is None else jsonc.put(text, keys, previous)
        text = _without_hooks(text)
        for place, item in _LISTED.items():
            if item in (items := _list(text, place)):
                text = jsonc.remove(text, (*place, items.index(item)))
        return text

    def installed(text: str) -> bool:  # the client writes the approval and the rule itself, too
        return _without_hooks(text) != text

    what = "hooks and permissions" if choices.get("hooks", True) else "permissions"
    folders = settings_folders(project)
    return [Edit(path / LOCAL_SETTINGS, path, what, add, remove, installed) for path in folders]


def _loads(text: str) -> dict[str, Any]:
    return jsonc.loads(text, comments=False)


def _list(text: str, keys: jsonc.Keys) -> list[Any]:
    items = jsonc.lookup(_loads(text), keys)
    return items if isinstance(items, list) else []


def _with_hooks(text: str) -> str:
    for event in dict.fromkeys([*REGISTRATIONS, *_events(text)]):
        if event not in REGISTRATIONS:
            text = _without_event(text, event)
        elif _matchers(text, event) != [REGISTRATIONS[event]]:
            text = jsonc.append(_without_event(text, event), ("hooks", event), hook_group(event))
    return text


def _without_hooks(text: str) -> str:
    for event in _events(text):
        text = _without_event(text, event)
    return text


def _events(text: str) -> list[str]:
    hooks = _loads(text).get("hooks")
    return list(hooks) if isinstance(hooks, dict) else []


def _matchers(text: str, event: str) -> list[str | None]:
    settings = _loads(text)
    places = our_hooks(settings, event)
    return [settings["hooks"][event][group].get("matcher") or None for group, _ in places]


def _without_event(text: str, event: str) -> str:
    while places := our_hooks(settings := _loads(text), event):
        group, index = places[0]
        shared = len(settings["hooks"][event][group]["hooks"]) > 1
        text = jsonc.remove(text, ("hooks", event, group, *(("hooks", index) if shared else ())))
    return text


def exclude_edits(project: Project, *, always: bool = False) -> list[Edit]:
    """Keep the personal settings out of git without touching the team's .gitignore."""
    if project.common_dir is None:
        return []
    name = _settings_name(project)
    exclude = project.common_dir / "info/exclude"
    if not (always or _EXCLUDED.search(peek(exclude, None))) and _is_ignored(project, name):
        return []
    pattern = "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name)

    def add(text: str) -> str:
        section = f"{_EXCLUDE_NOTE}\n{pattern}"
        return text if _EXCLUDED.search(text) else append_section(text, section)

    def remove(text: str) -> str:
        found = _EXCLUDED.search(text)
        return cut_section(text, *found.span()) if found else text

    return [Edit(exclude, None, "git ignores the personal settings", add, remove)]


def _settings_name(project: Project) -> str:
    """The path that git sees: `.claude` may be a link to another folder of the repository."""
    folder = settings_folders(project)[0]
    path = folder / LOCAL_SETTINGS
    if leaves(path, folder):
        return LOCAL_SETTINGS
    name = real_path(path).relative_to(folder).as_posix()
    return name if name.isprintable() and name.endswith("settings.local.json") else LOCAL_SETTINGS


def _is_ignored(project: Project, name: str) -> bool:
    asked = ("check-ignore", "-q", "--no-index", "--", name)
    return all(git.ask(folder, *asked) is not None for folder in settings_folders(project))


def settings_notes(project: Project) -> list[str]:
    """What init leaves as the user set it, although it gets in the way."""
    folder, notes = settings_folders(project)[0], []
    settings = read_settings(folder)
    if project.common_dir and git.ask(folder, "ls-files", "--", LOCAL_SETTINGS):
        notes.append(f"{LOCAL_SETTINGS} is personal but committed. Run `git rm --cached` on it.")
    disabled = settings.get("disabledMcpjsonServers")
    if isinstance(disabled, list) and SERVER in disabled:
        notes.append(
            f"pm will not start until it leaves `disabledMcpjsonServers` in {LOCAL_SETTINGS}."
        )
    if settings.get("disableAllHooks") is True:
        notes.append(f"pm's hooks will not run while `disableAllHooks` is set in {LOCAL_SETTINGS}.")
    return notes
