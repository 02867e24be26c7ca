"""The pack for a task: what bears on it and on its files, beside the pins and severe rules."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from pm_memory.base.config import SETTINGS
from pm_memory.clients.instruction_files import is_written_for
from pm_memory.delivery import commit_reasons, start, weights
from pm_memory.delivery import context as contexts
from pm_memory.delivery.context import Context, unless_unwritable
from pm_memory.delivery.loaded import Loaded
from pm_memory.delivery.pack import Pack, Packer
from pm_memory.documents import index
from pm_memory.documents.cite import Passage
from pm_memory.documents.search import SectionQuery, for_pack
from pm_memory.freshness.tied import tied_to
from pm_memory.memories import listings, render
from pm_memory.memories.find import PROJECT, Condition, find_memories
from pm_memory.memory_types import LASTING, TASK_SUMMARY, TYPES
from pm_memory.model import Record
from pm_memory.ranking.filters import Filter
from pm_memory.ranking.rank import Question
from pm_memory.search import ladder
from pm_memory.store.db import LIST, listed
from pm_memory.store.traces import Form, Shown
from pm_memory.store.workspace import Workspace
from pm_memory.text.prose import asks_to_resume

_FOOTER = "{} more not shown: call search_memory."
_USUAL_TOKENS = 1500
_FORMS: tuple[Form, ...] = ("title", "whole")
_MOST_RELEVANT = 10  # by words
_MOST_TIED = 200
_MOST_SUMMARIES = 2
_NEAR_THE_BEST = 0.45  # a match far behind the best is seldom relevant
_BUT_SUMMARIES = tuple(name for name in TYPES if name != TASK_SUMMARY.name)


class Request(NamedTuple):
    task: str = ""
    files: Sequence[str] = ()
    limit: int | None = None
    max_tokens: int | None = None
    filter: Filter | None = None
    graph: bool = True


def usual_budget(ws: Workspace) -> int:
    """Less than the start's, unless `pack.max_tokens` has been changed."""
    chosen: int = ws.settings.get("pack.max_tokens")
    return _USUAL_TOKENS if chosen == SETTINGS["pack.max_tokens"].default else chosen


def build(ws: Workspace, request: Request, *, traced: bool = True, dry_run: bool = False) -> Pack:
    """With neither a task nor files, it is the pack that a conversation starts with.

    A `traced` pack heeds the person's labels and, unless it is a `dry_run`, leaves a trace.
    """
    built = _build(ws, request, [], heeds_labels=traced)
    if traced and not dry_run:
        _trace(ws, request, built)
    return built


def only_new(ws: Workspace, request: Request) -> Pack | None:
    """What the calling conversation has not been shown. None if hooks do not tell what it has."""
    with unless_unwritable():
        callers = contexts.of_server(ws) if ws.caller.session else []
        if not callers or not (request.task or request.files):
            return None
        built = _build(ws, request, callers, heeds_labels=True)
        if len(callers) == 1:  # otherwise nobody can tell which of them has read it
            with contexts.changing(ws, callers[0].session, "") as context:
                for record in built.memories:
                    context.mark(record, built.form_of(record))
                context.commits_said += [each["commit"] for each in built.commits]
                context.wholes += len(built.memories) - len(built.abridged)
        _trace(ws, request, built)
        return built
    return None


def _build(ws: Workspace, request: Request, callers: list[Context], *, heeds_labels: bool) -> Pack:
    among = ladder.filtered(PROJECT, request.filter)
    loaded = Loaded(ws, lambda record: not request.filter or among.holds_for(ws, record))
    if not request.task and not request.files:
        room = request.max_tokens or ws.settings.get("pack.max_tokens")
        return start.build(ws, loaded, room, limit=request.limit, with_summaries=True)[0]
    budget = request.max_tokens or usual_budget(ws)
    packer = Packer(ws, budget - render.cost(_FOOTER.format(100_000)), limit=request.limit)
    question = None
    if request.task:
        question = Question(request.task, ladder.model(ws).embedder, heeds_labels=heeds_labels)
    files = list(request.files)
    with index.answering():
        standing = list(filter(loaded.lacks, start.standing(ws)))
        matching = _matching(ws, loaded, question, files, among)
        tied = loaded.others(lambda n: tied_to(ws, files, _BUT_SUMMARIES, n), _MOST_TIED)
        if callers:
            spare = _spare(ws, question, among) if callers[0].lacks_titles else []
            wanted = _add_new(
                packer, callers, standing, matching, tied, filter(loaded.lacks, spare)
            )
        else:
            wanted = _add_all(packer, standing, _in_turns(matching, tied), request.limit)
        passages = _passages(ws, request, question)
    omitted = len(wanted.keys() - packer.lines.keys())
    closing = [_FOOTER.format(omitted)] if omitted and packer.lines else []
    # These take only what the memories have left.
    docs = render.fitting(
        passages[: weights.MOST_PASSAGES if callers else None], packer.room, Passage.entry
    )
    packer.room -= sum(render.cost(passage.entry()) for passage in docs)
    reasons = [
        reason
        for reason in ([] if request.filter else commit_reasons.find(ws, files, request.task))
        if not callers or any(reason.commit not in each.commits_said for each in callers)
    ]
    reasons = render.fitting(reasons, packer.room, commit_reasons.Reason.entry)
    closing += [passage.entry() for passage in docs] + [reason.entry() for reason in reasons]
    order = sorted(wanted, key=lambda id: -wanted[id].standing)
    built = packer.finish(closing, omitted=omitted, order=order, with_warning=not callers)
    return built._replace(docs=tuple(docs), commits=tuple(each.as_json() for each in reasons))


def _add_all(
    packer: Packer, standing: list[Record], relevant: list[Record], limit: int | None
) -> dict[str, Record]:
    """All are named before any is spelled out. Standing ones off the task take at most half."""
    ids = {record.id for record in relevant}
    others = [record for record in standing if record.id not in ids]
    half = packer.room // 2
    for record in others[: limit and limit // 2]:
        packer.add(record, "title", leave=half)
    share_left = packer.room - half
    for form in _FORMS:
        for record in relevant:
            packer.add(record, "title" if render.is_document(record) else form)
    leave = max(packer.room - share_left, 0)
    for form in _FORMS:
        for record in others:
            packer.add(record, form, leave=leave)
    return {record.id: record for record in [*standing, *relevant]}


def _add_new(
    packer: Packer,
    callers: list[Context],
    standing: list[Record],
    matching: list[Record],
    tied: list[Record],
    spare: Iterable[Record],
) -> dict[str, Record]:
    """The best matches and the severe rules of its files whole, and the others by title."""
    best = [record for record in matching[: weights.MOST_WHOLE] if not render.is_document(record)]
    wanted = {}
    for record in [*(record for record in tied if record.standing), *best]:
        if not all(context.has(record, "whole") for context in callers):
            wanted[record.id] = record
            packer.add(record, "whole", length=render.whole_length(record))
    groups = {render.FOR_FILES: tied, render.MAY_APPLY: [*standing, *matching, *spare]}
    for heading, records in groups.items():
        for record in records:
            if not all(context.has(record, "title") for context in callers):
                wanted[record.id] = record
                packer.add(record, "title", heading)
    return wanted


def _matching(
    ws: Workspace, loaded: Loaded, question: Question | None, files: list[str], among: Condition
) -> list[Record]:
    """What bears on a task, with summaries last."""
    if question is None:
        return []

    def best(within: Condition, count: int) -> list[Record]:
        found = find_memories(ws, question, count, within, files=files, confident_only=True).results
        return [each.record for each in found if each.score >= _NEAR_THE_BEST * found[0].score]

    found = loaded.others(lambda count: best(among, count), _MOST_RELEVANT)
    summaries = [record for record in found if record.type == TASK_SUMMARY.name]
    if len(summaries) > _MOST_SUMMARIES:  # they may have hidden a rule
        others = among.also("m.type != ?", TASK_SUMMARY.name)
        found = loaded.others(lambda count: best(others, count), _MOST_RELEVANT)
    lasting = [record for record in found if record.type != TASK_SUMMARY.name]
    lasting.sort(key=render.is_undecided)
    last = listings.last_summary(ws) if asks_to_resume(question.text) else None
    if last:  # an older summary may share more words with the request
        return [*filter(loaded.lacks, [last]), *lasting]
    return [*lasting, *summaries[:_MOST_SUMMARIES]]


def _spare(ws: Workspace, question: Question | None, among: Condition) -> list[Record]:
    """The closest of the memories without files, for a start that could not name them all."""
    if question is None:
        return []
    within = among.also(f"{start.WITHOUT_FILES} AND m.type IN {LIST}", listed(LASTING))
    return [
        each.record for each in find_memories(ws, question, weights.SPARE_TITLES, within).results
    ]


def _in_turns(matching: list[Record], tied: list[Record]) -> list[Record]:
    summaries = [record for record in matching[1:] if record.type == TASK_SUMMARY.name]
    lasting = [record for record in matching if record not in summaries]
    mixed = filter(None, chain.from_iterable(zip_longest(lasting, tied)))
    return list({record.id: record for record in [*mixed, *summaries]}.values())


def _passages(ws: Workspace, request: Request, question: Question | None) -> list[Passage]:
    try:
        tree = index.refresh(ws)
        if not tree:
            return []
        sections = SectionQuery.of(tree, request.filter)
        found = for_pack(sections, question, list(request.files), graph=request.graph)
    except (sqlite3.Error, OSError):  # a cache that is broken must not cost the memories
        return []
    return [passage for passage in found if not is_written_for(ws.caller.client, passage.path)]


def _trace(ws: Workspace, request: Request, built: Pack) -> None:
    if not request.task and not request.files:
        return
    shown = []
    for record in built.memories:
        why = "pinned or severe" if record.standing else "it bears on the task or its files"
        shown.append(Shown(record.id, built.form_of(record), why, {}))
    options = {"paths": list(request.files)}
    ladder.keep_trace(ws, ladder.CONTEXT, request.task, options, built.tokens, shown)
