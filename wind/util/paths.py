"""Where wind keeps things."""

from pathlib import Path

from wind.util import locations


def home() -> Path:
    return Path(locations.home())


def config() -> Path:
    return home() / "config.toml"


def credentials() -> Path:
    return home() / "credentials.toml"


def sessions() -> Path:
    return home() / locations.SESSIONS


def running() -> Path:
    return home() / locations.RUNNING


def workers_lock() -> Path:
    return home() / locations.WORKERS_LOCK


def spool() -> Path:
    return home() / "spools" / "traces"


def running_spool() -> Path:
    return home() / "spools" / "running"


def withdrawals() -> Path:
    return home() / "spools" / "withdrawals"


def notes() -> Path:
    return home() / "spools" / "notes"


def outcomes() -> Path:
    return home() / "spools" / "outcomes"


def problems() -> Path:
    return home() / locations.PROBLEMS


def store() -> Path:
    return home() / "store"


def logs() -> Path:
    return home() / "logs"


def cache() -> Path:
    return home() / "cache"


def template(name: str) -> Path:
    """Return a template's path: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "templates"
    return (folder if folder.is_dir() else package.parent / "templates") / name
