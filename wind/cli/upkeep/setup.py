"""`wind setup`, and installing hooks for `wind up` and `wind connect`."""

import sys
from collections.abc import Sequence

import click

from wind.agents import choices, registry
from wind.agents.base import Agent
from wind.cli import output
from wind.model import config
from wind.model.manifest import Checkout
from wind.util import files, paths
from wind.util.errors import Harmless, WindError, explain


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

    Without --agent, it updates the agents that you have chosen; the first time, it asks which.
    Hooks do nothing outside connected worktrees. `wind up` installs those of the agent it runs.
    """
    named = [registry.get(name) for name in names]
    if remove:
        _remove(named or registry.every())
        return
    for agent in named or choices.chosen() or _choose(registry.present()):
        done = "hooks installed in" if agent.settings.install() else "hooks are up to date in"
        choices.record(agent, wanted=True)
        output.say(f"{agent.title}: {done} {agent.settings.settings_path()}")
        register_mcp(agent, only_mend=False)
        for problem in agent.settings.problems(None):
            output.problem("warning", str(problem), problem.hint)
    if not named:
        _say_who_is_left_out()
    if not paths.config().exists() and not paths.config().is_symlink():
        files.write(paths.config(), paths.template("config.toml").read_bytes())


def _remove(agents: Sequence[Agent]) -> None:
    """Remove the agents' hooks, going on past one whose settings are broken before raising."""
    chosen, failure = choices.chosen(), None
    for agent in agents:
        try:
            done = "hooks removed from" if agent.settings.remove() else "no hooks of wind's in"
        except (WindError, OSError) as error:
            if agent in chosen:
                failure = failure or error
            continue
        if agent in chosen:
            choices.record(agent, wanted=False)
        output.say(f"{agent.title}: {done} {agent.settings.settings_path()}")
    if failure:
        raise failure


def prepare_agents(checkout: Checkout, names: Sequence[str] = ()) -> None:
    """Install hooks for the named agents, or else the implied ones, and update existing hooks."""
    added = [registry.get(name) for name in names] or _implied_agents()
    for agent in registry.every():
        if agent in added or choices.is_hooked(agent):
            install_hooks(agent)
    for agent in choices.chosen():
        warn_of_silenced_hooks(agent, checkout)
    _say_who_is_left_out()


def _implied_agents() -> list[Agent]:
    """Pick the agent that ran this command, or make the first choice. No answer is overruled."""
    answers = choices.answers()
    unanswered = [agent for agent in registry.every() if agent.name not in answers]
    if callers := [agent for agent in unanswered if _ran_this_command(agent)]:
        return callers
    return [] if answers or choices.chosen() else _choose(registry.present())


def _ran_this_command(agent: Agent) -> bool:
    return registry.hook_reader(agent.name).conversation_in_shell() is not None


def _choose(present: list[Agent]) -> list[Agent]:
    """Ask which agents to capture. With no terminal, take only the one that `wind up` runs."""
    default = registry.get(config.load().agent)
    if len(present) < 2:
        return present or [default]
    if not (sys.stdin and sys.stdin.isatty()):
        return [default] if default in present else []
    wanted = []
    for agent in present:
        question = f"Capture {agent.title}? wind adds hooks to {agent.settings.settings_path()}"
        if click.confirm(output.printable(question), default=agent is default, err=True):
            wanted.append(agent)
        else:
            choices.record(agent, wanted=False)
    return wanted


def _say_who_is_left_out() -> None:
    chosen, answers, present = choices.chosen(), choices.answers(), registry.present()
    if not chosen:
        commands = map(choices.setup_command, present or registry.every())
        said = "no agent has wind's hooks, so nothing will be captured"
        output.problem("warning", said, f"run: {', or '.join(commands)}")
        return
    for agent in present:
        if agent not in chosen and agent.name not in answers:
            command = choices.setup_command(agent)
            output.say(f"{agent.title} is not captured. To add it: {command}", dim=True)


def install_hooks(agent: Agent) -> None:
    had_hooks = agent.settings.installed_command() is not None
    if agent.settings.install():
        output.say(
            f"Installed {agent.title}'s hooks in {agent.settings.settings_path()}.", dim=True
        )
        register_mcp(agent, only_mend=had_hooks)  # Not if the person removed it.
    choices.record(agent, wanted=True)


def register_mcp(agent: Agent, *, only_mend: bool) -> None:
    try:
        if agent.settings.register_mcp(only_mend=only_mend):
            output.say(f"Registered wind's search with {agent.title}, over MCP.", dim=True)
    except (WindError, OSError) as error:  # Capture does not depend on it.
        failure = explain(error)
        output.problem("warning", f"search is not registered over MCP: {failure}", failure.hint)


def warn_of_silenced_hooks(agent: Agent, checkout: Checkout) -> bool:
    """Warn of what stands in the way of a capture. Return whether the hooks cannot run at all."""
    from wind.capture.secrets import known_values

    if setting := known_values.settings_problem(checkout.root):
        held = "" if isinstance(setting, Harmless) else "captures will wait until this is mended: "
        output.problem("warning", f"{held}{setting}", setting.hint)
    problems = [x for x in agent.settings.problems(checkout.root) if not isinstance(x, Harmless)]
    for problem in problems:
        said = f"nothing will be captured from {agent.title}: {problem}"
        output.problem("warning", said, problem.hint)
    return bool(problems)
