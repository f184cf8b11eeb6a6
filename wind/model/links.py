"""What questions about commits and about usage say on the wire."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from wind.model.messages import Filters, Name
from wind.model.records import Listed, Record, Tokens

MAX_FINGERPRINTS = 20_000
MAX_COMMITS = 1000
QUARTER_HOUR = 900  # Every time zone's midnight falls on one, so the client can make the days.

Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]{14,64}\Z")]
Fingerprint = Annotated[str, Meta(pattern=r"^[0-9a-f]{14}\Z")]
Dimension = Literal["model", "person", "repository", "session", "agent", "day", "billing"]


class Question(Struct):
    """Hashes only: no source leaves with it."""

    repositories: Annotated[list[Name], Meta(max_length=100)]
    commits: Annotated[list[Hex], Meta(max_length=MAX_COMMITS)]
    patches: Annotated[list[Hex], Meta(max_length=MAX_COMMITS)]
    lines: Annotated[list[Fingerprint], Meta(max_length=MAX_FINGERPRINTS)]


class CommitClaim(Struct):
    trace: str
    turn: int
    sha: str
    patch_id: str | None
    authored_at: str
    subject: str


class LineClaim(Struct):
    trace: str
    turn: int
    fingerprint: str
    whole: bool


class TurnHead(Struct):
    trace: str
    turn: int
    prompt: str | None
    model: str | None


class Claims(Struct):
    commits: list[CommitClaim]
    lines: list[LineClaim]
    turns: list[TurnHead]
    traces: list[Listed]


class UsageQuery(Record):
    by: Annotated[list[Dimension], Meta(max_length=7)]
    filters: Filters = field(default_factory=Filters)
    traces: Annotated[list[Hex], Meta(max_length=MAX_COMMITS)] | None = None


class UsageRow(Struct):
    """`keys` has the values of each dimension; a day comes as a quarter hour since 1970."""

    keys: dict[str, str | int | None]
    by_subagent: bool
    tokens: Tokens
    responses: int
    unknown: int  # How many of those gave no token counts.
