"""How often `ask` supports a false claim, and how often a true paraphrase."""

from collections import Counter
from pathlib import Path

from benchmarks.measure import Setup, table
from benchmarks.servers import empty, git
from pm_memory import Memory
from pm_memory.evidence.ask import ask
from pm_memory.store.workspace import Workspace

DATA = Path(__file__).parent / "data" / "claims"


def verdicts(name: str, repo: Path) -> list[tuple[str, str, str]]:
    """Each claim of a set with its label and its verdict, against all of that set's memories."""
    lines = [(line[0], line[2:]) for line in (DATA / f"{name}.txt").read_text("utf-8").splitlines()]
    git(repo, "init", "-q")
    (repo / ".memory").mkdir(exist_ok=True)
    with Memory.open(repo) as memory:
        for title, _, summary in (text.partition(" | ") for mark, text in lines if mark == "="):
            memory.save("fact", summary, title=title)
    with Workspace.open(repo, source="cli") as ws:
        claims = [(mark, text) for mark, text in lines if mark in "+-?"]
        replies = (ask(ws, {"question": text, "claims": [text]}) for _, text in claims)
        verdicts = [reply.data["claims"][0]["verdict"] for reply in replies]
    return [(text, mark, verdict) for (mark, text), verdict in zip(claims, verdicts, strict=True)]


def report(setup: Setup) -> str:
    rows = []
    for name in ("shop", "transport", "firmware", "school"):
        found = verdicts(name, empty(setup.work / "claims"))
        counts = Counter((mark == "+", verdict) for _, mark, verdict in found)
        true = sum(mark == "+" for _, mark, _ in found)
        false = len(found) - true
        rows.append(
            [
                name.capitalize(),
                f"{counts[False, 'supported']} of {false}",
                f"{counts[True, 'supported']} of {true}",
                f"{counts[False, 'contradicted']} of {false}",
                f"{counts[True, 'contradicted']} of {true}",
            ]
        )
    supported = ["False, but supported", "True, and supported"]
    return table(["Claims", *supported, "False, and contradicted", "True, but contradicted"], rows)
