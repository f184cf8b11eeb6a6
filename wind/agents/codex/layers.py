"""Codex's layers of settings, and what in them keeps wind's hooks from capturing."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from string import Template

from wind.agents import hook_environment
from wind.agents.codex import config_file
from wind.agents.hook_environment import Variable
from wind.model.manifest import Checkout
from wind.model.records import Json
from wind.util import formats
from wind.util.errors import WindError

SYSTEM_FOLDER = Path("/etc/codex")
_FEATURE_NAMES = ("codex_hooks", "hooks")  # The later wins.
_VARIABLE = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(WIND_TRACE|WIND_HOME|HOME)[ \t]*=[ \t]*"""
    r"""(?:"([^"]*)"|'([^']*)'|(\S*))""",
    re.MULTILINE,
)


def problems(worktree: Path | None) -> Iterator[WindError]:
    if culprit := _switched_off_by(worktree):
        yield WindError(f"{culprit} turns hooks off", hint="remove that setting")
    yield from hook_environment.problems(_variables())


def _switched_off_by(worktree: Path | None) -> str | None:
    requirements = SYSTEM_FOLDER / "requirements.toml"
    if _load(requirements).get("allow_managed_hooks_only"):
        return f"allow_managed_hooks_only in {requirements}"
    project = [worktree / ".codex/config.toml"] if worktree and _is_trusted(worktree) else []
    paths = [SYSTEM_FOLDER / "config.toml", config_file.path(), *project]
    culprit = None
    for path in [*paths, SYSTEM_FOLDER / "managed_config.toml", requirements]:  # The later wins.
        features = config_file.table(_load(path), "features")
        for name in filter(features.__contains__, _FEATURE_NAMES):
            culprit = None if features[name] else f"features.{name} in {path}"
    return culprit


def _is_trusted(worktree: Path) -> bool:
    """Codex reads a project's settings only then. A worktree has its main checkout's trust."""
    checkout, settings = Checkout.find(worktree), _load(config_file.path())
    roots = [worktree, *([checkout.common_dir.parent] if checkout else [])]
    levels = (
        config_file.table(settings, "projects", str(root)).get("trust_level") for root in roots
    )
    return next(filter(None, levels), None) == "trusted"


def _load(path: Path) -> Json:
    with suppress(WindError, OSError):
        return config_file.load(path)
    return {}


def _variables() -> dict[str, Variable]:
    """Read wind's variables from the .env that Codex loads. It holds keys, so read no others."""
    path, text = config_file.home() / ".env", None
    with suppress(WindError, OSError):
        text = formats.read_text(path) if path.is_file() else None  # A FIFO would block.
    return {
        name: Variable(Template(double or bare).safe_substitute(os.environ) or single, path)
        for name, double, single, bare in _VARIABLE.findall(text or "")
    }
