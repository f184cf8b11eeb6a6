"""Brings the tables up to date. Append a migration here; never edit a released one."""

from peewee import Database

from wind.store.migrations import (
    continued_traces,
    first_tables,
    invitations,
    lasting_deletion,
    named_secrets,
    organization_rates,
    passage_lengths,
    passage_markers,
    reader_version,
    running_totals,
    segments,
    session_commits,
    session_outcomes,
    term_shards,
    trace_titles,
    unread_counts,
    written_files,
)
from wind.store.migrations.migration import Dialect, execute
from wind.util.errors import WindError

__all__ = ["MIGRATIONS", "Dialect", "backfill", "migrate", "version"]

MIGRATIONS = [
    first_tables.MIGRATION,
    lasting_deletion.MIGRATION,
    reader_version.MIGRATION,
    unread_counts.MIGRATION,
    trace_titles.MIGRATION,
    written_files.MIGRATION,
    passage_lengths.MIGRATION,
    named_secrets.MIGRATION,
    session_outcomes.MIGRATION,
    continued_traces.MIGRATION,
    running_totals.MIGRATION,
    invitations.MIGRATION,
    organization_rates.MIGRATION,
    term_shards.MIGRATION,
    passage_markers.MIGRATION,
    session_commits.MIGRATION,
    segments.MIGRATION,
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
    for migration in MIGRATIONS[done:]:
        execute(database, dialect, migration.schema)
        execute(database, dialect, migration.backfill)
    database.execute_sql("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL)")
    database.execute_sql("DELETE FROM schema_version")
    database.execute_sql(f"INSERT INTO schema_version VALUES ({len(MIGRATIONS)})")


def backfill(database: Database, dialect: Dialect, *, since: int) -> None:
    """Fill in the columns that rows from version `since` lack."""
    for migration in MIGRATIONS[since:]:
        execute(database, dialect, migration.backfill)
