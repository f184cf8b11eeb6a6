"""`wind import`."""

import re
import sys
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wind.capture import spool
from wind.capture.searches import callers
from wind.cli import output
from wind.cli.upkeep import flush
from wind.model import config, credentials
from wind.model.manifest import Checkout
from wind.model.records import LOCAL, rfc3339
from wind.search import filters
from wind.stream import choose
from wind.util.errors import WindError

if TYPE_CHECKING:
    from wind.capture.importing.candidates import Candidate
    from wind.capture.importing.planning import Plan

TABLE_ROWS = 20
NAMES_SHOWN = 3
SHORTEST_ID = 13  # Codex's and opencode's begin with the time.
TITLE_LENGTH = 200


@click.command("import")
@click.argument("ids", metavar="[CONVERSATION]...", nargs=-1)
@click.option("--all", "everywhere", is_flag=True, help="Every one on this machine.")
@output.since_option
@click.option("--shared", is_flag=True, help="On a server, let your organization read them.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("-n", "--dry-run", is_flag=True, help="List them all, and import nothing.")
@click.option("--json", "as_json", is_flag=True, help="With --dry-run, print JSON.")
@output.stream_option
def import_earlier(
    ids: tuple[str, ...],
    everywhere: bool,
    since: str | None,
    shared: bool,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    stream: str | None,
) -> None:
    """Take in this repository's earlier conversations, scrubbed.

    It lists them, and asks which to take. Outside a repository it lists those started in or under
    this folder. CONVERSATION is an agent's id for one, or the start of that, wherever it was held.

    Run it again to take what is new, and to update what has grown. They go to your local store,
    unless you give --stream.
    """
    from wind.capture.importing import planning
    from wind.capture.importing.candidates import Destination

    to = Destination(
        choose.named(LOCAL if stream is None else stream), "organization" if shared else "private"
    )
    if shared and to.stream == LOCAL:
        raise click.UsageError("--shared needs a server: add --stream URL.")
    if as_json and not dry_run:
        raise click.UsageError("--json needs --dry-run.")
    config.load()
    if to.stream != LOCAL:
        login = credentials.require(to.stream)
        to.account, to.organization = login.account, login.organization
    start = (
        datetime.fromisoformat(moment).timestamp() if (moment := filters.moment(since)) else None
    )
    here = None if everywhere or ids else Checkout.here() or Path.cwd()
    plan = planning.make(to, here=here, since=start, ids=ids)
    if as_json:
        _emit(plan)
        return

    wanted, place = plan.wanted, choose.describe(to.stream)
    if wanted:
        _list(wanted, None if dry_run else TABLE_ROWS, as_result=dry_run)
        _sum_up(wanted)
    _explain_the_rest(plan, name_all=dry_run or bool(ids))
    if not wanted:
        has_any = plan.up_to_date or plan.left_out or plan.earlier
        none = f"No earlier conversations were found{' here' if here else ''}."
        output.say(f"Nothing new for {place}." if has_any else none)
    else:
        readers = "your whole organization" if shared else "only you"
        output.say(f"They would go to {place}, with secrets removed, for {readers} to read.")
    if wanted and not dry_run:
        chosen = wanted if yes else _ask(wanted)
        to.declined = frozenset(x.conversation for x in wanted) - {x.conversation for x in chosen}
        _take(chosen, to.stream)
    if ids and plan.left_out:  # What was asked for by name was not done.
        sys.exit(1)


def _titles(wanted: list["Candidate"]) -> list[str]:
    from wind.capture.importing import taking

    if callers.in_shell().session:  # What a connected agent reads ends up in its own trace.
        return [""] * len(wanted)
    return [output.one_line(title)[:TITLE_LENGTH] for title in taking.titles_of(wanted)]


def _emit(plan: "Plan") -> None:
    conversations = [
        {
            "id": one.conversation,
            "agent": one.agent.name,
            "title": title,
            "cwd": one.source.cwd,
            "ended_at": _time(one),
            "bytes": one.source.size,
            "update": one.is_update,
        }
        for one, title in zip(plan.wanted, _titles(plan.wanted), strict=True)
    ]
    left_out = [{"agent": agent.name, "name": x.name, "why": x.why} for agent, x in plan.left_out]
    output.emit_json({"conversations": conversations, "left_out": left_out})


def _list(wanted: list["Candidate"], limit: int | None, *, as_result: bool = False) -> None:
    shown = wanted[:limit]
    ids = {one.conversation for one in wanted}
    width = next(n for n in range(SHORTEST_ID, 200) if len({one[:n] for one in ids}) == len(ids))
    has_places = len({one.place for one in wanted}) > 1
    rows = [
        [
            str(number),
            one.conversation[:width],
            output.local_time(_time(one)).partition(" ")[0],
            _size(one.source.size),
            one.agent.name,
            *([one.place.name[:16]] if has_places else []),
            f"(update) {title}" if one.is_update else title,
        ]
        for number, (one, title) in enumerate(zip(shown, _titles(shown), strict=True), 1)
    ]
    columns = ["#", "ID", "ENDED", "SIZE", "AGENT", *(["IN"] if has_places else []), "TITLE"]
    output.table(columns, rows, right=["#", "SIZE"], err=not as_result)
    if len(wanted) > len(shown):
        output.say(f"… and {len(wanted) - len(shown):,} older; --dry-run lists all.", dim=True)


def _sum_up(wanted: list["Candidate"]) -> None:
    groups = defaultdict(list)
    for one in wanted:
        groups[str(one.place), one.agent.title].append(one)
    output.say("")
    for (place, agent), group in sorted(groups.items()):
        days = dict.fromkeys(output.local_time(_time(group[n])).partition(" ")[0] for n in (-1, 0))
        count = output.plural(len(group), f"{agent} conversation")
        size = _size(sum(one.source.size for one in group))
        output.say(f"{output.one_line(place)}: {count}, {size}, {' to '.join(days)}")


def _explain_the_rest(plan: "Plan", *, name_all: bool) -> None:
    groups = defaultdict(list)
    for agent, one in plan.left_out:
        groups[one.why].append((agent.title, one))
    for why, pairs in sorted(groups.items()):
        agents, group = ", ".join(dict(pairs)), [one for _, one in pairs]
        count = output.plural(len(group), group[0].kind)
        output.say(f"Leaving out {count}: {why} ({agents}).")
        shown = group if name_all else group[:NAMES_SHOWN] if group[0].is_fault else []
        for one in shown:
            output.say(f"  {output.one_line(one.name)}", dim=True)
        if 0 < len(shown) < len(group):
            output.say("  … --dry-run names the others.", dim=True)
    if plan.elsewhere:
        output.say(f"Leaving out {plan.elsewhere:,} from other folders; --all takes them.")
    if plan.earlier:
        output.say(f"Leaving out {plan.earlier:,} from before --since.")
    if plan.up_to_date:
        output.say(f"Skipping {plan.up_to_date:,} already imported.")


def _ask(wanted: list["Candidate"]) -> list["Candidate"]:
    if not (sys.stdin and sys.stdin.isatty()):
        raise WindError("there is no terminal to ask on", hint="add --yes to import these")
    if len(wanted) == 1:
        click.confirm("Import it?", abort=True, err=True)
        return wanted
    choices = "y, n, numbers (1-3,7), or all but some (not 2,5)"
    choices += "; l lists all" if len(wanted) > TABLE_ROWS else ""
    while True:
        output.say(f"Answer {choices}.", dim=True)
        question = f"Import all {len(wanted):,}?"
        answer = click.prompt(question, "n", prompt_suffix=" ", err=True).strip().lower()
        if answer in ("y", "yes", "all"):
            return wanted
        if answer in ("", "n", "no", "q"):
            raise click.Abort
        if answer in ("l", "list"):
            _list(wanted, None)
        elif numbers := chosen_numbers(answer, len(wanted)):
            return [wanted[number - 1] for number in sorted(numbers)]
        else:
            output.say(f"That picks none of 1 to {len(wanted):,}, or goes outside them.")


def chosen_numbers(answer: str, count: int) -> set[int] | None:
    """Parse `1-3,7` or `not 2 5` as a choice among 1 to `count`. None if it is no such choice."""
    listed = re.sub(r" *- *", "-", answer.removeprefix("not"))
    named: set[int] = set()
    for word in listed.replace(",", " ").split():
        if not (span := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word)):
            return None
        first, last = int(span[1]), int(span[2] or span[1])
        if not 1 <= first <= last <= count:
            return None
        named.update(range(first, last + 1))
    return set(range(1, count + 1)) - named if named and answer.startswith("not") else named or None


def _take(wanted: list["Candidate"], stream: str) -> None:
    from wind.capture.importing import taking

    new, updated, empty, failed = 0, 0, [], []
    redactions: Counter[str] = Counter()
    try:
        with output.progress(sum(one.source.size for one in wanted), "Importing") as advance:
            for candidate, outcome in taking.take(wanted):
                advance(candidate.source.size)
                new += outcome.taken and not candidate.is_update
                updated += outcome.taken and candidate.is_update
                empty += [candidate.conversation] if outcome.is_empty else []
                redactions.update(outcome.redactions)
                failed += [(candidate.conversation, outcome.error)] if outcome.error else []
    except KeyboardInterrupt:
        output.say(f"Stopped after {new + updated:,}. Run it again to go on from there.")
        sys.exit(130)
    done = output.plural(new, "conversation") + (f" and updated {updated:,}" if updated else "")
    output.say(f"Imported {done}; {output.secrets_removed(redactions)}.")
    if empty:
        names = ", ".join(empty[:NAMES_SHOWN]) + (", …" if empty[NAMES_SHOWN:] else "")
        output.say(f"Left out {len(empty):,} with no turn of their own: {names}")
    for conversation, error in failed:
        output.problem("error", f"conversation {conversation} was left out: {error}")
    is_undelivered = not spool.waiting().isdisjoint(one.trace_id for one in wanted)
    flush.warn_of_held_up(even_if_sending=is_undelivered)
    if is_undelivered or failed:
        sys.exit(1)
    option = "" if choose.for_reading(None, Checkout.here()) == stream else f" --stream {stream}"
    output.say(f"Try it: wind search{option} WORDS", dim=True)


def _time(candidate: "Candidate") -> str:
    return rfc3339(datetime.fromtimestamp(candidate.source.time, UTC))


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 999_500 else f"{max(count / 1e3, 1):.0f} KB"
