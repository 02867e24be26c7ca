import json
import re
import secrets
import socket

import anyio
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from pm_memory import PmError
from pm_memory.memories.draft import Draft
from pm_memory.memories.save import save
from pm_memory.operations import FORMAT
from pm_memory.server.http import RemoteService, check_access
from pm_memory.server.service import Call, answer
from tests.support import commit, pm, run_in
from tests.web.running import fetch, listening

NOTE = {"type": "fact", "summary": "Staging is reset on Mondays."}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}}
HELLO |= {"clientInfo": {"name": "test", "version": "1"}}


def talk(url, *calls, token=None, mode="auto"):
    """The tools that the real client is offered, then its result of each call."""

    async def run():
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=30) as http,
            mcp.Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            return tools, *[await client.call_tool(*call) for call in calls]

    return anyio.run(run)


def greet(url, **headers):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    return fetch(url, usual | headers, body)[0]


@pytest.fixture
def token(tmp_path):
    value = secrets.token_hex(16)
    (tmp_path / "token").write_text(f"{value}\r\n", encoding="utf-8-sig")
    return value


@pytest.mark.slow
def test_a_token_opens_reading_and_never_writing(ws, token, tmp_path):
    run_in(ws, "add", "fact", NOTE["summary"])
    lists = ("--allow-host", "pm.example.test", "--allow-origin", "https://pm.example.test")
    with listening("serve", "--http", "--token-file", tmp_path / "token", *lists) as url:
        calls = ("search_memory", {"query": "staging"}), ("save_note", NOTE)
        for mode in ("auto", "legacy"):
            tools, found, refused = talk(url, *calls, token=token, mode=mode)
            assert all(tool.annotations.read_only_hint for tool in tools.values())
            assert "Mondays" in found.content[0].text
            assert refused.is_error and refused.content[0].text.startswith("WRITES_DISABLED")
        right = {"Authorization": f"Bearer {token}"}
        assert greet(url, **right, Host="pm.example.test", Origin="https://pm.example.test") == 200
        assert greet(url) == greet(url, Authorization=f"Bearer {token[:-1]}é") == 401
        assert greet(url, Authorization=f"Basic {token}") == 401
        assert greet(url, **right, Host="other.example.test") == 421
        for origin in ("https://other.example.test", "http://127.0.0.1:1", "null"):
            assert greet(url, **right, Origin=origin) == 403


@pytest.mark.slow
def test_callers_can_write_when_allowed_but_never_choose_or_see_host_paths(ws, repo, home):
    places = f"Logs:\n{repo}/logs, file://{repo}/a.html and\t{home}/notes"
    entity = {"name": "Logs", "entityType": "place", "observations": [places]}
    with listening("serve", "--http", "--enable-write", "--profile", "full") as url:
        tools, saved, elsewhere, *replies = talk(
            url,
            ("save_note", {"type": "fact", "summary": places}),
            ("search_memory", {"query": "logs", "projectPath": str(repo)}),
            ("search_memory", {"query": "logs"}),
            ("search_memory", {"query": "logs", "format": "json"}),
            ("create_entities", {"entities": [entity]}),
            ("read_graph", {}),
            ("status", {"format": "json"}),
        )
        assert greet(url, Host="rebound.example.test") == 421
    assert saved.content[0].text.startswith("created fact")
    assert elsewhere.is_error and "projectPath" in elsewhere.content[0].text
    assert not any("projectPath" in tool.input_schema["properties"] for tool in tools.values())
    for reply in replies:
        assert not reply.is_error, reply
        assert not leaks(reply.model_dump_json(), repo, home)


def leaks(text, *places):
    return [
        hit for place in places for hit in re.findall(f".{{0,40}}{re.escape(str(place))}", text)
    ]


def test_no_tool_names_a_host_path_in_a_reply_or_an_error(ws, repo, home):
    said = f"Logs:\n{repo}/logs and {home}/notes"
    commit(repo, {"docs/logs.md": f"# Logs\n\n{said}\n"}, f"Move the logs to {repo}/logs")
    id = save(ws, Draft({"type": "todo", "summary": said, "files": ["app.py"]})).record.id
    save(ws, Draft({"type": "command", "command": f"{repo}/bin/logs", "exitCode": 0}))
    service = RemoteService(repo, "full", read_only=False)
    sound = {"id": id, "ids": [id, "pm://doc/docs/logs.md"], "target": id, "action": "pin"}
    sound |= {"type": "fact", "scopes": ["project"], "decision": "add", "files": ["app.py"]}
    sound |= {"entities": [{"name": "logs", "entityType": "place", "observations": [said]}]}
    sound |= {"pack": {"memories": []}, "names": ["logs"], "name": "logs", "history": True}
    sound |= dict.fromkeys(("query", "task", "title", "summary", "text", "content"), said)

    def answers(given):
        for tool in service.tools:
            arguments = {p.name: given(p) for p in tool.params if given(p) is not None}
            for format in ("json", "markdown"):
                arguments |= {"format": format} if FORMAT in tool.params else {}
                yield answer(service, Call(tool.name, arguments, "test"))

    try:
        replies = list(answers(lambda p: sound.get(p.name)))
        assert sum("…/logs" in r.text for r in replies if not r.is_error) > 15
        replies += answers(lambda p: f"{repo}/absent" if p.required or p.name == "range" else None)
        (repo / ".memory/notes").rename(repo / "notes")
        (repo / ".memory/notes").write_text("in the way")
        replies += answers(lambda p: {**sound, "title": "Another"}.get(p.name))
        assert any(r.text.startswith("IO_ERROR") for r in replies)
        repo.rename(repo.with_name("moved"))
        replies += answers(lambda p: sound.get(p.name))
    finally:
        service.close()
    assert not leaks(json.dumps(replies, ensure_ascii=False), repo, home)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_other_address_needs_a_token_and_both_lists(host, token, tmp_path):
    # The check alone, which binds nothing.
    given = [tmp_path / "token", ["pm.example.test:*"], ["https://pm.example.test/"]]
    assert check_access(host, *given) == (token, given[1], ["https://pm.example.test"])
    for index, option in enumerate(("--token-file", "--allow-host", "--allow-origin")):
        with pytest.raises(PmError, match=option):
            check_access(host, *given[:index], (), *given[index + 1 :])


def test_weak_tokens_wildcards_and_names_are_refused(tmp_path):
    (tmp_path / "short").write_text("letmein")
    for arguments, cause in [
        (("127.0.0.1", tmp_path / "short", [], []), "16 or more"),
        (("127.0.0.1", tmp_path / "absent", [], []), "NOT_FOUND"),
        (("127.0.0.1", None, ["*"], []), "--allow-host"),
        (("127.0.0.1", None, [], ["https://*"]), "--allow-origin"),
        (("", None, [], []), "IP address"),
    ]:
        with pytest.raises(PmError, match=cause):
            check_access(*arguments)


def test_a_taken_port_is_an_error_that_says_what_to_do(repo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = pm("serve", "--http", "--port", taken.getsockname()[1], status=1)
    assert done.stderr.startswith("IO_ERROR") and "--port" in done.stderr
