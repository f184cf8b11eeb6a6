"""Projects and their retention periods, which `lifecycle/retention.py` enforces."""

import posixpath
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from wind.model.api import MAX_RETAIN_DAYS, Project
from wind.model.records import Trace, is_root_commit
from wind.store import revocations
from wind.store.access import OPERATOR, Caller, listed_for, readable, require_admin
from wind.store.database import Store
from wind.store.prepared import prepared
from wind.store.revocations import Entry
from wind.store.schema import projects, sessions, traces
from wind.util.errors import Refused

TRACES_ASKED = 5
NO_CONTENT = 0  # As `retain_days`: counts are kept for good, and no text at all.


def listing(store: Store, caller: Caller) -> list[Project]:
    """List the projects in which the caller sees a session.

    An admin also sees any that has a retention period, even if all its sessions are private.
    """
    seen = projects.id.in_(sessions.select(sessions.project_id).where(listed_for(caller)))
    query = projects.select(projects.name, projects.retain_days).where(
        projects.organization_id == caller.organization_id,
        seen | projects.retain_days.is_null(False) if caller.admin else seen,
    )
    return [Project(**row) for row in store.rows(query.order_by(projects.name))]


def set_retention(store: Store, caller: Caller, name: str, days: int | None) -> None:
    """Store a retention period unconfirmed. Pass a person's through `retention.check` first."""
    require_valid(caller, name, days)
    with revocations.writing(store, "projects"):
        which = projects.id == ensure(store, caller, name)
        store.run(projects.update(retain_days=days).where(which))
        subject = revocations.subject(caller.organization, name)
        revocations.record(store, Entry("retention", subject, days))


def require_valid(caller: Caller, name: str, days: int | None) -> None:
    require_admin(caller)
    if not (days is None or 0 <= days <= MAX_RETAIN_DAYS):
        raise Refused("that is no retention period", hint=f"give 1 to {MAX_RETAIN_DAYS} days")
    if not 0 < len(name) <= 1000:
        raise Refused("that is no project's name", hint="give one like github.com/team/app")


def names(store: Store, caller: Caller) -> list[str]:
    """List the projects that the caller may know of. Whoever runs the server knows of all."""
    if caller.id != OPERATOR:
        return [project.name for project in listing(store, caller)]
    ours = projects.select(projects.name).where(projects.organization_id == caller.organization_id)
    return [row["name"] for row in store.rows(ours)]


def folder_name(store: Store, caller: Caller, name: str) -> str | None:
    """Name a repository that has no remote by its folder, from a trace that the caller may read."""
    if not is_root_commit(name):
        return None
    its = traces.select(traces.document).join(sessions, on=sessions.id == traces.session_id)
    project = projects.select(projects.id).where(named(caller, name))
    its = its.where(sessions.project_id.in_(project), readable(caller, traces))
    rows = store.rows(its.order_by(traces.id.desc()).limit(TRACES_ASKED))
    found = [msgspec.json.decode(row["document"], type=Trace).metadata for row in rows]
    # An earlier wind sent only the worktree's folder, by default REPOSITORY-BRANCH.
    earlier = (
        posixpath.basename(x.cwd or "").removesuffix(f"-{x.branch}".replace("/", "-"))
        for x in found
    )
    return next(filter(None, [*(one.repository_folder for one in found), *earlier]), None)


def ensure(store: Store, caller: Caller, name: str) -> int:
    if not (rows := store.rows(_row(caller, name))):
        new = projects.insert(organization_id=caller.organization_id, name=name)
        store.run(new.on_conflict_ignore())
        rows = store.rows(_row(caller, name))
    return int(rows[0]["id"])


def named(caller: Caller, name: str) -> Any:
    return (projects.organization_id == caller.organization_id) & (projects.name == name)


def retain_days(store: Store, caller: Caller, name: str) -> int | None:
    row = store.row(_row(caller, name))
    return row["retain_days"] if row else None


@prepared
def _row(caller: Caller, name: str) -> Any:
    return projects.select().where(named(caller, name))


def cutoff(days: int) -> str:
    """Return the date before which data has expired: whole days, so it is deleted in one go."""
    return (datetime.now(UTC) - timedelta(days)).date().isoformat()
