"""`wind why`."""

from pathlib import Path

import click
import msgspec

from wind.capture.searches import callers
from wind.cli import output
from wind.cli.history import reading
from wind.model.manifest import Checkout
from wind.model.messages import QUOTE_CLOSES, QUOTE_OPENS


@click.command()
@click.argument("target", metavar="COMMIT|FILE[:LINE[-LINE]]")
@output.stream_option
@output.json_option
def why(target: str, stream: str | None, as_json: bool) -> None:
    """Show the conversations behind a commit, a file or some lines.

    It prints what each was asked and what it concluded. It survives amend, rebase, cherry-pick and
    squash. With no good evidence it says so. Only hashes are sent to a server, never source.
    """
    from wind.reports import why as report

    checkout = Checkout.require()
    with callers.pointing_to_mcp("why"):
        history = reading.history(stream)
        answer = report.answer(history, checkout.root, Path.cwd(), target)
    if answer.history_cut or not answer.matches:
        name_blind_spots(checkout, answer.history_cut)
    if as_json:
        fields = msgspec.to_builtins(answer)
        output.emit_json({"notice": QUOTE_OPENS, **fields, "end": QUOTE_CLOSES})
        return
    paragraphs = report.describe(answer, target, stream=stream, marks=history.is_combined)
    with reading.quotation():
        click.echo("\n\n".join(map(_styled, paragraphs)))


def _styled(paragraph: list[str]) -> str:
    heading, *rest = paragraph
    lines = (
        output.styled(x, fg="cyan") if x.startswith("  wind show ") else output.wrapped(x)
        for x in rest
    )
    return "\n".join([output.styled(output.wrapped(heading), bold=True), *lines])


def name_blind_spots(checkout: Checkout, history_cut: bool) -> None:
    from wind.capture import recordings, undelivered
    from wind.git import changes

    if changes.is_shallow(checkout.root):
        problem = "this clone is shallow, so its history is cut"
        output.problem("warning", problem, "run: git fetch --unshallow")
    elif history_cut:
        hint = "see `git replace --list`, and .git/info/grafts"
        output.problem("warning", "a graft has cut this clone's history", hint)
    manifest = checkout.manifest()
    ours = recordings.find(session=manifest.id) if manifest else ()
    if any(map(undelivered.has_turns, ours)):
        problem = "a conversation here has turns that are not delivered yet, and are left out"
        hint = "a server gets them when it ends, or with --live as each does; see also: wind flush"
        output.problem("warning", problem, hint, wraps=True)
