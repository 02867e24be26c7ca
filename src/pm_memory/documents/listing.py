"""Listing a working tree's documents, and checking cheaply whether that list is still right."""

import json
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.project import Project
from pm_memory.documents.collections import MAX_DOCUMENTS, Collection
from pm_memory.documents.tree import NOTES, Rules, is_note, name_of, role_of
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

UNKNOWN, ABSENT = "", "-"
_CONTROLS = (".gitignore", ".gitattributes")
_MAX_FOLDERS = 50_000
# The ignore files above a folder, the nearest first, each with the folder that it is in.
Ignores = list[tuple[str, "GitIgnoreSpec"]]
# A worktree has a list for each kind of caller, so the team's has no row that names a private file.
WITH_COLLECTIONS, _FOR_THE_TEAM = b"\0collections", b"\0team"
_REPOSITORY = ""  # its key among the listings


class Listing(NamedTuple):
    """Everything that the list of documents depends on, as it was when the list was made."""

    rules: str
    controls: dict[str, str]  # the stamps of git's index and of its ignore and attribute files
    folders: dict[str, tuple[str, int]]  # each with its stamp, and a checksum of its names


def stamp_of(path: str) -> str:
    """A value that changes whenever the file does. UNKNOWN must never count as unchanged."""
    try:
        info = os.lstat(path)
    except OSError:
        return ABSENT
    # A second write within one tick of the file system's clock would leave the same times.
    changed = info.st_ctime_ns
    if os.name == "nt":  # there, that is the time of creation
        changed = max(changed, info.st_mtime_ns)
    keeps_whole_seconds = changed % 1_000_000_000 == 0
    tick = 2_000_000_000 if keeps_whole_seconds else 20_000_000
    if abs(time.time_ns() - changed) < tick:
        return UNKNOWN
    return f"{info.st_mtime_ns} {changed} {info.st_size} {info.st_ino}"


def unchanged(path: str, before: str) -> bool:
    return before != UNKNOWN and stamp_of(path) == before


def _recheck(root: Path, rules: Rules, listing: Listing) -> Listing | None:
    """The listing with fresh stamps, or None if documents may have come or gone."""
    if listing.rules != rules.key or not all(unchanged(*each) for each in listing.controls.items()):
        return None
    top, restamped = str(root), {}
    for folder, (before, names) in listing.folders.items():
        if not unchanged(f"{top}/{folder}", before):
            # Saving source code touches its folder too, and is no reason to start git.
            restamped[folder] = _scan(top, folder, rules).seen
            if restamped[folder][1] != names:
                return None
    return listing._replace(folders=listing.folders | restamped) if restamped else listing


def _of_repository(project: Project, rules: Rules) -> tuple[Listing, list[str]]:
    """Stamps are taken before git is asked, so a change in between shows at the next check."""
    root, known = str(project.root), None
    listing = Listing(rules.key, {}, {})
    if project.git_dir and project.common_dir:
        personal = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
        ignores = (project.common_dir / "info/exclude", personal / "git/ignore")
        for path in map(str, (project.git_dir / "index", *ignores)):
            listing.controls[path] = stamp_of(path)
    found = _walk(root, "", rules, listing)
    with suppress(git.GitError):
        known = git.Repo(project).visible(only_ours=True) if project.git_dir else None
    if known is not None:
        found = [path for path in known if not is_note(path) and rules.admits(path)]
        # A file that was added by force lies in a folder that the walk left out.
        above = {folder for path in found for folder in paths.prefixes(path)[:-1]}
        # git goes on listing the files of a folder that a link has replaced.
        linked = tuple(f"{f}/" for f in above if f and os.path.islink(f"{root}/{f}"))
        found = [path for path in found if not path.startswith(linked)]
        for folder in above - listing.folders.keys():
            if not f"{folder}/".startswith(linked):
                listing.folders[folder] = _scan(root, folder, rules).seen
    elif project.git_dir:  # git failed, so this list must not be kept
        listing = listing._replace(rules=UNKNOWN)
    found += _walk(root, NOTES, rules, listing)
    return listing, [path for path in dict.fromkeys(found) if os.path.lexists(f"{root}/{path}")]


def of_folder(folder: Path, rules: Rules) -> tuple[Listing, list[str]]:
    """A collection's documents. Git is not asked, but `.gitignore` files count."""
    listing = Listing(rules.key, {}, {})
    return listing, _walk(str(folder), "", rules, listing)


class _Scan(NamedTuple):
    seen: tuple[str, int]
    folders: list[str]
    documents: list[str]
    controls: list[str]
    is_repository: bool


def _scan(root: str, folder: str, rules: Rules) -> _Scan:
    full, prefix = f"{root}/{folder}", f"{folder}/".lstrip("/")
    before = stamp_of(full)
    entries = {}
    if folder != NOTES or os.path.realpath(full) == os.path.normpath(full):
        with suppress(OSError), os.scandir(full) as found:
            entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in found}
    inside = sorted((prefix + name, is_folder) for name, is_folder in entries.items())
    folders = [path for path, is_folder in inside if is_folder and rules.enters(path)]
    documents = [path for path, is_folder in inside if not is_folder and rules.wants(path)]
    controls = [f"{root}/{prefix}{name}" for name in _CONTROLS if name in entries]
    names = zlib.crc32(ascii((folders, documents, controls, ".git" in entries)).encode())
    return _Scan((before, names), folders, documents, controls, ".git" in entries)


def _walk(root: str, start: str, rules: Rules, listing: Listing) -> list[str]:
    """Note every folder in which a document could appear, and return those that are there."""
    found: list[str] = []
    pending: list[tuple[str, Ignores]] = [(start, [])]
    for folder, ignores in pending:
        scan = _scan(root, folder, rules)
        listing.folders[folder] = scan.seen
        if scan.is_repository and folder != start:
            continue
        listing.controls.update({path: stamp_of(path) for path in scan.controls})
        if start != NOTES and scan.controls and scan.controls[0].endswith(".gitignore"):
            ignores = [(folder, _read_ignores(scan.controls[0])), *ignores]
        found += [path for path in scan.documents if not _ignored(path, ignores)]
        if len(pending) < _MAX_FOLDERS:
            pending += [(sub, ignores) for sub in scan.folders if not _ignored(f"{sub}/", ignores)]
    return found


def _read_ignores(path: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    lines = []
    if os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK):
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = file.read().splitlines()
    patterns: list[Any] = []
    for line in lines:
        with suppress(Exception):  # pathspec and `re` refuse some lines that git just passes over
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


def _ignored(path: str, ignores: Ignores) -> bool:
    verdicts = (spec.check_file(path[len(top) :].lstrip("/")).include for top, spec in ignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)


class KnownFiles:
    """What the database says of a tree, held in memory until its generation moves on."""

    def __init__(self, db: Database, key: bytes) -> None:
        self.db, self.key = db, key
        self.id, self.generation = 0, -1
        self.listings: dict[str, Listing] = {}  # by the prefix of their paths
        self.stamps: dict[str, str] = {}
        self.next_lazy_check = 0.0

    @classmethod
    def of(cls, db: Database, ws: Workspace, collections: tuple[Collection, ...]) -> "KnownFiles":
        key = os.fsencode(ws.project.root)
        if ws.caller.team_only:
            key += _FOR_THE_TEAM
        elif collections:
            key += WITH_COLLECTIONS
        known: KnownFiles | None = db.cache.get(cls)
        if known is None or known.key != key:
            known = db.cache[cls] = cls(db, key)
        return known

    def load(self) -> bool:
        """Returns whether anything was new."""
        query = "SELECT id, generation FROM trees WHERE root = ?"
        found = self.db.execute(query, (self.key,)).fetchone() or (0, 0)
        if found == (self.id, self.generation):
            return False
        self.id, self.generation = found
        with self.db.transaction("DEFERRED"):
            saved = self.db.value("SELECT listing FROM trees WHERE id = ?", self.id) or "{}"
            self.listings = {prefix: Listing(*each) for prefix, each in json.loads(saved).items()}
            rows = self.db.execute("SELECT path, stamp FROM files WHERE tree = ?", (self.id,))
            self.stamps = dict(rows.fetchall())
        return True

    def update(self, project: Project, rules: Rules, collections: tuple[Collection, ...]) -> bool:
        """List the documents again if any may have come or gone. Returns whether it did."""
        places = {_REPOSITORY: (project.root, rules)}
        for collection in collections:
            places[collection.prefix] = collection.folder, rules.for_collection(collection.folder)
        listings = {}
        for prefix in places.keys() & self.listings.keys():
            listing = _recheck(*places[prefix], self.listings[prefix])
            if listing:
                listings[prefix] = listing
        if listings.keys() == places.keys() == self.listings.keys():
            if listings != self.listings:
                # If another process has listed the tree since, its generation differs and it wins.
                update = "UPDATE trees SET listing = ? WHERE id = ? AND generation = ?"
                with self.db.transaction():
                    self.db.execute(update, (json.dumps(listings), self.id, self.generation))
                self.listings = listings
            return False
        listings[_REPOSITORY], paths = _of_repository(project, rules)
        for collection in collections:
            listings[collection.prefix], found = of_folder(*places[collection.prefix])
            paths += [collection.prefix + path for path in found[:MAX_DOCUMENTS]]
        with self.db.transaction():
            self._save(listings, paths)
        forget_trees(self.db, lambda key: not os.path.isdir(key.partition(b"\0")[0]))
        self.load()
        return True

    def _save(self, listings: dict[str, Listing], paths: list[str]) -> None:
        db = self.db
        [tree] = db.column(
            "INSERT INTO trees VALUES (NULL, ?, 1, ?) ON CONFLICT (root) DO UPDATE "
            "SET listing = excluded.listing, generation = generation + 1 RETURNING id",
            self.key,
            json.dumps(listings),
        )
        delete = f"DELETE FROM files WHERE tree = ? AND path NOT IN {LIST}"
        db.execute(delete, (tree, listed(paths)))
        known = set(db.column("SELECT path FROM files WHERE tree = ?", tree))
        new = [(tree, p, name_of(p), UNKNOWN, role_of(p)) for p in paths if p not in known]
        db.executemany("INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, NULL, NULL, ?)", new)
        before = self.listings.get(_REPOSITORY)
        if not before or before.rules != listings[_REPOSITORY].rules:  # such as the limit on size
            db.execute("UPDATE files SET stamp = ? WHERE tree = ?", (UNKNOWN, tree))


def forget_trees(db: Database, is_unwanted: Callable[[bytes], bool]) -> None:
    """`is_unwanted` gets each list's key: its worktree's root, and the kind of caller."""
    with db.transaction():
        for id, key in db.execute("SELECT id, root FROM trees").fetchall():
            if is_unwanted(key):
                db.execute("DELETE FROM files WHERE tree = ?", (id,))
                db.execute("DELETE FROM trees WHERE id = ?", (id,))
