"""Pages for members, tokens and projects. The store decides who may change them."""

from contextlib import suppress

from starlette.responses import Response

from wind.model.api import MAX_RETAIN_DAYS
from wind.store import projects
from wind.store.access import require_admin
from wind.store.accounts import invitations, membership, tokens
from wind.store.lifecycle import retention
from wind.util.errors import NotFound, Refused
from wind.web.page_request import MemberRequest, missing


def members(visit: MemberRequest) -> Response:
    found = membership.members(visit.store, visit.caller)
    invited = invitations.pending(visit.store, visit.caller.organization_id)
    return visit.show("members.html", members=found, invited=invited)


def add_member(visit: MemberRequest) -> Response:
    email, admin = visit.asked("email"), bool(visit.asked("admin"))
    store, secret = visit.store, visit.form_secret("invitation")
    made = membership.invite(store, visit.caller, email, admin=admin, secret=secret)
    if not invitations.find(store, made.invitation):  # The form was sent again, much later.
        return visit.go("/members", done="invited")
    return visit.show("invitation.html", invitation=made, email=email.lower())


def set_role(visit: MemberRequest) -> Response:
    email, admin = visit.asked("email"), bool(visit.asked("admin"))
    if (email, admin) != (visit.caller.email, visit.caller.admin):  # They may have stepped down.
        membership.set_admin(visit.store, visit.caller, email, admin=admin)
    return visit.go("/members", done="saved")


def ask_to_remove(visit: MemberRequest) -> Response:
    email = visit.asked("email")
    if membership.was_removed(visit.store, visit.caller, email):
        return visit.go("/members", done="removed")
    if all(member.email != email for member in membership.members(visit.store, visit.caller)):
        raise missing()
    return visit.show("remove-member.html", email=email)


def remove_member(visit: MemberRequest) -> Response:
    try:
        membership.remove_member(visit.store, visit.caller, visit.asked("email"))
    except NotFound:
        if not membership.was_removed(visit.store, visit.caller, visit.asked("email")):
            raise
    return visit.go("/members", done="removed")


def list_tokens(visit: MemberRequest) -> Response:
    return visit.show("tokens.html", tokens=tokens.listing(visit.store, visit.caller))


def add_token(visit: MemberRequest) -> Response:
    token = tokens.add(visit.store, visit.caller, visit.asked("label"), visit.form_secret("token"))
    return visit.show("new-token.html", token=token, owner=visit.caller.email, onward="/tokens")


def ask_to_revoke(visit: MemberRequest) -> Response:
    listed = tokens.listing(visit.store, visit.caller)
    for token in listed:
        if token.id == visit.id:
            return visit.show("revoke-token.html", token=token, warnings=token.warnings(listed))
    return _revoked(visit)


def revoke_token(visit: MemberRequest) -> Response:
    with suppress(NotFound):
        tokens.revoke(visit.store, visit.caller, visit.id)
    return _revoked(visit)


def _revoked(visit: MemberRequest) -> Response:
    if not tokens.was_revoked(visit.store, visit.caller, visit.id):
        raise missing()
    return visit.go("/tokens", done="revoked")


def list_projects(visit: MemberRequest) -> Response:
    found = projects.listing(visit.store, visit.caller)
    return visit.show("projects.html", projects=found)


def set_retention(visit: MemberRequest) -> Response:
    require_admin(visit.caller)
    name, days = visit.asked("project", 1000), _days(visit)
    new = bool(visit.asked("new"))
    retention.check(visit.store, visit.caller, name, days, new=new)
    if days is not None and not visit.asked("confirmed"):
        counts = retention.at_stake(visit.store, visit.caller, name, days)
        at_stake = counts and retention.describe(counts)
        return visit.show("retention.html", project=name, days=days, new=new, at_stake=at_stake)
    projects.set_retention(visit.store, visit.caller, name, days)
    return visit.go("/projects", done="saved")


def _days(visit: MemberRequest) -> int | None:
    typed, days = visit.asked("retain"), visit.number("retain")
    if typed != "all" and (days is None or days > MAX_RETAIN_DAYS):
        raise Refused("that is no retention period", hint="go back and choose one")
    return days
