"""The start of an agent's last message, question or error: scrubbed, and safe for a terminal.

Scrubbing reads the whole conversation, so the result is kept in the recording.
"""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from wind.agents import tool_arguments
from wind.agents.runs import Run
from wind.capture import exclusions
from wind.capture.recordings import Recording
from wind.capture.status.state import RunState, State
from wind.model import config, events
from wind.model.events import Event
from wind.model.records import Json
from wind.model.tools import Tool
from wind.search.quoting import one_line
from wind.util import formats, locations, log, paths

MAX_CHARACTERS = 200
NO_CAUSE = "The turn ended in an error."
_FROM_HOOK, _FROM_TRANSCRIPT = "said-to-hook.json", "said-in-transcript.json"
_HOOK_LEAD_SECONDS = 2  # A hook can run just before the agent shows its question.
_GATHERING_SECONDS = 30


class Message(Struct):
    text: str | None = None
    is_failure: bool = False


class _FromHook(Struct):
    state: State
    time: float
    text: str | None
    version: int = 1


class _FromTranscript(Struct):
    message: Message
    checksum: int  # Of the text before scrubbing.
    conversation_stamp: str
    secrets_stamp: str
    version: int = 1


def of(recording: Recording, runs: list[Run], now: RunState) -> Message:
    """Find what goes with that state. It has no text if that cannot be scrubbed."""
    found = log.best_effort("a last message", lambda: _find(recording, runs, now))
    return found or Message()


def save_from_hook(recording: Recording, state: State, time: float, content: Json) -> None:
    """Keep the question or the cause of failure that a hook gave. A transcript may lack it."""
    text = content.get("cause") or content.get("question")
    if isinstance(name := content.get("tool"), str) and isinstance(content["arguments"], dict):
        text = _question(name, tool_arguments.classify(name, content["arguments"]))
    if text and not _is_forgotten(recording):
        await_secrets(recording)
        saved = _FromHook(state, time, scrubbed(recording, str(text)))
        formats.write_json(recording.folder / _FROM_HOOK, saved)


def forget(recording: Recording) -> None:
    for name in (_FROM_HOOK, _FROM_TRANSCRIPT):
        (recording.folder / name).unlink(missing_ok=True)


def in_turn(turn: Iterable[Event], *, is_waiting: bool = False) -> Message:
    """Pick a turn's last words, not yet scrubbed."""
    last = Message()
    unanswered: dict[str, events.ToolCall] = {}
    for event in turn:
        match event:
            case events.AssistantText(text) if text.strip():
                last = Message(text)
            case events.Notice("failed", cause):
                last = Message(cause or NO_CAUSE, is_failure=True)
            case events.ToolCall():
                unanswered[event.id] = event
                last = Message() if last.is_failure else last  # It went on after the error.
            case events.ToolResult():
                unanswered.pop(event.call, None)
    if is_waiting and unanswered:
        call = next(iter(unanswered.values()))  # The later calls of a batch wait for it.
        return Message(_question(call.name, call.tool()))
    return last


def await_secrets(recording: Recording) -> None:
    """Wait for the workers that are saving the secret values."""
    recording.await_observers(_GATHERING_SECONDS)


def scrubbed(recording: Recording, text: str | None) -> str | None:
    """Scrub the text as its trace is, and cut it short. None if a secret might get through."""
    from wind.capture import capture

    if not text or _is_forgotten(recording) or not capture.knows_every_value(recording):
        return None
    scrubber = capture.informed_scrubber(recording)
    whole = text.encode(errors="replace")
    scrubber.learn([whole])
    # Twice, since dropping colours and line breaks can join the parts of a secret.
    line = scrubber.text(one_line(scrubber.text(whole.decode())))
    return (line if len(line) <= MAX_CHARACTERS else line[: MAX_CHARACTERS - 1] + "…") or None


def checksum(text: str | None) -> int:
    return zlib.crc32((text or "").encode(errors="replace"))


def _find(recording: Recording, runs: list[Run], now: RunState) -> Message:
    if _is_forgotten(recording):
        return Message()
    if now.state in ("waiting", "failed"):
        told = formats.read_json(recording.folder / _FROM_HOOK, _FromHook, hint="")
        if told and told.state == now.state and told.time > now.since - _HOOK_LEAD_SECONDS:
            return Message(told.text, now.state == "failed")
    found = _from_transcript(recording, runs, now) if now.turn else Message()
    return Message(NO_CAUSE, True) if now.state == "failed" and not found.is_failure else found


def _from_transcript(recording: Recording, runs: list[Run], now: RunState) -> Message:
    path, is_waiting = recording.folder / _FROM_TRANSCRIPT, now.state == "waiting"
    saved = log.best_effort("a message", lambda: formats.read_json(path, _FromTranscript, hint=""))
    secrets = _stamp(_secret_sources(recording))
    conversation = f"{now.turn} {is_waiting} {_stamp(recording.transcripts())}"
    if saved and saved.secrets_stamp != secrets:
        saved = None
    # A shared database changes with no sign in its main file.
    if saved and saved.conversation_stamp == conversation and not recording.agent.shares_transcript:
        return saved.message
    found = in_turn(recording.agent.live.read(runs, now.turn or ""), is_waiting=is_waiting)
    number = checksum(found.text)
    if saved and saved.message.text and saved.checksum == number:
        found.text = saved.message.text
    else:
        found.text = log.best_effort("scrubbing a message", lambda: scrubbed(recording, found.text))
    if (fresh := _FromTranscript(found, number, conversation, secrets)) != saved:
        with suppress(OSError):
            formats.write_json(path, fresh)
    return found


def _secret_sources(recording: Recording) -> list[Path]:
    """List the files whose change can alter what is scrubbed."""
    root = recording.last_root() or recording.folder
    in_worktree = [root / name for name in (".env", ".env.local", config.REPOSITORY_FILE)]
    unsaved = sorted(recording.folder.glob(f"{locations.UNOBSERVED}*"))
    saved = recording.folder / locations.RECORDING_KNOWN_VALUES
    return [paths.config(), saved, *in_worktree, *unsaved]


def _stamp(sources: Iterable[Path]) -> str:
    changes = []
    for path in sources:
        with suppress(OSError):
            facts = path.stat()
            changes.append(f"{facts.st_size}@{facts.st_mtime_ns}")
    return " ".join(changes)


def _question(name: str, tool: Tool) -> str:
    """Word a call that waits for the person: its questions, or else what it wants to do."""
    match tool.fields:
        case {"questions": [*asked]} if asked:
            return " ".join(str(x.get("question", "") if isinstance(x, dict) else x) for x in asked)
        case {"plan": str(plan)}:
            return f"Approve the plan: {plan}"
    subject = tool.subject or tool.path
    return f"Allow {name}: {subject}" if subject else f"Allow {name}"


def _is_forgotten(recording: Recording) -> bool:
    return exclusions.has(recording.conversation, exclusions.FORGOTTEN)
