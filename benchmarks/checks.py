"""What checks would have refused in a real history, and what a thousand of them cost a hook.

`python -m benchmarks.checks CLONE` takes a clone of pydantic/pydantic-ai, and lists each refusal.
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import servers
from benchmarks.hooks import cpu_seconds
from benchmarks.measure import Setup, table
from pm_memory.checks.repository import Change
from pm_memory.git import commits
from pm_memory.memories.draft import Draft
from pm_memory.memories.save import save
from pm_memory.store.workspace import Workspace

_RULES = Path(__file__).parent / "data/checks/pydantic-ai.jsonl"
_COMMITS, _CHECKS, _RUNS = 200, 1000, 30
_CALLS = {
    "Before an edit": ("Edit", {"file_path": "a.py", "old_string": "1", "new_string": "load(2)"}),
    "Before a command with a checked word": ("Bash", {"command": "echo forbidden7 && make test"}),
}


def _with_rules(repo: Path, rules: list[dict]) -> Workspace:
    (repo / ".memory").mkdir(exist_ok=True)
    ws = Workspace.open(repo)
    save(ws, *(Draft({"type": "constraint", "summary": rule["title"], **rule}) for rule in rules))
    return ws


def cost(setup: Setup) -> str:
    """Two stores have the same rules. One rule has a check in the first, and all in the second."""
    repos = {}
    for count in (1, _CHECKS):
        repos[count] = repo = Path(tempfile.mkdtemp(dir=setup.work))
        servers.git(repo, "init", "-q")
        (repo / "a.py").write_text("x = 1\n" + "".join(f"y{n} = f()\n" for n in range(500)))
        rules = [{"title": f"Rule {n}", "files": [f"part{n}/**"][: n % 2]} for n in range(_CHECKS)]
        for n, rule in enumerate(rules[:count]):
            lists = {"forbidText": [f"old{n}(*)"], "forbidCommands": [f"npm forbidden{n + 7}"]}
            rule["check"] = lists | {"alsoChange": [f"docs/{n}.md"][: n % 2]}
        _with_rules(repo, rules).close()
    rows = []
    for name, (tool, given) in _CALLS.items():
        times: dict[int, list[float]] = {count: [] for count in repos}
        for _ in range(_RUNS):
            for count, repo in repos.items():
                payload = {"session_id": "s", "cwd": str(repo), "tool_name": tool}
                stdin = json.dumps(payload | {"tool_input": given})
                seconds = cpu_seconds(servers.PM, "hook", "pre-tool-use", cwd=repo, stdin=stdin)
                times[count].append(seconds)
        one, many = map(statistics.median, times.values())
        rows.append([name, f"{one * 1000:.0f} ms", f"{many * 1000:.0f} ms", f"{many / one:.2f}"])
    return table(["Hook", "1 check", "1,000 checks", "Ratio"], rows)


def list_refusals(source: Path, scratch: Path) -> None:
    servers.git(scratch, "clone", "-q", "--shared", "--no-checkout", str(source), "clone")
    rules = list(map(json.loads, _RULES.read_text("utf-8").splitlines()))
    with _with_rules(scratch / "clone", rules) as ws:
        for commit in commits.log(ws.project, _COMMITS):
            for breach in Change(ws, f"{commit.id}^..{commit.id}").broken():
                place = f"{breach.path}:{breach.line}"
                print(
                    commit.id[:8], commit.subject, breach.rule.title, place, breach.shown, sep="\t"
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PM_HOME"] = f"{folder}/home"
        list_refusals(Path(sys.argv[1]).absolute(), Path(folder))
