"""What has become of a definition that a memory is anchored to.

`definitions.db` keeps what each version of a file defines, so that it is parsed only once. It holds
hashes and line numbers, and none of the code's text.
"""

import json
import re
import sqlite3
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from pm_memory.freshness import definitions, tree
from pm_memory.freshness.definitions import Anchor, Definition, Kind, language_of, short_hash
from pm_memory.freshness.history import UNCOMMITTED, SinceSave
from pm_memory.git import GitError
from pm_memory.store import answers
from pm_memory.store.workspace import Workspace

_VERSION = 3
_SCHEMA = """
CREATE TABLE blobs (id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE);
CREATE TABLE definitions (
    blob INTEGER, name TEXT, entries TEXT NOT NULL, PRIMARY KEY (blob, name)
) WITHOUT ROWID;
"""
_MAX_BYTES, MAX_BYTES_IN_A_HOOK = 1_000_000, 200_000  # of a file that is parsed
_MAX_BLOBS = 5000
_MAX_VALUES = 200
# `imported`: the file still has the name, but not its body. `unreadable`: the file cannot be
# parsed. `unknown`: it has left the file, and git could not be asked where it went.
Verdict = Literal["same", "changed", "value gone", "gone", "imported", "unreadable", "unknown"]
DIFFERENT: tuple[Verdict, ...] = ("changed", "value gone", "gone", "imported")
_MAX_CANDIDATES = 60


class Indexed(NamedTuple):
    """A definition without its text."""

    scope: str  # a hash
    kind: Kind
    hash: str
    first_line: int
    last_line: int
    values: list[str] | None  # from `value_hash`; None if there are too many to keep
    is_stand_in: bool


def named(ws: Workspace, path: str, source: bytes, name: str) -> list[Indexed] | None:
    """The definitions of one name in this version of a file. None if it cannot be parsed."""
    language = language_of(path)
    if not language:
        return None
    blob = f"{tree.blob_hash(source)} {language.grammar}"
    key = short_hash(name.lower() if language.ignores_case else name)
    database = partial(ws.disposable, "definitions", _SCHEMA, _VERSION)
    query = "SELECT entries FROM blobs LEFT JOIN definitions ON blob = id AND name = ?"
    with suppress(sqlite3.Error, OSError):
        for (entries,) in database().execute(f"{query} WHERE hash = ?", (key, blob)).fetchall():
            return [Indexed(*fields) for fields in json.loads(entries or "[]")]
    found = parsed(ws, path, source)
    if found is None:
        return None
    by_name: dict[str, list[Indexed]] = {}
    for each in found:
        literals, values = [*each.literals, *each.used_literals], None
        if len(literals) <= _MAX_VALUES:
            values = sorted(set(map(value_hash, definitions.with_inner_numbers(literals))))
        scope, lines = short_hash(each.scope), (each.first_line, each.last_line)
        entry = Indexed(scope, each.kind, each.hash, *lines, values, each.is_stand_in)
        by_name.setdefault(short_hash(each.name), []).append(entry)
    with suppress(sqlite3.Error, OSError):
        db = database()
        with db.transaction():
            id = db.execute("INSERT INTO blobs (hash) VALUES (?)", (blob,)).lastrowid or 0
            rows = [(id, name, json.dumps(entries)) for name, entries in by_name.items()]
            db.executemany("INSERT INTO definitions VALUES (?, ?, ?)", rows)
            db.execute("DELETE FROM definitions WHERE blob <= ?", (id - _MAX_BLOBS,))
            db.execute("DELETE FROM blobs WHERE id <= ?", (id - _MAX_BLOBS,))
    return by_name.get(key, [])


def parsed(ws: Workspace, path: str, source: bytes) -> list[Definition] | None:
    """All that a file defines, from its parser. None for another language or too large a file."""
    limit = _MAX_BYTES if ws.caller.allow_slow_work else MAX_BYTES_IN_A_HOOK
    if not language_of(path) or len(source) > limit:
        return None
    from pm_memory.freshness import parse  # it loads tree-sitter

    return parse.definitions(path, source)


def value_hash(literal: str) -> str:
    """Its first letter tells a number from other text."""
    key = definitions.value_key(literal)
    return ("n" if key[:1].isdigit() else "t") + short_hash(key)[:7]


class Traced(NamedTuple):
    """A definition that a memory names, as it stands now."""

    anchor: Anchor
    verdict: Verdict
    origin: str  # the file that it was in, under that file's present name
    path: str  # the file that it is in, or was last in
    entry: Indexed | None = None
    lost_value: str = ""

    @property
    def hash(self) -> str | None:
        return self.entry.hash if self.entry else None

    @property
    def has_moved(self) -> bool:
        return self.path != self.origin


class Tracker(SinceSave):
    """Follows the definitions in one of a memory's files."""

    def trace(self, anchor: Anchor, path: str) -> Traced:
        source = tree.read(self.history.root, path)
        entries = [] if source is None else named(self.ws, path, source, anchor["name"])
        if entries is None:
            return Traced(anchor, "unreadable", path, path)
        entry = _own(anchor, entries)
        if entry:
            return _compared(anchor, path, path, entry)
        try:
            arrival = self._arrival(anchor, path, entries)
        except GitError:
            return Traced(anchor, "unknown", path, path)
        if arrival:
            return _compared(anchor, path, *arrival)
        is_referred_to = any(entry.kind in ("mention", "declaration") for entry in entries)
        return Traced(anchor, "imported" if is_referred_to else "gone", path, path)

    def has_evidence(self, traced: Traced, names: list[str]) -> bool:
        """Whether this checkout had the definition, or its value, before it changed or went."""
        anchor = traced.anchor

        def holds(source: bytes) -> bool:
            entry = self.entry_in(source, anchor, traced.origin)
            if traced.verdict == "changed":
                return not entry or entry.hash != traced.hash
            if entry and traced.verdict == "value gone":
                return value_hash(traced.lost_value) in (entry.values or ())
            return entry is not None

        return self.had([anchor, traced.verdict, traced.hash], names, holds)

    def entry_in(self, source: bytes, anchor: Anchor, path: str, scope: str = "") -> Indexed | None:
        """The definition in one version of a file: in this scope, or else in its own."""
        if anchor["name"].lower().encode() not in source.lower().replace(b"\0", b""):  # or UTF-16
            return None
        return _own(anchor, named(self.ws, path, source, anchor["name"]) or [], scope)

    def cause(self, traced: Traced) -> str | None:
        """The commit that left the definition as it is now, with its subject, if git knows."""
        history, question = self.history, ["cause", traced.path, traced.anchor, traced.hash]
        # A hook takes the last answer, although a rebase may have given that commit a new id.
        known = answers.recall(self.ws, question)
        if known and history.head.commit and not self.ws.caller.allow_slow_work:
            return str(known)
        cause = history.if_known(question, lambda: history.describe(self._last_change(traced)))
        if cause not in (None, UNCOMMITTED, known):
            answers.keep(self.ws, question, cause)
        return cause

    def is_committed(self, traced: Traced) -> bool:
        """Whether git has the definition as it is now. False if git cannot say."""
        return self.cause(traced) not in (UNCOMMITTED, None)

    def _last_change(self, traced: Traced) -> str | None:
        """A commit's id, or UNCOMMITTED."""
        anchor, text = traced.anchor.copy(), b""
        if traced.entry:
            anchor["scope"] = traced.entry.scope
            lines = (tree.read(self.history.root, traced.path) or b"").split(b"\n")
            text = b"\n".join(lines[traced.entry.first_line - 1 : traced.entry.last_line + 1])

        def hash_in(source: bytes) -> str | None:
            entry = self.entry_in(source, anchor, traced.path)
            return entry.hash if entry else None

        return self.last_change(traced.path, traced.hash, hash_in, text)

    def _arrival(
        self, anchor: Anchor, origin: str, here: list[Indexed]
    ) -> tuple[str, Indexed] | None:
        """Where a definition that has left its place is now: another file, or another class."""
        if not self.history.head.commit:
            same = [entry for entry in here if entry.hash == anchor["hash"]]
            return (origin, same[0]) if same else None
        question = ["arrival", origin, anchor, self.key]
        left_in, places = self.history.remembered(question, lambda: self._committed(anchor, origin))
        found = self._still_there(anchor, places)
        if not found and any(self.history.is_outside_sparse_checkout(path) for path, _ in places):
            raise GitError("GIT_FAILED", "it may be in a file that is not checked out.")
        if not found and (left_in == UNCOMMITTED or self.ws.caller.allow_slow_work):
            files = _possible_homes(origin, self.history.uncommitted())
            sources = {file: tree.read(self.history.root, file) or b"" for file in files}
            together = set(files) if left_in == UNCOMMITTED else set()
            places = self._newcomers(anchor, origin, sources, "HEAD", together)
            found = self._still_there(anchor, places)
        return found

    def _still_there(self, anchor: Anchor, places: list[list[str]]) -> tuple[str, Indexed] | None:
        for path, scope in places:
            source = tree.read(self.history.root, path) or b""
            entry = _own(anchor, named(self.ws, path, source, anchor["name"]) or [], scope)
            if entry:
                return path, entry
        return None

    def _committed(self, anchor: Anchor, origin: str) -> tuple[str | None, list[list[str]]]:
        """The commit in which it left, and the places in HEAD where it may have arrived."""
        left_in = self._last_change(Traced(anchor, "gone", origin, origin))
        together: set[str] = set()
        before = self.commit
        if left_in and left_in != UNCOMMITTED:
            together = set(self.history.changed(f"{left_in}^", left_in))
            before = before or f"{left_in}^"
        if not before:
            return left_in, []
        changed = _possible_homes(origin, self.history.changed(before, "HEAD"))
        files = self.history.committed_with_word(anchor["name"], changed, any_case=True)
        files.sort(key=lambda file: file not in together)
        sources = self.history.files_at("HEAD", files[:_MAX_CANDIDATES])
        return left_in, self._newcomers(anchor, origin, sources, before, together)

    def _newcomers(
        self,
        anchor: Anchor,
        origin: str,
        sources: dict[str, bytes],
        before: str,
        together: set[str],
    ) -> list[list[str]]:
        """The likeliest first, each as a path and a scope.

        A namesake that was already there at `before` is another definition. `together` holds the
        files that changed in the same step in which the definition left.
        """
        name, candidates = anchor["name"], []
        for path, source in sources.items():
            if name.lower().encode() in source.lower():
                for entry in named(self.ws, path, source, name) or ():
                    rank = _likelihood(anchor, entry, path == origin, path in together)
                    if rank and (tree.is_test(origin) or not entry.is_stand_in):
                        candidates.append((rank, path, entry.scope))
        earlier = self.history.files_at(before, [path for _, path, _ in candidates])
        return [
            [path, scope]
            for _, path, scope in sorted(candidates, reverse=True)
            if not self.entry_in(earlier.get(path, b""), anchor, path, scope)
        ]


def _own(anchor: Anchor, entries: list[Indexed], scope: str = "") -> Indexed | None:
    in_scope = (entry for entry in entries if entry.scope == (scope or anchor["scope"]))
    return next((entry for entry in in_scope if _is_whole(anchor, entry)), None)


def _is_whole(anchor: Anchor, entry: Indexed) -> bool:
    """An import is no definition, and neither is what is left when a function loses its body."""
    if entry.kind == "declaration":
        return anchor["kind"] == "declaration"
    if entry.kind == "local":
        return anchor["kind"] == "local" or entry.scope == anchor["scope"]
    return entry.kind != "mention"


def _likelihood(anchor: Anchor, entry: Indexed, in_same_file: bool, in_same_step: bool) -> int:
    """How sure it is that a new definition of the same name is the old one. 0 for not at all."""
    if not _is_whole(anchor, entry):
        return 0
    same_scope = entry.scope == anchor["scope"]
    # Two definitions of such a name are unlikely to be strangers, as two `main`s are.
    has_parts = re.search(r"[^\W_][_-][^\W_]|[a-z][A-Z]", anchor["name"]) is not None
    distinctive = has_parts and len(anchor["name"]) >= 8 and not anchor["name"].startswith("__")
    if entry.hash == anchor["hash"] and (same_scope or distinctive or in_same_step):
        return 4 + same_scope
    if same_scope and anchor["scope"] != short_hash(""):
        return 3
    if same_scope and (distinctive or in_same_step):
        return 2
    return int(in_same_step and (distinctive or in_same_file))


def _possible_homes(origin: str, files: list[str]) -> list[str]:
    family = definitions.family_of(origin)
    alike = [file for file in files if definitions.family_of(file) == family]
    return alike if tree.is_test(origin) else [file for file in alike if not tree.is_test(file)]


def _compared(anchor: Anchor, origin: str, path: str, entry: Indexed) -> Traced:
    if anchor["hash"] in ("", entry.hash):
        return Traced(anchor, "same", origin, path, entry)
    for value in anchor.get("values", ()):
        wanted = value_hash(value)
        # With no other of its sort in its place, the value may only have been given a name.
        rivals = [other for other in entry.values or () if other[0] == wanted[0]]
        if rivals and wanted not in rivals:
            return Traced(anchor, "value gone", origin, path, entry, value)
    return Traced(anchor, "changed", origin, path, entry)
