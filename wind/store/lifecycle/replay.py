"""Applies the entries of the revocation log that a database lacks. It never widens access."""

from functools import cached_property
from typing import Any

from wind.store import loose_blobs, revocations, schema
from wind.store.database import Store, now
from wind.store.lifecycle import deleting, retention, withdrawing
from wind.store.revocations import Entry, Fetched
from wind.store.schema import organizations, projects, sessions, tokens, traces, users


def catch_up(store: Store) -> Fetched:
    """Make the database and its log hold the same entries, whichever of them was put back."""
    in_log = revocations.paths_in(store.log, revocations.log_name(store))
    listing = schema.revocations.select(schema.revocations.name, schema.revocations.published)
    published = {row["name"]: row["published"] for row in store.rows(listing)}
    for name in published.keys() - in_log.keys():
        revocations.set_published(store, name, published=False)
    fetched = revocations.fetch(store.log, in_log, known=published)
    if fetched.entries:
        with store.writing("accounts"):
            apply(store, fetched.entries)
        loose_blobs.settle_all(store)
        deleting.erase(store)
    return fetched


def apply(store: Store, entries: dict[str, Entry]) -> None:
    """Apply the new entries. Call it in a transaction, and then settle the loose blobs."""
    new = {x: entries[x] for x in sorted(entries) if revocations.add(store, x, entries[x])}
    rows = _Rows(store)
    for name, entry in new.items():
        if entry.kind == "forgetting":
            _forget(store, rows, entry)
        elif entry.kind == "expiry":
            if (project := rows.projects.get(entry.subject)) is not None:
                cutoff = None if entry.value is None else str(entry.value)
                retention.expire_again(store, project, cutoff, as_of=revocations.time_of(name))
        elif entry.kind == "withdrawal":
            its = (
                traces.owner_id == rows.members.get(entry.subject),
                traces.running == entry.value,
            )
            for trace in store.rows(traces.select().where(*its)):
                withdrawing.take_back(store, trace)
        elif entry.kind == "token":
            valid = (tokens.sha256 == entry.subject) & tokens.revoked_at.is_null()
            store.run(tokens.update(revoked_at=now()).where(valid))
        else:  # A setting can be changed back, so its last entry decides.
            _set(store, rows, revocations.about(store, entry.kind, entry.subject)[-1])


class _Rows:
    """Row ids by log subject. A subject that is newer than the database has none."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def members(self) -> dict[str, int]:
        return self._by_subject(users, users.email)

    @cached_property
    def sessions(self) -> dict[str, int]:
        return self._by_subject(sessions, sessions.uid)

    @cached_property
    def projects(self) -> dict[str, int]:
        return self._by_subject(projects, projects.name)

    def _by_subject(self, table: Any, name: Any) -> dict[str, int]:
        query = table.select(table.id, name.alias("name"), organizations.name.alias("within"))
        rows = self._store.rows(
            query.join(organizations, on=organizations.id == table.organization_id)
        )
        return {revocations.subject(row["within"], row["name"]): row["id"] for row in rows}


def _forget(store: Store, rows: _Rows, entry: Entry) -> None:
    if (owner := rows.members.get(entry.subject)) is not None:
        reach = None if entry.sessions is None else sessions.uid.in_(entry.sessions)
        deleting.remove_conversation(store, owner, str(entry.value), reach)


def _set(store: Store, rows: _Rows, entry: Entry) -> None:
    match entry.kind, entry.value:
        case "role", "member" | "removed":
            member = users.id == rows.members.get(entry.subject)
            removal = {"removed_at": now()} if entry.value == "removed" else {}
            store.run(users.update(admin=False, **removal).where(member))
        case "visibility", "private":
            session = sessions.id == rows.sessions.get(entry.subject)
            store.run(sessions.update(visibility="private").where(session))
        case "retention", int() | None:  # Apply a longer period too, or the old one would delete.
            project = projects.id == rows.projects.get(entry.subject)
            store.run(projects.update(retain_days=entry.value).where(project))
