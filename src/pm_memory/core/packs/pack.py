"""A pack: the chosen memories, fitted to a budget of tokens."""

from typing import TYPE_CHECKING, NamedTuple

from pm_memory.base.memory import Json, Record
from pm_memory.clients.instruction_files import is_written_for
from pm_memory.core.freshness.check import FreshnessChecker
from pm_memory.core.memories import render
from pm_memory.core.memories.find import PROJECT, Condition
from pm_memory.core.packs import select
from pm_memory.core.packs.loaded import Loaded
from pm_memory.core.ranking.rank import Question
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.core.documents.cite import Passage

MIN_TOKENS, MAX_TOKENS = 1, 12_000
_FOOTER = "{} more not shown: call search_memory."
_OVERHEAD = render.tokens(render.framed([_FOOTER.format(100_000)]))
_SHORTEST_LINE = 12


class Pack(NamedTuple):
    memories: list[Record]
    omitted: int
    text: str  # empty when there is nothing to say
    abridged: frozenset[str] = frozenset()  # the ids that are shown by title alone
    docs: tuple["Passage", ...] = ()

    @property
    def tokens(self) -> int:
        return render.tokens(self.text)

    def as_json(self) -> Json:
        memories = [record.as_json() for record in self.memories]
        docs = [passage.as_json() for passage in self.docs]
        return {"memories": memories, "docs": docs, "omitted": self.omitted, "tokens": self.tokens}


class _Lines:
    """The lines chosen so far, and their cost."""

    def __init__(self, ws: Workspace) -> None:
        self.checker = FreshnessChecker(ws)
        self.chosen: dict[str, tuple[Record, str, bool]] = {}
        self.used = 0

    def add(self, records: list[Record], budget: int, limit: int, *, brief: bool) -> None:
        """Add each record that fits. One that is there by title grows to its full line."""
        for record in records:
            held = self.chosen.get(record.id)
            if (held and (brief or not held[2])) or (not held and len(self.chosen) >= limit):
                continue
            room = budget - self.used + (_cost(held[1]) if held else 0)
            if room < _SHORTEST_LINE or _cost(render.entry(record, brief=brief)) > room:
                continue
            record = self.checker.annotate(held[0] if held else record)
            line = render.entry(record, brief=brief)
            if _cost(line) <= room:
                self.chosen[record.id] = record, line, brief
                self.used = budget - room + _cost(line)


def build(
    ws: Workspace,
    question: Question | None = None,
    files: list[str] | None = None,
    *,
    limit: int | None = None,
    max_tokens: int | None = None,
    rules_only: bool = False,
    among: Condition = PROJECT,
) -> Pack:
    budget = (max_tokens or ws.settings.get("pack.max_tokens")) - _OVERHEAD
    limit = limit or select.MOST
    standing, total = select.standing(ws)
    loaded = Loaded(ws, lambda record: among is PROJECT or among.holds_for(ws, record))
    standing, lines = list(filter(loaded.lacks, standing)), _Lines(ws)
    total -= len(loaded.ids)
    if question or files:
        relevant = select.for_task(ws, loaded, question, files or [], among)
        _fit_task(lines, standing, relevant, budget, limit)
        total += sum(not record.standing for record in relevant)
        order = [*standing, *relevant]
    else:
        rest = (select.rules if rules_only else select.essentials)(ws, loaded)
        _fit_essentials(lines, standing, rest, budget, limit)
        order = [*standing, *sorted(rest, key=lambda record: select.ORDER.index(record.type))]
        named = len({record.id for record in order})
        total = named if rules_only else select.count_active(ws) - len(loaded.ids)
    ids = sorted(
        dict.fromkeys(r.id for r in order if r.id in lines.chosen),
        key=lambda id: -lines.chosen[id][0].standing,
    )
    chosen = [lines.chosen[id] for id in ids]
    omitted = max(total - len(chosen), 0)
    body = [line for _, line, _ in chosen] + [_FOOTER.format(omitted)] * bool(omitted)
    abridged = frozenset(record.id for record, _, brief in chosen if brief)
    return Pack(
        [record for record, _, _ in chosen],
        omitted,
        render.framed(body) if chosen else "",
        abridged,
    )


def with_documents(
    ws: Workspace, built: Pack, passages: list["Passage"], max_tokens: int | None = None
) -> Pack:
    """Add each passage that fits in what the memories left, so that none of those is displaced."""
    budget = max_tokens or ws.settings.get("pack.max_tokens")
    for passage in (p for p in passages if not is_written_for(ws.caller, p.path)):
        opened = (built.text or render.framed([])).removesuffix(render.CLOSE)
        text = f"{opened}{passage.entry()}\n{render.CLOSE}"
        if render.tokens(text) <= budget:
            built = built._replace(text=text, docs=(*built.docs, passage))
    return built


def _fit_task(
    lines: _Lines, standing: list[Record], relevant: list[Record], budget: int, limit: int
) -> None:
    # Standing rules that do not bear on the task take at most half.
    ids = {record.id for record in relevant}
    others = [record for record in standing if record.id not in ids]
    share, places = budget // 2, limit // 2
    lines.add(others, share, places, brief=True)
    reserved = lines.used
    lines.add(relevant, budget, limit, brief=False)
    lines.add(relevant, budget, limit, brief=True)
    rest = min(budget, lines.used - reserved + share)
    lines.add(others, rest, limit, brief=True)
    lines.add(others, rest, limit, brief=False)


def _fit_essentials(
    lines: _Lines, standing: list[Record], rest: list[Record], budget: int, limit: int
) -> None:
    # Every rule is named before anything is spelled out, and summaries get only what is left.
    lasting = [record for record in rest if record.type != "task_summary"]
    constraints = [record for record in rest if record.type == "constraint"]
    lines.add(standing, budget, limit, brief=True)
    lines.add(constraints, budget * 2 // 3, limit, brief=True)
    lines.add(standing, budget * 2 // 3, limit, brief=False)
    lines.add([r for r in lasting if r.type != "constraint"], budget, limit, brief=True)
    lines.add([*standing, *lasting], budget, limit, brief=False)
    lines.add(rest, budget, limit, brief=False)


def _cost(line: str) -> int:
    return render.tokens(line + "\n")
