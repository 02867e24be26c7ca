"""What has become of the files and definitions that a memory names."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.freshness import anchors, moves, tree
from pm_memory.freshness.definitions.languages import language_of
from pm_memory.freshness.definitions.tracking import Fate, Tracker
from pm_memory.freshness.findings import Finding
from pm_memory.freshness.history import UNCOMMITTED, History, where
from pm_memory.git import GitError
from pm_memory.model import Json, Record
from pm_memory.store import answers
from pm_memory.store.local import local

_MAX_CAUSES = 3  # for each file of a memory: finding one takes git several calls
_GIT_SILENT = "and git could not say whether it moved"


class Place(NamedTuple):
    """One of a memory's files, folders or globs, as it stands now."""

    anchor: Json
    names: list[str]  # each that it has had, the current one last
    contents: tree.Contents
    deleted_in: str | None = None
    git_failed: bool = False
    fates: tuple[Fate, ...] = ()  # of its definitions, once it has been edited

    @property
    def path(self) -> str:
        return self.names[-1]

    @property
    def is_edited(self) -> bool:
        if not self.contents.files:
            return False
        if not anchors.existed(self.anchor):
            return True
        return "hash" in self.anchor and self.anchor["hash"] != self.contents.hash


class CodeChecker:
    def __init__(self, history: History, read: Callable[[str], tree.Contents]) -> None:
        self.history = history
        self.ws = history.ws
        self.root = history.root
        self._read = read

    def current_files(self, record: Record) -> list[str]:
        """A memory's files under the names that they have now, in the same order."""
        now = {place.anchor["path"]: _home(place) for place in self.places(record)}
        return [now.get(file, file) for file in record.files]

    def places(self, record: Record) -> list[Place]:
        tracker = self.tracker(record)
        places = []
        for anchor in record.anchors.get("files", ()):
            place = self._locate(anchor)
            if place.contents.hash != anchor.get("hash"):
                definitions = anchors.definitions_of(self.history, record, anchor)
                fates = [
                    tracker.fate(each, _file_of(each.get("file"), place)) for each in definitions
                ]
                place = place._replace(fates=tuple(fates))
                self._note_arrivals(record, place)
            places.append(place)
        return places

    def tracker(self, record: Record) -> Tracker:
        return Tracker(self.history, record.anchors.get("commit"))

    def findings(self, record: Record) -> list[Finding]:
        places = self.places(record)
        has_definitions = any(place.fates or place.anchor.get("definitions") for place in places)
        findings = [Finding("fresh")]
        for place in places:
            findings += _whereabouts(place)
            # A deleted file says it all, unless some of its definitions were saved from it.
            if place.contents.files or any(fate.has_moved for fate in place.fates):
                findings += self._definitions(record, place.fates)
            if place.is_edited and not place.fates:
                findings += _edit(place, has_definitions=has_definitions)
            # While its definitions are the same, nothing else in the file is about this memory.
            is_intact = place.fates and all(fate.verdict == "same" for fate in place.fates)
            if place.is_edited and not is_intact:
                findings += self._lost_identifiers(place, places)
        return findings

    def _definitions(self, record: Record, fates: tuple[Fate, ...]) -> list[Finding]:
        tracker = self.tracker(record)
        findings = []
        causes_left = _MAX_CAUSES
        for fate in sorted(fates, key=lambda fate: fate.verdict not in ("gone", "value gone")):
            cause = None
            if causes_left and fate.verdict in ("changed", "value gone", "gone", "imported"):
                cause = tracker.cause(fate)
                causes_left -= 1
            findings.append(_finding(fate, cause))
        return findings

    def _lost_identifiers(self, place: Place, places: list[Place]) -> list[Finding]:
        """For the words of a memory that no parser vouches for."""
        if not place.contents.hash:
            return []  # grown past what can be read, so nothing can be said to be gone
        fates = [fate for each in places for fate in each.fates]
        files = [file for each in places if each.contents.hash for file in each.contents.files]
        files += [fate.path for fate in fates]
        sources = [tree.read(self.root, file) or b"" for file in dict.fromkeys(files)]
        tracked = {fate.anchor["name"] for fate in fates if fate.verdict != "unreadable"}
        defined = place.anchor.get("defined", ())
        lost = [
            name
            for name in place.anchor.get("identifiers", ())
            if name not in tracked
            and not any(tree.mentions(source, name, in_code=name in defined) for source in sources)
        ]
        findings = []
        for name in lost[:2]:
            cause = None
            with suppress(GitError):
                folders = [paths.fixed_prefix(path) or "." for path in place.names]
                cause = self.history.removal(name, folders)
            findings.append(Finding("stale", f"`{name}` is gone from {place.path}{_since(cause)}"))
        return findings

    def _locate(self, anchor: Json) -> Place:
        pattern = anchor["path"]
        unmoved = Place(anchor, [pattern], self._read(pattern))
        if unmoved.contents.files or not anchors.existed(anchor):
            return unmoved
        try:
            trail = moves.follow(self.history, anchor)
        except GitError:
            return unmoved._replace(git_failed=True)
        names = trail.paths
        if "sample" in anchor:
            names = _pattern_names(pattern, anchor["sample"], trail.paths[-1])
        if len(names) > 1:
            with suppress(sqlite3.Error, OSError):
                move = (paths.fixed_prefix(names[-1]), paths.fixed_prefix(pattern))
                local(self.ws).execute("INSERT OR IGNORE INTO moves VALUES (?, ?)", move)
        return Place(anchor, names, self._read(names[-1]), trail.deleted_in)

    def _note_arrivals(self, record: Record, place: Place) -> None:
        """Tie the memory to each file that one of its definitions has moved to: see tied.py."""
        for path in {fate.path for fate in place.fates if fate.has_moved}:
            known = answers.recall(self.ws, ["arrived in", path]) or []
            if record.id not in known:
                answers.keep(self.ws, ["arrived in", path], [*known, record.id])


def _pattern_names(pattern: str, sample: str, sample_now: str) -> list[str]:
    """A folder or glob goes where one of its files went."""
    fixed = paths.fixed_prefix(pattern)
    tail = sample[len(fixed) :]
    if not fixed or sample_now == sample or not sample_now.endswith(tail):
        return [pattern]
    return [pattern, sample_now.removesuffix(tail) + pattern[len(fixed) :]]


def _file_of(member: str | None, place: Place) -> str:
    """The present name of the file that held a definition. `member` is set for a folder's."""
    if member is None:
        return place.path
    old, new = paths.fixed_prefix(place.anchor["path"]), paths.fixed_prefix(place.path)
    return new + member.removeprefix(old)


def _home(place: Place) -> str:
    """A memory goes with its definitions, if they all went to one other file."""
    homes = {fate.path for fate in place.fates}
    if len(homes) == 1 and "sample" not in place.anchor:
        return homes.pop()
    return place.path


def _whereabouts(place: Place) -> list[Finding]:
    path = place.anchor["path"]
    if place.contents.files:
        return [Finding("fresh", f"{path} moved to {place.path}")] if len(place.names) > 1 else []
    if not anchors.existed(place.anchor):
        return [Finding("unanchored", f"{path} does not exist", is_news=False)]
    if place.git_failed:
        return [Finding("changed", f"{path} is missing, {_GIT_SILENT}")]
    if any(fate.has_moved for fate in place.fates):
        return []  # the file was split up, and each definition speaks for itself
    if place.deleted_in:
        return [Finding("stale", f"{path} was deleted in {place.deleted_in}")]
    return [Finding("stale", f"{path} is gone")]


def _edit(place: Place, *, has_definitions: bool) -> list[Finding]:
    """A file was edited in which the memory has no definition to judge by."""
    is_unparsed = not all(map(language_of, place.contents.files))
    is_about_its_code = bool(place.anchor.get("defined")) or (
        is_unparsed and "sample" not in place.anchor and bool(place.anchor.get("identifiers"))
    )
    if has_definitions and not is_about_its_code:
        return []
    return [Finding("changed", f"{place.path} edited since", is_news=is_about_its_code)]


def _finding(fate: Fate, cause: str | None) -> Finding:
    name = f"`{fate.anchor['name']}`"
    moved = f"{name} moved to {fate.path}"
    match fate.verdict:
        case "same":
            return Finding("fresh", moved if fate.has_moved else "")
        case "changed":
            subject = f"{moved}, and" if fate.has_moved else name
            return Finding("changed", f"{subject} changed{where(cause)}")
        case "value gone":
            return Finding("stale", f"{name} no longer has {fate.lost_value}{_since(cause)}")
        case "gone":
            return Finding("stale", f"{name} is gone from {fate.path}{_since(cause)}")
        case "imported":
            return Finding("changed", f"{fate.path} only refers to {name}{_since(cause)}")
        case "unknown":
            return Finding("changed", f"{name} has left {fate.path}, {_GIT_SILENT}")
        case "unreadable":
            return Finding("changed", f"{fate.path} edited since", is_news=False)


def _since(cause: str | None) -> str:
    if cause == UNCOMMITTED:
        return where(cause)
    return f" since {cause}" if cause else ""
