"""Chooses the hook or the CLI before importing either: a hook cannot afford the CLI's imports."""

import gc
import os
import sys

# click, msgspec and pathlib import these, and seldom use them.
_SELDOM_USED = ("hashlib", "ipaddress", "linecache", "msgspec.inspect", "textwrap", "tokenize")


def main() -> None:
    sys.modules["httpx._main"] = None  # type: ignore[assignment]  # Its own CLI is slow to import.
    gc.set_threshold(100_000)  # Collecting during the imports only slows them.
    if sys.argv[1:2] == ["hook"]:
        from wind import hook

        hook.main(sys.argv[2:])
    else:
        _run_command()


def _run_command() -> None:
    import atexit

    from wind.util import imports

    statuses: list[object] = []
    atexit.register(_exit_at_once, statuses)  # The first to be registered is the last to run.
    if not os.environ.get("WIND_DATABASE_URL"):  # peewee would import it, which is slow.
        sys.modules["psycopg"] = None  # type: ignore[assignment]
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
