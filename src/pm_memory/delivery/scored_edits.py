"""Most clients report an edit both before and after it. Scoring it once is enough."""

import zlib

from pm_memory.clients.events import Event
from pm_memory.store import answers
from pm_memory.store.workspace import Workspace


def note(ws: Workspace, event: Event) -> None:
    answers.keep(ws, _question(event), _checksum(event))


def includes(ws: Workspace, event: Event) -> bool:
    return bool(answers.recall(ws, _question(event)) == _checksum(event))


def _question(event: Event) -> list[str]:
    return ["last edit scored", event.session, event.agent]


def _checksum(event: Event) -> int:
    return zlib.crc32(repr(event.tool).encode(errors="replace"))
