"""`wind forget`."""

import click

from wind.cli import output
from wind.cli.traces import reading
from wind.errors import NotFound, WindError
from wind.stream import choose


@click.command()
@click.argument("trace")
@click.option("--yes", is_flag=True, help="Do not ask.")
@output.stream_option
def forget(trace: str, yes: bool, stream: str | None) -> None:
    """Delete a trace for good.

    No later copy of its conversation is accepted, so resuming it captures nothing. For a
    conversation that has no trace, TRACE can be an id from `wind turns`.
    """
    source = reading(stream)
    conversation = None
    try:
        found = source.trace(trace)
        chosen, about = found.document["id"], found.opening
        conversation = found.document["conversation"]
    except NotFound:
        turns = source.searching_turns(prefix=trace, limit=2) if len(trace) >= 4 else []
        if len(turns) != 1:
            raise
        chosen, about = turns[0].id, f"its whole conversation, in {turns[0].title}"
    place = choose.describe(source.name)
    question = f'Delete {output.short(chosen)} ("{about[:60]}") from {place} for good?'
    no_terminal = WindError("there is no terminal to ask on", hint="add --yes")
    if not (yes or output.confirm(question, without_terminal=no_terminal)):
        raise click.Abort
    from wind.capture import forgetting

    source.forget(chosen)
    if conversation:
        forgetting.forget_here(conversation)
    output.say(f"Forgot {'trace' if conversation else 'the conversation of turn'} {chosen}.")
