"""API routes for what is derived from traces: search, turns, links to commits, and usage."""

from contextlib import suppress

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from wind.asgi.requests import body, count
from wind.model.messages import Found, Query, Question, TurnRecord, UsageQuery
from wind.store import index_status, sessions, traces, turns, usage
from wind.store.access import Caller
from wind.store.attribution import claims
from wind.store.database import Store
from wind.store.search import queries
from wind.stream.base import PAGE
from wind.util.errors import Forgotten, NotFound, Refused


async def search(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(_search, store, caller, await body(request, Query))


async def turn(request: Request, store: Store, caller: Caller) -> object:
    number = count(request.path_params["number"], "the turn", 1)
    page = max(count(request.query_params.get("page"), "page", 1), 1)
    reference = request.path_params["id"]
    return await run_in_threadpool(traces.turn, store, caller, reference, number, page)


async def add_record(request: Request, store: Store, caller: Caller) -> object:
    record = await body(request, TurnRecord)
    return {"id": await run_in_threadpool(turns.add_record, store, caller, record)}


async def searching_turns(request: Request, store: Store, caller: Caller) -> object:
    limit = min(count(request.query_params.get("limit"), "limit", PAGE), PAGE)
    prefix = request.query_params.get("id", "")
    return await run_in_threadpool(turns.page, store, caller, prefix=prefix, limit=limit)


async def find_claims(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(claims.find, store, caller, await body(request, Question))


async def add_up_usage(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(usage.add_up, store, caller, await body(request, UsageQuery))


async def status(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(index_status.of, store, caller)


def _search(store: Store, caller: Caller, query: Query) -> Found:
    session = query.session
    if session is None:
        return queries.search(store, caller, query)
    found = queries.search(
        store, sessions.as_agent_of(store, caller, session.id, session.visibility), query
    )
    if query.call:
        writer = msgspec.structs.replace(caller, shared_only=False)
        # The hits are good even where the search cannot be filed under its session.
        with suppress(NotFound, Refused, Forgotten):
            turns.add_search(store, writer, session, query.call, query.query, len(found.hits))
            found.recorded = True
    return found
