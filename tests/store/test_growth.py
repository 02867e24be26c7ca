"""Everyday work must not read the whole store. It is counted in steps of SQLite's machine."""

import pytest

from pm_memory.memories.draft import Draft
from pm_memory.memories.save import save
from pm_memory.store import memories


def steps_of(ws, action):
    steps = []
    ws.store.set_progress_handler(lambda: steps.append(1), 10)
    action()
    ws.store.set_progress_handler(None, 0)
    return len(steps)


def add(ws, type, numbers):
    drafts = [Draft({"type": type, "title": f"Item {n}", "summary": f"Text {n}"}) for n in numbers]
    save(ws, *drafts)


@pytest.mark.parametrize("type", ["decision", "task_summary"])
def test_a_save_and_the_newest_of_a_type_cost_no_more_in_a_larger_store(ws, type):
    costs = []
    for first, last in ((0, 20), (100, 700)):
        add(ws, type, range(first, last))
        saving = steps_of(ws, lambda number=last: add(ws, type, [number]))
        listing = steps_of(ws, lambda: memories.of_type(ws.store, type, 5))
        costs.append((saving, listing))
    (small_save, small_list), (large_save, large_list) = costs
    assert large_save < 1.5 * small_save
    assert large_list < 1.5 * small_list
