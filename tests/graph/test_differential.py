"""The same calls go to the real `@modelcontextprotocol/server-memory` and to `pm serve`."""

import os
import random
import shutil
from contextlib import asynccontextmanager

import anyio
import pytest
from mcp import Client, StdioServerParameters

from pm_memory.entities.read import read_graph
from tests.made_up_secrets import ALNUM, chars
from tests.support import PM, TOOLS, make_repo, opened, pm

SERVER = TOOLS / "npm/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (SERVER.is_file() and shutil.which("node")),
        reason="node or server-memory is not installed: `.ci/run` installs the server",
    ),
]

NAMES = (
    "api",
    "API",
    "api ",
    "job queue",
    "Zoë",
    "Zoe\u0308",
    "备份",
    'a"b\\c',
    "100%",
    "İz",
    "[x]",
)
TYPES = ("service", "Person", "")
TEXTS = ("Runs on port 80", "runs on port 80", "two\nlines\t", "ÉTÉ 🎉", "a_b", "' OR 1=1", " ", "")
QUERIES = ("", "API", "port 8", "été", "%", "_", "份", "zoë", "PERSON", "i̇", "\n", "80 two", "none")


class Calls:
    """Random calls, without the repeats within one list on which the two differ on purpose."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.links = self.random.choice, []

    def some(self, values, most=3):
        return self.random.sample(values, self.random.randint(0, min(most, len(values))))

    def relations(self):
        fresh = [(self.pick(NAMES), self.pick(NAMES), self.pick(("uses", "Uses"))) for _ in "ab"]
        self.links = list(dict.fromkeys([*self.links, *fresh]))[-8:]
        fields = ("from", "to", "relationType")
        return [dict(zip(fields, link, strict=True)) for link in self.some(self.links)]

    def texts(self, field):
        return [{"entityName": name, field: self.some(TEXTS)} for name in self.some(NAMES, 2)]

    def next(self):
        entities = [
            {"name": name, "entityType": self.pick(TYPES), "observations": self.some(TEXTS)}
            for name in self.some(NAMES)
        ]
        return self.pick(
            [
                *[("create_entities", {"entities": entities})] * 2,
                *[("create_relations", {"relations": self.relations()})] * 2,
                *[("add_observations", {"observations": self.texts("contents")})] * 2,
                ("delete_entities", {"entityNames": self.some(NAMES, 2)}),
                ("delete_observations", {"deletions": self.texts("observations")}),
                ("delete_relations", {"relations": self.relations()}),
                ("read_graph", {}),
                ("search_nodes", {"query": self.pick(QUERIES)}),
                ("open_nodes", {"names": self.some(NAMES)}),
            ]
        )


@asynccontextmanager
async def servers(repo, file):
    theirs = StdioServerParameters(
        command="node", args=[str(SERVER)], env={"MEMORY_FILE_PATH": str(file)}
    )
    ours = StdioServerParameters(
        command=PM, args=["serve", "--profile", "graph"], cwd=repo, env=dict(os.environ)
    )
    async with Client(theirs, mode="legacy") as reference, Client(ours) as replacement:
        yield reference, replacement


def seen(result):
    """All of a reply, but for the words of an error."""
    return "error" if result.is_error else (result.content[0].text, result.structured_content)


def shape(schema):
    """A schema without its prose."""
    return {
        "type": schema["type"],
        "required": schema.get("required", []),
        "items": "items" in schema and shape(schema["items"]),
        "properties": {
            name: shape(schema["properties"][name]) for name in schema.get("required", [])
        },
    }


def test_random_calls_get_the_same_replies_and_the_servers_file_imports(repo, tmp_path):
    async def run():
        async with servers(repo, tmp_path / "memory.jsonl") as (theirs, ours):
            offered = {tool.name: tool for tool in (await ours.list_tools()).tools}
            expected = (await theirs.list_tools()).tools
            assert len(expected) == 9
            for tool in expected:
                assert shape(offered[tool.name].input_schema) == shape(tool.input_schema)
                assert shape(offered[tool.name].output_schema) == shape(tool.output_schema)

            calls, errors = Calls(seed=1), 0
            for name, arguments in [*(calls.next() for _ in range(300)), ("read_graph", {})]:
                reply = seen(await theirs.call_tool(name, arguments))
                assert seen(await ours.call_tool(name, arguments)) == reply, (name, arguments)
                errors += reply == "error"
            assert errors and reply[1]["entities"] and reply[1]["relations"]
            return reply[1]

    graph = anyio.run(run)
    other = make_repo(tmp_path / "other")
    pm("import", tmp_path / "memory.jsonl", cwd=other)
    with opened(other) as ws:
        assert read_graph(ws) == graph


def test_the_documented_differences(repo, tmp_path):
    def entity(name, *observations):
        return {"name": name, "entityType": "t", "observations": list(observations)}

    link = {"from": "a", "to": "b", "relationType": "r"}
    token = "ghp_" + chars(random.Random(3), ALNUM, 36)

    async def run():
        async with servers(repo, tmp_path / "memory.jsonl") as clients:

            async def both(tool, **arguments):
                results = [await client.call_tool(tool, arguments) for client in clients]
                return [result.structured_content or "error" for result in results]

            theirs, ours = await both("create_entities", entities=[entity("a", "x", "x")] * 2)
            assert theirs["entities"] == [entity("a", "x", "x")] * 2
            assert ours["entities"] == [entity("a", "x")]
            theirs, ours = await both("create_relations", relations=[link, link])
            assert (theirs["relations"], ours["relations"]) == ([link, link], [link])

            theirs, ours = await both("create_entities", entities=[entity("b", token, "a\x07b")])
            assert theirs["entities"] == [entity("b", token, "a\x07b")]
            assert token not in str(ours) and ours["redactions"]
            assert ours["entities"][0]["observations"][1] == "ab"

            for tool, arguments in (
                ("create_entities", {"entities": [entity(" ")]}),
                ("create_entities", {"entities": [entity("n" * 301)]}),
                ("create_entities", {"entities": [entity("c", "word " * 4000)]}),
                ("create_entities", {"entities": [entity(f"e{n}") for n in range(201)]}),
                ("read_graph", {"unknown": 1}),
            ):
                theirs, ours = await both(tool, **arguments)
                assert theirs != "error" and ours == "error"
            theirs, ours = await both("open_nodes", names="a")
            assert theirs == "error" and ours["entities"] == [entity("a", "x")]

    anyio.run(run)
