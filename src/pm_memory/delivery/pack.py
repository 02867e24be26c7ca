"""A pack: memories as one text for an agent, within a budget of tokens."""

import zlib
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pm_memory.freshness.check import FreshnessChecker
from pm_memory.memories import render
from pm_memory.model import Json, Record
from pm_memory.store.traces import Form
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.documents.cite import Passage

MIN_TOKENS, MAX_TOKENS = 1, 12_000
HOOK_TOKENS = 2600  # 9,100 bytes. Claude Code drops what is past 10,000 characters.
_FRAME = render.tokens(render.framed([]))


class Pack(NamedTuple):
    memories: list[Record]
    omitted: int
    text: str  # empty when there is nothing to say
    abridged: frozenset[str] = frozenset()  # the ids that are shown by title alone
    docs: tuple["Passage", ...] = ()
    commits: tuple[Json, ...] = ()

    @property
    def tokens(self) -> int:
        return render.tokens(self.text)

    def form_of(self, record: Record) -> Form:
        return "title" if record.id in self.abridged else "whole"

    def as_json(self) -> Json:
        memories = [record.as_json() for record in self.memories]
        docs = [passage.as_json() for passage in self.docs]
        found = {"memories": memories, "docs": docs, "commits": list(self.commits)}
        return {**found, "omitted": self.omitted, "tokens": self.tokens}


def names_files(record: Record) -> bool:
    """A memory about the whole repository is about no file in particular."""
    return any(pattern != "**" for pattern in record.files)


class _Line(NamedTuple):
    record: Record
    form: Form
    heading: str
    text: str


class Packer:
    """Takes lines while they fit. Every pack, delivery and refusal is made with one."""

    def __init__(
        self, ws: Workspace, budget: int, *, limit: int | None = None, said: Collection[int] = ()
    ) -> None:
        """`said` holds the checksums of the notes on changed code that the agent has read."""
        self._checker = FreshnessChecker(ws)
        self._limit = limit
        self.said = set(said)
        self.lines: dict[str, _Line] = {}
        self._headings: set[str] = set()  # those that have been given their room
        self.room = budget - _FRAME

    def add(
        self,
        record: Record,
        form: Form,
        heading: str = "",
        *,
        leave: int = 0,
        length: int = render.SUMMARY_CHARS,
    ) -> bool:
        """Whether it is now in the pack in that form, with `leave` tokens still free.

        A memory that is there by title grows to its whole entry. `length` cuts the summary.
        """
        held = self.lines.get(record.id)
        if held and form in ("title", held.form):
            return True
        if not held and len(self.lines) == self._limit:
            return False
        room = self.room + (render.cost(held.text) if held else 0)
        if heading and heading not in self._headings:
            room -= render.cost(f"{heading}:")
        # Freshness is slow to work out, and can only lengthen the line.
        if render.cost(_worded(record, form, heading, length)) > room - leave:
            return False
        record = self._checker.annotate(held.record if held else record)
        worded, notes = self._without_old_news(record)
        text = _worded(worded, form, heading, length)
        if render.cost(text) > room - leave:
            return False
        if form == "whole":
            self.said |= notes
        self.lines[record.id] = _Line(record, form, heading, text)
        self._headings.add(heading)
        self.room = room - render.cost(text)
        return True

    def finish(
        self,
        closing: Sequence[str] = (),
        *,
        omitted: int = 0,
        order: Sequence[str] = (),
        with_warning: bool = True,
    ) -> Pack:
        """`order` holds the ids or the headings that come first. `closing` was given its room."""
        places = {name: place for place, name in enumerate(order)}
        headings = dict.fromkeys(["", *(line.heading for line in self.lines.values())])
        chosen = sorted(self.lines.values(), key=lambda line: places.get(line.record.id, 0))
        body, records = [], []
        for heading in sorted(headings, key=lambda name: places.get(name, -1)):
            under = [line for line in chosen if line.heading == heading]
            if heading and under:
                body.append(f"{heading}:")
            body += [line.text for line in under]
            records += [line.record for line in under]
        if self.room < 0 or not (body or closing):
            return Pack([], omitted, "")
        abridged = frozenset(id for id, line in self.lines.items() if line.form == "title")
        text = render.framed([*body, *closing], with_warning=with_warning)
        return Pack(records, omitted, text, abridged)

    def _without_old_news(self, record: Record) -> tuple[Record, set[int]]:
        """That some code has changed is said once, however many memories are about it."""
        freshness = record.freshness
        if not freshness or freshness.state != "changed" or record.is_unmerged:
            return record, set()
        if record.traits.nature == "rule":  # it holds however the code that it mentions changes
            return record._replace(freshness=freshness._replace(note="")), set()
        notes = {zlib.crc32(note.encode()): note for note in freshness.note.split("; ")}
        news = "; ".join(note for checksum, note in notes.items() if checksum not in self.said)
        return record._replace(freshness=freshness._replace(note=news)), set(notes)


def _worded(record: Record, form: Form, heading: str, length: int) -> str:
    """A heading says what a line is, so the line can leave out its type and date."""
    if not heading:
        return render.entry(record, brief=form == "title", length=length)
    if form == "whole":
        return render.entry(record, length=length, tagged=False)
    if heading == render.MAY_APPLY:  # the agent may well want to open it
        return f"- [{record.id}] {render.headline(record, typed=True)}"
    return f"- {render.headline(record, typed=heading != record.traits.heading)}"
