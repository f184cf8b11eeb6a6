"""A store's database and blobs, opened and brought up to date."""

import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import peewee

from wind import files
from wind.errors import Unavailable
from wind.records import rfc3339
from wind.store import schema
from wind.store.blobs import Blobs

Row = dict[str, Any]

_PRAGMAS = {
    "synchronous": "full",  # A receipt promises that the row survives a power cut.
    "foreign_keys": 1,
    "secure_delete": 1,  # What is forgotten must not linger in free pages.
}


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = files.private_dir(folder)
        self.blobs = Blobs(folder / "blobs")
        self._path = folder / "wind.db"
        self._database = peewee.SqliteDatabase(str(self._path), pragmas=_PRAGMAS, timeout=60)
        self._database.register_function(str.casefold, "casefold", 1)  # lower() knows only ASCII.
        weakref.finalize(self, self._database.close)  # Closing folds the journal into the file.
        if not self._path.exists():  # SQLite would make it readable by all.
            self._path.touch(mode=0o600)
        with self._translating():
            if schema.version(self._database) < len(schema.MIGRATIONS):
                with files.locked(folder / "migration.lock"):
                    self._database.execute_sql("PRAGMA journal_mode = wal").fetchall()
                    with self.writing():
                        schema.migrate(self._database)

    @contextmanager
    def writing(self) -> Iterator[None]:
        # SQLite's own wait is a series of ever longer sleeps; a lock wakes the next writer at once.
        queue = files.locked(self.folder / "writers.lock")
        with queue, self._translating(), self._database.atomic("IMMEDIATE"):
            yield

    def rows(self, query: Any) -> list[Row]:
        with self._translating():
            return list(query.dicts().execute(self._database))

    def row(self, query: Any) -> Row | None:
        return next(iter(self.rows(query.limit(1))), None)

    def run(self, query: Any) -> int:
        """The new row's id after an insert; otherwise how many rows changed."""
        with self._translating():
            return int(query.execute(self._database) or 0)

    def insert(self, table: Any, row: Row) -> int:
        """The new row's id. For the index, where the query builder is too slow."""
        with self._translating():
            return int(self._database.execute_sql(_insert(table, row), [*row.values()]).lastrowid)

    def insert_all(self, table: Any, rows: Sequence[tuple[object, ...]]) -> None:
        """Each row has every column, in order."""
        with self._translating(), peewee.__exception_wrapper__:  # type: ignore[attr-defined]
            self._database.cursor().executemany(_insert(table, table._columns), rows)

    def erase_journal(self) -> None:
        """Deleted text stays in the write-ahead log until this."""
        with self._translating():
            self._database.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except peewee.DatabaseError as error:
            raise Unavailable(
                f"the store at {self._path} cannot be used: {error}",
                hint="check the disk's free space and that file, then run: wind flush",
            ) from error


def _insert(table: Any, names: Collection[str]) -> str:
    return (
        f"INSERT INTO {table.__name__} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
    )


def now() -> str:
    return rfc3339(datetime.now(UTC))
