"""Autocomplete suggestions for the filters."""

from wind.store import projects
from wind.store.accounts import membership
from wind.web.page_request import MemberRequest

AT_MOST = 300


def of(visit: MemberRequest) -> dict[str, list[str]]:
    members = membership.members(visit.store, visit.caller)
    return {
        "repositories": [x.name for x in projects.listing(visit.store, visit.caller)[:AT_MOST]],
        "people": [member.email for member in members[:AT_MOST]],
    }
