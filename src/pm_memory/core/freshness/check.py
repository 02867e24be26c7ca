"""Whether a memory still matches the caller's working tree."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from pm_memory.base import paths
from pm_memory.base.memory import Freshness, Json, Record
from pm_memory.core.freshness import scripts, tree
from pm_memory.core.freshness.history import History
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace


def annotate(ws: Workspace, records: Iterable[Record]) -> list[Record]:
    checker = FreshnessChecker(ws)
    return [checker.annotate(record) for record in records]


class FreshnessChecker:
    """Assesses memories against one moment of the working tree."""

    def __init__(self, ws: Workspace) -> None:
        self.ws = ws
        self.root = ws.project.root
        self.history = History(ws)
        self._contents: dict[str, tree.Contents] = {}

    def annotate(self, record: Record) -> Record:
        if record.freshness:
            return record
        freshness = self._command(record) or self._files(record)
        if branch := self.history.unmerged_branch(record.source):
            note = f"saved on branch {branch}, which is not merged here"
            freshness = Freshness(freshness.state, _sentence([freshness.detail, note]), branch)
        return record._replace(freshness=freshness)

    def current_files(self, record: Record) -> list[str]:
        """A memory's files under the names that they have now."""
        anchors = {anchor["path"]: anchor for anchor in record.anchors.get("files", ())}
        return [self._locate(anchors.get(file, {"path": file}))[0][-1] for file in record.files]

    def _command(self, record: Record) -> Freshness | None:
        if code := record.content.get("exitCode"):
            return Freshness("stale", f"it failed when last run (exit code {code})")
        for script in record.anchors.get("scripts", ()):
            if not scripts.current_hash(self.root, script):
                file, _, name = script.partition("#")
                return Freshness(
                    "stale", f"{file} no longer has `{name}`" if name else f"{file} is gone"
                )
        return None

    def _files(self, record: Record) -> Freshness:
        if not record.files:
            return Freshness("unanchored")
        gone, moved, edited = [], [], []
        places = [(anchor, *self._locate(anchor)) for anchor in record.anchors.get("files", ())]
        for anchor, trail, ended_in in places:
            now = self._read(trail[-1])
            if not now.files and _existed(anchor):
                gone.append(
                    f"{anchor['path']} {f'was deleted in {ended_in}' if ended_in else 'is gone'}"
                )
            elif len(trail) > 1:
                moved.append(f"{anchor['path']} moved to {trail[-1]}")
            if now.files and (now.hash != anchor.get("hash", now.hash) or not _existed(anchor)):
                edited.append((anchor, trail))
        everything = [self._read(trail[-1]) for _, trail, _ in places]
        for anchor, trail in edited:
            gone += self._lost_identifiers(anchor, trail, everything)
        if gone:
            return Freshness("stale", _sentence(gone[:3]))
        if edited:
            names = ", ".join(trail[-1] for _, trail in edited[:3])
            return Freshness("changed", _sentence([*moved, f"{names} edited since"]))
        return Freshness("fresh", _sentence(moved))

    def _lost_identifiers(
        self, anchor: Json, trail: list[str], now: list[tree.Contents]
    ) -> list[str]:
        if not self._read(trail[-1]).hash:
            return []  # grown past what can be read, so nothing can be said to be gone
        defined = anchor.get("defined", ())
        lost = [
            name
            for name in anchor.get("identifiers", ())
            if not any(found.names(self.root, name, in_code=name in defined) for found in now)
        ]
        reasons = []
        for name in lost[:2]:
            cause = self.history.removal(name, [paths.fixed_prefix(path) or "." for path in trail])
            reasons.append(
                f"`{name}` is gone from {trail[-1]}" + (f" since {cause}" if cause else "")
            )
        return reasons

    def _locate(self, anchor: Json) -> tuple[list[str], str | None]:
        """Each name that an anchored path has had, the current one last, and what ended it."""
        pattern = anchor["path"]
        if not _existed(anchor) or self._read(pattern).files:
            return [pattern], None
        trail, ended_in = self.history.follow(anchor)
        if sample := anchor.get("sample"):  # a folder or glob goes where one of its files went
            fixed = paths.fixed_prefix(pattern)
            tail = sample[len(fixed) :]
            arrived = fixed and trail[-1].endswith(tail) and len(trail) > 1
            trail = [
                pattern,
                *([trail[-1].removesuffix(tail) + pattern[len(fixed) :]] * bool(arrived)),
            ]
        if len(trail) > 1:
            with suppress(sqlite3.Error, OSError):
                move = (paths.fixed_prefix(trail[-1]), paths.fixed_prefix(pattern))
                local(self.ws).execute("INSERT OR IGNORE INTO moves VALUES (?, ?)", move)
        return trail, ended_in

    def _read(self, pattern: str) -> tree.Contents:
        if pattern not in self._contents:
            self._contents[pattern] = tree.contents(self.root, pattern)
        return self._contents[pattern]


def _existed(anchor: Json) -> bool:
    return "hash" in anchor or "sample" in anchor


def _sentence(parts: list[str]) -> str:
    return "; ".join(filter(None, parts))
