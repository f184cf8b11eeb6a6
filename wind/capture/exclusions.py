"""The conversations that this machine keeps out of captures, forks and imports.

Each is an empty file named for a hash of its id. Hooks add them, so this imports next to nothing.
"""

import os

from wind.util import locations

OFF = "off"  # A process held it with WIND_TRACE=off.
ELSEWHERE = "elsewhere"  # A process wrote to it whose turns are not for this worktree's stream.
FORGOTTEN = "forgotten"


def add(conversation: str, reason: str) -> None:
    add_hash(_hashed(conversation), reason)


def add_hash(conversation_hash: str, reason: str) -> None:
    path = _path(conversation_hash, reason)
    for folder in (locations.home(), os.path.dirname(path)):
        os.makedirs(folder, mode=0o700, exist_ok=True)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    os.utime(path)


def last_added(conversation: str, *reasons: str) -> float | None:
    """Return when it was last excluded for one of `reasons`, or None if it never was."""
    paths = (_path(_hashed(conversation), reason) for reason in reasons)
    return max((os.path.getmtime(path) for path in paths if os.path.exists(path)), default=None)


def has(conversation: str, *reasons: str) -> bool:
    return last_added(conversation, *reasons) is not None


def has_any(*reasons: str) -> bool:
    folder = f"{locations.home()}/{locations.EXCLUDED}"
    return os.path.isdir(folder) and any(name.endswith(reasons) for name in os.listdir(folder))


def has_hash(conversation_hash: str, reason: str) -> bool:
    return os.path.exists(_path(conversation_hash, reason))


def _path(conversation_hash: str, reason: str) -> str:
    return f"{locations.home()}/{locations.EXCLUDED}/{conversation_hash}.{reason}"


def _hashed(conversation: str) -> str:
    """Hash an id as `messages.hashed` does, since that is too slow for a hook to import."""
    import hashlib

    return hashlib.sha256(conversation.encode(errors="replace")).hexdigest()
