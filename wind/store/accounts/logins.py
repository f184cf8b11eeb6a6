"""Browsers that are signed in. A login lasts no longer than the token that began it."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

from wind.model.messages import hashed
from wind.model.records import rfc3339
from wind.store.access import LOCAL_PERSON, Caller, require_person
from wind.store.accounts import tokens
from wind.store.database import Store, now
from wind.store.schema import logins
from wind.store.schema import tokens as token_table

LOGIN_LIFE = timedelta(days=30)
CODE_LIFE = timedelta(minutes=5)


def begin(store: Store, caller: Caller, secret: str | None = None) -> str:
    """Create a login, unless `secret` has one, and return the secret for its cookie."""
    return _add(store, caller, LOGIN_LIFE, secret, once=False)


def find(store: Store, secret: str) -> Caller | None:
    """Return a login's caller. A viewer's gives LOCAL_PERSON, which a server must refuse."""
    return _caller(store, _live(secret, once=False))


def end(store: Store, secret: str) -> None:
    with store.writing(hashed(secret)):
        store.run(logins.delete().where(logins.sha256 == hashed(secret)))


def make_code(store: Store, caller: Caller) -> str:
    """Create a one-time secret for a sign-in link."""
    return _add(store, caller, CODE_LIFE, None, once=True)


def redeem(store: Store, code: str) -> Caller | None:
    if caller := _caller(store, _live(code, once=True)):
        with store.writing(hashed(code)):
            if store.run(logins.delete().where(logins.sha256 == hashed(code))):
                return caller
    return None


def _add(store: Store, caller: Caller, life: timedelta, secret: str | None, *, once: bool) -> str:
    require_person(caller)
    assert caller.token_id or caller.id == LOCAL_PERSON.id
    secret, until = secret or secrets.token_urlsafe(32), rfc3339(datetime.now(UTC) + life)
    row = {"sha256": hashed(secret), "token_id": caller.token_id, "once": once}
    with store.writing("logins"):
        store.run(logins.delete().where(logins.expires_at < now()))
        store.run(logins.insert(expires_at=until, **row).on_conflict_ignore())
    return secret


def _live(secret: str, *, once: bool) -> Any:
    return (logins.sha256 == hashed(secret)) & (logins.once == once) & (logins.expires_at > now())


def _caller(store: Store, which: Any) -> Caller | None:
    login = store.row(logins.select(logins.token_id).where(which))
    if login is None:
        return None
    if login["token_id"] is None:
        return LOCAL_PERSON
    return tokens.holder(store, token_table.id == login["token_id"])
