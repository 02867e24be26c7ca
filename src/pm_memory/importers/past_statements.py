"""Finding the lasting things that the person said in earlier conversations."""

from collections import Counter
from contextlib import suppress

from pm_memory.capture import spoken
from pm_memory.capture.inbox import is_restated, new_candidate
from pm_memory.clients.events import Message
from pm_memory.clients.transcripts import Reading, Repository
from pm_memory.memory_types import PREFERENCE
from pm_memory.model import normalise
from pm_memory.store import memories
from pm_memory.store.inbox import Candidate
from pm_memory.store.workspace import Workspace

MOST_OFFERED = 20
MAX_TRANSCRIPTS = 500  # the newest
_SHORTEST = 20  # bytes. Less than this meant something only in its conversation.
_COMPARED_MEMORIES = 500


def candidates(ws: Workspace) -> list[Candidate]:
    """What was said most often, then what was said outright to be for later, then the newest."""
    newest: dict[str, tuple[str, Message]] = {}
    times: Counter[str] = Counter()
    for message in sorted(_messages_with_a_cue(ws), key=lambda message: message.at):
        for text in spoken.redacted_statements(message.text):
            if len(text.encode()) >= _SHORTEST:
                newest[normalise(text)] = text, message
                times[normalise(text)] += 1

    def rank(key: str) -> tuple[int, bool, str]:
        text, message = newest[key]
        return times[key], spoken.is_outright(text), message.at

    best = [newest[key] for key in sorted(newest, key=rank, reverse=True)[: 2 * MOST_OFFERED]]
    found = [new_candidate("transcript", text, PREFERENCE.name) for text, _ in best]
    saved = memories.saved_since(ws.store, "", _COMPARED_MEMORIES)
    return [each for each in found if not any(is_restated(each, r) for r in saved)][:MOST_OFFERED]


def _messages_with_a_cue(ws: Workspace) -> list[Message]:
    repository = Repository(ws.project)
    transcripts = sorted(repository.transcripts(), key=lambda each: each.path.stat().st_mtime)
    found = {}  # by id, since a resumed conversation repeats earlier rows in a new file
    for transcript in transcripts[-MAX_TRANSCRIPTS:]:
        with suppress(OSError):
            for message in Reading(transcript, quick=True):
                is_own = message.speaker == "person" and repository.owns(message.cwd)
                if is_own and spoken.lasting_statements(message.text):
                    found[message.uuid, message.text] = message
    return list(found.values())
