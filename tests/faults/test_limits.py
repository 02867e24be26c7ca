"""Input at and far past each limit, in a process whose memory is capped."""

import json
import resource
import subprocess

import pytest

from tests.support import PM, pm_json

pytestmark = pytest.mark.slow

_CAP = 600_000_000  # bytes of data: NumPy's and SQLite's own needs, and little more
_HUGE = "word " * 4_000_000


def capped(*args, stdin=""):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (_CAP, _CAP))

    command = [PM, *map(str, args)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, preexec_fn=cap)


def test_the_server_refuses_what_is_too_large_cuts_a_query_and_goes_on(repo):
    calls = [
        ("save_decision", {"title": "t" * 300, "summary": "s " * 8192}),
        ("save_decision", {"title": "t" * 301, "summary": "s"}),
        ("save_decision", {"title": "Huge", "summary": _HUGE}),
        ("save_decision", {"title": "Many", "summary": "s", "appliesToFiles": ["a"] * 1_000_000}),
        ("get_memory", {"ids": [str(n) for n in range(100_000)]}),
        ("search_memory", {"query": _HUGE}),
        ("get_project_context", {"task": _HUGE}),
    ]
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    requests = [("initialize", {**hello, "clientInfo": {"name": "test", "version": "1"}})]
    requests += [("tools/call", {"name": name, "arguments": given}) for name, given in calls]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PM, "serve"], **pipes) as server:
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (_CAP, _CAP))
        results = []
        for id, (method, params) in enumerate(requests):
            message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            results.append(json.loads(server.stdout.readline())["result"])
    codes = [r["content"][0]["text"][:9] if r.get("isError") else "ok" for r in results[1:]]
    assert codes == ["ok", *["TOO_LARGE"] * 4, "ok", "ok"]
    assert len(pm_json("list")["results"]) == 1


def test_a_file_past_the_import_limit_is_refused_unread(repo, tmp_path):
    with (path := tmp_path / "huge.jsonl").open("wb") as file:
        file.truncate(2_000_000_000)
    assert capped("import", path).stderr.startswith("TOO_LARGE")


def test_a_file_near_the_import_limit_names_its_bad_lines_and_keeps_the_rest(repo, tmp_path):
    with (path := tmp_path / "large.jsonl").open("w") as file:
        file.writelines([json.dumps({"type": "fact", "summary": _HUGE[:9_900_000]}) + "\n"] * 20)
        file.write('{"type": "fact", "summary": "The last line is sound."}\n')
    done = capped("import", path)
    assert "TOO_LARGE" in done.stdout + done.stderr and "Traceback" not in done.stderr
    assert [r["summary"] for r in pm_json("list")["results"]] == ["The last line is sound."]


@pytest.mark.parametrize("event", ["user-prompt-submit", "post-tool-use", "stop"])
def test_a_huge_hook_payload_is_no_fault(repo, event):
    payload = {"session_id": "s", "prompt": _HUGE, "last_assistant_message": _HUGE}
    payload |= {"tool_name": "Bash", "tool_input": {"command": f"pytest {_HUGE}"}}
    done = capped("hook", event, stdin=json.dumps(payload))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not (repo / ".git/pm/hook-fault.txt").exists() and pm_json("list")["results"] == []
