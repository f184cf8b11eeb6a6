"""Brings loopback up in a new network namespace, then runs a command."""

import fcntl
import os
import signal
import socket
import struct
import sys

SET_INTERFACE_FLAGS, UP = 0x8914, 1

with socket.socket() as handle:
    fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background job begins by ignoring it.
os.execv(sys.argv[1], sys.argv[1:])
