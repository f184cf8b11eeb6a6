"""The lines of a Codex rollout, decoded as far as wind needs them."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from wind.agents.reading import decoded, may_be_record

NULL = Raw(b"null")
NAME_FILE = "wind-name.json"  # In a trace: the thread's last entry in `session_index.jsonl`.
CALLS = ("function_call", "custom_tool_call", "local_shell_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")
ENDINGS = ("task_complete", "turn_aborted")
# Kinds of line that hold nothing of the conversation, or only repeat what other lines hold.
BOOKKEEPING = frozenset(
    """
    EnteredReviewMode ExitedReviewMode HookPrompt additional_tools collab_agent_interaction_end
    collab_agent_spawn_end collab_close_end collab_resume_end collab_waiting_end compaction
    compaction_summary context_compaction dynamic_tool_call_request dynamic_tool_call_response
    entered_review_mode exited_review_mode ghost_snapshot guardian_assessment image_generation_call
    inter_agent_communication_metadata message reasoning session_meta state
    thread_name_updated thread_rolled_back token_count tool_search_call tool_search_output
    turn_context undo_completed view_image_tool_call world_state
    """.split()  # noqa: SIM905 (a word to a line would fill a screen)
)

_HEADER_WITHIN_LINES = 100


class Item(Struct, gc=False):
    """Something that a turn finished: a message, or a tool's run."""

    type: str = ""
    id: str = ""
    status: Any = None
    source: Any = None
    kind: Any = None
    server: Any = None
    tool: Any = None
    query: Any = None
    path: Any = None
    prompt: Any = None
    command: Any = None
    duration: Any = None
    exit_code: Any = None
    action: Any = None
    agent_thread_id: Any = None
    receiver_thread_ids: Any = None
    text: Raw = NULL
    content: Raw = NULL
    summary_text: Raw = NULL
    arguments: Raw = NULL
    changes: Raw = NULL
    aggregated_output: Raw = NULL
    stdout: Raw = NULL
    stderr: Raw = NULL
    result: Raw = NULL
    error: Raw = NULL


class Usage(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None


class TokenCount(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Base(Struct, gc=False):
    """The place that a rollout's history continues from."""

    thread_id: str  # In truth a rollout's id: the end of its file's name.
    end_ordinal_exclusive: int | None = None


class Header(Struct, omit_defaults=True, gc=False):
    """The first `session_meta` of a file."""

    id: str = ""
    session_id: str | None = None
    cli_version: str | None = None
    cwd: str | None = None
    originator: Any = None
    source: Any = None
    git: Any = None
    model_provider: str | None = None
    creator_account_id: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    agent_path: str | None = None
    agent_nickname: str | None = None
    history_base: Base | None = None
    subagent_history_start_ordinal: int | None = None

    @property
    def is_main(self) -> bool:
        return not (isinstance(self.source, dict) and {"subagent", "internal"} & set(self.source))

    @property
    def is_subagent(self) -> bool:
        """Tell whether it is a subagent, not a housekeeping thread that quotes conversations."""
        match self.source:
            case {"subagent": "review" | {"thread_spawn": _}}:
                return True
        return False

    @property
    def parent(self) -> str | None:
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return parent
        return self.parent_thread_id or self.session_id


class Payload(Struct, gc=False):
    type: str = ""
    id: str | None = None
    turn_id: str | None = None
    root_turn_id: str | None = None
    item: Item = field(default_factory=Item)
    started_at_ms: int | None = None
    completed_at_ms: int | None = None
    role: str | None = None
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    arguments: Raw = NULL
    input: Raw = NULL
    output: Raw = NULL
    content: Raw = NULL
    error: Any = None
    cwd: Any = None
    model: str | None = None
    response_id: str | None = None
    compaction_response_id: str | None = None
    usage: Usage | None = None
    info: TokenCount | None = None
    status: Any = None
    action: Any = None
    message: Raw = NULL
    thread_settings: Raw = NULL
    rate_limits: Raw = NULL
    goal: Raw = NULL
    thread_name: Any = None


class Metadata(Struct, gc=False):
    compaction_output: Any = None


class Line(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    ordinal: int | None = None
    payload: Payload = field(default_factory=Payload)
    metadata: Metadata | None = None
    wind_handoff: Any = None  # Set on the history that `writer.py` wrote.

    @property
    def kind(self) -> str:
        """Return the most specific of the line's types."""
        if self.type == "event_msg" and self.payload.type == "item_completed":
            return self.payload.item.type
        return self.payload.type if self.type in ("event_msg", "response_item") else self.type

    @property
    def is_about_thread(self) -> bool:
        """Tell whether it holds the thread's settings, name or goal, which belong to no turn."""
        return self.type == "session_meta" or self.kind.startswith("thread_")

    @property
    def retells_history(self) -> bool:
        return self.type == "compacted" or bool(self.metadata and self.metadata.compaction_output)


class _First(Struct):
    type: str
    payload: Header


_decode = msgspec.json.Decoder(Line).decode
_decode_first = msgspec.json.Decoder(_First).decode
_UNREADABLE = Line()


def parse(raw: bytes) -> Line:
    """Parse a line, turning a legacy event into its item. An unreadable line has no type."""
    return (may_be_record(raw) and decoded(_line, raw)) or _UNREADABLE


def _line(raw: bytes) -> Line:
    line = _decode(raw)
    if line.type == "event_msg" and line.payload.type in _LEGACY:
        line.payload.item = _modernised(msgspec.json.decode(raw)["payload"])
        line.payload.type = "item_completed"
    return line


def first_record(raw_lines: Iterable[bytes]) -> bytes:
    """Find the line that may be the header, behind any that are blank or not JSON."""
    records = (raw for raw in islice(raw_lines, _HEADER_WITHIN_LINES) if may_be_record(raw))
    return next(filter(value_of, records), b"")


def header(raw: bytes) -> Header:
    first = decoded(_decode_first, raw)
    return first.payload if first and first.type == "session_meta" else Header()


def value_of(raw: Raw | bytes | str) -> Any:
    return decoded(msgspec.json.decode, raw.encode() if isinstance(raw, str) else raw)


def string_in(raw: Raw | str, key: str) -> str | None:
    record = value_of(raw)
    value = record.get(key) if isinstance(record, dict) else None
    return value if isinstance(value, str) else None


def text_of(*raws: Raw) -> str:
    return "\n".join(filter(None, (_text(value_of(raw)) for raw in raws)))


def _text(value: Any) -> str:
    match value:
        case str(text) | {"text": str(text)} | {"message": str(text)}:
            return text
        case {"content": str(text)}:
            return text
        case list(parts) | {"content": list(parts)}:
            return "\n".join(filter(None, map(_text, parts)))
        case {"type": "image" | "local_image" | "input_image"}:
            return "[image]"
    return ""


# What `history_mode: legacy` writes in place of items.
_LEGACY = {
    "user_message": "UserMessage",
    "agent_message": "AgentMessage",
    "agent_reasoning": "Reasoning",
    "agent_reasoning_raw_content": "Reasoning",
    "context_compacted": "ContextCompaction",
    "exec_command_end": "CommandExecution",
    "mcp_tool_call_end": "McpToolCall",
    "patch_apply_end": "FileChange",
    "web_search_end": "WebSearch",
    "image_generation_end": "ImageGeneration",
    "sub_agent_activity": "SubAgentActivity",
}


def _modernised(event: dict[str, Any]) -> Item:
    listed = (event.get(key) for key in ("images", "local_images"))
    images = [{"type": "image"} for one in listed if isinstance(one, list) for _ in one]
    item = event | {"content": [event.get("message"), *images], "summary_text": event.get("text")}
    if isinstance(invocation := event.get("invocation"), dict):
        item |= invocation
    match event:
        case {"result": {"Ok": dict(result)}}:
            item |= {"result": result, "status": "failed" if result.get("isError") else "completed"}
        case {"result": {"Err": error}}:
            item |= {"error": error, "status": "failed"}
        case {"success": success}:
            item["status"] = "completed" if success else "failed"
    item |= {
        "type": _LEGACY[event["type"]],
        "id": event.get("call_id") or event.get("event_id", ""),
    }
    return msgspec.json.decode(msgspec.json.encode(item), type=Item)
