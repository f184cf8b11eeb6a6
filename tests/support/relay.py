"""Stands in for a process that `fork_server.py` forks: relay.py SOCKET ARGUMENTS

It hands over its streams, and ends with the fork. Killing it kills the fork. It starts hundreds of
times, so it imports only what is written in C.
"""

import _socket
import marshal
import os
import sys


def request(address, command, cwd, env, descriptors):
    """Return the channel on which the fork's pid will come, and then its status."""
    channel = _socket.socket(_socket.AF_UNIX)
    channel.connect(address)
    body = marshal.dumps([command, str(cwd), env])
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in descriptors)
    channel.sendmsg([b"%10d" % len(body)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    channel.sendall(body)
    return channel


if __name__ == "__main__":
    channel = request(sys.argv[1], sys.argv[2:], os.getcwd(), dict(os.environ), [0, 1, 2])
    os._exit(int(channel.recv(20, _socket.MSG_WAITALL)[10:] or 1))
