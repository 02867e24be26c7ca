"""The pack without a task: pins and severe rules, then an index of as many titles as fit.

The agent is the best judge of what matters, and a title costs a quarter of a whole entry.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from pm_memory.freshness.check import FreshnessChecker
from pm_memory.memories import failures, render
from pm_memory.memory_types import COMMAND, TASK_SUMMARY, TYPES
from pm_memory.model import Record
from pm_memory.packs import choosing
from pm_memory.packs.loaded import Loaded
from pm_memory.packs.pack import Pack, cost
from pm_memory.store import memories
from pm_memory.store.memories import Group
from pm_memory.store.workspace import Workspace

_ORDER = ("rule", "knowledge", "work", "event")
_FRAME = render.tokens(render.framed([]))
_TOKENS_A_TITLE = 16  # about the usual
_FOOTER_TOKENS = 36
_COMMAND_TOKENS = 70  # a line or two
_MOST_COMMANDS = 12
_MOST_SUMMARIES = 2
_MOST_AREAS = 4
_MOST_MISSES = 5  # titles that did not fit before the index counts as full


def build(
    ws: Workspace,
    loaded: Loaded,
    budget: int,
    *,
    launched_in: str = "",
    types: tuple[str, ...] = tuple(TYPES),
    reserved: Sequence[str] = (),
    limit: int | None = None,
    with_summaries: bool = False,
) -> Pack:
    """`reserved` lines come last, and keep their room however many memories there are."""
    groups = [group for db in ws.stores() for group in memories.groups(db, types)]
    total = sum(group.size for group in groups if TYPES[group.type].pack_share)
    is_crowded = total * _TOKENS_A_TITLE > budget / 2
    reserved = _fitting(reserved, most_reserved(budget))
    index = _Index(ws, budget - sum(map(cost, reserved)) - _FOOTER_TOKENS, limit)
    index.add_standing(filter(loaded.lacks, choosing.standing(ws)[0]))
    if COMMAND.name in types:
        failed = {record.id for record in failures.failed_here(ws)}
        commands = _newest(ws, loaded, COMMAND.name, _MOST_COMMANDS)
        index.add_commands([record for record in commands if record.id not in failed])
    titled = tuple(name for name in types if TYPES[name].pack_share)
    nearby = choosing.nearby(ws, launched_in, titled) if is_crowded else []
    index.add_titles(chain(filter(loaded.lacks, nearby), choosing.in_fair_turns(groups, loaded)))
    if with_summaries:
        index.add_titles(_newest(ws, loaded, TASK_SUMMARY.name, _MOST_SUMMARIES))
    index.spell_out(budget // 2)
    footer = _footer(groups, index.records, len(loaded.ids)) if index.is_full else []
    omitted = sum(group.size for group in groups) - len(index.records) - len(loaded.ids)
    return index.finish([*footer, *reserved], max(omitted, 0))


def most_reserved(budget: int) -> int:
    return budget // 2


def of_records(
    ws: Workspace, records: list[Record], budget: int, *, ended: Sequence[Record] = ()
) -> Pack:
    """The same, of given memories. `ended` are ones that the agent has, and should drop."""
    lines = [f"No longer in force: {render.headline(record)}" for record in ended]
    reserved = _fitting(lines, budget // 4)
    index = _Index(ws, budget - sum(map(cost, reserved)) - _FOOTER_TOKENS, None)
    index.add_standing(record for record in records if record.standing)
    index.add_commands([record for record in records if record.type == COMMAND.name])
    index.add_titles(record for record in records if record.traits.pack_share)
    index.spell_out(budget // 2)
    omitted = len(records) - len(index.records)
    footer = [f"{omitted} more: call search_memory."] if index.is_full else []
    pack = index.finish([*footer, *reserved], omitted)
    return pack._replace(ended=tuple(record.id for record in ended[: len(reserved)]))


class _Index:
    """The lines chosen so far, and their cost."""

    def __init__(self, ws: Workspace, budget: int, limit: int | None) -> None:
        self._checker = FreshnessChecker(ws)
        self._budget, self._limit = budget, limit
        self._used = _FRAME
        self._lines: dict[str, str] = {}
        self._whole: set[str] = set()
        self._headings: set[str] = set()
        self.records: dict[str, Record] = {}
        self.is_full = False

    def add_standing(self, records: Iterable[Record]) -> None:
        """Each is named before any is spelled out, and they leave a third for the others."""
        for record in records:
            record = self._checker.annotate(record)
            self.is_full |= not self._add(record, render.entry(record, brief=True))
        self.spell_out(self._budget * 2 // 3)

    def add_commands(self, records: list[Record]) -> None:
        """Those that pass. Runs of one program with other options would crowd out the rest."""
        ceiling = min(self._used + _COMMAND_TOKENS, self._budget // 2 + self._used)
        for record in sorted(records, key=lambda record: len(record.content["command"])):
            if record.content.get("exitCode") != 0 or record.id in self.records:
                continue
            record = self._checker.annotate(record)
            line = render.headline(record)
            if not record.is_stale and self._used + cost(line) <= ceiling:
                self._add(record, line, COMMAND.heading)

    def add_titles(self, records: Iterable[Record]) -> None:
        misses = 0
        for record in records:
            if record.id in self.records:
                continue
            record = self._checker.annotate(record)
            if not self._add(record, f"- {render.headline(record)}", _heading(record)):
                self.is_full = True
                misses += 1
                if misses >= _MOST_MISSES:
                    return

    def spell_out(self, ceiling: int) -> None:
        """Give whole entries, first chosen first, while the pack stays under `ceiling`."""
        for id, record in self.records.items():
            if self._used >= ceiling:
                return
            if id in self._whole or (record.type == COMMAND.name and not record.standing):
                continue
            line = render.entry(record)
            used = self._used - cost(self._lines[id]) + cost(line)
            if used <= min(ceiling, self._budget):
                self._lines[id], self._used = line, used
                self._whole.add(id)

    def finish(self, closing: list[str], omitted: int) -> Pack:
        sections = self._sections()
        body = []
        for heading, records in sections.items():
            lines = [self._lines[record.id] for record in records]
            if heading == COMMAND.heading:
                body.append(f"{heading}: {'; '.join(lines)}")
            elif heading and not self._whole.issuperset(record.id for record in records):
                body += [f"{heading}:", *lines]
            else:
                body += lines  # a whole entry names its own type
        if not body and not self.is_full and not closing:
            return Pack([], omitted, "")
        text = render.framed([*body, *closing]) if self._budget >= _FRAME else ""
        records = [record for section in sections.values() for record in section]
        return Pack(records, omitted, text, frozenset(self.records.keys() - self._whole))

    def _sections(self) -> dict[str, list[Record]]:
        """Pins and severe rules, rules, other types, then commands. A file keeps its own order."""
        by_nature = sorted(TYPES.values(), key=lambda entry: _ORDER.index(entry.nature))
        sections: dict[str, list[Record]] = {"": []}
        for entry in by_nature:
            for record in self.records.values():
                if record.type == entry.name and not record.standing:
                    sections.setdefault(_heading(record), []).append(record)
        for records in sections.values():
            records.sort(key=lambda record: (record.source.get("path", ""), record.line))
        sections[""] = [record for record in self.records.values() if record.standing]
        return sections

    def _add(self, record: Record, line: str, heading: str = "") -> bool:
        needed = cost(line)
        if heading and heading not in self._headings:
            needed += cost(f"{heading}: ")
        if self._used + needed > self._budget or len(self.records) == self._limit:
            return False
        self.records[record.id], self._lines[record.id] = record, line
        self._headings.add(heading)
        self._used += needed
        return True


def _heading(record: Record) -> str:
    """The rules of one file stay together, whichever type each was given."""
    if record.traits.nature == "rule" and "loadedBy" in record.source:
        return f"Rules from {render.inline(record.source.get('path', ''), 80)}"
    return record.traits.heading


def _newest(ws: Workspace, loaded: Loaded, type: str, count: int) -> list[Record]:
    def fetch(most: int) -> list[Record]:
        return [record for db in ws.stores() for record in memories.of_type(db, type, most)]

    return loaded.others(fetch, count)


def _fitting(lines: Sequence[str], budget: int) -> list[str]:
    kept = list(lines)
    while sum(map(cost, kept)) > budget:
        kept.pop()
    return kept


def _footer(groups: list[Group], shown: dict[str, Record], known_to_client: int) -> list[str]:
    """How many memories are not named, and which areas hold most of them."""
    rest: Counter[str] = Counter()
    for group in groups:
        if TYPES[group.type].pack_share:
            rest[group.area] += group.size
    rest -= Counter(record.area for record in shown.values() if record.traits.pack_share)
    count = rest.total() - known_to_client
    if count < 1:
        return []
    areas = Counter({area: size for area, size in rest.items() if area not in ("", ".")})
    if sum(size for _, size in areas.most_common(_MOST_AREAS)) < areas.total() / 2:
        # They are spread thinly, so whole top folders say more.
        folders: Counter[str] = Counter()
        for area, size in areas.items():
            folders[choosing.top_folder(area)] += size
        areas = folders
    largest = [
        f"{render.inline(area, 40)} ({size})" for area, size in areas.most_common(_MOST_AREAS)
    ]
    for named in range(len(largest), 0, -1):
        line = f"{count} more, such as in {', '.join(largest[:named])}: call search_memory."
        if cost(line) <= _FOOTER_TOKENS:
            return [line]
    return [f"{count} more: call search_memory."]
