"""Runs `wind` as a fork of a process that has imported it already.

Imports are most of what a short command or a hook's worker costs. A fork is still a process of its
own, with the environment, directory and streams that it is given.
"""

import atexit
import functools
import gc
import importlib
import io
import json
import os
import pkgutil
import re
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from wind.util import locations

WIND = str(Path(sys.executable).with_name("wind"))
LANG = "C.UTF-8"
WORKER = "anyio.to_process"
_HERE = Path(__file__).parent
_RELAY = (sys.executable, "-IS", str(_HERE / "relay.py"))
_HOOK = re.compile(
    rf"(?:{{ )?{re.escape(sys.executable)} -EPc '{re.escape(locations.OWN_PROGRAM)}'"
    r" hook (\w+) (\$PPID|\d+) 2>/dev/null \|\| true(?:; })?"
)


class Preloaded:
    def __init__(self, home):
        self._folder = tempfile.TemporaryDirectory(dir="/tmp")  # A socket's path must be short.
        self._address = f"{self._folder.name}/socket"
        env = {"HOME": str(home), "LANG": LANG, "PATH": os.path.dirname(shutil.which("git"))}
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self._address)
            listener.listen(64)
            command = [sys.executable, "-P", __file__, locations.OWN_PROGRAM]
            self._process = subprocess.Popen(command, stdin=listener, cwd=home, env=env)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

    def arguments_for(self, command, env):
        """Return the script and its arguments, if a fork can stand in for `command`."""
        read_at_start = any(name.startswith(("PYTHON", "LC_", "GIT_PYTHON")) for name in env)
        if read_at_start or env.get("LANG") != LANG or not shutil.which("git", path=env["PATH"]):
            return None
        if command[0] == WIND:  # An agent gets the parent that it would really have.
            return None if command[1:2] == ["up"] and "--no-launch" not in command else command
        if command[1:3] == ["-P", str(_HERE / "dying.py")]:
            return command[2:]
        if command[:2] in (["/bin/sh", "-c"], ["sh", "-c"]) and (x := _HOOK.fullmatch(command[2])):
            return [WIND, "hook", x[1], x[2].replace("$PPID", str(os.getpid()))]
        return None

    def relayed(self, *arguments):
        """Return a command that any program can run, and that has `wind ARGUMENTS` forked."""
        return [*_RELAY, self._address, WIND, *arguments]

    def start(self, arguments, cwd, env, streams):
        from tests.support import relay

        descriptors = [stream.fileno() for stream in streams]
        return Fork(relay.request(self._address, arguments, cwd, env, descriptors))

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
    import git.cmd  # noqa: F401

    import wind
    from wind.scrub import matcher
    from wind.scrub.scrubber import Scrubber

    for module in pkgutil.walk_packages(wind.__path__, "wind."):
        if module.name not in ("wind.store.engines.postgres", "wind.store.engines.s3"):
            importlib.import_module(module.name)
    compile_rules = matcher.compiled
    remembered = functools.cache(lambda rules, starts: compile_rules(rules, starts=starts))
    matcher.compiled = lambda rules, *, starts: remembered(tuple(rules), starts)
    cases = _HERE.parent / "scrub/cases/secrets.txt"
    Scrubber().text(cases.read_text())  # Its expressions are compiled when first needed.
    gc.freeze()


def _fork_server_workers(address):
    """A server's workers would each import everything again."""
    from anyio import to_process

    open_process = to_process.open_process
    relay = [*_RELAY, address, WORKER]
    to_process.open_process = lambda command, **options: open_process(relay, **options)


def _serve():
    """Return in each fork, with its request. The process itself ends with its parent."""
    listener, parent = socket.socket(fileno=os.dup(0)), os.getppid()
    _fork_server_workers(listener.getsockname())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while os.getppid() == parent:
        if select.select([listener], [], [], 1)[0]:
            channel = listener.accept()[0]
            if os.fork() == 0:
                listener.close()
                return _supervise(channel)
            channel.close()
    os._exit(0)


def _supervise(channel):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(channel, 1, 3)[1]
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
    threading.Thread(target=_kill_when_closed, args=(channel, pid), daemon=True).start()
    try:
        channel.sendall(b"%10d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(0)


def _kill_when_closed(channel, pid):
    with suppress(OSError):
        channel.recv(1)
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)


def _become(command, cwd, env):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    time.tzset()
    tempfile.tempdir = None
    sys.argv = command
    for name, number in (("stdin", 0), ("stdout", 1), ("stderr", 2)):
        stream, mode = getattr(sys, name), "w" if number else "r"
        options = {"errors": stream.errors, "closefd": False, "buffering": 1 if number == 2 else -1}
        setattr(sys, name, open(number, mode, **options))  # noqa: SIM115
    try:
        if command == [WORKER]:
            sys.stdout = open(1, "wb", buffering=0, closefd=False)  # noqa: SIM115
            sys.stdout = io.TextIOWrapper(sys.stdout, write_through=True)  # As under -u.
            sys.modules[WORKER].process_worker()
        else:
            runpy.run_path(command[0], run_name="__main__")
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
    _become(*_serve())
