"""One graph, changed by two people at once."""

import pytest

from tests.graph.helpers import build, correct, entity, graph, observe, rename
from tests.support import files_holding, run_in
from tests.sync.helpers import call, exchange, sync_all


@pytest.fixture(autouse=True)
def shared(a, b):
    build(a, [entity("api", "Slow"), entity("db")], ["api reads db"])
    exchange(a, b)


def agreed(a, b):
    exchange(a, b)
    assert graph(a) == graph(b)
    return graph(a)


def test_one_name_made_twice_is_one_entity(a, b):
    build(a, [entity("web", "Same", "Ours")], ["web calls api"])
    build(b, [entity("web", "Same", "Theirs")], ["web calls api"])
    entities, links = agreed(a, b)
    assert sorted(entities["web"]) == ["Ours", "Same", "Theirs"]
    assert links == ["api reads db", "web calls api"] and run_in(a, "conflicts")["conflicts"] == []


def test_additions_follow_a_concurrent_rename_and_merge(a, b):
    rename(a, "db", "store")
    call(a, "merge_entities", sourceNames=["api"], targetName="store")
    observe(b, "api", "Public")
    build(b, links=["web calls api"])
    assert agreed(a, b) == ({"store": ["Slow", "Public"]}, ["web calls store"])


def test_a_deleted_entity_stays_deleted_whatever_was_done_to_it_meanwhile(a, b):
    call(a, "delete_entities", entityNames=["api"])
    observe(b, "api", "Public")
    rename(b, "api", "gateway")
    assert agreed(a, b) == ({"db": []}, [])


def test_rival_names_and_corrections_are_conflicts(a, b):
    for ws, word in ((a, "ours"), (b, "theirs")):
        correct(ws, "api", "Slow", word)
        rename(ws, "db", word)
    agreed(a, b)
    found = call(a, "read_conflicts")["conflicts"]
    assert sorted(conflict["kind"] for conflict in found) == ["entity", "observation"]
    assert call(a, "search_memory", query="api")["results"][0]["conflict"]
    for conflict in found:
        ours = next(each for each in conflict["versions"] if each["author"] == "clone-a")
        run_in(b, "resolve", conflict["id"], "--keep", ours["revision"])
    assert agreed(a, b) == ({"api": ["ours"], "ours": []}, ["api reads ours"])
    assert run_in(a, "conflicts")["conflicts"] == []


def test_a_purge_takes_what_a_teammate_added_meanwhile(a, b, share):
    observe(b, "api", "Quokka")
    sync_all(share, b)
    (api,) = call(a, "search_memory", query="slow")["results"]
    run_in(a, "forget", api["id"], "--purge")
    sync_all(share, a, b)
    assert graph(b) == ({"db": []}, [])
    assert files_holding("quokka", share, a.project.root, b.project.root) == []


def test_purging_an_entity_spares_a_relation_that_was_pointed_elsewhere(a, b):
    build(a, [entity("web")], [])
    moved = {"from": "api", "to": "db", "relationType": "reads", "newFrom": "web"}
    call(a, "update_relations", updates=[moved])
    run_in(a, "forget", call(a, "search_memory", query="slow")["results"][0]["id"], "--purge")
    assert agreed(a, b) == ({"db": [], "web": []}, ["web reads db"])
