"""What an admin does from beside the store."""

from collections.abc import Iterator

from wind.bundle import Bundle
from wind.errors import NotFound, WindError
from wind.store import traces, turns
from wind.store.access import LOCAL_PERSON
from wind.store.database import Store
from wind.store.schema import organizations, projects, searching_turns
from wind.store.schema import traces as trace_table
from wind.store.search import index


def set_retention(store: Store, project: str, organization: str | None, *, retain: bool) -> bool:
    """False if no session of that project has been seen yet; the setting then waits for one."""
    with store.writing():
        teams = organizations.select().where(organizations.id != LOCAL_PERSON.organization_id)
        found = [row for row in store.rows(teams) if organization in (None, row["name"])]
        if not found:
            which = f"organization {organization}" if organization else "organization yet"
            raise NotFound(f"there is no {which}", hint="`wind admin add-user` makes one")
        named = projects.select(projects.organization_id).where(projects.name == project)
        having = {row["organization_id"] for row in store.rows(named)}
        found = [row for row in found if row["id"] in having] or found
        if len(found) > 1:
            names = ", ".join(row["name"] for row in found)
            raise WindError("this could be in several organizations", hint=f"add --org: {names}")
        which = (projects.organization_id == found[0]["id"]) & (projects.name == project)
        if store.run(projects.update(retain=retain).where(which)):
            return True
        store.run(projects.insert(organization_id=found[0]["id"], name=project, retain=retain))
        return False


def count_traces(store: Store) -> int:
    return len(store.rows(trace_table.select(trace_table.id).where(trace_table.retained)))


def reindex(store: Store) -> Iterator[str | None]:
    """Yields for each trace: None, or its id if its bundle could not be read."""
    with store.writing():
        index.clear(store)
        for turn in store.rows(
            searching_turns.select().where(searching_turns.record.is_null(False))
        ):
            turns.index_record(store, turn)
    oldest_first = trace_table.select(trace_table.id).where(trace_table.retained)
    for listed in store.rows(oldest_first.order_by(trace_table.ended_at)):
        for row in store.rows(trace_table.select().where(trace_table.id == listed["id"])):
            try:
                with store.blobs.open(traces.key_of(row)) as source:
                    index.add_trace(store, row["id"], Bundle(source))
                yield None
            except (OSError, WindError):
                yield row["uid"]
