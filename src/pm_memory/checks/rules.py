"""What breaks a rule's check, and how often that has been stopped.

Anyone on the team can write a check, so a pattern is only ever plain text with `*`.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from pm_memory.base import paths
from pm_memory.freshness.check import annotate
from pm_memory.freshness.tied import ids_tied_to
from pm_memory.model import Check, Json, Record, clip
from pm_memory.store import memories
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace
from pm_memory.text import shell
from pm_memory.text.shell import ASSIGNMENT

Field = Literal["forbidText", "forbidCommands", "alsoChange"]
Rule = tuple[Record, Check]
_SHORT_ID = 6
_SHOWN_CHARS = 200
_MAX_LEADING_OPTIONS = 12
# `-rf` is `-r -f`. A longer one, such as `-race`, is more likely a word.
_BUNDLE = re.compile(r"(?<!\S)-[a-zA-Z]{2,3}(?!\S)")


class Breach(NamedTuple):
    rule: Record
    field: Field
    pattern: str
    text: str = ""  # the offending line or command, as it was written
    path: str = ""
    line: int = 1
    is_excused: bool = False

    @property
    def shown(self) -> str:
        """The offending line, short and redacted."""
        from pm_memory.redact.scrub import redact  # slow to load, and most hooks find no breach

        return clip(redact(self.text[: 20 * _SHOWN_CHARS], block=False).text, _SHOWN_CHARS)

    def as_json(self) -> Json:
        rule = {"id": self.rule.id, "title": self.rule.title, "visibility": self.rule.visibility}
        what = {"check": self.field, "pattern": self.pattern, "text": self.shown}
        return {**rule, "path": self.path, "line": self.line, **what}


class Counts(NamedTuple):
    """In this clone."""

    stopped: int = 0
    overridden: int = 0


def in_words(check: Check) -> str:
    verbs = ("never add", "never run", "also change")
    lists = (", ".join(f"`{pattern}`" for pattern in patterns) for patterns in check)
    return "; ".join(f"{verb} {named}" for verb, named in zip(verbs, lists, strict=True) if named)


def counts(ws: Workspace, id: str) -> Counts:
    with suppress(sqlite3.Error, OSError):
        for row in local(ws).execute("SELECT stopped, overridden FROM checks WHERE id = ?", (id,)):
            return Counts(*row)
    return Counts()


class Rules:
    """The current rules with patterns in one field. Only those that may be broken are loaded."""

    def __init__(self, ws: Workspace, field: Field) -> None:
        self._ws = ws
        self._tied: dict[str, set[str]] = {}
        self._patterns = [row for db in ws.stores() for row in memories.check_patterns(db, field)]

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def where(self, may_match: Callable[[str], object]) -> list[Rule]:
        return self.load([id for id, pattern, _ in self._patterns if may_match(pattern)])

    def ids_about(self, path: str) -> list[str]:
        rows = self._patterns
        return [id for id, _, has_files in rows if not has_files or id in self.tied_to(path)]

    def tied_to(self, path: str) -> set[str]:
        if path not in self._tied:
            personal = (memories.covering(db, path) for db in self._ws.stores()[1:])
            self._tied[path] = set(ids_tied_to(self._ws, path)).union(*personal)
        return self._tied[path]

    def load(self, ids: list[str]) -> list[Rule]:
        found = []
        for rule in filter(None, map(self._ws.find, dict.fromkeys(ids))):
            # One that replaces another with its branch's work waits for it, or both would hold.
            work = rule.anchors.get("work")
            replaces = isinstance(work, dict) and work.get("supersedes") is True
            if rule.check and not (replaces and annotate(self._ws, [rule])[0].is_unmerged):
                found.append((rule, rule.check))
        return found


def added_text(rules: Rules, path: str, before: str, after: str) -> list[Breach]:
    """The new lines with a forbidden text, if the file has more of that text than it had."""
    old, lines = before.split("\n"), after.split("\n")
    kept = Counter(map(str.strip, old))
    added = {}
    for number, line in enumerate(lines, 1):
        kept[line.strip()] -= 1
        if kept[line.strip()] < 0:
            added[number] = line
    new_text = "\n".join(added.values())
    breaches = []
    for rule, check in rules.where(lambda pattern: longest_part(pattern) in new_text):
        for pattern in (
            check.forbid_text if not rule.files or rule.id in rules.tied_to(path) else ()
        ):
            if _total(pattern, lines) <= _total(pattern, old):
                continue  # it was there already, on a line that has been edited
            for number, line in added.items():
                if occurrences(pattern, line):
                    # The rule's id excuses it: on the line, or in a comment just above it.
                    above = lines[number - 2].strip() if number > 1 else ""
                    is_comment = not above[:1].isalnum() and not occurrences(pattern, above)
                    excused = names(rule, line) or (is_comment and names(rule, above))
                    breach = Breach(rule, "forbidText", pattern, line, path, number, excused)
                    breaches.append(breach)
    return breaches


def commands_run(rules: Rules, line: str, commands: list[shell.Command]) -> list[Breach]:
    written = " ".join([line, *(word for command in commands for word in command.words)]).lower()
    return [
        Breach(rule, "forbidCommands", pattern, line)
        for rule, check in rules.where(lambda each: all(w in written for w in words_of(each)))
        for pattern in check.forbid_commands
        if runs(pattern, commands)
    ]


def left_unchanged(rules: Rules, changed: list[str], others: list[str]) -> list[Breach]:
    """For each rule about a file in `changed`, its globs that none of `others` matches."""
    breaches: dict[tuple[str, str], Breach] = {}
    for path in changed:
        for rule, check in rules.load(rules.ids_about(path)):
            for glob in check.also_change:
                is_known = (rule.id, glob) in breaches
                if not is_known and not any(paths.covers(glob, other) for other in others):
                    breaches[rule.id, glob] = Breach(rule, "alsoChange", glob, path=path)
    return list(breaches.values())


def names(rule: Record, text: str) -> bool:
    return rule.id[:_SHORT_ID] in text


def longest_part(pattern: str) -> str:
    """Whatever matches the pattern holds this."""
    return max(pattern.split("*"), key=len)


def words_of(pattern: str) -> list[str]:
    """In lower case. A command that matches has them all, however it bundles its options."""
    return re.findall("[a-z0-9_]+", _BUNDLE.sub(" ", pattern).lower())


def occurrences(pattern: str, line: str) -> int:
    """Each part is taken where it first fits, so the line is read once."""
    parts = [part for part in pattern.split("*") if part]
    found = position = 0
    while True:
        for part in parts:
            position = line.find(part, position)
            if position < 0:
                return found
            position += len(part)
        found += 1


def _total(pattern: str, lines: list[str]) -> int:
    part = longest_part(pattern)
    return sum(occurrences(pattern, line) for line in lines if part in line)


def runs(pattern: str, commands: list[shell.Command]) -> bool:
    """Whether they hold each command of the pattern, which may be `curl * | sh`."""
    wanted = shell.parse(pattern)
    return bool(wanted) and all(any(_is(each, found) for found in commands) for each in wanted)


def _is(wanted: shell.Command, command: shell.Command) -> bool:
    """The program and its first operands must match in order. Options may stand anywhere."""
    anywhere = [*filter(_is_option, wanted.words), *(name for _, name in wanted.redirections)]
    words = [*command.words, *(name for _, name in command.redirections)]
    named = [word.partition("=")[0] for word in words if word.startswith("--")]  # `--name=value`
    words += [*named, *(option for word in words for option in _unbundled(word))]
    options = [option for word in anywhere for option in _unbundled(word)]
    if not all(any(_fits(option, word) for word in words) for option in options):
        return False
    if not wanted.layers:  # it only sets a variable
        return True
    program, *arguments = wanted.layers[0]
    start = " ".join([program, *(word for word in arguments if not _is_option(word))])
    start = start.removesuffix(" *")  # more operands may always follow
    return any(
        _fits(start, reading) or _fits(f"{start} *", reading)
        for layer in command.layers
        for reading in _readings(layer)
    )


def _readings(layer: list[str]) -> list[str]:
    """The command without its options. A word after an option may be its value, or an operand."""
    # With another space inside it, a quoted text cannot pass for several words.
    program, *arguments = (word.replace(" ", "\N{NO-BREAK SPACE}") for word in layer)
    readings = [" ".join([program, *arguments])]
    for at in range(min(len(arguments), _MAX_LEADING_OPTIONS) + 1):
        operands = [word for word in arguments[at:] if not _is_option(word)]
        readings.append(" ".join([program, *operands]))
        last_two = arguments[max(at - 1, 0) : at + 1]
        if not any(word.startswith("-") for word in last_two):
            break
    return readings


def _is_option(word: str) -> bool:
    return word.startswith("-") or ASSIGNMENT.match(word) is not None


def _unbundled(word: str) -> list[str]:
    return [f"-{letter}" for letter in word[1:]] if _BUNDLE.fullmatch(word) else [word]


def _fits(pattern: str, text: str) -> bool:
    """Whether the pattern matches all of the text."""
    return occurrences(f"\0{pattern}\0", f"\0{text}\0") > 0
