"""Who may see what. Every query about a session, or anything in one, goes through here."""

from typing import Any

from msgspec import Struct
from peewee import fn

from wind.store.schema import sessions, traces
from wind.util.errors import Forbidden


class Caller(Struct, frozen=True):
    id: int
    organization_id: int
    email: str
    organization: str
    admin: bool
    token_id: int | None = None
    agent: bool = False
    # Set for an agent whose transcript the whole organization can read: what it reads, they read.
    shared_only: bool = False


# Whoever uses the local stream. They have an organization to themselves and can have no token,
# so serving this store to a team shows nothing of theirs.
LOCAL_PERSON = Caller(0, 0, "local", "", admin=False)
OPERATOR = -1  # In place of a user's id, for whoever runs the server. It owns no session.


def visible_to(caller: Caller) -> Any:
    """Build the condition on `sessions` for reading one, or adding one's own traces to it."""
    return _shared_or(caller, sessions.owner_id == caller.id)


def readable(caller: Caller, table: Any) -> Any:
    """Build the condition for reading a row of `table`, which has an `owner_id`.

    The query must join `sessions`. A caller's own rows stay readable in a session that its owner
    has made private.
    """
    return _shared_or(caller, (sessions.owner_id == caller.id) | (table.owner_id == caller.id))


def listed_for(caller: Caller) -> Any:
    """Build the condition for listing a session: it is visible, or holds a caller's trace."""
    own = traces.alias("own_traces")
    in_it = own.select(own.id).where(own.session_id == sessions.id, own.owner_id == caller.id)
    return _shared_or(caller, (sessions.owner_id == caller.id) | fn.EXISTS(in_it))


def _shared_or(caller: Caller, is_theirs: Any) -> Any:
    shared = sessions.visibility == "organization"
    in_organization = sessions.organization_id == caller.organization_id
    return in_organization & (shared if caller.shared_only else shared | is_theirs)


def require_person(caller: Caller) -> None:
    """Refuse an agent, where it could read more than it may or give away more than asked."""
    if caller.agent:
        raise Forbidden("an agent may not do this", hint="run it in a terminal of your own")


def require_admin(caller: Caller) -> None:
    require_person(caller)
    if not caller.admin:
        raise Forbidden("only an admin can do this", hint="ask one of your organization's admins")
