"""Servers, hooks and sync at work on one store at once, with a server killed now and then."""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from benchmarks import corpus
from benchmarks.hooks import hook
from benchmarks.measure import Setup, table
from benchmarks.servers import PM, Pm, empty, git, repository, run

_CALLS_TO_A_LIFE = 20


def report(setup: Setup) -> str:
    return table(["Measure", "Result"], list(soak(setup.work / "soak").items()))


def soak(work: Path, servers: int = 8, seconds: float = 240) -> dict:
    repo, mate = (repository(work / name, []) for name in ("repo", "mate"))
    git(remote := empty(work / "remote.git"), "init", "-q", "--bare")
    saved, done, errors = [], Counter(), Counter()
    end = time.monotonic() + seconds

    def attempt(kind: str, action, *args, **options):
        try:
            result = action(*args, **options)
        except RuntimeError as error:
            errors[f"{kind}: {str(error)[-160:]}"] += 1
            return None
        done[kind] += 1
        return result

    def serve(seed: int) -> None:
        chance = random.Random(seed)
        for life in count(1):
            with Pm(repo) as pm:  # leaving kills it, often while its thread is embedding
                for memory in corpus.memories(_CALLS_TO_A_LIFE, seed * 1000 + life):
                    if reply := attempt("Saves acknowledged", pm.save, memory):
                        saved.append(reply.split()[2].rstrip(".;"))
                    attempt("Searches", pm.search, memory["title"], fast=chance.random() < 0.5)
                    if time.monotonic() > end:
                        return
            done["Servers killed"] += 1

    def use_hooks() -> None:
        for n in count():
            ran = {"tool_name": "Bash", "tool_input": {"command": f"make test-{n % 9}"}}
            attempt("Hooks", hook, repo, "session-start", f"s{n}", source="startup")
            attempt("Hooks", hook, repo, "user-prompt-submit", f"s{n}", prompt="refund ledger")
            attempt("Hooks", hook, repo, "post-tool-use", f"s{n}", **ran)
            if time.monotonic() > end:
                return

    def sync() -> None:
        for folder in (repo, mate):
            attempt("Syncs", run, PM, "sync", remote, cwd=folder)

    with ThreadPoolExecutor(servers + 1) as pool:
        jobs = [pool.submit(use_hooks), *(pool.submit(serve, n + 1) for n in range(servers))]
        while time.monotonic() < end:
            sync()
        for job in jobs:
            job.result()
    sync()
    if (fault := repo / ".git/pm/hook-fault.txt").exists():
        errors[f"Hooks: {fault.read_text()}"] += 1
    return {
        **dict(sorted(done.items())),
        "Saves lost": len(set(saved) - _ids(repo)),
        "Saves that the teammate lacks": len(set(saved) - _ids(mate)),
        "Errors": "; ".join(f"{n} × {error}" for error, n in errors.items()) or "none",
    }


def _ids(repo: Path) -> set[str]:
    return {result["id"] for result in json.loads(run(PM, "list", "--json", cwd=repo))["results"]}
