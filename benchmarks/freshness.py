"""How often `stale` is right on a generated history of renames, moves and deletions."""

import random
from pathlib import Path

from benchmarks.measure import Setup, table
from benchmarks.servers import empty, git
from pm_memory import Memory
from pm_memory.freshness.check import annotate
from pm_memory.memories import listings
from pm_memory.store.workspace import Workspace

NOUNS = (
    "order invoice refund basket parcel ledger coupon tariff tenant report ticket vendor".split()
)
VERBS = "load price merge settle export verify cancel archive notify rebuild".split()
# What happens to a memory's file, and whether the memory is outdated afterwards.
FATES = {
    "nothing": False,
    "unrelated edit": False,
    "other function removed": False,
    "line endings": False,
    "renamed": False,
    "moved and edited": False,
    "moved twice": False,
    "moved and rewritten": False,
    "deleted": True,
    "function renamed": True,
    "function removed": True,
    "moved, then function removed": True,
    "moved, then deleted": True,
}


def report(setup: Setup) -> str:
    scores = {"Generated": generated(empty(setup.work / "history"))}
    rows = [
        [
            name,
            f"{score['outdated and stale']} of {score['outdated']}",
            f"{score['valid but stale']} of {score['valid']}",
        ]
        for name, score in scores.items()
    ]
    return table(["History", "Outdated, and stale", "Valid, but stale"], rows)


def remember(repo: Path, subjects: list[tuple[str, str]]) -> None:
    (repo / ".memory").mkdir(exist_ok=True)
    with Memory.open(repo) as memory:
        for n, (path, name) in enumerate(subjects):
            memory.save("decision", f"Callers go through {name}.", title=f"Case {n}", files=path)


def score(repo: Path, outdated: dict[int, bool]) -> dict:
    with Workspace.open(repo, source="cli") as ws:
        records = annotate(ws, listings.everything(ws))
    stale = {int(record.title.split()[1]): record.is_stale for record in records}
    return {
        "outdated": sum(outdated.values()),
        "outdated and stale": sum(stale[n] for n, gone in outdated.items() if gone),
        "valid": sum(not gone for gone in outdated.values()),
        "valid but stale": sum(stale[n] for n, gone in outdated.items() if not gone),
    }


def generated(repo: Path, files: int = 260, seed: int = 1) -> dict:
    chance = random.Random(seed)
    git(repo, "init", "-q")
    tree = {
        n: (f"pkg{n % 7}/{chance.choice(NOUNS)}_{n}.py", [_function(chance) for _ in range(4)])
        for n in range(files)
    }
    _commit(repo, tree)
    remember(repo, [(path, _name(functions[0])) for path, functions in tree.values()])
    fates = {n: list(FATES)[n % len(FATES)] for n in tree}
    for stage in (1, 2):
        for share in range(4):  # several commits, each mixing all the kinds of change
            for n in [n for n in tree if n % 4 == share]:
                tree[n] = _suffer(fates[n], stage, *tree[n], chance)
            _commit(repo, tree)
    return score(repo, {n: FATES[fate] for n, fate in fates.items()})


def _function(chance: random.Random) -> str:
    name = f"{chance.choice(VERBS)}_{chance.choice(NOUNS)}_{chance.randrange(10**4)}"
    body = "".join(f"    {chance.choice(NOUNS)} = {chance.randrange(10**6)}\n" for _ in range(5))
    return f"def {name}():\n{body}\n"


def _name(function: str) -> str:
    return function[4 : function.index("(")]


def _suffer(fate: str, stage: int, path: str, functions: list[str], chance: random.Random):
    first, *others = functions or [""]
    if fate == "moved twice" or (stage == 1 and fate.startswith("moved")):
        path = f"stage{stage}/{path.rpartition('/')[2]}"
    if stage == 1:
        return path.replace(".py", "_v2.py") if fate == "renamed" else path, {
            "unrelated edit": [*functions, _function(chance)],
            "moved and edited": [*functions, _function(chance)],
            "moved and rewritten": [first, *(_function(chance) for _ in range(6))],
            "other function removed": functions[:-1],
            "line endings": [text.replace("\n", "\r\n") for text in functions],
        }.get(fate, functions)
    if fate == "function renamed":
        return path, [first.replace("(", "_new(", 1), *others]
    return path, [] if "deleted" in fate else others if FATES[fate] else functions


def _commit(repo: Path, tree: dict) -> None:
    for old in repo.glob("*/*.py"):
        old.unlink()
    for path, functions in tree.values():
        if functions:
            (repo / path).parent.mkdir(exist_ok=True)
            (repo / path).write_bytes("".join(functions).encode())
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Change")
