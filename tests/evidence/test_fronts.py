"""The full profile through the real MCP client, its commands, and the skill that teaches it."""

import json
import os

import anyio
import pytest
from mcp import Client, StdioServerParameters

from pm_memory.operations import tools_for
from tests.facts.helpers import superseding
from tests.support import PM, decide, pm, pm_json, write

WRITES = {"remember", "capture"}
ADDED = WRITES | {"recall", "request_status", "verify_context", "changes", "diff", "impact"}
ADDED |= {"related", "diagnose", "status"}


@pytest.mark.slow
def test_every_added_tool_answers_over_stdio(repo):
    write(repo, {"guide.md": "# Postgres\n\nPostgres is set up in `app.py`.\n"})
    used = set()

    async def session(client):
        async def ask(tool, **arguments):
            used.add(tool)
            formats = {} if tool in WRITES else {"format": "json"}
            result = await client.call_tool(tool, arguments | formats)
            assert result.structured_content is None
            text = result.content[0].text
            return text if result.is_error else json.loads(text)

        added = await ask("remember", text="Postgres 15", scopes="project", decision="add")
        pack = await ask("get_project_context", task="postgres")
        arguments = superseding(added["memory"], "Postgres 16", requestId="one")
        new = (await ask("remember", **arguments))["memory"]
        assert (await ask("request_status", request_id="one"))["result"]["memory"] == new
        assert (await ask("recall", query="postgres", scopes='["project"]'))["facts"][0][
            "id"
        ] == new["id"]
        assert (await ask("recall", query="postgres")).startswith("MEMORY_SCOPES_REQUIRED: ")
        checked = await ask("verify_context", pack=json.dumps(pack))
        assert [result["state"] for result in checked["results"]] == ["superseded", "current"]
        note = await ask("capture", title="Walrus", content="See [it](../../guide.md).")
        [doc] = (await ask("search_memory", query="walrus", graph="false"))["docs"]
        assert (await ask("get_memory", ids=doc["uri"]))["results"][0]["path"] == note["path"]
        assert (await ask("related", target="guide.md"))["backlinks"][0]["uri"] == note["uri"]
        assert len((await ask("changes", since="1h"))["memories"]) == 2
        assert "+Postgres 16" in (await ask("diff", id=new["uri"]))["diff"]
        assert (await ask("impact", files="app.py"))["docs"][0]["path"] == "guide.md"
        assert (await ask("diagnose", query="postgres", target=new["id"]))["rank"] == 1
        status = await ask("status")
        assert (status["memories"], status["documents"], status["lastSync"]) == (1, 2, None)

    async def run():
        arguments = ["serve", "--profile", "full"]
        server = StdioServerParameters(command=PM, args=arguments, cwd=repo, env=dict(os.environ))
        async with Client(server) as client:
            await session(client)

    anyio.run(run)
    assert used >= ADDED


def test_only_the_full_profile_has_the_added_tools_and_arguments():
    def names(profile, **options):
        tools = tools_for(profile, **options)
        return {tool.name for tool in tools} | {p.name for tool in tools for p in tool.params}

    added = ADDED | {"filter", "graph", "semanticOnly", "maxBytes"}
    assert added <= names("full") and not added & names("core")
    assert added - names("full", read_only=True) == WRITES


def test_the_skill_teaches_the_added_tools_only_with_the_full_profile(repo):
    for profile, taught in [("core", set()), ("full", ADDED)]:
        pm("install", "--target", "claude-code", "--profile", profile)
        pm("generate")
        skill = (repo / ".claude/skills/project-memory/SKILL.md").read_text("utf-8")
        assert {name for name in ADDED if f"`{name}`" in skill} == taught


def test_the_commands_print_text_and_json(ws, repo):
    write(repo, {"guide.md": "Greeting is in `app.py`.\n"})
    id = decide(ws, "Greet first", appliesToFiles=["app.py"])
    assert f"{id} decision" in pm("changes", "--since", "1h").stdout
    assert pm_json("diff", id, "--to", "1")["revisions"] == 1
    assert "is mentioned in [doc pm://doc/guide.md]" in pm("related", "app.py").stdout
    assert pm("diagnose", "greet", id, "--no-graph").stdout.startswith("Returned at 1")
    assert "Documents  1" in pm("status").stdout
