"""Makes the record of a turn that searched, and sends it once."""

import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from wind.agents import totals
from wind.agents.runs import Noted, Run
from wind.capture import capture, exclusions, recordings
from wind.capture.recordings import Note
from wind.capture.searches import searched_turns
from wind.capture.searches.searched_turns import Mark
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
    note: str
    record: TurnRecord
    version: int = 1


def is_on_for(manifest: Manifest) -> bool:
    miner = config.load().miner
    if locations.tracing_is_off() or not miner.is_on:
        return False
    try:
        return credentials.server_url(miner.router_url) == manifest.stream
    except WindError:  # `wind doctor` names it.
        return False


def _may_report(note: Note) -> bool:
    forgotten = exclusions.has(note.conversation, exclusions.FORGOTTEN)
    return is_on_for(note.manifest) and not (note.disconnected or forgotten)


def write_due(note: Note, noted: Noted, content: Json) -> Iterator[Path]:
    """A file for each marked turn that the event `noted` shows to be over."""
    runs = note.runs()
    for path in searched_turns.waiting(note):
        made = searched_turns.read(path)
        if not made or (made[0].turn != noted.turn and made[0].time > noted.time):
            continue
        ending = _ending(note, runs, made, noted, content)
        if ending is None:
            continue
        made = searched_turns.read(path) or made
        status, turn = ending
        wanted = status != "interrupted" or note.agent.turns.REPORTS_INTERRUPTED
        if not wanted:  # Not claimed: a subagent that it launched may yet search.
            path.unlink(missing_ok=True)
        elif searched_turns.claim(path) and _may_report(note):
            record = _record(note, runs, made, status, turn, capture.informed_scrubber(note))
            outgoing = paths.sessions() / f"turn-{uuid.uuid4().hex}.json"
            formats.write_json(outgoing, Outgoing(note.folder.name, record))
            yield outgoing


def send(path: Path) -> None:
    """The file goes first, so that nothing, not even a kill, leads to a second try."""
    if path.parent != paths.sessions() or not path.match("turn-*.json"):
        raise WindError(f"{path} is not a turn record", hint="wind's hooks run this; you need not")
    try:
        outgoing = formats.read_json(path, Outgoing, hint="nothing was sent")
    finally:
        path.unlink(missing_ok=True)
    note = (
        recordings.named(outgoing.note)
        if outgoing and outgoing.note in recordings.names()
        else None
    )
    if outgoing and note and _may_report(note):
        router = choose.open_server(
            note.manifest.stream, note.manifest.account, patience=SEND_SECONDS
        )
        router.report_turn(outgoing.record)
        log.write("sent a turn record")


def head(text: str, limit: int) -> str:
    return text.encode(errors="replace")[:limit].decode(errors="ignore")


def tail(text: str, limit: int) -> str:
    return text.encode(errors="replace")[-limit:].decode(errors="ignore")


def _ending(
    note: Note, runs: Sequence[Run], made: list[Mark], noted: Noted, content: Json
) -> tuple[Status, list[Event]] | None:
    """None while the turn is not over, or its time to be reported has not come."""
    turns, turn_id = note.agent.turns, made[0].turn
    if noted.kind == "stop" and noted.turn == turn_id:
        turn = turns.await_end(runs, noted, content)
        return None if turn is None else (noted.status or _status(turn), turn)
    if noted.kind == "prompt" and noted.turn == turn_id:  # Typed into the running turn.
        return None
    stops = [e for run in runs for e in run.events if e.kind == "stop" and e.turn == turn_id]
    if stops and stops[-1].time > made[0].time:
        # That stop has a worker of its own, which may not be done, or may have been killed.
        turn = turns.await_end(runs, stops[-1], {})
        if turn is not None:
            return stops[-1].status or _status(turn), turn
    turn = turns.read(runs, turn_id)
    if any(mark.by_subagent for mark in made):
        if noted.kind == "stop":
            return "completed", turn
        if stops or _status(turn) == "interrupted":
            return None  # A late turn waits for the next turn's end.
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
    note: Note,
    runs: Sequence[Run],
    made: list[Mark],
    status: Status,
    turn: list[Event],
    scrubber: Scrubber,
) -> TurnRecord:
    def clean(text: str) -> str:  # Before any cut, which could leave half a secret unrecognised.
        return scrubber.text(text.encode(errors="replace").decode())

    counted = totals.add_up(turn).main
    answers = list(counted.responses.values())
    record = TurnRecord(
        session_id=hashed(note.conversation),
        turn_id=hashed(made[0].turn),
        harness=note.agent.HARNESS,
        model=clean(answers[-1].model)[:500] if answers else None,
        usage=totals.summed([answer.tokens for answer in answers]) if answers else None,
        status=status,
        steps=[],
    )
    if record.usage == Tokens():
        record.usage = None
    for step in list(_steps(turn, runs, {mark.call for mark in made}))[: messages.MAX_STEPS]:
        if isinstance(step, TextStep):
            record.steps.append(TextStep(head(clean(step.text), messages.MAX_STEP_BYTES)))
        else:
            record.steps.append(msgspec.structs.replace(step, name=clean(step.name)[:500]))
    prompt = next((event for event in turn if isinstance(event, events.Prompt)), None)
    if prompt and prompt.typed:
        record.user_text = head(clean(prompt.text), messages.MAX_TEXT_BYTES)
    last = next((e for e in reversed(turn) if isinstance(e, events.Said | events.ToolCall)), None)
    if status == "completed" and isinstance(last, events.Said):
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
        if isinstance(event, events.Said) and event.placed:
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
