"""Writes a hook event into its recording, and starts the worker. It imports next to nothing.

A full disk still takes an empty file, so what must not go missing is put in a file's name.
"""

import os
import time

from wind.util import fastjson, locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_ENV_FILE_BYTES = 1 << 20
WORKER_SECONDS = 3600  # After this the kernel ends a worker, which frees its locks.
_OBSERVED_AT = ("start", "prompt", "stop", "end")
_ESSENTIALS = ("version", "kind", "time", "pid", "size", "turn", "source", "reason", "ends")


def make_recording(name: str, manifest: bytes) -> None:
    home = locations.home()
    recording = f"{home}/{locations.SESSIONS}/{name}"
    events = f"{recording}/{locations.RECORDING_EVENTS}"
    if not (os.path.exists(events) and os.path.getsize(events)):
        from wind.capture.hooks import reserve

        reserve.release()  # Only an event that is written whole says where the transcript is.
    if not os.path.exists(f"{recording}/{locations.RECORDING_MANIFEST}"):
        for folder in (
            home,
            f"{home}/{locations.SESSIONS}",
            f"{home}/{locations.PROBLEMS}",
            recording,
        ):
            os.makedirs(folder, exist_ok=True)
        write(f"{recording}/{locations.RECORDING_MANIFEST}", manifest)


def record(name: str, event: "dict[str, Any]", pid: int, *, is_first: bool) -> None:
    recording = f"{locations.home()}/{locations.SESSIONS}/{name}"
    observe = is_first or event["kind"] in _OBSERVED_AT
    content, journal = event.pop("content", {}), event.pop("journal", None)
    event.update(version=1, time=time.time(), pid=pid)
    if not (observe or journal or event.get("asks")):
        _append(recording, event)
        return
    # Both locks pass to the child. The first holds a capture back until the secrets are known.
    observing = _share_lock(f"{recording}/{locations.RECORDING_OBSERVING_LOCK}")
    _share_lock(f"{locations.home()}/{locations.WORKERS_LOCK}")
    if observe:  # The worker removes this marker once it has saved the secrets.
        _flag_unobserved(recording, pid, event["time"])
    _append(recording, event)
    # Read now: the worktree may be gone by the time the child has its imports.
    env_files = _env_files(event["worktree"]) if "worktree" in event else []
    if os.fork():
        return
    try:
        _detach()
        if not (event["kind"] == "prompt" and not journal and _has_nothing_new(recording, event)):
            from wind.util import imports

            with imports.hidden("typing_extensions"):  # msgspec would import it, slowly.
                from wind.capture.hooks import worker

            handover = {"observe": observe, "content": content, "journal": journal}
            worker.take_over(recording, event, env_files, observing, is_first=is_first, **handover)
    finally:
        os._exit(0)


def record_failure(agent: str, pid: int, error: Exception) -> None:
    """Record a hook's failure for `wind doctor`, without the message, which can quote a secret."""
    folder = f"{locations.home()}/{locations.PROBLEMS}"
    os.makedirs(folder, exist_ok=True)
    number = getattr(error, "errno", None)
    cause = os.strerror(number).replace("/", " or ") if number else type(error).__name__
    _touch(f"{folder}/{locations.FAILED_HOOK}{agent}.{cause}")
    # No worker saved the secret values of this moment, in any conversation of that process.
    running = f"{locations.home()}/{locations.RUNNING}"
    for name in os.listdir(running) if os.path.isdir(running) else ():
        if name.startswith(f"{pid}.{agent}."):
            recording = os.fsdecode(locations.read(f"{running}/{name}") or b"").partition("\n")[0]
            _flag_unobserved(
                f"{locations.home()}/{locations.SESSIONS}/{recording}", pid, time.time()
            )


def count_problems() -> int:
    return _count(f"{locations.home()}/{locations.PROBLEMS}", ".json")


def write(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.getpid()}.draft"
    with open(draft, "wb") as out:
        out.write(data)
    os.replace(draft, path)


def _append(recording: str, event: "dict[str, Any]") -> None:
    try:
        with open(f"{recording}/{locations.RECORDING_EVENTS}", "ab") as events:
            # One write. The first newline closes off a torn line.
            events.write(b"\n" + fastjson.dumps(event) + b"\n")
    except OSError:
        essentials = fastjson.dumps({key: event.get(key) for key in _ESSENTIALS})
        _touch(f"{recording}/{locations.UNWRITTEN}{essentials.decode().replace('/', '_')}")
        if os.path.exists(resting := f"{locations.home()}/{locations.RESTING}"):
            os.unlink(resting)  # The cache would still list this recording as at rest.


def _detach() -> None:
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):  # The agent waits until its pipes are closed.
        os.dup2(null, descriptor)
    os.environ["WIND_HOME"] = locations.home()
    os.chdir("/")
    os.nice(5)
    import signal  # Slow, so not until the pipes are closed.

    signal.alarm(WORKER_SECONDS)


def _has_nothing_new(recording: str, event: "dict[str, Any]") -> bool:
    """Tell whether a prompt can skip the worker, whose imports take ten times as long as this."""
    from wind.capture.secrets import observations

    # A turn that searched may have ended with no hook to report it.
    if _count(f"{recording}/{locations.RECORDING_SEARCHES}", ".waiting"):
        return False
    return observations.settle_if_unchanged(recording, event)


def _env_files(worktree: str) -> list[bytes]:
    found = []
    for name in (".env", ".env.local"):
        path = f"{worktree}/{name}"
        # Not a FIFO, which is how some password managers serve a .env: reading one would block.
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, "rb") as source:
                found.append(source.read(MAX_ENV_FILE_BYTES))
    return found


def _count(folder: str, suffix: str) -> int:
    return sum(name.endswith(suffix) for name in os.listdir(folder)) if os.path.isdir(folder) else 0


def _flag_unobserved(recording: str, pid: int, when: float) -> None:
    _touch(f"{recording}/{locations.UNOBSERVED}{pid}-{when}")


def _touch(path: str) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    os.utime(path)


def _share_lock(path: str) -> int:
    import fcntl

    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    os.set_inheritable(descriptor, True)
    try:  # noqa: SIM105 (contextlib is slow to import)
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        pass  # A hook never waits.
    return descriptor
