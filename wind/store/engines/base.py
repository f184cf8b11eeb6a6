"""What differs between SQLite and PostgreSQL, apart from search."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import peewee

from wind.store.migrations import Dialect

LOCK_SECONDS = 600  # The longest wait for a lock. A migration or a purge can take minutes.

Row = dict[str, Any]


class Engine(Protocol):
    name: str  # For messages, so without a password.
    dialect: Dialect
    database: peewee.Database

    def connected(self) -> AbstractContextManager[None]:
        """Statements inside it share one connection, and its failures are WindErrors."""

    def transaction(self, scope: str) -> AbstractContextManager[None]:
        """No two with the same `scope` run at once."""

    def holding(self, kind: str, name: str, *, wait: bool) -> AbstractContextManager[bool]:
        """A lock across processes and machines, which a crash releases."""

    def insert(self, table: Any, row: Row) -> int: ...

    def insert_all(self, table: Any, rows: Sequence[tuple[object, ...]]) -> None: ...

    def first_of_each(self, query: Any, key: Any, order: Any) -> Any:
        """`query`, with only the row that is lowest in `order` for each `key`."""

    def count_on_from_highest(self, table: Any) -> None:
        """After rows were put in with ids of their own."""

    def erase_deleted(self) -> None: ...


def insert_statement(table: Any, names: Collection[str], placeholder: str) -> str:
    values = ", ".join([placeholder] * len(names))
    return f"INSERT INTO {table.__name__} ({', '.join(names)}) VALUES ({values})"
