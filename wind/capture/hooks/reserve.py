"""A file that holds some room on the disk, so that a new recording can begin when that is full."""

import os

from wind.util import locations

_SIZE = 1 << 20
_SHARE = 1 << 16  # For one recording's folder, its first events and its secret values.


def release() -> None:
    """Give up one recording's share. The next round of captures takes it back, if there is room."""
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.truncate(_path(), max(os.path.getsize(_path()) - _SHARE, 0))
    except OSError:
        pass


def refill() -> None:
    try:
        disk = os.statvfs(locations.home())
        if disk.f_bavail * disk.f_frsize > 2 * _SIZE:
            with open(os.open(_path(), os.O_WRONLY | os.O_CREAT, 0o600), "ab") as out:
                # Random, since zeros take no room on a disk that compresses.
                out.write(os.urandom(max(_SIZE - out.tell(), 0)))
    except OSError:
        pass  # Nothing depends on it while there is room.


def _path() -> str:
    return f"{locations.home()}/reserve"
