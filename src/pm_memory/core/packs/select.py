"""What is worth a place in a pack, in order."""

from itertools import chain, zip_longest

from pm_memory.base.memory import Record
from pm_memory.base.memory_types import TYPES
from pm_memory.core.freshness.tied import tied_to
from pm_memory.core.memories.find import PROJECT, Condition, find_memories
from pm_memory.core.packs.loaded import Loaded
from pm_memory.core.ranking.rank import Question
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace

MOST = 60  # more entries than any budget holds in full
_FOR_A_TASK = 10
_NEAR_THE_BEST = 0.45
_LASTING = tuple(name for name in TYPES if name != "task_summary")
# How many of each type a pack without a task may take. Earlier types go first in each round.
_ESSENTIALS = {
    "preference": 12,
    "decision": 12,
    "verified_command": 6,
    "open_question": 3,
    "todo": 3,
    "failed_attempt": 3,
    "bug_note": 3,
    "fact": 6,
}
_RECENT_SUMMARIES = 2
ORDER = ("constraint", *_ESSENTIALS, "task_summary")


def standing(ws: Workspace) -> tuple[list[Record], int]:
    """Pinned memories, then high-severity constraints; and how many there are in all."""
    where = f"INDEXED BY memories_standing WHERE m.standing AND {memories.ACTIVE}"
    order = f"ORDER BY m.standing DESC, m.updated_at DESC LIMIT {MOST}"
    records, total = [], 0
    for db in ws.stores():
        found = memories.select(db, f"{where} {order}")
        records += found
        total += (
            db.value(f"SELECT count(*) FROM memories m {where}")
            if len(found) == MOST
            else len(found)
        )
    return sorted(records, key=lambda record: not record.pinned), total


def for_task(
    ws: Workspace, loaded: Loaded, question: Question | None, files: list[str], among: Condition
) -> list[Record]:
    """What bears on a task and its files, with summaries last."""

    def matching(asked: Question, within: Condition) -> list[Record]:
        return loaded.others(lambda n: _matching(ws, asked, files, within, n), _FOR_A_TASK)

    found = matching(question, among) if question else []
    summaries = [record for record in found if record.type == "task_summary"]
    if question and len(summaries) > _RECENT_SUMMARIES:  # they may have hidden a rule
        found = matching(question, among.also("m.type != 'task_summary'"))
    lasting = [record for record in found if record.type != "task_summary"]
    tied = loaded.others(lambda n: tied_to(ws, files, _LASTING, n), _FOR_A_TASK) if files else []
    return [*_in_turn([lasting, tied]), *summaries[:_RECENT_SUMMARIES]]


def _matching(
    ws: Workspace, question: Question, files: list[str], among: Condition, count: int
) -> list[Record]:
    found = find_memories(ws, question, count, among, files=files, confident_only=True).results
    return [result.record for result in found if result.score >= _NEAR_THE_BEST * found[0].score]


def rules(ws: Workspace, loaded: Loaded) -> list[Record]:
    return [*_of_type(ws, loaded, "constraint", MOST), *_of_type(ws, loaded, "preference", MOST)]


def essentials(ws: Workspace, loaded: Loaded) -> list[Record]:
    """Constraints, then the other types in turn, then what was last worked on."""
    constraints = _of_type(ws, loaded, "constraint", MOST)
    groups = [_of_type(ws, loaded, type, count) for type, count in _ESSENTIALS.items()]
    rest = [r for r in _in_turn(groups) if r.type != "verified_command" or "exitCode" in r.content]
    return [*constraints, *rest, *_of_type(ws, loaded, "task_summary", _RECENT_SUMMARIES)]


def count_active(ws: Workspace) -> int:
    query = f"SELECT count(*) FROM memories m WHERE {PROJECT.where}"
    return sum(db.value(query) for db in ws.stores())


def _of_type(ws: Workspace, loaded: Loaded, type: str, count: int) -> list[Record]:
    def fetch(most: int) -> list[Record]:
        return _in_turn([memories.of_type(db, type, most) for db in ws.stores()])[:most]

    return loaded.others(fetch, count)


def _in_turn(groups: list[list[Record]]) -> list[Record]:
    records = filter(None, chain.from_iterable(zip_longest(*groups)))
    return list({record.id: record for record in records}.values())
