"""What a sync costs: ten new operations in a small and a large log, and a new clone's first."""

import json
import random
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from benchmarks.freshness import NOUNS, VERBS
from benchmarks.measure import Setup, compared, cost, table
from benchmarks.servers import PM, empty, git, run
from pm_memory.memories.draft import Draft
from pm_memory.memories.save import save
from pm_memory.model import PROJECT_SCOPE, identity
from pm_memory.store.log import VERSION, Op, dumps
from pm_memory.store.workspace import Workspace
from pm_memory.sync.exchange import sync
from pm_memory.sync.remotes import locate
from pm_memory.sync.segments import Segment

NEW = 10
_SIZES, _NODES, _ROUNDS = (100_000, 1000), 50, 12
WORDS = [*NOUNS, *VERBS]


def report(setup: Setup) -> str:
    rows = []
    with ExitStack() as stack:
        teams = [Team(stack, empty(setup.work / f"team-{size}"), size) for size in _SIZES]
        for remote in ("git", "folder"):
            for team in teams:
                team.catch_up(remote)
            for way, how in (("`pm sync`", _command), ("in process", _call)):
                # The sizes take turns, so that a busy moment costs both alike. Round 0 warms up.
                rounds = [[team.round(remote, how) for team in teams] for _ in range(_ROUNDS)]
                large, small = ([sum(each[n]) for each in rounds[1:]] for n in (0, 1))
                rows.append(compared(f"{remote}, {way}", large, small))
    header = ["Send, then receive", *(f"{size:,} operations" for size in _SIZES), "Ratio"]
    return table(header, rows)


def long_history(setup: Setup) -> str:
    """In process, since the start of Python would hide the growth."""
    shares = {
        size: _share(setup.work / f"revisions-{size}", _history(size, NEW, per_memory=size))
        for size in (2000, 200)
    }
    times: dict[int, list[float]] = {size: [] for size in shares}
    for _ in range(_ROUNDS):
        for size, share in shares.items():
            with Workspace.open(_new_clone(setup.work / "clone"), source="cli") as ws:
                assert ws.store
                started = time.perf_counter()
                assert sync(ws, str(share)).received == size
                times[size].append(time.perf_counter() - started)
    row = compared("A new clone's sync", times[2000][1:], times[200][1:])
    return table(["One memory", "2,000 revisions", "200 revisions", "Ratio"], [row])


def first_sync(setup: Setup) -> str:
    size = _SIZES[0]
    share = _share(setup.work / "first-sync", _history(size, NEW))
    clone = _new_clone(setup.work / "clone")
    with cost() as spent:
        report = json.loads(run(PM, "sync", share, "--json", cwd=clone))
    assert report["received"] == size
    rows = [["Time", f"{spent.seconds:.0f} s"], ["Processor time", f"{spent.cpu_seconds:.0f} s"]]
    return table([f"{size:,} operations", "pm"], rows)


def _share(folder: Path, history: Iterable[Segment]) -> Path:
    empty(folder)
    for segment in history:
        (folder / segment.name).write_bytes(segment.data)
    return folder


def _new_clone(folder: Path) -> Path:
    git(empty(folder), "init", "-q")
    (folder / ".memory").mkdir()
    return folder


def _history(size: int, per_segment: int, per_memory: int = 5) -> Iterator[Segment]:
    """Nodes take turns to sync. One operation in `per_memory` makes a memory; the rest edit."""
    rng = random.Random(size)
    latest: list[tuple[str, str, str]] = []  # each memory's id, title and last operation
    lines: list[str] = []
    for number in range(size):
        node, op_id = f"node{number // per_segment % _NODES}", rng.randbytes(12).hex()
        is_new = number % per_memory == 0
        if is_new:
            latest.append((f"m{number:09}", " ".join([*rng.sample(WORDS, 3), str(number)]), ""))
        place = -1 if is_new else rng.randrange(len(latest))
        id, title, parent = latest[place]
        latest[place] = id, title, op_id
        summary = " ".join(rng.choices(WORDS, k=16)).capitalize() + "."
        content = {"type": "decision", "title": title, "summary": summary}
        content["scopes"] = [PROJECT_SCOPE]
        payload = {
            "action": "create" if is_new else "edit",
            "at": "2026-01-05T10:00:00.000Z",
            "key": identity(content, "team"),
            "content": content,
            "source": {"kind": "agent", "branch": "main"},
            **({"status": "current"} if is_new else {}),
        }
        envelope = (node, node, (1_767_607_200_000 + number, 0), () if is_new else (parent,), (id,))
        op = Op(op_id, VERSION, "memory", *envelope, "team", payload, {})
        lines.append(dumps(op.as_json()))
        if len(lines) == per_segment or number == size - 1:
            yield Segment.of(lines)
            lines = []


class Team:
    """A sender and a receiver that hold the whole history, as do a folder and a git remote."""

    def __init__(self, stack: ExitStack, folder: Path, size: int, per_segment: int = NEW):
        history = list(_history(size, per_segment))
        self._addresses = {"folder": str(folder / "share"), "git": str(folder / "origin.git")}
        self._numbers = count()
        _share(folder / "share", history)
        git(folder, "init", "-q", "--bare", "origin.git")
        with Workspace.open(_new_clone(folder / "sender"), source="cli") as ws:
            assert sync(ws, self._addresses["folder"]).received == size
            remote, _ = locate(ws, self._addresses["git"])
            remote.names()
            remote.publish(history, (), erase=False)
            assert sync(ws, self._addresses["git"]).sent == 0
        shutil.copytree(folder / "sender", folder / "receiver")
        self._sender, self._receiver = (
            stack.enter_context(Workspace.open(folder / name, source="cli"))
            for name in ("sender", "receiver")
        )

    def catch_up(self, remote: str) -> None:
        for ws in (self._sender, self._receiver):
            sync(ws, self._addresses[remote])

    def round(self, remote: str, how: Callable) -> list[float]:
        for _ in range(NEW):
            title = f"New choice {next(self._numbers)}"
            save(self._sender, Draft({"type": "decision", "title": title, "summary": f"{title}."}))
        seconds = []
        for ws, expected in ((self._sender, (NEW, 0)), (self._receiver, (0, NEW))):
            started = time.perf_counter()
            report = how(ws, self._addresses[remote])
            seconds.append(time.perf_counter() - started)
            assert (report["sent"], report["received"]) == expected, report
        return seconds


def _call(ws: Workspace, address: str) -> dict:
    return sync(ws, address).as_json()


def _command(ws: Workspace, address: str) -> dict:
    return json.loads(run(PM, "sync", address, "--json", cwd=ws.project.root))
