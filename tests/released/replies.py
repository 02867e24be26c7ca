"""The keys and types of every JSON reply, as lines such as `pm list .results[].id: string`.

This file is a script that uses only pm's public surface, so it runs against any version:
`python replies.py FOLDER` prints the lines. `replies.txt` holds what the release printed.
"""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

SNAPSHOT = Path(__file__).with_name("replies.txt")
_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "list",
    dict: "object",
}
_FILES = {
    "billing/tax.py": "RATE = 20\n\n\ndef round_tax(cents):\n    return cents\n",
    "jobs.py": "def send_receipt(order):\n    return order\n",
    "old.py": "def legacy_export():\n    return 1\n",
    "Makefile": "test:\n\t@true\n",
    "README.md": "# Shop\n\nSee [refunds](docs/refunds.md).\n",
    "docs/refunds.md": "---\ntags: [money]\n---\n# Refunds\n\nRefunds take thirty days. "
    "`billing/tax.py` rounds them. Back to [the shop](../README.md).\n",
    "docs/adr/0001-queue.md": "# 1. One queue\n\n## Status\n\nAccepted\n\n## Decision\n\n"
    "All jobs share one queue.\n",
    ".cursorrules": "- Never log an email address.\n",
}


def shape(path, value):
    yield f"{path}: {_TYPES[type(value)]}"
    if isinstance(value, list):
        for item in value:
            yield from shape(f"{path}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from shape(f"{path}.{key}", item)


def broken(released, current):
    """What a program written against the `released` lines would trip over. Additions are fine."""
    before, now = _by_path(released), _by_path(current)
    problems = []
    for path, types in sorted(before.items()):
        if path not in now:
            problems.append(f"{path} is gone")
        elif types != {"null"} and not now[path] <= types:
            problems.append(f"{path} was {sorted(types)} and is {sorted(now[path])}")
    return problems


def _by_path(lines):
    types = {}
    for line in lines:
        path, _, name = line.rpartition(": ")
        types.setdefault(path, set()).add(name)
    return types


def observe(work, environment):
    """Run this script with the pm that `environment` selects."""
    done = subprocess.run(
        [sys.executable, "-P", __file__, work], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


class Recorder:
    """Calls commands in this process and tools in a real server, and notes each reply's shape."""

    def __init__(self):
        self.lines = set()
        self._server = None

    def pm(self, *args):
        from pm_memory.__main__ import main

        sys.argv = ["pm", *map(str, args), "--json"]
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
            main()
        assert printed.getvalue(), f"pm {args} printed nothing"
        name = " ".join(args[:2]) if args[0] == "transcripts" else args[0]
        return self._note(f"pm {name} ", json.loads(printed.getvalue()))

    def tool(self, name, /, **arguments):
        if "format" in self._tools[name]["inputSchema"]["properties"]:
            arguments["format"] = "json"
        result = self._request("tools/call", name=name, arguments=arguments)
        text = result["content"][0]["text"]
        assert not result.get("isError"), f"{name}: {text}"
        if "structuredContent" in result:
            self._note(f"tool {name} structured", result["structuredContent"])
        try:
            reply = json.loads(text)
        except ValueError:  # this tool answers in words
            return text
        return self._note(f"tool {name} ", reply)

    @contextlib.contextmanager
    def serving(self):
        command = [sys.executable, "-P", "-m", "pm_memory", "serve", "--profile", "full"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            self._server = server
            client = {"name": "recorder", "version": "1"}
            self._request(
                "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
            )
            self._send({"method": "notifications/initialized"})
            self._tools = {tool["name"]: tool for tool in self._request("tools/list")["tools"]}
            yield

    def _request(self, method, **params):
        self._send({"id": 1, "method": method, "params": params})
        return json.loads(self._server.stdout.readline())["result"]

    def _send(self, message):
        self._server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._server.stdin.flush()

    def _note(self, name, reply):
        self.lines.update(shape(name, reply))
        return reply


def _commit(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for args in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Change files"]):
        subprocess.run(["git", *args], check=True)


def _set_up(run):
    _commit(_FILES)
    run.pm("init", "--dry-run")
    run.pm("init", "--no-model")
    run.pm("generate")
    run.pm("generate", "--check")
    run.pm("install", "--target", "cursor")
    _commit({})


def _save(run):
    """Returns the id of a memory that has two revisions."""
    old = run.pm("add", "decision", "Celery", "Jobs run on Celery.", "--topic", "jobs")["id"]
    why = ["--reasoning", "Celery lost tasks.", "-f", "jobs.py", "--supersedes", old]
    queue = run.pm("add", "decision", "Dramatiq", "send_receipt runs on Dramatiq.", *why)["id"]
    run.pm("add", "decision", "Dramatiq workers", "send_receipt runs on Dramatiq workers.")
    severe = ["--severity", "high", "-f", "billing/tax.py"]
    rule = run.pm("add", "constraint", "Cents", "round_tax keeps refunds in cents.", *severe)["id"]
    run.pm("add", "command", "make test", "Runs the tests")
    run.pm("add", "fact", "Export", "legacy_export writes CSV.", "-f", "old.py")
    run.pm("add", "fact", "Dashboard", f"It takes the token ghp_{os.urandom(18).hex()}.")
    run.pm("add", "preference", "Brevity", "Short replies.", "--visibility", "global")
    run.pm("edit", queue, "--summary", "send_receipt runs on Dramatiq, with retries.")
    run.pm("edit", rule, "--pin", "--guard", "ask")
    run.pm("forget", run.pm("add", "fact", "To be retired")["id"])
    run.pm("forget", run.pm("add", "fact", "To be purged")["id"], "--purge")
    run.tool("save_note", type="open_question", summary="Do refunds need approval?")
    summary = {"task": "Move jobs", "summary": "Done.", "outcome": "Merged"}
    work = {"filesChanged": ["jobs.py"], "commandsRun": ["make test"], "newTodos": ["Drop Redis"]}
    run.tool("save_task_summary", **summary, **work)
    return queue


def _facts(run):
    fact = {"text": "Staging runs Postgres 15", "scopes": ["infra"], "decision": "add"}
    first = run.tool("remember", **fact, requestId="one", source="the wiki")["memory"]
    run.tool("remember", **fact, requestId="one", source="the wiki")
    run.tool("remember", text="Staging runs Postgres 16", scopes=["infra"])
    replace = {"predecessorUri": first["uri"], "predecessorHash": first["hash"]}
    run.tool("remember", text="Postgres 16 now", scopes=["infra"], decision="supersede", **replace)
    run.tool("recall", query="postgres", scopes=["infra"])
    run.tool("recall", query="zebra", scopes=["infra"])
    run.tool("capture", title="Queue options", content="We tried three.", tags=["jobs"])
    run.tool("request_status", requestId="one")
    run.pm("remember", "Backups run nightly", "--scope", "ops", "--add", "--request-id", "two")
    run.pm("remember", "Backups run weekly", "--scope", "ops")
    run.pm("recall", "backups", "--scope", "ops")
    run.pm("capture", "Cache options", "We tried two.")
    run.pm("request-status", "two")


def _graph(run):
    nodes = [{"name": n, "entityType": "service", "observations": [f"{n} runs"]} for n in "abcd"]
    calls = {"from": "a", "to": "b", "relationType": "calls"}
    reads = {"from": "b", "to": "c", "relationType": "reads"}
    run.tool("create_entities", entities=nodes)
    run.tool("create_relations", relations=[calls, reads])
    run.tool("add_observations", observations=[{"entityName": "a", "contents": ["is slow"]}])
    reworded = {"entityName": "a", "oldText": "is slow", "newText": "is fast"}
    run.tool("update_observations", updates=[reworded])
    run.tool("update_entities", updates=[{"name": "a", "entityType": "gateway"}])
    run.tool("update_relations", updates=[{**calls, "newRelationType": "uses"}])
    run.tool("read_graph")
    run.tool("read_graph", limit=1)
    run.tool("search_nodes", query="runs")
    run.tool("open_nodes", names=["a", "b"], history=True)
    run.tool("graph_neighbors", name="a", depth=2)
    run.tool("graph_path", **{"from": "a", "to": "c"})
    run.tool("merge_entities", sourceNames=["d"], targetName="c")
    run.tool("delete_observations", deletions=[{"entityName": "a", "observations": ["is fast"]}])
    run.tool("delete_relations", relations=[reads])
    run.tool("delete_entities", entityNames=["b"])


def _transfer(run, work):
    run.pm("import", "--discover", "--dry-run")
    run.pm("import", "--discover", "--yes")
    rows = work / "rows.jsonl"
    rows.write_text('{"type": "fact", "summary": "Invoices are PDF."}\n{"type": "nonsense"}\n')
    run.pm("import", rows)
    row = {"type": "user", "uuid": "1", "sessionId": "first", "timestamp": "2026-03-04T05:06:07Z"}
    row |= {"cwd": os.getcwd(), "message": {"content": "Why does the thumbnail job race uploads?"}}
    folder = Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", os.getcwd())
    folder.mkdir(parents=True)
    (folder / "first.jsonl").write_text(json.dumps(row) + "\n")
    run.pm("transcripts", "import")
    run.pm("transcripts", "status")
    run.pm("search", "thumbnail", "--type", "transcript")
    run.tool("search_memory", query="thumbnail", types=["transcript"])
    run.pm("transcripts", "delete")


def _disagree(run, work):
    """Two clones edit one memory at once. Returns its id."""
    id = run.pm("add", "decision", "Retention", "Ninety days.")["id"]
    run.pm("sync", work / "share", "--dry-run")
    run.pm("sync", work / "share")
    (work / "mate/.memory").mkdir(parents=True)
    with contextlib.chdir(work / "mate"):
        run.pm("sync", work / "share")
        run.pm("edit", id, "--summary", "Thirty days.")
        run.pm("sync")
    run.pm("edit", id, "--summary", "Sixty days.")
    run.pm("sync")
    run.pm("sync", "--no-auto")
    return id


def _read(run, queue, work):
    task = "refunds in cents for send_receipt"
    run.pm("context", task, "-f", "billing/tax.py", "--output", work / "pack.json")
    pack = run.tool("get_project_context", task=task, files=["billing/tax.py"])
    Path("old.py").unlink()
    _commit({"billing/tax.py": "def round_tax(cents):\n    return round(cents)\n"})
    run.tool("verify_context", pack=pack)
    run.pm("verify", work / "pack.json")
    ids = [memory["id"] for memory in run.pm("list", "--all")["results"]]
    run.pm("show", *ids, "--history")
    run.tool("get_memory", ids=ids, history=True)
    run.tool("get_memory", ids=["docs/refunds.md"])
    for query in ("refunds", "Dramatiq", "legacy_export", "retention"):
        run.pm("search", query, "--history")
        run.tool("search_memory", query=query, history=True)
    for target in (queue, "docs/refunds.md"):
        run.pm("related", target)
        run.tool("related", target=target)
        run.pm("diagnose", "Dramatiq refunds", "--target", target)
        run.tool("diagnose", query="Dramatiq refunds", target=target)
    run.pm("related", "README.md", "--to", "docs/refunds.md")
    run.pm("diff", queue)
    run.tool("diff", id=queue)
    run.pm("impact", "HEAD~1..HEAD")
    run.tool("impact", files=["billing/tax.py"])
    run.pm("why", "billing/tax.py")
    for name in ("get_open_questions", "get_verified_commands", "changes", "read_conflicts"):
        run.tool(name)
    run.tool("status")
    run.pm("changes", "--since", "7d")
    for name in ("check", "review", "log", "conflicts", "index", "status", "doctor"):
        run.pm(name)


def main(work):
    (work / "home").mkdir()
    (work / "home/.gitconfig").write_text("[user]\nname = tester\nemail = t@example.test\n")
    os.environ.update(HOME=str(work / "home"), PM_HOME=str(work / "home/pm"), PM_EMBEDDINGS="0")
    (work / "repo").mkdir()
    os.chdir(work / "repo")
    run = Recorder()
    _set_up(run)
    with run.serving():
        queue = _save(run)
        _facts(run)
        _graph(run)
        _transfer(run, work)
        contested = _disagree(run, work)
        _read(run, queue, work)
    run.pm("resolve", contested, "--keep", "2")
    run.pm("uninstall")
    print("\n".join(sorted(run.lines)))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
