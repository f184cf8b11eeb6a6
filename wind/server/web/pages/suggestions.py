"""What the filters offer to complete."""

from wind.server.web.visit import Visit
from wind.store import accounts, projects

AT_MOST = 300


def of(visit: Visit) -> dict[str, list[str]]:
    members = accounts.members(visit.store, visit.caller)
    return {
        "repositories": [x.name for x in projects.listing(visit.store, visit.caller)[:AT_MOST]],
        "people": [member.email for member in members[:AT_MOST]],
    }
