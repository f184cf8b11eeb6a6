"""The commits that only one checkout's git directory holds on to."""

import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from wind import git
from wind.worktrees.merged import AUTHORED
from wind.worktrees.worktree import log

# A file or a ref of the git directory, and what it shows to be under way.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}
_AUTOSTASH_FILES = ("rebase-merge/autostash", "rebase-apply/autostash")
_SHARED_REFS = ("--branches", "--tags", "--remotes", "--glob=refs/wind/recovered")


def operation(git_dir: Path) -> str | None:
    """Name the git command that is paused in a checkout."""
    for name, word in _OPERATIONS.items():
        if (git_dir / name).exists() or (name.endswith("_HEAD") and _resolve(git_dir, name)):
            return word
    return None


def count(git_dir: Path, *revisions: str) -> int:
    return int(log(git_dir, "rev-list", "--count", "--ignore-missing", *revisions, "--"))


def unshared(git_dir: Path, *tips: str) -> int:
    """Count the commits of `tips` that are on no branch or tag."""
    return count(git_dir, *tips, "--not", *_SHARED_REFS) if tips else 0


def stranded(git_dir: Path) -> list[str]:
    """List the tips, other than HEAD, that only this git directory holds, and no branch or tag."""
    tips = log(git_dir, "for-each-ref", "--format=%(objectname)", "refs/worktree").split()
    stashes = (git_dir / name for name in _AUTOSTASH_FILES)
    tips += [path.read_text().strip() for path in stashes if path.is_file()]
    tips += _resolve(git_dir, "MERGE_AUTOSTASH")
    return [tip for tip in dict.fromkeys(tips + _left_behind(git_dir)) if unshared(git_dir, tip)]


def submodule_dirs(git_dir: Path) -> Iterator[Path]:
    """Yield the submodules' git directories. Removed or emptied ones still have commits there."""
    for folder, children, names in os.walk(git_dir / "modules"):
        if "HEAD" in names and "objects" in children:
            children[:] = ["modules"] if "modules" in children else []
            yield Path(folder)


def unpushed_in_submodule(git_dir: Path, twin: Path) -> int:
    """Count a submodule's unpushed commits, less those that `twin` holds too.

    `twin` is the git directory of the same submodule in the main checkout.
    """
    has_twin = (twin / "HEAD").is_file()
    own = ("HEAD", "--branches", "refs/stash", *(["--tags"] if has_twin else []))
    revisions = (*own, *_left_behind(git_dir), "--not", "--remotes")
    unpushed = log(git_dir, "rev-list", "--ignore-missing", *revisions, "--").split()
    if has_twin:
        return sum(not _reaches(twin, commit) for commit in unpushed)
    return len(unpushed)


def _resolve(git_dir: Path, ref: str) -> list[str]:
    """Ask git for a ref's commit, if any: in a reftable repository a ref is no file."""
    return log(git_dir, "rev-list", "--no-walk", "--ignore-missing", ref, "--").split()


def _reaches(git_dir: Path, commit: str) -> bool:
    try:
        return not log(git_dir, "rev-list", "-1", commit, "--not", "--all", "--")
    except git.GitFailed:
        return False


def _left_behind(git_dir: Path) -> list[str]:
    """Find the commits made on a detached HEAD that then moved on. Only its reflog names them."""
    try:
        reflog = log(git_dir, "log", "-g", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    except git.GitFailed:  # Its branch has no commit yet.
        return []
    entries = [line.partition(" ")[::2] for line in reversed(reflog.split("\n"))]
    tips, wrote_here, detached, rebased_from = [], False, False, None
    for (before, _), (after, action) in pairwise(entries):
        if action.startswith("checkout: "):
            was_detached = action.startswith(f"checkout: moving from {before} ")
            if was_detached and wrote_here:
                tips.append(before)
            wrote_here, detached = False, _detaches(git_dir, action.rpartition(" ")[2], after)
        # Only a checkout says where it came from. These two leave a detached HEAD without one.
        elif detached and action.startswith(("commit (initial)", "rebase: checkout ")):
            tips += [before] if wrote_here else []
            detached = False
        elif action.startswith("rebase (start)"):
            rebased_from = before if detached and wrote_here else None
        elif action.startswith("rebase (finish): returning to refs/heads/"):
            tips += [rebased_from] if rebased_from else []
            detached, rebased_from = False, None
        elif AUTHORED.match(action):
            wrote_here = True
    return tips


def _detaches(git_dir: Path, target: str, commit: str) -> bool:
    """Tell whether checking `target` out detached HEAD.

    A branch of that name may since have gone.
    """
    if target == "HEAD" or commit.startswith(target) or set(target) & set("~^:"):
        return True
    names = (f"refs/heads/{target}", f"refs/tags/{target}", f"refs/remotes/{target}")
    found = log(git_dir, "for-each-ref", "--format=%(refname)", *names).split()
    return names[0] not in found and any(name in found for name in names)
