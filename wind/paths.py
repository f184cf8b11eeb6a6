"""Where wind keeps things."""

from pathlib import Path

from wind import lookup


def home() -> Path:
    return Path(lookup.home())


def config() -> Path:
    return home() / "config.toml"


def credentials() -> Path:
    return home() / "credentials.toml"


def sessions() -> Path:
    return home() / lookup.SESSIONS


def running() -> Path:
    return home() / lookup.RUNNING


def workers_lock() -> Path:
    return home() / lookup.WORKERS_LOCK


def spool() -> Path:
    return home() / "spools" / "traces"


def remarks() -> Path:
    return home() / "spools" / "notes"


def problems() -> Path:
    return home() / lookup.PROBLEMS


def store() -> Path:
    return home() / "store"


def logs() -> Path:
    return home() / "logs"


def cache() -> Path:
    return home() / "cache"


def template(name: str) -> Path:
    """A wheel has `templates/` inside the package; a checkout has it beside the package."""
    package = Path(__file__).parent
    folder = package / "templates"
    return (folder if folder.is_dir() else package.parent / "templates") / name
