"""How soon documents can be searched, and what it costs to keep their index current."""

import random
import statistics
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path

from benchmarks import servers
from benchmarks.measure import Setup, seconds, table
from benchmarks.servers import PM, run
from pm_memory.documents import index
from pm_memory.ranking import loader
from pm_memory.search import indexing
from pm_memory.store.workspace import Workspace

DOCUMENTS = 2000
_HEADINGS = ("Context", "Decision", "Consequences", "Steps", "Rollback", "Limits", "Monitoring")
_VOCABULARY = 6000


def report(setup: Setup) -> str:
    sections, rows = _indexing(repository(setup.work / "indexed"))
    size = f"{DOCUMENTS:,} documents, {sections:,} sections"
    return table([size, "Time", "Beside", "Ratio"], rows)


def pages(root: Path) -> list[str]:
    return [path.read_text("utf-8") for path in sorted(root.glob("docs/*/*.md"))]


def repository(root: Path) -> Path:
    """Pages of an introduction and two sections, in real words with a natural spread."""
    from pydoc_data.topics import topics

    found = (word.lower() for text in topics.values() for word in text.split() if word.isalpha())
    tally = Counter(found)
    words = [word for word, _ in tally.most_common(_VOCABULARY)]
    weights, chance = list(accumulate(tally[word] for word in words)), random.Random(4)

    def prose(sentences: int) -> str:
        drawn = (chance.choices(words, cum_weights=weights, k=14) for _ in range(sentences))
        return "\n".join(" ".join(sentence).capitalize() + "." for sentence in drawn)

    servers.repository(root, [])
    for n in range(DOCUMENTS):
        parts = [f"# Service {n} {chance.choice(words)}", prose(3)]
        parts += [f"See [the last page](../area{(n - 1) % 40}/page{n - 1}.md)."] * (n % 3 == 1)
        for heading in chance.sample(_HEADINGS, 2):
            parts += [f"## {heading}", prose(4), prose(4)]
        parts += [f"```sh\n# restart it\nmake restart SERVICE=svc{n}\n```"] * (n % 4 == 0)
        matter = f"---\nstatus: accepted\ntags: [area{n % 40}]\n---\n" * (n % 5 == 0)
        path = root / "docs" / f"area{n % 40}" / f"page{n}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(matter + "\n\n".join(parts) + "\n", "utf-8")
    return root


def _indexing(root: Path) -> tuple[int, list[list[str]]]:
    reported: dict[str, float] = {}

    def progress(label: str, done: int, total: int) -> None:
        reported[label] = time.perf_counter()

    with Workspace.open(root, source="cli") as ws:
        assert loader.load(ws).embedder
        started = time.perf_counter()
        sections = indexing.update_all(ws, progress)["embedded"]
        first = time.perf_counter() - started
        assert index.status(ws)["documentSections"] == sections
    keywords = reported["Reading documents"] - started
    unchanged = statistics.median(seconds(_unchanged, root) for _ in range(5))
    command = statistics.median(seconds(lambda: run(PM, "index", cwd=root)) for _ in range(3))

    def row(name: str, part: float, whole: float) -> list[str]:
        ratio = part / whole
        return [name, f"{part:.2f} s", f"{whole:.0f} s", f"{ratio:.3f}"]

    return sections, [
        row("Keyword search is ready, beside embedding", keywords, first - keywords),
        row("A run with nothing changed, beside the first", unchanged, first),
        row("The same as a whole `pm index`", command, first),
    ]


def _unchanged(root: Path) -> None:
    with Workspace.open(root, source="cli") as ws:
        assert indexing.update_all(ws)["embedded"] == 0
