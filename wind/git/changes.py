"""What commits change, read without touching the repository."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.util import notebooks

AT_ONCE = 100
WHOLE_FILE = 10**8  # Lines of context.

Scrub = Callable[[str], str]

_NAME = re.compile(r"^(?:---|\+\+\+) (?!/dev/null)([^\t\n]+)", re.MULTILINE)

# Spelt out, since the person's settings would change the diff and so its patch id.
_SHOW = (
    *(
        "-c",
        "diff.noprefix=false",
        "-c",
        "diff.suppressBlankEmpty=false",
        "-c",
        "core.quotePath=true",
    ),
    *("show", "--format=%x00%H %at %ct %P%n%an%n%s", "--encoding=UTF-8", "--no-show-signature"),
    *("--patch", "--root", "--diff-merges=off", "--find-renames", "--full-index"),
    *("--diff-algorithm=myers", "--indent-heuristic", "--inter-hunk-context=0", "--no-relative"),
    *("--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short", "--no-notes"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)


class FileChange(Struct):
    """The lines that change in one file, less any that the scrubber would change.

    For a notebook they are the lines of its cells.
    """

    path: str
    old_path: str
    added: list[str] = []
    removed: list[str] = []


class Change(Struct):
    sha: str
    parents: list[str]
    authored: int
    committed: int
    author: str
    subject: str
    files: list[FileChange] = []
    patch_id: str | None = None  # None for an empty diff, or one that holds a secret.
    edit_id: str | None = None  # The same without context, which a rebase can change.
    is_cut: bool = False  # A shallow clone or a graft hides its parents, and so what it changed.
    is_merge: bool = False  # Known even where its parents are hidden.

    @property
    def added(self) -> list[str]:
        return [line for file in self.files for line in file.added]

    @property
    def removed(self) -> list[str]:
        return [line for file in self.files for line in file.removed]


def read(directory: Path, shas: Sequence[str], scrub: Scrub) -> Iterator[Change]:
    """Yield each commit's change.

    Nothing with a secret is hashed: a hash lets it be guessed.
    """
    for start in range(0, len(shas), AT_ONCE):
        batch = shas[start : start + AT_ONCE]
        found, patches = [], []
        whole_files, parents = _shown(directory, batch, WHOLE_FILE), _true_parents(directory, batch)
        for (change, diff), (_, whole) in zip(
            _shown(directory, batch, 3), whole_files, strict=True
        ):
            found.append(change)
            change.is_cut = bool(parents[change.sha]) and parents[change.sha] != change.parents
            change.is_merge = len(parents[change.sha]) > 1
            if not change.is_cut and _fill(change, diff, whole, scrub):
                patches.append(f"commit {change.sha}\n{diff}\n")
        listing = (
            git.run(directory, "patch-id", "--stable", feed=["".join(patches)]) if patches else ""
        )
        patch_ids = {sha: patch for patch, sha in map(str.split, listing.splitlines())}
        for change in found:
            change.patch_id = patch_ids.get(change.sha)
            yield change


def is_cut_short(directory: Path, commits: Sequence[Change]) -> bool:
    """Tell whether a range ran to the end of a partial history, so that its extent is unknown."""
    reaches_root = any(not one.parents for one in commits)
    return any(one.is_cut for one in commits) or (reaches_root and is_shallow(directory))


def of_notebook(path: str, old: str, new: str, scrub: Scrub) -> FileChange:
    """Compare the cells of two versions of a notebook, however each is laid out as JSON."""
    before, after = (notebooks.source_lines(text) or [] for text in (old, new))

    def only_in(text: str, lines: list[str], others: list[str]) -> list[str]:
        clean = set(notebooks.source_lines(scrub(text)) or ()) - set(others)
        clean &= set(scrub("\n".join(lines)).split("\n"))
        return [line for line in lines if line in clean]

    return FileChange(path, path, only_in(new, after, before), only_in(old, before, after))


def unquoted(path: str) -> str:
    """Decode a path that git printed with `core.quotePath` on."""
    if not path.startswith('"'):
        return path
    return os.fsdecode(path[1:-1].encode().decode("unicode_escape").encode("latin-1"))


def _true_parents(directory: Path, shas: Sequence[str]) -> dict[str, list[str]]:
    """Read the parents that each commit itself names."""
    raw = ("show", "--no-patch", "--format=raw", "--no-color", "--no-show-signature", "--no-notes")
    shown = git.run(directory, "--no-replace-objects", *raw, "--no-abbrev-commit", *shas, "--")
    found = re.findall(r"^commit (\w+).*\ntree \w+\n((?:parent \w+\n)*)", shown, re.MULTILINE)
    return {sha: parents.split()[1::2] for sha, parents in found}


def _shown(directory: Path, shas: Sequence[str], context: int) -> Iterator[tuple[Change, str]]:
    shown = git.run(directory, *_SHOW, f"--unified={context}", *shas, "--")
    for entry in f"\n{shown}".encode(errors="replace").decode().split("\n\0")[1:]:
        ids, author, subject, diff = [*entry.split("\n", 3), "", "", ""][:4]
        sha, authored, committed, *parents = ids.split()
        yield Change(sha, parents, int(authored), int(committed), author, subject), diff


def is_shallow(directory: Path) -> bool:
    return git.ask(directory, "rev-parse", "--is-shallow-repository") == "true"


def _files(diff: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each file's heading in a diff, and the lines of its hunks with their signs."""
    for section in f"\n{diff}".split("\ndiff --git ")[1:]:
        heading, _, hunks = section.partition("\n@@")
        lines = hunks.split("\n")[1:]
        yield heading, [line for line in lines if line[:1] in (" ", "+", "-")]


def _versions(lines: list[str]) -> list[str]:
    """Rebuild a file's text, as it was and as it is, from a diff that has all of it."""
    return ["\n".join(line[1:] for line in lines if line[0] != other) for other in "+-"]


def _fill(change: Change, diff: str, whole_diff: str, scrub: Scrub) -> bool:
    """Add the diff's secret-free lines to `change`, and tell whether it may be hashed whole.

    Each file is scrubbed whole, as it was and as it is, since what gives a secret away may be far
    from it.
    """
    whole_files = dict(_files(whole_diff))
    secret: set[str] = set()
    for text in (text for lines in whole_files.values() for text in _versions(lines)):
        secret |= set(text.split("\n")) - set(scrub(text).split("\n"))
    edit, is_clean, has_lines = hashlib.sha256(), bool(diff.strip()), False
    for heading, lines in _files(diff):
        edit.update(heading.partition("\n")[0].encode())
        names = [unquoted(name)[2:] for name in _NAME.findall(heading)] or [""]
        file = FileChange(names[-1], names[0])
        for line in lines:
            if line[1:] in secret:
                is_clean = False
            elif line[0] != " ":
                (file.added if line[0] == "+" else file.removed).append(line[1:])
                edit.update("".join(line.split()).encode() + b"\n")
                has_lines = True
        if notebooks.is_notebook(file.path):
            old, new = _versions(whole_files[heading])
            cells = of_notebook(file.path, old, new, scrub)
            file.added, file.removed = cells.added, cells.removed
        change.files.append(file)
    if is_clean and has_lines:
        change.edit_id = edit.hexdigest()[:40]
    return is_clean
