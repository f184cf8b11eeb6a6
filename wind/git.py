"""Runs git, and reads the facts about a repository that a trace carries."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from wind.errors import WindError
from wind.records import Commit, Identity

LOG_LENGTH = 50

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
    pass


def run(directory: Path, *arguments: str) -> str:
    for name in _LOCATION_VARIABLES:
        os.environ.pop(name, None)
    try:
        import git  # Slow to import, and it raises where git is missing.
    except ImportError:
        raise WindError("git is not installed", hint="install git, and put it on PATH") from None
    status, output, complaint = git.Git().execute(
        ["git", "-C", str(directory), *arguments],
        with_extended_output=True,
        with_exceptions=False,
        as_process=False,
        stdout_as_string=False,
    )
    if status:
        raise GitFailed(
            f"git {arguments[0]} failed: {complaint.strip()}",
            hint="mend what git names, and try again",
        )
    return os.fsdecode(output)


def ask(directory: Path, *arguments: str) -> str | None:
    """For questions to which git says no by failing."""
    try:
        return run(directory, *arguments) or None
    except GitFailed:
        return None


def branch(directory: Path) -> str | None:
    return ask(directory, "branch", "--show-current")


def identity(directory: Path) -> Identity:
    return Identity(ask(directory, "config", "user.name"), ask(directory, "config", "user.email"))


def log(directory: Path) -> list[Commit]:
    options = ["-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%an%n%s"]
    text = ask(directory, "log", f"-{LOG_LENGTH}", *options, "HEAD", "--") or ""
    return [Commit(*entry.split("\n", 2)) for entry in text.split("\0") if entry]


def remote(directory: Path) -> str | None:
    names = (ask(directory, "remote") or "").splitlines()
    return "origin" if "origin" in names else next(iter(names), None)


def repository(directory: Path) -> str | None:
    """The remote's host and path, else the root commit: the same in every teammate's clone."""
    name = remote(directory)
    url = name and ask(directory, "remote", "get-url", "--", name)
    if url and (address := host_and_path(url)):
        return address
    roots = ask(directory, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")
    return roots.split()[-1] if roots else None


def host_and_path(url: str) -> str | None:
    """None for a remote that is a local path."""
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
