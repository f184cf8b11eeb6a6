"""Pages for search, and for what agents' searches led to."""

from starlette.responses import Response

from wind.model.messages import MAX_HITS, MAX_QUERY_LENGTH, Query
from wind.store import browsing, turns
from wind.store.search import queries
from wind.web.page_request import MemberRequest, missing
from wind.web.pages import forgetting, suggestions
from wind.web.text.budget import Budget

HITS = 20


def search(visit: MemberRequest) -> Response:
    typed = visit.asked("q", MAX_QUERY_LENGTH)
    limit = MAX_HITS if visit.asked("more") else HITS
    found = queries.search(visit.store, visit.caller, Query(typed, limit, visit.filters()))
    return visit.show(
        "search.html",
        typed=typed,
        found=found,
        words=visit.words,
        is_cut=len(found.hits) == limit,
        known=suggestions.of(visit),
    )


def searches(visit: MemberRequest) -> Response:
    ids = browsing.searching_turn_ids(visit.store, visit.caller, **visit.window)
    found = [one for x in ids for one in turns.page(visit.store, visit.caller, prefix=x, limit=1)]
    return visit.show("searches.html", found=found)


def searching_turn(visit: MemberRequest) -> Response:
    for turn in turns.page(visit.store, visit.caller, prefix=visit.id, limit=1):
        return visit.show(
            "searching-turn.html",
            turn=turn,
            transcript=browsing.transcript_of(visit.store, visit.caller, turn.id),
            may_forget=forgetting.may_forget(visit, turn.who),
            words=visit.words,
            budget=Budget(),
        )
    raise missing()
