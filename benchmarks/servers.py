"""pm and its peers behind the same two verbs, each with a scratch HOME and no telemetry."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks import corpus
from benchmarks.stdio import Session

PM = Path(sys.executable).parent / "pm"
SERVER_MEMORY = "@modelcontextprotocol/server-memory@2026.8.31"
MEMORY_SERVICE = "mcp-memory-service[sqlite]==12.4.0"


def run(*command, cwd: Path | None = None, stdin: str = "", env: dict | None = None) -> str:
    words = [str(word) for word in command]
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(
        words, cwd=cwd, env=environment, input=stdin, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise RuntimeError(f"{words} failed: {done.stdout}{done.stderr}")
    return done.stdout


def git(repo: Path, *args: str) -> str:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.test"]
    return run("git", *identity, *args, cwd=repo)


def empty(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def repository(folder: Path, memories: list[dict]) -> Path:
    """A git repository that has every file that the memories name, and no memories yet."""
    git(empty(folder), "init", "-q")
    for name in {file for memory in memories for file in memory.get("files", ())}:
        path = folder / re.sub(r"[*]+", "any", name)
        if not any(parent.is_file() for parent in path.parents) and not path.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"# {name}\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    (folder / ".memory").mkdir()
    return folder


def load(repo: Path, memories: list[dict]) -> Path:
    rows = [{k: v for k, v in memory.items() if k != "key"} for memory in memories]
    run(PM, "import", corpus.write(repo.with_suffix(".jsonl"), rows), cwd=repo)
    return repo


class Pm(Session):
    name = "pm"

    def __init__(self, repo: Path, profile: str = "core") -> None:
        super().__init__([PM, "serve", "--profile", profile], repo, dict(os.environ))

    def search(self, query: str, **options) -> str:
        return self.call("search_memory", query=query, **options)

    def results(self, query: str, **options) -> list[dict]:
        return json.loads(self.search(query, format="json", **options))["results"]

    def save(self, memory: dict) -> str:
        return self.call("save_decision", title=memory["title"], summary=memory["summary"])


class ServerMemory(Session):
    name = "server-memory"

    def __init__(self, peers: Path, folder: Path, memories: list[dict]) -> None:
        script = peers / "npm/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
        if not script.exists():
            run("npm", "install", "--silent", "--prefix", peers / "npm", SERVER_MEMORY)
        rows = [{"type": "entity", **self._entity(memory)} for memory in memories]
        path = corpus.write(empty(folder) / "memory.jsonl", rows)
        super().__init__(["node", script], folder, _scrubbed(folder, MEMORY_FILE_PATH=str(path)))

    def search(self, query: str) -> str:
        return self.call("search_nodes", query=query)

    def keys(self, query: str) -> list[str]:
        return [entity["name"] for entity in json.loads(self.search(query))["entities"]]

    def save(self, memory: dict) -> str:
        return self.call("create_entities", entities=[self._entity(memory)])

    @staticmethod
    def _entity(memory: dict) -> dict:
        name, kind = memory.get("key") or memory["title"], memory.get("type", "decision")
        return {"name": name, "entityType": kind, "observations": [corpus.text_of(memory)]}


class MemoryService(Session):
    name = "mcp-memory-service"

    def __init__(self, peers: Path, folder: Path, memories: list[dict]) -> None:
        settings = {
            "MCP_MEMORY_BASE_DIR": str(empty(folder)),
            "MCP_MEMORY_STORAGE_BACKEND": "sqlite_vec",
            "MCP_MEMORY_USE_ONNX": "1",
            "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "0",
            "MCP_MEMORY_OFFLINE": "1",
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "MCP_MDNS_ENABLED": "false",
            "MCP_HTTP_ENABLED": "false",
            "MCP_SEMANTIC_DEDUP_ENABLED": "false",  # or it refuses some of the memories
        }
        command = [self._install(peers), "server"]
        super().__init__(command, folder, _scrubbed(peers / "home", **settings))
        self._keys = {}
        for memory in memories:
            self._keys[_hashes(self.save(memory))[0]] = memory.get("key")

    def search(self, query: str) -> str:
        return self.call("memory_search", query=query, limit=8)

    def keys(self, query: str) -> list[str]:
        return [self._keys[found] for found in _hashes(self.search(query))]

    def save(self, memory: dict) -> str:
        return self.call("memory_store", content=corpus.text_of(memory))

    @staticmethod
    def _install(peers: Path) -> Path:
        if not (command := peers / "venv/bin/memory").exists():
            run(_python_with_extensions(), "-m", "venv", peers / "venv")
            run(peers / "venv/bin/pip", "install", "-q", MEMORY_SERVICE, "tokenizers<1")
        # It wants the full-precision MiniLM, from a bucket. The hub has the same model.
        model = peers / "home/.cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx"
        if not (model / "model.onnx").exists():
            model.mkdir(parents=True, exist_ok=True)
            for name in ("tokenizer.json", "onnx/model.onnx"):
                found = hf_hub_download("Xenova/all-MiniLM-L6-v2", name, cache_dir=peers / "hub")
                shutil.copy(found, model / Path(name).name)
        return command


def _python_with_extensions() -> str:
    """sqlite-vec needs a Python whose SQLite loads extensions, which pyenv's does not."""
    check = "import sqlite3; sqlite3.Connection.enable_load_extension"
    for python in filter(os.path.exists, (sys.executable, "/usr/bin/python3")):
        if not subprocess.run([python, "-c", check], capture_output=True).returncode:
            return python
    raise RuntimeError("mcp-memory-service needs a Python that can load SQLite extensions")


def _hashes(text: str) -> list[str]:
    return re.findall(r"(?i)hash: ([0-9a-f]{64})", text)


def _scrubbed(home: Path, **settings: str) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(home), "DO_NOT_TRACK": "1", **settings}
