"""Reads billing context from the rollout. Codex's auth.json holds tokens, and is never opened."""

import os
from collections.abc import Sequence
from contextlib import suppress

from wind.agents.codex import config, hook, lines, rollouts
from wind.agents.codex.rollouts import Rollout
from wind.agents.runs import Run
from wind.model.records import Billing
from wind.util.errors import WindError

_KEYS = ("OPENAI_API_KEY", "CODEX_API_KEY")


def key_variables() -> tuple[str, ...]:
    return (*_KEYS, "CODEX_ACCESS_TOKEN", *_provider_keys().values())


def billing(runs: Sequence[Run]) -> Billing:
    rollout = rollouts.latest(runs)
    header = rollout.header if rollout else lines.Header()
    plan = _plan(rollout) if rollout else None
    keys = [*_KEYS, _provider_keys().get(header.model_provider or "", "")]
    return Billing(
        "subscription" if plan else "unknown",
        seat_tier=plan,
        account_id=header.creator_account_id,
        api_key_present=any(os.environ.get(name) for name in keys),
    )


def environment_is_own(run: Run) -> bool:
    """Tell whether the run has the person's own environment.

    An app server, the daemon or an editor's, has that of whatever started it.
    """
    import psutil

    if hook.under_daemon():
        return False
    try:
        return "app-server" not in psutil.Process(run.pid).cmdline()
    except psutil.NoSuchProcess:  # It ended with its conversation, which a server does not.
        return True


def _plan(rollout: Rollout) -> str | None:
    """Read the plan from the rollout's rate limits, which name one only for a ChatGPT login."""
    limits = (line.payload.rate_limits for line in rollouts.last_lines(rollout.path))
    return next(filter(None, (lines.string_in(one, "plan_type") for one in limits)), None)


def _provider_keys() -> dict[str, str]:
    with suppress(WindError, OSError):  # `wind doctor` reports a broken file.
        providers = config.table(config.load(), "model_providers")
        named = {name: config.table(providers, name).get("env_key") for name in providers}
        return {name: key for name, key in named.items() if isinstance(key, str)}
    return {}
