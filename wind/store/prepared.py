"""Queries whose SQL is written once: peewee takes far longer to write one than SQLite to run it."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, NamedTuple, TypeVarTuple

import peewee

Arguments = TypeVarTuple("Arguments")


class _Parameter:
    """A stand-in for the argument at `index`, while the SQL is written."""

    def __init__(self, index: int) -> None:
        self.index = index

    def __bool__(self) -> bool:
        raise TypeError("a prepared query cannot branch on a text or a number")


class Prepared(NamedTuple):
    build: Callable[..., Any]
    arguments: tuple[Any, ...]
    most_rows: int | None = None

    def limit(self, rows: int) -> "Prepared":
        return self._replace(most_rows=rows)

    def sql(self, database: peewee.Database) -> tuple[str, list[object]]:
        """Return the statement, and the values of its parameters."""
        shape = tuple(_Parameter if type(x) in (str, int, bytes) else x for x in self.arguments)
        dialect: Any = type(database)
        text, values = _write(self.build, shape, self.most_rows, dialect)
        return text, [self.arguments[x.index] if isinstance(x, _Parameter) else x for x in values]


def prepared(build: Callable[[*Arguments], Any]) -> Callable[[*Arguments], Prepared]:
    """Decorate a function that builds a query, for `Store` to run.

    Its texts and numbers become parameters, so it can only pass them on. Any other argument, such
    as a caller, must be hashable: the SQL is written once for each.
    """

    @wraps(build)
    def bind(*arguments: *Arguments) -> Prepared:
        return Prepared(build, arguments)

    return bind


@lru_cache(maxsize=2048)
def _write(
    build: Callable[..., Any], shape: tuple[Hashable, ...], most_rows: int | None, dialect: Any
) -> tuple[str, list[object]]:
    query = build(*(_Parameter(n) if x is _Parameter else x for n, x in enumerate(shape)))
    query = query if most_rows is None else query.limit(most_rows)
    written: tuple[str, list[object]] = dialect(None).get_sql_context().sql(query).query()
    return written
