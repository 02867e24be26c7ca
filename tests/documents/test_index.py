"""Which files are indexed, and that the index follows the working tree with no command."""

import os
import shutil
import time

import pytest

from pm_memory.documents import index, listing, sections
from pm_memory.git import runner
from pm_memory.store.db import file_lock
from pm_memory.store.workspace import Workspace
from tests.documents.helpers import cited, configure, docs, found, opened, skipped
from tests.support import call, commit, git, pm, pm_json, write

PAGE = "# Page\n\nA walrus.\n"


def indexed(ws):
    return sorted(found(ws, "walrus", limit=50))


def count_calls(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


def settle(ws):
    """A file that was written within the clock's last tick is looked at again."""
    ws.stores()  # a new store changes what git ignores
    time.sleep(0.05)
    for _ in range(2):
        index.refresh(ws)


@pytest.fixture(params=["command", "server"])
def reader(request, ws, repo):
    """A server keeps the list of files in memory, and has a deadline for reading them."""
    if request.param == "server":
        write(repo, {f"filler/{n}.txt": "" for n in range(160)})
        index.refresh(ws)
        ws = ws.lent_to(ws.caller._replace(long_lived=True))
    return ws


@pytest.mark.parametrize("has_git", [True, False])
def test_documents_are_those_that_are_neither_ignored_nor_vendored(repo, has_git):
    taken = [".memory/notes/n.md", "README.MD", "a.mdx", "b.rst", "c.txt", "docs/build/d.md"]
    left = ["ignored.md", "tmp/a.md", "docs/local.md", "node_modules/x/a.md", "vendor/a.md"]
    left += ["build/a.md", "requirements-dev.txt", "a.py", "nested/a.md"]
    write(repo, dict.fromkeys([*taken, *left], PAGE))
    write(repo, {".gitignore": "ignored.md\ntmp/\n.memory/\n", "docs/.gitignore": "local.md\n"})
    git(repo / "nested", "init", "-q")
    if not has_git:
        shutil.rmtree(repo / ".git")
    with Workspace.open(repo, source="cli") as ws:
        assert indexed(ws) == taken


def test_git_attributes_mark_files_as_generated_or_vendored(ws, repo):
    write(repo, dict.fromkeys(["a.md", "api/b.md", "lib/c.md"], PAGE))
    assert len(indexed(ws)) == 3
    write(repo, {".gitattributes": "api/** linguist-generated\nlib/** linguist-vendored=true\n"})
    assert indexed(ws) == ["a.md"]


def test_settings_choose_the_files_at_once(ws, repo):
    write(repo, dict.fromkeys(["a.md", "b.adoc", "drafts/c.md", "vendor/ours/d.md"], PAGE))
    assert indexed(ws) == ["a.md", "drafts/c.md"]
    configure(repo, 'include = ["*.md", "*.adoc", "vendor/ours/*.md"]\nexclude = ["drafts/"]')
    assert indexed(ws) == ["a.md", "b.adoc", "vendor/ours/d.md"]
    configure(repo, "max_bytes = 5")
    assert indexed(ws) == [] and sorted(skipped(ws)) == ["a.md", "drafts/c.md"]
    configure(repo, "enabled = false")
    assert indexed(ws) == []
    assert call(ws, "get_memory", ids=["pm://doc/a.md"]).data["results"] == []


@pytest.mark.slow
def test_the_skills_that_init_writes_are_not_indexed(repo, ws):
    pm("init", "--no-model")
    write(repo, {".claude/skills/ours/SKILL.md": "Look in project memory.\n"})
    skills = [path for path in found(ws, "project memory", limit=50) if path.startswith(".claude/")]
    assert skills == [".claude/skills/ours/SKILL.md"]


def test_skipped_files_are_named_with_the_reason(repo, tmp_path):
    write(tmp_path, {"outside.md": PAGE})
    write(repo, {"a.md": PAGE, "big.md": PAGE * 60_000, "image.txt": bytes(range(256))})
    write(repo, {"skill.md": "<!-- Written by `pm generate`, so -->\nA walrus.\n"})
    (repo / "out.md").symlink_to(tmp_path / "outside.md")
    assert pm("index").stdout.splitlines()[:-1] == [
        "Skipped big.md: too large (1,080,000 bytes, over documents.max_bytes).",
        "Skipped image.txt: binary.",
        "Skipped out.md: a link that leaves the repository.",
    ]
    status = pm_json("status")
    assert (status["documents"], len(status["skippedDocuments"])) == (1, 3)


def test_a_link_inside_the_repository_does_not_bring_in_an_ignored_file(ws, repo):
    write(repo, {".gitignore": "local.env\n", "local.env": PAGE, "AGENTS.md": PAGE})
    (repo / "local.md").symlink_to("local.env")
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    assert indexed(ws) == ["AGENTS.md"]
    assert call(ws, "get_memory", ids=["pm://doc/local.md"]).data["results"] == []
    assert opened(ws, "pm://doc/CLAUDE.md")["path"] == "AGENTS.md"


def test_a_folder_that_becomes_a_link_out_is_dropped(ws, repo, tmp_path):
    commit(repo, {"docs/a.md": PAGE})
    settle(ws)
    (repo / "docs").rename(tmp_path / "docs")
    (repo / "docs").symlink_to(tmp_path / "docs")
    assert indexed(ws) == []


def test_each_change_shows_in_the_next_search(reader, repo):
    def after(change):
        settle(reader)
        change()
        return cited(reader, "walrus")

    assert after(lambda: write(repo, {"a.md": PAGE})) == ["a.md#L1-L3"]
    assert after(lambda: write(repo, {"a.md": f"# New\n\nText.\n\n{PAGE}"})) == ["a.md#L5-L7"]
    assert after(lambda: os.renames(repo / "a.md", repo / "x/y/b.md")) == ["x/y/b.md#L5-L7"]
    assert after(lambda: write(repo, {"x/.gitignore": "y/\n"})) == []
    assert after(lambda: write(repo, {"x/.gitignore": ""})) == ["x/y/b.md#L5-L7"]
    assert after(lambda: shutil.rmtree(repo / "x")) == []
    assert after(lambda: write(repo, {".memory/notes/n.md": PAGE})) == [".memory/notes/n.md#L1-L3"]


def test_an_edit_that_keeps_the_size_and_the_date_is_noticed(reader, repo):
    write(repo, {"a.md": PAGE})
    settle(reader)
    before = (repo / "a.md").stat()
    write(repo, {"a.md": PAGE.replace("walrus", "beluga")})
    os.utime(repo / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found(reader, "walrus"), found(reader, "beluga")) == ([], ["a.md"])


def test_a_branch_switch_serves_that_branch(reader, repo):
    commit(repo, {"a.md": PAGE})
    git(repo, "checkout", "-q", "-b", "next")
    commit(repo, {"a.md": "Intro.\n\n# Page\n\nA beluga.\n", "b.md": PAGE})
    for branch, walrus, beluga in [
        ("main", ["a.md#L1-L3"], []),
        ("next", ["b.md#L1-L3"], ["a.md#L3-L5"]),
        ("main", ["a.md#L1-L3"], []),
    ]:
        settle(reader)
        git(repo, "checkout", "-q", branch)
        assert (cited(reader, "walrus"), cited(reader, "beluga")) == (walrus, beluga)


def test_worktrees_see_their_own_text_and_share_what_is_the_same(ws, repo, tmp_path, monkeypatch):
    commit(repo, {"a.md": PAGE, "same.md": "# Same\n\nA narwhal.\n"})
    git(repo, "worktree", "add", "-q", tmp_path / "other")
    write(tmp_path / "other", {"a.md": "\n\n# Page\n\nA beluga.\n"})
    assert cited(ws, "walrus") == ["a.md#L1-L3"]
    parsed = count_calls(monkeypatch, sections, "parse")
    with Workspace.open(tmp_path / "other", source="cli") as other:
        assert (cited(other, "walrus"), cited(other, "beluga")) == ([], ["a.md#L3-L5"])
        assert found(other, "narwhal") == ["same.md"]
        assert opened(other, "pm://doc/a.md#L5")["text"] == "A beluga."
    assert [path for path, _ in parsed] == ["a.md"]
    assert (cited(ws, "walrus"), cited(ws, "beluga")) == (["a.md#L1-L3"], [])
    git(repo, "worktree", "remove", "--force", tmp_path / "other")
    write(repo, {"new.md": ""})
    assert index.refresh(ws).db.value("SELECT count(*) FROM chunks") == 2


def test_a_search_of_an_untouched_tree_starts_no_git_and_walks_nothing(reader, repo, monkeypatch):
    commit(repo, {"docs/a.md": PAGE})
    settle(reader)
    work = [
        count_calls(monkeypatch, *target)
        for target in [(runner, "run"), (listing, "_scan"), (sections, "parse")]
    ]
    for _ in range(3):
        assert found(reader, "walrus") == ["docs/a.md"]
    assert work == [[], [], []]
    write(repo, {"new.py": "", "docs/a.md": PAGE + "More.\n"})
    assert cited(reader, "walrus") == ["docs/a.md#L1-L4"]
    assert work[0] == [] and len(work[2]) == 1


def test_a_server_answers_before_it_has_read_everything_and_never_with_old_text(
    ws, repo, monkeypatch
):
    names = [f"docs/{n}.md" for n in range(160)]
    write(repo, dict.fromkeys(names, PAGE))
    index.refresh(ws)
    write(repo, dict.fromkeys(names, "# Page\n\nA beluga.\n"))
    ws = ws.lent_to(ws.caller._replace(long_lived=True))
    monkeypatch.setattr(index, "_SECONDS_FOR_MANY", 0)
    reply = call(ws, "search_memory", query="walrus", fast=True).data
    assert reply["docs"] == [] and reply["reason"] == "159 documents are still being indexed"


def test_keywords_are_ready_before_any_vector_and_progress_is_reported(ws, repo, model):
    from pm_memory.search import indexing

    write(repo, {"a.md": "# Rollback\n\nRevert the helm release.\n", "b.md": PAGE})
    steps = []

    def progress(label, done, total):
        steps.append((label, done, total, indexing.backlog(ws, model.identity)))

    indexing.update_all(ws, progress)
    assert steps == [("Reading documents", 2, 2, 2), ("Embedding", 2, 2, 0)]
    assert indexing.update_all(ws)["embedded"] == 0
    assert docs(ws, "undo a bad deployment")[0]["heading"] == "Rollback"


def test_a_damaged_index_does_not_cost_the_memories(repo):
    write(repo, {"a.md": PAGE, ".memory/documents.db": b"not a database" * 500})
    with Workspace.open(repo, source="cli") as ws:
        call(ws, "save_note", type="fact", summary="A walrus lives here.")
        assert len(call(ws, "search_memory", query="walrus").data["results"]) == 1


def test_a_server_does_not_wait_for_a_process_that_is_reading_many_documents(ws, repo):
    write(repo, {"guide.md": "# Guide\n"})
    ws = ws.lent_to(ws.caller._replace(long_lived=True))
    with file_lock(ws.project.private_dir / "reading.lock", 0):
        assert index.refresh(ws).waiting == 1
    assert index.refresh(ws).waiting == 0
