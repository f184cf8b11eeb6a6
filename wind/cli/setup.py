"""`wind setup`, and installing hooks for `wind up` and `wind connect`."""

import click

from wind import files, paths
from wind.agents import registry
from wind.agents.base import Agent
from wind.cli import output
from wind.errors import Harmless, WindError, explain
from wind.manifest import Checkout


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
            register_mcp(agent, only_mend=False)
            for problem in agent.hooks.problems(None):
                output.problem("warning", str(problem), problem.hint)
    if not remove and not paths.config().exists() and not paths.config().is_symlink():
        files.write(paths.config(), paths.template("config.toml").read_bytes())


def prepare_agents(checkout: Checkout) -> None:
    for agent in registry.present():
        install_hooks(agent)
        warn_of_silenced_hooks(agent, checkout)


def install_hooks(agent: Agent) -> None:
    had_hooks = agent.hooks.installed_command() is not None
    if agent.hooks.install():
        output.say(f"Installed {agent.TITLE}'s hooks in {agent.hooks.settings_path()}.", dim=True)
        register_mcp(agent, only_mend=had_hooks)  # Someone who took it out is not overruled.


def register_mcp(agent: Agent, *, only_mend: bool) -> None:
    try:
        if agent.hooks.register_mcp(only_mend=only_mend):
            output.say(f"Registered wind's search with {agent.TITLE}, over MCP.", dim=True)
    except (WindError, OSError) as error:  # Capture does not depend on it.
        failure = explain(error)
        output.problem("warning", f"search is not registered over MCP: {failure}", failure.hint)


def warn_of_silenced_hooks(agent: Agent, checkout: Checkout) -> None:
    from wind.capture import secrets

    if setting := secrets.settings_problem(checkout.root):
        held = "" if isinstance(setting, Harmless) else "captures will wait until this is mended: "
        output.problem("warning", f"{held}{setting}", setting.hint)
    for problem in agent.hooks.problems(checkout.root):
        if not isinstance(problem, Harmless):
            said = f"nothing will be captured from {agent.TITLE}: {problem}"
            output.problem("warning", said, problem.hint)
