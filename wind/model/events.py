"""A conversation in terms that fit every agent. Readers yield these in order."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from wind.model.records import Tokens
from wind.model.tools import Tool


class Thread(Struct):
    """The start of a thread, to which all events belong until the next one starts."""

    subagent: str | None = None  # None for the main conversation.
    title: str = ""
    inherited: bool = False  # History that a fork copied: shown, and never counted.
    launched_by: str | None = None  # The id of the call that started the subagent.


class Prompt(Struct):
    """A message that opens a turn."""

    text: str
    typed: bool  # False where the agent started the turn by itself.
    id: str | None = None
    time: str | None = None


class Interjection(Struct):
    """A message typed into a turn that was already running."""

    text: str


class AssistantText(Struct):
    text: str
    placed: bool = True  # False if its place among the calls is unknown: it is then no step.


class Reasoning(Struct):
    text: str


class ToolCall(Struct):
    id: str
    name: str
    tool: Callable[[], Tool]  # Decoded on demand: most readers only count.
    mcp_server: str | None = None
    time: str | None = None


class ToolResult(Struct):
    call: str
    ok: bool
    text: Callable[[], str]
    duration_ms: int | None = None  # Only where the transcript has the true figure.
    time: str | None = None
    exit_code: int | None = None  # Of a command, where the text does not already give it.


class Response(Struct):
    """One answer of a model. It may be repeated under the same id; the last one is right."""

    id: str
    model: str
    tokens: Tokens
    service_tier: str | None = None
    speed: str | None = None
    time: str | None = None
    final: bool = False  # The model ended its turn with it.
    whole_turn: bool = False  # It stands for all of a turn's responses, however many they were.


class Notice(Struct):
    """Something that is neither said nor called. A `summary` is what a compaction kept."""

    kind: Literal["interrupted", "failed", "compacted", "summary", "command", "output"]
    text: str = ""


class Unread(Struct):
    """Rows of one kind, or a whole file, that the reader does not understand.

    These come together, just before the `Summary`, and belong to no thread.
    """

    file: str
    kind: str | None = None  # The rows' type, or `damaged`. None for a whole file.
    rows: int = 0


class Summary(Struct):
    """Facts about the whole conversation. It is the last event."""

    harness_version: str | None
    started_at: str | None
    ended_at: str | None
    title: str | None = None  # The person's name for the conversation, else the agent's.


Event = (
    Thread
    | Prompt
    | Interjection
    | AssistantText
    | Reasoning
    | ToolCall
    | ToolResult
    | Response
    | Notice
    | Unread
    | Summary
)
