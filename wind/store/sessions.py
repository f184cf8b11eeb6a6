"""Sessions: finding one, and the rules by which a delivery creates or joins one."""

from typing import Any

import msgspec

from wind.errors import NotFound, Refused
from wind.records import Descriptor, Remark, RemarkInfo, SessionInfo
from wind.store.access import Caller, visible_to
from wind.store.database import Row, Store, now
from wind.store.schema import projects, remarks, sessions, users

_owners = users.alias("session_owners")


def visible(caller: Caller, *columns: Any) -> Any:
    """A query on the sessions that `caller` may read. `info` reads its rows."""
    return (
        sessions.select(
            sessions.id.alias("session_row"),
            sessions.uid.alias("session"),
            sessions.title,
            sessions.visibility,
            sessions.issue,
            projects.name.alias("project"),
            _owners.email.alias("session_owner"),
            *columns,
        )
        .join(projects, on=projects.id == sessions.project_id)
        .join(_owners, on=_owners.id == sessions.owner_id)
        .where(visible_to(caller))
    )


def info(row: Row) -> SessionInfo:
    names = ("session", "title", "visibility", "project", "session_owner", "issue")
    return SessionInfo(*(row[name] for name in names))


def with_notes(store: Store, row: Row) -> SessionInfo:
    query = (
        remarks.select(users.email.alias("by"), remarks.time, remarks.text)
        .join(users, on=users.id == remarks.owner_id)
        .where(remarks.session_id == row["session_row"])
        .order_by(remarks.time)
    )
    session = info(row)
    session.notes = [RemarkInfo(**note) for note in store.rows(query)]
    return session


def add_remark(store: Store, caller: Caller, remark: Remark) -> None:
    with store.writing():
        row = admit(store, caller, remark.session) or create(store, caller, remark.session)
        text = remark.text if retains_content(store, row) else ""
        values = {"uid": remark.id, "owner_id": caller.id, "time": remark.time, "text": text}
        store.run(remarks.insert(session_id=row, **values).on_conflict_ignore())


def get(store: Store, caller: Caller, uid: str) -> SessionInfo:
    row = store.row(visible(caller).where(sessions.uid == uid))
    if row is None:
        raise _unknown(uid)
    return with_notes(store, row)


def as_agent_of(store: Store, caller: Caller, uid: str, visibility: str) -> Caller:
    """`caller`, held to what that session's readers may read. Of two visibilities, the wider."""
    row = store.row(visible(caller).where(sessions.uid == uid))
    private = visibility == "private" and (row is None or row["visibility"] == "private")
    return msgspec.structs.replace(caller, shared_only=not private)


def retains_content(store: Store, session_row: int) -> bool:
    of_session = sessions.select(sessions.project_id).where(sessions.id == session_row)
    return _retains(store, projects.id.in_(of_session))


def would_retain_content(store: Store, caller: Caller, wanted: Descriptor) -> bool:
    """For a session that may not exist yet."""
    session_row = admit(store, caller, wanted)
    if session_row:
        return retains_content(store, session_row)
    return _retains(store, _project(caller, wanted))


def admit(store: Store, caller: Caller, wanted: Descriptor) -> int | None:
    """The row of the session that `caller` may write into, or None if it is theirs to create."""
    if wanted.account not in (None, caller.email):
        raise Refused(
            f"this session was connected as {wanted.account}, not as {caller.email}",
            hint="sign in as that account, then run: wind flush",
        )
    row = store.row(visible(caller).where(sessions.uid == wanted.id))
    if row is None:
        taken = (sessions.organization_id == caller.organization_id) & (sessions.uid == wanted.id)
        if wanted.joined or store.row(sessions.select(sessions.id).where(taken)):
            raise _unknown(wanted.id)
        return None
    if wanted.joined and wanted.visibility == "private" and row["visibility"] != "private":
        raise Refused(
            f"session {wanted.id} is visible to the organization, but was joined as private",
            hint="keep the trace with: wind flush --to-local TRACE",
        )
    return int(row["session_row"])


def create(store: Store, caller: Caller, wanted: Descriptor) -> int:
    organization = caller.organization_id
    project = store.row(projects.select(projects.id).where(_project(caller, wanted)))
    new_project = projects.insert(organization_id=organization, name=wanted.project)
    return store.run(
        sessions.insert(
            organization_id=organization,
            uid=wanted.id,
            project_id=project["id"] if project else store.run(new_project),
            owner_id=caller.id,
            title=wanted.title,
            visibility=wanted.visibility,
            issue=wanted.issue,
            created_at=now(),
        )
    )


def _project(caller: Caller, wanted: Descriptor) -> Any:
    return (projects.organization_id == caller.organization_id) & (projects.name == wanted.project)


def _retains(store: Store, which: Any) -> bool:
    return all(row["retain"] for row in store.rows(projects.select(projects.retain).where(which)))


def _unknown(uid: str) -> NotFound:
    return NotFound(
        f"there is no session {uid} that you can see",
        hint="check the id with its owner, whose first trace creates it; then run: wind flush",
    )
