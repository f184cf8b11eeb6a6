"""Pages for forgetting a conversation, from its trace or from a turn that searched."""

from contextlib import suppress

from starlette.responses import Response

from wind.capture import forgetting
from wind.model.api import Listed, QuotingTrace
from wind.model.messages import SearchingTurn
from wind.store import tombstones, traces, turns
from wind.store.lifecycle import deleting, quotes
from wind.util.errors import Forbidden, NotFound
from wind.web.page_request import MemberRequest, missing


def may_forget(visit: MemberRequest, owner: str) -> bool:
    return visit.caller.admin or owner == visit.caller.email


def ask_about_trace(visit: MemberRequest) -> Response:
    with suppress(NotFound):
        listed = _trace(visit)
        reference = listed.document["id"]
        return _ask(visit, reference, listed.title or f"Trace {reference[:10]}")
    return _if_forgotten(visit, tombstones.was_forgotten(visit.store, visit.caller, visit.id))


def forget_trace(visit: MemberRequest) -> Response:
    with suppress(NotFound):  # The form may have been sent twice.
        document = _trace(visit).document
        quoting = _forget(visit, document["id"])
        if not visit.authenticator.team:  # The viewer runs where the conversation did.
            forgetting.forget_here(document["conversation"])
        return _done(visit, quoting)
    return _if_forgotten(visit, tombstones.was_forgotten(visit.store, visit.caller, visit.id))


def ask_about_turn(visit: MemberRequest) -> Response:
    turn = _turn(visit)
    title = (turn.record and turn.record.user_text) or turn.title or "A turn that searched"
    return _ask(visit, turn.id, title, conversation=turn.conversation or "")


def forget_turn(visit: MemberRequest) -> Response:
    with suppress(NotFound):
        return _done(visit, _forget(visit, _turn(visit).id))
    # Nothing is kept of a forgotten turn's id, so its form names the conversation too.
    conversation = visit.asked("conversation")
    return _if_forgotten(visit, tombstones.is_known_to(visit.store, visit.caller, conversation))


def _trace(visit: MemberRequest) -> Listed:
    listed = traces.get(visit.store, visit.caller, visit.id)
    _require_right(visit, listed.owner)
    return listed


def _turn(visit: MemberRequest) -> SearchingTurn:
    for turn in turns.page(visit.store, visit.caller, prefix=visit.id, limit=1):
        if turn.id == visit.id:
            _require_right(visit, turn.who)
            return turn
    raise missing()


def _require_right(visit: MemberRequest, owner: str) -> None:
    if not may_forget(visit, owner):
        raise Forbidden("only its owner or an admin can forget it", hint="ask one of them")


def _ask(visit: MemberRequest, reference: str, title: str, **fields: str) -> Response:
    quoting = quotes.find(visit.store, visit.caller, reference)
    return visit.show("forget.html", title=title, quoting=quoting, fields=fields)


def _forget(visit: MemberRequest, reference: str) -> list[QuotingTrace]:
    quoting = quotes.find(visit.store, visit.caller, reference)
    deleting.forget(visit.store, visit.caller, reference)
    return quoting


def _done(visit: MemberRequest, quoting: list[QuotingTrace]) -> Response:
    if quoting:
        return visit.show("forgotten.html", quoting=quoting)
    return visit.go("/", done="forgotten")


def _if_forgotten(visit: MemberRequest, is_forgotten: bool) -> Response:
    if not is_forgotten:
        raise missing()
    return _done(visit, [])
