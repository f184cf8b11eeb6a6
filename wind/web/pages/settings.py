"""Pages for members, tokens and projects. The store decides who may change them."""

from starlette.responses import Response

from wind.model.records import MAX_RETAIN_DAYS
from wind.store import projects
from wind.store.access import require_admin
from wind.store.accounts import membership, tokens
from wind.store.lifecycle import retention
from wind.util.errors import Refused
from wind.web.page_request import MemberRequest, missing


def members(visit: MemberRequest) -> Response:
    return visit.show("members.html", members=membership.members(visit.store, visit.caller))


def add_member(visit: MemberRequest) -> Response:
    email, admin = visit.asked("email"), bool(visit.asked("admin"))
    token = membership.add_member(visit.store, visit.caller, email, admin=admin)
    return visit.show("new-token.html", token=token, owner=email.lower())


def set_role(visit: MemberRequest) -> Response:
    admin = bool(visit.asked("admin"))
    membership.set_admin(visit.store, visit.caller, visit.asked("email"), admin=admin)
    return visit.go("/members", done="saved")


def ask_to_remove(visit: MemberRequest) -> Response:
    require_admin(visit.caller)
    email = visit.asked("email")
    if all(member.email != email for member in membership.members(visit.store, visit.caller)):
        raise missing()
    return visit.show("remove-member.html", email=email)


def remove_member(visit: MemberRequest) -> Response:
    membership.remove_member(visit.store, visit.caller, visit.asked("email"))
    return visit.go("/members", done="removed")


def list_tokens(visit: MemberRequest) -> Response:
    return visit.show("tokens.html", tokens=tokens.listing(visit.store, visit.caller))


def add_token(visit: MemberRequest) -> Response:
    token = tokens.add(visit.store, visit.caller, visit.asked("label"))
    return visit.show("new-token.html", token=token, owner=visit.caller.email)


def ask_to_revoke(visit: MemberRequest) -> Response:
    for token in tokens.listing(visit.store, visit.caller):
        if token.id == visit.id:
            return visit.show("revoke-token.html", token=token)
    raise missing()


def revoke_token(visit: MemberRequest) -> Response:
    tokens.revoke(visit.store, visit.caller, visit.id)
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
        at_stake = retention.traces_at_stake(visit.store, visit.caller, name, days)
        return visit.show("retention.html", project=name, days=days, new=new, at_stake=at_stake)
    projects.set_retention(visit.store, visit.caller, name, days)
    return visit.go("/projects", done="saved")


def _days(visit: MemberRequest) -> int | None:
    typed, days = visit.asked("retain"), visit.number("retain")
    if typed != "all" and (days is None or days > MAX_RETAIN_DAYS):
        raise Refused("that is no retention period", hint="go back and choose one")
    return days
