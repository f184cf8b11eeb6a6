"""The filters that search and usage share, as conditions on a query that has joined `sessions`.

A whole address or repository matches only itself; anything else is a part of one. Only what the
caller may see decides which it is, so that no result tells of what is hidden.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from peewee import fn

from wind.model.messages import Filters
from wind.store.access import LOCAL_PERSON, Caller, listed_for, readable
from wind.store.database import Store
from wind.store.schema import projects, sessions, traces, users

_ADDRESS = re.compile(r"[^\s@<>]+@[^\s@<>.]+(\.[^\s@<>.]+)+")


def conditions(
    store: Store, caller: Caller, filters: Filters, table: Any, models: Any, session: Any = sessions
) -> list[Any]:
    """Build conditions for all filters but dates. `table` has owner_id, person and harness.

    `session` is the table that has the session's columns.
    """
    found = []
    if filters.repository:
        found.append(session.project_id.in_(_projects(store, caller, filters.repository.strip())))
    if filters.person:
        found.append(_by_person(store, caller, filters.person.strip(), table))
    if filters.harness:
        found.append(table.harness == filters.harness)
    if filters.outcome:
        found.append(session.outcome == filters.outcome)
    if filters.model:
        found.append(fn.holds(models, filters.model))
    return found


def _projects(store: Store, caller: Caller, typed: str) -> list[int]:
    """Find the projects that `typed` names most exactly. It may be a remote's URL."""
    from wind.git import host_and_path  # A search with no such filter has no time for it.

    with suppress(ValueError):
        typed = host_and_path(typed) or typed
    wanted = typed.casefold()
    in_use = sessions.select(sessions.id).where(
        sessions.project_id == projects.id, listed_for(caller)
    )
    seen = projects.select(projects.id, projects.name).where(
        projects.organization_id == caller.organization_id, fn.EXISTS(in_use)
    )
    names = {row["id"]: row["name"].casefold() for row in store.rows(seen)}
    path = wanted.strip("/")
    closest_first: tuple[Callable[[str], bool], ...] = (
        lambda name: name == path,
        lambda name: name.endswith((f"/{wanted}", f"/{wanted.removesuffix('.git')}")),
        # With a slash, it is made of whole names: acme/api is no part of acme/api-gateway.
        lambda name: f"/{path}/" in f"/{name}/" if "/" in wanted else wanted in name,
    )
    for fits in closest_first:
        if found := [row for row, name in names.items() if fits(name)]:
            return found
    from wind.store.projects import folder_name

    folders = {row: folder_name(store, caller, name) or "" for row, name in names.items()}
    return [row for row, folder in folders.items() if folder.casefold() == wanted]


def _by_person(store: Store, caller: Caller, typed: str, table: Any) -> Any:
    """Match a member's address, or else the name and address that git gave."""
    members = users.select(users.id).where(
        users.organization_id == caller.organization_id, users.id != LOCAL_PERSON.id
    )
    if member := store.row(members.where(users.email == typed.lower())):
        return table.owner_id == member["id"]
    if _ADDRESS.fullmatch(typed) or ("@" in typed and _is_git_address(store, caller, typed)):
        return fn.holds(table.person, f"<{typed}>")
    owners = members.where(fn.holds(users.email, typed))
    return table.owner_id.in_(owners) | fn.holds(table.person, typed)


def _is_git_address(store: Store, caller: Caller, typed: str) -> bool:
    """Tell a whole address with no dot, such as ann@laptop, from the start of a longer one."""
    theirs = traces.select(traces.id).join(sessions, on=sessions.id == traces.session_id)
    has_it = fn.holds(traces.person, f"<{typed}>")
    return store.row(theirs.where(readable(caller, traces), has_it)) is not None
