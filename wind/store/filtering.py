"""The filters that search and usage share, as conditions on a query that has joined `sessions`."""

from typing import Any

from peewee import fn

from wind.messages import Filters
from wind.store.access import LOCAL_PERSON
from wind.store.schema import projects, sessions, users


def conditions(filters: Filters, table: Any, models: Any) -> list[Any]:
    """All but the dates. `table` has `owner_id`, `person` and `harness`."""
    found = []
    if filters.repository:
        named = projects.select(projects.id).where(fn.holds(projects.name, filters.repository))
        found.append(sessions.project_id.in_(named))
    if filters.person:
        members = users.select(users.id).where(users.id != LOCAL_PERSON.id)
        owners = members.where(fn.holds(users.email, filters.person))
        found.append(table.owner_id.in_(owners) | fn.holds(table.person, filters.person))
    if filters.harness:
        found.append(table.harness == filters.harness)
    if filters.model:
        found.append(fn.holds(models, filters.model))
    return found
