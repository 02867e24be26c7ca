"""Does the needed memory reach the agent? Real commits are replayed through the hooks.

    python -m benchmarks.delivery SET...

A set is a folder with `memories.jsonl` and `tasks.jsonl`. See docs/benchmarks.md.
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.measure import table
from pm_memory.base import faults
from pm_memory.base.project import find_project
from pm_memory.hooks.run import respond
from pm_memory.memories.render import tokens

SHOP = Path(__file__).parent / "data/shop/memories.jsonl"


RUNS = {"The set's memories": 0, "Among 1,000 more": 1000}  # unrelated memories that are added


class Outcome(NamedTuple):
    task: dict
    whole: set[str]  # the keys of memories whose summary arrived
    named: set[str]  # whose title did, at least
    early: set[str]  # before the first edit
    said: dict[str, str]  # what the agent was given, in each phase


def read_rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def padding(count: int) -> list[dict]:
    """Memories about other parts of a large repository."""
    chance = random.Random(1)
    types = ("decision", "constraint", "fact", "bug_note")
    prose = [memory for memory in read_rows(SHOP) if memory["type"] in types]
    rows = []
    for number in range(count):
        titled, other = chance.choice(prose), chance.choice(prose)
        rows.append(
            {
                "key": f"pad{number}",
                "type": titled["type"],
                "title": f"Part {number}: {titled['title']}",
                "summary": f"In part {number}: {other['summary']}",
                "when": prose[number % len(prose)]["title"],
                "files": [f"parts/p{number % 40}/m{number % 7}.py"],
            }
        )
    return rows


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text).lower()


class Project:
    """A scratch repository that holds a set's memories."""

    def __init__(self, root: Path, memories: list[dict]) -> None:
        self.root, self.memories = root, memories
        for name in {name for memory in memories for name in memory.get("files", ())}:
            self._write(
                name.replace("**/", "").replace("**", "stub.txt").replace("*", "stub"), "\n"
            )
        rows = [{k: v for k, v in memory.items() if k != "key"} for memory in memories]
        records = root.with_suffix(".jsonl")
        records.write_text("".join(json.dumps(row) + "\n" for row in rows))
        (root / ".memory").mkdir()
        self._run("git", "init", "-q")
        self._commit()
        self._run("pm", "import", str(records))
        self._commit()

    def replay(self, session: str, task: dict) -> Outcome:
        """Prompt, read some files, edit others."""
        edits = task.get("edits", [])
        reads = task.get("reads", []) + [{"path": e["path"], "text": e["old"]} for e in edits]
        for read in reads:
            self._write(read["path"], read["text"])
        self._commit()
        said = {"start": self._hook(session, "session-start")}
        said["prompt"] = self._hook(session, "user-prompt-submit", prompt=task["prompt"])
        said["reads"] = "".join(self._read(session, read["path"]) for read in reads)
        said["edits"] = "".join(self._edit(session, edit) for edit in edits)
        self._run("git", "reset", "-q", "--hard", "HEAD~1")
        before, text = said["start"] + said["prompt"] + said["reads"], "".join(said.values())
        return Outcome(task, self._whole(text), self._named(text), self._named(before), said)

    def _read(self, session: str, path: str) -> str:
        given = {"file_path": str(self.root / path)}
        return self._hook(session, "post-tool-use", tool_name="Read", tool_input=given)

    def _edit(self, session: str, edit: dict) -> str:
        file = str(self.root / edit["path"])
        given = {"file_path": file, "old_string": edit["old"], "new_string": edit["new"]}
        before = self._hook(session, "pre-tool-use", tool_name="Edit", tool_input=given)
        self._write(edit["path"], edit["new"])
        return before + self._hook(session, "post-tool-use", tool_name="Edit", tool_input=given)

    def _hook(self, session: str, event: str, **fields: object) -> str:
        """What the model would read."""
        reply = respond(event, {"session_id": session, "cwd": str(self.root), **fields})
        fault = faults.last(find_project(self.root))
        if fault:  # a hook that fails is silent, which would pass for a result
            raise RuntimeError(fault)
        given = reply.get("hookSpecificOutput", {})
        return given.get("additionalContext", "") + given.get("permissionDecisionReason", "")

    def _whole(self, text: str) -> set[str]:
        text = _letters(text)
        return {memory["key"] for memory in self.memories if _letters(memory["summary"]) in text}

    def _named(self, text: str) -> set[str]:
        letters = _letters(text)
        titles = {m["key"]: _letters(m.get("command") or m["title"])[:60] for m in self.memories}
        return self._whole(text) | {key for key, title in titles.items() if title in letters}

    def _write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, "utf-8")

    def _commit(self) -> None:
        self._run("git", "add", "-A")
        self._run("git", "commit", "-qm", "Work", "--allow-empty")

    def _run(self, *command: str) -> None:
        subprocess.run(command, cwd=self.root, check=True, capture_output=True)


def replay(folder: Path, more: int) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as scratch:
        memories = read_rows(folder / "memories.jsonl") + padding(more)
        project = Project(Path(scratch).resolve() / "repo", memories)
        tasks = read_rows(folder / "tasks.jsonl")
        return [project.replay(f"task-{n}", task) for n, task in enumerate(tasks)]


def figures(outcomes: list[Outcome]) -> dict[str, str]:
    def share(values: list[bool]) -> str:
        return f"{fmean(values):.2f}" if values else "none"

    def cost(some: list[Outcome]) -> str:
        return f"{fmean(tokens(''.join(outcome.said.values())) for outcome in some):,.0f}"

    needing = [outcome for outcome in outcomes if outcome.task["needed"]]
    chat = [outcome for outcome in outcomes if outcome.task["kind"] in ("followup", "general")]
    return {
        "Named": share([not o.named.isdisjoint(o.task["needed"]) for o in needing]),
        "Early": share([not o.early.isdisjoint(o.task["needed"]) for o in needing]),
        "Whole": share([not o.whole.isdisjoint(o.task["needed"]) for o in needing]),
        "Tokens": cost(needing),
        "Quiet": share([not outcome.said["prompt"] for outcome in chat]),
    }


def use_scratch_home(home: Path) -> None:
    (home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.test\n")
    os.environ.update(HOME=str(home), PM_HOME=str(home / "pm"), PM_EMBEDDINGS="0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    folders = parser.parse_args().sets
    with tempfile.TemporaryDirectory() as home:
        use_scratch_home(Path(home))
        results = {
            name: figures([outcome for folder in folders for outcome in replay(folder, more)])
            for name, more in RUNS.items()
        }
    header = ["Run", *next(iter(results.values()))]
    print(table(header, [[name, *found.values()] for name, found in results.items()]))


if __name__ == "__main__":
    main()
