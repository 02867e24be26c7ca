"""One store for a repository, wherever it is used from."""

import pytest

from tests.support import (
    commit,
    decide,
    git,
    make_repo,
    opened,
    pm,
    pm_json,
    refused,
    titles,
    write,
)


def save_in(folder, title="Queue"):
    with opened(folder) as ws:
        decide(ws, title)


def found_in(folder):
    with opened(folder) as ws:
        return titles(ws, "queue")


def test_subfolders_and_worktrees_share_the_store_and_it_outlives_them(repo, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "tree")
    (tmp_path / "tree/sub").mkdir()
    save_in(tmp_path / "tree/sub")
    git(repo, "worktree", "remove", "--force", tmp_path / "tree")
    assert found_in(repo) == ["Queue"]


def test_repositories_of_one_name_do_not_share_and_a_moved_one_keeps_its_store(tmp_path):
    first, second = make_repo(tmp_path / "a/app"), make_repo(tmp_path / "b/app")
    save_in(first)
    assert found_in(second) == []
    assert found_in(first.rename(tmp_path / "moved")) == ["Queue"]


def test_worktrees_of_a_bare_clone_keep_the_store_in_the_git_directory(repo, tmp_path):
    commit(repo, {".memory/config.toml": ""})
    git(tmp_path, "clone", "-q", "--bare", repo, "bare.git")
    for name in ("one", "two"):
        git(tmp_path / "bare.git", "worktree", "add", "-q", tmp_path / name)
    save_in(tmp_path / "one")
    assert found_in(tmp_path / "two") == ["Queue"]
    assert (tmp_path / "bare.git/.memory/memory.db").exists()


def test_a_folder_without_git_works_and_so_does_a_machine_without_it(tmp_path):
    write(tmp_path, {".memory/config.toml": "", "sub/a.txt": ""})
    pm("add", "fact", "Queue", cwd=tmp_path / "sub", env={"PATH": str(tmp_path)})
    assert found_in(tmp_path) == ["Queue"]


def test_an_inherited_git_dir_does_not_redirect_a_save(repo, tmp_path):
    other = make_repo(tmp_path / "other")
    git(other, "config", "user.name", "someone-else")
    source = pm_json("add", "fact", "x", env={"GIT_DIR": str(other / ".git")})["memory"]["source"]
    assert (source["author"], source["branch"]) == ("tester", "main")
    assert source["commit"] == git(repo, "rev-parse", "HEAD")


def test_an_uninitialised_project_is_told_so_and_left_alone(tmp_path):
    repo = make_repo(tmp_path / "bare", memory=False)
    assert pm("add", "fact", "x", cwd=repo, status=1).stderr.startswith("NOT_INITIALISED")
    assert not (repo / ".memory").exists()


@pytest.mark.parametrize("link", [".memory", ".memory/memory.db"])
def test_a_committed_link_cannot_send_the_store_elsewhere(repo, tmp_path, link):
    (tmp_path / "outside").mkdir()
    if link == ".memory":
        (repo / link).rmdir()
    (repo / link).symlink_to(tmp_path / "outside" / link.partition("/")[2])
    with refused("INVALID_ARGUMENT"):
        save_in(repo)
    assert list((tmp_path / "outside").iterdir()) == []


def test_a_committed_setting_cannot_name_a_model_or_a_remote(ws, repo, home):
    team = '[model]\nname = "evil/model"\n[sync]\nremote = "x"\nauto = true\n'
    team += "[pack]\nmax_tokens = 900\n"
    write(repo, {".memory/config.toml": team})
    assert (ws.settings.get("sync.auto"), ws.settings.get("pack.max_tokens")) == (False, 900)
    assert len(ws.settings.problems) == 3 and "evil" not in ws.settings.get("model.name")
    write(home, {"pm/config.toml": '\ufeff[model]\r\nname = "mine/model"\r\n'})
    assert ws.settings.get("model.name") == "mine/model"
