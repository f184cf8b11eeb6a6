"""What a client and a stream tell each other, apart from a trace. docs/api.md describes it."""

from typing import Annotated

from msgspec import Meta, Struct

from wind.model.records import LOCAL, Descriptor, Id, Json, Outcome, OwnCommits, Visibility

MAX_NOTE_LENGTH = 20_000
MAX_RETAIN_DAYS = 36_500
INVITATION_PREFIX = "wind_invite_"
TOKEN_ID_LENGTH = 12  # The start of its SHA-256.


class Note(Struct):
    """A person's closing note on a session."""

    id: Id
    session: Descriptor
    text: Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)]
    time: Annotated[str, Meta(max_length=40)]
    version: int = 1


class OutcomeReport(Struct):
    """What became of a session's work, as of `time`."""

    id: Id
    session: Descriptor
    outcome: Outcome | None  # None if it tells only of commits.
    time: Annotated[str, Meta(max_length=40)]
    version: int = 1
    commits: OwnCommits | None = None


class Withdrawal(Struct):
    """A request to take back all that one running conversation has stored."""

    trace: Id
    chain: Id
    session: Descriptor
    version: int = 1


class Receipt(Struct, omit_defaults=True):
    """A stream's confirmation that it durably holds this upload, or a later revision."""

    id: str
    revision: int
    sha256: str
    merged: bool = False  # Whether the transcript that it holds may have more than the upload.
    extendable: bool = False  # Whether it would take a segment that follows the upload.


class Failure(Struct):
    error: str
    hint: str


class Account(Struct):
    email: str
    organization: str
    admin: bool


class Member(Struct):
    email: str
    admin: bool = False


class Invitation(Struct):
    invitation: str
    expires_at: str


class TokenInfo(Struct):
    id: str
    owner: str
    label: str
    created_at: str
    used_on: str | None  # A date.
    current: bool  # The caller came with this one.

    def warnings(self, listed: "list[TokenInfo]") -> list[str]:
        """Say what follows from revoking it, beyond signing out those who use it."""
        mine = any(one.current and one.owner == self.owner for one in listed)
        found = ["You are signed in with it here, and will be signed out."] if self.current else []
        if sum(one.owner == self.owner for one in listed) == 1:
            whose, who = ("your", "You") if mine else (f"{self.owner}'s", "They")
            found.append(
                f"It is {whose} only token. {who} will be locked out, until whoever runs the"
                " server makes another."
            )
        return found


class Project(Struct):
    name: str
    retain_days: int | None  # None keeps everything; 0 keeps counts for good, and no text.


class NoteInfo(Struct):
    by: str
    time: str
    text: str


class SessionInfo(Struct):
    id: str
    title: str
    visibility: Visibility
    project: str
    owner: str
    issue: int | None = None
    notes: list[NoteInfo] = []  # Only where one session or one trace was asked for.
    outcome: Outcome = "open"


class Listed(Struct):
    """A trace as a stream shows it: the document, recounted, and what the stream knows."""

    document: Json
    session: SessionInfo
    owner: str
    opening: str  # The start of the first prompt.
    retained: bool = True
    unknown_agent: bool = False  # The stream cannot read its transcript, so it is not indexed.
    title: str = ""  # The person's name for it, else the agent's, else its first prompt.
    continued_by: list[str] = []  # The readable traces that it was handed off to.

    def person(self) -> str:
        """Name the trace's author: who signed in or, in the local store, who git says it was."""
        identity = self.document["metadata"]["provenance"].get("identity") or {}
        named = identity.get("email") or identity.get("name") or "you"
        return str(named) if self.owner == LOCAL else self.owner


class QuotingTrace(Struct):
    """A trace that repeats some of another conversation."""

    id: str
    owner: str
    opening: str
    ended_at: str
