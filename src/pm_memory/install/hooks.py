"""pm's hooks in a client's settings, or the plugin that runs them."""

from pathlib import Path
from typing import Any

from pm_memory.base.templating import render
from pm_memory.clients import hook_command, jsonc
from pm_memory.clients.adapters.claude_code import settings_folders
from pm_memory.clients.base import HOOK_TIMEOUT, Client, all_clients, read_settings
from pm_memory.clients.config_text import Edit, Syntax, peek
from pm_memory.clients.hook_command import HookCommand, Listed, kebab, listed_in
from pm_memory.delivery import provider
from pm_memory.install.instructions import whole_file
from pm_memory.install.registrations import Launch, Registration, for_any_shell, is_on_this_machine

_STAMP = "Written by `pm install`, which overwrites edits."


def hook_edits(place: Registration, launch: Launch, *, force: bool = False) -> list[Edit]:
    if place.client.hook_layout == "plugin":
        return _plugin_edits(place, launch, force)
    command = place.hook_command(launch)
    return [_settings_edit(place, path, within, command) for path, within in _files(place)]


def has_hooks(place: Registration) -> bool:
    """Whether any of pm's hooks is there, be it of an older release."""
    return any(
        _STAMP in peek(path, within) or any(listed_in(read_settings(path, within, "jsonc")))
        for path, within in _files(place)
    )


def _files(place: Registration) -> list[tuple[Path, Path | None]]:
    """Where its hooks go, each file with the working tree that it must stay in."""
    client = place.client
    if not client.hooks:
        return []
    if place.scope == "user":
        return [(client.user_hooks(), None)]
    assert client.hooks_file
    if client.hooks_are_personal:
        return [(folder / client.hooks_file, folder) for folder in settings_folders(place.project)]
    return [(place.project.root / client.hooks_file, place.project.root)]


def _plugin_edits(place: Registration, launch: Launch, force: bool) -> list[Edit]:
    [(main_file, within)] = _files(place)
    values = {
        "stamp": _STAMP,
        "command": [*place.program, *place.hook_command(launch).args],
        "hooks": place.client.hooks,
        "timeout": HOOK_TIMEOUT,
        "tools": provider.schemas(read_only=launch.read_only),
    }
    edits = []
    for name, template in place.client.plugin_files.items():
        content = render(f"clients/{template}", **values)
        edits.append(whole_file(main_file.with_name(name), within, "hooks", content, force=force))
    return edits


def _settings_edit(
    place: Registration, path: Path, within: Path | None, command: HookCommand
) -> Edit:
    client = place.client
    syntax, has_version = client.hooks_syntax, client.hook_layout == "flat"

    def add(text: str) -> str:
        if has_version and "version" not in jsonc.loads(text, syntax):
            text = jsonc.put(text, ("version",), 1)
        program, present = for_any_shell(place.program), _find_hooks(text, syntax)
        if place.scope == "project" and present:  # a path that the person has put before `pm` stays
            program = hook_command.program_of(present[0].line)
        for event in dict.fromkeys(hook.event for hook in present):
            if event not in client.hooks:
                text = _without_hooks(text, syntax, event)
        for event in client.hooks:
            line = command._replace(event=kebab(event)).line(program)
            text = _with_hook(text, client, event, line)
        return text

    def remove(text: str) -> str:
        stripped = _without_hooks(text, syntax)
        if has_version and stripped != text and jsonc.loads(stripped).keys() == {"version"}:
            return jsonc.remove(stripped, ("version",))
        return stripped

    def installed(text: str) -> bool:
        return bool(_find_hooks(text, syntax))

    # Claude Code writes pm's allow rule and approval itself, so only hooks prove an install.
    return Edit(
        path, within, "hooks", add, remove, installed if client.hooks_are_personal else None
    )


def hook_listings(client: Client, event: str, line: str, is_served: bool) -> list[dict[str, Any]]:
    """What goes in the list of an event's hooks."""
    hook = client.hooks[event]
    lines = {"|".join(hook.tools): line}
    # A pattern among the names would turn them all into one, and `Write` would match `TodoWrite`.
    if hook.own_tools:
        lines[hook.own_tools] = line
    if hook.posix_shell:
        lines[hook.posix_shell] = hook_command.only_if_checked(line)
    listings = []
    for matcher, own_line in lines.items():
        entry = client.hook_entry(own_line) | (hook_command.served(line) if is_served else {})
        if client.hook_layout != "flat":
            entry = {"hooks": [entry]}
        listings.append({"matcher": matcher, **entry} if matcher else entry)
    return listings


def _can_be_served(client: Client, event: str) -> bool:
    """Others that load this file run commands only, and Copilot then ignores the whole file."""
    hook = client.hooks[event]
    if not hook.is_served or hook.moment == "after_batch":  # they skip an event that they lack
        return hook.is_served
    others = (other for other in all_clients() if other.loads_hooks_of(client.name))
    return not any(map(is_on_this_machine, others))


def _with_hook(text: str, client: Client, event: str, line: str) -> str:
    wanted = hook_listings(client, event, line, _can_be_served(client, event))
    entries = [listing.get("hooks", [listing])[0] for listing in wanted]
    present = [hook for hook in _find_hooks(text, client.hooks_syntax) if hook.event == event]
    shape = [
        (each.get("matcher"), "tool" in entry) for each, entry in zip(wanted, entries, strict=True)
    ]
    if [(hook.matcher, hook.is_served) for hook in present] == shape:
        for hook, entry in zip(present, entries, strict=True):
            for key in sorted(entry.keys() - {"timeout", "matcher"}):  # a changed timeout stays
                text = jsonc.put(text, (*hook.keys, key), entry[key])
        return text
    text = _without_hooks(text, client.hooks_syntax, event)
    for listing in wanted:
        text = jsonc.append(text, ("hooks", event), listing)
    return text


def _without_hooks(text: str, syntax: Syntax, event: str | None = None) -> str:
    while True:
        present = [hook for hook in _find_hooks(text, syntax) if event in (hook.event, None)]
        if not present:
            return text
        text = jsonc.remove(text, present[0].keys_to_remove)


def _find_hooks(text: str, syntax: Syntax) -> list[Listed]:
    return list(listed_in(jsonc.loads(text, syntax)))
