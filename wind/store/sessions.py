"""Sessions: finding one, and the rules by which a delivery creates or joins one."""

from typing import Any

import msgspec
from peewee import fn

from wind.model.api import Note, NoteInfo, OutcomeReport, SessionInfo
from wind.model.records import Descriptor, OwnCommits, Visibility, utc
from wind.store import projects as project_store
from wind.store import revocations
from wind.store.access import LOCAL_PERSON, Caller, listed_for, readable, require_person, visible_to
from wind.store.database import Row, Store, now
from wind.store.prepared import prepared
from wind.store.revocations import Entry
from wind.store.schema import (
    notes,
    projects,
    searching_turns,
    sessions,
    tombstones,
    traces,
    users,
)
from wind.util.errors import Forbidden, NotFound, Refused

SHORTEST_PREFIX = 4
MAX_COMMITS_LENGTH = 1_000_000

_owners = users.alias("session_owners")


def visible(caller: Caller, *columns: Any) -> Any:
    """Select the sessions that `caller` may read."""
    return select(visible_to(caller), *columns)


def select(access: Any, *columns: Any) -> Any:
    """Select the sessions that a condition of `access.py` admits. `info` reads the rows."""
    return (
        sessions.select(
            sessions.id.alias("session_row"),
            sessions.uid.alias("session"),
            sessions.title,
            sessions.visibility,
            sessions.issue,
            sessions.outcome,
            projects.name.alias("project"),
            _owners.email.alias("session_owner"),
            *columns,
        )
        .join(projects, on=projects.id == sessions.project_id)
        .join(_owners, on=_owners.id == sessions.owner_id)
        .where(access)
    )


def info(row: Row) -> SessionInfo:
    names = ("session", "title", "visibility", "project", "session_owner", "issue")
    session = SessionInfo(*(row[name] for name in names))
    session.outcome = row["outcome"]
    return session


def with_notes(store: Store, caller: Caller, row: Row) -> SessionInfo:
    query = (
        notes.select(users.email.alias("by"), notes.time, notes.text)
        .join(users, on=users.id == notes.owner_id)
        .join(sessions, on=sessions.id == notes.session_id)
        .where(notes.session_id == row["session_row"], readable(caller, notes))
        .order_by(notes.time)
    )
    session = info(row)
    session.notes = [NoteInfo(**note) for note in store.rows(query)]
    return session


def add_note(store: Store, caller: Caller, note: Note) -> None:
    with store.writing(f"session {note.session.id}"):
        row = enter(store, caller, note.session)
        days, time = retain_days(store, row), min(utc(note.time) or now(), now())
        if days is None or (days and time >= project_store.cutoff(days)):
            values = {"uid": note.id, "owner_id": caller.id, "time": time, "text": note.text}
            store.run(notes.insert(session_id=row, **values).on_conflict_ignore())


def set_outcome(store: Store, caller: Caller, report: OutcomeReport) -> None:
    """Apply the owner's latest report, in whatever order they arrive. Merged work stays merged."""
    with store.writing(f"session {report.session.id}"):
        row = admit(store, caller, report.session) or enter(store, caller, report.session)
        if report.commits and retains_content(store, row):
            _add_commits(store, row, report.commits)
        if report.outcome is None:
            return
        time = min(utc(report.time) or now(), now())
        its = (sessions.id == row) & (sessions.owner_id == caller.id)
        if report.outcome != "merged":
            its &= sessions.outcome_at.is_null() | (sessions.outcome_at <= time)
        change = sessions.update(outcome=report.outcome, outcome_at=time)
        store.run(change.where(its, sessions.outcome != "merged"))


def reported_commits(store: Store, caller: Caller, uid: str) -> OwnCommits | None:
    row = store.row(visible(caller, sessions.commits).where(sessions.uid == uid))
    return msgspec.json.decode(row["commits"], type=OwnCommits) if row and row["commits"] else None


def _add_commits(store: Store, session_row: int, commits: OwnCommits) -> None:
    from wind.attribution import own_commits

    # Without a title, it has been emptied by forgetting or retention, and must stay so.
    its = (sessions.id == session_row) & (sessions.title != "")
    for row in store.rows(sessions.select(sessions.commits).where(its)):
        both = own_commits.joined(
            msgspec.json.decode(row["commits"] or "{}", type=OwnCommits), commits
        )
        if len(text := msgspec.json.encode(both).decode()) <= MAX_COMMITS_LENGTH:
            store.run(sessions.update(commits=text).where(its))


def get(store: Store, caller: Caller, uid: str) -> SessionInfo:
    return with_notes(store, caller, _find(store, visible_to(caller), uid))


def get_listed(store: Store, caller: Caller, uid: str) -> SessionInfo:
    """Get a visible session, or another's private one that holds traces of the caller's."""
    return with_notes(store, caller, _find(store, listed_for(caller), uid))


def whole_id(store: Store, caller: Caller, reference: str) -> str:
    """Complete the start of a listed session's id. Anything else is returned as it is."""
    row = _named(store, listed_for(caller), reference)
    return str(row["session"]) if row else reference


def as_agent_of(store: Store, caller: Caller, uid: str, visibility: str) -> Caller:
    """Return `caller` as an agent, limited to what that session's readers may read.

    Where `visibility` differs from the stored one, the wider counts.
    """
    row = store.row(visible(caller).where(sessions.uid == uid))
    private = visibility == "private" and (row is None or row["visibility"] == "private")
    return msgspec.structs.replace(caller, agent=True, shared_only=not private)


def set_visibility(store: Store, caller: Caller, uid: str, visibility: Visibility) -> None:
    require_person(caller)
    uid = whole_id(store, caller, uid)
    with revocations.writing(store, f"session {uid}"):
        row = _find(store, visible_to(caller), uid)
        if row["session_owner"] != caller.email or caller.id == LOCAL_PERSON.id:
            raise Forbidden("only its owner can change who sees a session", hint="ask its owner")
        if visibility != "private":
            _require_nothing_forgotten(store, row["session_row"])
        store.run(sessions.update(visibility=visibility).where(sessions.id == row["session_row"]))
        subject = revocations.subject(caller.organization, uid)
        revocations.record(store, Entry("visibility", subject, visibility))


def retain_days(store: Store, session_row: int) -> int | None:
    row = store.row(_retention(session_row))
    return row["retain_days"] if row else None


@prepared
def _retention(session_row: int) -> Any:
    of_session = sessions.select(sessions.project_id).where(sessions.id == session_row)
    return projects.select(projects.retain_days).where(projects.id.in_(of_session))


def retains_content(store: Store, session_row: int) -> bool:
    return retain_days(store, session_row) != project_store.NO_CONTENT


def admit(store: Store, caller: Caller, wanted: Descriptor) -> int | None:
    """Check that `caller` may write to a session. Return its row id, or None if it is new."""
    if wanted.account not in (None, caller.email):
        raise Refused(
            f"this session was connected as {wanted.account}, not as {caller.email}",
            hint="sign in as that account, then run: wind flush",
        )
    if wanted.organization not in (None, caller.organization):
        raise Refused(
            f"this session was connected in {wanted.organization}, not in {caller.organization}",
            hint="sign in with your token of that organization, then run: wind flush",
        )
    row = store.row(_in_organization(caller, wanted.id))
    if row is None and not wanted.joined:
        return None
    if row is None or not row["is_visible"]:
        raise _unknown(wanted.id)
    if wanted.joined and wanted.visibility == "private" and row["visibility"] != "private":
        raise Refused(
            f"session {wanted.id} is visible to the organization, but was joined as private",
            hint="keep the trace with: wind flush --to-local TRACE",
        )
    return int(row["id"])


@prepared
def _in_organization(caller: Caller, uid: str) -> Any:
    columns = sessions.id, sessions.visibility, visible_to(caller).alias("is_visible")
    ours = sessions.organization_id == caller.organization_id
    return sessions.select(*columns).where(ours, sessions.uid == uid)


def enter(store: Store, caller: Caller, wanted: Descriptor) -> int:
    """Admit `caller` to a session, creating it if need be. Call it inside a transaction."""
    row = admit(store, caller, wanted)
    if row is None:
        new = sessions.insert(
            organization_id=caller.organization_id,
            uid=wanted.id,
            project_id=project_store.ensure(store, caller, wanted.project),
            owner_id=caller.id,
            title="",
            visibility=_first_visibility(store, caller, wanted),
            issue=wanted.issue,
            created_at=now(),
        )
        store.run(new.on_conflict_ignore())  # Another replica may be making it too.
        return enter(store, caller, wanted)
    if retains_content(store, row):  # A title is text, so retention may have taken it.
        store.run(_titling_untitled(row, caller.id, wanted.title))
    if "[REDACTED:" in wanted.title:  # That secret may not have been known when it was first sent.
        _cut_from_title(store, caller, row, wanted.title)
    return row


@prepared
def _titling_untitled(session_row: int, owner: int, title: str) -> Any:
    untitled = (sessions.id == session_row) & (sessions.title == "") & (sessions.owner_id == owner)
    return sessions.update(title=title).where(untitled)


def _cut_from_title(store: Store, caller: Caller, session_row: int, scrubbed: str) -> None:
    from wind.merge import redactions

    own = (sessions.id == session_row) & (sessions.owner_id == caller.id)
    for row in store.rows(sessions.select(sessions.title).where(own, sessions.title != "")):
        if (title := redactions.better(row["title"], scrubbed)) != row["title"]:
            store.run(sessions.update(title=title).where(own))


def _require_nothing_forgotten(store: Store, session_row: int) -> None:
    """Refuse to share a session that holds a private copy of what an admin has forgotten."""
    for table in (traces, searching_turns):
        same_owner = tombstones.owner_id == table.owner_id
        same = same_owner & (tombstones.conversation_hash == table.conversation_hash)
        left = table.select(table.uid).join(tombstones, on=same)
        if row := store.row(left.where(table.session_id == session_row)):
            raise Refused(
                "this session holds a conversation that an admin has forgotten elsewhere",
                hint=f"its owner must first run: wind forget {row['uid']}",
            )


def _first_visibility(store: Store, caller: Caller, wanted: Descriptor) -> Visibility:
    """Choose a new session's visibility: private if it was made so before a restore lost it."""
    subject = revocations.subject(caller.organization, wanted.id)
    changes = revocations.about(store, "visibility", subject)
    return "private" if changes and changes[-1].value == "private" else wanted.visibility


def _find(store: Store, access: Any, uid: str) -> Row:
    row = _named(store, access, uid)
    if row is None:
        raise _unknown(uid)
    return row


def _named(store: Store, access: Any, reference: str) -> Row | None:
    if row := store.row(select(access).where(sessions.uid == reference)):
        return row
    if len(reference) < SHORTEST_PREFIX:
        return None
    starts_so = fn.SUBSTR(sessions.uid, 1, len(reference)) == reference
    rows = store.rows(select(access).where(starts_so).limit(2))
    if len(rows) > 1:
        ids = " or ".join(row["session"] for row in rows)
        raise Refused(f"{reference} fits more than one session", hint=f"give {ids}")
    return rows[0] if rows else None


def _unknown(uid: str) -> NotFound:
    return NotFound(
        f"there is no session {uid} that you can see",
        hint="check the id with its owner, whose first trace creates it; then run: wind flush",
    )
