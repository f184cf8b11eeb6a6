"""The person's `config.toml`, and a repository's `.wind.toml`. wind rewrites neither."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field

from wind.util import formats, paths
from wind.util.errors import WindError

AGENTS = ("claude", "codex", "cursor", "opencode")  # Each is a package in `wind.agents`.
REPOSITORY_FILE = ".wind.toml"


class Section(Struct, forbid_unknown_fields=True):
    pass


class Scrub(Section):
    patterns: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)


class Worktrees(Section):
    location: str = "../worktrees/{repo}-{name}"  # From the main checkout.


class Streaming(Section):
    live: bool = False  # For new connections to a server.


class Miner(Section):
    turn_end: bool = False
    router_url: str = ""

    @property
    def is_on(self) -> bool:
        return self.turn_end and bool(self.router_url)


class Notify(Section):
    command: str = ""
    timeout: Annotated[float, Meta(gt=0, le=600)] = 10  # In seconds.


class Config(Section):
    version: int = 1
    agent: str = "claude"
    scrub: Scrub = field(default_factory=Scrub)
    stream: Streaming = field(default_factory=Streaming)
    worktrees: Worktrees = field(default_factory=Worktrees)
    miner: Miner = field(default_factory=Miner)
    notify: Notify = field(default_factory=Notify)


class RepositoryScrub(Section):
    patterns: list[str] = field(default_factory=list)
    # Read only to be warned of: a repository that you cloned must not exempt your secrets.
    allow: list[str] = field(default_factory=list)


class Setup(Section):
    command: str = ""


class RepositoryConfig(Section):
    version: int = 1
    setup: Setup = field(default_factory=Setup)
    scrub: RepositoryScrub = field(default_factory=RepositoryScrub)
    notify: Notify | None = None  # Read only to be warned of: it would run the repository's code.


def load() -> Config:
    hint = "mend it; docs/configuration.md lists the keys"
    settings = formats.read_toml(paths.config(), Config, hint=hint) or Config()
    if settings.agent not in AGENTS:
        known = ", ".join(AGENTS)
        raise WindError(
            f"{paths.config()}: unknown agent {settings.agent!r}", hint=f"use one of: {known}"
        )
    return settings


def load_repository(path: Path) -> RepositoryConfig:
    hint = "mend it; its keys are setup.command and scrub.patterns"
    return formats.read_toml(path, RepositoryConfig, hint=hint) or RepositoryConfig()
