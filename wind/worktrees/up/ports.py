"""A port for each worktree's development server."""

import errno
import os
import socket
import zlib
from contextlib import suppress

from wind.util.errors import WindError
from wind.worktrees import known, worktree
from wind.worktrees.repository import Repository

# Above the ports that frameworks default to, and below those that the kernel hands out.
PORTS = range(20000, 30000)


def choose(repository: Repository, name: str) -> int:
    """Pick a port that no server or worktree has, and the same one for the same name if it can."""
    promised: set[int | None] = set()
    for common_dir in {repository.common_dir, *known.common_dirs()}:
        with suppress(WindError, OSError):  # Another repository's trouble is not this one's.
            promised |= {one.record.port for one in worktree.linked(common_dir) if one.record}
    first = zlib.crc32(os.fsencode(f"{repository.name}/{name}"))
    for step in range(len(PORTS)):
        port = PORTS[(first + step) % len(PORTS)]
        if port not in promised and _is_free(port):
            return port
    raise WindError(f"no port from {PORTS[0]} to {PORTS[-1]} is free", hint="stop some servers")


def _is_free(port: int) -> bool:
    for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        try:
            with socket.socket(family) as probe:
                probe.bind((address, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:  # Anything else says nothing of this port.
                return False
    return True
