"""Run a client against a scripted model API, in a network namespace that has only loopback.

The mock speaks OpenAI's Responses and Chat Completions, and Gemini. Each request that offers tools
takes one turn of the script: a string, or a `tool(...)` call.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

PORT = 18080  # always free, since the namespace is new
URL = f"http://127.0.0.1:{PORT}"
KEY = "made-up-key-for-the-local-mock"
_SECONDS = 120


class Result(NamedTuple):
    code: int
    out: str
    err: str
    requests: list  # the bodies of those that offered tools

    def seen(self, turn=-1):
        """All that the model was sent for a turn."""
        assert self.requests, self.out + self.err
        return json.dumps(self.requests[turn], ensure_ascii=False)


def tool(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def run(argv, cwd, home, env, turns=(), stdin=""):
    """The client gets no variable but `env`, its scratch home and a locale."""
    (home / "tmp").mkdir(exist_ok=True)
    env = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "LANG": "C.UTF-8", "PWD": str(cwd)} | env
    job = {"argv": list(map(str, argv)), "cwd": str(cwd), "env": env}
    done = subprocess.run(
        ["unshare", "-n" if os.geteuid() == 0 else "-rn", sys.executable, "-P", __file__],
        input=json.dumps(job | {"turns": list(turns), "stdin": stdin}),
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return Result(**json.loads(done.stdout))


def _responses(turn, number):
    if isinstance(turn, str):
        item = {"type": "message", "role": "assistant", "id": f"msg_{number}"}
        item["content"] = [{"type": "output_text", "text": turn}]
    elif "type" in turn:  # an item as it stands
        item = {"call_id": f"call_{number}", **turn}
    else:
        item = {"type": "function_call", "call_id": f"call_{number}", **turn}
        item["arguments"] = json.dumps(turn["arguments"])
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": {"id": f"r{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"r{number}", "usage": usage}},
    ]


def _chat(turn, number):
    delta, finish = {"role": "assistant", "content": turn}, "stop"
    if not isinstance(turn, str):
        function = {"name": turn["name"], "arguments": json.dumps(turn["arguments"])}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta, finish = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    head = {"id": f"c{number}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [
        head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]


def _gemini(turn, number):
    part = {"text": turn}
    if not isinstance(turn, str):
        part = {"functionCall": {"name": turn["name"], "args": turn["arguments"]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"totalTokenCount": 2}}]


def _reply(path, body, turn, number):
    """Its content type and text."""
    speak = _gemini
    if "/responses" in path:
        speak = _responses
    elif "/chat/" in path:
        speak = _chat
    events = speak(turn, number)
    if body.get("stream") or "alt=sse" in path:
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return "text/event-stream", stream + ("data: [DONE]\n\n" if speak is _chat else "")
    if speak is _chat:
        events[-1]["choices"][0]["message"] = events[0]["choices"][0]["delta"]
    return "application/json", json.dumps(events[-1])


def _serve(turns, requests):
    class Mock(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            turn = "ok"
            if body.get("tools"):
                requests.append(body)
                turn = next(turns, "ok")
            kind, text = _reply(self.path, body, turn, len(requests))
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self):
            self.send_error(404)

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", PORT), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def _inside_namespace(job):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    requests = []
    _serve(iter(job["turns"]), requests)
    folder = Path(job["env"]["TMPDIR"])
    with (
        tempfile.TemporaryFile("w+", dir=folder) as out,
        tempfile.TemporaryFile("w+", dir=folder) as err,
    ):
        client = subprocess.Popen(
            job["argv"], cwd=job["cwd"], env=job["env"], text=True,
            stdin=subprocess.PIPE, stdout=out, stderr=err, start_new_session=True,
        )  # fmt: skip
        try:
            client.communicate(job["stdin"], _SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(client.pid, signal.SIGKILL)
            client.wait()
        out.seek(0)
        err.seek(0)
        return Result(client.returncode, out.read(), err.read(), requests)


if __name__ == "__main__":
    json.dump(_inside_namespace(json.load(sys.stdin))._asdict(), sys.stdout)
