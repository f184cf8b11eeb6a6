"""Runs `wind` as a fork of a process that has imported it already.

Imports are most of what a short command or a hook's worker costs. A fork is still a process of its
own, with the environment, directory and streams that it is given.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import pkgutil
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from wind.util import locations

WIND = str(Path(sys.executable).with_name("wind"))
LANG = "C.UTF-8"
_HOOK = re.compile(
    rf"(?:{{ )?{re.escape(sys.executable)} -EPc '{re.escape(locations.OWN_PROGRAM)}'"
    r" hook (\w+) (\$PPID|\d+) 2>/dev/null \|\| true(?:; })?"
)


class Preloaded:
    def __init__(self, home):
        self._requests, theirs = socket.socketpair()
        env = {"HOME": str(home), "LANG": LANG, "PATH": os.path.dirname(shutil.which("git"))}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, locations.OWN_PROGRAM],
                stdin=theirs,
                cwd=home,
                env=env,
            )

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._requests.close()
        self._process.wait()

    def arguments_for(self, command, env):
        """wind's arguments, if `command` runs it in a way that a fork can stand in for."""
        read_at_start = any(name.startswith(("PYTHON", "LC_", "GIT_PYTHON")) for name in env)
        if read_at_start or env.get("LANG") != LANG or not shutil.which("git", path=env["PATH"]):
            return None
        if command[0] == WIND:
            return command[1:]
        if command[:2] in (["/bin/sh", "-c"], ["sh", "-c"]) and (x := _HOOK.fullmatch(command[2])):
            return ["hook", x[1], x[2].replace("$PPID", str(os.getpid()))]
        return None

    def start(self, arguments, cwd, env, streams):
        ours, theirs = socket.socketpair()
        with theirs:
            descriptors = [stream.fileno() for stream in (theirs, *streams)]
            socket.send_fds(self._requests, [b"."], descriptors)
        ours.sendall(json.dumps([arguments, str(cwd), env]).encode() + b"\n")
        return Fork(ours)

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


def _preload():
    import git  # noqa: F401

    import wind
    from wind.scrub import matcher
    from wind.scrub.scrubber import Scrubber

    for module in pkgutil.walk_packages(wind.__path__, "wind."):
        if module.name not in ("wind.store.engines.postgres", "wind.store.engines.s3"):
            importlib.import_module(module.name)
    compile_rules = matcher.compiled
    remembered = functools.cache(lambda rules, starts: compile_rules(rules, starts=starts))
    matcher.compiled = lambda rules, *, starts: remembered(tuple(rules), starts)
    cases = Path(__file__).parents[1] / "scrub/cases/secrets.txt"
    Scrubber().text(cases.read_text())  # Its expressions are compiled when first needed.
    gc.freeze()


def _serve():
    """Return in each fork, with its request. The process itself ends with its socket."""
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            requests.close()
            return _supervise(socket.socket(fileno=descriptors[0]), descriptors[1:])
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _supervise(channel, streams):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with channel.makefile("rb") as lines:
        request = json.loads(lines.readline())
    pid = os.fork()
    for number, descriptor in enumerate(streams):
        if pid == 0:
            os.dup2(descriptor, number)
        os.close(descriptor)
    if pid == 0:
        os.setpgid(0, 0)
        channel.sendall(b"%10d" % os.getpid())
        channel.close()
        return request
    try:
        channel.sendall(b"%10d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(0)


def _become_wind(arguments, cwd, env):
    from wind.__main__ import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    time.tzset()
    tempfile.tempdir = None
    sys.argv = [WIND, *arguments]
    for name, number in (("stdin", 0), ("stdout", 1), ("stderr", 2)):
        stream, mode = getattr(sys, name), "w" if number else "r"
        options = {"errors": stream.errors, "closefd": False, "buffering": 1 if number == 2 else -1}
        setattr(sys, name, open(number, mode, **options))  # noqa: SIM115
    try:
        main()
    except SystemExit as stop:
        _exit(stop.code or 0)
    _exit(0)


def _exit(status):
    """Skip the interpreter's teardown, which in a fork copies every page."""
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    _preload()
    _become_wind(*_serve())
