"""Which passages a pack offers."""

import pytest

from tests.support import call, commit, write

TEXT = "# Refunds\n\nA refund goes back to the card.\n"
LONG_AGO = "2020-01-01T00:00:00Z"


def offered(ws, task="refund to the card", **arguments):
    pack = call(ws, "get_project_context", task=task, **arguments).data
    return [doc["path"] for doc in pack["docs"]]


@pytest.mark.parametrize(
    ("path", "more"),
    [
        ("packages/web/CHANGELOG.md", ""),
        (".changeset/brave-cats.md", ""),
        ("tests/fixtures/refund.md", ""),
        ("docs/archive/refund.md", ""),
        ("docs/plans/refund.md", ""),
        ("refund.md", "\n**Status:** Done\n"),
        ("refund.md", "\n- [x] Refund\n- [x] Card\n- [x] Test\n"),
    ],
)
def test_the_past_and_test_data_give_way_to_a_guide(ws, repo, monkeypatch, path, more):
    monkeypatch.setenv("GIT_COMMITTER_DATE", LONG_AGO)
    commit(repo, {path: TEXT + more})
    assert offered(ws) == [path]
    write(repo, {"docs/guide.md": "# Billing\n\nWe refund to the card, among other things.\n"})
    assert offered(ws) == ["docs/guide.md"]
    assert len(call(ws, "search_memory", query="refund card").data["docs"]) == 2


def test_a_plan_under_way_is_offered_beside_a_guide(ws, repo):
    commit(repo, {"guide.md": TEXT, "plans/committed.md": TEXT + "Soon.\n"})
    write(repo, {"plans/new.md": TEXT + "Next.\n"})
    assert sorted(offered(ws)) == ["guide.md", "plans/committed.md", "plans/new.md"]


def test_naming_a_folder_above_a_file_is_no_match(ws, repo):
    files = {
        "src/pay/refund.py": "",
        "layout.md": "Code is in `src/pay/`, see [it](src/pay).\n",
        "exact.md": "# A\n\nSee `src/pay/refund.py`.\n\n# B\n\nAgain `src/pay/refund.py`.\n",
    }
    commit(repo, files)
    assert offered(ws, "", files=["src/pay/refund.py"]) == ["exact.md"]
    assert sorted(offered(ws, "", files=["src/pay"])) == ["exact.md", "layout.md"]
