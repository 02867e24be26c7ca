"""The page's calls, in this process."""

import html
import itertools
import math
import re
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pm_memory.base.memory_types import TYPES
from pm_memory.core.freshness.check import FreshnessChecker
from pm_memory.core.memories import conflicts, listings, save
from pm_memory.core.memories.draft import Draft
from pm_memory.core.memories.update import update
from pm_memory.core.search.indexing import update_all
from pm_memory.fronts.web import browse, changes, layout
from pm_memory.fronts.web.desk import PageService
from pm_memory.fronts.web.graphs import Edge, Graph, Node
from tests.fronts.web.team import share, teammate
from tests.made_up_secrets import samples
from tests.support import call, commit, decide, refused


@pytest.fixture
def ask(ws):
    with closing(PageService(ws.project)) as desk:
        yield lambda name, **arguments: desk.call(name, arguments)


def titles(answer):
    return list(map(html.unescape, re.findall(r'<strong dir="auto">(.*)</strong>', answer["html"])))


def fill(ws, count, **content):
    drafts = [Draft({"type": "fact", "summary": f"Note {n}", **content}) for n in range(count)]
    save.save(ws, *drafts)


def test_pages_hold_each_memory_once_with_pins_first(ws, ask):
    update(ws, decide(ws, "Pinned"), "pin")
    decide(ws, "Everywhere", visibility="global")
    fill(ws, browse.PAGE)
    first, second = titles(ask("rows")), titles(ask("rows", page=2))
    assert (first[0], len(first), second[-1]) == ("Pinned", browse.PAGE, "Everywhere")
    assert sorted(first + second) == sorted(record.title for record in listings.everything(ws))
    assert titles(ask("rows", page=99)) == second and titles(ask("rows", page=-1)) == first


def test_typing_and_saving_check_few_memories_for_freshness(ws, ask, monkeypatch):
    id = decide(ws, "Zebras cross here", appliesToFiles=["app.py"])
    fill(ws, 120, files=["app.py"])
    assert ask("counts", recheck=True) == {"memories": 121, "stale": 0, "conflicts": 0}
    checked, real = [], FreshnessChecker.annotate
    monkeypatch.setattr(
        FreshnessChecker, "annotate", lambda s, r: checked.append(r.id) or real(s, r)
    )
    assert titles(ask("rows", q="zeb", freshness="fresh")) == ["Zebras cross here"]
    ask("act", id=id, action="retire")
    assert ask("counts")["memories"] == 120
    assert set(checked) == {id}
    (ws.project.root / "app.py").unlink()
    assert ask("counts", recheck=True)["stale"] == 120
    assert ask("stale", page=6)["html"].count("<article") == 20


def test_search_takes_half_words_ids_and_any_punctuation(ws, ask):
    id = decide(ws, "Idempotency keys on refunds")
    decide(ws, "部署之前必须备份数据")
    for query in ("idem", "refunds idempot", id, id[:6], f"pm://memory/{id}", 'keys" OR ('):
        assert titles(ask("rows", q=query)) == ["Idempotency keys on refunds"], query
    assert titles(ask("rows", q="备份")) == ["部署之前必须备份数据"]
    assert titles(ask("rows", q=id, type="fact")) == titles(ask("rows", q="\0%")) == []


def test_search_is_by_meaning_once_the_model_has_loaded(model, ws, ask):
    decide(ws, "Use Postgres for storage", "The database holds all orders.")
    decide(ws, "Buttons are blue")
    update_all(ws)
    answer = ask("rows", q="which SQL engine")
    assert titles(answer)[0] == "Use Postgres for storage" and "Keywords" not in answer["html"]


def test_every_type_can_be_added_shown_and_edited(ws, ask):
    for name in TYPES:
        command = {"command": "make test"} if name == "verified_command" else {}
        id = ask("add", type=name, title="", summary="First.", files=[], **command)["id"]
        assert "First." in ask("editor", id=id)["html"]
        ask("edit", id=id, summary="Second.", files=["app.py"])
        assert "<del>First</del><ins>Second</ins>" in ask("detail", id=id)["html"]
        assert (ws.require(id).type, ws.require(id).files) == (name, ["app.py"])


def test_a_save_says_what_it_did(ws, ask):
    secret = next(sample for sample in samples(1) if sample.kind == "npm_token")
    id = ask("add", type="decision", title="Queue", summary="Celery.")["id"]
    again = ask("add", type="decision", title="queue", summary="Dramatiq. <private>x</private>")
    assert again["id"] == id and "Updated the existing" in again["html"]
    assert "private was left out" in again["html"] and "secret" not in again["html"]
    told = ask("edit", id=id, reasoning=secret.sentence)["html"]
    assert "A secret was redacted" in told and secret.secret not in told
    ask("edit", id=id, reasoning="")
    assert "reasoning" not in ws.require(id).content


def test_bad_input_gets_a_coded_error_and_changes_nothing(ws, ask):
    id = decide(ws, "Kept")
    before = listings.everything(ws, history=True)
    for code, name, arguments in (
        ("FIELD_REQUIRED", "add", {"type": "fact", "summary": " "}),
        ("FIELD_REQUIRED", "edit", {"id": id, "summary": ""}),
        ("TOO_LARGE", "edit", {"id": id, "title": "x " * 200}),
        ("INVALID_ARGUMENT", "edit", {"id": id, "files": ["../outside.py"]}),
        ("INVALID_ARGUMENT", "act", {"id": id, "action": "purge"}),
        ("INVALID_ARGUMENT", "rows", {"freshness": "mouldy"}),
        ("INVALID_ARGUMENT", "preview", {"maxTokens": 0}),
        ("NOT_FOUND", "detail", {"id": "nothing"}),
        ("NOT_FOUND", "settle", {"id": id, "keep": "1"}),
        ("NOT_FOUND", "picture", {"show": "entities", "focus": "nobody"}),
    ):
        with refused(code):
            ask(name, **arguments)
    assert listings.everything(ws, history=True) == before


def test_an_empty_project_explains_each_view(ask):
    for name, arguments, words in (
        ("rows", {}, "No memories yet"),
        ("stale", {}, "Nothing is stale"),
        ("conflicts", {}, "No conflicts"),
        ("picture", {}, "No memory names a file yet"),
        ("picture", {"show": "entities"}, "No entities yet"),
        ("preview", {"task": "anything"}, "No memory bears on this"),
    ):
        assert words in ask(name, **arguments)["html"]


def test_rival_successors_are_settled_and_link_to_what_they_replaced(ws, ask):
    old = decide(ws, "Use Celery")
    with teammate(ws) as other:
        ours = decide(ws, "Use Dramatiq", supersedes=[old])
        decide(other, "Use RQ", supersedes=[old])
        share(other, ws)
    offered = re.findall(r'data-id="(\w+)" data-keep="(\w+)"', ask("conflicts")["html"])
    assert len(offered) == 2 and offered[1][1] == ours
    ask("settle", id=offered[1][0], keep=ours)
    assert titles(ask("rows")) == ["Use Dramatiq"] and conflicts.listing(ws) == []
    assert "Superseded by" in ask("detail", id=old)["html"]
    assert "Use RQ</a>" in ask("detail", id=ours)["html"]


def test_a_long_history_comes_in_parts(ws, ask):
    id = decide(ws, "Limit")
    for number in range(11):
        update(ws, id, "edit", {"summary": f"It is {number}."})
    assert "Show earlier revisions (2)" in ask("detail", id=id)["html"]
    assert "First version" in ask("detail", id=id, revisions=60)["html"]


def test_a_large_graph_is_cut_and_a_folder_opens(ws, ask):
    links = [{"from": "hub", "to": f"n{n}", "relationType": "has"} for n in range(80)]
    call(ws, "create_relations", relations=links)
    for arguments in ({}, {"focus": "hub"}):
        drawn = ask("picture", show="entities", **arguments)["html"]
        assert drawn.count("<circle") == 60 and "part of it" in drawn
    commit(ws.project.root, {"a/b/c/d.py": "", "a/bb/e.py": ""})
    decide(ws, "Deep", appliesToFiles=["a/b/c/d.py"])
    decide(ws, "Beside", appliesToFiles=["a/bb/**"])

    def labels(**arguments):
        return set(re.findall("<title>(.*)</title>", ask("picture", **arguments)["html"]))

    assert labels(show="files") == {"Deep", "a/b", "Beside", "a/bb"}
    assert labels(show="files", focus="a/b") == {"Deep", "c/d.py"}
    assert labels(show="files", q="deep") == {"Deep", "a/b/c/d.py"}


@pytest.mark.parametrize("count", [1, 2, 40])
def test_nodes_are_placed_apart_and_inside_the_picture(count):
    nodes = [Node(f"n{n}", f"service {n}", "entity") for n in range(count)]
    picture = layout.draw(Graph(nodes, [Edge(node, nodes[0], "uses") for node in nodes], False))
    left, top, width, height = map(float, picture.box.split())
    assert all(0 < s.x - left < width and 0 < s.y - top < height for s in picture.spots)
    for a, b in itertools.combinations(picture.spots, 2):
        assert math.dist((a.x, a.y), (b.x, b.y)) > a.radius + b.radius


@given(st.text("ab .\n<é"), st.text("ab .\n<é"))
def test_a_diff_holds_both_texts_whole(before, after):
    runs = changes.marked(before, after)
    assert "".join(run.text for run in runs if run.mark != "ins") == before
    assert "".join(run.text for run in runs if run.mark != "del") == after
