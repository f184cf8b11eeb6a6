"""Reads billing context from Claude Code's login state: named keys only, as it holds secrets."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from wind.agents.runs import Run
from wind.model.records import Billing
from wind.util import formats, log

_FIELDS = {
    "billingType": "billing_type",
    "seatTier": "seat_tier",
    "organizationName": "organization_name",
    "organizationUuid": "organization_id",
    "accountUuid": "account_id",
    "emailAddress": "account_email",
}


def state_path() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")


def billing(runs: Sequence[Run]) -> Billing:
    found = log.best_effort("login state", _account) or {}
    subscribed = "subscription" in found.get("billing_type", "")
    return Billing(
        "subscription" if subscribed else "unknown",
        api_key_present=bool(os.environ.get("ANTHROPIC_API_KEY")),
        **found,
    )


def _account() -> dict[str, str]:
    account = json.loads(formats.read_text(state_path()) or "{}").get("oauthAccount") or {}
    return {
        field: account[key] for key, field in _FIELDS.items() if isinstance(account.get(key), str)
    }
