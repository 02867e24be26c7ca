"""Folders outside the repository, searched with it and never shared."""

import pytest

from tests.documents.helpers import docs, found, opened
from tests.support import call, commit, files_holding, git, pm, pm_json, refused, run_in, write


@pytest.fixture
def vault(ws, repo, tmp_path):
    commit(repo, {"docs/pay.md": "# Payments\n\nWalrus pays. See [[Ledger]].\n", "pay.py": ""})
    notes = {
        "work/Ledger.md": "# Ledger\n\nA narwhal and a walrus keep `pay.py`. See [[Owners]].\n",
        ".trash/old.md": "walrus",
        "ignored.md": "walrus",
        ".gitignore": "ignored.md\n",
    }
    write(tmp_path / "My Vault", notes)
    write(tmp_path / "api", {"Owners.md": "# Owners\n\nThe walrus team.\n"})
    for folder in ("My Vault", "api"):
        pm("collection", "add", tmp_path / folder)
    return tmp_path / "My Vault"


LEDGER = "@my-vault/work/Ledger.md"


def test_a_collection_is_searched_and_cited_like_the_project(ws, vault):
    assert sorted(found(ws, "walrus")) == ["@api/Owners.md", LEDGER, "docs/pay.md"]
    [passage] = docs(ws, "narwhal", graph=False)
    assert passage["uri"] == f"pm://doc/{LEDGER}#L1-L3"
    assert opened(ws, passage["uri"])["hash"] == passage["hash"]


def test_each_result_says_where_it_may_go(ws, vault):
    visibility = {doc["path"]: doc["visibility"] for doc in docs(ws, "walrus")}
    assert (visibility[LEDGER], visibility["docs/pay.md"]) == ("private", "team")
    assert "[private]" in call(ws, "get_memory", ids=[f"pm://doc/{LEDGER}"]).text


def test_collections_narrow_a_search(ws, vault):
    call(ws, "save_note", type="fact", summary="A walrus memory.")
    reply = call(ws, "search_memory", query="walrus", collections=["API"]).data
    assert reply["results"] == [] and [doc["path"] for doc in reply["docs"]] == ["@api/Owners.md"]
    assert found(ws, "walrus", collections=["project"]) == ["docs/pay.md"]
    with refused("INVALID_ARGUMENT"):
        found(ws, "walrus", collections=["nothing"])


def test_wiki_links_resolve_across_collections(ws, vault):
    walk = call(ws, "graph_query", start="docs/pay.md", depth=2, relationTypes=["links_to"]).data
    assert [node["key"] for node in walk["nodes"]] == ["docs/pay.md", LEDGER, "@api/Owners.md"]


def test_a_change_in_a_collection_shows_at_the_next_search(ws, vault):
    write(vault, {"work/Ledger.md": "# Ledger\n\nA beluga.\n", "new.md": "A beluga."})
    assert found(ws, "narwhal") == []
    assert sorted(found(ws, "beluga")) == ["@my-vault/new.md", LEDGER]


def test_nothing_outside_a_collection_s_documents_opens(ws, vault, tmp_path):
    write(tmp_path, {"secret.md": "walrus"})
    (vault / "link.md").symlink_to(tmp_path / "secret.md")
    for path in ("../secret.md", "link.md"):
        with refused("INVALID_ARGUMENT"):
            opened(ws, f"pm://doc/@my-vault/{path}")
    assert call(ws, "get_memory", ids=["pm://doc/@my-vault/ignored.md"]).data["results"] == []


def test_removing_a_collection_erases_its_text_and_keeps_its_files(ws, repo, vault):
    assert files_holding("narwhal", repo)
    pm("collection", "remove", "my-vault")
    assert files_holding("narwhal", repo) == [] and (vault / "work/Ledger.md").exists()
    assert sorted(found(ws, "walrus")) == ["@api/Owners.md", "docs/pay.md"]


def test_a_collection_is_neither_committed_nor_synced(ws, repo, vault, tmp_path):
    call(ws, "save_note", type="fact", summary="Something to send.")
    pm("sync", tmp_path / "remote")
    assert files_holding("Something to send", tmp_path / "remote")
    assert files_holding("vault", tmp_path / "remote") == []
    git(repo, "add", "-A")
    assert "vault" not in git(repo, "diff", "--cached").lower()


def test_the_team_s_file_cannot_name_a_collection(ws, repo, tmp_path):
    write(tmp_path, {"home/a.md": "walrus"})
    write(repo, {".memory/config.toml": f"[collections]\nhome = '{tmp_path / 'home'}'\n"})
    assert found(ws, "walrus") == [] and "personal" in ws.settings.problems[0]


@pytest.mark.parametrize(
    ("folder", "name"),
    [("repo/docs", "x"), ("My Vault/work", "x"), ("other", "api"), ("other", "project")],
)
def test_an_unfit_folder_or_name_is_refused(ws, vault, tmp_path, folder, name):
    (tmp_path / "other").mkdir()
    with refused("INVALID_ARGUMENT"):
        run_in(ws, "collection", "add", name, tmp_path / folder)


def test_the_commands_add_and_list_a_folder_that_later_goes(ws, tmp_path):
    write(tmp_path, {"v/a.md": "walrus"})
    assert pm_json("collection", "add", "notes", tmp_path / "v")["documents"] == 1
    (tmp_path / "v").rename(tmp_path / "w")
    assert "the folder is gone" in pm("collection", "list").stdout
    assert found(ws, "walrus") == []


def test_an_impact_has_a_collection_s_notes_but_does_not_publish_them(ws, vault):
    reply = call(ws, "impact", files=["pay.py"])
    assert [doc["path"] for doc in reply.data["docs"]] == [LEDGER] and "Ledger" not in reply.text
    assert call(ws, "impact", files=["pay.py"], collections=["project"]).data["docs"] == []


def test_a_collection_s_document_has_backlinks(ws, vault):
    related = call(ws, "related", target=f"pm://doc/{LEDGER}").data
    assert [link["path"] for link in related["backlinks"]] == ["docs/pay.md"]
