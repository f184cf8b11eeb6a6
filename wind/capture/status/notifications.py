"""Notifies once each time that an agent starts waiting, finishes a turn or fails.

A worker forks for this, and the fork holds no lock that a capture or a command waits for.
"""

import os
import time
from functools import partial

from wind.agents.runs import HookEvent, Run
from wind.capture.recordings import Recording
from wind.capture.status import last_message, notify_command, state
from wind.capture.status.state import RunState, State
from wind.model import config, events
from wind.model.records import Json
from wind.util import files, locations, log

ANSWER_SECONDS = 1  # An agent that runs with no person refuses its own requests at once.
POLL_SECONDS = 1
_NOTIFIED = "notified.txt"


def after_hook(recording: Recording, event: Json, content: Json) -> None:
    """Keep what the hook said for the board, and start the notification that may be due."""
    if event.get("asks") or event.get("status") == "failed":
        about: State = "waiting" if event.get("asks") else "failed"
        save = partial(last_message.save_from_hook, recording, about, event["time"], content)
        log.best_effort("a hook's message", save)
    if not config.load().notify.command or os.fork():
        return
    try:
        os.closerange(3, 256)  # The worker's locks.
        log.best_effort("notifying", lambda: follow(recording, event["time"], content))
    finally:
        os._exit(0)


def follow(recording: Recording, hook_time: float, content: Json) -> None:
    """Notify of what that hook leads to, unless another process has."""
    run = _run_with(recording.runs(), hook_time)
    if run is None:  # It was disconnected.
        return
    hook = next(event for event in run.events if event.time == hook_time)
    if hook.asks:
        _after_request(recording, hook)
    elif hook.kind == "stop":
        _after_stop(recording, run, hook, content)
    elif hook.kind == "end":  # An agent that exits on an error may not wait for its hook.
        for turn in _turns_with_no_stop(run, hook.time):
            _notify_if_failed(recording, turn)
    if recording.agent.live.NEEDS_POLLING:
        with files.locked(recording.folder / f"polling-{run.began_at}.lock", 0) as mine:
            if mine:
                _poll(recording, hook.time)


def _after_request(recording: Recording, request: HookEvent) -> None:
    time.sleep(ANSWER_SECONDS)
    runs = recording.runs()
    run = _run_with(runs, request.time)
    # A later request has a worker of its own.
    if run and not any(event.asks and event.time > request.time for event in run.events):
        _notify_if_waiting(recording, runs, state.of(recording, runs, run))


def _after_stop(recording: Recording, run: Run, stop: HookEvent, content: Json) -> None:
    runs = recording.runs()
    if state.has_failed(run, stop):
        last_message.await_secrets(recording)
        cause = last_message.of(recording, runs, RunState("failed", stop.time, stop.turn)).text
        if _claim(recording, f"failed {stop.turn or stop.time}"):
            notify_command.run(recording, "failed", cause)
    elif stop.status == "completed" or (stop.status is None and stop.turn):
        turn = recording.agent.live.await_end(runs, stop, content)
        if turn is not None and events.Notice("interrupted") not in turn[-2:]:
            _notify_of_end(recording, stop.turn or str(stop.time), last_message.in_turn(turn))


def _poll(recording: Recording, since: float) -> None:
    """Look out for the failures and questions that fire no hook, for as long as the run lasts."""
    checked: set[str] = set()
    seen = None
    while run := _run_with(runs := recording.runs(), since):
        is_live = state.is_live(run)
        sizes = [recording.size(), *(path.stat().st_size for path in recording.transcripts())]
        if sizes != seen or not is_live:
            seen = sizes
            log.best_effort("notifying", partial(_look, recording, runs, run, since, checked))
        if not is_live:
            return
        time.sleep(POLL_SECONDS)


def _look(recording: Recording, runs: list[Run], run: Run, since: float, checked: set[str]) -> None:
    now = state.of(recording, runs, run)
    turns = _turns_with_no_stop(run, since)  # The next turn can begin between two looks.
    is_over = now.state not in ("working", "waiting")
    for turn in dict.fromkeys([*turns, now.turn]):
        if turn and turn not in checked and (is_over or turn != now.turn):
            _notify_if_failed(recording, turn)
    checked.update(turns[:-1])
    if not any(event.asks and event.time == now.since for event in run.events):
        _notify_if_waiting(recording, runs, now)


def _turns_with_no_stop(run: Run, since: float) -> list[str]:
    """List the turns that no hook has closed, from the one that was the latest at `since`."""
    prompts = [event for event in run.events if event.kind == "prompt"]
    first = max((event.time for event in prompts if event.time <= since), default=0)
    stopped = {event.turn for event in run.events if event.kind == "stop"}
    turns = dict.fromkeys(event.turn for event in prompts if event.time >= first)
    return [turn for turn in turns if turn and turn not in stopped]


def _notify_if_waiting(recording: Recording, runs: list[Run], now: RunState) -> None:
    if now.state == "waiting" and _claim(recording, f"waiting {now.since}"):
        last_message.await_secrets(recording)
        notify_command.run(recording, "waiting", last_message.of(recording, runs, now).text)


def _notify_if_failed(recording: Recording, turn: str) -> None:
    last = last_message.in_turn(recording.agent.live.read(recording.runs(), turn))
    if last.is_failure:
        _notify_of_end(recording, turn, last)


def _notify_of_end(recording: Recording, turn: str, last: last_message.Message) -> None:
    # A turn that is sent back to work ends again, with other words.
    change = f"idle {turn} {last_message.checksum(last.text)}"
    if _claim(recording, f"failed {turn}" if last.is_failure else change):
        last_message.await_secrets(recording)
        scrub = partial(last_message.scrubbed, recording, last.text)
        text = log.best_effort("scrubbing a message", scrub)
        notify_command.run(recording, "failed" if last.is_failure else "idle", text)


def _claim(recording: Recording, change: str) -> bool:
    """Tell whether this process is the first to see that change. Several hooks can report one."""
    path, line = recording.folder / _NOTIFIED, f"\n{change}\n".encode(errors="replace")
    with recording.locked("notified"):
        is_new = line not in (locations.read(str(path)) or b"")
        if is_new:
            files.append(path, line)
    return is_new


def _run_with(runs: list[Run], hook_time: float) -> Run | None:
    return next((run for run in runs for event in run.events if event.time == hook_time), None)
