"""What pm adds to the graph: updates, merges, traversal, search, redaction and import."""

import json
import random

import pytest

from pm_memory import operations
from tests.graph.helpers import build, correct, entity, graph, link, observe, rename
from tests.made_up_secrets import ALNUM, chars, private_key
from tests.support import files_holding, pm, refused, run_in, titles
from tests.sync.helpers import call


@pytest.fixture
def shop(ws):
    entities = [entity("web"), entity("api", "Speaks JSON", "Slow"), entity("db"), entity("cron")]
    build(ws, entities, ["web calls api", "api reads db", "cron writes db"])
    return ws


def names(reply):
    return [each["name"] for each in reply["entities"]]


def test_the_graph_profile_has_sixteen_tools_and_full_includes_them():
    offered = {tool.name for tool in operations.tools_for("graph")}
    assert len(offered) == 16 and offered < {tool.name for tool in operations.tools_for("full")}


def test_a_rename_keeps_observations_and_relations_and_frees_the_name(shop):
    change = {"name": "api", "newName": "gateway", "entityType": "proxy"}
    reply = call(shop, "update_entities", updates=[change])
    assert reply["entities"] == [entity("gateway", "Speaks JSON", "Slow", type="proxy")]
    build(shop, [entity("api")])
    assert graph(shop)[0]["api"] == []
    assert graph(shop)[1] == ["web calls gateway", "gateway reads db", "cron writes db"]


def test_a_relation_that_is_older_than_its_entity_follows_a_rename(ws):
    build(ws, links=["web calls api"])
    build(ws, [entity("api")])
    rename(ws, "api", "gateway")
    assert graph(ws)[1] == ["web calls gateway"]


def test_an_observation_is_corrected_in_its_place_and_search_follows(shop):
    assert titles(shop, "JSON") == ["api"]
    correct(shop, "api", "Speaks JSON", "Speaks protobuf")
    assert graph(shop)[0]["api"] == ["Speaks protobuf", "Slow"]
    assert titles(shop, "protobuf") == ["api"] and titles(shop, "JSON") == []
    call(shop, "delete_entities", entityNames=["api"])
    assert titles(shop, "protobuf") == []


def test_an_entity_has_a_history_that_outlives_it(shop):
    rename(shop, "web", "site")
    observe(shop, "site", "Slow")
    correct(shop, "site", "Slow", "Fast")
    call(shop, "delete_entities", entityNames=["site"])
    history = call(shop, "open_nodes", names=["site"], history=True)["history"]
    assert [f"{each['action']} {each['text']}" for each in history] == [
        *("create web (service)", "create site calls api", "edit site (service)"),
        *("create site: Slow", "edit site: Fast"),
        *("retire site calls api", "retire site: Fast", "retire site (service)"),
    ]
    assert {each["author"] for each in history} == {"tester"}


def test_a_relation_is_retyped_or_repointed(shop):
    changes = [
        {**link("web calls api"), "newRelationType": "proxies"},
        {**link("cron writes db"), "newFrom": "api", "newRelationType": "reads"},
    ]
    call(shop, "update_relations", updates=changes)
    assert graph(shop)[1] == ["web proxies api", "api reads db"]


def test_a_merge_joins_observations_and_relations_without_repeats_or_loops(shop):
    build(shop, [entity("rest", "Slow", "Public")], ["rest reads db", "rest is api", "x uses rest"])
    reply = call(shop, "merge_entities", sourceNames=["rest"], targetName="api")
    assert reply["entities"] == [entity("api", "Speaks JSON", "Slow", "Public")]
    call(shop, "delete_observations", deletions=[{"entityName": "api", "observations": ["Slow"]}])
    assert graph(shop) == (
        {"web": [], "api": ["Speaks JSON", "Public"], "db": [], "cron": []},
        ["web calls api", "api reads db", "cron writes db", "x uses api"],
    )


@pytest.mark.parametrize(
    ("tool", "bad", "code"),
    [
        ("update_entities", {"name": "db", "newName": "api"}, "INVALID_ARGUMENT"),
        ("update_entities", {"name": "db", "rename": "store"}, "INVALID_ARGUMENT"),
        ("update_entities", {"name": "db", "newName": 7}, "INVALID_ARGUMENT"),
        ("update_entities", {"name": "db"}, "FIELD_REQUIRED"),
        ("update_entities", {"name": "nobody", "newName": "x"}, "NOT_FOUND"),
        ("update_observations", {"entityName": "db", "oldText": "?", "newText": "!"}, "NOT_FOUND"),
        ("update_relations", {**link("db calls web"), "newTo": "api"}, "NOT_FOUND"),
    ],
)
def test_one_bad_update_refuses_the_whole_call(shop, tool, bad, code):
    good = {
        "update_entities": {"name": "web", "newName": "site"},
        "update_observations": {"entityName": "api", "oldText": "Slow", "newText": "Fast"},
        "update_relations": {**link("web calls api"), "newTo": "db"},
    }
    before = graph(shop)
    with refused(code):
        call(shop, tool, updates=[good[tool], bad])
    assert graph(shop) == before


def test_pages_come_in_name_order_with_a_total(shop):
    pages = [call(shop, "read_graph", limit=3, offset=offset) for offset in (0, 3, 6)]
    assert [names(page) for page in pages] == [["api", "cron", "db"], ["web"], []]
    assert pages[1]["relations"] == [link("web calls api")] and pages[1]["total"] == 4
    assert names(call(shop, "read_graph", offset=0)) == ["api", "cron", "db", "web"]


def test_neighbors_by_depth_direction_type_and_limit(shop):
    def around(**options):
        reply = call(shop, "graph_neighbors", name="api", **options)
        return {each["name"]: each["distance"] for each in reply["entities"]}, reply["truncated"]

    assert around() == ({"api": 0, "web": 1, "db": 1}, False)
    assert around(depth=5) == ({"api": 0, "web": 1, "db": 1, "cron": 2}, False)
    assert around(depth=5, direction="out") == ({"api": 0, "db": 1}, False)
    assert (
        around(relationTypes=["calls"]) == around(direction="in") == ({"api": 0, "web": 1}, False)
    )
    assert around(limit=1) == ({"api": 0, "web": 1}, True)


def test_a_path_is_a_shortest_one_and_cycles_end(shop):
    def path(start, goal, **options):
        return call(shop, "graph_path", **{"from": start, "to": goal}, **options)["path"]

    assert path("web", "cron") == ["web", "api", "db", "cron"]
    assert path("web", "cron", maxDepth=2) == [] and path("web", "web") == ["web"]
    build(shop, links=["db notifies web"])
    assert path("web", "cron", direction="out") == []
    assert path("web", "cron") == ["web", "db", "cron"]
    with refused("NOT_FOUND"):
        path("web", "nobody")


def test_secrets_are_redacted_or_refused_in_every_field(ws, repo):
    rng = random.Random(9)
    token = "ghp_" + chars(rng, ALNUM, 36)
    build(ws, [entity(token, f"Uses {token}", type=token)], [f"{token} {token} {token}"])
    observe(ws, token, "Found by the name as it was given", "<private>Wombat</private>")
    with refused("SECRET_BLOCKED"):
        observe(ws, token, "\n".join(private_key(rng)))
    assert len(call(ws, "open_nodes", names=[token])["entities"][0]["observations"]) == 2
    assert files_holding(token, repo) == files_holding("wombat", repo) == []


def test_a_purge_takes_an_entitys_deleted_parts_too(ws, repo):
    build(ws, links=["web quokkas quokka"])
    build(ws, [entity("quokka", "Quokka one", "Quokka two"), entity("web", "Stays")])
    correct(ws, "quokka", "Quokka one", "Changed")
    found = run_in(ws, "search", "quokka")["results"]
    (id,) = (each["id"] for each in found if each["title"] == "quokka")
    rename(ws, "quokka", "neutral")
    call(ws, "delete_entities", entityNames=["neutral"])
    run_in(ws, "forget", id, "--purge")
    assert graph(ws) == ({"web": ["Stays"]}, []) and files_holding("quokka", repo) == []


def test_import_reports_bad_rows_and_a_second_run_adds_nothing(ws, tmp_path):
    rows = [
        {"type": "relation", **link("api reads db")},
        {"type": "entity", **entity("api", *(f"Fact {n}" for n in range(250)))},
        {"type": "entity", "entityType": "nameless", "observations": []},
        {"Type": "Entity", **entity("db", "Café")},
    ]
    text = "\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    (tmp_path / "memory.jsonl").write_bytes(text.encode("utf-8-sig"))
    assert "line 3" in pm("import", tmp_path / "memory.jsonl", status=1).stderr
    entities, links = graph(ws)
    assert (len(entities["api"]), entities["db"], links) == (250, ["Café"], ["api reads db"])
    size = ws.store.value("SELECT count(*) FROM ops")
    pm("import", tmp_path / "memory.jsonl", status=1)
    assert ws.store.value("SELECT count(*) FROM ops") == size
