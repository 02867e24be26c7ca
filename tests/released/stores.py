"""A project that uses everything that pm stores, and all that its users can read back."""

import json
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

from pm_memory.clients.instruction_files import slug
from pm_memory.store.migrations import steps
from tests.support import call, decide, make_repo, opened, pm, pm_json, write

FOLDER = Path(__file__).parent
CURRENT = FOLDER / f"format-{max(steps())}.zip"
_KEPT = (
    "repo/.memory/config.toml",
    "repo/.memory/memory.db",
    "repo/.memory/transcripts.db",
    "repo/.git/pm/log.jsonl",
    "home/global/memory.db",
    "home/global/log.jsonl",
    "export.jsonl",
    "expected.json",
)


def read_back(repo):
    memories = sorted(pm_json("list", "--all", cwd=repo)["results"], key=lambda m: m["id"])
    shown = pm_json("show", *(memory["id"] for memory in memories), "--history", cwd=repo)
    edit = json.dumps(
        {"cwd": str(repo), "tool_name": "Edit", "tool_input": {"file_path": "app.py"}}
    )
    answer = json.loads(pm("hook", "pre-tool-use", cwd=repo, stdin=edit).stdout)
    with opened(repo) as ws:
        return {
            "memories": [{**memory, "freshness": None} for memory in shown["results"]],
            "graph": call(ws, "read_graph").data,
            "conflicts": pm_json("conflicts", cwd=repo)["conflicts"],
            "guard": answer["hookSpecificOutput"]["permissionDecision"],
        }


def read_local(repo):
    """What is kept outside the log."""
    said = pm_json("search", "thumbnail", "--type", "transcript", cwd=repo)["results"]
    return {
        "transcripts": [passage["summary"] for passage in said],
        "request": pm_json("request-status", "first-fact", cwd=repo),
    }


def record(work):
    """Write the archive of the current format. `PM_HOME` is `work/home`."""
    repo, mate = make_repo(work / "repo"), make_repo(work / "mate")
    write(repo, {".memory/config.toml": "[pack]\nmax_tokens = 900\n"})
    with opened(repo) as ws:
        contested = _fill(ws)
        retired = decide(ws, "Retired")
    _converse(repo)
    pm("sync", work / "share", cwd=repo)
    pm("forget", retired, cwd=repo)
    pm("sync", work / "share", cwd=mate)
    pm("edit", contested, "--summary", "Thirty days.", cwd=mate)
    pm("sync", cwd=mate)
    pm("edit", contested, "--summary", "Sixty days.", cwd=repo)
    pm("sync", cwd=repo)
    pm("export", "--global", "--output", work / "export.jsonl", cwd=repo)
    expected = {"log": read_back(repo), "local": read_local(repo)}
    (work / "expected.json").write_text(json.dumps(expected, indent=1))
    _drop_machine_paths(repo)
    paths = [*(work / name for name in _KEPT), *sorted((work / "share").glob("*.jsonl"))]
    assert not [path.name for path in paths if os.fsencode(work.name) in path.read_bytes()]
    with zipfile.ZipFile(CURRENT, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            archive.write(path, path.relative_to(work))


def _fill(ws):
    old = decide(ws, "Celery", "Jobs run on Celery.", reasoning="It is known.", topic="jobs")
    decide(ws, "Dramatiq", "Celery lost tasks.", supersedes=old, appliesToFiles="app.py")
    decide(ws, "Dramatiq", "Celery lost tasks on restart. 任务丢失。", appliesToFiles="app.py")
    rule = {"title": "Cents", "summary": "No floats.", "severity": "high", "appliesTo": "*.py"}
    id = call(ws, "save_constraint", **rule).data["id"]
    pm("edit", id, "--guard", "ask", "--pin", cwd=ws.project.root)
    decide(ws, "Idempotent jobs", "A job may run twice.", when="adding a background task, retries")
    call(ws, "save_preference", title="Brevity", summary="Short replies.", visibility="global")
    call(ws, "save_verified_command", command="make test", purpose="Runs tests")
    call(ws, "save_task_summary", task="Move jobs", summary="Done.", newTodos="Drop the broker")
    for type in ("fact", "bug_note", "failed_attempt", "open_question"):
        note = call(ws, "save_note", type=type, summary=f"A {type} about retries.").data["id"]
    call(ws, "update_memory", id=note, action="resolve")
    pm("forget", decide(ws, "Purged"), "--purge", cwd=ws.project.root)
    fact = {"text": "Staging runs Postgres 16.", "scopes": ["infra"], "decision": "add"}
    call(ws, "remember", **fact, requestId="first-fact")
    parts = [{"name": n, "entityType": "service", "observations": [f"{n} runs"]} for n in "abc"]
    call(ws, "create_entities", entities=parts)
    call(ws, "create_relations", relations=[{"from": "a", "to": "b", "relationType": "calls"}])
    call(ws, "merge_entities", sourceNames=["b"], targetName="c")
    call(ws, "update_entities", updates=[{"name": "a", "newName": "gateway"}])
    return decide(ws, "Retention", "Ninety days.")


def _converse(repo):
    row = {"type": "user", "uuid": "1", "sessionId": "first", "timestamp": "2026-03-04T05:06:07Z"}
    row |= {"cwd": str(repo), "message": {"content": "Why does the thumbnail job race uploads?"}}
    write(Path.home(), {f".claude/projects/{slug(repo)}/first.jsonl": json.dumps(row) + "\n"})
    pm("transcripts", "import", cwd=repo)
    shutil.rmtree(Path.home() / ".claude")


def _drop_machine_paths(repo):
    unnamed = (
        "UPDATE sync_remotes SET identity = 'share'; DELETE FROM meta WHERE name = 'last_sync'"
    )
    for name, script in (("memory", unnamed), ("transcripts", "DELETE FROM files")):
        with closing(sqlite3.connect(repo / f".memory/{name}.db")) as db:
            db.executescript(f"{script}; VACUUM;")
