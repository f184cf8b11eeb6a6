"""Failures that a person can act on."""

import errno


class WindError(Exception):
    """Names what went wrong, and the next step. Neither may quote a transcript."""

    def __init__(self, problem: str, *, hint: str) -> None:
        super().__init__(problem)
        self.hint = hint


class TooLarge(WindError):
    """Past a stated limit."""


class NotFound(WindError):
    """It does not exist, or the caller may not know that it does."""


class Refused(WindError):
    """A stream will not do this one thing, though it may do others."""


class Forgotten(WindError):
    """The conversation was deleted for good, so no copy of it is taken."""


class Unavailable(WindError):
    """A stream can do nothing for this caller now: it is down or busy, or the login is bad."""


def explain(error: Exception) -> WindError:
    """Any failure as a WindError. An unforeseen one gives its type only: text can hold a secret."""
    if isinstance(error, WindError):
        return error
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return WindError(f"{where}{error.strerror}", hint="free some disk space and try again")
        return WindError(f"{where}{error.strerror}", hint="check that path and its permissions")
    return WindError(
        f"unexpected {type(error).__name__}",
        hint="run it again with WIND_DEBUG=1, and report that with `wind doctor --json`",
    )
