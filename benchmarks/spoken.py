"""How many lasting statements the prompt hook notices: `python -m benchmarks.spoken FILE`.

FILE has one JSON object a line, with `prompt`, `kind` and `durable`. The cue phrases were written
with its odd lines in sight, so the even lines are the fair test.
"""

import json
import sys
from pathlib import Path

from pm_memory.capture.spoken import lasting_statements

GROUPS = {
    "Lasting, with a cue word": lambda row: row["kind"] == "explicit",
    "Lasting, with or without one": lambda row: row["kind"] in ("explicit", "implicit"),
    "A random sample of the rest": lambda row: row["kind"] == "random",
    "Not lasting, with a cue word": lambda row: row["kind"] == "hard",
    "Invented, lasting": lambda row: row["kind"] == "invented" and row["durable"],
    "Invented, not lasting": lambda row: row["kind"] == "invented" and not row["durable"],
}


def noticed(rows: list[dict]) -> str:
    return f"{sum(bool(lasting_statements(row['prompt'])) for row in rows)} of {len(rows)}"


def report(path: Path) -> str:
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    lines = ["| Prompts | Noticed, unseen half | Noticed, half used to write the cues |"]
    lines.append("|---|---|---|")
    for name, belongs in GROUPS.items():
        unseen, seen = (list(filter(belongs, half)) for half in (rows[1::2], rows[0::2]))
        lines.append(f"| {name} | {noticed(unseen)} | {noticed(seen)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(report(Path(sys.argv[1])))
