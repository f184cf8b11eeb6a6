"""Chooses the hook or the CLI before importing either: a hook cannot afford the CLI's imports."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        from wind import hook

        hook.main(sys.argv[2:])
    else:
        from wind.cli import app

        app.main()


if __name__ == "__main__":
    main()
