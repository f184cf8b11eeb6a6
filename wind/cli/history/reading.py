"""Which streams a command reads for its caller, and how it frames what it quotes from them."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from wind.capture.searches import callers
from wind.cli import output
from wind.model import credentials, messages
from wind.model.records import LOCAL
from wind.stream import choose
from wind.stream.base import Stream
from wind.stream.history import History
from wind.util import log, paths
from wind.util.errors import WindError


def history(typed: str | None, who: callers.Caller | None = None) -> History:
    """Open the stream and, for a person who named none, the local store with it."""
    return (who or callers.in_shell()).open_history(typed, _warn)


def one_stream(typed: str | None) -> Stream:
    return callers.in_shell().open_stream(typed)


def mention_other(source: Stream, typed: str | None) -> None:
    """Tell a person of the history that a command which reads one stream has left out."""
    if typed is not None or not callers.is_person():
        return
    if source.name == LOCAL:
        others = [login.url for login in credentials.logins()[-1:]]
    else:
        has_traces = paths.store().exists() and log.best_effort("the local store", _any_local)
        others = [LOCAL] if has_traces else []
    for name in others:
        place = "your local store" if name == LOCAL else "the server"
        output.say(output.wrapped(f"For {place}, add: --stream {name}"), dim=True)


@contextmanager
def quotation() -> Iterator[None]:
    """Frame what is printed as quoted history, if an agent will read it."""
    if callers.is_person():
        yield
        return
    click.echo(f"{messages.QUOTE_OPENS}\n")
    try:
        yield
    finally:
        click.echo(f"\n{messages.QUOTE_CLOSES}")


def _any_local() -> bool:
    return bool(choose.open_stream(LOCAL).traces(session=None, limit=1, offset=0))


def _warn(name: str, error: WindError) -> None:
    lacking = (
        "this leaves out your local store" if name == LOCAL else "this is only your local store"
    )
    output.problem("warning", f"{lacking}: {error}", error.hint, wraps=True)
