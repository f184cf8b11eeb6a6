"""Chooses the hook or the CLI before importing either: a hook cannot afford the CLI's imports."""

import gc
import os
import sys
from _frozen_importlib_external import (  # `importlib` has these too, and is slow to import.
    SourceFileLoader,
    spec_from_file_location,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec

# click, msgspec and pathlib import these, and seldom use them.
_SELDOM_USED = ("hashlib", "ipaddress", "linecache", "msgspec.inspect", "textwrap", "tokenize")


class _OwnModules:
    """Finds wind's modules by their names. Python's own finder lists each package's folder."""

    @staticmethod
    def find_spec(name: str, path: "Sequence[str] | None", _: object = None) -> "ModuleSpec | None":
        if not (path and name.startswith("wind.")):
            return None
        stem = f"{path[0]}/{name.rpartition('.')[2]}"
        for file, folders in ((f"{stem}.py", None), (f"{stem}/__init__.py", [stem])):
            if os.access(file, os.F_OK):
                loader = SourceFileLoader(name, file)
                return spec_from_file_location(
                    name, file, loader=loader, submodule_search_locations=folders
                )
        return None


def main() -> None:
    sys.modules["httpx._main"] = None  # type: ignore[assignment]  # Its own CLI is slow to import.
    if sys.argv[1:2] == ["hook"] or not os.environ.get("WIND_DATABASE_URL"):
        sys.modules["psycopg"] = None  # type: ignore[assignment]  # peewee would import it, slowly.
    gc.set_threshold(100_000)  # Collecting during the imports only slows them.
    if sys.argv[1:2] == ["hook"]:
        sys.meta_path.insert(0, _OwnModules)
        from wind import hook

        hook.main(sys.argv[2:])
    else:
        _run_command()


def _run_command() -> None:
    import atexit

    from wind.util import imports

    statuses: list[object] = []
    atexit.register(_exit_at_once, statuses)  # The first to be registered is the last to run.
    with imports.deferred(*_SELDOM_USED), imports.hidden("typing_extensions"):
        import pathlib  # noqa: F401

        from wind.cli import app
    try:
        app.main()
    except SystemExit as stop:
        statuses.append(stop.code)
        raise


def _exit_at_once(statuses: list[object]) -> None:
    """Skip the interpreter's teardown, which only frees memory."""
    match statuses:
        case [int(status)]:
            try:
                sys.stdout.flush()
                sys.stderr.flush()
            except (OSError, ValueError, AttributeError):  # Python reports these itself.
                return
            os._exit(status)


if __name__ == "__main__":
    main()
