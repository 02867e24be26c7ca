"""SQLite connections, transactions, locks and their errors."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pm_memory.base.files import size_of
from pm_memory.errors import PmError, from_os_error, invalid
from pm_memory.redact.safe_text import safe_repr

# `x IN {LIST}` takes one parameter, `listed(values)`, however many values there are.
LIST = "(SELECT value FROM json_each(?))"
_OLDEST_SQLITE = (3, 35)  # the first with RETURNING
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
_CANNOT_WRITE = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
_FILE_SYSTEM = (*_CANNOT_WRITE, sqlite3.SQLITE_FULL, sqlite3.SQLITE_PERM, sqlite3.SQLITE_NOLFS)
_LARGE_CACHE_KIB = 128_000
_SHM_BYTES = 32768  # the least that SQLite's `-shm` file takes
T = TypeVar("T")


class Database(sqlite3.Connection):
    mirror: Path  # of a store: the copy of its log
    vectors: "Database | None" = None  # of a keyword index, once they are open
    long_lived = False  # as its workspace's caller is
    defers_indexing = False  # see `graph_tables.indexing_once`
    # Set if a full or read-only disk made it open without locks. Any change ends its use.
    frozen: tuple[int, ...] | None = None

    def __init__(self, path: Path, uri: str, wait: float) -> None:
        super().__init__(uri, timeout=wait, isolation_level=None, check_same_thread=False, uri=True)
        self.path = path
        self.inode = 0 if uri == ":memory:" else path.stat().st_ino
        self.cache: dict[object, Any] = {}  # what a class or function derives from it, by owner
        # By id, the endings whose work this checkout has. branch_view.py fills it before queries.
        self.ended_here: dict[str, Any] = {}
        self.create_function("has_ended_here", 1, self.ended_here.__contains__)

    def close(self) -> None:
        if self.vectors:
            self.vectors.close()
        self.cache.clear()
        super().close()

    def value(self, sql: str, *params: Any) -> Any:
        """The first column of the first row, or None if there is no row."""
        row = self.execute(sql, params).fetchone()
        return None if row is None else row[0]

    def column(self, sql: str, *params: Any) -> list[Any]:
        return [row[0] for row in self.execute(sql, params)]

    def meta(self, name: str) -> Any:
        return self.value("SELECT value FROM meta WHERE name = ?", name)

    def set_meta(self, name: str, value: str | bytes | int | None) -> None:
        self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    def script(self, sql: str) -> None:
        """Run statements inside the open transaction, which `executescript` would commit."""
        statement = ""
        for line in sql.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                self.execute(statement)
                statement = ""

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        """All or nothing. Inside another transaction it becomes part of that one."""
        if self.in_transaction:
            yield
            return
        self.execute(f"BEGIN {mode}")
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            self.rollback()
            raise

    @contextmanager
    def large_cache(self) -> Iterator[None]:
        """For bulk work, which writes all over the indexes. Only pages in use take memory."""
        usual = self.value("PRAGMA cache_size")
        self.execute(f"PRAGMA cache_size = -{_LARGE_CACHE_KIB}")
        try:
            yield
        finally:
            self.execute(f"PRAGMA cache_size = {usual}")

    def was_replaced(self) -> bool:
        """Whether the file was deleted or swapped since it was opened, as `git clean` does."""
        try:
            if self.frozen is not None and self.frozen != _disk_state(self.path):
                return True
            return self.path.stat().st_ino != self.inode
        except OSError:
            return True

    def compact(self) -> None:
        """Leave no deleted byte in the file or its write-ahead log."""
        self.execute("VACUUM")
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise PmError("STORE_BUSY", "another process is reading the store. Try again.")


class DisposableDatabase(Database):
    """One that can be worked out again. A statement that meets damage deletes it, then fails.

    Callers carry on without such a database when it fails, so the damage would otherwise last.
    """

    was_damaged = False

    def execute(self, sql: str, params: Any = (), /) -> sqlite3.Cursor:
        return self._watched(super().execute, sql, params)

    def executemany(self, sql: str, rows: Iterable[Any], /) -> sqlite3.Cursor:
        return self._watched(super().executemany, sql, rows)

    def _watched(self, run: Callable[[str, Any], T], sql: str, params: Any) -> T:
        try:
            return run(sql, params)
        except sqlite3.DatabaseError as error:
            if is_damage(error) and not self.was_replaced():
                self.was_damaged = True
                with suppress(OSError):  # Windows keeps an open file: doctor removes it
                    remove(self.path)
            raise


def listed(values: Iterable[Any]) -> str:
    return json.dumps(list(values))


def require_sqlite_features() -> None:
    """Called before a store is made, so that the cause is named before any save fails."""
    fault = f"is version {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info >= _OLDEST_SQLITE:
        with closing(sqlite3.connect(":memory:")) as probe, suppress(sqlite3.OperationalError):
            probe.execute("CREATE VIRTUAL TABLE words USING fts5(word)")
            probe.execute("SELECT * FROM json_each('[]')")
            return
        fault = "was built without FTS5 or JSON"
    raise PmError(
        "SQLITE_TOO_OLD",
        f"pm needs SQLite 3.35 or later with FTS5 and JSON, and this Python's {fault}. "
        "Install pm with another Python, as `uv tool install --managed-python` does.",
    )


def connect(path: Path, wait: float, factory: type[Database] = Database) -> Database:
    """Open a file that only its owner can read, waiting up to `wait` seconds for any lock."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        require_sqlite_features()
    if path.is_symlink():
        raise invalid(f"{path.name} is a link. Remove it: pm keeps its databases in place.")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    db = factory(path, path.as_uri(), wait)
    if _cannot_use_wal_files(db):
        # Then no other process has it open either, and what it holds can still be read.
        db.close()
        db = factory(path, f"{path.as_uri()}?immutable=1", wait)
        db.frozen = _disk_state(path)
    return db


def _cannot_use_wal_files(db: Database) -> bool:
    """Whether a full disk or a read-only folder denies SQLite the files that WAL mode needs."""
    has_wal_files = size_of(f"{db.path}-wal") > 0 or size_of(f"{db.path}-shm") >= _SHM_BYTES
    if has_wal_files or size_of(db.path) == 0:
        return False
    try:
        db.value("PRAGMA user_version")
    except sqlite3.DatabaseError as error:
        return _code(error) in _CANNOT_WRITE and not _can_write_beside(db.path)
    return False


def _disk_state(path: Path) -> tuple[int, ...]:
    return path.stat().st_mtime_ns, size_of(f"{path}-wal"), _can_write_beside(path)


def _can_write_beside(path: Path) -> bool:
    from shutil import disk_usage

    return os.access(path.parent, os.W_OK) and disk_usage(path).free > 8 * _SHM_BYTES


def use_wal(db: Database, wait: float) -> None:
    # Changing the journal mode does not wait for locks, and processes race to do it.
    deadline = time.monotonic() + wait
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _code(error) not in _BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def open_disposable(
    path: Path, schema: str, version: int, wait: float, kept: tuple[str, ...] = ()
) -> Database:
    """A database that can be worked out again: damaged or of another version, it starts over.

    The tables in `kept` hold a person's work. Their rows are carried over into a later version,
    whose new columns need defaults, and the file of a later version is used as it is.
    """
    db = connect(path, wait, DisposableDatabase)
    try:
        found = db.value("PRAGMA user_version")
        db.value("SELECT count(*) FROM sqlite_master")
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            db.close()
            raise
        found = None
    if found is None or (found not in (0, version) and not kept):
        db.close()
        remove(path)
        db = connect(path, wait, DisposableDatabase)
        found = 0
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA secure_delete = ON")
    if found < version:
        use_wal(db, wait)
        with db.transaction():
            if db.value("PRAGMA user_version") < version:
                _replace_tables(db, f"{schema}\nPRAGMA user_version = {version};", kept)
    return db


def _replace_tables(db: Database, schema: str, kept: tuple[str, ...]) -> None:
    tables = db.column(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    )
    carried = [table for table in tables if table in kept]
    for table in tables:
        if table in carried:
            db.execute(f"CREATE TEMP TABLE old_{table} AS SELECT * FROM {table}")
        db.execute(f'DROP TABLE "{table}"')
    db.script(schema)
    for table in carried:
        columns = "SELECT name FROM pragma_table_info(?)"
        common = db.column(f"{columns} INTERSECT {columns}", table, f"old_{table}")
        names = ", ".join(f'"{name}"' for name in common)
        db.execute(f"INSERT INTO {table} ({names}) SELECT {names} FROM old_{table}")
        db.execute(f"DROP TABLE old_{table}")


def remove(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_damage(error: sqlite3.Error) -> bool:
    return _code(error) in _DAMAGE


def is_passing(error: sqlite3.Error) -> bool:
    """Whether the cause is a lock or the disk, and neither the database nor the statement."""
    return _code(error) in (*_BUSY, *_FILE_SYSTEM)


@contextmanager
def coded_errors() -> Iterator[None]:
    """Turn the faults of SQLite and of the file system into errors that say what to do."""
    try:
        yield
    except sqlite3.Error as error:
        raise _coded(error) from error
    except BrokenPipeError:
        raise
    except OSError as error:
        raise from_os_error(error) from error


def _coded(error: sqlite3.Error) -> PmError:
    code = _code(error)
    if code in _BUSY:
        return PmError("STORE_BUSY", "another process holds the store. Try again in a moment.")
    if code in _DAMAGE:
        advice = "Run `pm doctor --fix`."
        return PmError("STORE_DAMAGED", f"the store is unreadable ({error}). {advice}")
    if code in _FILE_SYSTEM:
        advice = "Nothing was saved. Check free space and permissions, then try again."
        return PmError("IO_ERROR", f"{error}. {advice}")
    # SQLite may quote a part of the statement, such as a search's words.
    return PmError(
        "INTERNAL_ERROR",
        f"SQLite {sqlite3.sqlite_version} refused a statement: {safe_repr(error)}. "
        "If `pm doctor` finds nothing wrong, this is a fault in pm.",
    )


def batches(items: Iterable[T], size: int = 250) -> Iterator[list[T]]:
    """The usual size is small enough for a transaction that other writers never wait long for."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def empty_database(path: Path, schema: str) -> Database:
    """A stand-in, in memory, for the owner's database at `path`."""
    db = Database(path, ":memory:", 0)
    db.script(schema + "\n")
    return db


@contextmanager
def file_lock(path: Path, wait: float) -> Iterator[bool]:
    """Wait up to `wait` seconds for a lock between processes, and say whether it is ours.

    SQLite's lock is portable, and ends with the process that holds it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=wait, isolation_level=None)) as holder:
        is_ours = True
        try:
            holder.execute("PRAGMA journal_mode = OFF")
            holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            is_ours = False
        yield is_ours


def is_locked(path: Path) -> bool:
    """Whether someone holds the lock. Asking does not make it look held to others who ask."""
    if not path.exists():
        return False
    with closing(sqlite3.connect(path, timeout=0)) as reader:
        try:
            reader.execute("PRAGMA user_version")
        except sqlite3.OperationalError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
