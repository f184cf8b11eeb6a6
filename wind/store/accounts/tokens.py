"""Members' tokens, which are kept only as hashes."""

import secrets
from contextlib import suppress
from typing import Any

import msgspec
from peewee import fn

from wind.model.api import TOKEN_ID_LENGTH, TokenInfo
from wind.model.messages import hashed
from wind.store import revocations
from wind.store.access import LOCAL_PERSON, Caller, require_person
from wind.store.database import Store, now
from wind.store.revocations import Entry
from wind.store.schema import organizations, tokens, users
from wind.util.errors import NotFound, Refused, Unavailable

MAX_LABEL_LENGTH = 100
MAX_TOKENS = 100  # The most that one member can make for themselves.

_PREFIX = "wind_"
_valid = tokens.revoked_at.is_null()
_public_id = fn.SUBSTR(tokens.sha256, 1, TOKEN_ID_LENGTH)


def authenticate(store: Store, token: str) -> Caller | None:
    return holder(store, tokens.sha256 == hashed(token))


def holder(store: Store, which: Any) -> Caller | None:
    """Return the owner of the valid token that matches `which`."""
    columns = (users.id, users.organization_id, users.email, users.admin, tokens.used_on)
    names = (organizations.name.alias("organization"), tokens.id.alias("token_id"))
    query = _with_users(*columns, *names)
    row = store.row(
        query.join(organizations, on=organizations.id == users.organization_id).where(which)
    )
    if row is None:
        return None
    if row["used_on"] != (today := now()[:10]):  # By the day, so that reads are not writes.
        # A full disk must not stop reading.
        with suppress(Unavailable), store.writing(f"token {row['token_id']}"):
            store.run(tokens.update(used_on=today).where(tokens.id == row["token_id"]))
    return msgspec.convert(row, Caller, strict=False)


def issue(store: Store, user_id: int, label: str, secret: str | None = None) -> str:
    token = f"{_PREFIX}{secret or secrets.token_urlsafe(32)}"
    store.run(tokens.insert(user_id=user_id, sha256=hashed(token), label=label, created_at=now()))
    return token


def issued_with(store: Store, secret: str) -> str | None:
    """Return the token that was made from `secret`, if any. Raise if it has been revoked."""
    row = store.row(tokens.select().where(tokens.sha256 == hashed(_PREFIX + secret)))
    if row and row["revoked_at"]:
        raise Refused("that token was made, and has been revoked since", hint="start again")
    return _PREFIX + secret if row else None


def add(store: Store, caller: Caller, label: str, secret: str | None = None) -> str:
    """Issue another token to the caller. Given the same `secret` again, it returns the same."""
    require_person(caller)
    if caller.id == LOCAL_PERSON.id:
        raise Refused("the local store has no tokens", hint="`wind open` signs you in to it")
    with store.writing(f"tokens of {caller.id}"):
        if secret and (token := issued_with(store, secret)):
            return token
        if store.count(_with_users(tokens.id).where(users.id == caller.id)) >= MAX_TOKENS:
            raise Refused(f"you have {MAX_TOKENS} tokens already", hint="revoke one first")
        return issue(store, caller.id, " ".join(label.split())[:MAX_LABEL_LENGTH], secret)


def listing(store: Store, caller: Caller) -> list[TokenInfo]:
    """List the caller's tokens or, for an admin, all of the organization's."""
    columns = (tokens.label, tokens.created_at, tokens.used_on, users.email.alias("owner"))
    query = _with_users(_public_id.alias("id"), tokens.id.alias("row"), *columns)
    rows = store.rows(query.where(_managed_by(caller)).order_by(users.email, tokens.id))
    return [TokenInfo(current=row.pop("row") == caller.token_id, **row) for row in rows]


def revoke(store: Store, caller: Caller, token_id: str) -> None:
    """Revoke a token, which also signs out the browsers that it signed in."""
    which = _with_users(tokens.id).where(_managed_by(caller), _public_id == token_id)
    with revocations.writing(store, "revoking"):
        if not _revoke(store, tokens.id.in_(which)):
            raise NotFound(f"there is no token {token_id}", hint="check the list of tokens")


def was_revoked(store: Store, caller: Caller, token_id: str) -> bool:
    theirs = tokens.select(tokens.id).join(users, on=users.id == tokens.user_id)
    return bool(store.row(theirs.where(_managed_by(caller), _public_id == token_id, ~_valid)))


def revoke_all(store: Store, user_id: int) -> None:
    """Revoke all of a user's tokens. Call it inside `revocations.writing`."""
    _revoke(store, tokens.user_id == user_id)


def _revoke(store: Store, which: Any) -> int:
    for row in store.rows(tokens.select(tokens.sha256).where(_valid, which)):
        revocations.record(store, Entry("token", row["sha256"]))
    return store.run(tokens.update(revoked_at=now()).where(_valid, which))


def _managed_by(caller: Caller) -> Any:
    require_person(caller)
    if caller.admin:
        return users.organization_id == caller.organization_id
    return users.id == caller.id


def _with_users(*columns: Any) -> Any:
    joined = tokens.select(*columns).join(users, on=users.id == tokens.user_id)
    return joined.where(_valid, users.removed_at.is_null())
