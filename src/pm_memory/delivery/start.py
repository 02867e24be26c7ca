"""What a context is told when it begins, and when memory changes while it runs.

A memory that names files comes with them. The start is for those that have no other way in, and
since an agent keeps a rule on its title alone, it spends its room on titles.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, product, zip_longest

from pm_memory.clients.events import Answer, Event
from pm_memory.clients.hook_command import DEFAULT_CLIENT
from pm_memory.delivery import context as contexts
from pm_memory.delivery.context import Context, trace, unless_unwritable
from pm_memory.delivery.loaded import Loaded
from pm_memory.delivery.pack import HOOK_TOKENS, Pack, Packer, names_files
from pm_memory.freshness.tied import notice_moves
from pm_memory.memories import listings, render
from pm_memory.memory_types import COMMAND, LASTING, TASK_SUMMARY, TYPES, Nature, of_nature
from pm_memory.model import Record
from pm_memory.store import memories
from pm_memory.store.local import forget_old_answers
from pm_memory.store.traces import Shown
from pm_memory.store.workspace import Workspace

_READER_TOKENS = 800  # for a subagent that cannot edit
_MOST_READ = 400  # memories of one kind: more than a hook has room for
_LONGEST_SUMMARY = 1200  # characters
_ASIDES = {"work": (8, 200), "event": (12, 80)}  # how many to try, and their tokens at most
_FOOTER = "{} more come with their files or by search_memory. get_memory opens a title."
_CHANGED = "Changed since you were told"
_ENDED, _ENDED_TOKENS = "No longer in force: {} [{}]", HOOK_TOKENS // 4
WITHOUT_FILES = "NOT EXISTS (SELECT 1 FROM memory_files f WHERE f.id = m.id AND f.pattern != '**')"
_NATURES: tuple[Nature, ...] = ("rule", "knowledge", "work", "event")
_HEADINGS = [TYPES[name].heading for nature in _NATURES for name in of_nature(nature)]


def build(
    ws: Workspace,
    loaded: Loaded,
    max_tokens: int,
    *,
    limit: int | None = None,
    reserved: Sequence[str] = (),
    with_summaries: bool = False,
) -> tuple[Pack, int]:
    """The start pack, and how many memories without files it has no room for.

    `reserved` lines come last, and keep their room however many memories there are.
    """
    reserved = render.fitting(reserved, max_tokens // 2)
    packer = Packer(ws, max_tokens - sum(map(render.cost, reserved)), limit=limit)
    counts = _counts(ws)
    packer.room -= render.cost(_FOOTER.format(sum(counts.values())))
    is_few = sum(counts[name] for name in LASTING) <= _MOST_READ
    where = memories.ACTIVE if is_few else f"{memories.ACTIVE} AND {WITHOUT_FILES}"
    clause = f"WHERE {where} AND m.type = ? ORDER BY m.weight DESC, m.line, m.updated_at DESC"
    lasting: list[Record] = []
    for nature in ("rule", "knowledge"):
        if len(lasting) < _MOST_READ:  # otherwise rules alone overflow the pack
            for name, db in product(of_nature(nature), ws.stores()):
                found = memories.select(db, f"{clause} LIMIT ?", name, _MOST_READ)
                lasting += filter(loaded.lacks, found)
    asides = _asides(ws, loaded, with_summaries)
    wanted = list({r.id: r for r in [*filter(loaded.lacks, standing(ws)), *lasting]}.values())
    left_over = _fill(packer, wanted, asides, is_whole_store=is_few)
    accounted_for = len(packer.lines) + len(loaded.ids)
    more = sum(counts[name] for name in LASTING) - len(loaded.ids)
    more -= sum(line.record.traits.is_lasting for line in packer.lines.values())
    footer = [_FOOTER.format(more)] if more > 0 else []
    omitted = max(sum(counts.values()) - accounted_for, 0)
    return packer.finish([*footer, *reserved], omitted=omitted, order=_HEADINGS), left_over


def count_left_out(ws: Workspace) -> int:
    """For `pm status`. What the client loads from its own files needs no room."""
    ws = ws.lent_to(ws.caller._replace(client=ws.caller.client or DEFAULT_CLIENT))
    return build(ws, Loaded(ws), ws.settings.get("pack.max_tokens"))[1]


def standing(ws: Workspace) -> list[Record]:
    """Pinned memories, then high-severity constraints."""
    records = [record for db in ws.stores() for record in memories.standing(db, _MOST_READ)]
    return sorted(records, key=lambda record: not record.pinned)


def _counts(ws: Workspace) -> Counter[str]:
    query = f"SELECT type, count(*) FROM memories m WHERE {memories.ACTIVE} GROUP BY type"
    counts: Counter[str] = Counter()
    for db in ws.stores():
        counts.update({name: count for name, count in db.execute(query) if name in TYPES})
    return counts


def _asides(ws: Workspace, loaded: Loaded, with_summaries: bool) -> list[Record]:
    """Open work, and the commands that pass: the shortest, since the others only add options."""

    def newest(type: str, count: int) -> list[Record]:
        def fetch(most: int) -> list[Record]:
            return [record for db in ws.stores() for record in memories.of_type(db, type, most)]

        return loaded.others(fetch, count)

    failed = {record.id for record in listings.failed_here(ws)}
    commands = [
        record
        for record in newest(COMMAND.name, _ASIDES["event"][0])
        if record.content.get("exitCode") == 0 and record.id not in failed
    ]
    commands.sort(key=lambda record: len(record.content["command"]))
    work = [record for name in of_nature("work") for record in newest(name, _ASIDES["work"][0])]
    return [*commands, *work, *(newest(TASK_SUMMARY.name, 2) if with_summaries else [])]


def _fill(
    packer: Packer, records: list[Record], asides: list[Record], *, is_whole_store: bool
) -> int:
    """Returns how many of those without files were left out."""
    first = [record for record in records if record.standing]
    others = _by_need([r for r in records if not (r.standing or r.source.get("onRequest"))])
    third = packer.room // 3
    for record in first:  # each is named before any is spelled out
        packer.add(record, "title", "" if _is_always_whole(record) else _heading(record))
    is_small = is_whole_store and sum(map(_whole_cost, records)) <= 3 * third
    for record in first:
        if is_small or _is_always_whole(record):
            packer.add(record, "whole", leave=0 if is_small else third, length=render.UNCUT)
    for nature, (_, most) in _ASIDES.items():
        leave = max(packer.room - most, 2 * packer.room // 3 if others else 0)
        for record in asides:
            if record.traits.nature == nature:
                packer.add(record, "title", _heading(record), leave=leave)
    # Some name only the file to update afterwards, so all are named while that costs little.
    names_all = is_small or (is_whole_store and sum(map(_title_cost, records)) <= 2 * third)
    wanted = [record for record in others if names_all or not names_files(record)]
    left_over = sum(not packer.add(record, "title", _heading(record)) for record in wanted)
    for record in [*wanted, *asides] if is_small else []:
        if record.traits.nature != "event" and not render.is_document(record):
            packer.add(record, "whole", _heading(record), length=_LONGEST_SUMMARY)
    return left_over


def _is_always_whole(record: Record) -> bool:
    """A severe rule with files needs only its title until they are touched."""
    return record.pinned or not names_files(record)


def _title_cost(record: Record) -> int:
    return render.cost(f"- {render.headline(record)}")


def _whole_cost(record: Record) -> int:
    if render.is_document(record):
        return _title_cost(record)
    return render.cost(render.entry(record, length=_LONGEST_SUMMARY, tagged=False))


def _by_need(records: list[Record]) -> list[Record]:
    """Rules, then the rest, then proposals. Types take turns, so that none crowds another out."""

    def in_turns(types: Iterable[str]) -> Iterable[Record]:
        each = ([record for record in records if record.type == name] for name in types)
        return filter(None, chain.from_iterable(zip_longest(*each)))

    rules = list(in_turns(of_nature("rule")))
    rules.sort(key=lambda rule: rule.line if "loadedBy" in rule.source else 0)  # as in its file
    return sorted([*rules, *in_turns(of_nature("knowledge"))], key=render.is_undecided)


def _heading(record: Record) -> str:
    """The rules of one file stay together, whichever type each was given."""
    if record.traits.nature == "rule" and "loadedBy" in record.source:
        return f"Rules from {render.inline(record.source.get('path', ''), 80)}"
    return record.traits.heading


def at_start(ws: Workspace, event: Event, opening: Callable[[int], list[str]]) -> Answer:
    """`opening` gives the lines about the last conversation, in so many tokens."""
    context = Context(event.session, event.agent)
    with unless_unwritable():
        contexts.forget_old(ws)
        forget_old_answers(ws)
        with contexts.changing(ws, event.session, event.agent) as context:
            context.is_served = False
            if event.cause != "resume":
                context.begin(event.cause)
    if not (event.takes_context and ws.settings.get("hooks.session_start")):
        return Answer()
    notice_moves(ws)
    if context.last_entries:
        return Answer(news(ws, event, context))
    room = min(ws.settings.get("pack.max_tokens"), HOOK_TOKENS)
    return _deliver(
        ws,
        event,
        context,
        room,
        "it is in the pack that a conversation starts with",
        opening(room // 2),
    )


def at_subagent_start(ws: Workspace, event: Event) -> Answer:
    """The same pack, and the evidence of the subagent's task is left due."""
    context = Context(event.session, event.agent)
    with unless_unwritable(), contexts.changing(ws, event.session, event.agent) as stored:
        context = stored
        if not context.began:
            context.begin("subagent")
            if event.role == "fork":  # it has all that the conversation has
                parent = contexts.read(ws, event.session)
                context.shown, context.last_entries = parent.shown, parent.last_entries
        evidence = contexts.take_waiting(ws, event.session)
        context.evidence |= evidence
        context.due += evidence
    if context.last_entries:
        return Answer()  # what is new comes with its task
    # What bears on its task needs room in the same reply.
    room = _READER_TOKENS if event.role == "reader" else HOOK_TOKENS - _READER_TOKENS // 2
    return _deliver(
        ws,
        event,
        context,
        min(ws.settings.get("pack.max_tokens"), room),
        "it is in the pack that a subagent starts with",
        [],
    )


def _deliver(
    ws: Workspace, event: Event, context: Context, room: int, why: str, reserved: list[str]
) -> Answer:
    last_entries = _last_entries(ws)  # first, so that a sync that lands meanwhile is news
    loaded = Loaded(ws, lambda record: not context.has(record, "title"), event)
    built, left_over = build(ws, loaded, room, reserved=reserved)
    with unless_unwritable(), contexts.changing(ws, event.session, event.agent) as context:
        context.last_entries, context.lacks_titles = last_entries, left_over > 0
        _mark(ws, event, context, built, why)
    return Answer(built.text)


def has_news(ws: Workspace, context: Context) -> bool:
    return bool(context.last_entries) and context.last_entries != _last_entries(ws)


def news(ws: Workspace, event: Event, context: Context) -> str:
    """What has ended or changed among what the context was shown, and what is new to its start."""
    heard = context.last_entries
    with unless_unwritable():
        with contexts.changing(ws, event.session, event.agent) as context:
            if context.last_entries != heard:  # a parallel hook is saying it
                return ""
            context.last_entries = _last_entries(ws)
        loaded = Loaded(ws, lambda record: not context.has(record, "title"), event)
        stored = [
            record
            for db in ws.stores()
            for record in memories.stored_since(db, heard.get(str(db.path), 0), 4 * _MOST_READ)
            if record.standing or record.traits.nature != "event"
        ]
        new = list(filter(loaded.lacks, stored))
        ended = _ended(ws, context)
        if not new and not ended:
            return ""
        titles = {record.title for record in new}  # as when a private memory is shared
        unsaid = {id: _ENDED.format(name, id) for id, name in ended.items() if name not in titles}
        lines = [unsaid.pop(id) for id in render.fitting(unsaid, _ENDED_TOKENS, unsaid.__getitem__)]
        room = min(ws.settings.get("pack.max_tokens"), HOOK_TOKENS - _READER_TOKENS)
        packer = Packer(ws, room - sum(map(render.cost, lines)))
        for record in new:
            if record.id in context.shown:
                packer.add(record, "whole", _CHANGED)
        work = [record for record in new if record.traits.nature == "work"]
        left_over = _fill(packer, new, work, is_whole_store=True)
        built = packer.finish(lines, order=[_CHANGED, *_HEADINGS])
        with contexts.changing(ws, event.session, event.agent) as context:
            context.lacks_titles |= left_over > 0
            for id in ended.keys() - unsaid.keys():
                context.shown.pop(id, None)
            if unsaid:  # the next hook says the rest
                context.last_entries = heard
            _mark(ws, event, context, built, "it is new since the start")
        return built.text
    return ""


def _ended(ws: Workspace, context: Context) -> dict[str, str]:
    """By id, the titles of what the context was shown and is no longer current."""
    ended = set(context.shown)
    for db in ws.stores():
        ended -= set(memories.active_among(db, ended, TYPES))
    records = {id: ws.find(id) for id in sorted(ended)}
    return {
        id: render.name(record) if record else "a memory that was erased"
        for id, record in records.items()
        if not record or record.status != "current"
    }


def _last_entries(ws: Workspace) -> dict[str, int]:
    return {str(db.path): memories.last_change(db) for db in ws.stores()}


def _mark(ws: Workspace, event: Event, context: Context, built: Pack, why: str) -> None:
    for record in built.memories:
        context.mark(record, built.form_of(record))
    if built.text:
        shown = [Shown(record.id, built.form_of(record), why, {}) for record in built.memories]
        trace(ws, event, "pack", built.text, {}, shown)
