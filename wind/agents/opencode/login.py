"""Reads billing context from opencode's logins: only `type`, since that file holds secrets."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from wind.agents.opencode import hook
from wind.agents.runs import Run
from wind.model.records import Billing
from wind.util import formats, log

PROVIDER_KEYS = {
    "amazon-bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "azure": ("AZURE_API_KEY",),
    "cerebras": ("CEREBRAS_API_KEY",),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "fireworks-ai": ("FIREWORKS_API_KEY",),
    "google": ("GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "groq": ("GROQ_API_KEY",),
    "mistral": ("MISTRAL_API_KEY",),
    "moonshotai": ("MOONSHOT_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "opencode": ("OPENCODE_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY",),
    "togetherai": ("TOGETHER_API_KEY",),
    "vercel": ("AI_GATEWAY_API_KEY",),
    "xai": ("XAI_API_KEY",),
    "zai": ("ZHIPU_API_KEY",),
}
INLINE_LOGINS = "OPENCODE_AUTH_CONTENT"


class _Login(Struct):
    type: str | None = None


def billing(runs: Sequence[Run]) -> Billing:
    """Build billing context, as "unknown": nothing says if an `oauth` login is a subscription."""
    providers = [event.provider for run in runs for event in run.events if event.provider]
    if not providers:
        return Billing("unknown")
    keys = PROVIDER_KEYS.get(providers[-1])
    return Billing(
        "unknown",
        billing_type=log.best_effort("login state", lambda: _login_type(providers[-1])),
        api_key_present=any(map(os.environ.get, keys)) if keys else None,
    )


def _login_type(provider: str) -> str | None:
    text = os.environ.get(INLINE_LOGINS) or formats.read_text(Path(hook.data_dir(), "auth.json"))
    logins = msgspec.json.decode(text or "{}", type=dict[str, msgspec.Raw])
    return msgspec.json.decode(logins[provider], type=_Login).type if provider in logins else None
