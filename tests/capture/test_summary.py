"""The one summary that hooks keep for a conversation."""

import pytest

from tests.made_up_secrets import samples
from tests.support import call, commit, files_holding, listed, make_repo, opened, pm, run_in, write

TOKEN = next(sample for sample in samples(1) if sample.kind == "github_token").secret


def summaries(ws):
    return listed(ws, "--type", "task_summary")


def test_a_conversation_that_changes_nothing_leaves_no_summary(ws, any_talk):
    any_talk.turn("How do refunds work?")
    assert summaries(ws) == []


def test_a_conversation_keeps_one_private_summary(ws, any_talk):
    any_talk.turn("hello")
    any_talk.run("make test")
    any_talk.turn("Add refunds", "a.py")
    any_talk.turn("Cover partial refunds too", "b.py", said="Refunds work.")
    any_talk.turn("looks good, thanks", said="You are welcome.")
    [summary] = summaries(ws)
    assert (summary.title, summary.visibility) == ("Add refunds", "private")
    assert summary.summary == "Asked: Add refunds → Cover partial refunds too\nDone: Refunds work."
    assert (summary.files, summary.commandsRun) == (["a.py", "b.py"], ["make test"])


def test_no_secret_or_private_text_of_a_prompt_is_kept(ws, any_talk, repo):
    any_talk.prompt(
        f"Always deploy with ghp_{TOKEN}.\n<private>\nNever tell zebrafish.\n</private>"
    )
    assert files_holding(TOKEN, repo) == files_holding("zebrafish", repo) == []
    any_talk.edit("a.py")
    any_talk.stop(f"I used ghp_{TOKEN}.")
    assert summaries(ws)[0].title.startswith("Always deploy with")
    assert files_holding(TOKEN, repo) == files_holding("zebrafish", repo) == []


def test_what_is_left_survives_a_long_closing_message(ws, talk):
    said = "I moved the handler and renamed its helpers. " * 40
    talk.turn("Add refunds", "a.py", said=f"{said}\n\n**Remaining:**\n- the PDF\n- a migration")
    assert summaries(ws)[0].summary.endswith("Left: the PDF; a migration")


def test_a_later_turn_without_edits_can_say_what_is_left(ws, talk):
    talk.turn("Add refunds", "a.py", said="Refunds work.")
    talk.turn("ok", said="Stopping here. Next: the migration.")
    assert summaries(ws)[0].outcome == "Refunds work.\nLeft: the migration."


def test_an_edit_through_the_shell_counts(ws, talk, repo):
    talk.prompt("Rename the greeting")
    talk.run("sed -i s/a/b/ app.py")
    write(repo, {"app.py": "changed"})
    talk.stop()
    assert summaries(ws)[0].files == ["app.py"]


@pytest.mark.parametrize("session_known_to_the_server", ["one", None])
def test_the_agents_own_summary_replaces_that_of_a_compaction(
    ws, repo, talk, session_known_to_the_server
):
    talk.prompt("Plan the refunds")
    talk.send("before_compaction")
    assert len(summaries(ws)) == 1
    with opened(repo, "agent") as server:
        server.session = session_known_to_the_server
        call(server, "save_task_summary", task="Refunds", summary="By the agent.")
    talk.stop()
    talk.turn("Now build it", "b.py")
    assert [summary.summary for summary in summaries(ws)] == ["By the agent."]


def test_a_fork_names_its_own_request(ws, new_talk, tmp_path):
    transcript = tmp_path / "talk.jsonl"
    new_talk("parent", transcript=transcript).turn("Rename the cart", "a.py")
    new_talk("fork", transcript=transcript).turn("Add a footer", "b.py")
    assert [summary.title for summary in summaries(ws)] == ["Add a footer", "Rename the cart"]


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ("[Image #1] match this footer", "match this footer"),
        ("<user_query>match this footer</user_query>", "match this footer"),
        (
            "<ide_opened_file>The user opened a file.</ide_opened_file><command-name>/fix-issue"
            "</command-name>\n<command-args>login is broken</command-args>",
            "/fix-issue login is broken",
        ),
    ],
)
def test_the_title_is_what_the_person_typed(ws, new_talk, tmp_path, typed, title):
    talk = new_talk("one", transcript=tmp_path / "talk.jsonl")
    talk.typed("a caveat from the client", isMeta=True)
    talk.typed("[Image #1] [Image #2]")
    talk.typed(typed)
    talk.edit("a.py")
    talk.stop()
    assert summaries(ws)[0].title == title


def test_a_summary_never_needs_review(talk, repo):
    talk.turn("Change the greeting", "app.py")
    (repo / "app.py").unlink()
    assert pm("check", "--strict").stdout.startswith("0 of 1")


def test_a_purged_summary_does_not_come_back(ws, any_talk, repo):
    any_talk.turn("Add zebrafish refunds", "a.py")
    run_in(ws, "forget", summaries(ws)[0].id, "--purge")
    any_talk.turn("And their tests", "b.py")
    assert summaries(ws) == []
    assert files_holding("zebrafish", repo) == []


def test_a_purged_command_leaves_every_revision_of_the_summary(ws, any_talk, repo):
    any_talk.run("DB=zebrafish pytest")
    any_talk.run("make lint")
    any_talk.turn("Test with DB=zebrafish", "a.py", said="`DB=zebrafish pytest` passes.")
    any_talk.turn("Now fix the footer", "b.py")
    [command] = [r for r in listed(ws) if "DB=" in getattr(r, "command", "")]
    run_in(ws, "forget", command.id, "--purge")
    assert files_holding("zebrafish", repo) == []
    any_talk.turn("And the header", "c.py")
    assert summaries(ws)[0].commandsRun == ["make lint"]
    assert files_holding("zebrafish", repo) == []


@pytest.mark.parametrize("visibility", ["team", "global"])
def test_a_purge_erases_the_request_that_a_memory_came_from(ws, talk, repo, visibility):
    said = "I will leave Zebrafish out. Remaining: check the footer."
    talk.turn("Never mention in invoices that Zebrafish is being acquired", "a.py", said=said)
    talk.turn("Now widen the header", "b.py", said="")
    summary = "Customer Zebrafish is being acquired, and no invoice may say so."
    id = call(ws, "save_preference", title="Secret", summary=summary, visibility=visibility).data[
        "id"
    ]
    run_in(ws, "forget", id, "--purge")
    assert files_holding("ebrafish", repo) == []
    assert "→ Now widen the header" in summaries(ws)[0].summary
    assert "Left: check the footer." in summaries(ws)[0].summary


def test_a_command_that_a_teammate_purged_leaves_the_summary(ws, talk, repo, tmp_path):

    theirs, remote = make_repo(tmp_path / "theirs"), tmp_path / "remote"
    commit(repo, {"settings.txt": "DB zebrafish"})
    talk.run("DB=zebrafish pytest")
    [command] = listed(ws)
    talk.turn("Fix the footer", "a.py")
    pm("sync", remote)
    pm("sync", remote, cwd=theirs)
    pm("forget", command.id, "--purge", cwd=theirs)
    pm("sync", cwd=theirs)
    pm("sync")
    assert len(summaries(ws)) == 1
    assert files_holding("zebrafish", repo / ".memory", repo / ".git/pm") == []


def test_each_capture_can_be_switched_off(ws, talk, repo):
    write(repo, {".memory/config.toml": "[hooks]\ncommands = false\nsummary = false\n"})
    talk.run("make test")
    talk.turn("Add zebrafish refunds", "a.py")
    talk.send("before_compaction")
    assert listed(ws) == []
    assert files_holding("zebrafish", repo) == []


def test_a_path_outside_the_repository_is_dropped_with_a_note(ws):
    files = ["app.py", "/tmp/plan.md"]
    reply = call(ws, "save_task_summary", task="Refunds", summary="Done.", filesChanged=files)
    assert reply.data["memory"]["files"] == ["app.py"]
    assert "dropped 1 path outside the repository" in reply.text


def test_a_path_that_no_file_can_have_is_dropped_too(ws):
    files = ["app.py", "half\ud800.py"]
    reply = call(ws, "save_task_summary", task="Refunds", summary="Done.", filesChanged=files)
    assert reply.data["memory"]["files"] == ["app.py"]


def test_the_summary_is_saved_without_parsing_the_changed_files(ws, talk, repo):
    talk.prompt("Change issue_refund")
    talk.edit("a.py")
    write(repo, {"a.py": "def issue_refund(): pass\n"})
    talk.stop("issue_refund() is ready.")
    [anchor] = ws.require(summaries(ws)[0].id).anchors["files"]
    assert (anchor["definitions"], anchor["identifiers"]) == ([], ["issue_refund"])
