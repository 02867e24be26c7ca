"""Stored vectors, keyed by model and by the digest of their text. All disposable."""

import time
from collections.abc import Collection, Iterable

from pm_memory.store.db import LIST, Database, listed, open_disposable

# A claim that is older than this was left by a process that died.
CLAIM_SECONDS = 10.0
_VERSION = 1
_WAIT = 5.0  # seconds, for a lock
_SCHEMA = """
CREATE TABLE vectors (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL,
    digest TEXT NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (digest, model)
);
-- Apart from the vectors, so that loading those reads few pages.
CREATE TABLE tokens (n INTEGER PRIMARY KEY, tokens BLOB NOT NULL);
"""
# The texts that some process is embedding now. It is not part of the version, since raising that
# would throw every vector away.
_CLAIMS = """CREATE TABLE IF NOT EXISTS claims (
    digest TEXT, model TEXT, at REAL NOT NULL, PRIMARY KEY (digest, model)
) WITHOUT ROWID"""


def beside(index: Database) -> Database:
    """The vectors of a database that has a keyword index. They close with it."""
    if index.vectors is None or index.vectors.was_replaced():
        if index.vectors:
            index.vectors.close()
        path = index.path.with_suffix(".vectors.db")
        index.vectors = open_disposable(path, _SCHEMA, _VERSION, _WAIT)
    return index.vectors


def texts(index: Database, entries: Iterable[int]) -> dict[str, str]:
    """What is embedded for these entries, by its digest."""
    query = f"SELECT digest, text FROM entries WHERE n IN {LIST}"
    return dict(index.execute(query, (listed(entries),)).fetchall())


def claim(db: Database, model: str, digests: Collection[str]) -> tuple[list[str], list[str]]:
    """Of those that have no vector: the ones that are now ours to embed, and other processes'."""
    db.execute(_CLAIMS)
    unclaimed, theirs = _unclaimed(db, model, digests)
    if not unclaimed:  # as for most of the processes that look, which then need no lock
        return [], theirs
    with db.transaction():
        ours, theirs = _unclaimed(db, model, digests)
        rows = [(digest, model, time.time()) for digest in ours]
        db.executemany("INSERT OR REPLACE INTO claims VALUES (?, ?, ?)", rows)
    return ours, theirs


def _unclaimed(db: Database, model: str, digests: Collection[str]) -> tuple[list[str], list[str]]:
    claimed = claim_ages(db, model, digests)  # first, since a claim ends when its vector is there
    done = present(db, model, digests)
    unclaimed = [digest for digest in digests if digest not in done and digest not in claimed]
    return unclaimed, [digest for digest in claimed if digest not in done]


def claim_ages(db: Database, model: str, digests: Iterable[str]) -> dict[str, float]:
    """For how many seconds each has been claimed, leaving out claims that have lapsed."""
    query = f"SELECT digest, abs(? - at) FROM claims WHERE model = ? AND digest IN {LIST}"
    rows = db.execute(query, (time.time(), model, listed(digests)))
    return {digest: age for digest, age in rows if age < CLAIM_SECONDS}


def put(db: Database, model: str, rows: list[tuple[str, bytes, bytes]]) -> None:
    """Store the vectors of claimed texts. Each row is a digest, a vector and its tokens."""
    with db.transaction():
        for digest, vector, tokens in rows:
            insert = "INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)"
            added = db.execute(insert, (model, digest, vector))
            if added.rowcount:
                db.execute("INSERT INTO tokens VALUES (?, ?)", (added.lastrowid, tokens))
            db.execute("DELETE FROM claims WHERE digest = ? AND model = ?", (digest, model))


def present(db: Database, model: str, digests: Iterable[str]) -> set[str]:
    query = f"SELECT digest FROM vectors WHERE model = ? AND digest IN {LIST}"
    return set(db.column(query, model, listed(digests)))


def last_entry(index: Database) -> int:
    return int(index.value("SELECT max(n) FROM entries") or 0)


def missing(index: Database, model: str, after: int = 0) -> list[int]:
    """The entries past `after` that have no vector yet, newest first."""
    db = beside(index)
    found = []
    rows = index.execute("SELECT n, digest FROM entries WHERE n > ? ORDER BY n DESC", (after,))
    while batch := rows.fetchmany(2000):
        done = present(db, model, (digest for _, digest in batch))
        found += [n for n, digest in batch if digest not in done]
    return found


def count_unused(index: Database) -> int:
    """About how many vectors belong to no entry."""
    stored = beside(index).value("SELECT count(*) FROM vectors")
    return int(stored - index.value("SELECT entries FROM entry_totals"))


def prune(index: Database) -> None:
    """Delete the vectors of texts that are no longer indexed."""
    db = beside(index)
    live = set(index.column("SELECT digest FROM entries"))
    with db.transaction():
        rows = db.execute("SELECT n, digest FROM vectors").fetchall()
        dead = listed(n for n, digest in rows if digest not in live)
        db.execute(f"DELETE FROM vectors WHERE n IN {LIST}", (dead,))
        db.execute(f"DELETE FROM tokens WHERE n IN {LIST}", (dead,))
        db.execute(_CLAIMS)
        db.execute("DELETE FROM claims")  # a digest would confirm a guess at purged text


def compact(index: Database) -> None:
    """What was deleted from an index leaves its file, and its vectors leave theirs."""
    prune(index)
    beside(index).compact()
    index.compact()
