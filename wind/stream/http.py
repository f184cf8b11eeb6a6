"""The stream that is a team's server. docs/api.md describes the protocol."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any, TypeVar

import httpx
import msgspec

import wind
from wind import credentials, files
from wind.errors import BadToken, Forgotten, NotFound, Refused, TooLarge, Unavailable, WindError
from wind.links import Claims, Question, UsageQuery, UsageRow
from wind.messages import Conversations, Found, Query, SearchingTurn, TurnRecord, TurnText
from wind.records import (
    Account,
    Descriptor,
    Failure,
    Listed,
    Receipt,
    Remark,
    SessionInfo,
    TokenInfo,
    Visibility,
)
from wind.stream.pause import Pause

if TYPE_CHECKING:
    from wind.bundle import Bundle

CONNECT_SECONDS = 5
SILENCE_SECONDS = 20
PAUSE_SECONDS = 4  # Someone is waiting for anything but a delivery, and it may be an agent.
FORGET_SECONDS = 600  # SQLite rewrites its whole index.
UNPACKED_BYTES_A_SECOND = 2_000_000  # The least that a server checks and indexes before it answers.

_REFUSALS = {403: Refused, 404: NotFound, 409: Refused, 410: Forgotten, 413: TooLarge, 500: Refused}

T = TypeVar("T")


class _FromStart:
    """A body that can be sent again."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source = source

    def __iter__(self) -> Iterator[bytes]:
        self._source.seek(0)
        return files.chunks(self._source)


class HttpStream:
    def __init__(self, url: str, token: str, patience: float = SILENCE_SECONDS) -> None:
        self.name = url
        self._patience = patience
        self._pause = Pause(url, token)
        try:
            # Redirects are not followed, so the token goes to this server and to no other.
            self._client = httpx.Client(
                base_url=url,
                headers={
                    "Authorization": f"Bearer {token}",
                    "User-Agent": f"wind/{wind.__version__}",
                },
                timeout=self._timeout(0),
                verify=url.startswith("https:"),  # Loading certificates is slow, and HTTP has none.
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            raise Unavailable(
                f"no connection to {url} can be set up ({type(error).__name__})",
                hint="check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE",
            ) from None

    def account(self) -> Account:
        return self._call(Account, "GET", "/v1/me")

    def deliver(self, source: IO[bytes], bundle: "Bundle", sha256: str) -> Receipt:
        unpacked = sum(bundle.sizes.values())
        headers = {
            "Content-Type": "application/zip",
            "Content-Length": str(source.seek(0, os.SEEK_END)),
            "Wind-Sha256": sha256,
            "Wind-Unpacked-Bytes": str(unpacked),
        }
        return self._call(
            Receipt,
            "PUT",
            _trace_path(bundle.trace.id),
            headers=headers,
            content=_FromStart(source),
            timeout=self._timeout(unpacked),
            pause=self._patience,
        )

    def remark(self, remark: Remark) -> None:
        if self._post(dict[str, str], "/v1/notes", remark) != {"id": remark.id}:
            raise Unavailable(f"{self.name} did not confirm the note", hint="run: wind flush")

    def session(self, session: str) -> SessionInfo:
        return self._call(SessionInfo, "GET", f"/v1/sessions/{_segment(session)}")

    def traces(self, *, session: str | None, limit: int, offset: int) -> list[Listed]:
        query = {"limit": limit, "offset": offset, **({"session": session} if session else {})}
        return self._call(list[Listed], "GET", "/v1/traces", params=query)

    def trace(self, reference: str) -> Listed:
        return self._call(Listed, "GET", _trace_path(reference))

    def open_bundle(self, reference: str) -> IO[bytes]:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        with self._request("GET", f"{_trace_path(reference)}/bundle") as response:
            copy.writelines(response.iter_bytes())
        return copy

    def forget(self, reference: str) -> None:
        self._call(
            dict[str, str],
            "DELETE",
            _trace_path(reference),
            timeout=httpx.Timeout(self._patience, read=FORGET_SECONDS),
        )

    def held(self, hashes: list[str]) -> set[str]:
        return set(self._post(Conversations, "/v1/conversations", Conversations(hashes)).hashes)

    def search(self, query: Query) -> Found:
        return self._post(Found, "/v1/search", query)

    def turn(self, reference: str, number: int, page: int) -> TurnText:
        path = f"{_trace_path(reference)}/turns/{number}"
        return self._call(TurnText, "GET", path, params={"page": page})

    def searching_turns(self, *, prefix: str, limit: int) -> list[SearchingTurn]:
        query = {"id": _segment(prefix) if prefix else "", "limit": limit}
        return self._call(list[SearchingTurn], "GET", "/v1/turns", params=query)

    def claims(self, question: Question) -> Claims:
        return self._post(Claims, "/v1/claims", question)

    def usage(self, query: UsageQuery) -> list[UsageRow]:
        return self._post(list[UsageRow], "/v1/usage", query)

    def report_turn(self, record: TurnRecord) -> None:
        self._call(dict[str, str], "POST", "/v1/turns", pause=0, **_json(record))

    def set_visibility(self, session: str, visibility: Visibility) -> SessionInfo:
        change = _json({"visibility": visibility})
        return self._call(SessionInfo, "PATCH", f"/v1/sessions/{_segment(session)}", **change)

    def tokens(self) -> list[TokenInfo]:
        return self._call(list[TokenInfo], "GET", "/v1/tokens")

    def revoke(self, token_id: str) -> None:
        self._call(dict[str, str], "DELETE", f"/v1/tokens/{_segment(token_id)}")

    def sign_in_code(self) -> str:
        """It signs a browser in, once."""
        return self._call(dict[str, str], "POST", "/v1/sign-in-codes").get("code", "")

    def read_for(self, session: Descriptor) -> None:
        """From now on, get only what that session's readers may read."""
        self._client.headers["Wind-Agent-Of"] = f"{session.id} {session.visibility}"

    def _timeout(self, unpacked_bytes: int) -> httpx.Timeout:
        silence = self._patience + unpacked_bytes / UNPACKED_BYTES_A_SECOND
        return httpx.Timeout(self._patience, read=silence, connect=min(CONNECT_SECONDS, silence))

    def _post(self, kind: type[T], path: str, body: object) -> T:
        return self._call(kind, "POST", path, **_json(body))

    def _call(self, kind: type[T], method: str, path: str, **options: Any) -> T:
        with self._request(method, path, **options) as response:
            try:
                return msgspec.json.decode(response.read(), type=kind)
            except ValueError:
                raise self._not_wind(response) from None

    @contextmanager
    def _request(
        self, method: str, path: str, *, pause: float = PAUSE_SECONDS, **options: Any
    ) -> Iterator[httpx.Response]:
        """`pause` is how long it waits, in all, where the server asks it to."""
        deadline = time.monotonic() + min(pause, self._patience)
        try:
            while True:
                self._pause.sit_out(deadline)
                with self._client.stream(method, path, **options) as response:
                    if response.status_code == httpx.codes.OK:
                        yield response
                        return
                    asked = response.status_code in (429, 503) and response.headers.get(
                        "Retry-After"
                    )
                    if not (asked and self._pause.begin(asked)):
                        raise self._failure(response)
        except httpx.HTTPError as error:
            why = (
                "it did not answer in time" if isinstance(error, httpx.TimeoutException) else error
            )
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            raise Unavailable(
                f"cannot reach {self.name}: {why}",
                hint="for a private CA, set SSL_CERT_FILE to its certificate"
                if untrusted
                else "check the server and your network; `wind flush` sends what is waiting",
            ) from None

    def _failure(self, response: httpx.Response) -> WindError:
        status = response.status_code
        if status == httpx.codes.UNAUTHORIZED:
            return BadToken(
                f"{self.name} does not accept your token (401)",
                hint=f"ask its admin for a new one, then: {credentials.login_command(self.name)}",
            )
        if status == httpx.codes.TOO_MANY_REQUESTS:
            return Unavailable(f"{self.name} is busy (429)", hint="later, run: wind flush")
        try:
            failure = msgspec.json.decode(response.read(), type=Failure)
        except ValueError:
            # Only wind's own word counts: a proxy's 410 must not make us drop a trace.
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
        return kind(
            f"{self.name} did not answer as a wind server does (status {status})",
            hint="check the URL, and any proxy or sign-in page before it; then run: wind flush",
        )


def _json(body: object) -> dict[str, Any]:
    return {"content": msgspec.json.encode(body), "headers": {"Content-Type": "application/json"}}


def _trace_path(reference: str) -> str:
    return f"/v1/traces/{_segment(reference)}"


def _segment(text: str) -> str:
    """No id holds anything else, and a slash or a dot would change the route."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", text) or "_"
