"""Decides whether a file in a commit is one that a conversation wrote.

Files of one kind share their scaffolding, so lines count only in the file that they were written
to, or in one that is that file under a new name.
"""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from wind import git
from wind.attribution import distinctiveness, fingerprints
from wind.git.changes import Change
from wind.model.messages import FileClaim
from wind.model.records import Metadata

ENOUGH_AMONG_MORE = 18  # The weight that shows a renamed file, where most of its lines are others'.
KEPT_WHEN_EDITED = 0.75  # The share of its lines that shows a file both renamed and edited.
LINES_ON_SUBJECT = 3

_NESTED_WORKTREE = re.compile(r"^(?:.*/)?\.?worktrees/[^/]+/")
# Many folders of one repository have such a file, often with the same text.
_CONVENTIONAL = re.compile(
    r"[^.]+|\..*|.*(?:config|setup|conftest|__\w+__).*|.*\.(?:json|ya?ml|toml|ini|cfg|xml|\w+proj)"
)


class FileMatcher:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def lines_in_place(
        self,
        claims: Iterable[FileClaim],
        metadata: Metadata,
        change: Change,
        added: dict[str, dict[str | None, str]],
    ) -> set[str]:
        """Fingerprint the lines that one conversation wrote to the files of the change.

        `added` has the change's lines by path, and then by fingerprint.
        """
        found: set[str] = set()
        for claim in claims:
            names = self._names(claim.path, metadata)
            same = [x for x in change.files if x.path in names or x.old_path in names]
            for file in same:
                changed = {*added[file.path], *map(fingerprints.of_removed, file.removed)}
                found.update(line for line in claim.lines + claim.others if line in changed)
            old_path = names[0] if names else claim.path
            others = () if same else added.items()
            renamed = next(
                (lines for path, lines in others if _is_renamed(claim, old_path, path, lines)), {}
            )
            if renamed and not (names and self._lives_on(names[-1], change)):
                found.update(line for line in claim.lines if line in renamed)
        return found

    def _names(self, path: str, metadata: Metadata) -> list[str]:
        """List what a written file may be called from the repository's root, the shortest last."""
        cwd = (metadata.cwd or "").rstrip("/")
        full = posixpath.normpath(posixpath.join("/", cwd, path))
        # A captured trace's folder is the root. An imported one may have started below it.
        root = cwd if metadata.base_commit else self._root_of(cwd)
        if root and full.startswith(f"{root}/"):
            name = full.removeprefix(f"{root}/")
            return [name, _NESTED_WORKTREE.sub("", name)]
        parts = full.split("/")
        endings = ["/".join(parts[start:]) for start in range(1, len(parts))]
        if full.startswith(f"{cwd}/") and (cwd or not path.startswith("/")):
            return [name for name in endings if len(name) >= len(full.removeprefix(f"{cwd}/"))]
        return endings[:-1] if _CONVENTIONAL.fullmatch(parts[-1]) else endings

    def _root_of(self, cwd: str) -> str | None:
        roots = [root for root in self._worktrees if f"{cwd}/".startswith(f"{root}/")]
        return max(roots, key=len) if roots and posixpath.isdir(cwd) else None

    @cached_property
    def _worktrees(self) -> list[str]:
        listing = git.run(self._directory, "worktree", "list", "--porcelain")
        return re.findall(r"^worktree (.*)", listing, re.MULTILINE)

    def _lives_on(self, name: str, change: Change) -> bool:
        """Tell whether a file still exists under this name, so that the other is only like it."""
        if "\0" in name or any(posixpath.lexists(f"{root}/{name}") for root in self._worktrees):
            return True
        if git.ask(self._directory, "rev-parse", "--verify", f"{change.sha or 'HEAD'}:{name}"):
            return True
        latest = ("log", "-1", "--all", "--format=", "--name-status", "--no-renames")
        status = git.ask(self._directory, "--literal-pathspecs", *latest, "--", name)
        return bool(status) and not str(status).startswith("D")


def _is_renamed(claim: FileClaim, old_path: str, path: str, added: dict[str | None, str]) -> bool:
    """Tell whether the file is the claimed one: with all of its lines, or edited a little."""
    kept = [added[line] for line in claim.lines if line in added]
    name = posixpath.basename(path)
    if not kept or (name == posixpath.basename(claim.path) and _CONVENTIONAL.fullmatch(name)):
        return False
    is_weighty = distinctiveness.weight(kept) >= ENOUGH_AMONG_MORE
    if len(kept) == len(claim.lines):
        return is_weighty or 2 * len(kept) >= len(added.keys() - {None})
    is_most = len(kept) >= KEPT_WHEN_EDITED * len(claim.lines)
    return is_weighty and is_most and _keeps_subject(old_path, path, kept)


def _keeps_subject(old_path: str, path: str, kept: list[str]) -> bool:
    """Tell whether the kept lines still say what only the old name did.

    Scaffolding also differs in just a few lines, but those are the ones that name its subject.
    """
    folder, name = posixpath.split(old_path)
    new, stem = distinctiveness.words(path), distinctiveness.words(posixpath.splitext(name)[0])
    old = stem - new or distinctiveness.words(folder) - new or stem
    if _CONVENTIONAL.fullmatch(name) or not any(map(distinctiveness.is_rare, old)):
        return False
    telling = filter(distinctiveness.is_distinctive, kept)
    return sum(old <= distinctiveness.words(line) for line in telling) >= LINES_ON_SUBJECT
