"""Who may see what. Every query about a session, or anything in one, goes through `visible_to`."""

from typing import Any

from msgspec import Struct

from wind.errors import Forbidden
from wind.store.schema import sessions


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


def visible_to(caller: Caller) -> Any:
    """The condition on `sessions` for reading one, and for adding one's own traces to it."""
    shared = sessions.visibility == "organization"
    readable = shared if caller.shared_only else shared | (sessions.owner_id == caller.id)
    return (sessions.organization_id == caller.organization_id) & readable


def require_person(caller: Caller) -> None:
    """For what would let an agent read more than it may, or give away more than it was asked."""
    if caller.agent:
        raise Forbidden("an agent may not do this", hint="run it in a terminal of your own")


def require_admin(caller: Caller) -> None:
    require_person(caller)
    if not caller.admin:
        raise Forbidden("only an admin can do this", hint="ask one of your organization's admins")
