"""`wind receipt`."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote

import click
import msgspec

from wind.cli import output
from wind.cli.history import reading, usage, why
from wind.model.manifest import Checkout
from wind.model.records import LOCAL
from wind.reports import figures
from wind.reports.usage import COUNTS
from wind.search import quoting

if TYPE_CHECKING:
    from wind.reports.receipt import Conversation, Receipt

PROMPT_LENGTH = 300
PROMPTS_SHOWN = 5


@click.command()
@click.argument("commits", metavar="[RANGE]", required=False)
@click.option("--markdown", is_flag=True, help="Print Markdown, to paste into a pull request.")
@output.stream_option
@output.json_option
def receipt(commits: str | None, markdown: bool, stream: str | None, as_json: bool) -> None:
    """Show the conversations behind a branch, and what they took.

    RANGE is a range such as main..fix-login, a branch, or one commit. Without it, it is what this
    branch has that the default branch lacks, with all of this worktree's conversations.
    """
    from wind.reports import receipt as history
    from wind.reports.why import linker

    if markdown and as_json:
        raise click.UsageError("Give --json or --markdown, not both.")
    checkout = Checkout.require()
    source = reading.one_stream(stream)
    manifest = checkout.manifest() if commits is None else None
    session = manifest.id if manifest and manifest.stream == source.name else None
    made = history.make(linker(checkout.root, source), source, checkout.root, commits, session)
    why.name_blind_spots(checkout, made.history_cut)
    if as_json:
        untraced = [commit.sha for commit in made.commits if not commit.traces]
        models = [figures.fields(one) for one in made.models]
        sums = {"total": made.total.tokens, "subagents": made.total.subagents, "models": models}
        sums |= figures.cost_fields(made.total)
        output.emit_json({**msgspec.structs.asdict(made), **sums, "untraced": untraced})
    elif markdown:
        output.result("\n".join(_markdown(made, None if source.name == LOCAL else source.name)))
        if source.name != LOCAL and any(one.private for one in made.conversations):
            output.problem("warning", "this quotes prompts from a private session")
    else:
        _print(made)


def _print(made: "Receipt") -> None:
    heading = output.wrapped(f"{quoting.one_line(made.range)}: {_summary(made)}")
    click.echo(output.styled(heading, bold=True))
    for one in made.conversations:
        about = f"{output.short(one.trace)} · {one.person} · {one.agent} · {_took(one)}"
        about = " · ".join([about, *(f"{how} {other}" for how, other in _handoffs(one))])
        output.result(f"\n{output.wrapped(quoting.one_line(about))}")
        for prompt in _prompts(one):
            output.result(output.wrapped(f"  > {prompt}"))
    if made.models:
        click.echo()
        usage.table(made.models, made.total)
    if made.conversations:
        click.echo()
        tools, secrets = output.counted(made.tools), output.secrets_removed(made.redactions)
        for line in (f"Tools: {tools or 'none'}", f"Secrets: {secrets}"):
            output.result(output.wrapped(quoting.one_line(line)))
    if made.commits:
        click.echo()
        rows = [
            [one.sha[:10], ", ".join(map(output.short, one.traces)) or "no trace", one.subject]
            for one in made.commits
        ]
        output.table(
            ["COMMIT", "TRACE", "SUBJECT"], rows, shrinking=["TRACE"], room=output.line_width()
        )


def _markdown(made: "Receipt", server: str | None) -> Iterator[str]:
    yield f"### Receipt for {_code(made.range)}\n\n{_summary(made)}."
    if made.conversations:
        yield "\n**Conversations**\n"
    for one in made.conversations:
        who = f"{_code(one.person)} with {_code(one.agent)}"
        where = _code(f"wind show {output.short(one.trace)}")
        if server:
            page = quote(f"{server}/traces/{one.trace}", safe=":/[]%")
            where = f"[{_code(output.short(one.trace))}]({page})"
        links = "".join(f", {how} {_code(other)}" for how, other in _handoffs(one))
        yield f"- {who}, {_took(one)} ({where}){links}"
        yield from (f"  - {_code(prompt)}" for prompt in _prompts(one))
    if made.models:
        yield from _markdown_table(made)
    if made.conversations:
        yield f"\n**Tools:** {_code(output.counted(made.tools) or 'none')}"
        yield f"\n**Secrets:** {_code(output.secrets_removed(made.redactions))}"
    if untraced := [one for one in made.commits if not one.traces]:
        yield "\n**Commits with no trace**\n"
        yield from (f"- {one.sha[:10]} {_code(one.subject)}" for one in untraced)


def _markdown_table(made: "Receipt") -> Iterator[str]:
    total, prices = made.total, figures.cost_headings(made.total)
    headings = ["Input", "Output", "Cache write", "Cache read", *prices]
    yield f"\n| Model | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}"
    # In a Markdown table, a `|` ends the cell even inside code.
    sums = [(_code(str(one.keys["model"]).replace("|", "¦")), one) for one in made.models]
    rows = [(label, x.tokens, figures.rounded(x)) for label, x in [*sums, ("**Total**", total)]]
    for label, tokens, costs in [*rows, ("of which subagents", total.subagents, ["", ""])]:
        counts = [getattr(tokens, name) for name in COUNTS]
        if tokens is not total.subagents or any(counts):
            yield f"| {' | '.join([label, *map(usage.count, counts), *costs[: len(prices)]])} |"
    if unpriced := figures.unpriced(total):
        yield f"\n**Not priced:** {_code(unpriced)}"


def _code(text: str) -> str:
    """Wrap text as Markdown code, where a forge makes no link, mention, image or emoji of it."""
    flat = quoting.one_line(text) or "(empty)"
    fence = "`" * (max(map(len, re.findall("`+", flat)), default=0) + 1)
    return f"{fence} {flat} {fence}" if "`" in flat else f"{fence}{flat}{fence}"


def _summary(made: "Receipt") -> str:
    traced = sum(bool(commit.traces) for commit in made.commits)
    conversations = output.plural(len(made.conversations), "conversation")
    time = "" if made.duration_ms is None else f" over {output.duration(made.duration_ms)}"
    commits = f"{traced} of {output.plural(len(made.commits), 'commit')} traced"
    cut = ", and the clone's history is cut" if made.history_cut else ""
    return f"{conversations}{time}; {commits}{cut}"


def _took(one: "Conversation") -> str:
    turns = None if one.turns is None else output.plural(one.turns, "turn")
    time = None if one.duration_ms is None else output.duration(one.duration_ms)
    return ", ".join(filter(None, [quoting.local_time(one.started_at), turns, time]))


def _handoffs(one: "Conversation") -> Iterator[tuple[str, str]]:
    if one.continues:
        yield "continues", output.short(one.continues)
    yield from (("continued by", output.short(later)) for later in one.continued_by)


def _prompts(one: "Conversation") -> Iterator[str]:
    for prompt in map(quoting.one_line, one.asked[:PROMPTS_SHOWN]):
        yield prompt if len(prompt) <= PROMPT_LENGTH else prompt[:PROMPT_LENGTH] + "…"
    if more := len(one.asked[PROMPTS_SHOWN:]):
        yield f"… and {more} more"
