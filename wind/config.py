"""The person's `config.toml`, and a repository's `.wind.toml`. wind rewrites neither."""

from pathlib import Path

from msgspec import Struct, field

from wind import formats, paths

REPOSITORY_FILE = ".wind.toml"


class Section(Struct, forbid_unknown_fields=True):
    pass


class Scrub(Section):
    patterns: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)


class Config(Section):
    version: int = 1
    scrub: Scrub = field(default_factory=Scrub)


class RepositoryScrub(Section):
    """No `allow`: a repository that you cloned must not be able to exempt your secrets."""

    patterns: list[str] = field(default_factory=list)


class RepositoryConfig(Section):
    version: int = 1
    scrub: RepositoryScrub = field(default_factory=RepositoryScrub)


def load() -> Config:
    hint = "mend it; docs/configuration.md lists the keys"
    return formats.read_toml(paths.config(), Config, hint=hint) or Config()


def load_repository(path: Path) -> RepositoryConfig:
    hint = "mend it; a repository can add scrub.patterns, and only config.toml can allow values"
    return formats.read_toml(path, RepositoryConfig, hint=hint) or RepositoryConfig()
