"""Makes the record of a turn that searched, and sends it once."""

import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct, field

from wind.agents import totals
from wind.agents.runs import HookEvent, Run
from wind.capture import capture, exclusions, recordings
from wind.capture.recordings import Recording
from wind.capture.searches import searched_turns
from wind.capture.searches.searched_turns import Search
from wind.model import config, credentials, events, messages
from wind.model.events import Event
from wind.model.manifest import Manifest
from wind.model.messages import Status, TextStep, ToolStep, TurnRecord, hashed
from wind.model.records import Json, Tokens
from wind.scrub.scrubber import Scrubber
from wind.stream import choose
from wind.util import formats, locations, log, paths
from wind.util.errors import WindError

SEND_SECONDS = 10


class Outgoing(Struct):
    recording: str = field(name="note")
    record: TurnRecord
    version: int = 1


def is_on_for(manifest: Manifest) -> bool:
    miner = config.load().miner
    if locations.tracing_is_off() or not miner.is_on:
        return False
    try:
        return credentials.server_url(miner.router_url) == manifest.stream
    except WindError:  # `wind doctor` reports this.
        return False


def _may_report(recording: Recording) -> bool:
    forgotten = exclusions.has(recording.conversation, exclusions.FORGOTTEN)
    return is_on_for(recording.manifest) and not (recording.disconnected or forgotten)


def write_due(recording: Recording, hook_event: HookEvent, content: Json) -> Iterator[Path]:
    """Write a turn record for each turn that searched and that `hook_event` shows to be over."""
    runs = recording.runs()
    for path in searched_turns.waiting(recording):
        made = searched_turns.read(path)
        if not made or (made[0].turn != hook_event.turn and made[0].time > hook_event.time):
            continue
        ending = _ending(recording, runs, made, hook_event, content)
        if ending is None:
            continue
        made = searched_turns.read(path) or made
        status, turn = ending
        wanted = status != "interrupted" or recording.agent.live.REPORTS_INTERRUPTED
        if not wanted:  # Not claimed: a subagent that it launched may yet search.
            path.unlink(missing_ok=True)
        elif searched_turns.claim(path) and _may_report(recording):
            if not capture.knows_every_value(recording):
                continue  # A record is sent now or never, and this one may hold a secret.
            record = _record(
                recording, runs, made, status, turn, capture.informed_scrubber(recording)
            )
            outgoing = paths.sessions() / f"turn-{uuid.uuid4().hex}.json"
            formats.write_json(outgoing, Outgoing(recording.folder.name, record))
            yield outgoing


def send(path: Path) -> None:
    """Send a turn record. Its file is deleted first, so that not even a kill leads to a retry."""
    if path.parent != paths.sessions() or not path.match("turn-*.json"):
        raise WindError(f"{path} is not a turn record", hint="wind's hooks run this; you need not")
    try:
        outgoing = formats.read_json(path, Outgoing, hint="nothing was sent")
    finally:
        path.unlink(missing_ok=True)
    recording = (
        recordings.named(outgoing.recording)
        if outgoing and outgoing.recording in recordings.names()
        else None
    )
    if outgoing and recording and _may_report(recording):
        router = choose.open_server(
            recording.manifest.stream, recording.manifest.account, timeout=SEND_SECONDS
        )
        router.report_turn(outgoing.record)
        log.write("sent a turn record")


def head(text: str, limit: int) -> str:
    return text.encode(errors="replace")[:limit].decode(errors="ignore")


def tail(text: str, limit: int) -> str:
    return text.encode(errors="replace")[-limit:].decode(errors="ignore")


def _ending(
    recording: Recording,
    runs: Sequence[Run],
    made: list[Search],
    hook_event: HookEvent,
    content: Json,
) -> tuple[Status, list[Event]] | None:
    """Return the turn's status and events, or None if it is not over or not yet due."""
    turns, turn_id = recording.agent.live, made[0].turn
    if hook_event.kind == "stop" and hook_event.turn == turn_id:
        turn = turns.await_end(runs, hook_event, content)
        return None if turn is None else (hook_event.status or _status(turn), turn)
    if hook_event.kind == "prompt" and hook_event.turn == turn_id:  # Typed into the running turn.
        return None
    stops = [e for run in runs for e in run.events if e.kind == "stop" and e.turn == turn_id]
    if stops and stops[-1].time > made[0].time:
        # That stop has a worker of its own, which may not be done, or may have been killed.
        turn = turns.await_end(runs, stops[-1], {})
        if turn is not None:
            return stops[-1].status or _status(turn), turn
    turn = turns.read(runs, turn_id)
    if any(search.by_subagent for search in made):
        if hook_event.kind == "stop":
            return "completed", turn
        if stops or _status(turn) == "interrupted":
            return None  # A turn whose subagent searched late waits for the next turn's end.
    return _status(turn), turn


def _status(turn: list[Event]) -> Status:
    status: Status = "interrupted"
    for event in turn:
        if isinstance(event, events.Response):
            status = "completed" if event.final else "interrupted"
        elif isinstance(event, events.Notice) and event.kind in ("interrupted", "failed"):
            status = "failed" if event.kind == "failed" else "interrupted"
    return status


def _record(
    recording: Recording,
    runs: Sequence[Run],
    made: list[Search],
    status: Status,
    turn: list[Event],
    scrubber: Scrubber,
) -> TurnRecord:
    # Scrub before truncating, which could leave half a secret unrecognised.
    def clean(text: str) -> str:
        return scrubber.text(text.encode(errors="replace").decode())

    counted = totals.add_up(turn).main
    answers = list(counted.responses.values())
    record = TurnRecord(
        session_id=hashed(recording.conversation),
        turn_id=hashed(made[0].turn),
        harness=recording.agent.harness,
        model=clean(answers[-1].model)[:500] if answers else None,
        usage=totals.summed([answer.tokens for answer in answers]) if answers else None,
        status=status,
        steps=[],
    )
    if record.usage == Tokens():
        record.usage = None
    for step in list(_steps(turn, runs, {search.call for search in made}))[: messages.MAX_STEPS]:
        if isinstance(step, TextStep):
            record.steps.append(TextStep(head(clean(step.text), messages.MAX_STEP_BYTES)))
        else:
            record.steps.append(msgspec.structs.replace(step, name=clean(step.name)[:500]))
    prompt = next((event for event in turn if isinstance(event, events.Prompt)), None)
    if prompt and prompt.typed:
        record.user_text = head(clean(prompt.text), messages.MAX_TEXT_BYTES)
    last = next(
        (e for e in reversed(turn) if isinstance(e, events.AssistantText | events.ToolCall)), None
    )
    if status == "completed" and isinstance(last, events.AssistantText):
        whole = clean(last.text)
        record.final_text = tail(whole, messages.MAX_TEXT_BYTES)
        record.final_chars, record.truncated = len(whole), record.final_text != whole
    return record


def _steps(
    turn: list[Event], runs: Sequence[Run], searches: set[str | None]
) -> Iterator[TextStep | ToolStep]:
    results = {event.call: event for event in turn if isinstance(event, events.ToolResult)}
    timed = {e.call: e.duration_ms for run in runs for e in run.events if e.kind == "tool"}
    for event in turn:  # An allowlist: no tool's input or output, and no reasoning, can get in.
        if isinstance(event, events.AssistantText) and event.placed:
            yield TextStep(event.text)
        elif isinstance(event, events.ToolCall):
            result = results.get(event.id)
            duration = timed.get(event.id, result.duration_ms if result else None)
            yield ToolStep(
                event.name,
                duration_ms=None if duration is None else max(round(duration), 0),
                ok=result.ok if result else None,
                call_id=hashed(event.id) if event.id in searches else None,
            )
