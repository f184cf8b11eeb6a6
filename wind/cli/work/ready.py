"""What `wind up` says and asks while it readies a worktree: a `worktrees.up.ready.Person`."""

import sys

import click

from wind.cli import output
from wind.cli.work import wording
from wind.model import config
from wind.worktrees.up import include


def copied(outcome: include.Outcome) -> None:
    if outcome.copied:
        output.say(f"Copied {wording.some(outcome.copied)}.", dim=True)
    if outcome.unignored:
        output.problem(
            "warning",
            f"not copied, since this branch does not ignore it: {wording.some(outcome.unignored)}",
            "list it in .git/info/exclude, which holds for every branch",
        )


def withheld(name: str) -> None:
    output.say(f"An untrusted branch gets no {include.FILE} files, and no setup unless you ask.")
    output.say(f"Once you have read it: {wording.command('wind', 'up', name, '--trust')}")


def approves(command: str) -> bool | None:
    if not (sys.stdin and sys.stdin.isatty()):
        output.problem(
            "warning",
            "the setup command was not run, since you have not approved it",
            f"run this in a terminal, or add {wording.command('--approve-setup', _shown(command))}",
        )
        return None
    output.say(f"This repository's {config.REPOSITORY_FILE} has a setup command:")
    for line in _shown(command).split("\n"):
        output.say(f"    {line}", bold=True)
    return click.confirm("Run it, now and in each new worktree until it changes?", err=True)


def setting_up(command: str) -> None:
    first, *more = _shown(command).split("\n")
    output.say(f"Setting up: {first}{' …' if more else ''}", dim=True)


def _shown(command: str) -> str:
    """Escape every invisible character, so that what is approved is what was seen."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in command)
