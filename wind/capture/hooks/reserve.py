"""A file that holds some room on the disk, so that a new recording can begin when that is full."""

import os

from wind.util import locations

_SIZE = 1 << 20
_SHARE = 1 << 16  # For one recording's folder, its first events and its secret values.


def release() -> None:
    """Give up one recording's share, if the disk is full."""
    try:
        if _free_bytes() < _SHARE:
            os.truncate(_path(), max(os.path.getsize(_path()) - _SHARE, 0))
    except OSError:
        pass


def refill() -> None:
    try:
        if _free_bytes() > 2 * _SIZE:
            with open(os.open(_path(), os.O_WRONLY | os.O_CREAT, 0o600), "ab") as out:
                # Random, since zeros take no room on a disk that compresses.
                out.write(os.urandom(max(_SIZE - out.tell(), 0)))
    except OSError:
        pass  # Nothing depends on it while there is room.


def _free_bytes() -> int:
    disk = os.statvfs(locations.home())
    return disk.f_bavail * disk.f_frsize


def _path() -> str:
    return f"{locations.home()}/reserve"
