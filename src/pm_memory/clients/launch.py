"""The command that starts pm's server: writing it, and recognising it in a client's settings."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.profiles import PROFILES

SERVER = "pm"
# -P keeps the working folder, which may hold a committed `pm_memory/`, off the import path.
_AS_MODULE = ["-P", "-m", "pm_memory"]
# Any other variable (PATH, PYTHONPATH, PM_HOME) lets a committed file choose what runs, or where.
_HARMLESS_VARIABLES = {"PM_EMBEDDINGS", "PM_DISABLE"}


class Launch(NamedTuple):
    profile: str = "core"
    read_only: bool = False
    project: str | None = None

    @property
    def args(self) -> list[str]:
        args = ["serve"]
        if self.profile != "core":
            args += ["--profile", self.profile]
        if self.read_only:
            args.append("--read-only")
        return args + (["--project", self.project] if self.project else [])


def own_script() -> Path | None:
    """The `pm` command of the installation that is running."""
    started = Path(sys.argv[0])
    folders = [started.parent] if started.stem == "pm" else []
    folders += [Path(sysconfig.get_path("scripts"))]
    scripts = (folder / ("pm.exe" if os.name == "nt" else "pm") for folder in folders)
    return next((script.absolute() for script in scripts if script.is_file()), None)


def pinned_program() -> list[str]:
    """This installation by absolute path: desktop applications do not get the shell's PATH."""
    script = own_script()
    return [str(script)] if script else [sys.executable, *_AS_MODULE]


def pinned_environment() -> dict[str, str]:
    names = ("PM_HOME", "PM_CACHE_DIR")
    return {n: os.path.abspath(os.path.expanduser(v)) for n in names if (v := os.environ.get(n))}


def on_path() -> Path | None:
    """The `pm` that a client would find. Relative PATH entries lead into the repository."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    found = shutil.which("pm", path=os.pathsep.join(folders))
    return Path(found) if found and os.path.isabs(found) else None


def command_of(entry: Any) -> list[str]:
    """A server entry's command line, whether it has `command` and `args` or one list."""
    if not isinstance(entry, Mapping):
        return []
    command, args = entry.get("command"), entry.get("args", [])
    words: list[Any] = command if isinstance(command, list) else [command]
    words = [*words, *args] if isinstance(args, list) else []
    return words if all(isinstance(word, str) for word in words) else []


def recognise(entry: Any, *, committed: bool, project: str | None = None) -> Launch | None:
    """The options of an entry that starts pm's server and does nothing else; otherwise None.

    An entry in a committed file must find `pm` on PATH, and may name no folder but `project`.
    """
    program, *args = command_of(entry) or [""]
    if committed:
        known = program == "pm" and _is_plain(entry)
    elif args[: len(_AS_MODULE)] == _AS_MODULE:
        known, args = True, args[len(_AS_MODULE) :]
    else:
        known = Path(program).name in ("pm", "pm.exe")
    launch = _parse(args) if known else None
    if launch is None or (committed and launch.project not in (None, project)):
        return None
    return launch


def _is_plain(entry: Mapping[str, Any]) -> bool:
    variables = entry.get("env") or entry.get("environment") or {}
    return (
        isinstance(variables, Mapping)
        and set(variables) <= _HARMLESS_VARIABLES
        and entry.get("type", "stdio") in ("stdio", "local")
        and not {"cwd", "envFile", "url"} & set(entry)
    )


def _parse(args: list[str]) -> Launch | None:
    if args[:1] != ["serve"]:
        return None
    launch, words = Launch(), iter(args[1:])
    for word in words:
        flag, _, value = word.partition("=")
        if word == "--read-only":
            launch = launch._replace(read_only=True)
        elif flag == "--profile" and (profile := value or next(words, "")) in PROFILES:
            launch = launch._replace(profile=profile)
        elif flag == "--project" and (project := value or next(words, "")):
            launch = launch._replace(project=project)
        else:
            return None
    return launch
