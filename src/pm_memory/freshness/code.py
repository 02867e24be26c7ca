"""What has become of the files, definitions and scripts that a memory names.

An earlier release's anchors lack definitions or recipes, and still arrive by sync. Those are worked
out from the repository as it was at the save. What git cannot tell now is tried again next time.
"""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from pm_memory.base import paths
from pm_memory.freshness import anchors, tree
from pm_memory.freshness.definitions import language_of
from pm_memory.freshness.findings import Finding, unchecked
from pm_memory.freshness.history import IGNORED, UNCOMMITTED, History, SinceSave, follow
from pm_memory.freshness.tracking import DIFFERENT, MAX_BYTES_IN_A_HOOK, Traced, Tracker
from pm_memory.git import GitError
from pm_memory.model import Anchors, FileAnchor, Record
from pm_memory.store import answers
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace

_MAX_CAUSES = 3  # for each file of a memory: finding one takes git several calls
_GIT_SILENT = "and git could not say whether it moved"


class Place(NamedTuple):
    """One of a memory's files, folders or globs, as it stands now."""

    anchor: FileAnchor
    names: list[str]  # each that it has had, the current one last
    contents: tree.Contents
    tracker: Tracker
    left_out: str = ""  # why this checkout is not expected to have it
    deleted_in: str | None = None
    git_failed: bool = False
    definitions: tuple[Traced, ...] = ()  # of its definitions, once it has been edited

    @property
    def path(self) -> str:
        return self.names[-1]

    @property
    def home(self) -> str:
        """A memory goes with its definitions, if they all went to one other file."""
        homes = {traced.path for traced in self.definitions}
        return homes.pop() if len(homes) == 1 and "sample" not in self.anchor else self.path

    @property
    def is_edited(self) -> bool:
        differs = anchors.version(self.anchor) not in (None, self.contents.hash)
        return bool(self.contents.files) and (differs or not anchors.existed(self.anchor))


class CodeChecker:
    def __init__(self, history: History, read: Callable[[str], tree.Contents]) -> None:
        self.history, self.ws, self.root = history, history.ws, history.root
        self._read = read

    def places(self, record: Record) -> list[Place]:
        places = []
        for noted in record.anchors.get("files", ()):
            anchor = self._with_definitions(record, noted)
            tracker = Tracker(self.history, record, partial(_version_of, anchor["path"]))
            place = self._locate(anchor, tracker)
            if place.contents.hash != anchor.get("hash") and not place.left_out:
                definitions = anchors.well_formed(anchor.get("definitions"))
                traced = (tracker.trace(d, _file_of(d.get("file"), place)) for d in definitions)
                place = place._replace(definitions=tuple(traced))
            # The memory is tied to each file that one of its definitions moved to: see tied.py.
            for path in {each.path for each in place.definitions if each.has_moved}:
                known = answers.recall(self.ws, ["arrived in", path]) or []
                if record.id not in known:
                    answers.keep(self.ws, ["arrived in", path], [*known, record.id])
            places.append(place)
        return places

    def _with_definitions(self, record: Record, anchor: FileAnchor) -> FileAnchor:
        ws, path, commit = self.ws, anchor["path"], record.anchors.get("commit")
        may_have_some = "sample" in anchor or language_of(path)
        if "definitions" in anchor or not may_have_some or not self.history.head.commit:
            return anchor
        question = ["definitions at the save", anchor, commit, record.hash]
        found = answers.recall(ws, question)
        if found is None:
            then = anchors.sources_at_save(self.history, anchor, commit)
            if then is None:  # a later fetch may bring the commit
                return anchor
            found = anchors.definitions_in(ws, path, then, anchors.prose_of(record.content))
            were_parsed = all(len(data) <= MAX_BYTES_IN_A_HOOK for data in then.values())
            if ws.caller.allow_slow_work or were_parsed:
                answers.keep(ws, question, found)
        return {**anchor, "definitions": found}

    def findings(self, record: Record) -> list[Finding]:
        places = self.places(record)
        has_definitions = any(place.anchor.get("definitions") for place in places)
        findings = [Finding("fresh")]
        for place in places:
            if place.left_out:
                findings.append(unchecked(place.path, place.left_out))
                continue
            findings += _whereabouts(place)
            # A deleted file says it all, unless some of its definitions were saved from it.
            if place.contents.files or any(traced.has_moved for traced in place.definitions):
                findings += _definitions(place)
            if place.is_edited and not place.definitions:
                findings += _edit(place, has_definitions=has_definitions)
            # While its definitions are the same, nothing else in the file is about this memory.
            is_intact = {traced.verdict for traced in place.definitions} == {"same"}
            if place.is_edited and not is_intact:
                findings += self._lost_identifiers(place, places)
        return findings

    def _lost_identifiers(self, place: Place, places: list[Place]) -> list[Finding]:
        """For the words of a memory that no parser vouches for."""
        if not place.contents.hash:
            return []  # grown past what can be read, so nothing can be said to be gone
        all_traced = [traced for each in places for traced in each.definitions]
        files = [file for each in places if each.contents.hash for file in each.contents.files]
        files += [traced.path for traced in all_traced]
        sources = [tree.read(self.root, file) or b"" for file in dict.fromkeys(files)]
        tracked = {traced.anchor["name"] for traced in all_traced if traced.verdict != "unreadable"}
        defined = place.anchor.get("defined", ())
        lost = [
            name
            for name in place.anchor.get("identifiers", ())
            if name not in tracked
            and not any(tree.mentions(source, name, in_code=name in defined) for source in sources)
        ]
        findings = []
        for name in lost[:2]:
            if place.tracker.had(name, place.names, partial(tree.mentions, identifier=name)):
                folders = [paths.fixed_prefix(path) or "." for path in place.names]
                when = _when(self.history.removal(name, folders), "since")
                findings.append(Finding("stale", f"`{name}` is gone from {place.path}{when}"))
            else:
                findings.append(unchecked(place.path))
        return findings

    def _locate(self, anchor: FileAnchor, tracker: Tracker) -> Place:
        pattern = anchor["path"]
        unmoved = Place(anchor, [pattern], self._contents(anchor, pattern), tracker)
        if not anchors.existed(anchor) or unmoved.contents.hash == anchor.get("hash"):
            return unmoved
        if "modified" in anchor:
            return self._ignored_place(unmoved)
        # A folder may be only partly checked out.
        if not unmoved.contents.files or "sample" in anchor:
            unmoved = unmoved._replace(left_out=self.history.why_left_out(pattern))
        if unmoved.contents.files or unmoved.left_out:
            return unmoved
        try:
            trail = follow(self.history, anchor, tracker)
        except GitError:
            return unmoved._replace(git_failed=True)
        names = trail.paths
        if "sample" in anchor:
            names = _pattern_names(pattern, anchor["sample"], trail.paths[-1])
        if len(names) > 1:
            with suppress(sqlite3.Error, OSError):
                move = (paths.fixed_prefix(names[-1]), paths.fixed_prefix(pattern))
                local(self.ws).execute("INSERT OR IGNORE INTO moves VALUES (?, ?)", move)
        contents = self._contents(anchor, names[-1])
        left_out = "" if contents.files else self.history.why_left_out(names[-1])
        return Place(anchor, names, contents, tracker, left_out, trail.deleted_in)

    def _contents(self, anchor: FileAnchor, pattern: str) -> tree.Contents:
        """A folder's hash leaves out what git ignores. Git is asked only if it differs."""
        contents = self._read(pattern)
        if "sample" in anchor and contents.hash not in ("", anchor.get("hash")):
            with suppress(GitError):
                ignored = self.history.ignored_among(contents.files)
                return tree.contents(self.root, pattern, ignored) if ignored else contents
        return contents

    def _ignored_place(self, place: Place) -> Place:
        """Each checkout has its own such file, so only the one that saved the memory can judge."""
        if tree.modified(self.root, place.contents.files) == place.anchor["modified"]:
            return place._replace(anchor={**place.anchor, "hash": place.contents.hash})
        with suppress(GitError):
            if place.contents.files and place.tracker.was_saved_here():
                return place
        return place._replace(left_out=IGNORED)


def _version_of(path: str, noted: Anchors) -> Any:
    found = (anchor for anchor in noted.get("files", ()) if anchor["path"] == path)
    return next((anchors.version(anchor) or anchor.get("sample") for anchor in found), None)


def _pattern_names(pattern: str, sample: str, sample_now: str) -> list[str]:
    """A folder or glob goes where one of its files went."""
    fixed = paths.fixed_prefix(pattern)
    tail = sample[len(fixed) :]
    if not fixed or sample_now == sample or not sample_now.endswith(tail):
        return [pattern]
    return [pattern, sample_now.removesuffix(tail) + pattern[len(fixed) :]]


def _file_of(member: str | None, place: Place) -> str:
    """The present name of the file that held a definition. `member` is set for a folder's."""
    old, new = paths.fixed_prefix(place.anchor["path"]), paths.fixed_prefix(place.path)
    return place.path if member is None else new + member.removeprefix(old)


def _whereabouts(place: Place) -> list[Finding]:
    path = place.anchor["path"]
    if place.contents.files:
        return [Finding("fresh", f"{path} moved to {place.path}")] if len(place.names) > 1 else []
    if not anchors.existed(place.anchor):
        return [Finding("unanchored", f"{path} does not exist", is_news=False)]
    if place.git_failed:
        return [Finding("changed", f"{path} is missing, {_GIT_SILENT}")]
    if any(traced.has_moved for traced in place.definitions):
        return []  # the file was split up, and each definition speaks for itself
    if not place.tracker.had("file", [place.anchor.get("sample") or path, *place.names]):
        return [unchecked(path)]
    what = f"was deleted in {place.deleted_in}" if place.deleted_in else "is gone"
    return [Finding("stale", f"{path} {what}")]


def _definitions(place: Place) -> list[Finding]:
    findings = []
    causes_left = _MAX_CAUSES
    for traced in sorted(place.definitions, key=lambda t: t.verdict not in ("gone", "value gone")):
        cause = None
        if traced.verdict in DIFFERENT:
            names = [traced.anchor.get("file", place.anchor["path"]), traced.origin]
            if not place.tracker.has_evidence(traced, list(dict.fromkeys(names))):
                findings.append(unchecked(place.path))
                continue
            if causes_left:
                cause = place.tracker.cause(traced)
                causes_left -= 1
        findings.append(_finding(traced, cause))
    return findings


def _edit(place: Place, *, has_definitions: bool) -> list[Finding]:
    """A file was edited in which the memory has no definition to judge by."""
    is_unparsed = not all(map(language_of, place.contents.files))
    is_about_its_code = bool(place.anchor.get("defined")) or (
        is_unparsed and "sample" not in place.anchor and bool(place.anchor.get("identifiers"))
    )
    if has_definitions and not is_about_its_code:
        return []
    # A hook does not ask git about what it will not mention.
    may_ask = is_about_its_code or place.tracker.ws.caller.allow_slow_work
    if may_ask and "hash" in place.anchor:
        now = place.contents.hash
        if not place.tracker.had(now, place.names, lambda data: tree.blob_hash(data) != now):
            return [unchecked(place.path)._replace(is_news=is_about_its_code)]
    return [Finding("changed", f"{place.path} edited since", is_news=is_about_its_code)]


def _finding(traced: Traced, cause: str | None) -> Finding:
    name = f"`{traced.anchor['name']}`"
    moved, since = f"{name} moved to {traced.path}", _when(cause, "since")
    match traced.verdict:
        case "same":
            return Finding("fresh", moved if traced.has_moved else "")
        case "changed":
            subject = f"{moved}, and" if traced.has_moved else name
            return Finding("changed", f"{subject} changed{_when(cause)}")
        case "value gone":
            return Finding("stale", f"{name} no longer has {traced.lost_value}{since}")
        case "gone":
            return Finding("stale", f"{name} is gone from {traced.path}{since}")
        case "imported":
            return Finding("changed", f"{traced.path} only refers to {name}{since}")
        case "unknown":
            return Finding("changed", f"{name} has left {traced.path}, {_GIT_SILENT}")
        case "unreadable":
            return Finding("changed", f"{traced.path} edited since", is_news=False)


def command_findings(history: History, record: Record) -> list[Finding]:
    exit_code = record.content.get("exitCode")
    if exit_code:
        return [Finding("stale", f"it failed when last run (exit code {exit_code})")]
    since = SinceSave(history, record, lambda anchors: anchors.get("recipes"))
    return [
        _of_script(since, script, now)
        for script, now in _other_scripts(history, record).items()
        if now is None or exit_code == 0
    ]


def has_new_recipe(ws: Workspace, record: Record) -> bool:
    """Whether a pass now would be of another recipe than the one that it was verified with."""
    return any(_other_scripts(History(ws), record).values())


def _other_scripts(history: History, record: Record) -> dict[str, str | None]:
    """Those of a command's scripts that have changed, with their hashes now, or have gone."""
    scripts, commit = record.anchors.get("scripts", []), record.anchors.get("commit", "")

    def at_the_save() -> list[str]:
        """Empty for one that its commit does not have."""
        names = [script.partition("#")[0] for script in scripts]
        then = history.files_at(commit, names) if history.has_commit(commit) else {}
        pairs = zip(names, scripts, strict=True)
        return [anchors.script_hash_in(then.get(name), script) or "" for name, script in pairs]

    recipes = record.anchors.get("recipes")
    if scripts and "recipes" not in record.anchors:
        with suppress(GitError):
            recipes = history.remembered(["recipes", scripts, commit], at_the_save)
    then = dict(zip(scripts, recipes, strict=False)) if isinstance(recipes, list) else {}
    now = {script: anchors.script_hash(history.root, script) for script in scripts}
    return {s: hash for s, hash in now.items() if not hash or then.get(s, "") not in ("", hash)}


def _of_script(since: SinceSave, script: str, now: str | None) -> Finding:
    history, (file, _, name) = since.history, script.partition("#")

    def hash_in(data: bytes) -> str | None:
        return anchors.script_hash_in(data or None, script)

    def find_cause() -> str | None:
        return history.describe(since.last_change(file, now, hash_in))

    left_out = history.why_left_out(file) if now is None else ""
    if left_out or not since.had([script, now], [file], lambda x: hash_in(x) not in (None, now)):
        return unchecked(file, left_out)
    if now is None:
        return Finding("stale", f"{file} no longer has `{name}`" if name else f"{file} is gone")
    cause = history.if_known(["recipe changed", script, now, since.key], find_cause)
    subject = f"`{name}` in {file}" if name else file
    return Finding("changed", f"{subject} changed{_when(cause)} after this last passed")


def _when(cause: str | None, preposition: str = "in") -> str:
    if cause == UNCOMMITTED:
        return " (not committed)"
    return f" {preposition} {cause}" if cause else ""
