"""`wind usage`."""

import csv
import sys
from collections.abc import Sequence
from typing import get_args

import click
import msgspec

from wind.cli import output
from wind.cli.history import traces
from wind.model.messages import Dimension, Filters
from wind.model.records import Json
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

    A response counts once, on the day that it was made in your time zone. There are no prices.
    """
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    dates = filters.moment(since), filters.moment(until, end_of_day=True)
    chosen = Filters(repo, person, since=dates[0], until=dates[1])
    source = traces.reading(stream)
    index = source.index_status()  # First, since the reading may finish meanwhile.
    total, rows = history.measure(source.usage, by or ["model"], chosen)
    if unread := index.waiting + sum(index.unknown_agents.values()):
        problem = f"these totals may change: {output.plural(unread, 'trace')} still to be read"
        output.problem("warning", problem, "`wind doctor` says more")
    if as_json:
        apart = {key: value for key, value in as_fields(total).items() if key not in COUNTS}
        output.emit_json({"total": total.tokens, **apart, "rows": [as_fields(row) for row in rows]})
    elif as_csv:
        _write_csv(rows, by or ["model"])
    elif rows:
        table(rows, total)
    elif chosen != Filters():
        output.say("No usage fits those filters.")
    else:
        output.say("No usage to show. `wind import` takes in earlier conversations.")


def as_fields(one: Sum) -> Json:
    counts = {"responses": one.responses, "responses_without_tokens": one.unknown}
    return {**one.keys, **msgspec.to_builtins(one.tokens), "subagents": one.subagents, **counts}


def count(number: int | None) -> str:
    return "?" if number is None else f"{number:,}"


def table(rows: Sequence[Sum], total: Sum) -> None:
    names = list(rows[0].keys)
    numbers = ["INPUT", "OUTPUT", "CACHE WRITE", "CACHE READ"]
    body = []
    for row in [*rows, total] if rows[1:] else rows:
        labels = [_label(name, row.keys[name]) for name in row.keys] or ["total"]
        for label, tokens in [(labels, row.tokens), (["- of which subagents"], row.subagents)]:
            counts = [getattr(tokens, name) for name in COUNTS]
            if tokens is row.tokens or any(counts):
                body.append([*label, *[""] * (len(names) - len(label)), *map(count, counts)])
    headings = [name.upper().replace("API_KEY_PRESENT", "API KEY") for name in names]
    output.table([*headings, *numbers], body, right=numbers)
    if total.unknown:
        output.say(f"Not counted: {output.plural(total.unknown, 'response')} gave no tokens.")


def _label(name: str, value: str | bool | None) -> str:
    if isinstance(value, str):
        is_hash = name == "repository" and len(value) >= 40 and value.isalnum()
        return value[:8] if name == "session" or is_hash else value[:48]
    return {True: "yes", False: "no", None: "unknown"}[value]


def _write_csv(rows: Sequence[Sum], by: Sequence[str]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    apart = [f"subagent_{name}" for name in COUNTS]
    names = list(rows[0].keys) if rows else by
    writer.writerow([*names, *COUNTS, *apart, "responses", "responses_without_tokens"])
    for row in rows:
        counts = [*msgspec.structs.astuple(row.tokens), *msgspec.structs.astuple(row.subagents)]
        writer.writerow([*map(_cell, row.keys.values()), *counts, row.responses, row.unknown])


def _cell(value: str | bool | None) -> str | None:
    if not isinstance(value, str):
        return None if value is None else str(value).lower()
    # Some spreadsheets split at semicolons, and would find a formula after one.
    pieces = quoting.one_line(value).split(";")
    return ";".join(f"'{x}" if x.lstrip().startswith(("=", "+", "-", "@")) else x for x in pieces)
