"""Clients' transcripts: which belong to a repository, and who said what in them.

for transcript in Repository(project).transcripts():
    for message in Reading(transcript):
        ...
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from pm_memory.base.project import Project, find_project, linked_worktrees
from pm_memory.clients.base import Transcript, TranscriptReader, all_clients, client_named
from pm_memory.clients.events import Event, Message
from pm_memory.clients.payloads import Payload, parse_row
from pm_memory.errors import PmError

_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_NO_TIME = "1970-01-01T00:00:00Z"


def clients_with_transcripts() -> list[str]:
    return [client.name for client in all_clients() if client.transcript_reader]


class Repository:
    """All of a repository's working trees."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.root = project.root
        self._roots = {project.root, project.main, *linked_worktrees(project)}
        self._owned: dict[str, bool] = {}

    def transcripts(self, *clients: str) -> list[Transcript]:
        """Those of the named clients, or of all. Check each message's `cwd` with `owns`.

        Some may be another project's: Claude Code files `shop-admin` and `shop/admin` together.
        """
        found = []
        for name in clients or clients_with_transcripts():
            found += client_named(name).transcripts(self._roots)
        return sorted(each for each in found if each.path.is_file() and not each.path.is_symlink())

    def owns(self, cwd: str) -> bool:
        if "\0" in cwd or not os.path.isabs(cwd):
            return False
        if cwd not in self._owned:
            self._owned[cwd] = self._holds(Path(os.path.realpath(cwd)))
        return self._owned[cwd]

    def _holds(self, folder: Path) -> bool:
        if not any(folder.is_relative_to(root) for root in self._roots):
            return False
        # A repository nested in this one is another project. The folder itself may be gone.
        nearest = next(path for path in (folder, *folder.parents) if os.path.isdir(path))
        try:
            return find_project(nearest).main == self._project.main or folder in self._roots
        except PmError:
            return False


class Reading:
    """The messages of a transcript, from the byte at `start` on. Iterating may raise OSError.

    Afterwards `end` is where to start next time, and `damaged` counts lines that are not JSON.
    With `quick`, lines that hold only a tool's output are not parsed, and so not counted.
    """

    def __init__(self, transcript: Transcript, start: int = 0, *, quick: bool = False) -> None:
        self.transcript = transcript
        self.end = start
        self.damaged = 0
        self._quick = quick

    def __iter__(self) -> Iterator[Message]:
        reader_type = client_named(self.transcript.client).transcript_reader
        if reader_type is None:
            return
        reader = reader_type()
        seen = set()  # Gemini CLI writes a message again each time that it learns more of it
        with self.transcript.path.open("rb") as stream:
            for row in self._rows(stream, reader):
                for message in map(self._completed, reader.messages(row)):
                    key = hash((message.uuid, message.text))
                    if message.text and key not in seen:
                        seen.add(key)
                        yield message

    def _rows(self, stream: IO[bytes], reader: TranscriptReader) -> Iterator[Payload]:
        if self.transcript.path.suffix == ".json":  # one document, rewritten as it grows
            document = parse_row(stream.read())
            if document is None:
                self.damaged += 1
            yield document or {}
            return
        if self.end:
            # The first row names the conversation. Whatever was said in it has been read.
            list(reader.messages(parse_row(stream.readline()) or {}))
            stream.seek(self.end)
        for line in stream:
            is_skipped = self._quick and not reader.may_hold_words(line)
            row = {} if is_skipped else parse_row(line)
            if row is None and not line.endswith(b"\n"):
                return  # still being written: read it next time
            self.end += len(line)
            if row is None:
                self.damaged += 1
            elif row:
                yield row

    def _completed(self, message: Message) -> Message:
        stamp = re.match(_TIME, message.at, re.ASCII)
        at = f"{stamp[0]}Z" if stamp else _NO_TIME
        session = message.session or self.transcript.path.stem
        return message._replace(
            uuid=message.uuid or f"{session} {at}",
            session=session,
            at=at,
            cwd=message.cwd or self.transcript.folder,
        )


def conversation(event: Event) -> Iterator[Message]:
    """What has been said so far in a hook's conversation, in any client. It is not redacted."""
    for number, request in enumerate(event.requests):
        yield Message(f"{event.session} {number}", event.session, "person", _NO_TIME, "", request)
    if not os.path.isfile(event.transcript):
        return
    try:
        yield from Reading(Transcript(event.client, Path(event.transcript)), quick=True)
    except OSError:
        return
