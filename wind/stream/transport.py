"""The connection to one server: its proxy, whom it trusts, and a deadline for each request."""

import os
import socket
import ssl
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx

from wind.util import files, proxies
from wind.util.errors import Unavailable

SLOWEST_BYTES_A_SECOND = 8_000
MAX_BODY_BYTES = 2 * files.MAX_TRACE_BYTES  # So that an endless answer ends too.


class Transport(httpx.HTTPTransport):
    """A transport with a deadline, since httpx's timeouts restart with every byte that moves.

    A request has the time to connect and to be answered, and earns more for each byte of a body.
    """

    def __init__(self, url: str) -> None:
        proxy = proxies.for_url(url)
        self.proxy = httpx.Proxy(proxy, ssl_context=_trust_for(proxy)) if proxy else None
        super().__init__(verify=_trust_for(url) or False, proxy=self.proxy)
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        limits = request.extensions["timeout"]
        deadline = _Deadline(limits["connect"] + limits["read"], self._cut_connections)
        request.extensions["trace"] = self._remember_socket
        request.stream = _TimedBody(request.stream, deadline)
        try:
            with deadline.enforced():
                response = super().handle_request(request)
        except BaseException:
            deadline.cancel()
            raise
        response.stream = _TimedBody(response.stream, deadline)
        return response

    def _remember_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.add(details["return_value"].get_extra_info("socket"))

    def _cut_connections(self) -> None:
        for connection in list(self._sockets):
            with suppress(OSError):
                # A TLS socket's own method would first turn its encryption off.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Deadline:
    """A timer that calls `interrupt` from its own thread, unless it is cancelled in time."""

    def __init__(self, seconds: float, interrupt: Callable[[], None]) -> None:
        self._ends_at = time.monotonic() + seconds
        self._passed, self._cancelled = False, threading.Event()
        self._watcher = threading.Thread(target=self._watch, args=[interrupt], daemon=True)
        self._watcher.start()

    def extend(self, seconds: float) -> None:
        self._ends_at += seconds

    def cancel(self) -> None:
        self._cancelled.set()
        self._watcher.join()

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raise a timeout past the deadline, since a cut connection can look like a normal end."""
        try:
            yield
        except Exception:
            if not self._passed:
                raise
        if self._passed:
            raise httpx.ReadTimeout("the deadline passed")

    def _watch(self, interrupt: Callable[[], None]) -> None:
        # It interrupts again each second, since a connection may be opened after the deadline.
        while not self._cancelled.wait(1 if self._passed else self._ends_at - time.monotonic()):
            if self._passed or time.monotonic() >= self._ends_at:
                self._passed = True
                interrupt()


class _TimedBody(httpx.SyncByteStream):
    """A body that extends the deadline. httpx closes only a response's, which cancels it."""

    def __init__(self, body: object, deadline: _Deadline) -> None:
        assert isinstance(body, httpx.SyncByteStream)
        self._body, self._deadline = body, deadline

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        with self._deadline.enforced():
            for chunk in self._body:
                if (size := size + len(chunk)) > MAX_BODY_BYTES:
                    raise httpx.ReadError("its answer has no end")
                self._deadline.extend(len(chunk) / SLOWEST_BYTES_A_SECOND)
                yield chunk

    def close(self) -> None:
        self._deadline.cancel()
        self._body.close()


def _trust_for(url: str) -> ssl.SSLContext | None:
    """Trust the system's authorities and those that the person names. Plain HTTP needs none."""
    if not url.startswith("https:"):
        return None
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for variable, kind in (("SSL_CERT_FILE", "cafile"), ("SSL_CERT_DIR", "capath")):
        if place := os.environ.get(variable):
            try:
                context.load_verify_locations(**{kind: place})
            except OSError:
                raise Unavailable(
                    f"{variable} names {place}, where no certificate can be read",
                    hint=f"point it to your certificate authority's PEM, or unset {variable}",
                ) from None
    return context
