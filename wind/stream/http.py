"""The stream that is a team's server. docs/api.md describes the protocol."""

import os
import re
import tempfile
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any, TypeVar

import msgspec

from wind.model.api import (
    Account,
    Listed,
    Note,
    OutcomeReport,
    QuotingTrace,
    Receipt,
    SessionInfo,
    TokenInfo,
    Withdrawal,
)
from wind.model.messages import (
    MAX_CONVERSATIONS,
    Claims,
    Conversations,
    Found,
    Hash,
    IndexStatus,
    Query,
    Question,
    SearchingTurn,
    TurnRecord,
    TurnText,
    UsageQuery,
    UsageRow,
)
from wind.model.records import Descriptor, Visibility
from wind.stream.client import SILENCE_SECONDS, Client, NoSuchRoute
from wind.util import files
from wind.util.errors import Unavailable

if TYPE_CHECKING:
    from wind.model.bundle import Bundle

FORGET_SECONDS = 600  # An older server on SQLite rewrites its whole index.
UNPACKED_BYTES_A_SECOND = 2_000_000  # The least that a server checks and indexes before it answers.

T = TypeVar("T")


class _FromStart:
    """A body that can be sent again."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source = source

    def __iter__(self) -> Iterator[bytes]:
        self._source.seek(0)
        return files.chunks(self._source)


class HttpStream:
    def __init__(self, url: str, token: str, timeout: float = SILENCE_SECONDS) -> None:
        self.name = url
        self._client = Client(url, token, timeout)

    def account(self) -> Account:
        return self._client.call(Account, "GET", "/v1/me")

    def join(self, invitation: str) -> str:
        """Accept an invitation, and return the member's first token."""
        return self._post(dict[str, str], "/v1/join", {"invitation": invitation})["token"]

    def deliver(self, source: IO[bytes], bundle: "Bundle", sha256: str) -> Receipt:
        unpacked = sum(bundle.sizes.values())
        headers = {
            "Content-Type": "application/zip",
            "Content-Length": str(source.seek(0, os.SEEK_END)),
            "Wind-Sha256": sha256,
            "Wind-Unpacked-Bytes": str(unpacked),
        }
        return self._client.call(
            Receipt,
            "PUT",
            _trace_path(bundle.trace.id),
            headers=headers,
            content=_FromStart(source),
            timeout=self._client.limits(unpacked / UNPACKED_BYTES_A_SECOND),
            pause=self._client.timeout,
        )

    def add_note(self, note: Note) -> None:
        if self._post(dict[str, str], "/v1/notes", note) != {"id": note.id}:
            raise Unavailable(f"{self.name} did not confirm the note", hint="run: wind flush")

    def set_outcome(self, report: OutcomeReport) -> bool:
        try:
            return self._post(dict[str, str], "/v1/outcomes", report) == {"id": report.id}
        except NoSuchRoute:
            return False

    def withdraw(self, request: Withdrawal) -> bool:
        path = f"{_trace_path(request.trace)}/chains/{_segment(request.chain)}"
        try:
            self._client.call(
                dict[str, str], "DELETE", path, timeout=self._client.limits(FORGET_SECONDS)
            )
        except NoSuchRoute:
            return False
        return True

    def session(self, session: str) -> SessionInfo:
        return self._client.call(SessionInfo, "GET", f"/v1/sessions/{_segment(session)}")

    def traces(self, *, session: str | None, limit: int, offset: int) -> list[Listed]:
        query = {"limit": limit, "offset": offset, **({"session": session} if session else {})}
        return self._client.call(list[Listed], "GET", "/v1/traces", params=query)

    def trace(self, reference: str) -> Listed:
        return self._client.call(Listed, "GET", _trace_path(reference))

    def open_bundle(self, reference: str) -> IO[bytes]:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        with self._client.request("GET", f"{_trace_path(reference)}/bundle") as response:
            copy.writelines(response.iter_bytes())
        return copy

    def forget(self, reference: str) -> None:
        self._client.call(
            dict[str, str],
            "DELETE",
            _trace_path(reference),
            timeout=self._client.limits(FORGET_SECONDS),
        )

    def quoting(self, reference: str) -> list[QuotingTrace]:
        path, timeout = f"{_trace_path(reference)}/quoted-by", self._client.limits(FORGET_SECONDS)
        return self._client.call(list[QuotingTrace], "GET", path, timeout=timeout)

    def held(self, hashes: list[str]) -> set[str]:
        found: set[str] = set()
        for start in range(0, len(hashes), MAX_CONVERSATIONS):
            asked = Conversations(hashes[start : start + MAX_CONVERSATIONS])
            found.update(self._post(Conversations, "/v1/conversations", asked).hashes)
        return found

    def forgotten(self) -> set[str]:
        try:
            return self._client.call(set[Hash], "GET", "/v1/forgotten")
        except NoSuchRoute:
            return set()

    def search(self, query: Query) -> Found:
        return self._post(Found, "/v1/search", query)

    def turn(self, reference: str, number: int, page: int) -> TurnText:
        path = f"{_trace_path(reference)}/turns/{number}"
        return self._client.call(TurnText, "GET", path, params={"page": page})

    def searching_turns(self, *, prefix: str, limit: int) -> list[SearchingTurn]:
        query = {"id": _segment(prefix) if prefix else "", "limit": limit}
        return self._client.call(list[SearchingTurn], "GET", "/v1/turns", params=query)

    def claims(self, question: Question) -> Claims:
        return self._post(Claims, "/v1/claims", question)

    def usage(self, query: UsageQuery) -> list[UsageRow]:
        return self._post(list[UsageRow], "/v1/usage", query)

    def index_status(self) -> IndexStatus:
        try:
            return self._client.call(IndexStatus, "GET", "/v1/index")
        except NoSuchRoute:
            return IndexStatus()

    def report_turn(self, record: TurnRecord) -> None:
        self._client.call(dict[str, str], "POST", "/v1/turns", pause=0, **_json(record))

    def set_visibility(self, session: str, visibility: Visibility) -> SessionInfo:
        change = _json({"visibility": visibility})
        return self._client.call(
            SessionInfo, "PATCH", f"/v1/sessions/{_segment(session)}", **change
        )

    def tokens(self) -> list[TokenInfo]:
        return self._client.call(list[TokenInfo], "GET", "/v1/tokens")

    def revoke(self, token_id: str) -> None:
        self._client.call(dict[str, str], "DELETE", f"/v1/tokens/{_segment(token_id)}")

    def sign_in_code(self) -> str:
        """Fetch a one-time code that signs a browser in."""
        return self._client.call(dict[str, str], "POST", "/v1/sign-in-codes").get("code", "")

    def read_for(self, session: Descriptor) -> None:
        """Limit all later requests to what that session's readers may read."""
        self._client.headers["Wind-Agent-Of"] = f"{session.id} {session.visibility}"

    def _post(self, kind: type[T], path: str, body: object) -> T:
        return self._client.call(kind, "POST", path, **_json(body))


def _json(body: object) -> dict[str, Any]:
    return {"content": msgspec.json.encode(body), "headers": {"Content-Type": "application/json"}}


def _trace_path(reference: str) -> str:
    return f"/v1/traces/{_segment(reference)}"


def _segment(text: str) -> str:
    """Make an id safe as a path segment, where a slash or a dot would change the route."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", text) or "_"
