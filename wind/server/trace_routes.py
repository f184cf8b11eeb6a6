"""API routes for sessions and traces."""

import os
from collections.abc import Iterator
from typing import IO

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import StreamingResponse

from wind.asgi.requests import body, count
from wind.model.api import Note, OutcomeReport, QuotingTrace
from wind.model.messages import Conversations
from wind.model.records import Visibility
from wind.server import workers
from wind.store import contents, sessions, tombstones, traces
from wind.store.access import Caller
from wind.store.database import Store
from wind.store.lifecycle import deleting, quotes, withdrawing
from wind.stream.base import PAGE
from wind.util import files


class _Change(Struct):
    visibility: Visibility


async def session(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(sessions.get, store, caller, request.path_params["id"])


async def change_session(request: Request, store: Store, caller: Caller) -> object:
    change, uid = await body(request, _Change), request.path_params["id"]
    await run_in_threadpool(sessions.set_visibility, store, caller, uid, change.visibility)
    return await session(request, store, caller)


async def add_note(request: Request, store: Store, caller: Caller) -> object:
    note = await body(request, Note)
    await run_in_threadpool(sessions.add_note, store, caller, note)
    return {"id": note.id}


async def set_outcome(request: Request, store: Store, caller: Caller) -> object:
    report = await body(request, OutcomeReport)
    await run_in_threadpool(sessions.set_outcome, store, caller, report)
    return {"id": report.id}


async def listing(request: Request, store: Store, caller: Caller) -> object:
    query = request.query_params
    return await run_in_threadpool(
        traces.page,
        store,
        caller,
        session=query.get("session"),
        limit=min(count(query.get("limit"), "limit", PAGE), PAGE),
        offset=count(query.get("offset"), "offset", 0),
    )


async def trace(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(traces.get, store, caller, request.path_params["id"])


async def forget(request: Request, store: Store, caller: Caller) -> object:
    quoting = await quoted_by(request, store, caller)
    await workers.run_long(deleting.forget, caller, request.path_params["id"])
    # Released clients take only strings here.
    return {"status": "forgotten", "quoted_by": " ".join(one.id for one in quoting)}


async def withdraw(request: Request, store: Store, caller: Caller) -> object:
    named = request.path_params
    await workers.run_long(withdrawing.withdraw, caller, named["id"], named["chain"])
    return {"status": "withdrawn"}


async def quoted_by(request: Request, store: Store, caller: Caller) -> list[QuotingTrace]:
    return await workers.run_long(quotes.find, caller, request.path_params["id"])


async def held(request: Request, store: Store, caller: Caller) -> object:
    asked = await body(request, Conversations)
    return Conversations(sorted(await run_in_threadpool(traces.held, store, caller, asked.hashes)))


async def forgotten(request: Request, store: Store, caller: Caller) -> object:
    return sorted(await run_in_threadpool(tombstones.of, store, caller.id))


async def download(request: Request, store: Store, caller: Caller) -> object:
    source = await run_in_threadpool(contents.open_bundle, store, caller, request.path_params["id"])
    length = {"Content-Length": str(os.fstat(source.fileno()).st_size)}
    return StreamingResponse(_sent(source), headers=length, media_type="application/zip")


def _sent(source: IO[bytes]) -> Iterator[bytes]:
    with source:
        yield from files.chunks(source)
