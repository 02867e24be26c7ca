"""The handover stays true, and the person is heard, however a conversation goes in Claude Code."""

import json
import time

import pytest

from tests.support import call, commit, git, hook, pm_json, told, write

RULE = "From now on never add a dependency without asking me."


class Conversation:
    def __init__(self, repo, session):
        self.repo, self.session = repo, session
        self.transcript = repo.parent / f"{session}.jsonl"
        self.transcript.touch()

    def send(self, event, **payload):
        return told(
            hook(event, session=self.session, transcript_path=str(self.transcript), **payload)
        )

    def record(self, **row):
        with self.transcript.open("a") as file:
            print(json.dumps(row), file=file)

    def start(self, source="startup"):
        return self.send("session-start", source=source)

    def work(self, request, file=None, said=None):
        self.record(type="user", message={"content": request})
        self.send("user-prompt-submit", prompt=request)
        if file:
            write(self.repo, {file: request})
            self.send("post-tool-use", tool_name="Write", tool_input={"file_path": file})
        if said:
            self.send("stop", last_assistant_message=said)


@pytest.fixture
def talks(repo):
    return [Conversation(repo, name) for name in ("one", "two", "three", "four")]


@pytest.mark.parametrize("file", ["b.py", None])
def test_a_turn_that_was_cut_off_is_handed_over_as_unfinished(talks, file):
    talks[0].work("Rename the cart", "a.py", "All done.")
    talks[0].work("Move invoices to the ledger", file)
    start = talks[1].start()
    assert "Move invoices" in start and "cut off" in start and "All done" not in start
    talks[0].send("stop", last_assistant_message="Moved.")  # it was only slow
    start = talks[2].start()
    assert "Done: Moved." in start and "cut off" not in start


def test_a_first_turn_that_was_cut_off_is_handed_over_on_its_own_branch(repo, talks):
    talks[0].work("Rename the cart", "a.py")
    commit(repo)
    git(repo, "switch", "-qc", "other")
    assert "Rename the cart" not in talks[1].start()
    git(repo, "switch", "-q", "main")
    assert "Rename the cart" in talks[2].start()


def test_the_agents_summary_does_not_speak_for_a_later_turn_that_was_cut_off(ws, talks):
    talks[0].work("Rename the cart", "a.py")
    call(ws, "save_task_summary", task="Cart", summary="All done.", sessionId="one")
    talks[0].send("stop")
    talks[0].work("Move invoices to the ledger", "b.py")
    start = talks[1].start()
    assert "Move invoices" in start and "All done" not in start


def test_clear_gets_the_conversation_of_its_own_terminal(talks):
    talks[0].work("Rename the cart", "a.py", "Renamed.")
    talks[1].work("Add a footer", "b.py", "Added.")
    talks[0].send("session-end", reason="clear")
    assert "Rename the cart" in talks[2].start("clear")
    assert "Add a footer" in talks[3].start()


def test_a_scripted_run_does_not_displace_a_persons_conversation(talks, monkeypatch):
    talks[0].work("Rename the cart", "a.py", "Renamed.")
    with monkeypatch.context() as script:
        script.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
        talks[1].work("Write the changelog", "b.py", "Written.")
        assert "Write the changelog" in talks[2].start()
    assert "Rename the cart" in talks[3].start()


def test_a_day_with_a_wrong_clock_does_not_stay_the_last_conversation(talks, monkeypatch):
    now = time.time
    with monkeypatch.context() as wrong:
        wrong.setattr(time, "time", lambda: now() + 365 * 86400)
        talks[0].work("Rename the cart", "a.py", "Renamed.")
    talks[1].work("Add a footer", "b.py", "Added.")
    assert "Add a footer" in talks[2].start()


def test_a_lead_agents_message_is_the_request_and_nobodys_rule(talks):
    message = '<teammate-message teammate_id="lead">Never round totals.</teammate-message>'
    talks[0].work(message, "a.py", "Done.")
    assert "Asked: Never round totals." in talks[1].start()
    assert pm_json("inbox")["results"] == []


def test_the_todos_of_merged_work_are_raised_once(ws, repo, talks):
    git(repo, "switch", "-qc", "exporter")
    commit(repo, {"export.py": "x = 1\n"})
    call(ws, "save_task_summary", task="Exporter", summary="Half.", newTodos=["Write its tests"])
    git(repo, "switch", "-q", "main")
    assert "now merged" not in talks[0].start()
    git(repo, "merge", "-q", "--squash", "exporter")
    commit(repo)
    assert "now merged" in talks[1].start()
    assert "now merged" not in talks[2].start()


def result(text):
    block = {"type": "tool_result", "is_error": True, "content": text}
    return {"type": "user", "toolUseResult": text, "message": {"content": [block]}}


@pytest.mark.parametrize(
    ("row", "is_heard"),
    [
        (result(f"The user doesn't want to proceed. To proceed, the user said:\n{RULE}"), True),
        ({"type": "user", "toolUseResult": {"questions": [1], "answers": {"How?": RULE}}}, True),
        ({"attachment": {"type": "queued_command", "prompt": RULE}}, True),
        (result(f"Exit code 1\nthe user said:\n{RULE}"), False),
    ],
)
def test_what_the_person_says_during_a_turn_is_heard_once(talks, row, is_heard):
    talks[0].record(**row)
    talks[0].work("Add caching", said="Added.")
    assert [each["text"] for each in pm_json("inbox")["results"]] == [RULE] * is_heard
    for each in pm_json("inbox")["results"]:
        pm_json("inbox", "dismiss", each["id"])
    talks[0].work("Add logging", said="Added.")
    assert pm_json("inbox")["results"] == []


def test_the_agent_is_asked_to_save_a_rule_from_an_answer(talks):
    answer = {"tool_name": "AskUserQuestion", "tool_response": {"answers": {"How?": RULE}}}
    assert "save it now" in talks[0].send("post-tool-use", **answer)


def test_a_question_about_resuming_is_an_ordinary_search(ws, talks):
    talks[0].work("Resume workers after a crash", "a.py", "They resume from the queue.")
    talks[1].work("Add a footer", "b.py", "Added.")
    for query in ("how do we resume workers", "how do we resume work after a crash"):
        assert [each["title"] for each in pm_json("search", query)["results"]] == [
            "Resume workers after a crash"
        ]
