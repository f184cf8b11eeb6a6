"""Prints all terminal output, so that no text can pass for a command to the terminal."""

import io
import json
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from typing import Any

import click
import msgspec

from wind.search.quoting import local_time, one_line, printable

__all__ = ["local_time", "one_line", "printable"]

NARROWEST_COLUMN = 12


def _sign_in(context: click.Context, option: click.Parameter, typed: str | None) -> str | None:
    if typed and os.environ.get("WIND_TOKEN") and not context.resilient_parsing:
        from wind.stream import choose

        choose.sign_in_from_variable(typed)
    return typed


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
stream_option = click.option(
    "--stream",
    metavar="local|URL",
    callback=_sign_in,
    help="The local store, or a server that you are signed in to or have a WIND_TOKEN for.",
)
since_option = click.option(
    "--since", metavar="WHEN", help="From a date (2026-03-14) or an age (12h, 3d, 2w)."
)
until_option = click.option(
    "--until", metavar="WHEN", help="Up to and including a date, or up to an age."
)


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def styled(text: str, **style: Any) -> str:
    """Make text printable and colour it. click drops the colour where the output is no terminal."""
    safe = printable(text)
    return click.style(safe, **style) if style and not os.environ.get("NO_COLOR") else safe


def result(text: str) -> None:
    click.echo(printable(text))


def say(text: str, **style: Any) -> None:
    click.echo(styled(text, **style), err=True)


def problem(label: str, text: str, hint: str | None = None, *, wraps: bool = False) -> None:
    """Print a warning or an error. One whose hint is a command to paste must not be wrapped."""
    lines: list[tuple[str, str, dict[str, Any]]] = [
        (f"{label}:", text, {"fg": "red" if label == "error" else "yellow", "bold": True}),
        ("hint:".rjust(len(label) + 1), hint or "", {"dim": True}),
    ]
    for name, said, style in lines if hint else lines[:1]:
        line = f"{name} {printable(said)}"
        line = wrapped(line, " " * (len(name) + 1)) if wraps else line
        click.echo(styled(name, **style) + line[len(name) :], err=True)


def emit_json(value: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(value, enc_hook=str), indent=2))  # ASCII only.


def table(
    columns: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    right: Sequence[str] = (),
    shrinking: Sequence[str] = (),
    room: int | None = None,
    err: bool = False,
) -> None:
    """Print rows in aligned columns. To fit, the widest of the last and `shrinking` is cut."""
    cells = [list(columns), *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(display_width(row[index]) for row in cells) for index in range(len(columns))]
    room = (room or terminal_columns() or 160) - 2 * len(widths[:-1])
    yielding = [columns.index(name) for name in (columns[-1], *shrinking) if name not in right]
    for _ in range(sum(widths) - room if yielding else 0):
        widest = max(yielding, key=widths.__getitem__)
        widths[widest] -= widths[widest] > NARROWEST_COLUMN
    for number, row in enumerate(cells):
        padded = []
        for name, whole, size in zip(columns, row, widths, strict=True):
            cell = shortened(whole, size)
            gap = " " * (size - display_width(cell))
            padded.append(gap + cell if name in right else cell + gap)
        line = "  ".join(padded).rstrip()
        click.echo(line if number else styled(line, bold=True), err=err)


def line_width() -> int:
    """Return the columns to fill: the terminal's, up to a length that reads well, else 80."""
    return min(max(terminal_columns() or 80, 40), 100)


def terminal_columns() -> int:
    """Ask as shutil does, which a search has no time to import. It is 0 without a terminal."""
    with suppress(KeyError, ValueError):
        return int(os.environ["COLUMNS"])
    return os.get_terminal_size(1).columns if os.isatty(1) else 0


def wrapped(line: str, indent: str | None = None) -> str:
    """Fold a printable line to fit. Later lines get `indent`, or else hang under the first."""
    line, room = line.expandtabs(4), line_width()
    if display_width(line) <= room:
        return line
    lead = re.findall("^ {0,16}(?:> )?", line)[0]
    indent = (lead if lead.endswith("> ") else f"{lead}  ") if indent is None else indent
    lines = [""]
    for gap, word in re.findall(r"( *)([^ ]+)", line):
        fits_alone = display_width(indent + word) <= room
        if lines[-1] and fits_alone and display_width(lines[-1] + gap + word) > room:
            lines.append(indent + word)
            continue
        lines[-1] += gap + word
        while (head := _cut(lines[-1][: room * 8], room)) != lines[-1]:
            lines[-1:] = head.rstrip(), indent + lines[-1][len(head) :].lstrip()
    return "\n".join(lines)


def display_width(text: str) -> int:
    """Count the terminal's columns: two for a wide character, none for a combining one."""
    return len(text) if text.isascii() else sum(map(_columns, text))


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def shortened(text: str, width: int) -> str:
    return text if display_width(text) <= width else _cut(text, width - 1) + "…"


def _cut(text: str, width: int) -> str:
    return text[: sum(end <= width for end in accumulate(map(_columns, text)))]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def counted(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{name} {count:,}" for name, count in ranked)


def secrets_removed(redactions: Mapping[str, int]) -> str:
    if not redactions:
        return "no secrets found"
    return f"{plural(sum(redactions.values()), 'secret')} removed ({counted(redactions)})"


def duration(milliseconds: int) -> str:
    minutes, seconds = divmod(milliseconds // 1000, 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def short(trace_id: str) -> str:
    return trace_id[:10]


def confirm(question: str, *, without_terminal: Exception) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise without_terminal
    return click.confirm(printable(question), err=True)


@contextmanager
def progress(total: int, label: str) -> Iterator[Callable[[int], None]]:
    """Show a progress bar if there is a terminal, and yield the function that advances it."""
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=total, label=label, file=sys.stderr, hidden=hidden) as bar:
        yield bar.update
