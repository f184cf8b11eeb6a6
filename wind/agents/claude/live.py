"""A running Claude Code conversation: which turn is searching, and whether it needs the person."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from wind.agents import hook_settings
from wind.agents.claude import lines, settings
from wind.agents.claude.reader import Reader
from wind.agents.protocols import Attention, SearchOrigin
from wind.agents.runs import HookEvent, Run
from wind.model import events
from wind.model.events import Event
from wind.model.records import Json, epoch_seconds
from wind.util import files, formats, log

REPORTS_INTERRUPTED = False  # An interrupt fires no hook.
NEEDS_POLLING = False
FLUSH_SECONDS = 5
OTHER_HOOKS_SECONDS = 90
POLL_SECONDS = 0.03
STOP_FEEDBACK = "Stop hook feedback"


TAIL_BYTES = 1 << 20
QUESTIONS = ("AskUserQuestion", "ExitPlanMode")
# These return at once, so one that stays unanswered is held at a permission prompt.
INSTANT_TOOLS = ("Read", "Write", "Edit", "MultiEdit", "NotebookEdit")
HELD_AFTER_SECONDS = 3


def conversation_in_mcp(meta: Json) -> str | None:
    return os.environ.get("CLAUDE_CODE_SESSION_ID")


def locate(runs: Sequence[Run], query: str, meta: Json | None) -> SearchOrigin | None:
    """Find the searching call among those that hooks saw begin, since no variable names it."""
    path = lines.transcript_of(runs)
    recorded = [event for run in runs if not run.ended for event in run.events]
    named = (meta or {}).get("claudecode/toolUseId")
    calls = [event for event in recorded if event.kind == "call" and event.call == named]
    calls = calls or _running_calls(recorded)
    if len(calls) > 1 and path:
        calls = [call for call in calls if _mentions(path, call, query)] or calls
    if not calls:
        return None
    call = calls[-1]
    if call.subagent:
        return _of_subagent(path, call) if path else None
    return SearchOrigin(call.turn, call.call) if call.turn else None


def read(runs: Sequence[Run], turn: str) -> list[Event]:
    return _events(_lines_of(runs, turn))


def await_end(runs: Sequence[Run], stop: HookEvent, content: Json) -> list[Event] | None:
    text = content.get("text") if isinstance(content.get("text"), str) else None
    began = time.monotonic()
    # Another Stop hook can send the model back to work. Its verdict comes with the summary line.
    may_go_on = stop.status == "completed" and _others_hook_stop(stop)
    while True:
        raw_lines = _lines_of(runs, stop.turn or "")
        turn = _events(raw_lines)
        on_disk = _is_whole(turn, stop.status, text)
        went_on, judged = _after_stop(raw_lines, runs, stop)
        waited = time.monotonic() - began
        if went_on:
            return None
        if on_disk and (judged or not may_go_on or waited > OTHER_HOOKS_SECONDS):
            return turn
        if not on_disk and waited > FLUSH_SECONDS:
            return [*turn, events.AssistantText(text)] if text else turn
        time.sleep(POLL_SECONDS + waited / 20)


def _running_calls(recorded: list[HookEvent]) -> list[HookEvent]:
    finished = {event.call for event in recorded if event.kind == "tool"}
    current = next(
        (e.turn for e in reversed(recorded) if e.kind in ("prompt", "call", "stop")), None
    )
    stop_indexes = [index for index, event in enumerate(recorded) if event.kind == "stop"]
    # An interrupted call never finishes, so the main thread's calls count only in the current turn.
    own = [
        e for e in recorded[max(stop_indexes, default=0) :] if e.turn == current and not e.subagent
    ]
    begun = [e for e in recorded if e.kind == "call" and (e.subagent or e in own)]
    running = [event for event in begun if event.call not in finished]
    in_background = [event for event in begun if event.searching and not event.subagent]
    return [event for event in running if event.searching] or running or in_background


def _mentions(main: Path, call: HookEvent, query: str) -> bool:
    """Tell whether that call's line in the transcript has the query's words."""
    path = _subagent_file(main, call.subagent) if call.subagent else main
    if path is None or call.call is None:
        return False
    size = path.stat().st_size
    for raw in _raw(path, max(size - files.BLOCK_BYTES, 0)):
        if call.call.encode() in raw and all(_escaped(word) in raw for word in query.split()):
            return True
    return False


def _escaped(word: str) -> bytes:
    return json.dumps(word, ensure_ascii=False)[1:-1].encode(errors="replace")


def _of_subagent(main: Path, call: HookEvent) -> SearchOrigin | None:
    """Find the turn that launched a searching subagent, from the subagent's own file.

    A background subagent's hooks name whichever turn is current.
    """
    agent, launched_by, seen = call.subagent, None, set()
    path = None
    while agent and agent not in seen and (found := _subagent_file(main, agent)):
        seen.add(agent)
        path = found
        meta = log.best_effort("a subagent's meta file", partial(_meta, found)) or {}
        agent, launched_by = meta.get("parentAgentId"), meta.get("toolUseId")
    prompts = (line.prompt_id for line in map(lines.parse, _raw(path, 0))) if path else iter(())
    turn = next(filter(None, prompts), call.turn)
    return SearchOrigin(turn, call.call, True, launched_by) if turn else None


def _meta(subagent_file: Path) -> Json:
    return dict(json.loads(formats.read_text(subagent_file.with_suffix(".meta.json")) or "{}"))


def _subagent_file(main: Path, agent: str) -> Path | None:
    found = (main.with_suffix("") / "subagents").rglob("agent-*.jsonl")
    return next((path for path in found if path.name == f"agent-{agent}.jsonl"), None)


def _raw(path: Path, start: int) -> Iterator[bytes]:
    return files.lines(files.line_blocks(files.read_spans(path, [(start, path.stat().st_size)])))


def _lines_of(runs: Sequence[Run], turn: str) -> list[bytes]:
    path = lines.transcript_of(runs)
    if path is None:
        return []
    recorded = [event for run in runs for event in run.events]
    first = next((index for index, event in enumerate(recorded) if event.turn == turn), 0)
    near = recorded[first - 1].size if first else None
    return _turn_in(_raw(path, near or 0), turn) or _turn_in(_raw(path, 0), turn)


def _turn_in(raw_lines: Iterator[bytes], turn: str) -> list[bytes]:
    """Return the lines of the last turn with this id.

    A fork gives its first prompt's id to all the turns that it inherited.
    """
    found: list[bytes] = []
    for raw in raw_lines:
        line = lines.parse(raw)
        if line.opens_turn and line.prompt_id == turn:
            found = [raw]
        elif found and line.opens_turn:
            break
        elif found:
            found.append(raw)
    return found


def _events(raw_lines: list[bytes]) -> list[Event]:
    return list(Reader().thread(events.Thread(), raw_lines))


def _is_whole(turn: list[Event], status: str | None, text: str | None) -> bool:
    if status == "failed":
        return any(isinstance(e, events.Notice) and e.kind == "failed" for e in turn)
    responses = [event for event in turn if isinstance(event, events.Response)]
    texts = [event.text.strip() for event in turn if isinstance(event, events.AssistantText)]
    return bool(responses and responses[-1].final) and (not text or texts[-1:] == [text.strip()])


def _after_stop(raw_lines: list[bytes], runs: Sequence[Run], stop: HookEvent) -> tuple[bool, bool]:
    """Tell whether a hook blocked this stop, and whether all Stop hooks have finished."""
    stops = [e for run in runs for e in run.events if e.kind == "stop" and e.turn == stop.turn]
    number = sum(event.time <= stop.time for event in stops)
    parsed = list(map(lines.parse, raw_lines))
    blocks = sum(bool(line.is_meta) and line.text.startswith(STOP_FEEDBACK) for line in parsed)
    summaries = sum(line.subtype == "stop_hook_summary" for line in parsed)
    return blocks >= number, summaries >= number


def _others_hook_stop(stop: HookEvent) -> bool:
    def has_one(path: Path) -> bool:
        groups = hook_settings.load(path).get("hooks", {}).get("Stop", [])
        return any(not hook_settings.is_ours(one) for group in groups for one in group["hooks"])

    sources = settings.sources(Path(stop.worktree) if stop.worktree else None)
    return any(log.best_effort("settings", partial(has_one, path)) for path in sources)


class _Process(Struct, rename="camel"):
    session_id: str
    status: Literal["busy", "waiting", "idle"]
    status_updated_at: float = 0  # In milliseconds.
    waiting_for: str | None = None


def attention(runs: Sequence[Run], run: Run) -> Attention:
    named = [event.transcript for event in run.events if event.transcript]
    stated = _stated(Path(named[-1]), run) if named else None
    if stated and (stated.since or stated.state != "waiting"):
        return stated
    path = lines.transcript_of(runs)
    found = _from_tail(path, run) if path else Attention("working")
    return stated if stated and stated.state != found.state else found


def _stated(transcript: Path, run: Run) -> Attention | None:
    # Found from the transcript, since the agent's CLAUDE_CONFIG_DIR need not be ours.
    path = transcript.parent.parent.parent / "sessions" / f"{run.pid}.json"
    try:
        process = msgspec.json.decode(path.read_bytes(), type=_Process)
    except (OSError, ValueError):
        return None
    if process.session_id != transcript.stem:
        return None
    edges = [event.kind for event in run.events if event.kind in ("prompt", "stop")]
    if process.waiting_for == "dialog open" and edges[-1:] == ["stop"]:
        return Attention("idle")  # A menu or an offer of its own must not hide how the turn ended.
    since = process.status_updated_at / 1000 or None
    return Attention("working" if process.status == "busy" else process.status, since)


def _from_tail(path: Path, run: Run) -> Attention:
    """Tell the state for a version that does not state it."""
    facts = path.stat()
    # Only what came after the latest hook: an earlier turn's interrupt says nothing of this one.
    edge = next((x for x in reversed(run.events) if x.kind in ("start", "prompt", "stop")), None)
    start = max(facts.st_size - TAIL_BYTES, (edge and edge.size) or 0)
    unanswered: dict[str | None, str | None] = {}
    over, answered_at = False, edge.time if edge else 0
    for _, line in lines.scan(path, (start, facts.st_size)):
        interrupted = line.type == "user" and lines.INTERRUPTED.fullmatch(line.text)
        if interrupted or line.subtype == "turn_duration":
            over, unanswered = True, {}
        elif line.opens_turn or line.is_answer:
            over = False
        if line.type == "user" or over:
            answered_at = epoch_seconds(line.timestamp) or answered_at
        if line.type in ("user", "assistant"):
            for block in line.blocks:
                if block.type == "tool_use":
                    unanswered[block.id] = block.name
                elif block.type == "tool_result":
                    unanswered.pop(block.tool_use_id, None)
    if asked := [event.time for event in run.events if event.asks and event.time > answered_at]:
        return Attention("waiting", asked[0])
    if over:
        return Attention("idle", answered_at)
    current = next(iter(unanswered.values()), None)  # The later calls of a batch wait for it.
    held = current in INSTANT_TOOLS and time.time() - facts.st_mtime > HELD_AFTER_SECONDS
    is_waiting = held or current in QUESTIONS
    return Attention("waiting", facts.st_mtime) if is_waiting else Attention("working")
