"""What each hook costs in a large repository, in CPU time beside a bare Python."""

import json
import os
import resource
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks import corpus, servers
from benchmarks.measure import Setup, compared, milliseconds, seconds, table
from benchmarks.servers import PM, run
from tests import claude_harness
from tests.claude_harness import tool

_RUNS = 30
_CONVERSATIONS, _STEPS = 5, 8
_MEMORIES, _FILES = 10_000, 50_000


def hook(repo: Path, event: str, session: str, **payload: object) -> str:
    """What the hook adds to the agent's context."""
    stdin = json.dumps({"session_id": session, "cwd": str(repo), **payload})
    answer = json.loads(run(PM, "hook", event, cwd=repo, stdin=stdin) or "{}")
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def large_repository(folder: Path) -> list[dict]:
    memories = corpus.memories(_MEMORIES)
    if not folder.exists():
        servers.repository(folder, memories)
        for number in range(_FILES):
            file = folder / f"vendor/lib{number % 500}/file{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"VALUE = {number}\n")
        servers.git(folder, "add", "-A")
        servers.git(folder, "-c", "gc.auto=0", "commit", "-qm", "Add many files")
        servers.load(folder, memories)
    return memories


def payloads(repo: Path, memories: list[dict]) -> dict[str, Callable[[int], tuple[str, dict]]]:
    """For each row, a function from the number of a run to its event and payload."""
    prompts = corpus.queries(memories, _RUNS, seed=4)

    def path(number: int) -> str:
        return str(repo / f"src/part{number * 3 % 40}/file{number * 3}.py")

    def edit(number: int) -> dict:
        code = "".join(f"{word}_{number} = load({word!r})\n" for word in prompts[number].split())
        given = {"file_path": path(number), "old_string": code, "new_string": code * 2 + "done()"}
        return {"tool_name": "Edit", "tool_input": given}

    def read(number: int) -> dict:
        return {"tool_name": "Read", "tool_input": {"file_path": path(number)}}

    def shell(command: str, **result: object) -> dict:
        return {"tool_name": "Bash", "tool_input": {"command": command}, **result}

    passed = {"stdout": "3 passed", "stderr": "", "interrupted": False}
    return {
        "Session start": lambda n: ("session-start", {"source": "startup"}),
        "A prompt": lambda n: ("user-prompt-submit", {"prompt": prompts[n]}),
        "After a read": lambda n: ("post-tool-use", read(n)),
        "Before an edit": lambda n: ("pre-tool-use", edit(n)),
        "After an edit": lambda n: ("post-tool-use", edit(n)),
        "After `git status`, with nothing to say": lambda n: (
            "post-tool-use",
            shell("git status", tool_response=passed),
        ),
        "After a known test command": lambda n: (
            "post-tool-use",
            shell("pytest", tool_response=passed),
        ),
        "After a failing command": lambda n: (
            "post-tool-use-failure",
            shell("python report.py", error=f"Exit code 1\nError: {prompts[n]}"),
        ),
        "A subagent's start": lambda n: ("subagent-start", {"agent_id": "helper"}),
        "A stop that saves the summary": lambda n: ("stop", {"last_assistant_message": "Done."}),
        "A stop with nothing new": lambda n: ("stop", {"last_assistant_message": "Yes."}),
    }


def cpu_seconds(*command: object, **options: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*command, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(setup: Setup) -> str:
    """Each run is one conversation, with the hooks in the order of the rows."""
    repo = setup.work / "large-repository"
    hooks = payloads(repo, large_repository(repo))
    times: dict[str, list[float]] = {name: [] for name in hooks}
    bare = []
    for number in range(_RUNS):
        session = {"session_id": f"{os.getpid()}-{number}", "cwd": str(repo)}
        for name, make in hooks.items():
            event, payload = make(number)
            stdin = json.dumps(session | payload)
            times[name].append(cpu_seconds(PM, "hook", event, cwd=repo, stdin=stdin))
        bare += [cpu_seconds(sys.executable, "-c", "import json, sqlite3") for _ in range(3)]
    rows = [compared(name, times[name], bare) for name in hooks]
    return table(["Hook", "CPU", "Bare Python", "Ratio"], rows)


def in_claude_code(setup: Setup) -> str:
    """The same scripted conversation with and without pm, in turns, beside a bare Python."""
    memories = corpus.memories(1000)
    repos = [servers.repository(setup.work / name, memories) for name in ("with-pm", "without-pm")]
    servers.load(repos[0], memories)
    run(PM, "init", cwd=repos[0])
    run(PM, "index", cwd=repos[0])
    files = sorted(file.relative_to(repos[0]) for file in repos[0].glob("src/*/*.py"))
    waits: dict[Path, list[list[float]]] = {repo: [] for repo in repos}
    bare = []
    for number in range(_CONVERSATIONS):
        for repo in repos:
            waits[repo] += _waits(setup, repo, files[number * _STEPS : (number + 1) * _STEPS])
            bare += [seconds(run, sys.executable, "-c", "import json, sqlite3") for _ in range(5)]
    ours, theirs = (np.median(waits[repo], axis=0) for repo in repos)
    rows = {name: (ours[n], theirs[n]) for n, name in enumerate(("A read", "A search", "An edit"))}
    rows["Their mean"] = (ours.mean(), theirs.mean())
    return table(
        ["Tool call", "With pm", "Without", f"Added, in bare starts of {milliseconds(bare)}"],
        [
            [name, milliseconds([a]), milliseconds([b]), f"{(a - b) / np.median(bare):.1f}"]
            for name, (a, b) in rows.items()
        ],
    )


def _waits(setup: Setup, repo: Path, files: list[Path]) -> list[list[float]]:
    """For each file, the seconds that the client takes over a read, a search and an edit."""
    turns = []
    for file in files:
        change = {"old_string": f"# {file}", "new_string": "def retry(order):\n    return order"}
        turns += [
            tool("Read", file_path=str(repo / file)),
            tool("Bash", command=f"grep -rn retry {file.parent}/.."),
            tool("Edit", file_path=str(repo / file), **change),
        ]
    home = setup.work / "claude-home"
    claude_harness.trust(home, repo)
    args = ["--allowedTools", "Read,Edit,Bash"]
    done = claude_harness.run(repo, [*turns, "Done."], home=home, args=args)
    assert not any(result.get("is_error") for result in done.tool_results), done.tool_results
    times = [request["t"] for request in done.requests if request["body"] in done.main]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    return [gaps[start : start + 3] for start in range(0, len(turns), 3)]
