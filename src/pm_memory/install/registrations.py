"""pm's server entry in one client's settings, at one scope."""

from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.project import Project
from pm_memory.clients.base import Client
from pm_memory.clients.catalog import CLIENTS
from pm_memory.clients.config_files import peek
from pm_memory.clients.config_text import Unusable
from pm_memory.clients.launch import (
    SERVER,
    Launch,
    command_of,
    pinned_environment,
    pinned_program,
    recognise,
)
from pm_memory.errors import invalid
from pm_memory.install.plan import Edit, label


class Registration(NamedTuple):
    project: Project
    client: Client
    scope: str  # project or user

    @property
    def within(self) -> Path | None:
        return self.project.root if self.scope == "project" else None

    @property
    def path(self) -> Path:
        return self.client.project_config(self.within) if self.within else self.client.user_config()

    def entry(self) -> Any:
        """Whatever is registered under pm's name. None if nothing is, or the file is unreadable."""
        try:
            return self.client.read(peek(self.path, self.within))
        except Unusable:
            return None

    def command(self) -> list[str]:
        return command_of(self.entry())

    def current(self) -> Launch | None:
        return self._recognise(self.entry())

    def edit(self, launch: Launch, *, force: bool = False) -> Edit:
        def add(text: str) -> str:
            entry, wanted = self.client.read(text), self._wanted(launch)
            if entry is None:
                return self.client.write(text, wanted)
            if found := self._recognise(entry):
                return self.client.write(text, _merged(entry, wanted, found, self._aimed(launch)))
            if force:
                return self.client.write(text, wanted)
            raise Unusable(
                f"already has a server named `{SERVER}` that is not a plain `pm serve`. "
                "Rename it, or pass --force to replace it."
            )

        return Edit(self.path, self.within, "server", add, self._remove)

    def _remove(self, text: str) -> str:
        # Taking an entry out runs nothing, so one that the user has adapted still counts as ours.
        ours = recognise(self.client.read(text), committed=False)
        return self.client.erase(text) if ours else text

    def _recognise(self, entry: Any) -> Launch | None:
        committed = self.scope == "project"
        return recognise(entry, committed=committed, project=self.client.project_variable)

    def _aimed(self, launch: Launch) -> Launch:
        if self.client.project_file is None:
            return launch._replace(project=str(self.project.root))
        return launch._replace(project=self.client.project_variable)

    def _wanted(self, launch: Launch) -> dict[str, Any]:
        args = self._aimed(launch).args
        if self.scope == "project":
            return self.client.entry(["pm", *args], {})
        return self.client.entry([*pinned_program(), *args], pinned_environment())


def _merged(entry: Any, wanted: dict[str, Any], found: Launch, launch: Launch) -> dict[str, Any]:
    """Our command, with whatever else the user has set on the entry."""
    merged = {**wanted, **entry}
    if found != launch or command_of(entry)[0] != command_of(wanted)[0]:
        merged |= {key: wanted[key] for key in ("command", "args") if key in wanted}
    return merged


def registration(project: Project, client: Client, scope: str | None = None) -> Registration:
    scopes = scopes_of(client)
    if scope is not None and scope not in scopes:
        raise invalid(f"`--scope` must be {' or '.join(scopes)} for {client.name}.")
    return Registration(project, client, scope or scopes[0])


def scopes_of(client: Client) -> tuple[str, ...]:
    return ("project", "user") if client.project_file else ("user",)


def registered(project: Project) -> list[tuple[Registration, Launch]]:
    places = (Registration(project, c, scope) for c in CLIENTS for scope in scopes_of(c))
    return [(place, launch) for place in places if (launch := place.current())]


def list_registrations(project: Project) -> list[dict[str, Any]]:
    """Every client that has pm's server in this project's settings or this person's."""
    return [
        {
            "target": place.client.name,
            "scope": place.scope,
            "path": label(place.path, place.within),
            "profile": launch.profile,
            "readOnly": launch.read_only,
            "command": place.command(),
        }
        for place, launch in registered(project)
    ]
