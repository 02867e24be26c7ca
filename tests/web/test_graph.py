"""The Graph view: all of it can be reached, and read."""

import itertools
import json
import math
import re

import pytest
from playwright.sync_api import expect

from pm_memory.web.layout import Node, draw_network
from tests.support import call, commit, decide, git, pm, write
from tests.web.browsing import PHONE, chromium_only, press


def labels(answer):
    return set(re.findall("<title>(.*)</title>", answer["html"]))


def star(ws, count):
    links = [{"from": "hub", "to": f"part {n}", "relationType": "has"} for n in range(count)]
    call(ws, "create_relations", relations=links)


def view_box(page):
    return [float(side) for side in page.locator(".graph").get_attribute("viewBox").split()]


def test_a_crowded_folder_says_what_is_not_drawn_and_lists_it(ws, ask):
    content = {"type": "fact", "files": ["billing/**"]}
    lines = [json.dumps({**content, "summary": f"Note {n}"}) for n in range(64)]
    write(ws.cwd, {"notes.jsonl": "\n".join(lines)})
    pm("import", "notes.jsonl")
    answer = ask("picture", show="files", focus="billing")
    drawn = sum(label.startswith("Note") for label in labels(answer))
    assert f"{drawn} of 64 memories drawn" in answer["html"]
    assert f"and {64 - drawn} more" in labels(answer)
    assert answer["html"].partition("<aside>")[2].count("<li>") == 64


def test_every_folder_has_a_node_from_the_top_down(ws, ask):
    commit(ws.project.root, {"a/b/d.py": "", "a/bb/e.py": ""})
    decide(ws, "Deep", appliesToFiles=["a/b/d.py"])
    decide(ws, "Beside", appliesToFiles=["a/bb/**"])
    assert labels(ask("picture", show="files")) == {"repo", "a", "Deep", "Beside"}
    assert labels(ask("picture", show="files", focus="a")) == {"a", "b", "bb", "Deep", "Beside"}
    assert labels(ask("picture", show="files", focus="a/b")) == {"b", "d.py", "Deep"}
    assert labels(ask("picture", show="files", q="deep")) == {"repo", "a", "Deep"}


def test_a_moved_file_takes_its_memories_to_the_new_folder(ws, ask):
    commit(ws.project.root, {"old/tax.py": "RATE = 19\n"})
    decide(ws, "Tax", appliesToFiles=["old/tax.py"])
    git(ws.project.root, "mv", "old", "new")
    commit(ws.project.root)
    assert "Tax" in pm("why", "new").stdout
    assert labels(ask("picture", show="files")) == {"repo", "new", "Tax"}


def test_the_communities_are_those_of_graph_report(ws, ask):
    for title, file in (("Cents", "money.py"), ("Rounding", "money.py"), ("Blue", "theme.css")):
        decide(ws, title, appliesToFiles=[file])
    reported = call(ws, "graph_report").data["communities"]
    assert len(reported) == 2
    assert {each["label"] for each in reported} <= labels(ask("picture", show="communities"))
    for each in reported:
        opened = ask("picture", show="communities", focus=each["members"][-1]["key"])
        assert labels(opened) == {member["title"] for member in each["members"]}


def test_a_large_graph_says_that_it_is_cut(ws, ask):
    star(ws, 80)
    assert "60 of 81 entities drawn" in ask("picture", show="entities")["html"]
    assert "The nearest 60 are drawn" in ask("picture", show="entities", focus="hub")["html"]


@pytest.mark.parametrize("count", [1, 2, 40])
def test_nodes_are_placed_apart_and_inside_the_picture(count):
    nodes = [Node(f"service {n}", "entity") for n in range(count)]
    picture = draw_network(nodes, {(n, 0): ["uses"] for n in range(count)})
    left, top, width, height = map(float, picture.box.split())
    assert all(0 < s.x - left < width and 0 < s.y - top < height for s in picture.spots)
    for a, b in itertools.combinations(picture.spots, 2):
        assert math.dist((a.x, a.y), (b.x, b.y)) > a.radius + b.radius


def test_nodes_open_and_lead_to_their_memories(ws, visit):
    decide(ws, "The api owns refunds", appliesToFiles=["app.py"])
    names = ("web", "api", "db", "cache", "backup")
    entities = [{"name": n, "entityType": "part", "observations": [f"{n} is up"]} for n in names]
    call(ws, "create_entities", entities=entities)
    links = [{"from": a, "to": b, "relationType": "uses"} for a, b in itertools.pairwise(names)]
    call(ws, "create_relations", relations=links)
    page = visit("#graph")
    expect(page.locator(".edge text")).to_have_text(["uses"] * 4)
    page.locator(".node[aria-label=api] circle").click()
    expect(page.locator("aside")).to_contain_text("api is up")
    expect(page.locator(".node")).to_have_count(4)
    expect(page.locator("aside .memories a")).to_have_text(["The api owns refunds"])
    page.get_by_text("Memories by folder").click()
    page.locator(".node.memory circle").click()
    expect(page.locator("#detail h2")).to_have_text("The api owns refunds")


def test_on_a_phone_labels_can_be_read_and_keys_move_the_picture(ws, visit):
    star(ws, 50)
    page = visit("#graph?show=entities", **PHONE)
    sizes = "all => all.map(t => parseFloat(getComputedStyle(t).fontSize) * t.getScreenCTM().a)"
    assert min(page.locator(".node text").evaluate_all(sizes)) >= 11
    left, top, width, _ = view_box(page)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowUp")
    assert view_box(page)[0] > left and view_box(page)[1] < top
    press(page, "Zoom in")
    assert view_box(page)[2] < width


@chromium_only
def test_a_pinch_zooms(ws, visit):
    star(ws, 5)
    page = visit("#graph?show=entities", **PHONE)
    width = view_box(page)[2]
    screen = page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", 40), ("touchMove", 60), ("touchMove", 80)):
        fingers = [{"x": 195 + side * spread, "y": 420, "id": side + 1} for side in (-1, 1)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert view_box(page)[2] == pytest.approx(width / 2, rel=0.05)


def test_fit_shows_every_entity(ws, visit):
    star(ws, 60)
    page = visit("#graph?show=entities", viewport={"width": 900, "height": 500})
    press(page, "Fit")
    frame = page.locator("svg.graph").bounding_box()
    for box in (node.bounding_box() for node in page.locator(".node circle").all()):
        assert frame["x"] <= box["x"] <= frame["x"] + frame["width"]
        assert frame["y"] <= box["y"] <= frame["y"] + frame["height"]


def test_a_type_has_one_colour_in_every_picture(ws, ask):
    entities = [{"name": name, "entityType": name, "observations": []} for name in ("api", "db")]
    call(ws, "create_entities", entities=entities)
    colour = r'data-colour="(\w+)" aria-label="db"'
    whole, part = (ask("picture", show="entities", q=query)["html"] for query in ("", "db"))
    assert re.search(colour, whole)[1] == re.search(colour, part)[1]


def test_a_search_stays_in_the_open_folder(ws, visit):
    for folder in ("pay", "ship"):
        decide(ws, f"Refunds in {folder}", appliesToFiles=[f"{folder}/a.py"])
    page = visit("#graph?show=files&focus=pay")
    with page.expect_response("**/api/picture"):
        page.get_by_role("searchbox").fill("refunds")
    expect(page.get_by_text("The best matches")).to_be_visible()
    expect(page.locator("aside .memories a")).to_have_text(["Refunds in pay"])
