"""The locations that a hook needs. Only `os` and `sys` are imported, so paths are strings."""

import os
import sys

OWN_PROGRAM = "from wind.__main__ import main; main()"

# Inside a worktree's own git directory.
MANIFEST = "wind/manifest.json"
DISCONNECTED = "wind/disconnected"  # Keeps this worktree out of a connected clone.
WORKTREE = "wind/worktree.json"
REFLOG = "logs/HEAD"

# Inside the git directory that a clone's worktrees share.
CLONE_MANIFEST = "wind/clone.json"

# Under the home directory.
SESSIONS = "sessions"
RUNNING = "sessions/.running"
WORKERS_LOCK = "sessions/.workers.lock"
PROBLEMS = "spools/problems"
EXCLUDED = "excluded"
RESTING = "cache/resting.json"

# Inside a recording.
RECORDING_EVENTS = "events.jsonl"
RECORDING_MANIFEST = "manifest.json"
RECORDING_KNOWN_VALUES = "known.json"
RECORDING_SEARCHES = "marks"
RECORDING_OBSERVING_LOCK = "observing.lock"
UNOBSERVED = "unobserved-"  # Starts the name of an empty file, as do the two below.
UNWRITTEN = "unwritten-"

# Among the problems.
FAILED_HOOK = "failed-hook-"

BACKGROUND = "-background"  # Ends the id of the local session that stands in for a server's.


def home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("WIND_HOME") or "~/.windstream"))


def means_off(value: str) -> bool:
    """Tell whether this value of WIND_TRACE turns tracing off."""
    return value.strip().lower() in ("off", "0", "false", "no")


def tracing_is_off() -> bool:
    return means_off(os.environ.get("WIND_TRACE", ""))


def checkout(start: str) -> tuple[str, str] | None:
    """Find the root and the git directory of the checkout that holds `start`."""
    if not os.path.isdir(start):  # A removed worktree must not pass for the checkout around it.
        return None
    root = os.path.realpath(start)
    while True:
        dot_git = os.path.join(root, ".git")
        if os.path.lexists(f"{dot_git}/HEAD"):  # Sandboxes leave empty folders of that name.
            return root, dot_git
        if os.path.isfile(dot_git):
            with open(dot_git, "rb") as link:
                target = os.fsdecode(link.read().removeprefix(b"gitdir: ").rstrip(b"\r\n"))
            return root, os.path.normpath(os.path.join(root, target))
        if root == os.path.dirname(root):
            return None
        root = os.path.dirname(root)


def common_dir(git_dir: str) -> str:
    """Find the git directory that all of a clone's worktrees share."""
    link = read(f"{git_dir}/commondir")
    if link is None:
        return git_dir
    return os.path.realpath(os.path.join(git_dir, os.fsdecode(link.rstrip(b"\r\n"))))


def is_connected(git_dir: str) -> bool:
    """Tell whether the worktree has a manifest, or gets one from `wind connect --repo`."""
    if os.path.exists(f"{git_dir}/{MANIFEST}"):
        return True
    clone_is = os.path.exists(f"{common_dir(git_dir)}/{CLONE_MANIFEST}")
    return clone_is and not os.path.exists(f"{git_dir}/{DISCONNECTED}")


def read(path: str) -> bytes | None:
    """Read a file's bytes. Return None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as source:
            return source.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def own_command(*arguments: str) -> list[str]:
    """Build the command that runs this wind, ignoring a project's PYTHONPATH and any `wind.py`.

    `-m` and older console scripts import enough to slow a hook by half.
    """
    return [sys.executable, "-EPc", OWN_PROGRAM, *arguments]


def is_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")
