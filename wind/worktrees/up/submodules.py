"""Gives a new worktree the submodules that the main checkout has."""

from pathlib import Path

from wind import git


def fill(root: Path, source: Path | None, *, trusted: bool) -> None:
    """Clone a worktree's submodules from `source`, which is quick and works offline.

    With no checkout to follow, all are fetched, unless their URLs are a stranger's.
    """
    if not (root / ".gitmodules").is_file():
        return
    if source is None:
        if trusted:
            git.run(root, "submodule", "--quiet", "update", "--init", "--recursive")
        return
    gitlinks = git.fields(git.run(root, "ls-files", "-z", "--stage"))
    present = {entry.partition("\t")[2] for entry in gitlinks if entry.startswith("160000")}
    listing = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    for entry in git.fields(git.ask(root, *listing) or ""):
        key, _, path = entry.partition("\n")
        if path in present and (source / path / ".git").exists():
            if not (root / path / ".git").exists():
                _clone(root, key.removesuffix(".path"), path, source / path)
            fill(root / path, source / path, trusted=trusted)


def _clone(root: Path, section: str, path: str, original: Path) -> None:
    update = ("--literal-pathspecs", "submodule", "--quiet", "update", "--checkout")
    local = {f"{section}.url": str(original), f"{section}.active": "true"}
    environment = {"GIT_CONFIG_COUNT": str(len(local)), "GIT_ALLOW_PROTOCOL": "file"}
    for index, (key, value) in enumerate(local.items()):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    try:
        git.run(root, *update, "--no-fetch", "--", path, environment=environment)
        behind = False
    except git.GitFailed:
        if not (root / path / ".git").exists():
            raise
        behind = True  # The branch names a commit that the main checkout has not fetched.
    clone, theirs, ours = root / path, git.remote(original), git.remote(root / path)
    if theirs and ours:  # From here on it is as if cloned from the real remote.
        spec = f"+refs/remotes/{theirs}/*:refs/remotes/{ours}/*"
        git.run(clone, "fetch", "--quiet", "--prune", "--no-recurse-submodules", ours, spec)
        url = git.run(original, "config", f"remote.{theirs}.url")
        git.run(clone, "config", f"remote.{ours}.url", url)
    if behind:
        git.run(root, *update, "--force", "--", path)
