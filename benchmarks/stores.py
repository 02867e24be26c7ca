"""Stores of a given size, built once a run."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpus, measure, servers
from benchmarks.servers import PM


class Store(NamedTuple):
    repo: Path
    memories: list[dict]
    import_seconds: float
    bytes_on_disk: int


def kept_vectors(work: Path, size: int) -> Path:
    return work / f"vectors-{size}.db"


@cache
def of_size(work: Path, size: int) -> Store:
    memories = corpus.memories(size)
    repo, kept = work / f"store-{size}", kept_vectors(work, size)
    vectors = repo / ".memory/memory.vectors.db"
    servers.repository(repo, memories)
    took = measure.seconds(servers.load, repo, memories)
    if kept.exists():  # embedding is the slow part, and an earlier run in this folder did it
        vectors.write_bytes(kept.read_bytes())
    servers.run(PM, "index", cwd=repo)
    kept.write_bytes(vectors.read_bytes())
    files = [*(repo / ".memory").rglob("*"), *(repo / ".git/pm").rglob("*")]
    return Store(repo, memories, took, sum(path.stat().st_size for path in files))
