"""`wind import`."""

import sys
from collections import Counter
from datetime import datetime
from typing import TYPE_CHECKING

import click

from wind.cli import output
from wind.cli.upkeep import flush
from wind.model import config, credentials
from wind.model.manifest import Checkout
from wind.model.records import LOCAL, Visibility
from wind.stream import choose
from wind.util.errors import WindError

if TYPE_CHECKING:
    from wind.capture.importing import Candidate


LEFT_OUT = {
    "forgotten": "forgotten",
    "off": "held with WIND_TRACE=off",
    "background": "run by a daemon that hid WIND_TRACE, so kept on this machine",
}


@click.command("import")
@click.option("--all", "everywhere", is_flag=True, help="Every repository's, not only this one's.")
@click.option("--shared", is_flag=True, help="On a server, let your organization read them.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--stream", metavar="local|URL", default=LOCAL, help="Where to; local by default.")
def import_earlier(everywhere: bool, shared: bool, yes: bool, stream: str) -> None:
    """Take in this repository's earlier conversations, scrubbed.

    It shows what it would take and asks first. It skips what the stream has, so it can be
    interrupted and run again.
    """
    from wind.capture import importing

    name = choose.named(stream)
    if shared and name == LOCAL:
        raise click.UsageError("--shared needs a server: add --stream URL.")
    config.load()
    only = None if everywhere else Checkout.require()
    account = None if name == LOCAL else credentials.require(name).account
    visibility: Visibility = "organization" if shared else "private"
    everything = importing.find(only, name, account, visibility)
    if everything:
        importing.learn_forgotten(name)
    reasons = [importing.excluded_for(one) for one in everything]
    found = [one for one, reason in zip(everything, reasons, strict=True) if reason is None]
    for reason, count in Counter(filter(None, reasons)).items():
        output.say(f"Leaving out {output.plural(count, 'conversation')}: {LEFT_OUT[reason]}.")
    wanted = importing.missing_from(choose.open_stream(name), found) if found else []
    place = choose.describe(name)
    if not wanted:
        elsewhere = "" if everywhere else " in this repository; --all looks in every one"
        none = f"No earlier conversations were found{elsewhere}."
        output.say(
            f"Nothing new: {place} has a trace of each, or has forgotten it."
            if everything
            else none
        )
        return

    _show(wanted)
    if len(found) > len(wanted):
        output.say(f"Skipping {len(found) - len(wanted):,} that it has already.")
    readers = "your whole organization" if shared else "only you"
    output.say(f"They would go to {place}, with secrets removed, for {readers} to read.")
    no_terminal = WindError("there is no terminal to ask on", hint="add --yes to import these")
    if not (yes or output.confirm("Import them?", without_terminal=no_terminal)):
        raise click.Abort
    _take(wanted, name)


def _show(wanted: list["Candidate"]) -> None:
    groups: dict[tuple[str, str], list[Candidate]] = {}
    for one in wanted:
        place = one.checkout.common_dir.parent if one.checkout else one.earlier.cwd
        groups.setdefault((str(place), one.agent.title), []).append(one)
    for (place_name, agent), group in sorted(groups.items()):
        megabytes = sum(one.earlier.size for one in group) / 1e6
        days = dict.fromkeys(f"{datetime.fromtimestamp(group[n].earlier.time):%F}" for n in (0, -1))
        count = output.plural(len(group), f"{agent} conversation")
        output.say(f"  {place_name}: {count}, {megabytes:,.1f} MB, {' to '.join(days)}")


def _take(wanted: list["Candidate"], stream: str) -> None:
    from wind.capture import importing

    taken, failed = 0, []
    redactions: Counter[str] = Counter()
    total = sum(one.earlier.size for one in wanted)
    try:
        with output.progress(total, "Importing") as advance:
            for candidate, outcome in importing.take(wanted):
                advance(candidate.earlier.size)
                taken += outcome.taken
                redactions.update(outcome.redactions)
                failed += [(candidate.earlier.conversation, outcome.error)] if outcome.error else []
    except KeyboardInterrupt:
        output.say(f"Stopped after {taken:,}. Run it again to go on from there.")
        sys.exit(130)
    output.say(
        f"Imported {output.plural(taken, 'conversation')}; {output.secrets_removed(redactions)}."
    )
    for conversation, error in failed:
        output.problem("error", f"conversation {conversation} was left out: {error}")
    if flush.warn_of_held_up() or failed:
        sys.exit(1)
    option = "" if choose.for_reading(None, Checkout.here()) == stream else f" --stream {stream}"
    output.say(f"Try it: wind search{option} WORDS", dim=True)
