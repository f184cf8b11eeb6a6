"""What Claude Code is doing in a turn that no hook has closed.

No hook fires at a question, at a permission prompt or on Esc. Claude Code keeps a status file for
each interactive process, which is exact; without one, the end of the transcript tells most of it.
"""

import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from wind.agents.base import Attention
from wind.agents.claude import history, lines
from wind.agents.runs import Run

TAIL_BYTES = 1 << 20
QUESTIONS = ("AskUserQuestion", "ExitPlanMode")
# These return at once, so one that stays unanswered is held at a permission prompt.
INSTANT_TOOLS = ("Read", "Write", "Edit", "MultiEdit", "NotebookEdit")
HELD_AFTER_SECONDS = 3
_STATUSES: dict[str, Attention] = {"busy": "working", "waiting": "waiting", "idle": "idle"}


class _Process(Struct, rename="camel"):
    session_id: str
    status: str


def attention(runs: Sequence[Run], run: Run) -> Attention:
    named = [event.transcript for event in run.events if event.transcript]
    if named and (stated := _stated(Path(named[-1]), run.pid)):
        return stated
    path = history.transcript_of(runs)
    return _from_tail(path, run) if path else "working"


def _stated(transcript: Path, pid: int) -> Attention | None:
    # Found from the transcript, since the agent's CLAUDE_CONFIG_DIR need not be ours.
    path = transcript.parent.parent.parent / "sessions" / f"{pid}.json"
    try:
        process = msgspec.json.decode(path.read_bytes(), type=_Process)
    except (OSError, ValueError):
        return None
    return _STATUSES.get(process.status) if process.session_id == transcript.stem else None


def _from_tail(path: Path, run: Run) -> Attention:
    facts = path.stat()
    # Only what came after the latest hook: an earlier turn's interrupt says nothing of this one.
    noted = [event.size or 0 for event in run.events if event.kind in ("start", "prompt", "stop")]
    start = max(facts.st_size - TAIL_BYTES, *noted[-1:], 0)
    unanswered: dict[str | None, str | None] = {}
    over = False
    for _, line in lines.scan(path, (start, facts.st_size)):
        interrupted = line.type == "user" and line.text.startswith(lines.INTERRUPTED)
        if interrupted or line.subtype == "turn_duration":
            over, unanswered = True, {}
        elif line.opens_turn or line.is_answer:
            over = False
        if line.type in ("user", "assistant"):
            for block in line.blocks:
                if block.type == "tool_use":
                    unanswered[block.id] = block.name
                elif block.type == "tool_result":
                    unanswered.pop(block.tool_use_id, None)
    if over:
        return "idle"
    current = next(iter(unanswered.values()), None)  # The later calls of a batch wait for it.
    held = current in INSTANT_TOOLS and time.time() - facts.st_mtime > HELD_AFTER_SECONDS
    return "waiting" if held or current in QUESTIONS else "working"
