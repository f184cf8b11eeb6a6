"""What a trace says of its conversation. docs/trace.md lists every field, and a test holds it so.

A field that is None is unknown, and is left out of the JSON.
"""

import hashlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Json = dict[str, Any]
Visibility = Literal["private", "organization"]
Outcome = Literal["open", "merged", "abandoned"]
_ID = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,127}\Z"  # Safe in paths and URLs.
Id = Annotated[str, Meta(pattern=_ID)]

LOCAL = "local"  # The name of the local stream, where a server has its URL.
PROVENANCE_VERSION = 1
KINDS_NAMED = 5


class Record(Struct, omit_defaults=True):
    pass


class Tokens(Record):
    input: int | None = None
    output: int | None = None
    cache_write: int | None = None
    cache_read: int | None = None

    def __add__(self, other: "Tokens") -> "Tokens":
        """Add the counts. One stays unknown only if it is so on both sides."""
        pairs = ((getattr(self, x), getattr(other, x)) for x in Tokens.__struct_fields__)
        return Tokens(*(y if x is None else x + (y or 0) for x, y in pairs))


class ModelUse(Tokens):
    responses: int | None = None
    turns: int | None = None


class Harness(Record):
    name: str
    version: str | None = None


class Subagents(Record):
    count: int
    models: dict[str, ModelUse]
    tools: dict[str, int]


class Shape(Record):
    duration_ms: int | None = None
    end_reason: str | None = None
    turns: int | None = None
    partial: bool | None = None
    continues: str | None = None  # The trace that was handed off to this conversation.
    continues_turn: int | None = None


class Identity(Record):
    name: str | None = None
    email: str | None = None


class Billing(Record):
    connection: str
    billing_type: str | None = None
    seat_tier: str | None = None
    organization_name: str | None = None
    organization_id: str | None = None
    account_id: str | None = None
    account_email: str | None = None
    api_key_present: bool | None = None


class Environment(Record):
    wind_version: str | None = None
    os: str | None = None
    os_version: str | None = None
    arch: str | None = None
    terminal: str | None = None
    ci: bool | None = None


class Unread(Record):
    """What the reader did not understand. It is in the transcript, but not shown or counted."""

    rows: dict[str, int] = {}  # By kind.
    files: int = 0

    def describe(self) -> str:
        kinds = sorted(self.rows, key=lambda kind: -self.rows[kind])
        named = ", ".join(kind[:60] for kind in kinds[:KINDS_NAMED]) + (
            ", …" if kinds[KINDS_NAMED:] else ""
        )
        counts = ((sum(self.rows.values()), "row", f" ({named})"), (self.files, "file", ""))
        return " and ".join(f"{n:,} {noun}{'s' * (n != 1)}{end}" for n, noun, end in counts if n)


class Finding(Struct, order=True):
    """The different secrets of one kind that were removed under one variable's or field's name."""

    kind: str
    name: str
    count: int


class Provenance(Record):
    version: int
    harness: Harness
    models: dict[str, ModelUse] | None = None
    service_tiers: dict[str, int] | None = None
    speeds: dict[str, int] | None = None
    tools: dict[str, int] | None = None
    mcp_servers: list[str] | None = None
    subagents: Subagents | None = None
    session: Shape | None = None
    identity: Identity | None = None
    billing: Billing | None = None
    environment: Environment | None = None
    redactions: dict[str, int] | None = None
    findings: list[Finding] | None = None  # Those of the redactions that have a name.
    unread: Unread | None = None


class Commit(Record):
    sha: str
    author: str
    subject: str


class MadeCommit(Record):
    sha: str
    authored_at: str
    turn: Annotated[int, Meta(ge=0, lt=2**31)]
    subject: str
    patch_id: str | None = None
    edit_id: str | None = None


class Uncommitted(Record):
    count: int
    paths: list[str]  # The first of them.


class OwnCommit(Record):
    sha: str
    authored_at: str
    subject: str


class OwnCommits(Record):
    """The commits that were created in a session's worktree, by anyone."""

    current: list[OwnCommit] = []  # Oldest first.
    gone: list[str] = []  # The ids of those that were amended, rebased or dropped.


class Metadata(Record, kw_only=True):
    model: str | None = None
    repository: str | None = None
    repository_folder: str | None = None  # Only where it has no remote to be named by.
    branch: str | None = None
    cwd: str | None = None
    started_at: str | None = None
    ended_at: str | None = None
    git_log: list[Commit] | None = None
    base_commit: str | None = None
    own_commits: OwnCommits | None = None
    commits: list[MadeCommit] | None = None
    heads: dict[str, str] | None = (
        None  # By the agent's id for each turn after which HEAD had moved.
    )
    uncommitted: Uncommitted | None = None
    inherits: list[Id] | None = None  # The conversations whose lines a fork repeats.
    provenance: Provenance


class Trace(Record):
    id: Id
    revision: Annotated[int, Meta(ge=1, lt=2**31)]
    session: Id
    conversation: Id
    metadata: Metadata
    running: bool = False  # Its conversation goes on, so more turns may come.


class Descriptor(Struct, frozen=True):
    """A session as the client knows it. The first delivery creates the session from this."""

    id: Id
    title: Annotated[str, Meta(max_length=1000)]
    visibility: Visibility
    project: Annotated[str, Meta(max_length=1000)]
    stream: str
    account: str | None = None
    joined: bool = False  # Someone else's id: a delivery must find it, never create it.
    issue: Annotated[int, Meta(ge=1, lt=2**31)] | None = None
    organization: str | None = None  # One address can be a member of several.


def joined_findings(*captures: Iterable[Finding] | None) -> list[Finding] | None:
    """Join the findings of a trace's captures or pieces. A sum could count a secret twice."""
    ascending = sorted(finding for capture in captures for finding in capture or ())
    return list({(one.kind, one.name): one for one in ascending}.values()) or None


def is_root_commit(repository: str) -> bool:
    """Tell whether a repository has no remote, and so is named by its first commit."""
    return re.fullmatch("[0-9a-f]{40,64}", repository) is not None


def is_id(text: str) -> bool:
    return re.match(_ID, text) is not None


def trace_id(session: str, harness: str, conversation: str) -> str:
    return hashlib.sha256(f"{session}\0{harness}\0{conversation}".encode()).hexdigest()[:32]


def import_session(stream: str, account: str | None, harness: str, conversation: str) -> str:
    """Return the id of the session that `wind import` makes for a conversation, on every run."""
    import uuid

    key = f"{stream} {account} {harness} {conversation}"
    return str(uuid.uuid5(uuid.UUID("5d0f4a52-6f0e-4a7e-9d55-7b1d6c1f0a10"), key))


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def utc(text: str | None) -> str | None:
    """Normalize a time to RFC 3339 in UTC, which sorts. Return None if it is no time."""
    try:
        return rfc3339(datetime.fromisoformat(text or ""))
    except (ValueError, OverflowError):
        return None


def epoch_seconds(text: str | None) -> float | None:
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except (ValueError, OverflowError):
        return None
