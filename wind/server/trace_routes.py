"""Accounts, sessions and traces."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from typing import IO

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import StreamingResponse

from wind import bundle, files
from wind.errors import Refused
from wind.messages import Conversations
from wind.records import Account, Remark
from wind.server.requests import body, count
from wind.store import ingest, sessions, traces
from wind.store.access import Caller
from wind.store.database import Store
from wind.stream.base import PAGE


async def me(request: Request, store: Store, caller: Caller) -> object:
    return Account(caller.email, caller.organization, caller.admin)


async def session(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(sessions.get, store, caller, request.path_params["id"])


async def add_note(request: Request, store: Store, caller: Caller) -> object:
    remark = await body(request, Remark)
    await run_in_threadpool(sessions.add_remark, store, caller, remark)
    return {"id": remark.id}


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
    await run_in_threadpool(traces.forget, store, caller, request.path_params["id"])
    return {"status": "forgotten"}


async def held(request: Request, store: Store, caller: Caller) -> object:
    asked = await body(request, Conversations)
    return Conversations(sorted(await run_in_threadpool(traces.held, store, caller, asked.hashes)))


async def download(request: Request, store: Store, caller: Caller) -> object:
    source = await run_in_threadpool(traces.open_bundle, store, caller, request.path_params["id"])
    length = {"Content-Length": str(os.fstat(source.fileno()).st_size)}
    return StreamingResponse(_sent(source), headers=length, media_type="application/zip")


async def upload(request: Request, store: Store, caller: Caller) -> object:
    for header in ("Content-Length", "Wind-Unpacked-Bytes"):  # Refuse before reading any of it.
        bundle.check_size(count(request.headers.get(header), header, 0))
    digest = hashlib.sha256()
    with tempfile.TemporaryFile(dir=store.folder) as received:  # A kill leaves nothing of it.
        async for piece in request.stream():
            bundle.check_size(received.tell() + len(piece))
            digest.update(piece)
            received.write(piece)
        if digest.hexdigest() != request.headers.get("Wind-Sha256"):
            raise Refused("the upload does not match its checksum", hint="run: wind flush")
        if (await run_in_threadpool(bundle.Bundle, received)).trace.id != request.path_params["id"]:
            raise Refused("the upload is another trace than its URL says", hint="upgrade wind")
        return await run_in_threadpool(ingest.put, store, caller, received, digest.hexdigest())


def _sent(source: IO[bytes]) -> Iterator[bytes]:
    with source:
        yield from files.chunks(source)
