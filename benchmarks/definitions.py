"""How well freshness follows functions through a real repository's history, commit by commit.

The truth comes from another reader than pm's: Python's `ast`, and for other languages a function's
indentation and Pygments' tokens.
"""

import ast
import random
import re
from collections import Counter
from pathlib import Path

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, String

from benchmarks.measure import Setup, table
from benchmarks.servers import empty, git
from pm_memory import Memory
from pm_memory.freshness.check import annotate
from pm_memory.memories.update import update
from pm_memory.store.workspace import Workspace

MEMORIES = 800
HEADERS = {
    ".go": r"func (?:\([^)]*\) )?(\w+)[(\[]",
    ".rs": r"(?:pub\S* )?(?:const |async |unsafe )*fn (\w+)[(<]",
    ".ts": r"(?:export )?(?:(?:async )?function\*? (\w+)[(<]"
    r"|const (\w+)\b.*?= (?:async )?[(<])",
    ".java": r"(?:public|private|protected|static) [\w<>\[\], .?@]*?\w[\w>\]]* ([a-z]\w+)\(",
    ".kt": r"(?:\w+ )*fun (?:<[^>]*> )?(?:[\w<>?]+\.)?(\w+)\(",
    ".rb": r"def (?:self\.)?(\w+)(?![\w?!=.])",
    ".py": "",
}
TESTS = re.compile(r"(?i)test|spec\b|mock|stub|fake|example|fixture|vendor|\.d\.ts$")


def report(setup: Setup) -> str:
    rows = []
    for source, since in setup.histories:
        counts = replay(source, since, empty(setup.work / "history"))
        rows.append([f"`{source.name}`, {counts['commits']} commits", *_rates(counts)])
    header = [
        "Unchanged, but flagged",
        "Changed, and flagged",
        "Removed, and stale",
        "Wrongly stale",
    ]
    return table(["History", *header], rows)


def _rates(counts: Counter) -> list[str]:
    def rate(part: int, whole: int) -> str:
        return f"{part} of {whole}" if whole else "none"

    def flagged(truth: str) -> int:
        return counts[truth, "changed"] + counts[truth, "stale"]

    wrongly_stale = counts["unchanged", "stale"] + counts["changed", "stale"]
    return [
        rate(flagged("unchanged"), counts["unchanged"]),
        rate(flagged("changed"), counts["changed"]),
        rate(counts["removed", "stale"], counts["removed"]),
        rate(wrongly_stale, counts["unchanged"] + counts["changed"]),
    ]


def replay(source: Path, since: str, repo: Path, on_error=None) -> Counter:
    """Save a memory about each function at `since`, then judge it at each commit to its file.

    A memory is confirmed after a change and dropped after a removal, so each counts once.
    """
    git(repo, "clone", "-q", "--shared", "--no-checkout", str(source.absolute()), ".")
    start = git(repo, "rev-parse", since).strip()
    commits = git(repo, "rev-list", "--reverse", "--first-parent", f"{start}..HEAD").split()
    edited_later = set(_changed_files(repo, start, commits[-1]))
    git(repo, "sparse-checkout", "set", "--no-cone", *(f"*{suffix}" for suffix in HEADERS))
    git(repo, "checkout", "-qf", start)
    files = {path: _functions(repo, path) for path in git(repo, "ls-files").splitlines()}
    subjects = _remember(repo, files, edited_later)
    counts = Counter(commits=len(commits))
    for previous, commit in zip([start, *commits], commits, strict=False):
        git(repo, "checkout", "-qf", commit)
        touched = _changed_files(repo, previous, commit)
        files |= {path: _functions(repo, path) for path in touched}
        places = _places(files)
        with Workspace.open(repo, source="cli") as ws:
            for name, (id, path, text) in list(subjects.items()):
                if path not in touched:
                    continue
                found = places.get(name, [])
                del subjects[name]
                if len(found) > 1:
                    continue  # it has a namesake now, so this reader cannot tell which it is
                truth = "removed"
                if found:
                    truth = "unchanged" if found[0][1] == text else "changed"
                    subjects[name] = (id, *found[0])
                freshness = annotate(ws, [ws.require(id)])[0].freshness
                counts.update([truth, (truth, freshness.state)])
                if on_error and freshness.state != _EXPECTED[truth]:
                    on_error(commit, path, name, truth, freshness)
                if truth == "changed":
                    update(ws, id, "edit", {"files": [found[0][0]]})
                    update(ws, id, "confirm")
    return counts


_EXPECTED = {"unchanged": "fresh", "changed": "changed", "removed": "stale"}


def _changed_files(repo: Path, old: str, new: str) -> list[str]:
    return git(repo, "diff", "--name-only", "--no-renames", old, new).splitlines()


def _remember(repo: Path, files: dict, among: set[str]) -> dict[str, tuple[str, str, str]]:
    """Functions with a name of their own, in files that will change, by name."""
    unique = {name: found[0] for name, found in _places(files).items() if len(found) == 1}
    names = sorted(name for name, (path, _) in unique.items() if path in among)
    (repo / ".memory").mkdir(exist_ok=True)
    subjects = {}
    with Memory.open(repo) as memory:
        chosen = random.Random(1).sample(names, min(MEMORIES, len(names)))
        for name in sorted(chosen, key=lambda name: unique[name][0]):
            path, text = unique[name]
            summary = f"Callers go through `{name}`."
            saved = memory.save("decision", summary, title=f"#{len(subjects)}", files=[path])
            subjects[name] = (saved.id, path, text)
    return subjects


def _places(files: dict) -> dict[str, list[tuple[str, str]]]:
    places: dict[str, list[tuple[str, str]]] = {}
    for path, functions in files.items():
        for name, text in functions:
            places.setdefault(name, []).append((path, text))
    return places


def _functions(repo: Path, path: str) -> list[tuple[str, str]]:
    """Each function of a file, with its code less formatting and comments."""
    file = repo / path
    if file.suffix not in HEADERS or TESTS.search(path) or not file.is_file():
        return []
    text = file.read_text("utf-8", "replace")
    if file.suffix == ".py":
        return _python_functions(text)
    lines = re.split(r"#\[cfg\(test\)\]\s+mod \w+ \{", text)[0].split("\n")
    headers = ((n, re.match(HEADERS[file.suffix], line.strip())) for n, line in enumerate(lines))
    return [
        (header[header.lastindex], Code(path, _indented_block(lines, n)))
        for n, header in headers
        if header
    ]


class Code:
    """Equal to another when their tokens are. Most are never lexed, since their text is equal."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Code) and (
            self.text == other.text or self.tokens() == other.tokens()
        )

    def tokens(self) -> str:
        tokens = get_lexer_for_filename(self.path).get_tokens(self.text)
        code = [
            text
            for kind, text in tokens
            if (kind not in Comment or kind in Comment.Preproc) and kind not in String.Doc
        ]
        return re.sub(r"""[\s,;()'"]""", "", "".join(code).removeprefix("export"))


def _indented_block(lines: list[str], header: int) -> str:
    def indent(line: str) -> int:
        return len(line) - len(line.lstrip())

    first = last = header
    while first and lines[first - 1].strip().startswith(("@", "#[")):
        first -= 1
    for number in range(header + 1, len(lines)):
        line = lines[number]
        is_outer = line.strip() and indent(line) <= indent(lines[header])
        if is_outer and not re.match(r"[)}{>\]]|(?:where|end|rescue|ensure)\b", line.strip()):
            break
        if is_outer and indent(line) < indent(lines[header]):
            break
        if line.strip():
            last = number
    return "\n".join(lines[first : last + 1])


def _python_functions(text: str) -> list[tuple[str, str]]:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return []
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.body = [each for each in node.body if not _is_docstring(each)]
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    return [(node.name, ast.dump(node)) for node in nodes if isinstance(node, kinds)]


def _is_docstring(node: ast.AST) -> bool:
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant and isinstance(node.value.value, str)
