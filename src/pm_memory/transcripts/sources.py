"""The places that the owner has allowed transcripts to be read from.

They are a personal setting, which no commit and no tool can write. Tools name them by id.
"""

import os
from pathlib import Path
from typing import NamedTuple

from pm_memory.base import config
from pm_memory.clients.base import Transcript
from pm_memory.clients.transcripts import Repository, clients_with_transcripts
from pm_memory.errors import PmError
from pm_memory.model import digest, parse_choice
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.workspace import Workspace

MAX_FILES = 10_000  # in one registered folder
_SETTING = "transcripts.sources"  # each is `CLIENT` or `CLIENT:FOLDER`


class Source(NamedTuple):
    client: str
    folder: str = ""  # empty for the place where the client itself keeps them

    @property
    def id(self) -> str:
        if not self.folder:
            return self.client
        return f"{self.client}-{digest(self.folder)[:6]}"

    @property
    def is_gone(self) -> bool:
        return bool(self.folder) and not os.path.isdir(self.folder)

    def transcripts(self, repository: Repository) -> list[Transcript]:
        if not self.folder:
            return repository.transcripts(self.client)
        files = []
        for file in Path(self.folder).rglob("*.json*"):
            if file.suffix in (".json", ".jsonl") and file.is_file() and not file.is_symlink():
                files.append(file)
            if len(files) > MAX_FILES:
                raise PmError(
                    "TOO_LARGE",
                    f"{self.id} holds over {MAX_FILES} files. Register a smaller folder.",
                )
        # Where a file does not say whose it is, the owner has said so by registering it.
        return [Transcript(self.client, file, str(repository.root)) for file in sorted(files)]


def registered(ws: Workspace) -> list[Source]:
    entries = (entry.partition(":") for entry in ws.settings.get(_SETTING))
    known = clients_with_transcripts()
    return [Source(client, folder) for client, _, folder in entries if client in known]


def everything(ws: Workspace) -> list[Source]:
    """What the owner's own command reads: each client's folder, and those that they registered."""
    return list(dict.fromkeys([*map(Source, clients_with_transcripts()), *registered(ws)]))


def require(id: str, among: list[Source]) -> Source:
    for source in among:
        if source.id == id.strip().lower():
            return source
    known = ", ".join(source.id for source in among) or "none"
    raise PmError(
        "NOT_FOUND",
        f"no source has the id {safe_repr(id)}. There are: {known}. A source is never a path: "
        "the owner registers one with `pm transcripts add`.",
    )


def register(ws: Workspace, client: str, folder: Path | None = None) -> Source:
    source = Source(parse_choice("client", client, tuple(clients_with_transcripts())))
    if folder:
        real = os.path.realpath(os.path.expanduser(folder))
        if not os.path.isdir(real):
            raise PmError("NOT_FOUND", f"there is no folder {safe_repr(folder.name)} there.")
        source = source._replace(folder=real)
    _save(ws, [*registered(ws), source])
    return source


def unregister(ws: Workspace, id: str) -> Source:
    source = require(id, registered(ws))
    _save(ws, [other for other in registered(ws) if other != source])
    return source


def _save(ws: Workspace, sources: list[Source]) -> None:
    entries = [":".join(filter(None, source)) for source in dict.fromkeys(sources)]
    config.set_personal(ws.project, _SETTING, entries)
