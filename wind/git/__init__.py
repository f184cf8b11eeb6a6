"""Runs git, and reads the facts about a repository that a trace carries."""

import importlib
import os
import re
import signal
import subprocess
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import cast
from urllib.parse import urlsplit

from wind.model.records import Commit, Identity, Uncommitted
from wind.util import imports
from wind.util.errors import WindError

LOG_LENGTH = 50
PATHS_LISTED = 100

# git sets these for its own hooks and aliases. Inherited, they would aim us at another checkout.
_LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
)


class GitFailed(WindError):
    def __init__(self, command: str, complaint: str, status: int | None = None) -> None:
        self.status = status
        self.complaint = re.sub(r"://\S*@", "://", complaint.strip())  # A URL can hold a token.
        super().__init__(
            f"git {command} failed: {self.complaint}", hint="mend what git names, and try again"
        )

    @property
    def reason(self) -> str:
        return self.complaint.partition("\n")[0].removeprefix("fatal: ").rstrip(".")


def run(
    directory: Path,
    *arguments: str,
    feed: Iterable[str] | None = None,
    environment: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> str:
    """Run git and return its output, or raise GitFailed. `feed` is its input, NUL after each item.

    With `timeout`, git gets that many seconds, and no terminal on which to ask for a password.
    """
    for name in _LOCATION_VARIABLES:
        os.environ.pop(name, None)
    command = next(one for one in arguments if not (one.startswith("-") or "=" in one))
    process = _start(["git", "-C", str(directory), *arguments], environment, timeout is not None)
    try:
        fed = b"".join(os.fsencode(item) + b"\0" for item in feed or ())
        output, complaint = process.communicate(fed, timeout)
    except subprocess.TimeoutExpired:
        raise GitFailed(command, f"no answer in {timeout:g} seconds") from None
    finally:
        if process.poll() is None:  # Asked, not killed, so that git takes its lock files away.
            (os.kill if timeout is None else os.killpg)(process.pid, signal.SIGTERM)
            process.wait()
    if process.returncode:
        raise GitFailed(command, complaint.decode(errors="replace"), process.returncode)
    return os.fsdecode(output).removesuffix("\n")


def _start(
    command: list[str], environment: Mapping[str, str] | None, detached: bool
) -> "subprocess.Popen[bytes]":
    gitpython = _gitpython()
    try:
        handle = gitpython.Git("/").execute(
            command,
            istream=subprocess.PIPE,
            as_process=True,
            env=environment,
            start_new_session=detached,
        )
    except gitpython.GitCommandNotFound:
        raise WindError("git is not installed", hint="install git, and put it on PATH") from None
    process, handle.proc = handle.proc, None
    return cast("subprocess.Popen[bytes]", process)


@cache
def _gitpython() -> ModuleType:
    """Import only the part of GitPython that runs commands, which takes a third of the time."""
    with imports.without_init("git", "gitdb"):
        return importlib.import_module("git.cmd")


def ask(
    directory: Path, *arguments: str, environment: Mapping[str, str] | None = None
) -> str | None:
    """Run git and return its output, or None if it has none or fails, which is how git says no."""
    try:
        return run(directory, *arguments, environment=environment) or None
    except GitFailed:
        return None


def fields(output: str) -> list[str]:
    """Split what git printed under -z into its items."""
    return output.split("\0")[:-1]


def commit(directory: Path, revision: str) -> str | None:
    options = ("--verify", "--quiet", "--end-of-options")
    return ask(directory, "rev-parse", *options, f"{revision}^{{commit}}")


def branch(directory: Path) -> str | None:
    return ask(directory, "branch", "--show-current")


def identity(directory: Path) -> Identity:
    return Identity(ask(directory, "config", "user.name"), ask(directory, "config", "user.email"))


def log(directory: Path) -> list[Commit]:
    options = ["-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%an%n%s"]
    text = ask(directory, "log", f"-{LOG_LENGTH}", *options, "HEAD", "--") or ""
    return [Commit(*entry.split("\n", 2)) for entry in text.split("\0") if entry]


def uncommitted(directory: Path) -> Uncommitted:
    """List the changed and untracked files, with no lock that could fail the agent's own git."""
    status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    listed = fields(run(directory, "--no-optional-locks", "-c", "core.fsmonitor=", *status))
    return Uncommitted(len(listed), [entry[3:] for entry in listed[:PATHS_LISTED]])


def remote(directory: Path) -> str | None:
    names = (ask(directory, "remote") or "").splitlines()
    return "origin" if "origin" in names else next(iter(names), None)


def repository(directory: Path) -> str | None:
    """Name a repository alike in every clone: its remote's host and path, else its root commit."""
    name = remote(directory)
    url = name and ask(directory, "remote", "get-url", "--", name)
    if url and (address := host_and_path(url)):
        return address
    roots = ask(directory, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")
    return roots.split()[-1] if roots else None


def host_and_path(url: str) -> str | None:
    """Reduce a remote's URL to `host/path`. Return None for a remote that is a local path."""
    if "://" not in url:
        scp_style = re.fullmatch(r"(?:[^/]*@)?([^/:@]+):(.*)", url)
        if not scp_style:
            return None
        url = f"ssh://{scp_style[1]}/{scp_style[2]}"
    # A password may hold a slash, so all before the last @ goes before the URL is parsed.
    parts = urlsplit(re.sub(r"://.*@", "://", url))
    if not parts.hostname:
        return None
    return f"{parts.hostname}/{parts.path.strip('/').removesuffix('.git')}"
