"""`wind usage`."""

from collections.abc import Sequence
from typing import get_args

import click

from wind.cli import output
from wind.cli.history import reading
from wind.model.messages import Dimension, Filters
from wind.reports import figures
from wind.reports import usage as history
from wind.reports.usage import COUNTS, Sum
from wind.search import filters, quoting


@click.command()
@click.option(
    "--by",
    type=click.Choice(get_args(Dimension)),
    multiple=True,
    help="What the rows are; model by default. May be repeated.",
)
@click.option("--repo", "--repository", metavar="PART", help="Only repositories with this name.")
@click.option("--person", metavar="PART", help="Only by someone with this name or email.")
@output.since_option
@output.until_option
@output.stream_option
@output.json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet.")
def usage(
    by: tuple[Dimension, ...],
    repo: str | None,
    person: str | None,
    since: str | None,
    until: str | None,
    stream: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Add up tokens, with subagents included and shown apart.

    A response counts once, on the day that it was made in your time zone. Where rates are set,
    with `wind admin rates`, it gives their cost too.
    """
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    dates = filters.moment(since), filters.moment(until, end_of_day=True)
    chosen = Filters(repo, person, since=dates[0], until=dates[1])
    source = reading.one_stream(stream)
    index = source.index_status()  # First, since the reading may finish meanwhile.
    total, rows = history.measure(source.usage, by or ["model"], chosen)
    if unread := index.waiting + sum(index.unknown_agents.values()):
        problem = f"these totals may change: {output.plural(unread, 'trace')} still to be read"
        output.problem("warning", problem, "`wind doctor` says more")
    if as_json:
        apart = {key: value for key, value in figures.fields(total).items() if key not in COUNTS}
        output.emit_json({"total": total.tokens, **apart, "rows": [*map(figures.fields, rows)]})
    elif as_csv:
        click.echo(figures.as_csv(rows, by or ["model"]), nl=False)
    elif rows:
        table(rows, total)
    elif chosen != Filters():
        output.say("No usage fits those filters.")
    else:
        output.say("No usage to show. `wind import` takes in earlier conversations.")
    reading.mention_other(source, stream)


def count(number: int | None) -> str:
    return "?" if number is None else f"{number:,}"


def table(rows: Sequence[Sum], total: Sum) -> None:
    names = list(rows[0].keys)
    numbers = ["INPUT", "OUTPUT", "CACHE WRITE", "CACHE READ"]
    prices = [heading.upper() for heading in figures.cost_headings(total)]
    body = []
    for row in [*rows, total] if rows[1:] else rows:
        labels = [_label(name, row.keys[name]) for name in row.keys] or ["total"]
        for label, tokens in [(labels, row.tokens), (["- of which subagents"], row.subagents)]:
            counts = [getattr(tokens, name) for name in COUNTS]
            costs = figures.rounded(row) if label is labels else ["", ""]
            if label is labels or any(counts):
                gap = [""] * (len(names) - len(label))
                body.append([*label, *gap, *map(count, counts), *costs[: len(prices)]])
    headings = [name.upper().replace("API_KEY_PRESENT", "API KEY") for name in names]
    output.table([*headings, *numbers, *prices], body, right=[*numbers, *prices])
    if total.unknown:
        output.say(f"Not counted: {output.plural(total.unknown, 'response')} gave no tokens.")
    if unpriced := figures.unpriced(total):
        output.say(f"Not priced: there is {quoting.one_line(unpriced)}.")


def _label(name: str, value: str | bool | None) -> str:
    if isinstance(value, str):
        is_hash = name == "repository" and len(value) >= 40 and value.isalnum()
        return value[:8] if name == "session" or is_hash else value[:48]
    return {True: "yes", False: "no", None: "unknown"}[value]
