"""Who may see what. Every query about a session, or anything in one, goes through `visible_to`."""

from typing import Any

from msgspec import Struct

from wind.store.schema import sessions


class Caller(Struct, frozen=True):
    id: int
    organization_id: int
    email: str
    organization: str
    admin: bool


# Whoever uses the local stream. They have an organization to themselves and can have no token,
# so serving this store to a team shows nothing of theirs.
LOCAL_PERSON = Caller(0, 0, "local", "", admin=False)


def visible_to(caller: Caller) -> Any:
    """The condition on `sessions` for reading one, and for adding one's own traces to it."""
    return (sessions.organization_id == caller.organization_id) & (
        (sessions.owner_id == caller.id) | (sessions.visibility == "organization")
    )
