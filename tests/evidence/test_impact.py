import pytest
from markdown_it import MarkdownIt

from tests.support import call, commit, decide, git, pm, refused, write


def bearing(ws, **arguments):
    data = call(ws, "impact", **arguments).data
    return [m["title"] for m in data["memories"]], [doc["path"] for doc in data["docs"]]


@pytest.fixture
def branch(ws, repo):
    """A branch that edits src/pay.py, while main has gone on to edit app.py."""
    guide = "# Guide\n\nIntro.\n\n## Refunds\n\nSee [the code](../src/pay.py).\n"
    commit(repo, {"src/pay.py": "def refund(): ...\n", "docs/guide.md": guide})
    old = decide(ws, "Refund by hand", appliesToFiles=["src/pay.py"])
    decide(ws, "Refund by ledger", appliesToFiles=["src/pay.py"], supersedes=[old])
    decide(ws, "Greet first", appliesToFiles=["app.py"])
    call(ws, "save_constraint", title="No floats", summary="Use cents.", appliesTo=["src/**"])
    git(repo, "branch", "next")
    commit(repo, {"app.py": "print('hi')\n"})
    git(repo, "checkout", "-q", "next")
    commit(repo, {"src/pay.py": "def refund(amount): ...\n"})


PAY = (["No floats", "Refund by ledger"], ["docs/guide.md"])


def test_a_range_is_read_as_a_pull_request_shows_it(ws, repo, branch):
    assert bearing(ws) == ([], [])
    write(repo, {"app.py": ""})
    assert bearing(ws, range="main..HEAD") == bearing(ws, range="main...next") == PAY
    assert bearing(ws) == (["Greet first"], [])
    assert bearing(ws, range="main")[0] == ["No floats", "Refund by ledger", "Greet first"]


def test_a_file_a_folder_and_a_glob_find_the_same(ws, branch):
    for path in ("src/pay.py", "src", "src/*.py"):
        assert bearing(ws, files=[path]) == PAY
    assert bearing(ws, files=["."])[1] == PAY[1]
    assert call(ws, "impact", files=["src"], limit=1).data["omitted"] == 1


def test_before_the_first_commit_every_file_is_a_change(ws, repo):
    decide(ws, "Greet first", appliesToFiles=["app.py"])
    git(repo, "checkout", "-q", "--orphan", "unborn")
    assert bearing(ws) == (["Greet first"], [])


def test_a_rename_touches_what_knew_the_old_name(ws, repo, branch):
    git(repo, "mv", "src/pay.py", "money.py")
    commit(repo)
    assert bearing(ws, range="HEAD~1..HEAD") == PAY


def test_the_command_prints_markdown_for_a_pull_request(ws, branch):
    decide(ws, "A walrus", appliesToFiles=["src/pay.py"], visibility="private")
    text = pm("impact", "main..HEAD").stdout
    headings = [line for line in text.splitlines() if line.startswith("#")]
    assert headings == ["## Project memory", "### Rules", "### Decisions", "### Documents"]
    assert "- **No floats**: Use cents." in text and "walrus" not in text
    assert "- `docs/guide.md` lines 5-7 (Refunds) refers to `src/pay.py`" in text
    assert pm("impact", "mian", status=1).stderr.startswith("INVALID_ARGUMENT: ")


def test_stored_text_is_inert_in_the_report(ws):
    summary = "@team ![x](https://example.test/x) <img src=x> [a](b) #12\n# Heading `code`"
    decide(ws, "*Bold* <b>", summary, appliesToFiles=["app.py"])
    html = MarkdownIt().render(call(ws, "impact", files=["app.py"]).text)
    assert not [
        part for part in ("<img", "<a ", "<b>", "<em>", "<h1", "@team", "#12") if part in html
    ]
    assert "<code>code</code>" in html


def test_a_bad_range_or_path_gets_a_coded_error(ws, repo, tmp_path):
    write(tmp_path, {"outside.md": "Text.\n"})
    (repo / "out.md").symlink_to(tmp_path / "outside.md")
    for range in ("mian..HEAD", "main..--output=x", "--output=x", "a..b..c"):
        with refused("INVALID_ARGUMENT"):
            call(ws, "impact", range=range)
    for path in ("../outside.md", str(tmp_path / "outside.md"), "out.md"):
        for tool, arguments in [
            ("impact", {"files": [path]}),
            ("related", {"target": path}),
            ("related", {"target": "app.py", "to": f"pm://doc/{path}"}),
            ("diagnose", {"query": "x", "target": path}),
            ("get_project_context", {"files": [path]}),
        ]:
            with refused("INVALID_ARGUMENT"):
                call(ws, tool, **arguments)
    assert git(repo, "status", "--porcelain", "--", ":!.memory") == "?? out.md"
