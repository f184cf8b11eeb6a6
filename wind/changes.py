"""What commits change, read without touching the repository."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from wind import git

AT_ONCE = 100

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
    *("--patch", "--root", "--diff-merges=off", "--find-renames", "--unified=3", "--full-index"),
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


def read(directory: Path, shas: Sequence[str], scrub: Callable[[str], str]) -> Iterator[Change]:
    """A hash of a secret can be guessed at, so nothing that holds one gets a hash."""
    for start in range(0, len(shas), AT_ONCE):
        shown = git.run(directory, *_SHOW, *shas[start : start + AT_ONCE], "--")
        found, patches = [], []
        for entry in f"\n{shown}".split("\n\0")[1:]:
            ids, author, subject, diff = [*entry.split("\n", 3), "", "", ""][:4]
            sha, authored, committed, *parents = ids.split()
            scrubbed = scrub(diff := diff.encode(errors="replace").decode())
            added, removed = _lines(diff, None if scrubbed == diff else set(scrubbed.split("\n")))
            times = int(authored), int(committed)
            found.append(Change(sha, parents, *times, author, subject, added, removed))
            if scrubbed == diff and diff.strip():
                patches.append(f"commit {sha}\n{diff}\n")
        listing = (
            git.run(directory, "patch-id", "--stable", feed=["".join(patches)]) if patches else ""
        )
        patch_ids = {sha: patch for patch, sha in map(str.split, listing.splitlines())}
        for change in found:
            change.patch_id = patch_ids.get(change.sha)
            yield change


def _lines(diff: str, clean: set[str] | None) -> tuple[list[str], list[str]]:
    added: list[str] = []
    removed: list[str] = []
    in_hunk = False
    for line in diff.split("\n"):
        if line.startswith(("@@", "diff --git ")):
            in_hunk = line.startswith("@@")
        elif in_hunk and line[:1] in ("+", "-") and (clean is None or line in clean):
            (added if line[0] == "+" else removed).append(line[1:])
    return added, removed
