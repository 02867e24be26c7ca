"""How often redaction changes the ordinary text of real repositories.

    python -m benchmarks.redaction REPOSITORY... [--show]

Public repositories hold next to no live secrets, so every change counts as a false alarm, example
passwords included.
"""

import argparse
import random
import subprocess
from collections import Counter
from collections.abc import Iterator

from pm_memory.store.writer import Cleaner

_SUFFIXES = {
    "documents": (".md", ".mdc", ".rst", ".adoc"),
    "code and settings": tuple(".tf .yml .yaml .json .toml .py .ts .go .rb .kt .sh .xml".split()),
}
_COMMITS, _FILES, _LINES = 1500, 150, 40


def _git(repository: str, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", repository, *arguments], capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def _memories(repository: str) -> Iterator[tuple[str, dict[str, str]]]:
    """A commit's subject and body as a title and a summary, and files in runs of lines."""
    for message in _git(repository, "log", f"-{_COMMITS}", "-z", "--format=%B").split("\0"):
        subject, _, body = message.strip().partition("\n")
        yield "commit messages", {"title": subject, "summary": body.strip()}
    paths = _git(repository, "ls-tree", "-rz", "--name-only", "HEAD").split("\0")
    random.Random(0).shuffle(paths)
    for kind, suffixes in _SUFFIXES.items():
        for path in [path for path in paths if path.endswith(suffixes)][:_FILES]:
            lines = _git(repository, "show", f"HEAD:{path}").split("\n")[: 10 * _LINES]
            for start in range(0, len(lines), _LINES):
                yield kind, {"summary": "\n".join(lines[start : start + _LINES])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--show", action="store_true", help="print each redacted line")
    options = parser.parse_args()
    read, changed = Counter[str](), Counter[str]()
    for repository in options.repositories:
        for kind, fields in _memories(repository):
            clean = Cleaner(bulk=True)
            lines = "\n".join(clean(fields).values()).split("\n")
            read[kind] += 1
            changed[kind] += bool(clean.kinds)
            if options.show and clean.kinds:
                print(*(line.strip()[:160] for line in lines if "[REDACTED:" in line), sep="\n")
    for kind, count in read.items():
        print(f"{kind}: {changed[kind]} of {count} changed ({changed[kind] / count:.2%})")


if __name__ == "__main__":
    main()
