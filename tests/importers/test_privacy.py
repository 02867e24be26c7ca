"""What was never meant for the team is imported as private, and nothing is lost."""

import json

import pytest

from tests.support import commit, make_repo, pm, pm_json, write

ADR = "# {0}\n\n## Status\n\nAccepted\n\n## Decision\n\n{1}, as agreed.\n"
FORMATS = {
    "notes.jsonl": json.dumps({"type": "fact", "summary": "Mine", "visibility": "team"}),
    "graph.jsonl": json.dumps({"type": "entity", "name": "Me", "entityType": "person"}),
    "AGENTS.md": "- Always keep answers short.\n",
    "0001-x.md": ADR.format("Use Go", "Go"),
    "Makefile": "test:\n\tpytest\n",
}


def visibilities():
    return [memory["visibility"] for memory in pm_json("list")["results"]]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("place", ["ignored", "local", "settings", "a sibling's", "linked"])
def test_a_personal_file_is_private_in_every_format(repo, home, tmp_path, name, place):
    sibling = make_repo(tmp_path / "sibling")
    for root in (repo, sibling):
        write(root, {".gitignore": "mine/\n"})
    folders = {"local": repo / "my.local.d", "settings": home / ".codex"}
    folder = (folders | {"a sibling's": sibling / "mine"}).get(place, repo / "mine")
    write(folder, {name: FORMATS[name]})
    if place == "linked":
        (repo / name).symlink_to(folder / name)
        folder = repo
    pm("import", folder / name)
    assert visibilities() == ["private"]


def test_rules_in_the_home_folder_that_no_repository_holds_are_private(repo, home):
    write(home, {"Documents/Cline/Rules/style.md": "- Never use semicolons.\n"})
    pm("import", home / "Documents/Cline/Rules/style.md", "--as", "rules")
    assert visibilities() == ["private"]


def test_a_siblings_shared_file_is_the_teams(repo, tmp_path):
    write(make_repo(tmp_path / "sibling"), FORMATS)
    pm("import", tmp_path / "sibling/AGENTS.md")
    assert visibilities() == ["team"]


@pytest.mark.parametrize("titles", [("Use Postgres", "Use React"), ("The stack", "The stack")])
@pytest.mark.parametrize("name", ["0001-stack.md", "0001-stack/README.md"])
def test_two_siblings_adrs_of_one_name_both_stay(repo, tmp_path, titles, name):
    for _ in range(2):
        for sibling, title in zip(("api", "web"), titles, strict=True):
            write(tmp_path / sibling, {f"docs/adr/{name}": ADR.format(title, f"Use {sibling}")})
            pm("import", tmp_path / sibling / "docs/adr")
    summaries = sorted(memory["summary"] for memory in pm_json("list")["results"])
    assert summaries == ["Use api, as agreed.", "Use web, as agreed."]


def test_an_import_that_was_cut_short_and_run_again_is_undone_whole(ws, repo):
    from pm_memory.importers.run import import_path

    def interrupt(*_):
        raise KeyboardInterrupt

    rows = (json.dumps({"type": "fact", "summary": f"Note {n}"}) for n in range(300))
    write(repo, {"notes.jsonl": "\n".join(rows)})
    with pytest.raises(KeyboardInterrupt):
        import_path(ws, repo / "notes.jsonl", progress=interrupt)
    assert 0 < pm_json("import", "notes.jsonl")["created"] < 300
    assert pm_json("import", "--undo")["retired"] == 300


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        *(
            ("adr/1.md", ADR.format("Use Go", "Go"), "Accepted", status)
            for status in ("Abandoned", "Reverted", "Retired", "Accepted\n\nCancelled")
        ),
        *(
            ("AGENTS.md", "## Libraries\n\n- Import dates from moment.\n", "Libraries", heading)
            for heading in ("Banned", "Disallowed libraries", "Anti-patterns", "❌ Libraries")
        ),
    ],
)
def test_an_import_is_stale_once_its_file_takes_it_back(repo, name, text, old, new):
    commit(repo, {name: text})
    pm("import", name)
    pm("check", "--strict")
    commit(repo, {name: text.replace(old, new)})
    pm("check", "--strict", status=1)
