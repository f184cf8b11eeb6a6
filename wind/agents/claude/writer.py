"""Writes a history into a new Claude Code conversation."""

import re
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from wind.agents.claude import settings
from wind.agents.writing import Exchange, Target
from wind.model.records import rfc3339
from wind.util import files

_FOLDER_LENGTH = 200  # As Claude Code cuts it. It finds a conversation whatever follows that.


def write(history: Sequence[Exchange], target: Target) -> str:
    """Write rows with no model, usage or permission mode, all of which a resume would adopt."""
    conversation, parent = str(uuid.uuid4()), None
    common = {
        "sessionId": conversation,
        "timestamp": rfc3339(datetime.now(UTC)),
        "cwd": str(target.worktree),
        "windHandoff": True,
    }
    folder = re.sub("[^a-zA-Z0-9]", "-", str(target.worktree))[:_FOLDER_LENGTH]
    path = settings.config_dir() / "projects" / folder / f"{conversation}.jsonl"
    with files.replacing(path) as out:
        for exchange in history:
            answer = [{"type": "text", "text": exchange.answer}]
            for role, content in (("user", exchange.prompt), ("assistant", answer)):
                # Without the chain of parents, only the last row is loaded.
                row = {"type": role, "parentUuid": parent, "uuid": (parent := str(uuid.uuid4()))}
                message = {"role": role, "content": content}
                out.write(msgspec.json.encode({**row, "message": message, **common}) + b"\n")
    return conversation
