"""Stands in for a process that `preloaded.py` forks: relay.py SOCKET ARGUMENTS

It hands over its streams, and ends with the fork. Killing it kills the fork.
"""

import json
import os
import socket
import sys


def request(address, command, cwd, env, descriptors):
    """Return the channel on which the fork's pid will come, and then its status."""
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(address)
    socket.send_fds(channel, [b"."], descriptors)
    channel.sendall(json.dumps([command, str(cwd), env]).encode() + b"\n")
    return channel


if __name__ == "__main__":
    with request(sys.argv[1], sys.argv[2:], os.getcwd(), dict(os.environ), [0, 1, 2]) as channel:
        sys.exit(int(channel.makefile("rb").read()[10:] or 1))
