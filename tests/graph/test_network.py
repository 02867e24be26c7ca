"""The one graph of memories, documents, files and entities."""

import pytest

from tests.support import call, commit, decide, git, pm_json, refused


@pytest.fixture
def ids(ws, repo):
    files = {
        "pay/refund.py": "REFUND = 1\n",
        "pay/tax.py": "",
        "ship/label.py": "",
        "docs/pay.md": "# Payments\n\nSee [tax](tax.md) and `pay/refund.py`.\n",
        "docs/tax.md": "# Tax\n",
        "docs/alone.md": "# Alone\n",
    }
    commit(repo, files)
    entities = [{"name": n, "entityType": "service", "observations": []} for n in ("DHL", "Go")]
    call(ws, "create_entities", entities=entities)
    call(ws, "create_relations", relations=[{"from": "DHL", "to": "Go", "relationType": "calls"}])
    old = decide(ws, "Refund in 14 days", appliesToFiles=["pay/refund.py"])
    return {
        "old": old,
        "refund": decide(ws, "Refund in 30 days", appliesToFiles=["pay/refund.py"], supersedes=old),
        "cents": decide(ws, "Money is in cents", appliesToFiles=["pay"]),
        "labels": decide(
            ws, "Labels", "They go out through dhl.", appliesToFiles=["ship/label.py"]
        ),
        "orphan": decide(ws, "Be kind"),
    }


def edges(ws, start, **arguments):
    found = call(ws, "graph_query", start=start, **arguments).data["edges"]
    short = [[e[f].removeprefix("pm://memory/") for f in ("from", "relation", "to")] for e in found]
    return {(*edge, whole["kind"]) for edge, whole in zip(short, found, strict=True)}


def test_the_report_counts_every_kind_and_finds_hubs_and_orphans(ws, ids):
    report = call(ws, "graph_report").data
    assert report["counts"]["kinds"] == {"memory": 4, "doc": 3, "file": 3, "entity": 2}
    assert (report["hubs"][0]["key"], report["hubs"][0]["degree"]) == ("pay/refund.py", 3)
    assert {hub["key"]: hub["degree"] for hub in report["hubs"]}["pay"] == 1
    assert [node["title"] for node in report["orphans"]] == ["Be kind", "Alone"]


def test_unlinked_areas_are_never_one_community(ws, ids):
    for community in call(ws, "graph_report").data["communities"]:
        keys = {member["key"] for member in community["members"]}
        assert len(keys) == community["size"] > 1
        assert not {"pay/refund.py", "ship/label.py"} <= keys


def test_each_edge_has_its_type_and_says_whether_it_was_inferred(ws, ids):
    assert edges(ws, "pay/refund.py") == {
        (ids["refund"], "applies_to", "pay/refund.py", "explicit"),
        ("docs/pay.md", "mentions", "pay/refund.py", "inferred"),
        ("pay", "contains", "pay/refund.py", "inferred"),
    }


def test_a_walk_keeps_to_its_depth_direction_and_relations(ws, ids):
    link = ("docs/pay.md", "links_to", "docs/tax.md", "explicit")
    assert link not in edges(ws, ids["refund"], depth=2)
    assert link in edges(ws, ids["refund"], depth=3)
    assert link not in edges(ws, ids["refund"], depth=3, explicitOnly=True)
    assert edges(ws, "pm://doc/docs/tax.md", direction="out") == set()
    assert edges(ws, ids["refund"], depth=6, relationTypes=["supersedes"]) == {
        (ids["refund"], "supersedes", ids["old"], "explicit")
    }


def test_a_walk_says_when_it_was_cut_short(ws, ids):
    found = call(ws, "graph_query", start="pay/refund.py", limit=1).data
    assert found["truncated"] and len(found["nodes"]) == 2 and len(found["edges"]) == 1


def test_an_entity_lists_the_memories_that_name_it(ws, ids):
    assert (ids["labels"], "names", "entity:DHL", "inferred") in edges(ws, "dhl")
    dhl, go = call(ws, "open_nodes", names=["DHL", "Go"]).data["entities"]
    assert [memory["id"] for memory in dhl["memories"]] == [ids["labels"]]
    assert "memories" not in go
    [entity] = call(ws, "search_memory", query="DHL", types=["entity"]).data["results"]
    assert (
        f"team decision {ids['labels']}: Labels" in call(ws, "get_memory", ids=[entity["id"]]).text
    )


def test_a_file_that_nothing_names_leads_to_its_folder_s_memories(ws, ids):
    assert (ids["cents"], "applies_to", "pay", "explicit") in edges(ws, "pay/tax.py", depth=2)


def test_an_edge_follows_a_moved_file(ws, repo, ids):
    git(repo, "mv", "pay/refund.py", "pay/refunds.py")
    commit(repo)
    assert (ids["refund"], "applies_to", "pay/refunds.py", "explicit") in edges(ws, ids["refund"])


def test_an_unknown_start_or_relation_is_named(ws, ids):
    with refused("NOT_FOUND"):
        call(ws, "graph_query", start="nothing")
    with refused("INVALID_ARGUMENT"):
        call(ws, "graph_query", start="DHL", relationTypes=["linksto"])


def test_another_process_gives_the_same_report(ws, ids):
    assert pm_json("graph", "report") == call(ws, "graph_report").data


def test_an_empty_project_has_an_empty_report(ws):
    assert call(ws, "graph_report").data["communities"] == []


def test_a_personal_file_is_private_however_it_joins_the_graph(ws, repo):
    commit(repo, {"settings.local.json": "{}"})
    [start] = call(ws, "graph_query", start="settings.local.json").data["nodes"]
    assert start["visibility"] == "private"


def test_an_overlong_start_is_refused(ws):
    with refused("TOO_LARGE"):
        call(ws, "graph_query", start="word " * 1000)
