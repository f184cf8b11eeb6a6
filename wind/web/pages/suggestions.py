"""Autocomplete suggestions for the filters."""

from wind.model.records import is_root_commit
from wind.store import projects
from wind.store.accounts import membership
from wind.web.page_request import MemberRequest

AT_MOST = 300


def of(visit: MemberRequest) -> dict[str, list[str]]:
    members = membership.members(visit.store, visit.caller)
    names = [one.name for one in projects.listing(visit.store, visit.caller)[:AT_MOST]]
    return {
        "repositories": [visit.repository(x) if is_root_commit(x) else x for x in names],
        "people": [member.email for member in members[:AT_MOST]],
    }
