"""Puts one capture into the spool: as a segment with the new lines alone, or else whole."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO

from msgspec.structs import replace

from wind.agents import totals
from wind.agents.runs import Run
from wind.agents.transcripts import Selection
from wind.capture import bookmarks, packing, provenance, spool
from wind.capture.bookmarks import Bookmark, Captured
from wind.capture.packing import Packer
from wind.capture.recordings import Progress, Recording
from wind.capture.running_spool import Chain
from wind.capture.secrets import known_values
from wind.capture.selecting import scrubber_for
from wind.model.bundle import Bundle, Damaged, Link
from wind.model.records import Metadata
from wind.scrub.scrubber import Place
from wind.util import log
from wind.util.errors import TooLarge

# An ending conversation is packed again in one piece if it is this small, or if one part in this
# many of it is in segments. So each byte is packed a few times at most.
REPACKED_BYTES = 8_000_000
REPACKED_SHARE = 8


def packer_for(
    recording: Recording, runs: list[Run], selection: Selection, revision: int
) -> Packer:
    """Set up the packing of what the ended runs, and those taken turn by turn, wrote."""
    running = any(run.turn_by_turn for run in runs)
    known = provenance.load(recording)
    if not running and (worktree := recording.worktree()):  # Otherwise a worker has just looked.
        # Use a separate scrubber, so that secrets in a diff do not count as the trace's redactions.
        known = provenance.with_git(known, worktree, runs, scrubber_for(recording, selection))
    known.repository = known.repository or recording.manifest.project
    covered = [run for run in runs if run.ended or run.turn_by_turn]

    def describe(counted: totals.Totals | None) -> Metadata:
        harness = recording.agent.harness
        metadata = provenance.metadata(harness, counted, covered, known, partial=selection.partial)
        metadata.inherits = selection.inherits or None
        return metadata

    return Packer(
        selection=selection,
        scrubber=scrubber_for(recording, selection),
        agent=recording.agent,
        session=recording.manifest.descriptor(),
        conversation=recording.conversation,
        revision=revision,
        created=known.work,
        removed_earlier=known_values.removed_earlier(recording),
        describe=describe,
        running=running,
    )


@dataclass
class Job:
    """One capture of a recording, which updates `progress` and the bookmark."""

    recording: Recording
    runs: list[Run]
    progress: Progress
    bookmark: Bookmark | None
    is_linked: bool  # False for ended runs that are captured apart from one that goes on.
    new_values: set[str] = field(default_factory=set)  # Known secrets that it was first to meet.

    @property
    def running(self) -> bool:
        return any(run.turn_by_turn for run in self.runs)

    @property
    def until(self) -> float:
        """The time of the last hook that the capture covers."""
        ends = (run.events[-1].time for run in self.runs if run.ended)
        return max([0, *ends, *(run.finished_at for run in self.runs if run.turn_by_turn)])

    def suits_segment(self, selection: Selection) -> bool:
        bookmark = self.bookmark
        if not (bookmark and (selection.unchanged or bookmark.is_start_of(selection.parts))):
            return False
        if self.running:
            return True
        size = sum(part.size for part in selection.parts)
        in_segments = bookmark.in_segments + size - sum(bookmark.sizes.values())
        is_small = size < max(REPACKED_BYTES, REPACKED_SHARE * in_segments)
        return not (is_small or spool.entries(self.recording.trace_id))

    def readable_rest(self, selection: Selection) -> Selection:
        """Select the new lines, after any that a reader needs to make sense of them."""
        headers = self._headers(selection)
        rest = {part.name: part for part in self._rest(selection).parts}
        for part in (part for part in selection.parts if part.name in headers):
            header = part.between(0, len(headers[part.name]))
            rest[part.name] = replace(part, spans=header.spans + rest[part.name].spans)
        return replace(selection, parts=list(rest.values()))

    def add_segment(self, selection: Selection) -> bool:
        """Spool the new lines. Return False if the earlier ones must be scrubbed again too."""
        if not (bookmark := self.bookmark):
            return False
        packer = self._packer(self._rest(selection))
        packer.link = self._link(after=bookmark.link.id)
        packer.earlier, packer.headers = bookmark.metadata, self._headers(selection)
        scrubber = packer.scrubber
        if not bookmark.teach(scrubber, selection.parts, known_values.held(self.recording)):
            return False
        places = packer.learn()
        if bookmark.may_hold_more(scrubber, selection.parts):
            return False
        if self.running and not packer.selection.parts:
            return True
        if any(provenance.scrubbed(name, scrubber) != name for name in selection.names()):
            return False
        chain = Chain(self.recording)
        waiting = chain.entries()
        if self.running:
            with self._adding(packer) as out:
                written = packer.write(out)
            chain.shorten()
        else:
            try:
                written = self._end_chain(packer, chain)
            except Damaged:
                return False
            chain.remove(waiting)
        self._finish(packer, written, self._bookmark(packer, written, selection, places))
        return True

    def add_whole(self, selection: Selection) -> None:
        packer = self._packer(selection)
        packer.link = self._link(after=None) if self.is_linked else None
        places, chain = packer.learn(), Chain(self.recording)
        waiting = chain.entries() if self.is_linked else []
        is_superseded = self.bookmark and self.bookmark.covers_no_more_than(selection)
        with self._adding(packer) as out:
            written = merged = packer.write(out)
            if not is_superseded:
                with suppress(Damaged, TooLarge), chain.joined(waiting) as held:
                    merged = packer.take_in(out, merged, held) if held else merged
            if not self.running:
                merged = packer.take_in_spool(out, merged)
        chain.remove(waiting)
        is_as_selected = merged.sizes == written.sizes and written.names() == selection.names()
        bookmark = self._bookmark(packer, written, selection, places) if is_as_selected else None
        self._finish(packer, merged, bookmark)
        if self.running:
            log.best_effort("scrubbing the spool again", lambda: self._rescrub_ended(packer))

    def _rest(self, selection: Selection) -> Selection:
        parts = self.bookmark.rest_of(selection.parts) if self.bookmark else selection.parts
        return replace(selection, parts=parts)

    def _headers(self, selection: Selection) -> dict[str, bytes]:
        has_header = self.recording.agent.lines.has_header
        sizes = self.bookmark.sizes if self.bookmark and has_header else {}
        grown = (part for part in selection.parts if 0 < sizes.get(part.name, 0) < part.size)
        return {part.name: next(selection.lines(part.name)) + b"\n" for part in grown}

    def _packer(self, selection: Selection) -> Packer:
        spooled = [entry.revision for entry in spool.entries(self.recording.trace_id)]
        spooled += (int(path.stem) for path in Chain(self.recording).entries())
        revision = max([self.progress.revision, *spooled]) + 1
        return packer_for(self.recording, self.runs, selection, revision)

    def _link(self, after: str | None) -> Link:
        return Link(os.urandom(12).hex(), self.progress.chain or os.urandom(12).hex(), after)

    @contextmanager
    def _adding(self, packer: Packer) -> Iterator[IO[bytes]]:
        # Saved before the work, so that after a crash no revision is given twice, and whatever
        # was spooled of a running conversation can be ended or withdrawn.
        recording, progress = self.recording, self.progress
        progress.revision = packer.revision
        if self.running and packer.link and not progress.chain:
            progress.chain = packer.link.chain
        recording.save_progress(progress)
        for draft in recording.folder.glob(".*.zip.*.draft"):  # Left by a kill.
            draft.unlink()
        if self.running:
            adding = Chain(recording).adding(packer.revision)
        else:
            adding = spool.adding(recording.trace_id, packer.revision, drafts=recording.folder)
        with adding as out:
            yield out

    def _end_chain(self, packer: Packer, chain: Chain) -> Bundle:
        """Spool the last segment, joined to those of the chain that are still waiting."""
        with tempfile.TemporaryFile(dir=self.recording.folder) as draft:
            last = packer.write(draft)
            with chain.joined(chain.entries()) as waiting, self._adding(packer) as out:
                if waiting and last.follows(waiting):
                    waiting.append(last)
                    return waiting.write(out)
                return last.write(out)

    def _rescrub_ended(self, packer: Packer) -> None:
        """Cut what is known now from an earlier run that still waits in the spool."""
        for entry in spool.entries(self.recording.trace_id):
            adding = spool.adding(entry.trace_id, entry.revision, drafts=self.recording.folder)
            with suppress(FileNotFoundError), entry.path.open("rb") as source, adding as out:
                packing.rescrub(Bundle(source), out, packer.scrubber)

    def _bookmark(
        self, packer: Packer, written: Bundle, selection: Selection, places: dict[str, list[Place]]
    ) -> Bookmark | None:
        if not (packer.link and packer.scrubber.can_be_recalled and selection.parts):
            return None
        earlier = self.bookmark if packer.earlier else None
        captured = dict(earlier.files) if earlier else {}
        for part in (part for part in selection.parts if part.name in places):
            before = captured.get(part.name, Captured(0, "", []))
            start = before.size
            found = before.places + [
                (x.start + start, x.end + start, x.kind, x.part_of) for x in places[part.name]
            ]
            captured[part.name] = Captured(part.size, bookmarks.checksum(part, part.size), found)
        is_uncut = all(part.spans in ([], [(0, part.size)]) for part in selection.parts)
        added = sum(part.size for part in packer.selection.parts)
        settings, values = packer.scrubber.checksums(packer.link.id)
        return Bookmark(
            link=packer.link,
            time=self.until,
            files=captured,
            is_uncut=is_uncut and not selection.partial,
            ancestors=selection.ancestors,
            metadata=written.trace.metadata,
            scrub_settings=settings,
            scrub_values=values,
            in_segments=earlier.in_segments + added if earlier else 0,
        )

    def _finish(self, packer: Packer, spooled: Bundle, bookmark: Bookmark | None) -> None:
        found, progress = spooled.trace.metadata.provenance, self.progress
        models = [found.models or {}, found.subagents.models if found.subagents else {}]
        progress.tokens = totals.summed([use for group in models for use in group.values()])
        progress.redactions = found.redactions or {}
        progress.inherits = spooled.trace.metadata.inherits or []
        bookmarks.save(self.recording, None)  # First: it must not outlive the values that it met.
        self.new_values = packer.scrubber.known_found - set(known_values.held(self.recording))
        known_values.hold(self.recording, packer.scrubber.known_found)
        bookmarks.save(self.recording, bookmark)
        if self.is_linked and not self.running:
            Chain(self.recording).discard()
            progress.chain = ""
        how = "as a segment" if packer.earlier else "whole"
        log.write(f"captured {spooled.trace.id} revision {spooled.trace.revision}, {how}")
