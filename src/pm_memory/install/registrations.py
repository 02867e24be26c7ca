"""pm's entry in one client's settings, at one scope: the command that starts its server."""

from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.project import Project
from pm_memory.clients import settings_files
from pm_memory.clients.base import SERVER, Client, Scope, all_clients
from pm_memory.clients.config_text import Edit, Unusable, peek
from pm_memory.clients.hook_command import HookCommand
from pm_memory.clients.launch import (
    Launch,
    command_of,
    pinned_environment,
    pinned_program,
    recognise,
)
from pm_memory.clients.payloads import field
from pm_memory.errors import invalid


class Registration(NamedTuple):
    project: Project
    client: Client
    scope: Scope

    @property
    def within(self) -> Path | None:
        if self.scope != "project":
            return None
        return self.project.root

    @property
    def path(self) -> Path:
        if self.within:
            return self.client.project_config(self.within)
        return self.client.user_config()

    @property
    def program(self) -> list[str]:
        """A project's files are shared, so they name no machine."""
        if self.scope == "project":
            return ["pm"]
        return pinned_program()

    def entry(self) -> Any:
        """Whatever is registered under pm's name. None if nothing is, or the file is unreadable."""
        try:
            return self._read(peek(self.path, self.within))
        except Unusable:
            return None

    def command(self) -> list[str]:
        return command_of(self.entry())

    def current(self) -> Launch | None:
        return self._recognise(self.entry())

    def hook_command(self, launch: Launch) -> HookCommand:
        """How its hooks call pm, but for the event."""
        command = HookCommand("", self.client.name, self.scope, launch.read_only)
        if self.client.project_file is None:
            return command._replace(project=str(self.project.root), share_all=launch.share_all)
        return command

    def edit(self, launch: Launch, *, force: bool = False) -> Edit:
        def add(text: str) -> str:
            entry, wanted = self._read(text), self._wanted(launch)
            found = self._recognise(entry)
            if found:
                wanted = _with_users_additions(wanted, entry, found == self._with_project(launch))
            elif entry is not None and not force:
                raise Unusable(
                    f"already has a server named `{SERVER}` that is not a plain `pm serve`. "
                    "Rename it, or pass --force to replace it."
                )
            return settings_files.put(text, self.client.syntax, self._keys(text), wanted)

        what = "server" if self.client.has_server else "plugin's settings"
        return Edit(self.path, self.within, what, add, self._remove)

    def _keys(self, text: str) -> settings_files.Keys:
        return self.client.server_keys(settings_files.loads(text, self.client.syntax))

    def _read(self, text: str) -> Any:
        settings = settings_files.loads(text, self.client.syntax)
        return field(settings, *self.client.server_keys(settings))

    def _remove(self, text: str) -> str:
        # Taking an entry out runs nothing, so one that the user has adapted still counts as ours.
        if recognise(self._read(text), committed=False):
            return settings_files.put(text, self.client.syntax, self._keys(text), None)
        return text

    def _recognise(self, entry: Any) -> Launch | None:
        variable = self.client.project_variable(self.scope)
        return recognise(entry, committed=self.scope == "project", project=variable)

    def _with_project(self, launch: Launch) -> Launch:
        if self.client.project_file is None:
            return launch._replace(project=str(self.project.root))
        return launch._replace(project=self.client.project_variable(self.scope))

    def _wanted(self, launch: Launch) -> dict[str, Any]:
        if self.client.has_server:
            args = self._with_project(launch).args
        else:
            args = self.hook_command(launch).args
        variables = pinned_environment() if self.scope == "user" else {}
        return self.client.server_entry([*self.program, *args], variables)


def _with_users_additions(wanted: dict[str, Any], entry: Any, same_options: bool) -> dict[str, Any]:
    """Our entry, with whatever else the user has set on it."""
    merged = {**wanted, **entry}
    same_program = command_of(entry)[0] == command_of(wanted)[0]
    if not (same_options and same_program):
        merged |= {key: wanted[key] for key in ("command", "args") if key in wanted}
    if "env_vars" in wanted and isinstance(merged["env_vars"], list):
        missing = [name for name in wanted["env_vars"] if name not in merged["env_vars"]]
        merged["env_vars"] = merged["env_vars"] + missing
    return merged


def registration(project: Project, client: Client, scope: str | None = None) -> Registration:
    scopes = scopes_of(client)
    for allowed in scopes:
        if scope in (allowed, None):
            return Registration(project, client, allowed)
    raise invalid(f"`--scope` must be {' or '.join(scopes)} for {client.name}.")


def scopes_of(client: Client) -> tuple[Scope, ...]:
    if client.project_file:
        return ("project", "user")
    return ("user",)


def possible_registrations(project: Project) -> list[Registration]:
    return [
        Registration(project, client, scope)
        for client in all_clients()
        for scope in scopes_of(client)
    ]


def registered(project: Project, scope: Scope | None = None) -> list[Registration]:
    """The clients that have pm in this project's settings or this person's."""
    places = possible_registrations(project)
    return [place for place in places if scope in (place.scope, None) and place.current()]
