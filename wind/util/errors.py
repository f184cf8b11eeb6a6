"""Failures that a person can act on."""

import errno

_longest_line = 0  # In bytes. A line is held whole, so it decides how much memory is needed.


class WindError(Exception):
    """A failure that names what went wrong, and the next step. Neither may quote a transcript."""

    def __init__(self, problem: str, *, hint: str) -> None:
        super().__init__(problem)
        self.hint = hint

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle it without calling `__init__`, so that any subclass can leave a worker process."""
        return _rebuilt, (type(self), self.args), self.__dict__


def _rebuilt(kind: type[WindError], arguments: tuple[object, ...]) -> WindError:
    return kind.__new__(kind, *arguments)


class Harmless(WindError):
    """A problem that is worth mending, though no trace is lost to it."""


class TooLarge(WindError):
    """An input that is past a stated limit."""


class NotFound(WindError):
    """Something that does not exist, or that the caller may not know of."""


class Refused(WindError):
    """A stream's refusal of this one request, though it may take others."""


class Forbidden(Refused):
    """A refusal to change something that the caller may know of."""


class Forgotten(WindError):
    """The conversation was deleted for good, so no copy of it is taken."""


class Unavailable(WindError):
    """A stream can do nothing for this caller now: it is down or busy, or the login is bad."""


class Busy(Unavailable):
    """A refusal because too much was asked at once."""

    def __init__(self, problem: str, *, seconds: int) -> None:
        super().__init__(problem, hint=f"try again in {seconds} s; no trace is lost meanwhile")
        self.seconds = seconds


class BadToken(Unavailable):
    """There is no login for the stream, or not the right one."""


def record_line_size(size: int) -> None:
    """Remember the longest line read, for `explain` to name if memory runs out."""
    global _longest_line
    _longest_line = max(_longest_line, size)


class WorkerFailed(Exception):
    """A bug in a worker. It has the failure's type and place, and none of its text."""


def explain(error: Exception) -> WindError:
    """Turn any failure into a WindError.

    An unforeseen one gives its type only, since its text can hold a secret.
    """
    if isinstance(error, WindError):
        return error
    if isinstance(error, MemoryError):
        return _out_of_memory()
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return WindError(f"{where}{error.strerror}", hint="free some disk space and try again")
        return WindError(f"{where}{error.strerror}", hint="check that path and its permissions")
    return WindError(
        f"unexpected {signature(error)}",
        hint="this is a bug in wind: report it with the output of `wind doctor --json`",
    )


def _out_of_memory() -> TooLarge:
    global _longest_line
    megabytes, _longest_line = round(_longest_line / 10**6), 0
    if not megabytes:
        return TooLarge("memory ran out", hint="free some memory and try again")
    return TooLarge(
        f"memory ran out on a line of {megabytes} MB or more",
        hint="a line needs about four times its size: free that much memory and try again",
    )


def signature(error: Exception) -> str:
    """Name an error's type, and the last line of wind's that it passed through."""
    place, step = "", error.__traceback__
    while step:
        module = step.tb_frame.f_globals.get("__name__", "")
        place = f" in {module}:{step.tb_lineno}" if module.startswith("wind.") else place
        step = step.tb_next
    return type(error).__name__ + place
