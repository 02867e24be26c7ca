"""A real full disk and a real read-only mount: a small tmpfs in a mount namespace of its own."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from pm_memory.server.service import Service
from tests.support import ROOT, make_repo, pm, pm_json, refused, write

pytestmark = pytest.mark.slow

_MOUNT = ["mount", "-t", "tmpfs", "-o", "size=4m", "none"]


# The kernel will not make a mount read-only under a file that is open for writing.
@pytest.mark.parametrize("fault, server", [("full", "running"), ("full", ""), ("read-only", "")])
def test_reads_go_on_writes_are_refused_and_nothing_is_lost(tmp_path, fault, server):
    try:
        subprocess.run(["unshare", "-rm", *_MOUNT, tmp_path], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this user cannot mount a tmpfs in a namespace of their own")
    command = ["unshare", "-rm", sys.executable, "-m", __name__, tmp_path, fault, server]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "survived\n", done.stderr


def _strike(disk, fault, on):
    if fault == "read-only":
        subprocess.run(["mount", "-o", f"remount,{'ro' if on else 'rw'}", disk], check=True)
    elif on:
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(5_000_000))
    else:
        (disk / "filler").unlink()


def _scenario(disk, fault, server):
    subprocess.run([*_MOUNT, disk], check=True)
    repo = make_repo(disk / "repo")
    write(repo, {"README.md": "# Refunds\nSee the ledger.\n"})
    pm("add", "decision", "Refunds are ledger entries", "Never edit a row.", cwd=repo)
    service = Service(repo)

    def found():
        reply, _ = service.call("search_memory", {"query": "ledger"}, None)
        return {result["title"] for result in reply.data["results"]}

    def save(title):
        service.call("save_decision", {"title": title, "summary": "ledger " * 2000}, None)

    if server == "running":
        found()
    _strike(disk, fault, True)
    with refused("IO_ERROR"):
        save("Refused by the server")
    assert pm("add", "fact", "Refused too", cwd=repo, status=1).stderr.startswith("IO_ERROR")
    assert found() == {"Refunds are ledger entries"}
    assert len(pm("export", cwd=repo).stdout.splitlines()) == 1
    payload = json.dumps({"session_id": "s", "source": "startup"})
    assert "Never edit a row" in pm("hook", "session-start", cwd=repo, stdin=payload).stdout
    _strike(disk, fault, False)
    save("Saved afterwards")
    service.close()
    titles = {result["title"] for result in pm_json("list", "--all", cwd=repo)["results"]}
    assert titles == {"Refunds are ledger entries", "Saved afterwards"}
    assert b"Refused" not in (repo / ".git/pm/log.jsonl").read_bytes()
    print("survived")


if __name__ == "__main__":
    _scenario(Path(sys.argv[1]), *sys.argv[2:])
