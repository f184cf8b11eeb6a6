"""Pages for the list of sessions, one session, and who may see it."""

import msgspec
from starlette.responses import Response

from wind.model.records import SessionInfo, Trace, Visibility
from wind.store import browsing, sessions, traces
from wind.util.errors import Forbidden, Refused
from wind.web.page_request import ROWS, MemberRequest
from wind.web.pages import suggestions
from wind.web.text.budget import Budget

MAX_COMMITS = 200
MAX_NOTES = 100


def listing(visit: MemberRequest) -> Response:
    found = browsing.activity(
        visit.store,
        visit.caller,
        visit.filters(),
        words=visit.asked("title"),
        visibility=visit.asked("visibility"),
        **visit.window,
    )
    return visit.show("sessions.html", found=found, known=suggestions.of(visit))


def session(visit: MemberRequest) -> Response:
    info = sessions.get_listed(visit.store, visit.caller, visit.id)
    listed = traces.page(visit.store, visit.caller, session=info.id, **visit.window)
    found = [(one, msgspec.convert(one.document, Trace)) for one in listed]
    made = {c.sha: (trace, c) for _, trace in found[:ROWS] for c in trace.metadata.commits or ()}
    commits = sorted(made.values(), key=lambda pair: pair[1].authored_at, reverse=True)
    return visit.show(
        "session.html",
        session=info,
        found=found,
        commits=commits[:MAX_COMMITS],
        notes=info.notes[-MAX_NOTES:],
        budget=Budget(),
        is_owner=_is_owner(visit, info),
    )


def ask_to_share(visit: MemberRequest) -> Response:
    info = sessions.get(visit.store, visit.caller, visit.id)
    if not _is_owner(visit, info):
        raise Forbidden("only its owner can change who sees a session", hint="ask its owner")
    return visit.show("share.html", session=info)


def set_visibility(visit: MemberRequest) -> Response:
    choices: dict[str, Visibility] = {"private": "private", "organization": "organization"}
    if (wanted := choices.get(visit.asked("visibility"))) is None:
        raise Refused("that is no visibility", hint="go back and choose one")
    sessions.set_visibility(visit.store, visit.caller, visit.id, wanted)
    return visit.go(f"/sessions/{visit.id}", done="saved")


def _is_owner(visit: MemberRequest, info: SessionInfo) -> bool:
    return visit.authenticator.team and info.owner == visit.caller.email
