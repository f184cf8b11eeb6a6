"""Every wait on the server ends, and nobody can take all of its places."""

import os
import socket
import threading
import time
from contextlib import ExitStack, suppress

import anyio
import psutil
import pytest
import uvicorn

from tests.support.person import wait_for
from wind.asgi import pacing, rate_limits
from wind.server import workers
from wind.store.access import Caller
from wind.util.errors import Busy


def caller(member, organization):
    return Caller(member, organization, "a@example.com", "acme", False)


def take_time(store, who, seconds):
    time.sleep(seconds)
    return os.getpid()


def test_a_member_and_an_organization_each_leave_a_worker_for_the_others(monkeypatch):
    monkeypatch.setenv("WIND_WORKERS", "2")
    monkeypatch.setattr(workers, "QUEUE_SECONDS", 0.05)
    outcomes = []

    async def occupy(who):
        try:
            async with workers._worker_slot("test", who):
                outcomes.append("runs")
                await anyio.sleep_forever()
        except Busy:
            outcomes.append("busy")

    async def arrive():
        async with anyio.create_task_group() as tasks:
            for count, who in enumerate([(1, 1)] * 3 + [(2, 1)] * 2 + [(3, 2)], 1):
                tasks.start_soon(occupy, caller(*who))
                while len(outcomes) < count:
                    await anyio.sleep(0.01)
            tasks.cancel_scope.cancel()

    anyio.run(arrive)

    assert outcomes == ["runs", "runs", "busy", "runs", "busy", "runs"]


def test_a_job_past_its_time_is_killed_and_refused(monkeypatch):
    monkeypatch.setattr(workers, "QUICK_SECONDS", 0.3)

    async def overrun():
        worker = await workers.run_long(take_time, caller(1, 1), 0)  # The next job gets it too.
        with pytest.raises(workers.Overdue):
            await workers.run(take_time, caller(1, 1), 600)
        await anyio.to_thread.run_sync(wait_for, lambda: not psutil.pid_exists(worker))

    anyio.run(overrun)


def test_one_organizations_uploads_leave_room_for_anothers():
    limits = rate_limits.RateLimiter()

    with ExitStack() as uploads:
        for member in range(rate_limits.UPLOADS_OF_AN_ORGANIZATION):
            uploads.enter_context(limits.uploading(caller(member, 1)))
        with pytest.raises(Busy):
            uploads.enter_context(limits.uploading(caller(999, 1)))
        uploads.enter_context(limits.uploading(caller(1000, 2)))


@pytest.fixture
def impatient(monkeypatch):
    """Sends a request to a server that reads a body, and answers as many bytes as its path says."""
    monkeypatch.setattr(pacing, "GRACE_SECONDS", 0.3)
    monkeypatch.setattr(pacing, "IDLE_SECONDS", 0.3)

    async def app(scope, receive, send):
        while (message := await receive()).get("more_body"):
            pass
        status = 200 if message["type"] == "http.request" else 408
        await send({"type": "http.response.start", "status": status})
        for _ in range(int(scope["path"][1:]) // 10**6):
            await send({"type": "http.response.body", "body": bytes(10**6), "more_body": True})
        await send({"type": "http.response.body"})

    settings = uvicorn.Config(
        pacing.Paced(app), http=pacing.Connection, lifespan="off", log_config=None
    )
    server, listener = uvicorn.Server(settings), socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=server.run, args=[[listener]])
    with socket.create_connection(listener.getsockname(), timeout=120) as connection:

        def send(request):
            connection.sendall(request)
            thread.start()  # Only now, so that a slow test is not taken for an idle client.
            return connection

        yield send
    server.should_exit = True
    thread.join()


def test_a_body_that_trickles_in_is_let_go(impatient):
    connection = impatient(b"PUT /0 HTTP/1.1\r\nHost: x\r\nContent-Length: 9999\r\n\r\n")

    with suppress(OSError):
        for _ in range(12):
            connection.sendall(b"x")
            time.sleep(0.05)

    assert connection.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize(
    "sent", [b"GET /0 HTTP/1.1\r\nHo", b"GET /99000000 HTTP/1.1\r\nHost: x\r\n\r\n"]
)
def test_headers_that_never_end_and_an_answer_that_is_never_read_are_let_go(
    impatient, sent, monkeypatch
):
    closed, close = [], pacing.Connection.connection_lost
    monkeypatch.setattr(pacing.Connection, "connection_lost", lambda *x: closed.append(close(*x)))

    impatient(sent)

    wait_for(lambda: closed)
