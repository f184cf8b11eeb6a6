"""The process behind `preloaded.py`: it imports wind, then forks for each request on its stdin."""

import atexit
import functools
import gc
import importlib
import io
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

WORKER = "anyio.to_process"
_HERE = Path(__file__).parent

# What wind and its libraries import only when they need it.
_IMPORTED_LATE = """
    anyio._backends._asyncio anyio.to_process concurrent.futures.thread distro encodings.ascii
    encodings.cp437 encodings.idna encodings.unicode_escape encodings.utf_8_sig git.cmd httpcore
    psutil toml tomlkit tomllib uvicorn.lifespan.on uvicorn.loops.asyncio uvicorn.loops.auto
"""


def _preload():
    import wind

    for module in pkgutil.walk_packages(wind.__path__, "wind."):
        if module.name not in ("wind.store.engines.postgres", "wind.store.engines.s3"):
            importlib.import_module(module.name)
    for name in _IMPORTED_LATE.split():
        importlib.import_module(name)
    _compile_scrub_rules()
    _describe_structs()
    gc.freeze()


def _compile_scrub_rules():
    from wind.scrub import matcher
    from wind.scrub.scrubber import Scrubber
    from wind.scrub.syntax import Pattern

    folder, load = Path(sys.argv[1]), matcher.cached
    remembered = functools.cache(lambda rules, starts: load(rules, folder, starts=starts))
    matcher.cached = lambda rules, _, *, starts: remembered(tuple(rules), starts)
    Scrubber().text((_HERE.parent / "scrub/cases/secrets.txt").read_text())
    for one in gc.get_objects():
        if type(one) is Pattern:
            one.compiled  # noqa: B018 (it is compiled at its first use)


def _describe_structs():
    """msgspec works out a type's description at its first use, and keeps it on the class."""
    import msgspec

    for one in gc.get_objects():
        if isinstance(one, msgspec.StructMeta):
            with suppress(NameError, TypeError):  # It is never decoded.
                msgspec.json.Decoder(one)


def _fork_server_workers(address):
    """A server's workers would each import everything again."""
    from anyio import to_process

    open_process = to_process.open_process
    relay = [sys.executable, "-IS", str(_HERE / "relay.py"), address, WORKER]
    to_process.open_process = lambda command, **options: open_process(relay, **options)


class _Server:
    def __init__(self):
        self._listener = socket.socket(fileno=os.dup(0))
        self._wakeup = socket.socketpair()
        self._forks = {}  # Each one's pid, by the channel to whoever asked for it.
        _fork_server_workers(self._listener.getsockname())

    def serve(self):
        """Return in each fork, with its request. The process itself ends with its parent."""
        parent, (woken, waking) = os.getppid(), self._wakeup
        waking.setblocking(False)
        signal.set_wakeup_fd(waking.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while os.getppid() == parent:
            for ready in select.select([*self._forks, woken, self._listener], [], [], 1)[0]:
                if ready is woken:
                    woken.recv(4096)
                    self._report_exits()
                elif ready is not self._listener:  # Whoever asked for it is gone.
                    os.kill(self._forks.pop(ready), signal.SIGKILL)
                    ready.close()
                elif request := self._fork():
                    return request
        for pid in self._forks.values():
            os.kill(pid, signal.SIGKILL)
        os._exit(0)

    def _report_exits(self):
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                for channel in [one for one, pid in self._forks.items() if pid == ended[0]]:
                    del self._forks[channel]
                    with channel, suppress(OSError):
                        channel.sendall(b"%10d" % os.waitstatus_to_exitcode(ended[1]))

    def _fork(self):
        channel = self._listener.accept()[0]
        size, streams = socket.recv_fds(channel, 10, 3)[:2]
        request = size and channel.recv(int(size), socket.MSG_WAITALL)
        if not request:  # It was killed as it asked.
            pid = None
            channel.close()
        elif pid := os.fork():
            self._forks[channel] = pid
            with suppress(OSError):
                os.setpgid(pid, pid)
            with suppress(OSError):
                channel.sendall(b"%10d" % pid)
        else:
            os.setpgid(0, 0)
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for one in (channel, self._listener, *self._wakeup, *self._forks):
                one.close()
        for number, descriptor in enumerate(streams):
            if pid == 0:
                os.dup2(descriptor, number)
            os.close(descriptor)
        return marshal.loads(request) if pid == 0 else None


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
        elif command[0].endswith("/wind"):
            sys.modules["wind.__main__"].main()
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
    _become(*_Server().serve())
