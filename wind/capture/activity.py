"""What a session's agents are doing, what they have used, and what has not been sent yet."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from wind.agents import totals
from wind.agents.runs import Run
from wind.capture import recordings, spool
from wind.capture.recordings import Recording
from wind.capture.resting import Catalog, Summary
from wind.capture.status import last_message, state
from wind.capture.status.state import State
from wind.model.manifest import Checkout
from wind.model.records import Tokens
from wind.util import formats, locations, log

_URGENCY: tuple[State, ...] = ("waiting", "failed", "working", "idle")
_COUNTED = "tokens.json"
_WRITING_SECONDS = 2  # How long after a hook its turn may still be reaching the disk.


class Activity(Struct):
    state: State | None = None  # None before the first conversation.
    agent: str | None = None
    since: float | None = None
    last_message: str | None = None
    tokens: Tokens | None = None
    unsent: int = 0
    is_open: bool = False  # Whether a conversation is.


class _Counted(Struct):
    sizes: list[int]  # The number of events and the files' sizes, when counted.
    tokens: Tokens
    version: int = 1


def of(session: str, root: Path, catalog: Catalog) -> Activity:
    """Summarise the session's conversations at `root`. A live one's state wins over the rest."""
    resting = _resting_in(session, root, catalog)
    opened = recordings_of(session, root, catalog.awake)
    # Open the latest too: its agent's process may outlive its runs.
    latest = max(resting, key=lambda name: resting[name].last_event_at, default=None)
    for name in [name for name, one in resting.items() if one.tokens is None or name == latest]:
        del resting[name]
        opened.append(recordings.named(name))
    every = [(one, runs, run) for one in opened for runs in [one.runs()] for run in runs]
    if not (every or resting):
        return Activity()
    live = [_of_run(one, runs, run) for one, runs, run in every if state.is_open(runs, run)]
    if live:
        shown = min(live, key=_urgency)
    elif every:
        shown = _of_run(*max(every, key=lambda found: found[2].last_event_at))
    else:
        shown = Activity("ended")

    counts = {recording: _tokens(recording) for recording in opened}
    for recording, tokens in counts.items():
        summary = catalog.resting.get(recording.folder.name)
        if not (summary and summary.tokens):
            catalog.add_if_at_rest(recording, tokens or Tokens())
    waiting = spool.waiting()
    unsent = sum(_is_uncaptured(recording) or recording.trace_id in waiting for recording in opened)
    unsent += sum(one.trace_id in waiting for one in resting.values())
    used = [*counts.values(), *(one.tokens for one in resting.values())]
    shown.tokens, shown.unsent, shown.is_open = _sum(filter(None, used)), unsent, bool(live)
    return shown


def _resting_in(session: str, root: Path, catalog: Catalog) -> dict[str, Summary]:
    @cache
    def is_ours(ran_in: bytes | None) -> bool:
        path = Path(os.fsdecode(ran_in)) if ran_in else root
        checkout = Checkout.find(path)
        return path == root or checkout is None or checkout.root != path

    sessions = f"{session}.", f"{session}{locations.BACKGROUND}."
    return {
        name: one
        for name, one in catalog.resting.items()
        if name.startswith(sessions) and one.last_event_at and is_ours(one.root)
    }


def _of_run(recording: Recording, runs: list[Run], run: Run) -> Activity:
    now = state.of(recording, runs, run)
    message = last_message.of(recording, runs, now)
    has_failed = message.is_failure and now.state in ("idle", "ended")
    return Activity(
        "failed" if has_failed else now.state, recording.agent_name, now.since, message.text
    )


def _urgency(one: Activity) -> tuple[int, float]:
    return _URGENCY.index(one.state) if one.state in _URGENCY else len(_URGENCY), one.since or 0


def recordings_of(session: str, root: Path, among: Iterable[Recording]) -> list[Recording]:
    """Pick the session's recordings that ran at `root`, or in a checkout that is gone.

    A session can be joined in several checkouts, and a checkout can be moved.
    """
    sessions = session, session + locations.BACKGROUND
    return [
        recording
        for recording in among
        if recording.session in sessions and recording.worktree() in (root, None)
    ]


def recordings_in(root: Path, among: Iterable[Recording]) -> list[Recording]:
    return [
        recording
        for recording in among
        if log.best_effort("a recording", recording.last_root) == root
    ]


def live_runs(recording: Recording) -> list[Run]:
    return [run for run in recording.runs() if state.is_live(run)]


def _is_uncaptured(recording: Recording) -> bool:
    died = any(
        not (run.ended or run.only_started or state.is_live(run)) for run in recording.runs()
    )
    return died or recording.is_pending()


def _tokens(recording: Recording) -> Tokens | None:
    """Count tokens as a capture would now, reusing the last count until a file grows."""
    path, runs = recording.folder / _COUNTED, recording.runs()
    if recording.is_at_rest() and (captured := recording.progress().tokens):
        return captured

    def count() -> Tokens | None:
        earlier = log.best_effort("a count", lambda: formats.read_json(path, _Counted, hint=""))
        sizes = [sum(len(run.events) for run in runs)]
        sizes += [transcript.stat().st_size for transcript in recording.transcripts()]
        if earlier and earlier.sizes == sizes:
            return earlier.tokens
        as_if_ended = [msgspec.structs.replace(run, ended=True) for run in runs]
        others = recordings.SiblingRuns(recording)
        selection = (
            recording.agent.select(recording.conversation, as_if_ended, others) if runs else None
        )
        if selection is None:  # Nothing was said, or the agent has deleted its transcript.
            return earlier.tokens if earlier else None
        used = totals.add_up(recording.agent.read(selection))
        responses = [*used.main.responses.values(), *used.subagents.responses.values()]
        tokens = _sum(response.tokens for response in responses)
        if tokens and time.time() - max(run.last_event_at for run in runs) > _WRITING_SECONDS:
            with suppress(OSError):
                formats.write_json(path, _Counted(sizes, tokens))
        return tokens

    return log.best_effort("counting tokens", count)


def _sum(counts: Iterable[Tokens]) -> Tokens | None:
    total = totals.summed(list(counts))
    return None if total == Tokens() else total
