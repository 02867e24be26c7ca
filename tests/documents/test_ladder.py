"""Documents beside memories: in searches, packs and hooks, and opened by URI."""

import json

import pytest

from tests.documents.helpers import docs, found, opened
from tests.support import call, decide, refused, respond, write

GUIDE = "# Refunds\n\nRefunds go through the ledger. See [this](ops/night.md#undo).\n"
NIGHT = "# Night\n\nThe batch starts at two.\n\n## Undo\n\nReplay it. See [more](far.md).\n"


def test_documents_come_in_their_own_short_list(ws, repo):
    write(repo, {f"{n}.md": f"# Refunds {n}\n\nRefunds go through the ledger.\n" for n in range(9)})
    ids = {decide(ws, f"Refunds rule {n}", "Refunds use the ledger.") for n in range(8)}
    reply = call(ws, "search_memory", query="refunds ledger").data
    assert {result["id"] for result in reply["results"]} == ids and len(reply["docs"]) == 3
    promised = {"uri", "path", "heading", "lineStart", "lineEnd", "snippet", "hash", "score"}
    assert promised <= reply["docs"][0].keys()
    alone = call(ws, "search_memory", query="refunds ledger", types=["doc"]).data
    assert (alone["results"], len(alone["docs"])) == ([], 8)
    assert docs(ws, "refunds ledger", types=["decision"]) == []


def test_identifiers_and_typos_find_documents_as_they_find_memories(ws, repo):
    write(repo, {"a.md": "Call get_user_by_id first.\n", "b.md": "Jobs run on Dramatiq.\n"})
    assert found(ws, "getUserById", fast=True) == ["a.md"]
    assert found(ws, "dramatiqq", fast=True) == ["b.md"]


def test_documents_take_only_the_budget_that_memories_leave(ws, repo):
    for n in range(4):
        decide(ws, f"Refunds rule {n}", "Refunds use the ledger, and say why. " * 3)

    def packs():
        budgets = range(40, 400, 20)
        return {
            n: call(ws, "get_project_context", task="refunds ledger", maxTokens=n) for n in budgets
        }

    before = packs()
    write(repo, {"guide.md": GUIDE})
    after = packs()
    for budget, pack in after.items():
        assert pack.data["memories"] == before[budget].data["memories"]
        assert pack.data["tokens"] <= budget
    assert not after[40].data["docs"]
    assert "- [doc pm://doc/guide.md#L1-L3] Refunds: Refunds go" in after[380].text


def test_a_pack_cites_what_names_its_files_but_not_what_the_client_has_loaded(ws, repo):
    write(repo, dict.fromkeys(["guide.md", "CLAUDE.md"], "Restart after editing `app.py`.\n"))
    pack = call(ws, "get_project_context", files=["app.py"]).data
    assert [doc["path"] for doc in pack["docs"]] == ["guide.md"]
    assert call(ws, "get_project_context", task="banana bread").data["docs"] == []


def test_links_are_followed_one_step_unless_graph_is_false(ws, repo):
    write(repo, {"guide.md": GUIDE, "ops/night.md": NIGHT, "ops/far.md": "Too far.\n"})
    first, linked = docs(ws, "refunds ledger")
    assert (linked["uri"], linked["via"]) == ("pm://doc/ops/night.md#L5-L7", first["uri"])
    assert found(ws, "refunds ledger", graph=False) == ["guide.md"]
    for graph, count in [(True, 2), (False, 1)]:
        pack = call(ws, "get_project_context", task="refunds ledger", graph=graph)
        assert len(pack.data["docs"]) == count


def test_expansion_is_bounded_and_starts_from_memories_too(ws, repo):
    write(repo, {f"{n}.md": "Something else.\n" for n in range(6)})
    id = decide(ws, "Refunds use the ledger", appliesToFiles=[f"{n}.md" for n in range(6)])
    linked = docs(ws, "refunds ledger", types=None)
    assert [doc["via"] for doc in linked] == [f"pm://memory/{id}"] * 2
    assert docs(ws, "refunds ledger", types=None, graph=False) == []


def test_hooks_neither_serve_nor_index_documents(ws, repo):
    write(repo, {"guide.md": GUIDE + "It is in `app.py`.\n"})
    decide(ws, "Refunds go through the ledger", appliesToFiles=["app.py"])
    events = {
        "session-start": {"source": "startup"},
        "user-prompt-submit": {"prompt": "Do refunds go through the ledger?"},
        "post-tool-use": {"tool_name": "Read", "tool_input": {"file_path": str(repo / "app.py")}},
    }

    def answers(session):
        return [
            json.dumps(respond(event, {"session_id": session + event, "cwd": str(repo), **payload}))
            for event, payload in events.items()
        ]

    before = answers("one")
    assert not (repo / ".memory/documents.db").exists()
    assert found(ws, "refunds") == ["guide.md"]
    assert all("ledger" in text and "guide.md" not in text for text in [*before, *answers("two")])


def test_a_uri_opens_one_line_a_range_or_the_whole(ws, repo):
    write(repo, {"a b.md": "one\ntwo\nthree\n"})
    for fragment, text in [("#L2", "two"), ("#L2-L99", "two\nthree"), ("", "one\ntwo\nthree")]:
        assert opened(ws, f"pm://doc/a%20b.md{fragment}")["text"] == text


@pytest.mark.parametrize(
    "path",
    [
        *["../outside.md", "%2E%2E/outside.md", "x/../../outside.md", "..\\outside.md", "{out}"],
        *["out.md", "up/outside.md", "", "a.md%00", "a.md#L0", "a.md#L3-L1", "a.md#top", "a.md#L9"],
    ],
)
def test_a_bad_uri_gets_a_coded_error(ws, repo, tmp_path, path):
    write(tmp_path, {"outside.md": "A walrus.\n", "repo/a.md": "one\n"})
    (repo / "out.md").symlink_to(tmp_path / "outside.md")
    (repo / "up").symlink_to(tmp_path)
    with refused("INVALID_ARGUMENT"):
        opened(ws, "pm://doc/" + path.format(out=tmp_path / "outside.md"))


def test_a_uri_opens_only_documents(ws, repo):
    write(repo, {".gitignore": "local.md\n", "local.md": "A walrus.\n"})
    uris = [f"pm://doc/{path}" for path in ("app.py", ".git/config", "local.md", "gone.md")]
    assert call(ws, "get_memory", ids=uris).data == {"results": [], "missing": uris}


def test_max_bytes_bounds_a_reply_in_both_formats(ws, repo):
    write(repo, {f"{n}.md": "# Refunds\n\n" + "Refunds use the ledger.\n" * 200 for n in range(5)})
    for tool, arguments in [
        ("search_memory", {"query": "refunds", "types": ["doc"]}),
        ("get_project_context", {"task": "refunds ledger"}),
        ("get_memory", {"ids": ["pm://doc/0.md"]}),
    ]:
        reply = call(ws, tool, **arguments, maxBytes=900)
        for text in (reply.text, reply.as_json()):
            assert "pm://doc/" in text and len(text.encode()) <= 900


@pytest.mark.parametrize(
    "head",
    [
        "---\nstatus: superseded by ADR-2\n---\n# Queue",
        "# Queue\n\n* **Status:** Superseded",
        "# Queue\n\n## Status\n\nAccepted\n\nSuperseded by [2](2.md)",
    ],
)
def test_a_superseded_document_says_so_and_stays_out_of_packs(ws, repo, head):
    body = "\n\n## Decision\n\nWalrus jobs run on Celery.\n"
    write(repo, {"1.md": head + body, "2.md": f"# Queue\n\nStatus: accepted{body}"})
    found = call(ws, "search_memory", query="walrus celery")
    statuses = {doc["path"]: doc.get("status") for doc in found.data["docs"]}
    assert statuses == {"1.md": "superseded", "2.md": None} and "[SUPERSEDED]" in found.text
    packed = call(ws, "get_project_context", task="walrus celery").data["docs"]
    assert {doc["path"] for doc in packed} == {"2.md"}
