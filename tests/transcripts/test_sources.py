"""Other clients' transcripts, registered sources, the tools and the automatic import."""

import hashlib
import json

import pytest

from tests.support import call, hook, pm, pm_json, refused, write


def codex_rows(folder, text, session="c1"):
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    rows = [
        {"type": "session_meta", "payload": {"id": session, "cwd": str(folder)}},
        {"type": "response_item", "timestamp": "2026-03-04T05:06:07Z", "payload": said},
    ]
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def rollout(repo, home):
    """A conversation in Codex about uploads, and one in Gemini CLI about thumbnails."""
    chat = {"sessionId": "g1", "messages": [{"id": "1", "type": "user", "content": "thumbnails"}]}
    hashed = hashlib.sha256(str(repo).encode()).hexdigest()
    name = ".codex/sessions/2026/03/04/rollout-1.jsonl"
    write(home, {name: codex_rows(repo, "uploads")})
    write(home, {f".gemini/tmp/{hashed}/chats/session-1.json": json.dumps(chat)})
    return home / name


def callers(ws, query):
    results = call(ws, "search_memory", query=query, types=["transcript"]).data["results"]
    return [result["source"]["caller"] for result in results]


def test_the_owners_command_reads_every_client(ws, rollout):
    assert pm_json("transcripts", "import")["conversations"] == 2
    assert (callers(ws, "uploads"), callers(ws, "thumbnails")) == (["codex"], ["gemini"])


def test_the_tools_read_nothing_until_a_source_is_registered(ws, rollout):
    assert call(ws, "transcripts_status").data["sources"] == []
    for arguments in ({}, {"source": "codex"}):
        with refused("NOT_FOUND"):
            call(ws, "import_transcripts", **arguments)
    assert not list(ws.project.store_dir.glob("transcripts*"))


def test_the_tools_read_only_the_registered_source(ws, rollout):
    pm("transcripts", "add", "codex")
    [source] = call(ws, "transcripts_status").data["sources"]
    assert (source["id"], source["waiting"]["messages"]) == ("codex", 1)
    assert call(ws, "import_transcripts").data["messages"] == 1
    assert callers(ws, "thumbnails") == []


def test_a_folder_is_named_by_its_id_and_never_by_its_path(ws, repo, home, tmp_path):
    folder = tmp_path / "archive"
    write(folder, {"a.jsonl": codex_rows(repo, "uploads"), "b.jsonl": codex_rows(home, "x", "c2")})
    id = pm_json("transcripts", "add", "codex", folder)["id"]
    assert str(folder) not in call(ws, "transcripts_status").as_json()
    with refused("NOT_FOUND"):
        call(ws, "import_transcripts", source=str(folder))
    assert call(ws, "import_transcripts", source=id).data["conversations"] == 1


def test_a_removed_source_is_closed_to_the_tools_again(ws, rollout):
    pm("transcripts", "add", "codex")
    pm("transcripts", "remove", "codex")
    with refused("NOT_FOUND"):
        call(ws, "import_transcripts", source="codex")


def stop(transcript):
    hook("codex", "stop", session="c1", transcript_path=str(transcript))


def test_a_committed_setting_can_neither_register_a_source_nor_opt_in(ws, repo, rollout):
    write(repo, {".memory/config.toml": '[transcripts]\nauto = true\nsources = ["codex"]\n'})
    stop(rollout)
    assert call(ws, "transcripts_status").data["sources"] == []
    assert not list(ws.project.store_dir.glob("transcripts*"))


def test_the_opt_in_imports_the_conversation_that_ends_and_no_other(ws, rollout):
    pm("transcripts", "import", "--auto")
    stop(rollout)
    pm("transcripts", "import", "--background")
    assert (callers(ws, "uploads"), callers(ws, "thumbnails")) == (["codex"], [])


def test_an_import_says_that_a_registered_folder_is_gone(ws, tmp_path):
    (tmp_path / "archive").mkdir()
    id = pm_json("transcripts", "add", "codex", tmp_path / "archive")["id"]
    (tmp_path / "archive").rmdir()
    assert call(ws, "import_transcripts").data["problems"] == [f"{id}: its folder is gone"]


def test_the_home_of_an_unknown_user_is_no_folder(ws):
    assert "NOT_FOUND" in pm("transcripts", "add", "codex", "~no-such-user/logs", status=1).stderr
