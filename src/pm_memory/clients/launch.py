"""The command with which a client starts pm: writing it, and recognising it in its settings."""

import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.config import PROFILES
from pm_memory.clients import hook_command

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
    if script:
        return [str(script)]
    return [sys.executable, *_AS_MODULE]


def for_any_shell(program: list[str], *, windows: bool = os.name == "nt") -> str:
    """A program as the start of a hook's line.

    On Windows that line may go to Git Bash, PowerShell or cmd, and no quoting suits all three.
    So a path that would need quotes there gives way to the `pm` on PATH.
    """
    if not windows:
        return shlex.join(program)
    words = [word.replace("\\", "/") for word in program]
    needs_quotes = any(shlex.quote(word) != word for word in words)
    if needs_quotes:
        return "pm"
    return " ".join(words)


def pinned_environment() -> dict[str, str]:
    pinned = {}
    for name in ("PM_HOME", "PM_CACHE_DIR"):
        if os.environ.get(name):
            pinned[name] = os.path.abspath(os.path.expanduser(os.environ[name]))
    return pinned


def on_path(program: str = "pm") -> Path | None:
    """The program that a client would find. Relative PATH entries lead into the repository."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    found = shutil.which(program, path=os.pathsep.join(folders))
    if found and os.path.isabs(found):
        return Path(found)
    return None


def command_of(entry: Any) -> list[str]:
    """An entry's command line, whether it has `command` and `args` or one list."""
    if not isinstance(entry, Mapping):
        return []
    command, args = entry.get("command"), entry.get("args", [])
    if not isinstance(args, list):
        return []
    words: list[Any] = [*command, *args] if isinstance(command, list) else [command, *args]
    if not all(isinstance(word, str) for word in words):
        return []
    return words


def recognise(entry: Any, *, committed: bool, project: str | None = None) -> Launch | None:
    """The options of an entry that starts pm and does nothing else; otherwise None.

    An entry in a committed file must find `pm` on PATH, and may name no folder but `project`.
    """
    program, *args = command_of(entry) or [""]
    if committed:
        if program != "pm" or not _is_plain(entry):
            return None
        launch = _server_options(args)
        if launch and launch.project in (None, project):
            return launch
        return None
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
