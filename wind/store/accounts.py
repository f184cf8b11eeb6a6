"""Organizations, their members, and the members' tokens, which are kept only as hashes."""

import hashlib
import re
import secrets
from typing import Any

import msgspec

from wind.errors import WindError
from wind.store.access import Caller
from wind.store.database import Store, now
from wind.store.schema import organizations, tokens, users

DEFAULT_ORGANIZATION = "default"


def add_user(store: Store, email: str, organization: str | None, *, admin: bool) -> str:
    """A new token. For someone who is already a member, one more."""
    email = email.strip().lower()
    if not (re.fullmatch(r"[^\s@\\\"]+@[^\s@\\\"]+", email) and email.isprintable()):
        raise WindError(f"{email!r} is not an email address", hint="give one like ada@example.com")
    if organization is not None and not re.fullmatch(r"\w[\w .&'-]{0,99}", organization):
        raise WindError(f"{organization!r} cannot name an organization", hint="use plain words")
    token = f"wind_{secrets.token_urlsafe(32)}"
    with store.writing():
        member = store.row(_members().where(users.email == email))
        if member is None:
            organization_id = _organization_id(store, organization or DEFAULT_ORGANIZATION)
            insert = users.insert(organization_id=organization_id, email=email, admin=admin)
            user_id = store.run(insert)
        elif organization not in (None, member["organization"]):
            raise WindError(
                f"{email} already belongs to {member['organization']}",
                hint="leave --org out to make them another token",
            )
        else:
            user_id = member["id"]
            if admin:
                store.run(users.update(admin=True).where(users.id == user_id))
        store.run(tokens.insert(user_id=user_id, sha256=_digest(token), created_at=now()))
    return token


def authenticate(store: Store, token: str) -> Caller | None:
    valid = (tokens.sha256 == _digest(token)) & tokens.revoked_at.is_null()
    member = store.row(_members().join(tokens, on=tokens.user_id == users.id).where(valid))
    return msgspec.convert(member, Caller, strict=False) if member else None


def anyone(store: Store) -> bool:
    return store.row(tokens.select(tokens.id)) is not None


def _members() -> Any:
    columns = (users.id, users.organization_id, users.email, users.admin)
    return users.select(*columns, organizations.name.alias("organization")).join(
        organizations, on=organizations.id == users.organization_id
    )


def _organization_id(store: Store, name: str) -> int:
    row = store.row(organizations.select(organizations.id).where(organizations.name == name))
    return int(row["id"]) if row else store.run(organizations.insert(name=name))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
