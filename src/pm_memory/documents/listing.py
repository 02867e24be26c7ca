"""Keeping the index's list of paths equal to the documents that there are."""

import json
import os

from pm_memory.base.project import Project
from pm_memory.documents import survey, tables
from pm_memory.documents.collections import MAX_DOCUMENTS, Collection
from pm_memory.documents.rules import Rules
from pm_memory.documents.survey import Listing
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.workspace import Workspace

# A worktree has a list for each kind of caller, so the team's has no row that names a private file.
_WITH_COLLECTIONS, _FOR_THE_TEAM = b"\0collections", b"\0team"
_REPOSITORY = ""  # its key among the listings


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
            key += _WITH_COLLECTIONS
        known: KnownFiles | None = db.cache.get("known files")
        if known is None or known.key != key:
            known = db.cache["known files"] = cls(db, key)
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
        still_true = {}
        for prefix in places.keys() & self.listings.keys():
            folder, its_rules = places[prefix]
            listing = survey.recheck(str(folder), self.listings[prefix], its_rules)
            if listing:
                still_true[prefix] = listing
        if still_true.keys() == places.keys() == self.listings.keys():
            self._save_stamps(still_true)
            return False
        listings, paths = {}, []
        for prefix, (folder, its_rules) in places.items():
            if prefix == _REPOSITORY:
                listings[prefix], found = survey.of_repository(project, its_rules)
            else:
                listings[prefix], found = survey.of_folder(folder, its_rules)
                found = found[:MAX_DOCUMENTS]
            paths += [prefix + path for path in found]
        with self.db.transaction():
            self._save(listings, paths)
            _forget_removed_trees(self.db)
        self.load()
        return True

    def _save_stamps(self, listings: dict[str, Listing]) -> None:
        if listings == self.listings:
            return
        with self.db.transaction():
            # If another process has listed the tree since, its generation differs and it wins.
            update = "UPDATE trees SET listing = ? WHERE id = ? AND generation = ?"
            self.db.execute(update, (json.dumps(listings), self.id, self.generation))
        self.listings = listings

    def _save(self, listings: dict[str, Listing], paths: list[str]) -> None:
        db = self.db
        [tree] = db.column(
            "INSERT INTO trees VALUES (NULL, ?, 1, ?) ON CONFLICT (root) DO UPDATE "
            "SET listing = excluded.listing, generation = generation + 1 RETURNING id",
            self.key,
            json.dumps(listings),
        )
        db.execute(
            f"DELETE FROM files WHERE tree = ? AND path NOT IN {LIST}", (tree, listed(paths))
        )
        tables.add_files(db, tree, paths)
        before = self.listings.get(_REPOSITORY)
        if not before or before.rules != listings[_REPOSITORY].rules:  # such as the limit on size
            db.execute("UPDATE files SET stamp = ? WHERE tree = ?", (survey.UNKNOWN, tree))


def forget_collections(db: Database) -> None:
    """Drop every list that has collections in it. A caller who still has some lists them anew."""
    with db.transaction():
        for id, key in db.execute("SELECT id, root FROM trees").fetchall():
            if key.endswith(_WITH_COLLECTIONS):
                _forget(db, id)


def _forget_removed_trees(db: Database) -> None:
    for id, key in db.execute("SELECT id, root FROM trees").fetchall():
        if not os.path.isdir(key.partition(b"\0")[0]):
            _forget(db, id)


def _forget(db: Database, tree: int) -> None:
    db.execute("DELETE FROM files WHERE tree = ?", (tree,))
    db.execute("DELETE FROM trees WHERE id = ?", (tree,))
