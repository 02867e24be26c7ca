"""Five replicas with wrong clocks do random things, and hear of each other in any order."""

import random
import time
from contextlib import ExitStack, suppress
from itertools import count
from types import SimpleNamespace

import pytest

from pm_memory.entities.read import read_graph
from pm_memory.errors import PmError
from pm_memory.memories import conflicts, update
from pm_memory.store import graph_tables, log, memories, state
from pm_memory.store.workspace import Workspace
from pm_memory.sync.exchange import sync
from tests.sync.helpers import call, decide, deliver, exchange, log_of, snapshot

YEAR = 365 * 86400 * 10**9
SKEWS = (0, 0, 7 * YEAR, -9 * YEAR, 10**9)
NAMES = "api db queue cache web cron".split()


class Team:
    """The replicas, and an account of what was done that owes nothing to the fold."""

    def __init__(self, seed, replicas):
        self.random, self.replicas = random.Random(seed), replicas
        self.skew, self._ticks, self._numbers = 0, count(), count()
        self.deleted = {ws: set() for ws in replicas}  # ids and texts, by who deleted them
        self.revived, self.absorbed, self.purged = set(), set(), set()
        self.observed = {}  # text: the id of its entity. Until someone changes or deletes it.

    def now(self):
        return 1_800_000_000 * 10**9 + self.skew + next(self._ticks) * 300_000

    def text(self):
        return f"note {next(self._numbers)}"

    def pick(self, values):
        if not (values := list(values)):
            raise LookupError
        return self.random.choice(values)

    def memory(self, ws):
        return self.pick(memories.select(ws.store, f"WHERE {memories.IS_MEMORY} ORDER BY m.id"))

    def entity(self, ws):
        return self.pick(graph_tables.entities(ws.store))

    def save(self, ws):
        replaced = [self.memory(ws).id] if self.random.random() < 0.4 else []
        retired = {r.id for r in memories.select(ws.store, "WHERE m.status = 'retired'")}
        record = decide(ws, self.pick(NAMES), self.text(), supersedes=replaced)
        # Saving a deleted title again, or superseding it, is a later decision about it.
        self.revived.update(state.known_as(ws.store, retired & {record.id, *replaced}))

    def edit(self, ws):
        change = self.pick([{"summary": self.text()}, {"title": self.pick(NAMES)}])
        update.update(ws, self.memory(ws).id, "edit", change)

    def pin(self, ws):
        update.update(ws, self.memory(ws).id, self.pick(["pin", "unpin"]))

    def retire(self, ws):
        self.deleted[ws].add(update.update(ws, self.memory(ws).id, "retire").record.id)

    def purge(self, ws):
        self.purged.add(update.purge(ws, self.pick([self.memory, self.entity])(ws).id).id)

    def settle(self, ws):
        conflict = self.pick(conflicts.listing(ws))
        self._changed(version.get("text") for version in conflict["versions"])
        kept = self.pick(conflict["versions"])
        conflicts.keep_version(ws, conflict["id"], kept["revision"])
        if kept.get("status") == "current":  # chosen over a deletion
            self.revived.update(state.known_as(ws.store, [conflict["id"]]))

    def create(self, ws):
        entity = {"name": self.pick(NAMES), "entityType": self.pick("ab"), "observations": []}
        call(ws, "create_entities", entities=[entity])

    def observe(self, ws):
        entity, text = self.entity(ws), self.text()
        call(ws, "add_observations", observations=[{"entityName": entity.name, "contents": [text]}])
        self.observed[text] = entity.id

    def correct(self, ws):
        entity = self.entity(ws)
        old = self.pick(graph_tables.observations(ws.store, [entity])).text
        change = {"entityName": entity.name, "oldText": old, "newText": self.text()}
        call(ws, "update_observations", updates=[change])
        self._changed([old])

    def unobserve(self, ws):
        entity = self.entity(ws)
        old = self.pick(graph_tables.observations(ws.store, [entity]))
        deletion = {"entityName": entity.name, "observations": [old.text]}
        call(ws, "delete_observations", deletions=[deletion])
        self.deleted[ws] |= {old.id, old.text}
        self._changed([old.text])

    def relate(self, ws):
        link = graph_tables.Link(self.pick(NAMES), self.pick(NAMES), self.pick("xy"))
        call(ws, "create_relations", relations=[link.as_json()])

    def repoint(self, ws):
        link = self.pick(graph_tables.relations(ws.store)).link
        call(ws, "update_relations", updates=[{**link.as_json(), "newTo": self.pick(NAMES)}])

    def unrelate(self, ws):
        relation = self.pick(graph_tables.relations(ws.store))
        call(ws, "delete_relations", relations=[relation.link.as_json()])
        self.deleted[ws].add(relation.id)

    def rename(self, ws):
        change = {"name": self.entity(ws).name, "newName": self.pick(NAMES)}
        call(ws, "update_entities", updates=[change])

    def merge(self, ws):
        source, target = self.entity(ws), self.entity(ws)
        ids = state.known_as(ws.store, [source.id])
        call(ws, "merge_entities", sourceNames=[source.name], targetName=target.name)
        self.absorbed.update(ids)

    def delete(self, ws):
        entity = self.entity(ws)
        texts = [each.text for each in graph_tables.observations(ws.store, [entity])]
        relations = [each.id for each in graph_tables.touching(ws.store, [entity.name])]
        call(ws, "delete_entities", entityNames=[entity.name])
        self.deleted[ws] |= {entity.id, *texts, *relations}
        self._changed(texts)

    def gossip(self, ws):
        """Some or all of another's log: shuffled, with gaps and with repeats."""
        theirs = log_of(self.pick(self.replicas))
        some = self.random.choices(theirs, k=len(theirs)) if self.random.random() < 0.5 else theirs
        deliver(ws, self.random.sample(some, len(some)))

    def _changed(self, texts):
        for text in texts:
            self.observed.pop(text, None)

    def step(self):
        index = self.random.randrange(len(self.replicas))
        ws, self.skew = self.replicas[index], SKEWS[index]
        (action,) = self.random.choices(list(ACTIONS), list(ACTIONS.values()))
        with suppress(LookupError):
            try:
                getattr(self, action)(ws)
            except PmError as error:  # a name that is taken, or a merge with itself
                assert error.code == "INVALID_ARGUMENT", error
        return ws

    def returned(self, ws, deleted):
        """Whatever of `deleted` can be seen, though nobody brought it back."""
        db = ws.store
        entities = graph_tables.entities(db)
        observations = graph_tables.observations(db, entities)
        current = db.column("SELECT id FROM memories WHERE status = 'current'")
        parts = [each.id for each in (*observations, *graph_tables.relations(db))]
        visible = {*state.known_as(db, [*current, *parts]), *(each.text for each in observations)}
        return visible & deleted - set(state.known_as(db, self.revived)) - self.absorbed


ACTIONS = {
    **{"save": 10, "edit": 6, "pin": 1, "retire": 3, "purge": 0.5, "settle": 4},
    **{"create": 8, "observe": 8, "correct": 3, "unobserve": 3, "rename": 5, "merge": 4},
    **{"relate": 5, "repoint": 2, "unrelate": 2, "delete": 3, "gossip": 25},
}


@pytest.fixture
def replicas(tmp_path):
    with ExitStack() as stack:
        opened = []
        for number in range(6):
            (tmp_path / f"{number}/.memory").mkdir(parents=True)
            opened.append(stack.enter_context(Workspace.open(tmp_path / str(number), source="cli")))
            opened[-1].store.execute("PRAGMA synchronous = OFF")
        yield opened


@pytest.mark.parametrize("seed", range(6))
def test_replicas_converge_and_nothing_deleted_returns(seed, replicas, share, monkeypatch):
    *members, newcomer = replicas
    team = Team(seed, members)
    clock = SimpleNamespace(time_ns=team.now, strftime=time.strftime, gmtime=time.gmtime)
    monkeypatch.setattr(log, "time", clock)
    monkeypatch.setattr(log, "os", SimpleNamespace(urandom=team.random.randbytes))

    for _ in range(220):
        ws = team.step()
        assert not team.returned(ws, team.deleted[ws])
    exchange(*members)
    for ws in members * 3:  # a purge that meets a new observation takes one more round
        assert not sync(ws, str(share)).damaged

    exchange(*members)  # with what was forgotten before it was sent
    final = snapshot(members[0])
    assert all(snapshot(ws) == final for ws in members)
    everything = log_of(members[0])
    for op in team.random.sample(everything, len(everything)):
        deliver(newcomer, [op])
    assert snapshot(newcomer) == final
    with newcomer.store.transaction():
        state.rebuild(newcomer.store)
    assert snapshot(newcomer) == final

    assert not team.returned(newcomer, set().union(*team.deleted.values()))
    assert not state.known_as(newcomer.store, team.purged)
    graph = {entity["name"]: entity["observations"] for entity in read_graph(newcomer)["entities"]}
    assert len(graph) == len(final["graph"]["entities"])
    for text, entity in team.observed.items():
        id = state.main_id(newcomer.store, entity)
        for _, name, _ in graph_tables.entities(newcomer.store, "AND id = ?", id):
            assert text in graph[name]
    assert conflicts.count(newcomer.store) == len(final["conflicts"])

    for _ in range(3 * len(final["conflicts"])):
        if remaining := conflicts.listing(newcomer):
            conflicts.keep_version(newcomer, remaining[0]["id"])
    assert conflicts.listing(newcomer) == []


@pytest.mark.parametrize("seed", range(4))
def test_replicas_that_only_sync_have_the_same_memories_in_force(
    seed, replicas, share, monkeypatch
):
    """What one of them forgot before sending it stays with that one, and makes no difference."""
    team = Team(seed, replicas[:4])
    monkeypatch.setattr(log, "os", SimpleNamespace(urandom=team.random.randbytes))
    team.gossip = lambda ws: sync(ws, str(share))
    for _ in range(200):
        team.step()
    for ws in team.replicas * 3:
        team.gossip(ws)
    first, *others = (
        {(m.title, m.summary) for m in snapshot(ws)["memories"] if m.status == "current"}
        for ws in team.replicas
    )
    assert first and all(each == first for each in others)
