"""Whole processes: the server's start and the command line."""

import sys

from benchmarks import corpus, stores
from benchmarks.measure import Setup, compared, in_turns, seconds, table
from benchmarks.servers import PM, Pm, run

_RUNS = 40


def processes(setup: Setup) -> str:
    repo, memories, *_ = stores.of_size(setup.work, 10_000)
    queries = corpus.queries(memories, _RUNS, seed=4)

    commands = {
        "`pm --help`": lambda n: run(PM, "--help"),
        "`pm search --fast`": lambda n: run(PM, "search", "--fast", queries[n], cwd=repo),
    }
    bare = {"bare": lambda n: run(sys.executable, "-c", "import json, sqlite3")}
    times = in_turns({**commands, **bare}, range(_RUNS), turn=1)
    rows = [compared(name, times[name], times["bare"]) for name in commands]
    starts, imports = [], []
    for _ in range(_RUNS // 2):
        with Pm(repo) as pm:
            starts.append(pm.start_seconds)
        imports.append(seconds(run, sys.executable, "-c", "import mcp.server.mcpserver"))
    rows.append(compared("Spawn to `tools/list`", starts, imports))
    return table(["Process", "pm", "Baseline", "Ratio"], rows)
