"""Requests to a team's server: connecting, time limits, and what each failure means."""

import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx
import msgspec
import socksio

import wind
from wind.model import credentials
from wind.model.api import Failure
from wind.stream.pause import Pause
from wind.stream.transport import Transport
from wind.util.errors import (
    BadToken,
    Forgotten,
    NotFound,
    Refused,
    TooLarge,
    Unavailable,
    WindError,
)

CONNECT_SECONDS = 5
SILENCE_SECONDS = 20
PAUSE_SECONDS = 4  # The longest Retry-After wait, deliveries aside: a person or agent is waiting.
MAX_JSON_BYTES = 256_000_000

_REFUSALS = {403: Refused, 404: NotFound, 409: Refused, 410: Forgotten, 413: TooLarge, 500: Refused}

T = TypeVar("T")


class NoSuchRoute(Refused):
    """A route that the server lacks, perhaps because it is an older wind."""


class Client:
    def __init__(self, url: str, token: str, timeout: float) -> None:
        self.name = url
        self.timeout = timeout
        self._pause = Pause(url, token)
        try:
            self._transport = Transport(url)
            # Redirects are not followed, so the token goes to this server and to no other.
            self._http = httpx.Client(
                base_url=url,
                headers={
                    "Authorization": f"Bearer {token}",
                    "User-Agent": f"wind/{wind.__version__}",
                },
                timeout=self.limits(),
                transport=self._transport,
                trust_env=False,
            )
        except (ValueError, httpx.InvalidURL) as error:
            raise Unavailable(
                f"no connection to {url} can be set up ({type(error).__name__})",
                hint="check that URL, and HTTPS_PROXY, HTTP_PROXY and ALL_PROXY",
            ) from None

    @property
    def headers(self) -> httpx.Headers:
        return self._http.headers

    def limits(self, work_seconds: float = 0) -> httpx.Timeout:
        """Build the timeouts for a request that the server may work on for `work_seconds`."""
        silence = self.timeout + work_seconds
        return httpx.Timeout(self.timeout, read=silence, connect=min(CONNECT_SECONDS, silence))

    def call(self, kind: type[T], method: str, path: str, **options: Any) -> T:
        with self.request(method, path, **options) as response:
            try:
                return msgspec.json.decode(_read(response), type=kind)
            except ValueError:
                raise self._not_wind(response) from None

    @contextmanager
    def request(
        self, method: str, path: str, *, pause: float = PAUSE_SECONDS, **options: Any
    ) -> Iterator[httpx.Response]:
        """Send a request, waiting up to `pause` seconds in all where the server asks for that."""
        deadline = time.monotonic() + min(pause, self.timeout)
        try:
            while True:
                self._pause.wait(deadline)
                with self._http.stream(method, path, **options) as response:
                    if response.status_code == httpx.codes.OK:
                        yield response
                        return
                    asked = response.status_code in (429, 503) and response.headers.get(
                        "Retry-After"
                    )
                    if not (asked and self._pause.begin(asked)):
                        raise self._failure(response)
        except (httpx.HTTPError, socksio.SOCKSError) as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: Exception) -> Unavailable:
        why = "it did not answer in time" if isinstance(error, httpx.TimeoutException) else error
        route, hint = "", "check the server and your network; `wind flush` sends what is waiting"
        if proxy := self._transport.proxy:  # httpx keeps its password apart from this URL.
            route = f" through the proxy {proxy.url}"
            hint = "check the proxy and the server, or add the server to NO_PROXY"
        if _is_untrusted(error):
            hint = "add its certificate authority to the system's store, or set SSL_CERT_FILE to it"
        return Unavailable(f"cannot reach {self.name}{route}: {why}", hint=hint)

    def _failure(self, response: httpx.Response) -> WindError:
        status = response.status_code
        if status == httpx.codes.UNAUTHORIZED:
            return BadToken(
                f"{self.name} does not accept your token (401)",
                hint=f"ask its admin for a new one, then: {credentials.login_command(self.name)}",
            )
        if status == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
            hint = "give its login in the proxy's URL, as http://NAME:PASSWORD@HOST:PORT"
            return Unavailable(f"the proxy before {self.name} wants a login (407)", hint=hint)
        if status == httpx.codes.TOO_MANY_REQUESTS:
            return Unavailable(f"{self.name} is busy (429)", hint="later, run: wind flush")
        try:
            failure = msgspec.json.decode(_read(response), type=Failure)
        except ValueError:
            # Trust only wind's own errors: a proxy's 410 must not make us drop a trace.
            if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
                hint = "raise the upload limit of the proxy in front of it, then run: wind flush"
                return TooLarge(f"{self.name} refused it as too large (413)", hint=hint)
            return self._not_wind(response)
        kind = _REFUSALS.get(status, Unavailable)
        return kind(f"{self.name}: {failure.error[:500]} ({status})", hint=failure.hint[:500])

    def _not_wind(self, response: httpx.Response) -> WindError:
        status = response.status_code
        if status in (502, 503, 504):
            hint = "tell its admin if this lasts; `wind flush` sends what is waiting"
            return Unavailable(f"{self.name} is down behind its proxy (status {status})", hint=hint)
        # A gateway may object to one request, and still pass the next.
        kind = Refused if response.is_client_error or status == 500 else Unavailable
        kind = NoSuchRoute if status == httpx.codes.NOT_FOUND else kind
        return kind(
            f"{self.name} did not answer as a wind server does (status {status})",
            hint="check the URL, and any proxy or sign-in page before it; then run: wind flush",
        )


def _read(response: httpx.Response) -> bytearray:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_JSON_BYTES:
            raise ValueError("no answer of wind's is this long")
    return body


def _is_untrusted(error: BaseException | None) -> bool:
    """Detect a certificate failure by its cause's type, since each system words it differently."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
