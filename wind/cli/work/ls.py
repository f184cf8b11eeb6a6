"""`wind ls`."""

import json
import sys
import time
from collections.abc import Callable

import click
import msgspec

from wind.cli import output
from wind.cli.work import board as layout
from wind.model.manifest import Checkout
from wind.model.records import LOCAL
from wind.util.errors import WindError
from wind.worktrees import board, known
from wind.worktrees.board import Row
from wind.worktrees.repository import Repository

WATCH_SECONDS = 2
_ENTER_SCREEN, _LEAVE_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
_CLEAR_SCREEN = "\x1b[H\x1b[J"
_NONE_YET = "No worktrees yet. Start one with: wind up NAME"


@click.command()
@click.option("-a", "--all", "everywhere", is_flag=True, help="List those of every repository.")
@click.option("-w", "--watch", is_flag=True, help="Redraw until Ctrl-C; ring when one needs you.")
@output.json_option
def ls(everywhere: bool, watch: bool, as_json: bool) -> None:
    """Show each worktree, and what its agent is doing.

    Those that need you come first, and FOR is how long each has been in its state. Under each is
    the start of its last message, question or error, with secrets removed.

    COMMITS are those ahead of and behind the branch it is meant for, as last fetched, and CHANGED
    counts uncommitted files. Files that two worktrees have both changed are named below.
    """
    read_all = every_repository if everywhere else _this_repository()

    def read() -> list[Row]:
        return _for_caller(read_all())

    if watch:
        _watch(read, everywhere, as_json)
    elif as_json:
        output.emit_json(read())
    elif rows := read():
        click.echo("\n".join(layout.lines(rows, by_repository=everywhere)))
        if any(row.unsent for row in rows):
            _warn_of_broken_settings()
    else:
        output.say(_NONE_YET)


def _warn_of_broken_settings() -> None:
    from wind.model import config

    try:
        config.load()
    except WindError as error:
        output.problem("warning", f"captures and notifications have stopped: {error}", error.hint)


def _for_caller(rows: list[Row]) -> list[Row]:
    """Keep the messages from an agent whose transcript goes to a server: some may be private."""
    if any(row.last_message for row in rows):
        from wind.capture.searches import callers

        try:
            own = callers.in_shell().session
        except WindError:  # Its conversation was disconnected, so it goes nowhere.
            return rows
        if own and own.stream != LOCAL:
            return [msgspec.structs.replace(row, last_message=None) for row in rows]
    return rows


def _this_repository() -> Callable[[], list[Row]]:
    repository = Repository.here(hint="cd into one, or list them all: wind ls --all")

    def read() -> list[Row]:
        repository.reread()
        return board.rows(repository)

    return read


def every_repository() -> list[Row]:
    rows, here = [], Checkout.here()
    for common_dir in known.common_dirs():
        try:
            rows += board.rows(Repository(common_dir, here))
        except WindError as error:
            output.problem("warning", f"{common_dir} is left out: {error}", error.hint)
    return board.by_urgency(rows)


def _watch(read: Callable[[], list[Row]], everywhere: bool, as_json: bool) -> None:
    """Redraw the board until Ctrl-C. A pipe gets it, or a line of JSON, whenever it has changed."""
    on_screen = sys.stdout.isatty() and not as_json
    shown: list[Row] | None = None
    try:
        click.echo(_ENTER_SCREEN if on_screen else "", nl=False)
        while True:
            rows = read()
            if as_json:
                text = json.dumps(msgspec.to_builtins(rows))
            else:
                lines = layout.lines(rows, by_repository=everywhere) if rows else [_NONE_YET]
                text = "\n".join(layout.fitted(lines) if on_screen else [*lines, ""])
            if on_screen:
                click.echo(_CLEAR_SCREEN + text, nl=False)
            elif rows != shown:
                click.echo(text)
            if shown is not None and _calls_for_person(shown, rows):
                _ring()
            shown = rows
            time.sleep(WATCH_SECONDS)
    except KeyboardInterrupt:
        pass
    finally:
        click.echo(_LEAVE_SCREEN if on_screen else "", nl=False)


def _calls_for_person(before: list[Row], after: list[Row]) -> bool:
    """Tell whether an agent has begun to wait, finished a turn or failed."""
    earlier = {row.path: row for row in before}

    def is_news(row: Row) -> bool:
        was = earlier.get(row.path)
        if was and was.state == "working" and row.state in ("idle", "ended", "lost"):
            return True
        # A failure's time can move to that of the agent's exit.
        is_same = (
            was and was.state == row.state and (was.since == row.since or was.state == "failed")
        )
        return row.needs_person and not is_same

    return any(map(is_news, after))


def _ring() -> None:
    terminal = next((stream for stream in (sys.stdout, sys.stderr) if stream.isatty()), None)
    if terminal:
        click.echo("\a", file=terminal, nl=False)
