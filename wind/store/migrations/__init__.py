"""Brings the tables up to date. Append a migration here; never edit a released one."""

from importlib import import_module

from peewee import Database

from wind.store.migrations.migration import Dialect, Migration, execute
from wind.util.errors import WindError

__all__ = ["MIGRATIONS", "Dialect", "backfill", "migrate", "version"]

# Modules of this package. A store that is up to date imports none.
MIGRATIONS = [
    "first_tables",
    "lasting_deletion",
    "reader_version",
    "unread_counts",
    "trace_titles",
    "written_files",
    "passage_lengths",
    "named_secrets",
    "session_outcomes",
    "continued_traces",
    "running_totals",
    "invitations",
    "organization_rates",
    "term_shards",
    "passage_markers",
    "session_commits",
    "segments",
]


def version(database: Database) -> int:
    if not database.table_exists("schema_version"):
        return 0
    found = int(database.execute_sql("SELECT version FROM schema_version").fetchone()[0])
    if found > len(MIGRATIONS):
        raise WindError("the store was written by a newer wind", hint="upgrade wind")
    return found


def migrate(database: Database, dialect: Dialect) -> None:
    """Run pending migrations. Call it in a write transaction, against crashes and races."""
    done = version(database)
    for migration in _since(done):
        execute(database, dialect, migration.schema)
        execute(database, dialect, migration.backfill)
    database.execute_sql("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL)")
    database.execute_sql("DELETE FROM schema_version")
    database.execute_sql(f"INSERT INTO schema_version VALUES ({len(MIGRATIONS)})")


def backfill(database: Database, dialect: Dialect, *, since: int) -> None:
    """Fill in the columns that rows from version `since` lack."""
    for migration in _since(since):
        execute(database, dialect, migration.backfill)


def _since(done: int) -> list[Migration]:
    return [import_module(f"{__name__}.{name}").MIGRATION for name in MIGRATIONS[done:]]
