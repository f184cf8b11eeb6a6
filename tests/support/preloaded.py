"""Runs `wind` as a fork of a process that has imported it already.

Imports are most of what a short command or a hook's worker costs. A fork is still a process of its
own, with the environment, directory and streams that it is given.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

from tests.support import relay
from wind.util import locations

WIND = str(Path(sys.executable).with_name("wind"))
LANG = "C.UTF-8"
_HERE = Path(__file__).parent
_RELAY = (sys.executable, "-IS", str(_HERE / "relay.py"))
_HOOK = re.compile(
    rf"(?:{{ )?{re.escape(sys.executable)} -EPc '{re.escape(locations.OWN_PROGRAM)}'"
    r" hook (\w+) (\$PPID|\d+) 2>/dev/null \|\| true(?:; })?"
)


class Preloaded:
    """`rules` is a folder for the compiled scrub rules."""

    def __init__(self, home, rules):
        self._home, self._rules, self._stack = home, rules, ExitStack()
        self._starting, self._socket = threading.Lock(), None

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._stack.close()

    def _address(self):
        """Start the process at the first need, since many tests have none."""
        with self._starting:
            self._socket = self._socket or self._start_server()
        return self._socket

    def _start_server(self):
        # A socket's path must be short.
        address = self._stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")) + "/socket"
        env = {"HOME": str(self._home), "LANG": LANG, "PATH": os.path.dirname(shutil.which("git"))}
        # The last argument is what a worker is known by among the machine's processes.
        arguments = (_HERE / "fork_server.py", self._rules, locations.OWN_PROGRAM)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen(64)
            command = [sys.executable, "-P", *arguments]
            # In a group of its own, it outlasts Ctrl-C, and can still end its forks.
            process = subprocess.Popen(
                command, stdin=listener, cwd=self._home, env=env, process_group=0
            )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return address

    def arguments_for(self, command, env):
        """Return the script and its arguments, if a fork can stand in for `command`."""
        read_at_start = any(name.startswith(("PYTHON", "LC_", "GIT_PYTHON")) for name in env)
        if read_at_start or env.get("LANG") != LANG or not shutil.which("git", path=env["PATH"]):
            return None
        if command[0] == WIND:  # An agent gets the parent that it would really have.
            return None if command[1:2] == ["up"] and "--no-launch" not in command else command
        if command[1:2] == ["-P"] and Path(command[2]).parent == _HERE:
            return command[2:]
        if command[:2] in (["/bin/sh", "-c"], ["sh", "-c"]) and (x := _HOOK.fullmatch(command[2])):
            return [WIND, "hook", x[1], x[2].replace("$PPID", str(os.getpid()))]
        return None

    def relayed(self, *arguments):
        """Return a command that any program can run, and that has `wind ARGUMENTS` forked."""
        return [*_RELAY, self._address(), WIND, *arguments]

    def start(self, arguments, cwd, env, streams):
        descriptors = [stream.fileno() for stream in streams]
        return Fork(relay.request(self._address(), arguments, cwd, env, descriptors))

    def run(self, arguments, cwd, env, data, timeout):
        """Return its status, and what it wrote to each stream."""
        with ExitStack() as stack:
            streams = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(3)]
            streams[0].write(data)
            streams[0].seek(0)
            status = self.start(arguments, cwd, env, streams).wait(timeout)
            return status, *(stream.seek(0) or stream.read() for stream in streams[1:])


class Fork:
    """As much of a `Popen` as the tests use. It leads a process group of its own."""

    def __init__(self, channel):
        self._channel, self.returncode = channel, None
        self.pid = int(channel.recv(10, socket.MSG_WAITALL))

    def wait(self, timeout=None):
        if self.returncode is None:
            self._channel.settimeout(timeout)
            self.returncode = int(self._channel.recv(10))
            self._channel.close()
        return self.returncode

    def poll(self):
        try:
            return self.wait(0)
        except BlockingIOError:
            return None

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
