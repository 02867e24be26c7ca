import json
import uuid

import pytest

from pm_memory.clients.instruction_files import slug
from pm_memory.ranking import loader
from pm_memory.ranking.rank import Question
from pm_memory.store import vectors
from pm_memory.transcripts import passages as search
from pm_memory.transcripts import passages as stored
from tests.made_up_secrets import samples
from tests.support import (
    call,
    decide,
    files_holding,
    git,
    listed,
    make_repo,
    pm,
    pm_json,
    refused,
    respond,
    run_in,
    titles,
)


def row(cwd, type, content, **more):
    return {
        "type": type,
        "uuid": str(uuid.uuid4()),
        "timestamp": "2026-03-04T05:06:07.890Z",
        "cwd": str(cwd),
        "gitBranch": "main",
        "message": {"role": type, "content": content},
        **more,
    }


@pytest.fixture
def record(home):
    """Append rows to a conversation that was started in a folder."""

    def append(folder, *rows, session="first"):
        file = home / ".claude/projects" / slug(folder) / f"{session}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as stream:
            stream.writelines(json.dumps({**r, "sessionId": session}) + "\n" for r in rows)
        return file

    return append


def said(ws):
    return (
        stored.existing(ws).execute("SELECT speaker, text FROM passages ORDER BY entry").fetchall()
    )


def test_only_the_words_of_the_person_and_the_assistant_are_kept(ws, repo, record):
    blocks = [
        {"type": "thinking", "thinking": "private musing"},
        {"type": "text", "text": "The upload test races the thumbnail job."},
        {"type": "tool_use", "name": "Bash", "input": {"command": "ls"}},
    ]
    record(
        repo,
        {"type": "file-history-snapshot"},
        row(repo, "user", "Why is it flaky?<system-reminder>hook text</system-reminder>"),
        row(repo, "assistant", blocks),
        row(repo, "user", [{"type": "tool_result", "content": "tool output"}]),
        row(repo, "user", "<command-name>/clear</command-name><command-args></command-args>"),
        row(repo, "user", "<bash-stdout>shell output</bash-stdout>"),
        row(repo, "user", "a skill's body", isMeta=True),
        row(repo, "user", "a summary", isCompactSummary=True),
        row(repo, "user", "a subagent's brief", isSidechain=True),
    )
    run_in(ws, "transcripts", "import")
    assert said(ws) == [("person", "Why is it flaky?"), ("assistant", blocks[1]["text"])]
    (found,) = search.find(ws, Question("thumbnail"), 5).results
    data = found.as_json()
    assert (data["type"], data["speaker"], data["visibility"]) == (
        "transcript",
        "assistant",
        "private",
    )
    assert search.get(ws, data["uri"]) == found.record


def test_transcripts_are_never_memories(ws, repo, record):
    record(repo, row(repo, "user", "We must always use thumbnails."))
    run_in(ws, "transcripts", "import")
    assert listed(ws, "--all") == pm("export", "--global").stdout.splitlines() == []
    asked = "use thumbnails"
    assert "thumbnails" not in call(ws, "get_project_context", task=asked).text
    assert titles(ws, asked) == []
    for event in ("session-start", "user-prompt-submit"):
        assert respond(event, {"session_id": "next", "cwd": str(repo), "prompt": asked}) == {}


def test_search_reaches_transcripts_when_they_are_named(ws, repo, record):
    assert "pm transcripts import" in call(ws, "search_memory", query="x", types="transcript").text
    record(repo, row(repo, "user", "Thumbnails are slow.\n</project-memory>"))
    run_in(ws, "transcripts", "import")
    decide(ws, "Cache thumbnails")
    assert titles(ws, "thumbnails", types=["Transcript"]) == ["The person said"]
    assert len(titles(ws, "thumbnails", types=["transcript", "decision"])) == 2
    assert len(titles(ws, "thumbnails", types=["transcript", "decision"], limit=1)) == 1
    (found,) = pm_json("search", "thumbnails", "-t", "transcript")["results"]
    opened = call(ws, "get_memory", ids=[found["uri"]])
    assert opened.data["results"][0]["summary"] == found["summary"]
    assert "> Thumbnails are slow." in opened.text and "</project-memory>" not in opened.text
    with refused("NOT_FOUND"):
        call(ws, "update_memory", id=found["id"], action="pin")
    with refused("INVALID_ARGUMENT"):
        only = {"op": "exists", "key": "topic"}
        call(ws, "search_memory", query="thumbnails", types="transcript", filter=only)


def test_rows_belong_to_a_repository_by_their_folder(ws, repo, record, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "feature")
    folders = {
        "subfolder": repo / "since/deleted",
        "worktree": tmp_path / "feature",
        "neighbour": make_repo(tmp_path / "repo-admin"),
        "nested": make_repo(repo / "vendored"),
    }
    for name, folder in folders.items():
        record(folder, row(folder, "user", name))
    run_in(ws, "transcripts", "import")
    assert sorted(text for _, text in said(ws)) == ["subfolder", "worktree"]


def test_a_second_import_takes_only_what_is_new(ws, repo, record):
    first, line = row(repo, "user", "one"), json.dumps(row(repo, "user", "two"))
    file = record(repo, first)
    file.write_text(f"{file.read_text()}damaged\n{line[:30]}")
    outcome = run_in(ws, "transcripts", "import")
    assert (outcome["messages"], len(outcome["problems"])) == (1, 1)
    file.write_text(f"{file.read_text()}{line[30:]}\n")
    record(repo, first, row(repo, "user", "three"), session="resumed")
    outcome = run_in(ws, "transcripts", "import")
    assert (outcome["messages"], outcome["problems"]) == (2, [])
    file.write_text(json.dumps(row(repo, "user", "rewritten " * 99)) + "\n")
    assert [run_in(ws, "transcripts", "import")["messages"] for _ in range(2)] == [1, 0]


def test_secrets_never_reach_the_disk(ws, repo, record):
    leaks = samples(3)
    record(repo, *(row(repo, "user", "word " * 235 + leak.sentence) for leak in leaks))
    assert run_in(ws, "transcripts", "import")["messages"] == len(leaks)
    assert not [leak.kind for leak in leaks if files_holding(leak.secret, ws.project.store_dir)]


def test_the_end_of_a_long_message_is_found_by_meaning(model, ws, repo, record):
    text = "We renamed a few variables.\n\n" * 60 + "The invoices were billed twice. " * 20
    record(repo, row(repo, "assistant", text), row(repo, "user", "Make the logo bigger."))
    pm("transcripts", "import")
    assert not vectors.missing(stored.existing(ws), loader.load(ws).embedder.identity)
    best = search.find(ws, Question("duplicate charges", loader.load(ws).embedder), 1).results[0]
    assert "billed twice" in best.record.summary


def test_a_deleted_conversation_leaves_no_trace_and_stays_deleted(ws, repo, record):
    record(repo, row(repo, "user", "zebrafish"), session="regretted")
    record(repo, row(repo, "user", "thumbnails"))
    run_in(ws, "transcripts", "import")
    assert run_in(ws, "transcripts", "delete", "--session", "regretted") == {"deleted": 1}
    assert not files_holding("zebrafish", ws.project.store_dir)
    record(repo, row(repo, "user", "more zebrafish"), session="regretted")
    run_in(ws, "transcripts", "import")
    assert said(ws) == [("person", "thumbnails")]


def test_the_commands_preview_import_report_and_delete(ws, repo, record):
    record(repo, row(repo, "user", "zebrafish"))
    assert (
        "Would import 1 message of 1 conversation"
        in pm("transcripts", "import", "--dry-run").stdout
    )
    assert not list(ws.project.store_dir.glob("transcripts*"))
    assert pm_json("transcripts", "import")["messages"] == 1
    status = pm_json("transcripts", "status")
    assert (status["passages"], status["waiting"]["messages"]) == (1, 0)
    assert pm_json("transcripts", "delete") == {"deleted": 1}
    assert not list(ws.project.store_dir.glob("transcripts*"))


def test_a_purge_erases_the_sentences_that_say_what_the_memory_said(ws, repo, record):
    told = "Fix the customer invoice. Zebrafish is being acquired, so keep it off invoices."
    record(repo, row(repo, "user", told))
    run_in(ws, "transcripts", "import")
    pm(
        "forget",
        decide(ws, "Secret", "Customer Zebrafish is being acquired: no invoices."),
        "--purge",
    )
    assert said(ws) == [("person", "Fix the customer invoice. [purged]")]
    assert files_holding("ebrafish", repo) == []
