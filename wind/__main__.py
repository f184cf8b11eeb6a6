"""Chooses the hook or the CLI before importing either: a hook cannot afford the CLI's imports."""

import gc
import os
import sys


def main() -> None:
    sys.modules["httpx._main"] = None  # type: ignore[assignment]  # Its own CLI is slow to import.
    # Collecting during the imports, and again at the exit, is a fifth of a search's time.
    gc.set_threshold(100_000)
    if sys.argv[1:2] == ["hook"]:
        from wind import hook

        hook.main(sys.argv[2:])
    else:
        if not os.environ.get("WIND_DATABASE_URL"):  # peewee would import it, which is slow.
            sys.modules["psycopg"] = None  # type: ignore[assignment]
        from wind.cli import app

        try:
            app.main()
        finally:
            gc.freeze()


if __name__ == "__main__":
    main()
