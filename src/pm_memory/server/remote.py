"""Answering callers on a network, who must not learn where things lie on this machine."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pm_memory.base import config
from pm_memory.base.project import Project, cache_dir, find_project, home
from pm_memory.clients.instruction_files import claude_home
from pm_memory.documents import collections
from pm_memory.errors import PmError
from pm_memory.ranking import model_files
from pm_memory.server.service import Service
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Reply

_MASK = "…"
# In JSON text, the letter of an escape such as `\n` runs into the path after it.
_PATH_START = r"(?:(?<=file://)|(?<=\\[nrt])|(?<![\w./…-]))"
# The file that an error of the system names can lie anywhere.
_FILE_AT_FAULT = re.compile(r"\((?:/|[A-Za-z]:\\).*\)")


class RemoteService(Service):
    def __init__(
        self, start: Path, profile: str, *, read_only: bool, team_only: bool = False
    ) -> None:
        super().__init__(start, profile, read_only=read_only, remote=True, team_only=team_only)
        project = find_project(start)
        project.require_initialised()
        # Found now, since an error must be masked even after the folder has gone.
        names = sorted(_places(project, start), key=len, reverse=True)
        self._places = re.compile(rf"{_PATH_START}(?:{'|'.join(map(re.escape, names))})(?![\w-])")

    def call(
        self,
        name: str,
        given: Mapping[str, Any],
        caller: str | None,
        *,
        default_format: str = "markdown",
    ) -> tuple[Reply, str]:
        reply, text = super().call(name, given, caller, default_format=default_format)
        if reply.structured:
            reply = reply._replace(content=self._masked(reply.data))
        return reply, text

    @contextmanager
    def workspace(self, path: str = "", *, to_write: bool = False) -> Iterator[Workspace]:
        try:
            with super().workspace(path, to_write=to_write) as ws:
                yield ws
        except PmError as error:
            raise PmError(error.code, _FILE_AT_FAULT.sub(f"({_MASK})", error.message)) from None

    def public(self, text: str) -> str:
        return self._places.sub(_MASK, text)

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._masked(name): self._masked(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        if isinstance(value, str):
            return self.public(value)
        return value


def _places(project: Project, start: Path) -> set[str]:
    settings = config.load(project)
    model = model_files.configured(settings)
    folders = [project.root, project.main, project.git_dir, project.common_dir]
    folders += [start, home(), cache_dir(), claude_home(), Path.home()]
    folders += [collection.folder for collection in collections.configured(settings)]
    if model:
        folders.append(model.folder)
    if sys.prefix != sys.base_prefix:  # a virtual environment
        folders.append(Path(sys.prefix))
    paths = {path for folder in folders if folder for path in (folder, folder.resolve())}
    names = {name for path in paths if path.name for name in (str(path), path.as_posix())}
    return names | {json.dumps(name, ensure_ascii=False)[1:-1] for name in names}
