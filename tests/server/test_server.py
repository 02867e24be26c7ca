"""The server, through the real MCP client."""

import json
import os

import anyio
import pytest
from mcp import Client, StdioServerParameters

from pm_memory.server.app import build
from pm_memory.server.service import Service
from tests.support import PM, commit, make_repo, pm


def talk(folder, *calls, mode="auto", **options):
    """The tool list, and each call's result, from a server in this process."""

    async def run():
        async with Client(build(service), mode=mode) as client:
            tools = (await client.list_tools()).tools
            return tools, [await client.call_tool(name, arguments) for name, arguments in calls]

    service = Service(folder, **options)
    try:
        return anyio.run(run)
    finally:
        service.close()


def text(result):
    return result.content[0].text


SAVE = ("save_decision", {"title": "Queue", "summary": "Jobs run on Dramatiq."})
SEARCH = ("search_memory", {"query": "dramatiq", "format": "json"})


def test_twelve_core_tools_fit_their_byte_budget(repo):
    tools, _ = talk(repo)
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    assert len(tools) == 12
    assert len(json.dumps({"tools": listed}, separators=(",", ":"))) <= 10_000
    for tool in tools:
        assert (
            tool.description.startswith("Call ")
            and "projectPath" in tool.input_schema["properties"]
        )
        assert bool(tool.annotations.read_only_hint) == tool.name.startswith(("get_", "search_"))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.slow
def test_over_stdio_a_save_names_its_connection_and_comes_back(repo, mode):
    async def run():
        env = {**os.environ, "CLAUDE_CODE_SESSION_ID": "real"}
        server = StdioServerParameters(command=PM, args=["serve"], cwd=repo, env=env)
        async with Client(server, mode=mode) as client:
            saved = await client.call_tool(SAVE[0], {**SAVE[1], "session_id": "claimed"})
            return saved, await client.call_tool(*SEARCH)

    saved, found = anyio.run(run)
    assert text(saved).startswith("created decision") and saved.structured_content is None
    source = json.loads(text(found))["results"][0]["source"]
    assert (source["session"], source["claimedSession"], source["caller"]) == (
        "real",
        "claimed",
        "mcp",
    )


def test_loose_arguments_are_accepted_and_an_unknown_one_is_named(repo):
    loose = {
        "query": "dramatiq",
        "limit": "5",
        "types": '["Decision"]',
        "fast": "True",
        "history": None,
    }
    _, results = talk(
        repo,
        (SAVE[0], {**SAVE[1], "applies_to_files": "[id].tsx"}),
        ("search_memory", loose),
        ("search_memory", {"query": "x", "limt": 5}),
        ("search_memory", {"query": "x", "limit": 51}),
        ("search_memory", {}),
    )
    assert "Queue: Jobs run on Dramatiq. ([id].tsx)" in text(results[1])
    assert [result.is_error for result in results] == [False, False, True, True, True]
    assert text(results[2]).startswith("INVALID_ARGUMENT") and "limt" in text(results[2])
    assert text(results[4]).startswith("FIELD_REQUIRED")


def test_project_path_reaches_only_initialised_projects(repo, tmp_path):
    other, bare = make_repo(tmp_path / "other"), make_repo(tmp_path / "bare", memory=False)
    _, results = talk(
        repo,
        (SAVE[0], {**SAVE[1], "projectPath": str(other)}),
        SEARCH,
        (SEARCH[0], {**SEARCH[1], "projectPath": str(other)}),
        (SAVE[0], {**SAVE[1], "projectPath": str(bare)}),
    )
    assert [len(json.loads(text(result))["results"]) for result in results[1:3]] == [0, 1]
    assert text(results[3]).startswith("NOT_INITIALISED") and not (bare / ".memory").exists()


def test_a_read_only_server_offers_no_writes_and_refuses_them(repo):
    tools, results = talk(repo, SAVE, read_only=True)
    assert len(tools) == 5 and text(results[0]).startswith("WRITES_DISABLED")


def test_a_fresh_clone_is_told_once_to_finish_the_set_up(repo):
    _, results = talk(repo, SAVE, ("get_project_context", {}))
    assert ["pm init" in text(result) for result in results] == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--read-only"]])
def test_a_served_hook_captures_unless_the_server_is_read_only(repo, options):
    commit(repo, {"Makefile": "test:\n\ttrue\n"})
    payload = {"hook_arguments": "post-tool-use", "session_id": "one", "cwd": str(repo)}
    payload |= {"tool_name": "Bash", "tool_input": '{"command": "make test"}', "error": ""}
    payload["tool_response"] = '{"stdout": "3 passed"}'

    async def run():
        server = StdioServerParameters(command=PM, args=["serve", *options], env=dict(os.environ))
        async with Client(server) as client:
            return await client.call_tool("hook", payload)

    assert text(anyio.run(run)) == "{}"
    assert ("make test" in pm("list").stdout) == (not options)
