"""The page's calls, in this process."""

import html
import re
from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from pm_memory.freshness.check import FreshnessChecker
from pm_memory.memories import save
from pm_memory.memories.draft import Draft
from pm_memory.memory_types import TYPES, Colour
from pm_memory.search import browse
from pm_memory.web import changes
from pm_memory.web.editor import MAX_DRAFTS
from tests.made_up_secrets import samples
from tests.support import ROOT, commit, decide, listed, refused, run_in
from tests.web.team import share, teammate


def titles(answer):
    return list(map(html.unescape, re.findall(r'<strong dir="auto">(.*)</strong>', answer["html"])))


def fill(ws, count, **content):
    drafts = [Draft({"type": "fact", "summary": f"Note {n}", **content}) for n in range(count)]
    save.save(ws, *drafts)


def test_pages_hold_each_memory_once_with_pins_first(ws, ask):
    run_in(ws, "edit", decide(ws, "Pinned"), "--pin")
    decide(ws, "Everywhere", visibility="global")
    fill(ws, browse.PAGE_SIZE)
    first, second = titles(ask("rows")), titles(ask("rows", page=2))
    assert (first[0], len(first), second[-1]) == ("Pinned", browse.PAGE_SIZE, "Everywhere")
    assert sorted(first + second) == sorted(record.title for record in listed(ws))
    assert titles(ask("rows", page=99)) == second and titles(ask("rows", page=-1)) == first


def test_typing_and_saving_check_few_memories_for_freshness(ws, ask, monkeypatch):
    id = decide(ws, "Zebras cross here", appliesToFiles=["app.py"])
    fill(ws, 120, files=["app.py"])
    assert ask("counts", recheck=True)["memories"] == 121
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
    run_in(ws, "index")
    answer = ask("rows", q="which SQL engine")
    assert titles(answer)[0] == "Use Postgres for storage" and "Keywords" not in answer["html"]


def test_every_type_can_be_added_shown_and_edited(ws, ask):
    form = ask("editor")["html"]
    for name, entry in TYPES.items():
        fields = " ".join(entry.fields)
        assert f'value="{name}" data-visibility="{entry.visibility}" data-fields="{fields}' in form
        id = ask("add", type=name, **{"summary": "First.", entry.needs: "First."})["id"]
        assert "First." in ask("editor", id=id)["html"]
        ask("edit", id=id, summary="Second.", files=["app.py"])
        shown = ask("detail", id=id)["html"]
        assert "<del>First</del><ins>Second</ins>" in shown
        assert f'data-colour="{entry.colour}"' in shown
        assert (ws.require(id).type, ws.require(id).files) == (name, ["app.py"])


def test_the_page_names_no_type_and_has_every_colour():
    sources = [*(ROOT / "templates/web").rglob("*.*"), *(ROOT / "src").rglob("web/*.py")]
    text = "".join(path.read_text("utf-8") for path in sources)
    assert [name for name in TYPES if re.search(f"[\"']{name}[\"']", text)] == []
    assert all(f'[data-colour="{name}"]' in text for name in get_args(Colour) if name != "grey")


def test_a_save_gives_the_notes_of_the_command_line(ws, ask):
    added = ask("add", type="decision", title="Queue", summary="Celery.", files=["later.py"])
    assert "no such file yet: later.py" in added["html"]
    ask("act", id=added["id"], action="retire")
    assert "It was retired" in ask("add", type="decision", title="Queue", summary="Celery.")["html"]
    told = ask("edit", id=added["id"], summary="Dramatiq. <private>x</private>")["html"]
    assert "private was left out" in told and "secret" not in told


def test_a_secret_pasted_over_its_marker_is_said_to_be_redacted(ws, ask):
    secret = next(sample for sample in samples(1) if sample.kind == "npm_token")
    id = ask("add", type="fact", title="Token", summary=secret.sentence)["id"]
    told = ask("edit", id=id, summary=secret.sentence)["html"]
    assert "Nothing changed" in told and "A secret was redacted" in told
    assert secret.secret not in told


def test_an_edit_leaves_the_author_and_the_source_line(ws, ask):
    content = {"type": "fact", "title": "Queue", "summary": "Celery"}
    with teammate(ws, "writer") as other:
        id = save.save(other, Draft(content, source={"path": "a.md", "line": 7})).record.id
        share(other, ws)
    ask("edit", id=id, summary="Celery.")
    shown = ask("detail", id=id)["html"]
    assert 'id="author">writer' in shown and 'id="last-changed">tester' in shown
    assert "a.md:7" in shown
    assert titles(ask("rows", author="writer")) == ["Queue"]


def test_a_changed_memory_has_its_definition_beside_it(ws, ask):
    commit(ws.project.root, {"tax.py": "def add_tax(price):\n    return round(price)\n"})
    id = decide(ws, "Tax is rounded", "add_tax rounds.", appliesToFiles=["tax.py"])
    assert "definition" not in ask("detail", id=id)["html"]
    commit(ws.project.root, {"tax.py": "def add_tax(price):\n    return floor(price)\n"})
    assert "return <del>round</del><ins>floor</ins>(price)" in ask("detail", id=id)["html"]


def test_only_the_latest_drafts_are_kept(ask):
    for number in range(MAX_DRAFTS + 1):
        ask("draft", form=str(number), tab="a", draft={"changes": {}})
    assert [ask("draft", form=form, tab="a")["draft"] for form in "01"] == [None, {"changes": {}}]


def test_bad_input_gets_a_coded_error_and_changes_nothing(ws, ask):
    id = decide(ws, "Kept")
    before = listed(ws, "--all")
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
    assert listed(ws, "--all") == before


def test_an_empty_project_explains_each_view(ask):
    for name, arguments, words in (
        ("rows", {}, "No memories yet"),
        ("stale", {}, "Nothing is stale"),
        ("conflicts", {}, "No conflicts"),
        ("inbox", {}, "The inbox is empty"),
        ("activity", {}, "No conversation yet"),
        ("picture", {}, "No memory names a file yet"),
        ("picture", {"show": "entities"}, "No entities yet"),
        ("preview", {"task": "anything"}, "No memory bears on this"),
    ):
        assert words in ask(name, **arguments)["html"]


def test_rival_successors_are_resolved_and_link_to_what_they_replaced(ws, ask):
    old = decide(ws, "Use Celery")
    with teammate(ws) as other:
        ours = decide(ws, "Use Dramatiq", supersedes=[old])
        decide(other, "Use RQ", supersedes=[old])
        share(other, ws)
    offered = re.findall(r'data-id="(\w+)" data-keep="(\w+)"', ask("conflicts")["html"])
    assert len(offered) == 2 and offered[1][1] == ours
    ask("settle", id=offered[1][0], keep=ours)
    assert titles(ask("rows")) == ["Use Dramatiq"] and run_in(ws, "conflicts")["conflicts"] == []
    assert "Superseded by" in ask("detail", id=old)["html"]
    assert "Use RQ</a>" in ask("detail", id=ours)["html"]


def test_a_long_history_comes_in_parts(ws, ask):
    id = decide(ws, "Limit")
    for number in range(11):
        run_in(ws, "edit", id, "--summary", f"It is {number}.")
    assert "Show earlier revisions (2)" in ask("detail", id=id)["html"]
    assert "First version" in ask("detail", id=id, revisions=60)["html"]


@given(st.text("ab .\n<é"), st.text("ab .\n<é"))
def test_a_diff_holds_both_texts_whole(before, after):
    runs = changes.marked(before, after)
    assert "".join(run.text for run in runs if run.mark != "ins") == before
    assert "".join(run.text for run in runs if run.mark != "del") == after


def test_nonsense_has_no_best_match(model, ws, ask):
    decide(ws, "Celery on RabbitMQ with three queues", "Jobs run there.")
    run_in(ws, "index")
    assert "best match" in ask("rows", q="amqp worker queuing")["html"]
    for nonsense in ("qqq", "mqq qq", "kjhsdf"):
        assert "best match" not in ask("rows", q=nonsense)["html"]
