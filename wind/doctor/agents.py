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
    return {f"{agent.NAME} hooks": partial(_agent, agent, checkout) for agent in registry.every()}


def _agent(agent: Agent, checkout: Checkout | None) -> Iterator[Check]:
    chosen, present, command = choices.chosen(), registry.present(), choices.setup_command(agent)
    if agent in chosen:
        yield from _chosen_agent(agent, checkout, only_one=len(chosen) == 1)
    elif chosen and agent in present:
        yield Check(agent.NAME, "ok", f"{agent.TITLE} is not captured; `{command}` adds it")
    elif not chosen and agent in (present or [registry.get(config.Config().agent)]):
        detail = "no agent has wind's hooks, so nothing is captured"
        yield Check(f"{agent.NAME} hooks", "fail", detail, f"run: {command}")


def _chosen_agent(agent: Agent, checkout: Checkout | None, *, only_one: bool) -> Iterator[Check]:
    yield _version(agent)
    if agent.ADVICE:
        yield Check(f"{agent.NAME} note", "ok", agent.ADVICE)
    name = f"{agent.NAME} hooks"
    found = agent.hooks.problems(checkout.root if checkout else None)
    for check in (finding(name, problem) for problem in found):
        if check.status == "fail" and not only_one:
            check.fix = f"{check.fix}; or, to leave it out: {choices.setup_command(agent)} --remove"
        yield check
    if not found:
        yield Check(name, "ok", f"installed in {agent.hooks.settings_path()}")
    if command := agent.hooks.installed_command():
        yield canary.check(agent, command)


def _version(agent: Agent) -> Check:
    program = shutil.which(agent.PROGRAM)
    if program is None:
        return Check(agent.NAME, "warn", f"{agent.TITLE} is not on PATH", agent.HOW_TO_INSTALL)
    try:
        said = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        said = b""
    version = re.search(r"\d+(\.\d+)+", said.decode(errors="replace"))
    if version is None:
        return Check(agent.NAME, "warn", f"{agent.TITLE} gives no version", agent.HOW_TO_INSTALL)
    if tuple(map(int, version[0].split("."))) < agent.OLDEST_VERSION:
        oldest = ".".join(map(str, agent.OLDEST_VERSION))
        detail = f"{agent.TITLE} {version[0]} is older than {oldest}, the oldest that wind supports"
        return Check(agent.NAME, "warn", detail, agent.HOW_TO_INSTALL)
    return Check(agent.NAME, "ok", f"{agent.TITLE} {version[0]}")
