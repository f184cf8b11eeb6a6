"""`wind turns`, and the hidden `wind turn-end`."""

from pathlib import Path

import click

from wind.cli import output
from wind.cli.history import reading
from wind.model.messages import SearchingTurn, ToolStep
from wind.search import quoting
from wind.stream.base import PAGE
from wind.util.errors import NotFound

CONCLUSION_LENGTH = 240


@click.command()
@click.argument("turn", metavar="[ID]", required=False)
@click.option("--limit", type=click.IntRange(1, PAGE), default=20, metavar="N", help="At most N.")
@output.stream_option
@output.json_option
def turns(turn: str | None, limit: int, stream: str | None, as_json: bool) -> None:
    """List agents' searches, and what each led to.

    Only a server has these, and only from people who have turned the turn record on. With ID, one
    turn is shown whole.
    """
    found = reading.one_stream(stream).searching_turns(prefix=turn or "", limit=limit)
    if turn and not found:
        raise NotFound(f"there is no turn {turn} that you can see", hint="run: wind turns")
    if as_json:
        output.emit_json(found)
    elif found:
        with reading.quotation():
            for one in found:
                _print(one, whole=turn is not None)
    else:
        output.say("No turn records yet. They are off by default; docs/turns.md turns them on.")


@click.command("turn-end", hidden=True)
@click.argument("record", type=click.Path(path_type=Path))
def turn_end(record: Path) -> None:
    """Send one turn record, once, and delete it."""
    from wind.capture.searches import turn_records
    from wind.util import log

    log.best_effort("sending a turn record", lambda: turn_records.send(record.absolute()))


def _print(turn: SearchingTurn, *, whole: bool) -> None:
    about = [turn.id[:8], turn.who, quoting.local_time(turn.time), turn.title]
    headline = " · ".join([*about, turn.status or "no record"])
    click.echo("\n" + output.styled(quoting.one_line(headline), bold=True))

    def line(label: str, text: str | None) -> None:
        if text:
            body = quoting.printable(text).strip().replace("\n", f"\n{'':14}")
            short = quoting.one_line(text)
            short = short if len(short) <= CONCLUSION_LENGTH else short[:CONCLUSION_LENGTH] + "…"
            click.echo(f"  {output.styled(f'{label:<11}', dim=True)} {body if whole else short}")

    line("asked", turn.record.user_text if turn.record else None)
    for search in turn.searches:
        query = "(not retained)" if search.query is None else search.query
        line("searched", f"{query} ({output.plural(search.hits, 'hit')})")
    if whole and turn.record:
        line("tools", ", ".join(s.name for s in turn.record.steps if isinstance(s, ToolStep)))
    line("concluded", turn.conclusion)
