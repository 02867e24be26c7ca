"""`--share team`, the plain HTTP routes, and calls that run side by side."""

import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from pm_memory import PmError
from pm_memory.operations import tools_for
from pm_memory.search import ladder
from pm_memory.server.http import RemoteService
from pm_memory.store.writer import writing
from tests.support import call, commit, decide, refused, run_in, write
from tests.web.running import fetch, listening

SECRET = "zanzibar"  # in everything that is the owner's own, and in no argument


@pytest.fixture
def ids(ws, repo, tmp_path):
    commit(repo, {"pay.py": "", "guide.md": "# Refunds\n\nA refund takes a week: [[Refund]].\n"})
    write(tmp_path, {"vault/Refund.md": f"# Refund {SECRET}\n\nA refund in `pay.py`.\n"})
    write(repo, {"CLAUDE.local.md": f"A refund at {SECRET}: `pay.py`."})
    run_in(ws, "collection", "add", SECRET, tmp_path / "vault")
    entity = {"name": "Refund", "entityType": "flow", "observations": ["Takes a week"]}
    call(ws, "create_entities", entities=[entity])
    ids = {"team": decide(ws, "Refund by card", appliesToFiles=["pay.py"])}
    run_in(ws, "edit", ids["team"], "--guard", "ask")
    for visibility in ("private", "global"):
        fields = {"visibility": visibility, "summary": f"Refund {SECRET} pm://memory/{ids['team']}"}
        id = decide(ws, f"Refund by card at {SECRET}", appliesToFiles=["pay.py"], **fields)
        call(ws, "update_memory", id=id, action="pin")
        call(ws, "save_note", type="todo", **fields)
        call(ws, "save_note", type="fact", **fields)
        ids[visibility] = id
    call(ws, "save_task_summary", task=f"Refund {SECRET}", summary="Done.", filesChanged=["pay.py"])
    call(ws, "search_memory", query=f"refund {SECRET}")  # leaves a trace
    return ids


@pytest.fixture
def team(repo, ids):
    with closing(RemoteService(repo, "full", read_only=False, team_only=True)) as service:
        yield service


def attempts(tool, ids):
    """Calls that would reach the owner's own material: by word, by typo, by path and by id."""
    for text in ("refund", "Refund", "zanzibr", "pay.py", *ids.values()):
        arguments = {}
        for param in tool.params:
            if param.name == "scopes":
                arguments["scopes"] = ["project"]
            elif param.name == "history":
                arguments["history"] = True
            elif param.name == "query" and text not in ("refund", "zanzibr"):
                arguments["query"] = "refund zanzibr"
            elif param.kind == "string" and (param.required or param.name == "task"):
                arguments[param.name] = param.choices[0] if param.choices else text
            elif param.kind == "strings" and (param.required or param.name == "files"):
                arguments[param.name] = [text]
            elif param.name == "pack":
                entries = [{"id": id, "hash": ""} for id in ids.values()]
                arguments["pack"] = {"memories": entries, "request": {"task": "refund"}}
        yield arguments
    yield {}


def everything_said(service, tool, ids):
    said = ""
    for arguments in attempts(tool, ids):
        for format in ("json", "markdown"):
            try:
                said += service.call(tool.name, arguments, "test", default_format=format)[1]
            except PmError as error:
                assert error.code != "INTERNAL_ERROR", (tool.name, error)
                said += str(error)
    return said


def test_no_tool_gives_away_what_is_the_owner_s_own(repo, ids, team):
    readers = [tool for tool in tools_for("full") if tool.read_only]
    with closing(RemoteService(repo, "full", read_only=True)) as owner:
        leaking = [t.name for t in readers if SECRET in everything_said(owner, t, ids).lower()]
    assert len(leaking) >= 12
    for tool in tools_for("full"):
        said = everything_said(team, tool, ids)
        assert SECRET not in said.lower() and '"private"' not in said, tool.name


def test_the_team_gets_its_own_memories_documents_and_counts(ids, team):
    found = team.call("search_memory", {"query": "refund"}, None)[0].data
    assert {result["title"] for result in found["results"]} == {"Refund by card", "Refund"}
    assert [doc["path"] for doc in found["docs"]] == ["guide.md"]
    status = team.call("status", {}, None)[0].data
    assert (status["memories"], status["documents"]) == (1, 1)
    assert "Refund by card" in team.call("get_project_context", {}, None)[1]


def test_the_team_cannot_tell_that_a_personal_file_exists(repo, team):
    write(repo, {"new.md": "# New\n\nSee [mine](CLAUDE.local.md).\n"})
    assert team.call("impact", {}, None)[0].data["files"].count("new.md") == 1
    for tool, arguments in (
        ("impact", {}),
        ("graph_report", {}),
        ("related", {"target": "new.md"}),
    ):
        assert "local.md" not in team.call(tool, {**arguments, "format": "json"}, None)[1], tool
    for tool, name in (("related", "target"), ("graph_query", "start")):
        with refused("NOT_FOUND"):
            team.call(tool, {name: "CLAUDE.local.md"}, None)


def test_the_team_cannot_resume_the_owner_s_conversation(team):
    said = team.call("get_project_context", {"task": "continue where we left off"}, None)[1]
    assert SECRET not in said


def test_a_tool_that_is_not_listed_for_the_team_is_neither_offered_nor_run(team):
    personal = {tool.name for tool in tools_for("full")} - {tool.name for tool in team.tools}
    assert personal == {"traces", "label_trace", "transcripts_status", "import_transcripts"}
    with refused("NOT_SHARED"):
        team.call("traces", {}, None)


def test_the_team_may_write_its_own_and_nothing_else(ws, ids, team):
    note = {"type": "fact", "summary": "Refund by card at the till."}
    assert SECRET not in team.call("save_note", note, None)[1]
    for visibility in ("private", "global"):
        with refused("NOT_SHARED"):
            team.call("save_note", {**note, "visibility": visibility}, None)
        with refused("NOT_FOUND"):
            team.call("update_memory", {"id": ids[visibility], "action": "retire"}, None)
    assert [r["visibility"] for r in call(ws, "search_memory", query="till").data["results"]] == [
        "team"
    ]


def test_a_table_or_database_that_nobody_has_cleared_for_the_team_is_empty(ws):
    schema = "CREATE TABLE diary (text TEXT);"
    for db in (ws.store, ws.disposable("diary", schema, 1)):
        db.execute(schema.replace("TABLE", "TABLE IF NOT EXISTS"))
        db.execute("INSERT INTO diary VALUES ('mine')")
    with ws.reopened(team_only=True) as view:
        for db in (view.store, view.disposable("diary", schema, 1)):
            assert db.column("SELECT text FROM diary") == []


def test_the_writer_refuses_a_private_operation_whatever_asks_for_it(ws):
    guard = {"key": "k", "content": {"memory": "k", "mode": "ask"}}
    with (
        ws.reopened(team_only=True) as view,
        refused("NOT_SHARED"),
        writing(view, view.store) as writer,
    ):
        writer.append("guard", [], "private", "guard", guard)
    ws.close()
    assert ws.store.value("SELECT count(*) FROM ops") == 0


def test_a_slow_read_holds_up_no_other_call(repo, ids, team, monkeypatch):
    started, release = threading.Event(), threading.Event()

    def wait_for_release(types):
        started.set()
        release.wait(60)
        return []

    monkeypatch.setattr(ladder, "parse_types", wait_for_release)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(team.call, "search_memory", {"query": "refund"}, None)
        assert started.wait(60)
        team.call("save_note", {"type": "fact", "summary": "Meanwhile."}, None)
        assert "Refund by card" in team.call("get_memory", {"ids": [ids["team"]]}, None)[1]
        assert not slow.done()
        release.set()
    assert "Refund by card" in slow.result()[1]


@pytest.mark.slow
def test_plain_http_has_the_tools_behind_the_same_checks(repo, ids, tmp_path):
    token = secrets.token_hex(16)
    write(tmp_path, {"token": token})
    options = ("--share", "team", "--token-file", tmp_path / "token")
    with listening("serve", "--http", *options) as url:
        api = url.removesuffix("/mcp") + "/api"
        right = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

        def post(tool, body, **headers):
            status, *_, text = fetch(f"{api}/tools/{tool}", right | headers, body)
            return status, text

        status, *_, text = fetch(f"{api}/status", right)
        assert (status, json.loads(text)["memories"], json.loads(text)["share"]) == (200, 1, "team")
        assert "/" not in text
        status, text = post("search_memory", '{"query": "card"}')
        assert (status, json.loads(text)["results"][0]["id"]) == (200, ids["team"])
        markdown = post("search_memory", '{"query": "card", "format": "markdown"}')[1]
        assert markdown.startswith("- [decision")
        assert fetch(f"{api}/status", {})[0] == post("get_memory", "{}", Authorization="")[0] == 401
        assert post("search_memory", "{}", Origin="https://other.example.test")[0] == 403
        assert post("search_memory", "{}", Host="other.example.test")[0] == 421
        assert post("search_memory", "{}", **{"Content-Type": "text/plain"})[0] == 415
        for tool, body, status, code in (
            ("search_memory", "{}", 400, "FIELD_REQUIRED"),
            ("search_memory", "[", 400, "INVALID_ARGUMENT"),
            ("search_memory", '{"query": "a", "projectPath": "/"}', 400, "INVALID_ARGUMENT"),
            ("save_note", '{"type": "fact", "summary": "No."}', 403, "WRITES_DISABLED"),
            ("nothing", "{}", 404, "NOT_FOUND"),
        ):
            answer = post(tool, body)
            assert (answer[0], json.loads(answer[1])["error"]["code"]) == (status, code)


@pytest.mark.parametrize(("share", "warns"), [(None, True), ("team", False)])
def test_a_start_beyond_loopback_warns_unless_it_is_for_the_team(
    repo, tmp_path, monkeypatch, capsys, share, warns
):
    from pm_memory.cli.serve import serve
    from pm_memory.server import http

    monkeypatch.setattr(http, "serve_http", lambda service, *_: service.close())
    write(tmp_path, {"token": secrets.token_hex(16)})
    lists = {"allow_host": ["pm.example.test"], "allow_origin": ["https://pm.example.test"]}
    serve(http=True, host="0.0.0.0", token_file=tmp_path / "token", share=share, **lists)
    assert ("--share team" in capsys.readouterr().err) == warns


def named_things(value):
    """Every object in a reply that stands for a memory or a document."""
    if isinstance(value, dict):
        if value.keys() & {"title", "summary", "snippet", "text"} and value.keys() & {"id", "uri"}:
            yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from named_things(item)


def test_every_result_says_where_it_may_go(ws, ids):
    seen = set()
    for tool in tools_for("full", read_only=True, team_only=True):
        for arguments in attempts(tool, ids):
            with suppress(PmError):
                for thing in named_things(call(ws, tool.name, **arguments).data):
                    assert "visibility" in thing, tool.name
                    own_text = [value for value in thing.values() if isinstance(value, str)]
                    assert thing["visibility"] != "team" or SECRET not in str(own_text), tool.name
                    seen.add(thing["visibility"])
    assert seen == {"team", "private", "global"}
