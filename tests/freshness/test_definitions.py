"""A memory that names a definition is judged by that definition."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm_memory.freshness import parse
from pm_memory.freshness.review import changed_definitions
from pm_memory.freshness.tied import notice_moves, tied_to
from pm_memory.memories import render
from pm_memory.store.writer import writing
from tests.freshness.helpers import freshness, hook
from tests.freshness.samples import SAMPLES
from tests.support import call, commit, decide, files_holding, git, pm_json, run_in, write

CODE = """REFUND_WINDOW = 30


def issue_refund(order):
    return order.total


def print_label(order):
    return order.address
"""
CHANGED = CODE.replace("order.total", "order.total - order.fee")
WITHOUT = "def print_label(order):\n    return order.address\n"


@pytest.fixture
def id(ws, repo):
    commit(repo, {"pay.py": CODE})
    return decide(ws, "Refunds", "issue_refund() returns the total.", appliesToFiles="pay.py")


def hashes(path, text):
    return {each.name: each.hash for each in parse.definitions(path, text.encode())}


@pytest.mark.parametrize("file", SAMPLES)
def test_each_language_tells_its_definitions_apart(ws, repo, file):
    write(repo, {file: SAMPLES[file]})
    function = decide(ws, "Refunds", "issueRefund takes off a charge.", appliesToFiles=file)
    constant = decide(ws, "Window", "REFUND_WINDOW is 30 days.", appliesToFiles=file)

    def states(old, new):
        write(repo, {file: SAMPLES[file].replace(old, new)})
        return freshness(ws, function).state, freshness(ws, constant).state

    assert states("address", "city") == ("fresh", "fresh")
    assert states("fee", "tax") == ("changed", "fresh")
    assert states("30", "90") == ("fresh", "stale")
    assert states("issueRefund", "giveBack") == ("stale", "fresh")


@pytest.mark.parametrize(
    ("file", "before", "after"),
    [
        (
            "a.py",
            "def f(a, b): return 'x' + a",
            'def f(\n a,\n b,\n):\n """Doc."""\n return ("x" + a) #',
        ),
        ("a.js", "const f = (a) => g(a, 'x');", 'const f = a =>\n  g(a, /* why */ "x",)'),
        ("a.c", "#define f (1+2)\n", "#define f ( 1 + 2 ) // three\n"),
        ("a.yaml", "f: {a: 1, b: [x, y]}", "f:\n  b:  # c\n    - 'x'\n    - y\n  a: 1\n"),
        ("a.sql", "create view f as select a from t;", "CREATE VIEW F AS -- c\nSELECT a FROM t;"),
    ],
)
def test_formatting_and_comments_are_no_change(file, before, after):
    assert hashes(file, before)["f"] == hashes(file, after)["f"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f():\n if a:\n  b\n  c\n", "def f():\n if a:\n  b\n c\n"),
        ("f = (a + b) * c", "f = a + b * c"),
        ("f = g()", "f = g"),
        ("f = (a,)", "f = (a)"),
        ("f = 'a b'", "f = 'a  b'"),
        ("def f(): pass", "@cache\ndef f(): pass"),
    ],
)
def test_what_looks_like_formatting_and_is_not(before, after):
    assert hashes("a.py", before)["f"] != hashes("a.py", after)["f"]


@settings(max_examples=150)
@given(
    st.sampled_from(sorted(SAMPLES)), st.integers(0, 200), st.integers(0, 30), st.binary(max_size=6)
)
def test_damaged_code_never_breaks_the_parser(file, start, length, junk):
    source = SAMPLES[file].encode()
    found = parse.definitions(file, source[:start] + junk + source[start + length :])
    assert all(each.name and each.first_line >= 1 for each in found)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_another_encoding_is_no_change(ws, repo, id, encoding):
    write(repo, {"pay.py": f"# café\n{CODE}".replace("\n", "\r\n").encode(encoding)})
    assert freshness(ws, id).state == "fresh"


def test_a_change_in_a_utf_16_file_is_shown_with_its_commit(ws, repo):
    commit(repo, {"pay.py": CODE.encode("utf-16")})
    id = decide(ws, "Refunds", "issue_refund() returns the total.", appliesToFiles="pay.py")
    commit(repo, {"pay.py": CHANGED.encode("utf-16")})
    [changed] = changed_definitions(ws, ws.require(id))
    assert changed.cause.startswith("commit ") and "-    return order.total" in changed.diff


@pytest.mark.parametrize("file", SAMPLES)
def test_a_merge_conflict_in_the_file_makes_nothing_stale(ws, repo, file):
    write(repo, {file: SAMPLES[file]})
    id = decide(ws, "Labels", "Use printLabel.", appliesToFiles=file)
    first, rest = SAMPLES[file].split("\n", 1)
    write(repo, {file: f"<<<<<<< HEAD\n{first}\n=======\n{first}\n>>>>>>> other\n{rest}"})
    assert freshness(ws, id).state != "stale"


def test_a_change_names_its_own_commit_and_subject(ws, repo, id):
    culprit = commit(repo, {"pay.py": CHANGED}, "Take the fee off")
    commit(repo, {"pay.py": CHANGED.replace("address", "city").replace("- ", "-  ")}, "Labels")
    expected = f"`issue_refund` changed in commit {culprit[:7]} (Take the fee off)"
    assert freshness(ws, id).note == expected


@pytest.mark.parametrize("committed", [True, False])
def test_a_definition_is_followed_to_another_file(ws, repo, id, committed):
    write(repo, {"pay.py": WITHOUT, "refunds.py": "def issue_refund(order): return order.total\n"})
    if committed:
        commit(repo)
    notice_moves(ws)
    assert [record.id for record in tied_to(ws, ["refunds.py"])] == [id]
    assert freshness(ws, id)[:2] == ("fresh", "`issue_refund` moved to refunds.py")
    assert run_in(ws, "edit", id, "--confirm")["memory"]["files"] == ["refunds.py"]


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_pay.py": CODE},
        {"notes.py": "# def issue_refund(order): return order.total\n"},
        {"doubles.py": "class FakeTill:\n    def issue_refund(order): pass\n"},
    ],
)
def test_a_stub_or_a_comment_is_not_where_it_moved(ws, repo, id, files):
    commit(repo, {"pay.py": WITHOUT, **files})
    assert freshness(ws, id).state == "stale"


def test_a_namesake_that_was_always_there_is_not_where_it_moved(ws, repo):
    commit(repo, {"pay.py": CODE, "gifts.py": "def issue_refund(card): return 0\n"})
    id = decide(ws, "Refunds", "Use issue_refund.", appliesToFiles="pay.py")
    commit(repo, {"pay.py": WITHOUT, "gifts.py": "def issue_refund(card): return 1\n"})
    assert freshness(ws, id).state == "stale"


def test_a_method_is_judged_apart_from_its_class_and_its_namesakes(ws, repo):
    code = "class Cart:\n def total(s): return a\n def add(s): b\nclass Bill:\n def total(s): c\n"
    write(repo, {"shop.py": code})
    id = decide(ws, "Totals", "Cart.total rounds.", appliesToFiles="shop.py")
    write(repo, {"shop.py": code.replace(": b", ": x").replace(": c", ": y")})
    assert freshness(ws, id).state == "fresh"


def test_a_call_means_the_function_and_not_a_type_of_its_name(ws, repo):
    code = "package a\ntype Limits struct{}\nfunc (d *Plan) Limits() int { return a }\n"
    write(repo, {"plan.go": code})
    id = decide(ws, "Plans", "Limits() is cached.", appliesToFiles="plan.go")
    write(repo, {"plan.go": code.replace("return a", "return b")})
    assert freshness(ws, id).state == "changed"


def test_a_value_that_was_only_given_a_name_is_not_stale(ws, repo):
    write(repo, {"net.py": "def fetch_page():\n    return retry(3, 10)\n"})
    id = decide(ws, "Retries", "fetch_page tries 3 times.", appliesToFiles="net.py")
    write(repo, {"net.py": "TRIES = 3\ndef fetch_page():\n    return retry(TRIES, 10)\n"})
    assert freshness(ws, id).state == "changed"


def test_a_definition_is_found_in_a_folder_too_large_to_read(ws, repo):
    commit(repo, {"src/pay.py": CODE, **{f"src/m{n}.py": "" for n in range(40)}})
    id = decide(ws, "Refunds", "Use issue_refund.", appliesToFiles="src")
    write(repo, {"src/pay.py": CHANGED})
    assert freshness(ws, id).state == "changed"


def test_a_memory_that_names_only_a_file_spends_no_tokens_on_edits(ws, repo, id):
    only_file = decide(ws, "Payments", "Ask the finance team first.", appliesToFiles="pay.py")
    write(repo, {"pay.py": CHANGED})
    assert render.warnings(ws.require(only_file)._replace(freshness=freshness(ws, only_file))) == []


def test_a_language_without_a_parser_goes_by_words(ws, repo):
    write(repo, {"pay.lua": "function issue_refund() return 1 end\n"})
    id = decide(ws, "Refunds", "Use issue_refund.", appliesToFiles="pay.lua")
    write(repo, {"pay.lua": "function issue_refund() return 2 end\n"})
    assert freshness(ws, id).note == "pay.lua edited since"
    write(repo, {"pay.lua": "x = 1\n"})
    assert freshness(ws, id).state == "stale"


def as_the_first_release_saved_it(ws, id):
    anchors = ws.require(id).anchors
    for anchor in anchors["files"]:
        del anchor["definitions"]
    with writing(ws, ws.store) as writer:
        writer.append("memory", [id], "team", "confirm", {"anchors": anchors})


def test_a_memory_of_the_first_release_gets_the_finer_check(ws, repo, id):
    as_the_first_release_saved_it(ws, id)
    commit(repo, {"pay.py": CODE.replace("address", "city")})
    assert freshness(ws, id).state == "fresh"
    commit(repo, {"pay.py": CHANGED})
    assert "`issue_refund` changed" in freshness(ws, id).note


def test_the_caches_keep_no_word_of_a_purged_memory(ws, repo, id):
    as_the_first_release_saved_it(ws, id)
    commit(repo, {"pay.py": CHANGED})
    assert freshness(ws, id).state == "changed"
    run_in(ws, "forget", id, "--purge")
    assert not files_holding("issue_refund", repo / ".memory", repo / ".git/pm")


def test_the_hash_of_a_secret_is_not_shared(ws, repo):
    write(repo, {"local.yaml": "db_password: " + "plum-Otter-42\n"})
    id = decide(ws, "Database", "Set db_password here.", appliesToFiles="local.yaml")
    assert [each["hash"] for each in ws.require(id).anchors["files"][0]["definitions"]] == [""]


@pytest.mark.parametrize("junk", [7, [7], [{"name": []}], [{"name": "a", "values": 1}]])
def test_malformed_anchors_from_a_teammate_are_ignored(ws, repo, id, junk):
    anchors = ws.require(id).anchors | {"work": junk, "link": junk, "recipes": junk}
    anchors["files"][0]["definitions"] = junk
    with writing(ws, ws.store) as writer:
        writer.append("memory", [id], "team", "confirm", {"anchors": anchors})
    write(repo, {"pay.py": CHANGED})
    assert freshness(ws, id).state == "changed"


def test_a_git_failure_is_neither_a_deletion_nor_remembered(ws, repo, id, monkeypatch):
    git(repo, "mv", "pay.py", "till.py")
    commit(repo)
    with monkeypatch.context() as distrust:
        distrust.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        assert freshness(ws, id).state == "changed"
    assert freshness(ws, id)[:2] == ("fresh", "pay.py moved to till.py")


@pytest.mark.parametrize("changes", [("--title", "Paying back"), ("--when", "a customer cancels")])
def test_an_edit_that_leaves_the_claim_alone_is_no_confirmation(ws, repo, id, changes):
    commit(repo, {"pay.py": CHANGED})
    run_in(ws, "edit", id, *changes)
    assert freshness(ws, id).state == "changed"


def test_a_new_summary_is_a_confirmation(ws, repo, id):
    commit(repo, {"pay.py": CHANGED})
    run_in(ws, "edit", id, "--summary", "issue_refund() takes off the fee.")
    assert freshness(ws, id).state == "fresh"


def moved(ws, id, visibility):
    return run_in(ws, "edit", id, "--visibility", visibility)["memory"]["id"]


def test_a_change_of_visibility_is_no_confirmation(ws, repo, id):
    commit(repo, {"pay.py": CHANGED})
    assert freshness(ws, moved(ws, id, "private")).state == "changed"


def test_a_confirmation_outlasts_a_change_of_visibility(ws, repo, id):
    private = moved(ws, id, "private")
    commit(repo, {"pay.py": CHANGED})
    run_in(ws, "edit", private, "--confirm")
    assert freshness(ws, moved(ws, private, "team")).state == "fresh"


def test_confirming_a_stale_memory_says_what_was_overruled(ws, repo, id):
    stale = decide(ws, "Window", "REFUND_WINDOW is 30.", appliesToFiles="pay.py")
    commit(repo, {"pay.py": CHANGED.replace("30", "90")})
    assert "no longer has 30" in run_in(ws, "edit", stale, "--confirm")["notes"][0]
    assert run_in(ws, "edit", id, "--confirm")["notes"] == []


def test_review_offers_changed_memories_after_the_stale(ws, repo, id):
    stale = decide(ws, "Window", "REFUND_WINDOW is 30.", appliesToFiles="pay.py")
    decide(ws, "Labels", "Use print_label.", appliesToFiles="pay.py")
    commit(repo, {"pay.py": CHANGED.replace("30", "90")})
    assert [each["id"] for each in pm_json("review")["results"]] == [stale, id]


def test_the_changed_definition_is_given_before_and_after(ws, repo, id):
    commit(repo, {"pay.py": CHANGED})
    [changed] = changed_definitions(ws, ws.require(id))
    assert changed.diff[-2:] == ["-    return order.total", "+    return order.total - order.fee"]


def edit(repo, text, old, new, session="one"):
    write(repo, {"pay.py": text})
    given = {"file_path": str(repo / "pay.py"), "old_string": old, "new_string": new}
    return hook(repo, "post-tool-use", session, tool_name="Edit", tool_input=given)


def test_the_agent_is_asked_once_about_a_definition_that_it_changed(ws, repo, id):
    asked = edit(repo, CHANGED, "total", "total - order.fee")
    assert "update_memory" in asked
    assert asked.count("returns the total") == 1
    assert "update_memory" not in edit(repo, CHANGED.replace("fee", "tax"), "fee", "tax")


@pytest.mark.parametrize(
    ("command", "is_asked"),
    [
        ("sed -i 's/total/total - order.fee/' pay.py", True),
        ("perl -pi -e 's/total/total - order.fee/' *.py", True),
        ("cat > pay.py <<'END'\nREFUND_WINDOW = 30\nEND", True),
        ("sed -n 1,9p pay.py > /dev/null", False),
    ],
)
def test_the_agent_is_asked_after_an_edit_through_the_shell(ws, repo, id, command, is_asked):
    write(repo, {"pay.py": CHANGED})
    ran = {"tool_input": {"command": command}, "tool_response": {"stdout": ""}}
    assert ("update_memory" in hook(repo, "post-tool-use", tool_name="Bash", **ran)) == is_asked


def test_the_agent_is_not_asked_about_a_change_that_is_not_its_own(ws, repo, id):
    write(repo, {"pay.py": CHANGED})
    assert "update_memory" not in edit(repo, CHANGED.replace("address", "city"), "address", "city")


@pytest.mark.slow
def test_a_hook_loads_no_parser_for_a_file_that_it_has_seen(ws, repo, id):
    commit(repo, {"pay.py": CHANGED})
    assert freshness(ws, id).state == "changed"
    payload = {"session_id": "a", "cwd": str(repo), "source": "startup"}
    script = (
        "import json, sys; from pm_memory.hooks.run import respond; "
        f"print(json.dumps([respond('session-start', {payload}), sorted(sys.modules)]))"
    )
    answer, modules = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert "`issue_refund` changed in commit" in str(answer)
    assert "tree_sitter" not in modules


@pytest.mark.parametrize(
    ("command", "file", "text"),
    [
        ("make check", "Makefile", "check: unit\nunit:\n\tpytest -q\ndocs:\n\tmkdocs\n"),
        ("npm test", "package.json", '{"scripts": {"test": "pytest -q", "docs": "mkdocs"}}'),
    ],
)
def test_a_command_says_that_its_recipe_changed_until_it_passes_again(
    ws, repo, command, file, text
):
    commit(repo, {file: text})
    id = call(ws, "save_verified_command", command=command).data["id"]
    commit(repo, {file: text.replace("mkdocs", "sphinx")})
    assert freshness(ws, id).note == ""
    culprit = commit(repo, {file: text.replace("-q", "-x")})
    assert f"changed in commit {culprit[:7]}" in freshness(ws, id).note
    call(ws, "save_verified_command", command=command)
    assert freshness(ws, id).note == ""
