"""The PostgreSQL engine, which any number of servers can share."""

import hashlib
import select
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import peewee
import psycopg
from playhouse.pool import MaxConnectionsExceeded, PooledPostgresqlDatabase
from psycopg.adapt import AdaptersMap
from psycopg.types.string import StrDumperUnknown

from wind.store.engines.base import LOCK_SECONDS, Row, insert_statement
from wind.store.migrations import Dialect
from wind.util.errors import Refused, Unavailable, WindError

MAX_CONNECTIONS = 10  # For one process.
WAIT_SECONDS = 10

_SETTINGS = (
    "SET jit = off",  # Compiling a search takes longer than running it.
    "SET default_transaction_isolation = 'read committed'",  # To see what a lock's holder wrote.
    "SELECT set_config(name, 'lz4', false) FROM pg_settings"
    " WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)",
    # A lock must not long outlive a machine that vanished.
    "SET tcp_keepalives_idle = 30",
    "SET tcp_keepalives_interval = 10",
    "SET tcp_keepalives_count = 3",
    # A receipt promises that the row survives a power cut.
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'",
)


class _Text(StrDumperUnknown):
    def dump(self, obj: str) -> bytes:
        return obj.replace("\0", "\ufffd").encode(errors="replace")  # It cannot store a NUL.


class _Pool(PooledPostgresqlDatabase):
    def _is_closed(self, conn: Any) -> bool:
        """Detect a dropped connection: an idle one is readable only if the server hung up."""
        if not conn.closed:
            watch = select.poll()
            watch.register(conn.fileno(), select.POLLIN)
            if watch.poll(0):
                conn.close()
        return bool(conn.closed)

    def _initialize_connection(self, conn: Any) -> None:
        if conn.prepare_threshold is not None:  # The connection is new.
            conn.prepare_threshold = None  # A search's best plan depends on its words.
            conn.execute("; ".join(_SETTINGS))


class Postgres:
    dialect: Dialect = "postgres"

    def __init__(self, url: str) -> None:
        try:
            given: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.Error:  # Its message can quote the password.
            hint = "give it as postgresql://USER:PASSWORD@HOST/DATABASE, percent-encoded"
            raise WindError("WIND_DATABASE_URL is not valid", hint=hint) from None
        self.name = f"PostgreSQL database {given.get('dbname', '')}".strip()
        adapters = AdaptersMap(psycopg.adapters)
        adapters.register_dumper(str, _Text)
        self.database: peewee.Database = _Pool(  # type: ignore[no-untyped-call]
            url,
            max_connections=MAX_CONNECTIONS,
            timeout=WAIT_SECONDS,
            prefer_psycopg3=True,
            conninfo=url,
            dbname=given.get("dbname"),
            connect_timeout=given.get("connect_timeout", WAIT_SECONDS),
            client_encoding="UTF8",
            context=adapters,
        )
        with self.connected():
            if self._value("SHOW server_encoding") != "UTF8":
                raise WindError(
                    f"{self.name} cannot hold every text",
                    hint="make it with: createdb --encoding UTF8 --template template0 NAME",
                )

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            opened = self.database.is_closed() and self.database.connect()
            try:
                yield
            finally:
                if opened:
                    self.database.close()
        except (peewee.PeeweeException, psycopg.Error, MaxConnectionsExceeded) as error:
            raise self._explained(getattr(error, "orig", error)) from None

    @contextmanager
    def transaction(self, scope: str) -> Iterator[None]:
        with self.connected(), self.database.atomic():
            self._limit_waits()
            self._value("SELECT pg_advisory_xact_lock(%s)", _lock("writing", scope))
            yield

    def try_scope(self, scope: str) -> bool:
        return bool(self._value("SELECT pg_try_advisory_xact_lock(%s)", _lock("writing", scope)))

    @contextmanager
    def holding(self, kind: str, name: str, *, wait: bool) -> Iterator[bool]:
        with self.connected():
            self._limit_waits()
            take = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
            held = self._value(f"SELECT {take}(%s)", _lock(kind, name)) is not False
            try:
                yield held
            finally:
                if held:
                    self._value("SELECT pg_advisory_unlock(%s)", _lock(kind, name))

    def _limit_waits(self) -> None:
        self.database.execute_sql(f"SET lock_timeout = '{LOCK_SECONDS}s'")

    def insert(self, table: Any, row: Row) -> int:
        return int(self._value(f"{insert_statement(table, row, '%s')} RETURNING id", *row.values()))

    def insert_all(self, table: Any, rows: Sequence[tuple[object, ...]]) -> None:
        statement = f"COPY {table.__name__} ({', '.join(table._columns)}) FROM STDIN"
        with self.database.cursor().copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def run_for_each(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        self.database.cursor().executemany(statement, rows)

    def first_of_each(self, query: Any, key: Any, order: Any) -> Any:
        return query.distinct(key).order_by(key, order)

    def count_on_from_highest(self, table: Any) -> None:
        name = table.__name__
        counter = f"pg_get_serial_sequence('{name}', 'id')"
        self._value(f"SELECT setval({counter}, greatest(max(id), 1)) FROM {name}")

    def erase_deleted(self) -> None:
        """Do nothing: PostgreSQL's vacuum erases deleted rows."""

    def _value(self, statement: str, *parameters: object) -> Any:
        return self.database.execute_sql(statement, parameters).fetchone()[0]

    def _explained(self, error: Exception) -> WindError:
        """Translate a database error, giving only a statement's error type: it can quote values."""
        kind = type(error).__name__
        if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
            return Refused(f"the database cannot hold this ({kind})", hint="shorten its names")
        why = kind if getattr(error, "sqlstate", None) else " ".join(str(error).split())
        return Unavailable(
            f"{self.name} cannot be used: {why}",
            hint="check WIND_DATABASE_URL, and that database's own log",
        )


def _lock(kind: str, name: str) -> int:
    return int(hashlib.blake2b(f"wind {kind} {name}".encode(), digest_size=7).hexdigest(), 16)
