"""`wind search` and `wind mcp`."""

import re
from pathlib import Path
from typing import get_args

import click
import msgspec

from wind.agents import registry
from wind.cli import output
from wind.cli.history import reading
from wind.model import messages
from wind.model.manifest import Checkout
from wind.model.messages import Filters, Found
from wind.model.records import Outcome
from wind.search import filters, quoting, terms


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("words", nargs=-1, required=True)
@click.option("--repo", "--repository", metavar="PART", help="Only repositories with this name.")
@click.option("--person", metavar="PART", help="Only by someone with this name or email.")
@click.option("--agent", metavar="NAME", help=f"Only this agent's: {', '.join(registry.NAMES)}.")
@click.option("--model", metavar="PART", help="Only turns that such a model answered in.")
@click.option(
    "--outcome", type=click.Choice(get_args(Outcome)), help="Only sessions whose work ended so."
)
@output.since_option
@output.until_option
@click.option(
    "--limit",
    type=click.IntRange(1, messages.MAX_HITS, clamp=True),
    default=messages.DEFAULT_HITS,
    metavar="N",
    help=f"At most N hits; {messages.DEFAULT_HITS} by default.",
)
@output.stream_option
@output.json_option
def search(
    words: tuple[str, ...],
    repo: str | None,
    person: str | None,
    agent: str | None,
    model: str | None,
    outcome: Outcome | None,
    since: str | None,
    until: str | None,
    limit: int,
    stream: str | None,
    as_json: bool,
) -> None:
    """Search past prompts, answers, commands, tool output, titles and notes.

    Ask a question, or give words, an identifier, a path or an error's text. There is no query
    syntax. Exact matches come first, and a hit that lacks a word is marked as partial.
    """
    from wind.capture.searches import callers, searching

    harness = agent and (registry.for_harness(agent) or registry.get(agent)).harness
    dates = filters.moment(since), filters.moment(until, end_of_day=True)
    chosen = Filters(repo, person, harness, model, *dates, outcome)
    with callers.pointing_to_mcp("search"):
        who = callers.in_shell()
        history, text = reading.history(stream, who), " ".join(words)
        found = history.search(lambda one: searching.search(who, one, text, chosen, limit), limit)
    if as_json:
        hits = [
            {**msgspec.structs.asdict(hit), "command": quoting.command_for(hit, stream)}
            for hit in found.hits
        ]
        framed = {"notice": messages.QUOTE_OPENS, "hits": hits, "loose": found.loose}
        output.emit_json({**framed, "unreachable": history.failed, "end": messages.QUOTE_CLOSES})
    elif found.hits:
        with reading.quotation():
            _print(found, words, stream, marks=history.is_combined)
    else:
        output.say(output.wrapped(f"Searched for: {quoting.one_line(text)}"))
        output.say(output.wrapped(quoting.NO_HITS, ""))


@click.command()
@click.option("--agent", type=click.Choice(registry.NAMES), help="The agent that starts it.")
def mcp(agent: str | None) -> None:
    """Serve search and why to an agent, as read-only MCP tools on stdio.

    `wind setup` registers it. In a directory that is not connected it offers no tools.
    """
    from wind.mcp import server

    directory = registry.hook_reader(agent).launch_directory() if agent else None
    checkout = Checkout.find(Path(directory)) if directory else Checkout.here()
    server.serve(agent, checkout.root if checkout and checkout.manifest_path.exists() else None)


def _print(found: Found, words: tuple[str, ...], stream: str | None, *, marks: bool) -> None:
    telling = " ".join(word.typed for word in terms.words(" ".join(words)))
    typed = sorted(re.findall(r"\w{2,}", telling), key=len, reverse=True)
    wanted = re.compile(f"({'|'.join(map(re.escape, typed)) or '(?!)'})", re.IGNORECASE)
    paragraphs = [output.wrapped(quoting.LOOSE, "")] if found.loose else []
    for number, hit in enumerate(found.hits, 1):
        about, *quoted, command = quoting.hit_lines(number, hit, stream, marks=marks)
        pieces = enumerate(wanted.split("\n".join(map(output.wrapped, quoted))))
        lit = "".join(output.styled(text, fg="yellow") if n % 2 else text for n, text in pieces)
        heading = output.styled(output.wrapped(about, " " * 5), bold=True)
        paragraphs.append(f"{heading}\n{lit}\n{output.styled(command, fg='cyan')}")
    click.echo("\n\n".join(paragraphs))
