"""Run the real Claude Code client against a scripted mock of the Messages API (no model).

    from tests.claude_harness import needs_claude, run, cli, tool
    r = run(repo, [tool("mcp__pm__search_memory", query="x"), "done"], home=tmp_home)
    r.main           # request bodies of the main agent loop, in order
    r.tool_results   # the tool_result blocks the "model" received
    r.events         # the client's stream-json output (init, hook events, result)
    r.text()         # all text the model saw in the last main request

A turn is a string (final text), a tool(...) block, or a list of blocks. Every request that
offers tools consumes one turn (subagents' too); other requests, and those after the script
ends, get plain text. The client always runs with a scrubbed environment in a new network
namespace holding only loopback and the mock, with the `pm` under
test on its PATH. Mark every test that starts it with `@needs_claude`.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support import PM, ROOT, TOOLS

_INSTALLED = TOOLS / "npm/node_modules/@anthropic-ai/claude-code-linux-x64/claude"
# Read at import: the `home` fixture clears every CLAUDE* variable.
CLAUDE = os.path.abspath(os.environ.get("CLAUDE_BIN") or _INSTALLED)
FAKE_KEY = "made-up-key-for-the-local-mock-0000"
PATH_WITHOUT_PM = "/usr/bin:/bin"
_SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
# Passed on, so that the client's pm and the test's share their scratch folders.
_PM_VARIABLES = ("PM_HOME", "PM_CACHE_DIR", "PM_EMBEDDINGS")


def _unshare() -> list[str]:
    return ["unshare", "-n" if os.geteuid() == 0 else "-rn"]


def why_unavailable() -> str:
    if not os.path.isfile(CLAUDE):
        return "the Claude Code client is not installed (.ci/run installs it; or set CLAUDE_BIN)"
    if not all(shutil.which(name, path=_SYSTEM_PATH) for name in ("unshare", "ip")):
        return "`unshare` and `ip` are needed to keep the Claude Code client off the network"
    probe = [*_unshare(), "ip", "link", "set", "lo", "up"]
    if subprocess.run(probe, env={"PATH": _SYSTEM_PATH}, capture_output=True).returncode:
        return "this user cannot create the network namespace that the Claude Code client runs in"
    return ""


if __name__ != "__main__":  # the run inside the namespace has no use for pytest
    import pytest

    needs_claude = pytest.mark.usefixtures("claude_code")


def tool(name: str, /, **arguments) -> dict:
    return {"type": "tool_use", "name": name, "input": arguments}


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str
    seconds: float
    requests: list[dict]  # {"t": seconds since client start, "path", "body"}

    @property
    def main(self) -> list[dict]:
        return [r["body"] for r in self.requests if _is_turn(r["path"], r["body"])]

    @property
    def events(self) -> list[dict]:
        return [json.loads(x) for x in self.stdout.splitlines() if x.startswith("{")]

    @property
    def init(self) -> dict:
        return next(e for e in self.events if e.get("subtype") == "init")

    @property
    def tool_results(self) -> list[dict]:
        blocks = (b for q in self.main for m in q["messages"] for b in m["content"])
        results = (b for b in blocks if isinstance(b, dict) and b["type"] == "tool_result")
        return list({b["tool_use_id"]: b for b in results}.values())

    def text(self, index: int = -1) -> str:
        body = self.main[index]
        return "\n".join(_strings([body.get("system", []), body["messages"]]))


def run(repo, turns=(), prompt="hello", *, home, args=(), **options) -> Result:
    """One headless session. Reuse `home` with args=["--continue"] to resume it."""
    argv = ["-p", prompt, "--output-format", "stream-json", "--verbose", "--include-hook-events"]
    return cli(repo, [*argv, *args], turns, home=home, **options)


def cli(repo, args, turns=(), *, home, env=None, timeout=90, program=CLAUDE) -> Result:
    """Any client command, such as ["mcp", "list"], under the same isolation."""
    home = Path(home).resolve()
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    env = {
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PATH": f"{Path(PM).parent}:{PATH_WITHOUT_PM}",
        "LANG": "C.UTF-8",
        **{name: os.environ[name] for name in _PM_VARIABLES if name in os.environ},
        "ANTHROPIC_API_KEY": FAKE_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        **(env or {}),
    }
    job = {"argv": [program, *map(str, args)], "cwd": str(repo), "env": env}
    job |= {"turns": list(turns), "timeout": timeout}
    done = subprocess.run(
        [*_unshare(), sys.executable, "-m", __name__],
        input=json.dumps(job),
        cwd=ROOT,
        env={"PATH": _SYSTEM_PATH},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"could not run the client in a network namespace: {done.stderr}")
    return Result(**json.loads(done.stdout))


def trust(home, repo) -> None:
    """Leave in the test HOME what a user's "yes" to the folder-trust dialog leaves."""
    path = Path(home) / ".claude.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    config = json.loads(path.read_text()) if path.exists() else {}
    project = config.setdefault("projects", {}).setdefault(str(Path(repo).resolve()), {})
    project["hasTrustDialogAccepted"] = True
    path.write_text(json.dumps(config))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([value.get("text"), value.get("content")])


def _is_turn(path: str, body: dict) -> bool:
    return path.split("?")[0] == "/v1/messages" and bool(body.get("tools"))


def _stream(turn, model: str) -> str:
    blocks = turn if isinstance(turn, list) else [turn]
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    message |= {"model": model, "content": [], "stop_reason": None, "usage": usage}
    events, stop = [("message_start", {"message": message})], "end_turn"
    for index, block in enumerate(blocks):
        if isinstance(block, str):
            start, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": block}
        else:
            stop = "tool_use"
            start = {**block, "id": f"toolu_{uuid.uuid4().hex[:24]}", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            ("content_block_start", {"index": index, "content_block": start}),
            ("content_block_delta", {"index": index, "delta": delta}),
            ("content_block_stop", {"index": index}),
        ]
    events += [("message_delta", {"delta": {"stop_reason": stop}, "usage": usage})]
    events += [("message_stop", {})]
    return "".join(f"event: {k}\ndata: {json.dumps({'type': k, **v})}\n\n" for k, v in events)


def _inside_namespace(job: dict) -> dict:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    requests, turns, started = [], iter(job["turns"]), time.monotonic()

    class Mock(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            requests.append({"t": time.monotonic() - started, "path": self.path, "body": body})
            if "count_tokens" in self.path:
                size = len(json.dumps(body.get("messages"))) // 4
                kind, reply = "application/json", json.dumps({"input_tokens": size})
            else:
                turn = next(turns, "ok") if _is_turn(self.path, body) else "ok"
                kind, reply = "text/event-stream", _stream(turn, body.get("model", ""))
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(reply.encode())))
            self.end_headers()
            self.wfile.write(reply.encode())

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    env = {**job["env"], "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
    with (
        tempfile.TemporaryFile("w+", dir=env["TMPDIR"]) as out,
        tempfile.TemporaryFile("w+", dir=env["TMPDIR"]) as err,
    ):
        client = subprocess.Popen(
            job["argv"], cwd=job["cwd"], env=env, stdin=subprocess.DEVNULL,
            stdout=out, stderr=err, start_new_session=True,
        )  # fmt: skip
        try:
            client.wait(job["timeout"])
        except subprocess.TimeoutExpired:
            os.killpg(client.pid, signal.SIGKILL)
            client.wait()
        out.seek(0)
        err.seek(0)
        result = {"returncode": client.returncode, "stdout": out.read(), "stderr": err.read()}
    return {**result, "seconds": time.monotonic() - started, "requests": requests}


if __name__ == "__main__":
    json.dump(_inside_namespace(json.load(sys.stdin)), sys.stdout)
