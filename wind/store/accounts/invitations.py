"""Invitations, with which new members make their own first token.

One works only for someone who has never had a token. So it works once, and opens nothing private.
"""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

from peewee import fn

from wind.model.api import INVITATION_PREFIX, Invitation
from wind.model.messages import hashed
from wind.model.records import rfc3339
from wind.store.accounts import tokens
from wind.store.database import Row, Store, now
from wind.store.schema import invitations, organizations, users
from wind.store.schema import tokens as token_table
from wind.util.errors import Refused

LIFE = timedelta(days=7)
SCOPE = "accounts"  # Of every transaction that adds a member, or gives one a first token.

NEVER_JOINED = ~fn.EXISTS(token_table.select(token_table.id).where(token_table.user_id == users.id))


def issue(store: Store, user_id: int, secret: str | None) -> Invitation:
    """Invite a user, in a transaction. Their earlier invitation stops working."""
    code = _code(secret or secrets.token_urlsafe(32))
    until = rfc3339(datetime.now(UTC) + LIFE)
    cancel(store, user_id)
    store.run(invitations.insert(sha256=hashed(code), user_id=user_id, expires_at=until))
    return Invitation(code, until)


def issued_with(store: Store, secret: str) -> Invitation | None:
    """Return the invitation that was made from `secret`, whatever has become of it."""
    row = store.row(invitations.select().where(invitations.sha256 == hashed(_code(secret))))
    return Invitation(_code(secret), row["expires_at"]) if row else None


def cancel(store: Store, user_id: int) -> None:
    its = (invitations.user_id == user_id) & (invitations.expires_at > now())
    store.run(invitations.update(expires_at=now()).where(its))


def find(store: Store, code: str) -> Row | None:
    """Return the `email` and `organization` of an invitation that can be accepted."""
    query = _open(users.id, users.email, organizations.name.alias("organization")).join(
        organizations, on=organizations.id == users.organization_id
    )
    return store.row(query.where(invitations.sha256 == hashed(code)))


def accept(store: Store, code: str, secret: str | None = None) -> str:
    """Return the member's first token. Given the same `secret` again, it returns the same."""
    with store.writing(SCOPE):
        if secret and (token := tokens.issued_with(store, secret)):
            return token
        if member := find(store, code):
            return tokens.issue(store, member["id"], "", secret)
    raise Refused(
        "that invitation has expired, or was used or replaced", hint="ask an admin for another"
    )


def pending(store: Store, organization_id: int) -> dict[str, str | None]:
    """Map each member who has yet to join to when their invitation expires, or None if it has."""
    ours = users.organization_id == organization_id
    waiting = store.rows(users.select(users.email).where(ours, NEVER_JOINED))
    live = store.rows(_open(users.email, invitations.expires_at).where(ours))
    return {row["email"]: row.get("expires_at") for row in [*waiting, *live]}


def _open(*columns: Any) -> Any:
    joined = invitations.select(*columns).join(users, on=users.id == invitations.user_id)
    return joined.where(invitations.expires_at > now(), users.removed_at.is_null(), NEVER_JOINED)


def _code(secret: str) -> str:
    return INVITATION_PREFIX + secret
