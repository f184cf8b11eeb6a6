"""One line of a Claude Code transcript, decoded only as far as wind needs it."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from wind.agents.claude import hook
from wind.agents.reading import decoded, may_be_record, version_of
from wind.agents.runs import Run
from wind.agents.transcripts import TranscriptFiles
from wind.model.records import Json
from wind.util import files
from wind.util.files import Span

SYNTHETIC_MODEL = "<synthetic>"
INTERRUPTED = re.compile(r"\[Request interrupted by user[^\]\n]*\]\s*")
SHELL_INPUT = "<bash-input>"
SHELL_OUTPUT = "<bash-stdout>"
CUSTOM_COMMAND = "<command-message>"
BUILT_IN_COMMAND = ("<command-name>", "<local-command-")
# What Claude Code itself starts a turn with. Older versions mark those rows in no other way.
AUTOMATIC = (
    *("<task-notification>", "<agent-notification>", "<bash-notification>", "<tick>"),
    *("<teammate-message", "<cross-session-message", "<channel source="),
)
MEMORY_INPUT = "<user-memory-input>"
TITLES = ("custom-title", "ai-title")  # The person's, then the agent's.
# Rows that hold nothing of the conversation, or only repeat what other rows hold.
BOOKKEEPING = frozenset(
    """
    agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route
    api-request-shape atis-latch attachment attribution-snapshot bridge-session call-started
    content-replacement cost-state custom-title file-history-delta file-history-snapshot
    fork-context-ref last-prompt mode permission-mode pr-link progress queue-operation relocated
    saved_hook_context session-owner speculation-accept summary system tag task-summary tools-used
    worktree-state
    """.split()  # noqa: SIM905 (a word to a line would fill a screen)
)
_NULL = Raw(b"null")
_NO_PROMPT = (
    *(SHELL_INPUT, MEMORY_INPUT, *BUILT_IN_COMMAND, "<bash-stderr>"),
    *("<user-prompt-submit-hook>", "<session-start-hook>", "<post-tool-use-hook>"),
)
_ECHOED_COMMAND = re.compile(r"/compact(?:\s|$)")
_CONTEXT = re.compile(r"\s*<(ide_\w{1,40}|system-reminder)>")
_FIRST_TO_MARK_PROMPTS = (2, 1, 196)
_SCANNED_BYTES = 1 << 16  # At a time. Most scans stop within the first lines.


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Raw = _NULL
    tool_use_id: str | None = None
    content: Raw = _NULL
    is_error: bool | None = None


class Usage(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    service_tier: str | None = None
    speed: str | None = None
    iterations: Raw = _NULL


class Iteration(Usage, gc=False):
    """One of the requests that the API made to build a response."""

    type: str = ""
    model: str | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    usage: Usage | None = None
    stop_reason: str | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: str | list[Block] | Json | None = None
    command_mode: Any = None
    is_meta: Any = None
    origin: Any = None


class Line(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    operation: str | None = None
    uuid: str | None = None
    parent_uuid: Any = None
    logical_parent_uuid: Any = None  # A compaction begins a new chain.
    timestamp: str | None = None
    version: Any = None
    cwd: str | None = None
    git_branch: str | None = None
    message: Message | None = None
    attachment: Attachment | None = None
    prompt_id: str | None = None
    turn_prompt_id: str | None = None
    prompt_source: str | None = None
    origin: Any = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    request_id: str | None = None
    api_block_index: Any = None
    tool_use_result: Raw = _NULL
    request_session_id: str | None = None
    forked_from: Any = None
    session_id: Any = None
    custom_title: Any = None
    ai_title: Any = None
    id: Any = None  # Of an `api-request`, with the one before it in the same process.
    base: Any = None
    request_ref: Any = None
    wind_handoff: Any = None  # Set on the history that `writer.py` wrote.

    @property
    def blocks(self) -> list[Block]:
        content = self.message.content if self.message else None
        return [Block("text", content)] if isinstance(content, str) else content or []

    @property
    def text(self) -> str:
        return "\n".join([block.text for block in self.blocks if block.text])

    @property
    def is_answer(self) -> bool:
        """Tell whether a model wrote it."""
        model = self.message.model if self.message else None
        return self.type == "assistant" and model not in (None, SYNTHETIC_MODEL)

    @property
    def is_built_in_command(self) -> bool:
        return self.prompt_source is None and self.text.startswith(BUILT_IN_COMMAND)

    @property
    def opens_turn(self) -> bool:
        if self.type != "user" or self.is_compact_summary:
            return False
        if self.prompt_source or self.text.startswith((CUSTOM_COMMAND, SHELL_OUTPUT)):
            return True
        if self.is_meta or any(block.type == "tool_result" for block in self.blocks):
            return False
        text = words_of(self.blocks)  # Older versions mark no prompt.
        if not text or text.startswith(_NO_PROMPT) or _ECHOED_COMMAND.match(text):
            return False
        if INTERRUPTED.fullmatch(text):
            return False
        may_be_own = self.prompt_id and text.startswith(("<", "/"))
        return not (may_be_own and version_of(self.version) >= _FIRST_TO_MARK_PROMPTS)

    @property
    def starts_input(self) -> bool:
        """Tell whether it opens a turn, counting a `!` command from the line that was typed."""
        return self.opens_turn or (self.type == "user" and self.text.startswith(SHELL_INPUT))


def words_of(content: str | list[Block] | Json | None) -> str:
    """Return a message's text without what an editor put ahead of it, and mention its images."""
    if not isinstance(content, list):
        return _without_context(content) if isinstance(content, str) else ""
    texts = [text for block in content if (text := _without_context(block.text or ""))]
    if not any("[Image" in text for text in texts):  # The terminal's own mention.
        texts += [f"[{block.type}]" for block in content if block.type in ("image", "document")]
    return "\n".join(texts)


def _without_context(text: str) -> str:
    start = 0
    while tag := _CONTEXT.match(text, start):
        closing = f"</{tag[1]}>"
        # Selected code can itself hold the closing tag.
        is_whole = not start and tag[1] == "ide_selection" and text.rstrip().endswith(closing)
        end = text.rfind(closing) if is_whole else text.find(closing, tag.end())
        if end < 0:
            break
        start = end + len(closing)
    return text[start:].lstrip() if start else text


_decode = msgspec.json.Decoder(Line, strict=False).decode  # A gateway may send 7.0 or "7".
_UNREADABLE = Line()


def parse(raw: bytes) -> Line:
    """Parse a line. One that cannot be read comes back with no type."""
    return (may_be_record(raw) and decoded(_decode, raw)) or _UNREADABLE


def value_of(raw: Raw | bytes) -> Any:
    return decoded(msgspec.json.decode, raw)


def arguments_of(raw: Raw) -> Json:
    value = value_of(raw)
    return value if isinstance(value, dict) else {}


def text_of(raw: Raw) -> str:
    value = value_of(raw)
    if not isinstance(value, list):
        return value if isinstance(value, str) else ""
    blocks = [block for block in value if isinstance(block, dict)]
    return "\n".join(str(x.get("text", x.get("url", f"[{x.get('type')}]"))) for x in blocks)


def side_record(transcript: TranscriptFiles, name: str) -> Json:
    if name not in transcript.names():
        return {}
    return arguments_of(Raw(files.joined(transcript.lines(name), files.BLOCK_BYTES)))


def scan(path: Path, span: Span) -> Iterator[tuple[Span, Line]]:
    start, end = span
    for raw in files.lines(files.line_blocks(files.read_spans(path, [span], _SCANNED_BYTES))):
        after = min(start + len(raw) + 1, end)
        yield (start, after), parse(raw)
        start = after


def transcript_of(runs: Sequence[Run]) -> Path | None:
    """Find the latest path that exists. Entering a worktree moves the file, and fires no hook."""
    named = [event.transcript for run in runs for event in run.events if event.transcript]
    latest_first = list(dict.fromkeys(reversed(named)))
    candidates = chain(latest_first, map(hook.moved, latest_first))
    return next((Path(path) for path in candidates if path and Path(path).is_file()), None)
