"""Organizations and their members. One address in two organizations is two members."""

import re
from typing import Any, Literal

from wind.model.api import Invitation, Member
from wind.store import revocations, tombstones
from wind.store.access import LOCAL_PERSON, OPERATOR, Caller, require_admin
from wind.store.accounts import invitations, tokens
from wind.store.database import Row, Store, now
from wind.store.revocations import Entry
from wind.store.schema import organizations, users
from wind.util.errors import NotFound, Refused

DEFAULT_ORGANIZATION = "default"

_SCOPE = invitations.SCOPE
_present = users.removed_at.is_null() & (users.id != LOCAL_PERSON.id)


def add_user(store: Store, email: str, organization: str | None, *, admin: bool) -> str:
    """Add a user as the server's operator, and return a new token.

    Someone who is or was a member gets one more token.
    """
    email = _address(email)
    if organization is not None and not re.fullmatch(r"\w[\w .&'-]{0,99}", organization):
        raise Refused(f"{organization!r} cannot name an organization", hint="use plain words")
    with revocations.writing(store, _SCOPE):
        known = _membership(store, email, organization)
        if known is None:
            organization_id = _organization_id(store, organization or DEFAULT_ORGANIZATION)
            return tokens.issue(store, _add(store, organization_id, email, admin), "")
        _set_role(store, known["id"], "admin" if admin or known["admin"] else "member")
        return tokens.issue(store, known["id"], "")


def invite(
    store: Store, caller: Caller, email: str, *, admin: bool, secret: str | None = None
) -> Invitation:
    """Add a member as an admin, or invite one again who has never had a token.

    Given the same `secret` again, it changes nothing and returns the same invitation.
    """
    require_admin(caller)
    email = _address(email)
    with revocations.writing(store, _SCOPE):
        if secret and (made := invitations.issued_with(store, secret)):
            return made
        known = _membership(store, email, caller.organization)
        if known is None:
            user_id = _add(store, caller.organization_id, email, admin)
        elif store.row(_users().where(users.id == known["id"], invitations.NEVER_JOINED)):
            _set_role(store, user_id := known["id"], "admin" if admin else "member")
        else:  # The admin could accept it, and so open the member's private sessions.
            raise Refused(
                f"{email} is or was a member already",
                hint="whoever runs the server can make them a token: wind admin add-user EMAIL",
            )
        return invitations.issue(store, user_id, secret)


def members(store: Store, caller: Caller) -> list[Member]:
    ours = _users().where(_present, users.organization_id == caller.organization_id)
    return [Member(x["email"], bool(x["admin"])) for x in store.rows(ours.order_by(users.email))]


def set_admin(store: Store, caller: Caller, email: str, *, admin: bool) -> None:
    with revocations.writing(store, _SCOPE):
        member = _to_change(store, caller, email, stays_admin=admin)
        _set_role(store, member["id"], "admin" if admin else "member")


def remove_member(store: Store, caller: Caller, email: str) -> None:
    """Remove a member and revoke their tokens. Their data stays, as private as it was."""
    with revocations.writing(store, _SCOPE):
        member = _to_change(store, caller, email, stays_admin=False)
        _set_role(store, member["id"], "removed")
        tokens.revoke_all(store, member["id"])
        invitations.cancel(store, member["id"])


def was_removed(store: Store, caller: Caller, email: str) -> bool:
    require_admin(caller)
    ours = _users().where(users.organization_id == caller.organization_id, ~_present)
    return bool(store.row(ours.where(users.email == email.lower())))


def operators(store: Store, organization: str | None = None) -> list[Caller]:
    """Return the server's operator as an admin of the named organization, or of each."""
    teams = organizations.select().where(organizations.id != LOCAL_PERSON.organization_id)
    rows = store.rows(teams.order_by(organizations.name))
    found = [row for row in rows if organization in (None, row["name"])]
    if not found:
        which = f"organization {organization}" if organization else "organization yet"
        raise NotFound(f"there is no {which}", hint="`wind admin add-user` makes one")
    return [Caller(OPERATOR, row["id"], "", row["name"], admin=True) for row in found]


def anyone(store: Store) -> bool:
    return store.row(users.select(users.id).where(_present)) is not None


def _to_change(store: Store, caller: Caller, email: str, *, stays_admin: bool) -> Row:
    require_admin(caller)
    ours = _users().where(_present, users.organization_id == caller.organization_id)
    member = store.row(ours.where(users.email == email.strip().lower()))
    if member is None:
        raise NotFound(f"{email} is not a member", hint="check the list of members")
    others = ours.where(users.admin, users.id != member["id"], ~invitations.NEVER_JOINED)
    if member["admin"] and not (stays_admin or caller.id == OPERATOR or store.row(others)):
        raise Refused(f"{email} is the only admin", hint="make someone else an admin first")
    return member


def _membership(store: Store, email: str, organization: str | None) -> Row | None:
    """Find that address in the organization that is named, or else in its only one."""
    rows = store.rows(_users().where(users.email == email).order_by(organizations.name))
    found = [row for row in rows if organization in (None, row["organization"])]
    if found[1:]:
        names = ", ".join(row["organization"] for row in found)
        raise Refused(f"{email} is in several organizations", hint=f"add --org: {names}")
    return found[0] if found else None


def _set_role(store: Store, user_id: int, role: Literal["admin", "member", "removed"]) -> None:
    removed_at = now() if role == "removed" else None
    changed = users.update(admin=role == "admin", removed_at=removed_at)
    store.run(changed.where(users.id == user_id))
    revocations.record(store, Entry("role", revocations.member_subject(store, user_id), role))


def _add(store: Store, organization_id: int, email: str, admin: bool) -> int:
    row = {"organization_id": organization_id, "email": email, "admin": admin}
    user_id = store.insert(users, row)
    # They may have joined after the backup that this store was restored from.
    subject = revocations.member_subject(store, user_id)
    for entry in revocations.about(store, "forgetting", subject):
        tombstones.add(store, user_id, str(entry.value))
    if revocations.about(store, "role", subject):
        _set_role(store, user_id, "admin" if admin else "member")
    return user_id


def _address(typed: str) -> str:
    email = typed.strip().lower()
    if not (re.fullmatch(r"[^\s@\\\"]{1,64}@[^\s@\\\"]{1,255}", email) and email.isprintable()):
        raise Refused(f"{email!r} is not an email address", hint="give one like ada@example.com")
    return email


def _users() -> Any:
    columns = (users.id, users.email, users.admin, organizations.name.alias("organization"))
    return users.select(*columns).join(organizations, on=organizations.id == users.organization_id)


def _organization_id(store: Store, name: str) -> int:
    row = store.row(organizations.select(organizations.id).where(organizations.name == name))
    return int(row["id"]) if row else store.insert(organizations, {"name": name})
