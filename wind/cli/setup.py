"""`wind setup`."""

import click

from wind import files, paths
from wind.agents import registry
from wind.cli import connect, output


@click.command()
@click.option(
    "--agent",
    "names",
    type=click.Choice(registry.NAMES),
    multiple=True,
    help="Only this agent; may be repeated.",
)
@click.option("--remove", is_flag=True, help="Remove wind's hooks.")
def setup(names: tuple[str, ...], remove: bool) -> None:
    """Install or remove the agents' hooks and search tools.

    Hooks do nothing outside connected worktrees. `wind up` installs them when they are missing.
    """
    chosen = [registry.get(name) for name in names]
    for agent in chosen or (registry.every() if remove else registry.present()):
        if remove:
            done = "hooks removed from" if agent.hooks.remove() else "no hooks of wind's in"
        else:
            done = "hooks installed in" if agent.hooks.install() else "hooks are up to date in"
        output.say(f"{agent.TITLE}: {done} {agent.hooks.settings_path()}")
        if not remove:
            connect.register_mcp(agent, only_mend=False)
            for problem in agent.hooks.problems(None):
                output.problem("warning", str(problem), problem.hint)
    if not remove and not paths.config().exists() and not paths.config().is_symlink():
        files.write(paths.config(), paths.template("config.toml").read_bytes())
