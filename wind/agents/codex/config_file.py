"""Codex's home, and reading its config.toml."""

import os
from pathlib import Path

from wind.model.records import Json
from wind.util import formats
from wind.util.errors import WindError


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def path() -> Path:
    return home() / "config.toml"


def load(source: Path | None = None) -> Json:
    import tomllib

    source = source or path()
    try:
        return tomllib.loads(formats.read_text(source) or "")
    except tomllib.TOMLDecodeError as error:
        hint = "mend it, then run: wind setup"
        raise WindError(f"{source} is not valid TOML: {error}", hint=hint) from None


def table(settings: Json, *keys: str) -> Json:
    """Empty where there is none."""
    for key in keys:
        inner = settings.get(key)
        settings = inner if isinstance(inner, dict) else {}
    return settings
