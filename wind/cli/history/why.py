"""`wind why`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wind import git
from wind.capture.searches import callers
from wind.cli import output
from wind.model.manifest import Checkout
from wind.search import quoting
from wind.stream.base import Stream
from wind.util.errors import WindError

if TYPE_CHECKING:
    from wind.attribution.blame import Answer, Match
    from wind.attribution.linking import Linker

PROMPT_LINES = 6


@click.command()
@click.argument("target", metavar="COMMIT|FILE:LINE")
@output.stream_option
@output.json_option
def why(target: str, stream: str | None, as_json: bool) -> None:
    """Show the conversation behind a commit or a line.

    It survives amend, rebase, cherry-pick and squash. With no good evidence it says so. Only
    hashes are sent to a server, never source.
    """
    from wind.attribution import blame as history

    root = Checkout.require().root
    finder = linker(root, callers.in_shell().open_stream(stream))
    if place := re.fullmatch(r"(.+):(\d+)", target):
        answer = history.of_line(finder, Path(place[1]).resolve(), int(place[2]))
    elif sha := git.commit(root, target):
        answer = history.of_commit(finder, root, sha)
    else:
        hint = (
            f"add a line's number: {target}:1"
            if Path(target).is_file()
            else "give HEAD, say, or a.py:12"
        )
        raise WindError(f"{target} is neither a commit nor FILE:LINE", hint=hint)
    if answer.history_cut or not answer.matches:
        name_blind_spots(Checkout.require(), answer.history_cut)
    if as_json:
        output.emit_json(answer)
        return
    unplaced = "Its commit is unknown" if answer.history_cut else "Not committed yet"
    heading = f"{answer.commit[:10]} {answer.subject}" if answer.commit else unplaced
    click.echo(output.styled(quoting.one_line(heading), bold=True))
    if answer.line is not None:
        output.result(f"{quoting.one_line(target)}: {quoting.one_line(answer.line)}")
    for match in answer.matches:
        _print(match, answer, stream)
    if answer.history_cut and not answer.matches:
        output.result("\nThe history is cut, so it cannot be told who wrote this.")
    elif not answer.matches:
        output.result("\nNo good evidence ties it to any conversation that you can see.")


def linker(root: Path, stream: Stream) -> "Linker":
    from wind.attribution.linking import Linker
    from wind.capture.secrets import known_values

    return Linker(root, stream, known_values.scrubber(root).text)


def name_blind_spots(checkout: Checkout, history_cut: bool) -> None:
    from wind.capture import recordings, spool
    from wind.git import changes

    if changes.is_shallow(checkout.root):
        problem = "this clone is shallow, so its history is cut"
        output.problem("warning", problem, "run: git fetch --unshallow")
    elif history_cut:
        hint = "see `git replace --list`, and .git/info/grafts"
        output.problem("warning", "a graft has cut this clone's history", hint)
    manifest = checkout.manifest()
    ours = recordings.find(session=manifest.id) if manifest else ()
    if any(not recording.is_at_rest() or spool.entries(recording.trace_id) for recording in ours):
        problem = "a conversation here is still running, or not delivered yet, and is left out"
        output.problem("warning", problem, "leave the agent, or run: wind flush")


def _print(match: "Match", answer: "Answer", stream: str | None) -> None:
    lines = output.plural(match.lines, "matching line")
    evidence = {
        "commit": "the same commit: the conversation made it",
        "patch": "the same patch as a commit that the conversation made",
        "lines": f"{lines}, written by the agent's tools",
    }[match.evidence]
    if match.evidence != "lines" and not (match.lines or answer.history_cut):
        evidence += "; no edit of its own wrote the lines"
    if match.commit and match.commit != answer.commit:
        evidence += f" ({match.commit[:10]})"
    about = [match.person, quoting.local_time(match.time), match.agent, match.model, match.branch]
    click.echo("\n" + output.styled(quoting.one_line(" · ".join(filter(None, about))), bold=True))
    prompt = quoting.printable(match.prompt or "").strip().split("\n")
    for line in filter(None, [*prompt[:PROMPT_LINES], "…" if prompt[PROMPT_LINES:] else ""]):
        output.result(f"  > {line}")
    output.result(f"  Evidence: {evidence}")
    command = f"wind show {output.short(match.trace)} --turn {match.turn}"
    click.echo(output.styled(f"  {command}{f' --stream {stream}' if stream else ''}", fg="cyan"))
