"""`wind flush`, the hidden background commands, and the warnings about traces that are held up."""

import os
import signal
import sys
from collections.abc import Sequence

import click

from wind.capture import problems
from wind.capture.problems import Problem
from wind.cli import output

NAMED_AT_MOST = 5


@click.command()
@click.option("--to-local", metavar="TRACE", help="Move a waiting trace to your local store.")
@click.option(
    "--anyway", metavar="TRACE", help="Capture a trace that is held for want of a secret's value."
)
def flush(to_local: str | None, anyway: str | None) -> None:
    """Capture what has finished, and deliver what is waiting.

    Exits 0 only if nothing is left.
    """
    from wind.capture import flush as work
    from wind.worktrees import connection

    if anyway is not None:
        work.waive_missing_values(anyway)
    outcome = work.flush() if to_local is None else work.move_to_local(to_local)
    if outcome.delivered:
        output.say(f"Delivered {output.plural(outcome.delivered, 'trace')}.")
    _report_dropped()
    _name(outcome.left, "error", len(outcome.left))
    broken = connection.broken_manifests() if to_local is None else []
    for error in broken:
        output.problem("error", f"{error}; nothing is captured in its worktree", error.hint)
    if outcome.left or broken:
        sys.exit(1)
    if to_local is None:
        output.say("Nothing is waiting.")


@click.command(hidden=True)
@click.argument("recording", required=False)
@click.option("--turn", is_flag=True)
def worker(recording: str | None, turn: bool) -> None:
    """What a hook starts in the background."""
    from wind.capture.hooks.recorder import WORKER_SECONDS
    from wind.capture.hooks.worker import take_turn, work
    from wind.util import log

    signal.alarm(WORKER_SECONDS)
    log.best_effort(
        "a worker's round", lambda: take_turn(recording) if recording and turn else work(recording)
    )


@click.command(hidden=True)
def reread() -> None:
    """What a command starts in the background when the local store has outdated traces."""
    from wind.store import database, rereading
    from wind.util import paths

    os.nice(15)
    rereading.run(database.Store(paths.store()))


def warn_of_held_up(*, even_if_sending: bool = False) -> bool:
    _report_dropped()
    held_up = problems.held_up() if even_if_sending else problems.stalled()
    _name(held_up, "warning", NAMED_AT_MOST)
    return bool(held_up)


def _name(held_up: Sequence[Problem], label: str, at_most: int) -> None:
    by_cause: dict[tuple[str, str, str], list[str]] = {}
    for one in held_up:
        by_cause.setdefault((one.stage, one.problem, one.hint), []).append(one.trace_id)
    for (stage, cause, hint), ids in list(by_cause.items())[:at_most]:
        named = ", ".join(ids[:at_most]) + (", …" if ids[at_most:] else "")
        state = "kept in the spool" if stage == "delivery" else "not captured yet"
        kinds = {one.partition("-")[0] if "-" in one else "trace" for one in ids}
        noun = next(kind for kind in ("trace", "note", "outcome", "withdrawal") if kind in kinds)
        output.problem(label, f"{output.plural(len(ids), noun)} {state} ({named}): {cause}", hint)


def _report_dropped() -> None:
    for dropped in problems.take_dropped():
        if dropped.hint:
            output.problem("warning", dropped.problem, dropped.hint)
        else:
            output.say(f"Dropped trace {dropped.trace_id}: {dropped.problem}.")
