"""Pages for the list of sessions, one session, and who may see it."""

from functools import partial

import msgspec
from starlette.responses import Response

from wind.attribution import own_commits
from wind.model.api import SessionInfo
from wind.model.records import Shape, Trace, Visibility
from wind.reports.usage import of_traces
from wind.store import browsing, sessions, traces, usage
from wind.util.errors import Forbidden, Refused
from wind.web.page_request import MemberRequest
from wind.web.pages import suggestions

MAX_TRACES = 1000  # That the totals cover.
MAX_FILES = 20_000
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
    store, caller = visit.store, visit.caller
    info = sessions.get_listed(store, caller, visit.id)
    listed = traces.page(store, caller, session=info.id, limit=MAX_TRACES, offset=0)
    every = [msgspec.convert(one.document, Trace) for one in listed]
    shown = traces.page(store, caller, session=info.id, **visit.window)
    shapes = [one.metadata.provenance.session or Shape() for one in every]
    ids = [one.id for one in every]
    used = of_traces(partial(usage.add_up, store, caller), ids)
    paths = browsing.files_written(store, caller, info.id, limit=MAX_FILES)
    notes, words = info.notes[-MAX_NOTES:], visit.words
    return visit.show(
        "session.html",
        session=info,
        found=[(one, msgspec.convert(one.document, Trace)) for one in shown],
        is_cut=len(every) == MAX_TRACES,
        used=used,
        turns=sum(one.turns or 0 for one in shapes),
        milliseconds=sum(max(one.duration_ms or 0, 0) for one in shapes),
        files=_within_worktrees(paths, every),
        commits=own_commits.standing(every, sessions.reported_commits(store, caller, info.id)),
        notes=notes,
        words=words,
        matching=max(notes, key=lambda note: words.best(note.text).score, default=None),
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


def _within_worktrees(paths: list[str], every: list[Trace]) -> list[str]:
    """Make paths relative, so that a file counts once in however many worktrees it was written."""
    roots = sorted({f"{one.metadata.cwd}/" for one in every}, key=len, reverse=True)
    return sorted({x.removeprefix(next(filter(x.startswith, roots), "")) for x in paths})


def _is_owner(visit: MemberRequest, info: SessionInfo) -> bool:
    return visit.authenticator.team and info.owner == visit.caller.email
