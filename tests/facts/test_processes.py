"""Races and crashes, with real processes."""

import json
import signal
import subprocess
import sys

import pytest

from tests.facts.helpers import add, operations, recalled, superseding
from tests.support import ROOT, call

pytestmark = pytest.mark.slow


def worker(repo, *fatal):
    command = [sys.executable, "-m", "tests.facts.worker", str(repo), *fatal]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True, bufsize=1)


def send(process, tool, arguments):
    process.stdin.write(json.dumps([tool, arguments]) + "\n")


def race(racers, calls):
    for racer, arguments in zip(racers, calls, strict=True):
        send(racer, "remember", arguments)
    return [json.loads(racer.stdout.readline()) for racer in racers]


def killed(repo, fatal, tool, arguments):
    with worker(repo, *fatal.split()) as process:
        send(process, tool, arguments)
        assert process.communicate()[0] == ""
    assert process.returncode == -signal.SIGKILL


def test_two_processes_superseding_one_fact_give_one_successor_100_times_of_100(ws, repo):
    fact = add(ws, "Postgres round 0")
    with worker(repo) as one, worker(repo) as two:
        for round in range(1, 101):
            calls = [superseding(fact, f"Postgres round {round} side {side}") for side in "ab"]
            replies = race([one, two] if round % 2 else [two, one], calls)
            lost, won = sorted(replies, key=lambda reply: reply["outcome"])
            assert (lost["outcome"], won["outcome"]) == ("MEMORY_SUPERSEDE_CONFLICT", "superseded")
            fact = won["memory"]
            assert recalled(ws, "postgres") == [fact["summary"]]
        same = superseding(fact, "Postgres at last", requestId="shared")
        assert sorted("replayed" in r for r in race([one, two], [same, same])) == [False, True]
    assert operations(ws) == 1 + 2 * 101


@pytest.mark.parametrize(
    ("fatal", "landed"),
    [
        ("store.writer Writer.append", False),  # the successor, before its predecessor is marked
        ("facts.requests Request.record", False),
        ("store.mirror append", True),  # in the log's copy, which the next process takes in
        ("operations call", True),  # committed, and the reply is lost
    ],
)
def test_a_fact_retried_after_kill_9_lands_once(ws, repo, fatal, landed):
    arguments = superseding(add(ws, "Postgres 15"), "Postgres 16", requestId="one")
    ws.close()
    killed(repo, fatal, "remember", arguments)
    status = call(ws, "request_status", requestId="one").data["status"]
    assert status == ("committed" if landed else "not_found")
    assert recalled(ws, "postgres") == ["Postgres 16" if landed else "Postgres 15"]
    reply = call(ws, "remember", **arguments).data
    assert (reply["outcome"], reply.get("replayed", False)) == ("superseded", landed)
    assert (recalled(ws, "postgres"), operations(ws)) == (["Postgres 16"], 3)


@pytest.mark.parametrize(
    ("fatal", "policy"),
    [
        ("facts.notes write_atomic", "refuse"),
        ("facts.notes write_atomic", "create_with_suffix"),
        ("facts.notes capture", "create_with_suffix"),
    ],
)
def test_a_note_retried_after_kill_9_lands_once(ws, repo, fatal, policy):
    arguments = {"title": "Queue", "content": "Text.", "collisionPolicy": policy, "requestId": "1"}
    killed(repo, fatal, "capture", arguments)
    assert call(ws, "capture", **arguments).data["outcome"] == "created"
    assert [path.name for path in (repo / ".memory/notes").iterdir()] == ["queue.md"]
    assert call(ws, "request_status", requestId="1").data["status"] == "committed"
