"""The SQLite engine, for the local store and for a server on one machine."""

import os
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import peewee

from wind.store.engines.base import LOCK_SECONDS, Row, insert_statement
from wind.store.migrations import Dialect
from wind.util import files
from wind.util.errors import Unavailable

LOCKS_OF_A_KIND = 64  # Names share lock files, since a lock file cannot be removed safely.

_PRAGMAS = {
    "synchronous": "full",  # A receipt promises that the row survives a power cut.
    "fullfsync": 1,  # On macOS, a plain fsync leaves it in the drive's cache.
    "checkpoint_fullfsync": 1,
    "foreign_keys": 1,
    "cache_size": -16_000,  # KiB, so that indexing a trace writes each page once.
    "wal_autocheckpoint": 4000,  # Pages. Most traces rewrite the same ones.
    "secure_delete": 1,  # What is forgotten must not linger in free pages.
}


class Sqlite:
    dialect: Dialect = "sqlite"

    def __init__(self, folder: Path) -> None:
        path = files.private_dir(folder) / "wind.db"
        self.name, self._locks = str(path), folder / "locks"
        self._path = path
        self._unlocked_since: int | None = None  # The file's mtime, if it is read without a lock.
        database = peewee.SqliteDatabase(self._uri(), uri=True, pragmas=_PRAGMAS, timeout=60)
        database.register_function(_holds, "holds", 2)
        self.database: peewee.Database = database
        weakref.finalize(self, database.close)  # Closing folds the journal into the file.
        if not (path.exists() and path.stat().st_size):
            path.touch(mode=0o600)  # SQLite would make it readable by all.
            with files.holding(self._locks / "writers"), self.connected():
                database.execute_sql("PRAGMA journal_mode = wal").fetchall()

    def _uri(self) -> str:
        """Build the database's URI: read-only if its folder is, as in an agent's sandbox."""
        uri = self._path.absolute().as_uri()
        if os.access(self._path.parent, os.W_OK) or not self._path.exists():
            return uri
        modified = self._path.stat().st_mtime_ns
        if os.path.exists(f"{self._path}-wal"):
            return f"{uri}?mode=ro"
        # SQLite cannot make its lock file here. With no log, the database's own file is whole.
        self._unlocked_since = modified
        return f"{uri}?immutable=1"

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            yield
        except peewee.DatabaseError as error:
            raise Unavailable(
                f"the store at {self.name} cannot be used: {error}",
                hint="check the disk's free space and that file, then run: wind flush",
            ) from error
        finally:
            self._require_unchanged()

    def _require_unchanged(self) -> None:
        """Reject what was read without a lock, if a writer came meanwhile."""
        if self._unlocked_since and self._path.stat().st_mtime_ns != self._unlocked_since:
            raise Unavailable(f"the store at {self.name} changed as it was read", hint="try again")

    @contextmanager
    def transaction(self, scope: str) -> Iterator[None]:
        # SQLite's own wait is a series of ever longer sleeps; a lock wakes the next writer at once.
        queue = files.holding(self._locks / "writers", LOCK_SECONDS)
        with queue, self.connected(), self.database.atomic("IMMEDIATE"):
            yield

    def try_scope(self, scope: str) -> bool:
        return True  # There is one writer at a time.

    def holding(self, kind: str, name: str, *, wait: bool) -> AbstractContextManager[bool]:
        shared = zlib.crc32(name.encode()) % LOCKS_OF_A_KIND
        path = self._locks / f"{kind}-{shared}"
        return files.holding(path, LOCK_SECONDS) if wait else files.locked(path, 0)

    def insert(self, table: Any, row: Row) -> int:
        statement = insert_statement(table, row, "?")
        return int(self.database.execute_sql(statement, [*row.values()]).lastrowid)

    def insert_all(self, table: Any, rows: Sequence[tuple[object, ...]]) -> None:
        self.run_for_each(insert_statement(table, table._columns, "?"), rows)

    def run_for_each(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        with peewee.__exception_wrapper__:  # type: ignore[attr-defined]
            self.database.cursor().executemany(statement, rows)

    def first_of_each(self, query: Any, key: Any, order: Any) -> Any:
        """Group by `key`: beside MIN, SQLite takes the other columns from the lowest row."""
        return query.select_extend(peewee.fn.MIN(order)).group_by(key)

    def count_on_from_highest(self, table: Any) -> None:
        """Do nothing: SQLite moves its id sequence by itself."""

    def erase_deleted(self) -> None:
        """Truncate the write-ahead log, which still holds deleted text."""
        self.database.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def _holds(whole: str, part: str) -> bool:
    return part.casefold() in whole.casefold()  # SQLite's lower() knows only ASCII.
