"""Weighs what traces claim against what a commit changed. A wrong answer is worse than none."""

import json
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Literal, Protocol

import msgspec
from msgspec import Struct

from wind import git
from wind.attribution import distinctiveness, fingerprints
from wind.attribution.same_file import FileMatcher
from wind.git import changes
from wind.git.changes import Change, FileChange
from wind.model import messages
from wind.model.api import Listed
from wind.model.messages import Claims, CommitClaim, FileClaim, LineClaim, Question, TurnHead
from wind.model.records import Trace, epoch_seconds
from wind.util import notebooks

Evidence = Literal["commit", "patch", "lines"]

ENOUGH = 6  # The weight that links a commit, whatever else is in it.
ENOUGH_FOR_MOST = 2  # The weight that links it if the lines are at least half of the commit's.
CLOCK_SLACK_SECONDS = 2
LINES_OF_A_COMMIT = 4000
LINES_LOOKED_UP = 300


class ClaimSource(Protocol):
    """The part of a stream that attribution needs."""

    def claims(self, question: Question) -> Claims: ...


class Link(Struct):
    listed: Listed
    trace: Trace
    evidence: Evidence
    turn: int
    lines: dict[str, int]  # The commit's distinctive lines that it wrote, each with its turn.


class Linker:
    def __init__(self, directory: Path, stream: ClaimSource, scrub: Callable[[str], str]) -> None:
        self._directory, self._stream, self._scrub = directory, stream, scrub
        self._repositories = [scrub(name) for name in _names(directory)]
        self._claims = Claims([], [], [], [])
        self._writers: dict[str, list[LineClaim]] = {}
        self._traces: dict[str, tuple[Listed, Trace]] = {}
        self._files: dict[str, dict[str, FileClaim]] = {}  # By trace, and by path.
        self._matcher = FileMatcher(directory)

    def read(self, shas: Sequence[str]) -> list[Change]:
        """Read the commits, and fetch the stream's claims on them."""
        found = list(changes.read(self._directory, shas, self._scrub))
        batch: list[Change] = []
        lines: set[str] = set()
        for change in found:
            own = distinctive_lines(change).keys()
            if len(lines) + len(own) > messages.MAX_FINGERPRINTS or len(batch) == changes.AT_ONCE:
                self._ask(batch, lines)
                batch, lines = [], set()
            batch.append(change)
            lines |= own
        if batch:
            self._ask(batch, lines)
        return found

    def uncommitted(self, path: str, text: str, committed_text: str) -> Change:
        """Describe a file's uncommitted change as if it were a commit, and fetch its claims."""
        if notebooks.is_notebook(path):
            file = changes.of_notebook(path, committed_text, text, self._scrub)
        else:
            clean = set(self._scrub(text).split("\n"))
            added = [line for line in text.split("\n") if line in clean]
            file = FileChange(path, path, added, committed_text.split("\n"))
        now, head = int(time.time()), git.commit(self._directory, "HEAD")
        change = Change("", [head] if head else [], now, now, "", "", [file])
        self._ask([], set(distinctive_lines(change)))
        return change

    def _ask(self, batch: list[Change], lines: set[str]) -> None:
        shas = [change.sha for change in batch]
        patches = [one for change in batch for one in (change.patch_id, change.edit_id) if one]
        new = sorted(lines - self._writers.keys())
        claims = self._stream.claims(Question(self._repositories, shas, patches, new))
        self._claims.commits += claims.commits
        self._claims.turns += claims.turns
        self._writers |= {line: [] for line in new}
        for claim in claims.lines:
            self._writers.setdefault(claim.fingerprint, []).append(claim)
        for file in claims.files:
            known = self._files.setdefault(file.trace, {}).setdefault(file.path, file)
            known.others = list({*known.others, *file.others})
        for listed in claims.traces:
            self._traces[listed.document["id"]] = listed, msgspec.convert(listed.document, Trace)

    def head(self, trace: str, turn: int) -> TurnHead:
        heads = (one for one in self._claims.turns if (one.trace, one.turn) == (trace, turn))
        return next(heads, TurnHead(trace, turn, None, None))

    def links(self, change: Change) -> list[Link]:
        """Link a commit to conversations, strongest first, crediting each line to only one."""
        lines = distinctive_lines(change)
        wrote = self.writers(change, lines)
        found: list[Link] = []
        taken: set[str] = set()

        def link(trace: str, evidence: Evidence, turn: int) -> None:
            own = {line: turn for line, turn in wrote.pop(trace, {}).items() if line not in taken}
            taken.update(own)
            busiest = Counter(own.values()).most_common(1)
            found.append(Link(*self._traces[trace], evidence, busiest[0][0] if own else turn, own))

        for claim, evidence in self._made(change, distinctiveness.weight(lines.values())):
            if all(one.trace.id != claim.trace for one in found):
                link(claim.trace, evidence, claim.turn)
        while wrote:
            weights = {
                t: distinctiveness.weight(lines[x] for x in wrote[t].keys() - taken) for t in wrote
            }
            # If two wrote the same lines, prefer the later: the earlier attempt was given up.
            best = max(
                wrote, key=lambda t: (weights[t], self._traces[t][1].metadata.started_at or "")
            )
            is_most = 2 * len(wrote[best].keys() - taken) >= len(lines) - len(taken)
            if weights[best] < (ENOUGH_FOR_MOST if is_most else ENOUGH):
                break
            link(best, "lines", 0)
        return found

    def writers(self, change: Change, lines: dict[str, str]) -> dict[str, dict[str, int]]:
        """Map each trace that could be behind the commit to the lines it wrote and their turns."""
        claimed = self._claims_in_place(change, lines)
        if claimed and change.parents and set(change.added) & set(lines.values()):
            copied = self._already_in(change.parents[0], [lines[line] for line in claimed])
            claimed = {line: claims for line, claims in claimed.items() if line not in copied}
        traces = {claim.trace for claims in claimed.values() for claim in claims}
        older = {trace: self._older_than(trace, change, lines, claimed) for trace in traces}
        wrote: dict[str, dict[str, int]] = {}
        for line, claims in claimed.items():
            claims = [claim for claim in claims if line not in older[claim.trace]]
            for claim in claims:
                if not (claim.whole and self._repeats(claim, claims)):
                    wrote.setdefault(claim.trace, {})[line] = claim.turn
        return wrote

    def link_of(self, trace: str, lines: dict[str, int]) -> Link:
        return Link(*self._traces[trace], "lines", next(iter(lines.values())), lines)

    def _claims_in_place(self, change: Change, lines: dict[str, str]) -> dict[str, list[LineClaim]]:
        """Map each line to the claims of those who wrote it to a file that has it here."""
        claims = [claim for line in lines for claim in self._writers.get(line, ())]
        added = {x.path: {fingerprints.of(line): line for line in x.added} for x in change.files}
        in_place = {
            trace: self._matcher.lines_in_place(
                self._files[trace].values(), self._traces[trace][1].metadata, change, added
            )
            for trace in {claim.trace for claim in claims} & self._files.keys()
        }
        found: dict[str, list[LineClaim]] = {}
        for claim in claims:
            # A trace has no files on an older server, or until it has been read again.
            if claim.trace not in in_place or claim.fingerprint in in_place[claim.trace]:
                found.setdefault(claim.fingerprint, []).append(claim)
        return found

    def _made(self, change: Change, weight: int) -> list[tuple[CommitClaim, Evidence]]:
        same = [claim for claim in self._claims.commits if claim.sha == change.sha]
        if same:
            return [(claim, "commit") for claim in same]
        # Anyone can make a small patch again. A rebase or a cherry-pick keeps the author's time.
        ids = {change.patch_id, change.edit_id} - {None}
        patches = [claim for claim in self._claims.commits if claim.patch_id in ids]
        kept = [claim for claim in patches if _seconds(claim.authored_at) == change.authored]
        later = [  # A squash of one commit has a new time, but keeps its subject.
            claim
            for claim in patches
            if _seconds(claim.authored_at) < change.authored
            and (weight >= ENOUGH_FOR_MOST or change.subject.startswith(f"{claim.subject} ("))
        ]
        best = kept or sorted(later, key=lambda claim: claim.authored_at, reverse=True)
        return [(claim, "patch") for claim in best[:1]]

    def _older_than(
        self, trace: str, change: Change, lines: dict[str, str], claimed: dict[str, list[LineClaim]]
    ) -> Collection[str | None]:
        """Find the lines that predate the conversation, trusting git's history over clocks."""
        metadata = self._traces[trace][1].metadata
        began = _seconds(metadata.started_at) - CLOCK_SLACK_SECONDS
        base = metadata.base_commit and git.commit(self._directory, metadata.base_commit)
        fork = base and git.ask(self._directory, "merge-base", change.sha or "HEAD", base)
        if fork == change.sha or (began > change.committed and not (base and fork == base)):
            return lines
        whole = [x for x in claimed if any(c.whole and c.trace == trace for c in claimed[x])]
        if began <= change.authored or not whole:
            return ()
        # An older commit, since rewritten. A file that is written whole repeats what was in it.
        return self._already_in(base, [lines[line] for line in whole]) if base else whole

    def _repeats(self, claim: LineClaim, rivals: list[LineClaim]) -> bool:
        """Tell whether an earlier conversation in the same session had written that line."""
        trace = self._traces[claim.trace][1]
        began = _seconds(trace.metadata.started_at)
        others = (self._traces[rival.trace][1] for rival in rivals if rival.trace != claim.trace)
        return any(
            other.session == trace.session and _seconds(other.metadata.started_at) < began
            for other in others
        )

    def _already_in(self, commit: str, lines: list[str]) -> set[str | None]:
        """Fingerprint the lines that `commit` already has, since a copied line shows no author."""
        texts = [line.strip() for line in lines[:LINES_LOOKED_UP] if "\0" not in line]
        if not texts:
            return set()
        in_notebooks = (json.dumps(text, ensure_ascii=False)[1:-1] for text in texts)
        patterns = [word for text in {*texts, *in_notebooks} for word in ("-e", text)]
        options = ("-h", "-I", "-F", "--no-color", "--no-line-number", "--no-column")
        try:
            found = git.run(self._directory, "grep", *options, *patterns, commit, "--")
        except git.GitFailed as error:
            if error.status != 1 or "error:" in error.complaint:  # Not just no match.
                raise
            return set()
        decoded = (x for line in found.split("\n") for x in (line, *notebooks.decoded(line)))
        return set(map(fingerprints.of, decoded))


def distinctive_lines(change: Change) -> dict[str, str]:
    """Map fingerprints to the distinctive lines a change added or, if it only deletes, removed."""
    own = [
        x for file in change.files for x in distinctiveness.without_licence(file.path, file.added)
    ]
    added, removed = (
        {
            fingerprints.of(line) or "": line
            for line in lines[: 4 * LINES_OF_A_COMMIT]
            if distinctiveness.is_distinctive(line)
        }
        for lines in (own, change.removed)
    )
    # A line that was only moved or indented is nobody's new work.
    new = {key: line for key, line in added.items() if key not in removed}
    if not any(map(fingerprints.of, change.added)):
        new = {fingerprints.of_removed(line) or "": line for line in removed.values()}
    return dict([item for item in new.items() if item[0]][:LINES_OF_A_COMMIT])


def _names(directory: Path) -> list[str]:
    """List the names that a trace might have for this repository, in this clone or a fork's."""
    urls = (git.ask(directory, "config", "--get-regexp", r"^remote\..*\.url$") or "").split("\n")
    addresses = [git.host_and_path(line.partition(" ")[2]) for line in urls if line]
    roots = git.ask(directory, "rev-list", "--max-parents=0", "HEAD", "--") or ""
    names = [git.repository(directory), *addresses, *roots.split()]
    return list(dict.fromkeys(filter(None, names)))[:100]


def _seconds(time: str | None) -> float:
    return epoch_seconds(time) or 0
