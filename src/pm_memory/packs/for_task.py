"""The pack for a task: what bears on it, beside the pins and severe rules."""

from itertools import chain, zip_longest
from typing import TYPE_CHECKING, NamedTuple

from pm_memory.clients.instruction_files import is_written_for
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.freshness.tied import tied_to
from pm_memory.memories import last_conversation, render
from pm_memory.memories.find import Condition, find_memories
from pm_memory.memory_types import TASK_SUMMARY, TYPES
from pm_memory.model import Record
from pm_memory.packs import choosing
from pm_memory.packs.loaded import Loaded
from pm_memory.packs.pack import Pack, cost
from pm_memory.ranking.rank import Question
from pm_memory.store.workspace import Workspace
from pm_memory.text.resuming import asks_to_resume

if TYPE_CHECKING:
    from pm_memory.documents.cite import Passage

_FOOTER = "{} more not shown: call search_memory."
_OVERHEAD = render.tokens(render.framed([_FOOTER.format(100_000)]))
_SHORTEST_LINE = 12  # tokens
_MOST_ENTRIES = 60  # more than any budget holds in full
_MOST_RELEVANT = 10  # by words, and as many by files
_MOST_SUMMARIES = 2
_NEAR_THE_BEST = 0.45  # a match far behind the best is seldom relevant
_BUT_SUMMARIES = tuple(name for name in TYPES if name != TASK_SUMMARY.name)


class _Line(NamedTuple):
    record: Record
    text: str
    brief: bool


class _Lines:
    """The lines chosen so far, and their cost."""

    def __init__(self, ws: Workspace) -> None:
        self._checker = FreshnessChecker(ws)
        self.chosen: dict[str, _Line] = {}
        self.used = 0

    def add(self, records: list[Record], budget: int, limit: int, *, brief: bool) -> None:
        """Add each record that fits. One that is there by title grows to its full line."""
        for record in records:
            held = self.chosen.get(record.id)
            grows = held is not None and held.brief and not brief
            is_new = held is None and len(self.chosen) < limit
            if not (grows or is_new):
                continue
            used = self.used - cost(held.text) if held else self.used
            room = budget - used
            # Freshness is slow to work out, and can only lengthen the line.
            if room < _SHORTEST_LINE or cost(render.entry(record, brief=brief)) > room:
                continue
            record = held.record if held else self._checker.annotate(record)
            text = render.entry(record, brief=brief)
            if cost(text) <= room:
                self.chosen[record.id] = _Line(record, text, brief)
                self.used = used + cost(text)


def build(
    ws: Workspace,
    loaded: Loaded,
    question: Question | None,
    files: list[str],
    *,
    among: Condition,
    max_tokens: int,
    limit: int | None,
) -> Pack:
    standing, total = choosing.standing(ws)
    standing = list(filter(loaded.lacks, standing))
    total -= len(loaded.ids)
    relevant = _relevant(ws, loaded, question, files, among)
    total += sum(not record.standing for record in relevant)
    lines = _fit(ws, standing, relevant, max_tokens - _OVERHEAD, limit or _MOST_ENTRIES)
    ids = dict.fromkeys(record.id for record in [*standing, *relevant] if record.id in lines)
    chosen = sorted((lines[id] for id in ids), key=lambda line: -line.record.standing)
    omitted = max(total - len(chosen), 0)
    body = [line.text for line in chosen]
    if omitted:
        body.append(_FOOTER.format(omitted))
    abridged = frozenset(line.record.id for line in chosen if line.brief)
    text = render.framed(body) if chosen else ""
    return Pack([line.record for line in chosen], omitted, text, abridged)


def with_documents(ws: Workspace, built: Pack, passages: list["Passage"], max_tokens: int) -> Pack:
    """Add each passage that fits in what the memories left, so that none of those is displaced."""
    for passage in passages:
        opened = (built.text or render.framed([])).removesuffix(render.CLOSE)
        text = f"{opened}{passage.entry()}\n{render.CLOSE}"
        if render.tokens(text) <= max_tokens and not is_written_for(ws.caller.client, passage.path):
            built = built._replace(text=text, docs=(*built.docs, passage))
    return built


def _relevant(
    ws: Workspace, loaded: Loaded, question: Question | None, files: list[str], among: Condition
) -> list[Record]:
    """What bears on a task and its files, with summaries last."""

    def matching(within: Condition) -> list[Record]:
        if question is None:
            return []
        return loaded.others(lambda n: _matching(ws, question, files, within, n), _MOST_RELEVANT)

    found = matching(among)
    summaries = [record for record in found if record.type == TASK_SUMMARY.name]
    if len(summaries) > _MOST_SUMMARIES:  # they may have hidden a rule
        found = matching(among.also("m.type != ?", TASK_SUMMARY.name))
    lasting = [record for record in found if record.type != TASK_SUMMARY.name]
    tied = loaded.others(lambda n: tied_to(ws, files, _BUT_SUMMARIES, n), _MOST_RELEVANT)
    in_turn = filter(None, chain.from_iterable(zip_longest(lasting, tied)))
    relevant = list({record.id: record for record in in_turn}.values())
    last = last_conversation.find(ws) if question and asks_to_resume(question.text) else None
    if last:  # an older summary may share more words with the request
        return [*filter(loaded.lacks, [last]), *relevant]
    return [*relevant, *summaries[:_MOST_SUMMARIES]]


def _matching(
    ws: Workspace, question: Question, files: list[str], among: Condition, count: int
) -> list[Record]:
    found = find_memories(ws, question, count, among, files=files, confident_only=True).results
    return [result.record for result in found if result.score >= _NEAR_THE_BEST * found[0].score]


def _fit(
    ws: Workspace, standing: list[Record], relevant: list[Record], budget: int, limit: int
) -> dict[str, _Line]:
    """Pins and severe rules that do not bear on the task take at most half."""
    lines = _Lines(ws)
    ids = {record.id for record in relevant}
    others = [record for record in standing if record.id not in ids]
    half = budget // 2
    lines.add(others, half, limit // 2, brief=True)
    used_by_others = lines.used
    lines.add(relevant, budget, limit, brief=False)
    lines.add(relevant, budget, limit, brief=True)
    ceiling = min(budget, lines.used - used_by_others + half)
    lines.add(others, ceiling, limit, brief=True)
    lines.add(others, ceiling, limit, brief=False)
    return lines.chosen
