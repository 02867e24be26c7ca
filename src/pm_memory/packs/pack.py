"""A pack: memories as one text for an agent, within a budget of tokens."""

from typing import TYPE_CHECKING, NamedTuple

from pm_memory.memories import render
from pm_memory.model import Json, Record

if TYPE_CHECKING:
    from pm_memory.documents.cite import Passage

MIN_TOKENS, MAX_TOKENS = 1, 12_000


class Pack(NamedTuple):
    memories: list[Record]
    omitted: int
    text: str  # empty when there is nothing to say
    abridged: frozenset[str] = frozenset()  # the ids that are shown by title alone
    docs: tuple["Passage", ...] = ()
    ended: tuple[str, ...] = ()  # the ids of memories that it says are no longer in force

    @property
    def tokens(self) -> int:
        return render.tokens(self.text)

    def as_json(self) -> Json:
        memories = [record.as_json() for record in self.memories]
        docs = [passage.as_json() for passage in self.docs]
        return {"memories": memories, "docs": docs, "omitted": self.omitted, "tokens": self.tokens}


def cost(line: str) -> int:
    """The tokens that one line adds to a pack."""
    return render.tokens(line + "\n")
