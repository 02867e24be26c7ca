"""Answering callers on a network, who must not learn where things lie on this machine."""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pm_memory.base import config
from pm_memory.base.project import Project, cache_dir, find_project, home
from pm_memory.clients.instruction_files import claude_home
from pm_memory.core.ranking import model_files
from pm_memory.errors import PmError
from pm_memory.fronts.server.service import Service
from pm_memory.tools.spec import Reply

_MASK = "…"
# In JSON text, the letter of an escape such as `\n` runs into the path after it.
_PATH_START = r"(?:(?<=file://)|(?<=\\[nrt])|(?<![\w./…-]))"
# The file that an error of the system names can lie anywhere.
_FILE_AT_FAULT = re.compile(r"\((?:/|[A-Za-z]:\\).*\)")


class RemoteService(Service):
    def __init__(self, start: Path, profile: str, *, read_only: bool) -> None:
        super().__init__(start, profile, read_only=read_only, remote=True)
        project = find_project(start)
        project.require_initialised()
        # Worked out once: the error that says that the folder is gone needs it too.
        names = sorted(_places(project, start), key=len, reverse=True)
        self._places = re.compile(rf"{_PATH_START}(?:{'|'.join(map(re.escape, names))})(?![\w-])")

    def call(self, name: str, given: Mapping[str, Any], caller: str | None) -> tuple[Reply, str]:
        try:
            reply, text = super().call(name, given, caller)
        except PmError as error:
            raise PmError(error.code, _FILE_AT_FAULT.sub(f"({_MASK})", error.message)) from None
        return reply._replace(content=self._masked(reply.data)) if reply.structured else reply, text

    def public(self, text: str) -> str:
        return self._places.sub(_MASK, text)

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._masked(name): self._masked(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        return self.public(value) if isinstance(value, str) else value


def _places(project: Project, start: Path) -> set[str]:
    model = model_files.configured(config.load(project))
    folders = [project.root, project.main, project.git_dir, project.common_dir]
    folders += [start, home(), cache_dir(), claude_home(), Path.home()]
    folders += [model and model.folder, Path(sys.prefix) if sys.prefix != sys.base_prefix else None]
    paths = {path for folder in folders if folder for path in (folder, folder.resolve())}
    names = {name for path in paths if path.name for name in (str(path), path.as_posix())}
    return names | {json.dumps(name, ensure_ascii=False)[1:-1] for name in names}
