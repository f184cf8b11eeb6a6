"""What commits change, read without touching the repository."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from wind import git

AT_ONCE = 100
WHOLE_FILE = 10**8  # Lines of context.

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


class Change(Struct):
    sha: str
    parents: list[str]
    authored: int
    committed: int
    author: str
    subject: str
    added: list[str]  # In order, less any line that the scrubber would change.
    removed: list[str]
    patch_id: str | None = None  # None for an empty diff, or one that holds a secret.
    edit_id: str | None = None  # The same without context, which a rebase can change.


def read(directory: Path, shas: Sequence[str], scrub: Callable[[str], str]) -> Iterator[Change]:
    """Yield each commit's change.

    Nothing with a secret is hashed: a hash lets it be guessed.
    """
    for start in range(0, len(shas), AT_ONCE):
        batch = shas[start : start + AT_ONCE]
        found, patches = [], []
        whole_files = _shown(directory, batch, WHOLE_FILE)
        for (change, diff), (_, whole) in zip(
            _shown(directory, batch, 3), whole_files, strict=True
        ):
            found.append(change)
            if not change.parents and is_shallow(directory):
                continue  # It only seems to add every file.
            if _fill(change, diff, _secret_lines(whole, scrub)):
                patches.append(f"commit {change.sha}\n{diff}\n")
        listing = (
            git.run(directory, "patch-id", "--stable", feed=["".join(patches)]) if patches else ""
        )
        patch_ids = {sha: patch for patch, sha in map(str.split, listing.splitlines())}
        for change in found:
            change.patch_id = patch_ids.get(change.sha)
            yield change


def _shown(directory: Path, shas: Sequence[str], context: int) -> Iterator[tuple[Change, str]]:
    shown = git.run(directory, *_SHOW, f"--unified={context}", *shas, "--")
    for entry in f"\n{shown}".encode(errors="replace").decode().split("\n\0")[1:]:
        ids, author, subject, diff = [*entry.split("\n", 3), "", "", ""][:4]
        sha, authored, committed, *parents = ids.split()
        yield Change(sha, parents, int(authored), int(committed), author, subject, [], []), diff


def is_shallow(directory: Path) -> bool:
    return git.ask(directory, "rev-parse", "--is-shallow-repository") == "true"


def _files(diff: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each file's heading in a diff, and the lines of its hunks with their signs."""
    for section in f"\n{diff}".split("\ndiff --git ")[1:]:
        heading, _, hunks = section.partition("\n@@")
        lines = hunks.split("\n")[1:]
        yield heading.partition("\n")[0], [line for line in lines if line[:1] in (" ", "+", "-")]


def _secret_lines(whole_files: str, scrub: Callable[[str], str]) -> set[str]:
    """Find the lines that the scrubber would change.

    Each file is scrubbed whole, as it was and as it is, since what gives a secret away may be far
    from it.
    """
    secret: set[str] = set()
    for _, lines in _files(whole_files):
        for other_side in "+-":
            text = "\n".join(line[1:] for line in lines if line[0] != other_side)
            secret |= set(text.split("\n")) - set(scrub(text).split("\n"))
    return secret


def _fill(change: Change, diff: str, secret: set[str]) -> bool:
    """Add the diff's secret-free lines to `change`, and tell whether it may be hashed whole."""
    edit, is_clean = hashlib.sha256(), bool(diff.strip())
    for heading, lines in _files(diff):
        edit.update(heading.encode())
        for line in lines:
            if line[1:] in secret:
                is_clean = False
            elif line[0] != " ":
                (change.added if line[0] == "+" else change.removed).append(line[1:])
                edit.update("".join(line.split()).encode() + b"\n")
    if is_clean and (change.added or change.removed):
        change.edit_id = edit.hexdigest()[:40]
    return is_clean
