"""The `wind` command. Each subcommand is imported only when it is called."""

import importlib
import os
import sys

import click

import wind
from wind.cli import output
from wind.util.errors import explain

# Section, then command: its module under `wind.cli`.
SECTIONS = {
    "Work": {
        "up": "work.up",
        "ls": "work.ls",
        "attach": "work.attach",
        "down": "work.down",
        "prune": "work.down",
        "connect": "work.connect",
        "disconnect": "work.connect",
    },
    "History": {
        "search": "history.search",
        "traces": "history.traces",
        "show": "history.show",
        "open": "history.open",
        "why": "history.why",
        "receipt": "history.receipt",
        "usage": "history.usage",
        "turns": "history.turns",
        "import": "history.importing",
        "export": "history.traces",
        "forget": "history.forget",
        "mcp": "history.search",
    },
    "Privacy": {"preview": "history.show", "scrub": "upkeep.scrub"},
    "Upkeep": {
        "setup": "upkeep.setup",
        "flush": "upkeep.flush",
        "doctor": "upkeep.doctor",
        "config": "upkeep.config",
        "shell-init": "work.shell",
    },
    "Teams": {
        "auth": "teams.auth",
        "share": "teams.share",
        "serve": "teams.serve",
        "admin": "teams.admin",
    },
}
_LISTED = {name: module for section in SECTIONS.values() for name, module in section.items()}
_MODULES = {
    **_LISTED,
    "worker": "upkeep.flush",
    "reread": "upkeep.flush",
    "turn-end": "history.turns",
    "detached": "work.running",
    "cd": "work.shell",
    "viewer": "history.open",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_LISTED)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"wind.cli.{_MODULES[cmd_name]}")
        commands = (one for one in vars(module).values() if isinstance(one, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:<10}", c.get_short_help_str(66)) for c in commands])


@click.group("wind", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(wind.__version__, message="wind %(version)s")
def root() -> None:
    """Connected git worktrees for coding agents, and a scrubbed record of what they did.

    Start with `wind up NAME` in a repository.
    """


def main() -> None:
    output.prepare()
    try:
        root(prog_name="wind")
    except Exception as error:  # Only here are errors printed, so each appears once.
        if os.environ.get("WIND_DEBUG"):
            raise
        failure = explain(error)
        output.problem("error", str(failure), failure.hint)
        sys.exit(1)
