"""A store's database and blobs, opened and brought up to date."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import peewee

from wind.model.records import rfc3339
from wind.store import migrations
from wind.store.engines import log_storage
from wind.store.engines.base import Engine, Row, insert_statement
from wind.store.engines.blobs import Blobs, Folder
from wind.store.engines.log_storage import LogFolder, LogStorage
from wind.store.engines.sqlite import Sqlite
from wind.store.prepared import Prepared
from wind.util import files

__all__ = ["Row", "Store", "now"]


class Store:
    def __init__(
        self,
        folder: Path,
        engine: Engine | None = None,
        blobs: Blobs | None = None,
        log: LogStorage | None = None,
    ):
        """Open the store, by default in `folder`, with the log beside it so as to outlive it."""
        self.folder = files.private_dir(folder)
        self.engine: Engine = engine or Sqlite(folder)
        self.blobs: Blobs = blobs or Folder(folder / "blobs")
        self.log: LogStorage = log or LogFolder(folder.parent / log_storage.FOLDER)
        self._database = self.engine.database
        with self.engine.connected():
            if migrations.version(self._database) < len(migrations.MIGRATIONS):
                with self.writing("schema"):
                    migrations.migrate(self._database, self.engine.dialect)

    @contextmanager
    def writing(self, scope: str) -> Iterator[None]:
        """Open a transaction that waits for others of its `scope`, such as a conversation."""
        from wind.store import usage_totals  # A search has no time for it.

        with self.engine.transaction(scope):
            yield
            usage_totals.catch_up(self.engine)

    def rows(self, query: Any) -> list[Row]:
        with self.engine.connected():
            return list(peewee.DictCursorWrapper(self._execute(query)))

    def tuples(self, query: Any) -> list[Any]:
        """Return the rows as the driver gives them, which is several times quicker."""
        with self.engine.connected(), peewee.__exception_wrapper__:  # type: ignore[attr-defined]
            return list(self._execute(query).fetchall())

    def row(self, query: Any) -> Row | None:
        return next(iter(self.rows(query.limit(1))), None)

    def count(self, query: Any) -> int:
        counted = peewee.Select([query.alias("counted")], [peewee.fn.COUNT(1).alias("n")])
        return int(self.rows(counted)[0]["n"])

    def run(self, query: Any) -> int:
        """Execute a query and return how many rows it changed."""
        with self.engine.connected():
            return int(self._execute(query).rowcount)

    def insert(self, table: Any, row: Row) -> int:
        """Insert a row and return its id."""
        with self.engine.connected():
            return self.engine.insert(table, row)

    def insert_all(self, table: Any, rows: Sequence[tuple[object, ...]]) -> None:
        """Insert many rows, each with every column in order."""
        if rows:
            with self.engine.connected():
                self.engine.insert_all(table, rows)

    def insert_missing(self, table: Any, rows: Sequence[tuple[object, ...]]) -> None:
        """Insert those of the rows whose keys the table lacks."""
        if rows:
            insert = insert_statement(table, table._columns, self._database.param)
            with self.engine.connected():
                self.engine.run_for_each(f"{insert} ON CONFLICT DO NOTHING", rows)

    def update(self, table: Any, row_id: int, changes: Row) -> None:
        mark = self._database.param
        settings = ", ".join(f"{name} = {mark}" for name in changes)
        statement = f"UPDATE {table.__name__} SET {settings} WHERE id = {mark}"
        with self.engine.connected():
            self._database.execute_sql(statement, [*changes.values(), row_id])

    def delete(self, table: Any, column: str, value: int | str) -> None:
        """Delete the rows that have `value` in that column."""
        with self.engine.connected():
            where = f"{column} = {self._database.param}"
            self._database.execute_sql(f"DELETE FROM {table.__name__} WHERE {where}", [value])

    def erase_deleted(self) -> None:
        with self.engine.connected():
            self.engine.erase_deleted()

    def _execute(self, query: Any) -> Any:
        if isinstance(query, Prepared):
            return self._database.execute_sql(*query.sql(self._database))
        return self._database.execute(query)


def now() -> str:
    return rfc3339(datetime.now(UTC))
