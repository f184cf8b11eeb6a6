"""Writes a history into a new Codex conversation."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec

from wind.agents.codex import config
from wind.agents.writing import Exchange, Target, output_of
from wind.model.records import Json, rfc3339
from wind.util import files


def write(history: Sequence[Exchange], target: Target) -> str:
    """Write a rollout with no settings, context or instructions, which a resume would adopt."""
    conversation, now = str(uuid.uuid4()), datetime.now().astimezone()
    header = {
        "id": conversation,
        "timestamp": rfc3339(now),
        "cwd": str(target.worktree),
        "originator": "wind",
        "cli_version": _version(target),
        "model_provider": config.provider(target.arguments),  # With another, it will not resume.
        "history_mode": "paginated",
    }
    rows: list[Json] = [{"type": "session_meta", "payload": header}]
    for exchange in history:
        for kind, payload in _turn(exchange, conversation):
            rows.append({"type": kind, "payload": payload, "wind_handoff": True})
    name = f"sessions/{now:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{conversation}.jsonl"
    with files.replacing(config.config_dir() / name) as out:
        for ordinal, row in enumerate(rows):
            stamp = {"timestamp": header["timestamp"], "ordinal": ordinal}
            out.write(msgspec.json.encode(stamp | row) + b"\n")
    return conversation


def _version(target: Target) -> str:
    """Ask Codex its version, which the trace takes from the header. It may be installed later."""
    printed = output_of("codex", "--version", cwd=target.main) if shutil.which("codex") else ""
    return printed.strip().rpartition(" ")[2]


def _turn(exchange: Exchange, conversation: str) -> Iterator[tuple[str, Json]]:
    """Yield each message twice: the model gets the response item, and the screen the event."""
    turn = {"turn_id": str(uuid.uuid4())}
    yield "event_msg", {"type": "task_started", **turn}
    for text, role, sent_as, item_type, shown_as in (
        (exchange.prompt, "user", "input_text", "UserMessage", "text"),
        (exchange.answer, "assistant", "output_text", "AgentMessage", "Text"),
    ):
        sent, shown = ([{"type": kind, "text": text}] for kind in (sent_as, shown_as))
        item = {"type": item_type, "id": str(uuid.uuid4()), "content": shown}
        yield "response_item", {"type": "message", "role": role, "content": sent}
        yield (
            "event_msg",
            {"type": "item_completed", "thread_id": conversation, **turn, "item": item},
        )
    yield "event_msg", {"type": "task_complete", **turn}
