"""What a slip or an unlucky setting must not lose, leak or misreport."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import call, commit, git, hook, pm, pm_json, refused

RULE = "Do not name the new supplier yet."


@pytest.mark.parametrize(
    "tail",
    [
        '</summary>\n<parameter name="visibility">private</parameter>',
        '</parameter>\n<parameter name="visibility">private',
        '</reasoning><parameter name="severity">high</parameter>',
        '\n<parameter name="visibility">private',
        "</summary>\n<visibility>private</visibility>",
        "</parameter>\n<parameter=visibility>private",
        "</summary>\n</invoke>",
    ],
)
def test_arguments_that_a_text_swallowed_are_refused(ws, tail):
    with refused("INVALID_ARGUMENT") as refusal:
        call(ws, "save_constraint", title="Payroll", summary=RULE + tail)
    assert "again with each argument" in str(refusal.value)
    assert pm_json("list")["results"] == []


@pytest.mark.parametrize(
    "text",
    [
        "Each FAQ entry ends its heading with </summary> inside details.",
        "A feed entry is <summary>one line</summary><title>short</title>.",
        'TestNG reads <parameter name="browser" value="firefox"/>.',
        'Some models send `</summary><parameter name="visibility">`.',
    ],
)
def test_markup_that_is_part_of_the_text_is_saved(ws, text):
    call(ws, "save_constraint", title="Markup", summary=text)
    assert pm_json("list")["results"][0]["summary"] == text


@pytest.mark.parametrize("command", [("capture", "Big", "--file"), ("verify",)])
def test_a_file_that_is_too_large_is_refused_unread(repo, command):
    with open("big", "wb") as file:
        file.truncate(2**40)  # sparse, and more than could be read
    assert "TOO_LARGE" in pm(*command, "big", status=1).stderr


@pytest.mark.parametrize("hours", [-12, 14])
def test_dates_are_shown_in_the_local_time_zone(repo, hours):
    id = pm_json("add", "decision", "Use one queue")["id"]
    saved = datetime.fromisoformat(pm_json("list")["results"][0]["updatedAt"]).astimezone(UTC)
    there, zone = saved + timedelta(hours=hours), {"TZ": f"LOC{-hours:+d}"}
    assert f"{there:%Y-%m-%d %H:%M}" in pm("log", env=zone, process=True).stdout
    assert f"{there:%Y-%m-%d}" in pm("show", id, "--history", env=zone, process=True).stdout


@pytest.mark.slow
def test_init_says_that_it_restored_a_deleted_store_and_how_to_start_afresh(repo):
    assert "restored" not in pm("init", "--no-model").stdout
    pm("add", "decision", "Use one queue")
    shutil.rmtree(".memory")
    said = pm("init", "--no-model").stdout
    assert "restored" in said and "delete .memory and .git/pm" in said
    assert len(pm_json("list")["results"]) == 1


@pytest.mark.parametrize("name", ["backup.jsonl", "out/my [old] notes.md"])
def test_git_cannot_commit_an_export_with_private_memories(repo, name):
    pm("add", "fact", "About my review", "--visibility", "private")
    commit(repo)
    assert "private" in pm("export", "-o", name).stderr
    assert "About my review" in (repo / name).read_text() and git(repo, "status", "--short") == ""


def test_a_committed_file_takes_only_the_teams_memories_and_marks_the_stale(repo):
    commit(repo, {"memory.md": "", "label.py": "def render():\n    return 1\n"})
    pm("add", "fact", "About my review", "--visibility", "private")
    pm("add", "decision", "Labels", "Always call `render()`.", "-f", "label.py")
    commit(repo, {"label.py": "x = 1\n"})
    export = ("export", "--format", "markdown", "-o", "memory.md")
    assert "private" in pm(*export, status=1).stderr and not (repo / "memory.md").read_text()
    pm(*export, "--share", "team")
    text = (repo / "memory.md").read_text()
    assert "STALE" in text and "my review" not in text


def test_a_stash_of_everything_can_be_popped_and_memory_works_meanwhile(repo):
    pm("add", "constraint", "Use one queue", "--severity", "high")
    git(repo, "stash", "--all")
    assert "one queue" in str(hook("session-start", source="startup"))
    pm("add", "decision", "Saved meanwhile")
    git(repo, "stash", "pop")
    assert len(pm_json("list")["results"]) == 2
    assert not (repo / ".git/pm/while-stashed").exists()
