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
        """Share one connection among the statements inside, and raise failures as WindError."""

    def transaction(self, scope: str) -> AbstractContextManager[None]:
        """Open a transaction that never overlaps another with the same `scope`."""

    def try_scope(self, scope: str) -> bool:
        """Add a scope to the open transaction, unless another has it."""

    def holding(self, kind: str, name: str, *, wait: bool) -> AbstractContextManager[bool]:
        """Hold a lock across processes and machines. A crash releases it."""

    def insert(self, table: Any, row: Row) -> int: ...

    def insert_all(self, table: Any, rows: Sequence[tuple[object, ...]]) -> None: ...

    def run_for_each(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None: ...

    def first_of_each(self, query: Any, key: Any, order: Any) -> Any:
        """Narrow `query` to the row that is lowest in `order` for each `key`."""

    def count_on_from_highest(self, table: Any) -> None:
        """Move the id sequence past rows that were inserted with explicit ids."""

    def erase_deleted(self) -> None: ...


def insert_statement(table: Any, names: Collection[str], placeholder: str) -> str:
    values = ", ".join([placeholder] * len(names))
    return f"INSERT INTO {table.__name__} ({', '.join(names)}) VALUES ({values})"
