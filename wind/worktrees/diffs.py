"""Reads what commits did to files, without a checkout or the network."""

from msgspec import Struct

from wind import git
from wind.worktrees.repository import Repository

LOG = ("log", "--no-show-signature", "--no-color", "--no-notes", "--no-follow")
_RAW = ("-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
_MOST_PATHSPECS = 200
_NO_NETWORK = {"GIT_NO_LAZY_FETCH": "1"}  # In a partial clone, git would fetch what it lacks.
# Fixed, so that asking the same question again adds no object to the repository.
_TRIAL_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "wind"), ("EMAIL", "wind@localhost"), ("DATE", "@1 +0000"))
}

# The mode and the content that each changed path ends up with.
Changes = dict[str, str]


class Commit(Struct):
    id: str
    time: int
    changes: Changes


def run(repository: Repository, *arguments: str) -> str:
    return git.run(repository.root, *arguments, environment=_NO_NETWORK)


def changes(repository: Repository, before: str, after: str) -> Changes:
    fields = git.fields(run(repository, "diff-tree", "-r", *_RAW, before, after))
    return {path: _outcome(entry) for entry, path in zip(fields[::2], fields[1::2], strict=True)}


def commits_since(repository: Repository, fork: str, target: str, paths: set[str]) -> list[Commit]:
    """List the target's commits since the fork that touch `paths`, oldest first."""
    walk = ("--first-parent", "--diff-merges=first-parent", "--reverse", "--format=%H %ct")
    limit = paths if len(paths) <= _MOST_PATHSPECS else ()
    arguments = ("--literal-pathspecs", *LOG, *_RAW, *walk, target, f"^{fork}", "--", *limit)
    fields = iter(git.fields(run(repository, *arguments)))
    commits: list[Commit] = []
    for field in fields:
        if not field.lstrip().startswith(":"):
            commit, time = field.split()
            commits.append(Commit(commit, int(time), {}))
        elif (path := next(fields)) in paths:
            commits[-1].changes[path] = _outcome(field)
    return [commit for commit in commits if commit.changes]


def merged_tree(repository: Repository, ours: str, theirs: str) -> str | None:
    """Return the tree of a trial merge, or None on a conflict or with a git before 2.38."""
    # A driver such as `merge=ours` drops the branch's side, which would pass for nothing to add.
    drivers = (k for k in repository.settings if k.startswith("merge.") and k.endswith(".driver"))
    by_line = [part for key in drivers for part in ("-c", f"{key}=git merge-file %A %O %B")]
    trial = (*by_line, "merge-tree", "--write-tree", ours, theirs)
    return git.ask(repository.root, *trial, environment=_NO_NETWORK)


def trial_commit(repository: Repository, tree: str, parent: str) -> str:
    """Make a commit that no ref holds, to give a trial merge `parent` as its base."""
    making = ("commit-tree", "--no-gpg-sign", "-m", "Trial", "-p", parent, f"{tree}^{{tree}}")
    return git.run(repository.root, *making, environment=_NO_NETWORK | _TRIAL_AUTHOR)


def _outcome(raw_entry: str) -> str:
    _, mode, _, content, _ = raw_entry.split()
    return f"{mode} {content}"
