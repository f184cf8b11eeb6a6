"""The checks of each agent: its version, its hooks, and a trial run through them."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

from wind.agents import choices, registry
from wind.agents.base import Agent
from wind.doctor import canary
from wind.doctor.report import Check, finding
from wind.model import config
from wind.model.manifest import Checkout


def probes(checkout: Checkout | None) -> dict[str, Callable[[], Iterator[Check]]]:
    return {f"{agent.name} hooks": partial(_agent, agent, checkout) for agent in registry.every()}


def _agent(agent: Agent, checkout: Checkout | None) -> Iterator[Check]:
    chosen, present, command = choices.chosen(), registry.present(), choices.setup_command(agent)
    if agent in chosen:
        yield from _chosen_agent(agent, checkout, only_one=len(chosen) == 1)
    elif chosen and agent in present:
        yield Check(agent.name, "ok", f"{agent.title} is not captured; `{command}` adds it")
    elif not chosen and agent in (present or [registry.get(config.Config().agent)]):
        detail = "no agent has wind's hooks, so nothing is captured"
        yield Check(f"{agent.name} hooks", "fail", detail, f"run: {command}")


def _chosen_agent(agent: Agent, checkout: Checkout | None, *, only_one: bool) -> Iterator[Check]:
    yield _version(agent)
    if agent.caveat:
        yield Check(f"{agent.name} note", "ok", agent.caveat)
    name = f"{agent.name} hooks"
    found = agent.settings.problems(checkout.root if checkout else None)
    for check in (finding(name, problem) for problem in found):
        if check.status == "fail" and not only_one:
            check.fix = f"{check.fix}; or, to leave it out: {choices.setup_command(agent)} --remove"
        yield check
    if not found:
        yield Check(name, "ok", f"installed in {agent.settings.settings_path()}")
    if command := agent.settings.installed_command():
        yield canary.check(agent, command)


def _version(agent: Agent) -> Check:
    program = shutil.which(agent.program)
    if program is None:
        return Check(agent.name, "warn", f"{agent.title} is not on PATH", agent.how_to_install)
    try:
        output = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        output = b""
    version = re.search(r"\d+(\.\d+)+", output.decode(errors="replace"))
    if version is None:
        return Check(agent.name, "warn", f"{agent.title} gives no version", agent.how_to_install)
    if tuple(map(int, version[0].split("."))) < agent.oldest_version:
        oldest = ".".join(map(str, agent.oldest_version))
        detail = f"{agent.title} {version[0]} is older than {oldest}, the oldest that wind supports"
        return Check(agent.name, "warn", detail, agent.how_to_install)
    return Check(agent.name, "ok", f"{agent.title} {version[0]}")
