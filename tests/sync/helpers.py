"""Clones of one project, and what the tests do with them."""

import hashlib
import json

from pm_memory import operations
from pm_memory.entities.read import read_graph
from pm_memory.memories.draft import Draft
from pm_memory.memories.save import save
from pm_memory.store import memories, oplog
from pm_memory.store.log_writer import ingest
from pm_memory.store.writer import Cleaner, writing
from pm_memory.sync.exchange import sync
from tests.support import listed, pm_json, run_in


def decide(ws, title, summary="Because.", visibility=None, supersedes=()):
    content = {"type": "decision", "title": title, "summary": summary}
    return save(ws, Draft(content, visibility, tuple(supersedes))).record


def call(ws, tool, /, **arguments):
    return operations.call(ws, operations.find(tool), arguments).data


def titles(ws):
    return sorted(record.title for record in listed(ws))


def log_of(ws):
    return [op.as_json() for op in oplog.select(ws.store)]


def deliver(ws, ops):
    with writing(ws, ws.store, Cleaner(bulk=True)) as writer:
        assert ingest(writer, ops).refused == []


def exchange(*workspaces):
    """Give each the others' operations, with no remote in between."""
    everything = [op for ws in workspaces for op in log_of(ws)]
    for ws in workspaces:
        deliver(ws, everything)


def sync_all(remote, *workspaces):
    """Sync in turn until each has what the others had."""
    for ws in (*workspaces, *workspaces[:-1]):
        assert not sync(ws, str(remote)).damaged


def damage_found(ws, *args):
    """By segment, what is wrong with it, from a `pm sync` that must fail for that reason."""
    report = pm_json("sync", *args, cwd=ws.cwd, status=1)
    assert report["damaged"]
    return {each["segment"]: each["error"] for each in report["damaged"]}


def snapshot(ws):
    """All that a reader can see, and what the next write would build on."""
    return {
        "memories": memories.select(ws.store, "ORDER BY m.id"),
        "graph": read_graph(ws),
        "conflicts": run_in(ws, "conflicts")["conflicts"],
        "items": ws.store.execute("SELECT * FROM items ORDER BY id").fetchall(),
        "aliases": ws.store.execute("SELECT * FROM aliases ORDER BY alias").fetchall(),
    }


def write_segment(folder, *lines):
    """A segment as any other program would make one."""
    text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
    folder.mkdir(exist_ok=True)
    path = folder / f"{hashlib.sha256(text.encode()).hexdigest()}.jsonl"
    path.write_bytes(text.encode())
    return path
