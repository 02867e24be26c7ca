"""pm's entry in one client's settings: the command that starts it, written and recognised."""

import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.config import PROFILES
from pm_memory.base.project import Project
from pm_memory.clients import hook_command, settings_files
from pm_memory.clients.base import SERVER, Client, Scope, all_clients, client_named
from pm_memory.clients.config_text import Edit, Unusable, peek
from pm_memory.clients.hook_command import HookCommand
from pm_memory.clients.payloads import field
from pm_memory.errors import invalid

# -P keeps the working folder, which may hold a committed `pm_memory/`, off the import path.
_AS_MODULE = ["-P", "-m", "pm_memory"]
# Any other variable (PATH, PYTHONPATH, PM_HOME) lets a committed file choose what runs, or where.
_HARMLESS_VARIABLES = {"PM_EMBEDDINGS", "PM_DISABLE"}


class Launch(NamedTuple):
    profile: str = "core"
    read_only: bool = False
    project: str | None = None
    share_all: bool = False  # for a plugin whose client may answer other people

    @property
    def args(self) -> list[str]:
        """Those that start the server."""
        args = ["serve"]
        if self.profile != "core":
            args += ["--profile", self.profile]
        if self.read_only:
            args.append("--read-only")
        if self.project:
            args += ["--project", self.project]
        return args


def own_script() -> Path | None:
    """The `pm` command of the installation that is running."""
    folders = [Path(sysconfig.get_path("scripts"))]
    started = Path(sys.argv[0])
    if started.stem == "pm":
        folders.insert(0, started.parent)
    name = "pm.exe" if os.name == "nt" else "pm"
    return next(((f / name).absolute() for f in folders if (f / name).is_file()), None)


def pinned_program() -> list[str]:
    """This installation by absolute path: desktop applications do not get the shell's PATH."""
    script = own_script()
    return [str(script)] if script else [sys.executable, *_AS_MODULE]


def for_any_shell(program: list[str], *, windows: bool = os.name == "nt") -> str:
    """A program as the start of a hook's line.

    On Windows that line may go to Git Bash, PowerShell or cmd, and no quoting suits all three.
    So a path that would need quotes there gives way to the `pm` on PATH.
    """
    if not windows:
        return shlex.join(program)
    words = [word.replace("\\", "/") for word in program]
    needs_quotes = any(shlex.quote(word) != word for word in words)
    return "pm" if needs_quotes else " ".join(words)


def on_path(program: str = "pm") -> Path | None:
    """The program that a client would find. Relative PATH entries lead into the repository."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    found = shutil.which(program, path=os.pathsep.join(folders))
    return Path(found) if found and os.path.isabs(found) else None


def command_of(entry: Any) -> list[str]:
    """An entry's command line, whether it has `command` and `args` or one list."""
    if not isinstance(entry, Mapping):
        return []
    command, args = entry.get("command"), entry.get("args", [])
    if not isinstance(args, list):
        return []
    words: list[Any] = [*command, *args] if isinstance(command, list) else [command, *args]
    return words if all(isinstance(word, str) for word in words) else []


def recognise_launch(entry: Any, *, committed: bool, project: str | None = None) -> Launch | None:
    """The options of an entry that starts pm and does nothing else; otherwise None.

    An entry in a committed file must find `pm` on PATH, and may name no folder but `project`.
    """
    program, *args = command_of(entry) or [""]
    if committed:
        if program != "pm" or not _is_plain(entry):
            return None
        launch = _server_options(args)
        return launch if launch and launch.project in (None, project) else None
    if args[: len(_AS_MODULE)] == _AS_MODULE:
        args = args[len(_AS_MODULE) :]
    elif Path(program).name not in ("pm", "pm.exe"):
        return None
    if args[:1] == ["hook"]:
        hook = hook_command.parse(args[1:])
        return Launch(read_only=hook.read_only, project=hook.project, share_all=hook.share_all)
    return _server_options(args)


def _is_plain(entry: Mapping[str, Any]) -> bool:
    variables = entry.get("env") or entry.get("environment") or {}
    return (
        isinstance(variables, Mapping)
        and set(variables) <= _HARMLESS_VARIABLES
        and entry.get("type", "stdio") in ("stdio", "local")
        and not {"cwd", "envFile", "url"} & set(entry)
    )


def _server_options(args: list[str]) -> Launch | None:
    if args[:1] != ["serve"]:
        return None
    launch, words = Launch(), iter(args[1:])
    for word in words:
        if word == "--read-only":
            launch = launch._replace(read_only=True)
            continue
        flag, _, value = word.partition("=")
        value = value or next(words, "")
        if flag == "--profile" and value in PROFILES:
            launch = launch._replace(profile=value)
        elif flag == "--project" and value:
            launch = launch._replace(project=value)
        else:
            return None
    return launch


class Registration(NamedTuple):
    project: Project
    client: Client
    scope: Scope

    @property
    def is_init(self) -> bool:
        """Whether it is the one that `pm init` makes."""
        return self == init_registration(self.project)

    @property
    def within(self) -> Path | None:
        return self.project.root if self.scope == "project" else None

    @property
    def path(self) -> Path:
        if self.within:
            return self.client.project_config(self.within)
        return self.client.user_config()

    @property
    def program(self) -> list[str]:
        """A project's files are shared, so they name no machine."""
        return ["pm"] if self.scope == "project" else pinned_program()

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
        def put(text: str, entry: Any) -> str:
            keys = self.client.server_keys(settings_files.loads(text, self.client.syntax))
            return settings_files.put(text, self.client.syntax, keys, entry)

        def remove(text: str) -> str:
            # That runs nothing, so an entry that the user has adapted still counts as ours.
            return put(text, None) if recognise_launch(self._read(text), committed=False) else text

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
            return put(text, wanted)

        what = "server" if self.client.has_server else "plugin's settings"
        return Edit(self.path, self.within, what, add, remove)

    def _read(self, text: str) -> Any:
        settings = settings_files.loads(text, self.client.syntax)
        return field(settings, *self.client.server_keys(settings))

    def _recognise(self, entry: Any) -> Launch | None:
        variable = self.client.project_variable(self.scope)
        return recognise_launch(entry, committed=self.scope == "project", project=variable)

    def _with_project(self, launch: Launch) -> Launch:
        if self.client.project_file is None:
            return launch._replace(project=str(self.project.root))
        return launch._replace(project=self.client.project_variable(self.scope))

    def _wanted(self, launch: Launch) -> dict[str, Any]:
        if self.client.has_server:
            args = self._with_project(launch).args
        else:
            args = self.hook_command(launch).args
        names = filter(os.environ.get, ("PM_HOME", "PM_CACHE_DIR") if self.scope == "user" else ())
        variables = {name: os.path.abspath(os.path.expanduser(os.environ[name])) for name in names}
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


def init_registration(project: Project) -> Registration:
    return Registration(project, client_named(hook_command.DEFAULT_CLIENT), "project")


def scopes_of(client: Client) -> tuple[Scope, ...]:
    return ("project", "user") if client.project_file else ("user",)


def registered(project: Project, scope: Scope | None = None) -> list[Registration]:
    """The clients that have pm in this project's settings or this person's."""
    places = [Registration(project, each, s) for each in all_clients() for s in scopes_of(each)]
    return [place for place in places if scope in (place.scope, None) and place.current()]


def is_on_this_machine(client: Client) -> bool:
    return client.user_folder().is_dir() or bool(client.program and on_path(client.program))
