"""`wind forget`."""

import click
from msgspec import Struct

from wind.capture.searches import callers
from wind.cli import output
from wind.cli.history import reading
from wind.model.messages import hashed
from wind.stream import choose
from wind.stream.base import Stream
from wind.stream.history import History
from wind.util.errors import NotFound, Refused, WindError


@click.command()
@click.argument("trace")
@click.option("--yes", is_flag=True, help="Do not ask.")
@output.stream_option
def forget(trace: str, yes: bool, stream: str | None) -> None:
    """Delete a trace for good.

    No later copy of its conversation is accepted, so resuming it captures nothing. The traces that
    quote it are listed, and left as they are. For a conversation that has no trace, TRACE can be an
    id from `wind turns`.
    """
    sources, target = _find(reading.history(stream), trace)
    for source in sources:
        _list_quoting(source, target.id)
    place = " and ".join(choose.describe(source.name) for source in sources) or "the spool"
    question = f'Delete {output.short(target.id)} ("{target.about[:60]}") from {place} for good?'
    no_terminal = WindError("there is no terminal to ask on", hint="add --yes")
    if not (yes or output.confirm(question, without_terminal=no_terminal)):
        raise click.Abort
    from wind.capture import forgetting

    for source in sources:
        source.forget(target.id)
    if target.conversation_hash:
        forgetting.forget_here_by_hash(target.conversation_hash)
    output.say(f"Forgot {target.kind} {target.id}.")


class _Target(Struct):
    kind: str
    id: str
    about: str
    conversation_hash: str | None  # An older server does not always tell a turn's.


def _find(history: History, typed: str) -> tuple[list[Stream], _Target]:
    """Find what to forget, and the streams that have it. A shared trace is in two."""
    try:
        copies = history.copies(typed)
    except NotFound:
        from wind.capture import undelivered

        if callers.is_person() and len(waiting := undelivered.find(typed, None)) == 1:
            [one] = waiting
            return [], _Target("trace", one.trace_id, one.manifest.title, hashed(one.conversation))
        source = history.ask(lambda one: None)[0][0]
        turns = source.searching_turns(prefix=typed, limit=2) if len(typed) >= 4 else []
        if len(turns) != 1:
            raise
        [turn] = turns
        conversation = turn.record.session_id if turn.record else turn.conversation
        about = f"its whole conversation, in {turn.title}"
        return [source], _Target("the conversation of turn", turn.id, about, conversation)
    if history.failed:
        hint = "try again later, or choose one copy with --stream"
        raise WindError("it cannot be told where else this trace is kept", hint=hint)
    found, document = copies[0][1], copies[0][1].document
    sources = [source for source, one in copies if one.document["id"] == document["id"]]
    about = found.title or found.opening
    target = _Target("trace", document["id"], about, hashed(document["conversation"]))
    return sorted(sources, key=lambda one: history.names.index(one.name)), target


def _list_quoting(source: Stream, reference: str) -> None:
    try:
        quoting = source.quoting(reference)
    except Refused:
        hint = "ask its admin to upgrade wind"
        output.problem("warning", f"{source.name} cannot list the traces that quote it", hint)
        return
    if quoting:
        output.say("These traces quote it, and keep what they quote until each is forgotten:")
        rows = [
            [output.short(x.id), output.local_time(x.ended_at), x.owner, x.opening] for x in quoting
        ]
        output.table(["TRACE", "ENDED", "BY", "FIRST PROMPT"], rows)
