"""The routes of docs/api.md."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from typing import IO, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from wind import bundle, files
from wind.errors import Forgotten, NotFound, Refused, TooLarge, Unavailable, WindError
from wind.records import Account, Failure, Remark
from wind.store import accounts, ingest, sessions, traces
from wind.store.access import Caller
from wind.store.database import Store
from wind.stream.base import PAGE

MAX_JSON_BYTES = 16_000_000
_STATUSES = {NotFound: 404, Refused: 409, Forgotten: 410, TooLarge: 413}

T = TypeVar("T")
Handler = Callable[[Request, Store, Caller], Awaitable[object]]

logger = logging.getLogger("wind.server")


def create(store: Store) -> Starlette:
    def route(method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                result = await handler(request, store, await _caller(request, store))
            except (WindError, OSError, ClientDisconnect) as error:
                return _failure(error)
            return result if isinstance(result, Response) else _json(result)

        return Route(path, endpoint, methods=[method])

    return Starlette(
        routes=[
            Route("/healthz", lambda request: _json({"status": "ok"})),
            route("GET", "/v1/me", _me),
            route("GET", "/v1/sessions/{id}", _session),
            route("POST", "/v1/notes", _remark),
            route("GET", "/v1/traces", _list),
            route("PUT", "/v1/traces/{id}", _upload),
            route("GET", "/v1/traces/{id}", _trace),
            route("DELETE", "/v1/traces/{id}", _forget),
            route("GET", "/v1/traces/{id}/bundle", _download),
        ]
    )


async def _caller(request: Request, store: Store) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    caller = await run_in_threadpool(accounts.authenticate, store, token.strip())
    if caller is None or scheme.lower() != "bearer":
        raise HTTPException(401, headers={"WWW-Authenticate": "Bearer"})
    return caller


async def _me(request: Request, store: Store, caller: Caller) -> object:
    return Account(caller.email, caller.organization, caller.admin)


async def _session(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(sessions.get, store, caller, request.path_params["id"])


async def _remark(request: Request, store: Store, caller: Caller) -> object:
    remark = await _body(request, Remark)
    await run_in_threadpool(sessions.add_remark, store, caller, remark)
    return {"id": remark.id}


async def _list(request: Request, store: Store, caller: Caller) -> object:
    query = request.query_params
    return await run_in_threadpool(
        traces.page,
        store,
        caller,
        session=query.get("session"),
        limit=min(_count(query.get("limit"), "limit", PAGE), PAGE),
        offset=_count(query.get("offset"), "offset", 0),
    )


async def _trace(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(traces.get, store, caller, request.path_params["id"])


async def _forget(request: Request, store: Store, caller: Caller) -> object:
    await run_in_threadpool(traces.forget, store, caller, request.path_params["id"])
    return {"status": "forgotten"}


async def _download(request: Request, store: Store, caller: Caller) -> object:
    source = await run_in_threadpool(traces.open_bundle, store, caller, request.path_params["id"])
    length = {"Content-Length": str(os.fstat(source.fileno()).st_size)}
    return StreamingResponse(_sent(source), headers=length, media_type="application/zip")


async def _upload(request: Request, store: Store, caller: Caller) -> object:
    for header in ("Content-Length", "Wind-Unpacked-Bytes"):  # Refuse before reading any of it.
        bundle.check_size(_count(request.headers.get(header), header, 0))
    digest = hashlib.sha256()
    with tempfile.TemporaryFile(dir=store.folder) as upload:  # Nameless, so a kill leaves nothing.
        async for piece in request.stream():
            bundle.check_size(upload.tell() + len(piece))
            digest.update(piece)
            upload.write(piece)
        if digest.hexdigest() != request.headers.get("Wind-Sha256"):
            raise Refused("the upload does not match its checksum", hint="run: wind flush")
        if (await run_in_threadpool(bundle.Bundle, upload)).trace.id != request.path_params["id"]:
            raise Refused("the upload is another trace than its URL says", hint="upgrade wind")
        return await run_in_threadpool(ingest.put, store, caller, upload, digest.hexdigest())


async def _body(request: Request, kind: type[T]) -> T:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_JSON_BYTES:
            raise TooLarge("the request is too large", hint="see docs/api.md")
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        raise Refused(f"the request is not valid: {error}", hint="see docs/api.md") from None


def _sent(source: IO[bytes]) -> Iterator[bytes]:
    with source:
        yield from files.chunks(source)


def _count(text: str | None, name: str, default: int) -> int:
    if text is None:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Refused(f"{name} must be a whole number", hint="see docs/api.md")
    return int(text)


def _failure(error: Exception) -> Response:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return _json(Failure(str(error), error.hint), status)
    if isinstance(error, Unavailable | OSError):
        logger.error("the store failed: %s", error)  # Its paths are for the admin, not the caller.
    hint = "tell its admin, who should check the disk; then run: wind flush"
    return _json(Failure("the server cannot use its store just now", hint), 503)


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
