"""Tells which files must stay out of git, where a push could carry a secret away."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from wind import git
from wind.scrub.dotenv import has_env_name
from wind.worktrees.down import index

_EDITORS_ENDING = re.compile(r"(\.sw[op]|[~#])$")


def ignored(root: Path, names: list[str]) -> list[str]:
    """Pick the names that a checkout's present rules ignore, whether or not they are tracked."""
    return _check_ignore(partial(git.run, root), names)


def private(checkout: index.Index, names: list[str], revisions: Iterable[str]) -> set[str]:
    """Pick the names that are ignored now or in any of `revisions`, and every .env file.

    A .env goes by its name, since the rule for it may have been in a file that has no history.
    """
    if not names:
        return set()
    found = set(filter(is_env_file, names))
    # git refuses to judge a name that lies beyond a link, and there is no file to keep there.
    present = [name for name in names if _is_reachable(checkout.root / name)]
    found.update(_check_ignore(checkout.run, present))
    for revision in revisions:
        found.update(_ignored_in(checkout.git_dir, revision, names))
    return found


def is_env_file(name: str) -> bool:
    """Tell by its name a .env file, one with a prefix such as `prod`, or an editor's copy."""
    leaf = _EDITORS_ENDING.sub("", name.rpartition("/")[2])
    return any(has_env_name(leaf[dot.start() :]) for dot in re.finditer(r"\.", leaf))


def _is_reachable(path: Path) -> bool:
    return path.parent.resolve() == path.parent


def _ignored_in(git_dir: Path, revision: str, names: list[str]) -> list[str]:
    with index.empty(git_dir) as then:
        then.run("read-tree", revision)
        then.check_out(git.fields(then.run("ls-files", "-z", ":(glob)**/.gitignore")), then.root)
        return _check_ignore(then.run, names)


def _check_ignore(run: Callable[..., str], names: list[str]) -> list[str]:
    try:
        fed = (f"./{name}" for name in names)  # Or a leading colon would be pathspec magic.
        answer = run("check-ignore", "-z", "--stdin", "--no-index", feed=fed)
    except git.GitFailed as error:
        if error.status != 1:  # Status 1 means that none is ignored.
            raise
        return []
    return [name.removeprefix("./") for name in git.fields(answer)]
