"""`wind show` and `wind preview`."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import click
import msgspec

from wind.capture.searches import callers
from wind.cli import output
from wind.cli.history import reading, render, showing
from wind.cli.history.showing import Shown
from wind.model.manifest import Checkout
from wind.model.records import Trace
from wind.reports import figures, usage
from wind.stream import choose
from wind.util.errors import NotFound, Unavailable, WindError

if TYPE_CHECKING:
    from wind.model.bundle import Bundle

PLACES_SHOWN = 40
FOLLOW_SECONDS = 1
_MARKER = re.compile(rb"\[REDACTED:([a-z0-9-]+)\]")

full_option = click.option("--full", is_flag=True, help="Add reasoning, and fold no tool's output.")


@click.command()
@click.argument("trace", required=False)
@click.option("--turn", type=click.IntRange(1), metavar="N", help="Only this turn.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing turns until it ends.")
@full_option
@output.stream_option
@output.json_option
def show(
    trace: str | None, turn: int | None, follow: bool, full: bool, stream: str | None, as_json: bool
) -> None:
    """Read a trace as a conversation, with its provenance on top.

    TRACE is its id, the start of its id, or the agent's id for the conversation. Without it, the
    newest trace of this worktree's session is shown, or else the stream's newest. Your own trace
    can be read while it waits in the spool.
    """
    if follow and (turn or as_json):
        raise click.UsageError(f"--follow does not go with {'--turn' if turn else '--json'}.")
    shown = _first_turn(stream) if follow and not trace else showing.find(trace, stream)
    found, source, later = shown.listed, shown.stream, shown.listed.continued_by
    stored = msgspec.convert(found.document, Trace)
    if found.unknown_agent and source:
        agent, place = stored.metadata.provenance.harness.name, choose.describe(source.name)
        problem = f"this trace is not indexed: {place} does not know the agent {agent}"
        output.problem(
            "warning",
            output.one_line(problem),
            "search, usage and why lack it until wind is upgraded",
        )
    used = usage.of_traces(source.usage if source else lambda query: [], [stored.id])
    cost = figures.cost_in_words(used)
    if as_json:
        output.emit_json(
            found.document
            | figures.cost_fields(used)
            | ({"continued_by": later} if later else {})
            | ({"unknown_agent": True} if found.unknown_agent else {})
        )
        return
    if not found.retained:
        render.provenance(stored, found.session, cost=cost, continued_by=later)
        output.say("Its project retains no content, so there is no transcript.")
        return
    shape = stored.metadata.provenance.session
    if turn and shape and shape.turns is not None and turn > shape.turns:
        has = output.plural(shape.turns, "turn")
        raise NotFound(f"there is no turn {turn}: it has {has}", hint="leave --turn out")
    with reading.quotation():
        with shown.open() as bundle:
            render.provenance(stored, found.session, found.title, cost, shown.place, later)
            printed = render.conversation(bundle, turn=turn, full=full)
        if follow:
            _follow(shown, stream, full, printed)


def _first_turn(stream: str | None) -> Shown:
    """Find the newest trace. In a connected worktree that has none yet, wait for one."""
    checkout, has_waited = Checkout.here(), False
    while True:
        try:
            return showing.find(None, stream)
        except NotFound:
            if not (checkout and checkout.is_connected):
                raise
        if not has_waited:
            output.say("Waiting for the first turn to finish…", dim=True)
        has_waited = True
        time.sleep(FOLLOW_SECONDS)


def _follow(shown: Shown, stream: str | None, full: bool, printed: Counter[object]) -> None:
    while True:
        goes_on = shown.may_go_on()
        time.sleep(FOLLOW_SECONDS * goes_on)
        with suppress(Unavailable):  # A server may be restarting.
            latest = showing.find(shown.listed.document["id"], stream)
            if latest.listed.document["revision"] != shown.listed.document["revision"]:
                with latest.open() as bundle:
                    printed |= render.conversation(bundle, turn=None, full=full, shown=printed)
            shown = latest
        if not (goes_on or shown.listed.document.get("running")):
            return


@click.command()
@click.argument("conversation", required=False)
@full_option
@output.json_option
def preview(conversation: str | None, full: bool, as_json: bool) -> None:
    """Show what a running conversation's trace would hold.

    It also lists where secrets would be removed. Nothing is stored or sent. With several
    conversations in this worktree, CONVERSATION is the start of the agent's id for one.
    """
    from wind.capture import preview as work

    manifest = Checkout.require().manifest()
    if manifest is None:
        raise WindError(
            "this checkout is not connected", hint="nothing here is captured; see `wind connect`"
        )
    own = callers.in_shell().session
    if own and own.id != manifest.id:
        raise WindError("an agent can preview only its own session", hint="use your own terminal")
    with work.packed(work.latest(manifest.id, conversation)) as bundle:
        places = list(_removals(bundle))
        if as_json:
            output.emit_json({"trace": bundle.document, "files": bundle.sizes, "removed": places})
            return
        render.provenance(bundle.trace, None)
        render.conversation(bundle, turn=None, full=full)
        render.heading(f"Would go to {choose.describe(manifest.stream)}")
        output.table(
            ["BYTES", "FILE"], [[f"{n:,}", f] for f, n in bundle.sizes.items()], right=["BYTES"]
        )
        render.heading(output.secrets_removed(bundle.trace.metadata.provenance.redactions or {}))
        if places:
            rows = [[place["kind"], place["context"]] for place in places]
            output.table(["KIND", "WHERE"], rows if full else rows[:PLACES_SHOWN])
        if places[PLACES_SHOWN:] and not full:
            output.say(f"… and {len(places) - PLACES_SHOWN} more places; --full lists them.")


def _removals(bundle: "Bundle") -> Iterator[dict[str, str]]:
    """Yield each redaction marker with the text before it, once, since transcripts repeat a lot."""
    seen = set()
    for name in bundle.names():
        for number, line in enumerate(bundle.lines(name), 1):
            for marker in _MARKER.finditer(line):
                before = line[max(marker.start() - 40, 0) : marker.start()].decode(errors="ignore")
                context = re.split(r'\\n|":"', before)[-1] + marker[0].decode()
                if context not in seen:
                    seen.add(context)
                    yield {"kind": marker[1].decode(), "at": f"{name}:{number}", "context": context}
