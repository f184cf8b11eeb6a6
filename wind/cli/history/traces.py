"""`wind traces` and `wind export`."""

import json
from pathlib import Path

import click
import msgspec

from wind.cli import output
from wind.cli.history import reading
from wind.model.api import Listed
from wind.model.records import Json, Trace
from wind.stream import choose
from wind.stream.base import PAGE, Stream
from wind.util import files
from wind.util.errors import WindError

TABLE_ROWS = 30


@click.command()
@click.option("--session", metavar="ID", help="Only this session's.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"At most N. The table shows {TABLE_ROWS}, and --json all.",
)
@output.stream_option
@output.json_option
def traces(session: str | None, limit: int | None, stream: str | None, as_json: bool) -> None:
    """List traces, newest first."""
    source = reading.one_stream(stream)
    wanted = limit or (None if as_json else TABLE_ROWS)
    found: list[Listed] = []
    while wanted is None or len(found) < wanted:
        size = PAGE if wanted is None else min(PAGE, wanted - len(found))
        page = source.traces(session=session, limit=size, offset=len(found))
        found += page
        if len(page) < size:
            break
    found = list({one.document["id"]: one for one in found}.values())  # Pages shift as traces come.
    if as_json:
        output.emit_json([one.document for one in found])
    elif found:
        _table(found)
        if limit is None and len(found) == TABLE_ROWS:
            output.say("These are the newest; --limit N shows more.", dim=True)
    else:
        output.say(f"No traces in {choose.describe(source.name)} yet. Start with: wind up NAME")
    reading.mention_other(source, stream)


@click.command()
@click.argument("trace")
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["raw", "markdown", "atif"]),
    default="raw",
    help="What to write; raw by default.",
)
@output.stream_option
def export(trace: str, directory: Path, form: str, stream: str | None) -> None:
    """Write a trace into DIR.

    raw is its document and the agent's own files, uncompressed. markdown is brief.md, for a person
    or another tool to read. atif is trajectory.json, in ATIF 1.7.
    """
    if form == "raw":
        holder, listed = _find(trace, stream)
        _export_files(holder, listed.document, directory)
        return
    from wind.handoff import atif, brief, history, source

    found = source.in_spool(trace)
    if found is None or (stream is not None and choose.named(stream) != found.stream):
        found = source.Source.of(*_find(trace, stream))
    names = [atif.FILE] if form == "atif" else [brief.BRIEF, brief.WHOLE]
    for path in (directory / name for name in names):
        if path.exists() and not _starts_with_id(path, found.trace.id):
            raise WindError(f"{path} exists already", hint="choose an empty folder")
    if form == "atif":
        names = atif.write(found, directory)
    else:
        names = brief.write(history.read(source.lineage(found)), directory)
    output.say(f"Wrote {' and '.join(names)} to {directory}")


def _find(trace: str, stream: str | None) -> tuple[Stream, Listed]:
    streams = reading.history(stream)
    holder, listed = streams.find(trace)
    if streams.is_combined:
        output.say(f"This is from {choose.describe(holder.name)}.", dim=True)
    return holder, listed


def _export_files(source: Stream, document: Json, directory: Path) -> None:
    """Write the files, and the stream's `document`, whose totals are not the sender's."""
    from wind.model.bundle import Bundle

    with source.open_bundle(document["id"]) as packed:
        bundle = Bundle(packed)
        if document["revision"] != bundle.trace.revision:
            document = bundle.document
        taken = [name for name in ["trace.json", *bundle.names()] if (directory / name).exists()]
        if taken and not _holds_export_of(directory, bundle.trace.id):
            raise WindError(f"{directory / taken[0]} exists already", hint="choose an empty folder")
        bundle.verify()
        files.write(directory / "trace.json", json.dumps(document, indent=2).encode() + b"\n")
        for name in bundle.names():
            with files.replacing(directory / name) as out:
                out.writelines(bundle.chunks(name))
    output.say(f"Wrote trace.json and {output.plural(len(bundle.names()), 'file')} to {directory}")


def _table(found: list[Listed]) -> None:
    with_owner = len({one.owner for one in found}) > 1
    rows = []
    for one in found:
        trace = msgspec.convert(one.document, Trace)
        shape = trace.metadata.provenance.session
        rows.append(
            [
                output.short(trace.id),
                "running" if trace.running else output.local_time(trace.metadata.ended_at),
                *([one.owner] if with_owner else []),
                trace.metadata.branch
                or ("" if one.session.title == one.title else one.session.title),
                str(shape.turns) if shape and shape.turns is not None else "?",
                one.title or one.opening,  # An older server gives no title.
            ]
        )
    columns = ["TRACE", "ENDED", *(["BY"] if with_owner else []), "BRANCH", "TURNS", "TITLE"]
    room = output.terminal_columns() or output.line_width()
    output.table(columns, rows, right=["TURNS"], shrinking=columns[2:-2], room=room)


def _starts_with_id(path: Path, trace_id: str) -> bool:
    with path.open("rb") as earlier:
        return trace_id.encode() in earlier.read(300)


def _holds_export_of(directory: Path, trace_id: str) -> bool:
    try:
        return (
            msgspec.json.decode((directory / "trace.json").read_bytes(), type=Trace).id == trace_id
        )
    except (OSError, ValueError):
        return False
