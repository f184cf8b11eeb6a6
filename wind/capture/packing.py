"""Scrubs and compresses a transcript into a bundle."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import IO

import msgspec

from wind.agents import totals
from wind.agents.base import Agent
from wind.agents.totals import Totals
from wind.agents.transcripts import Excerpt, Selection, TranscriptFiles
from wind.attribution import made_commits
from wind.capture import handoffs, spool
from wind.capture.provenance import scrubbed
from wind.capture.secrets import known_values
from wind.merge import documents
from wind.model import bundle, records
from wind.model.bundle import Bundle, Damaged, Link
from wind.model.records import Descriptor, Metadata, Provenance, Trace
from wind.scrub.scrubber import Place, Scrubber
from wind.util import files, log, paths
from wind.util.errors import TooLarge


@dataclass(kw_only=True)
class Packer:
    """One capture of a conversation. A failure to scrub is raised, and one to count is not."""

    selection: Selection
    scrubber: Scrubber
    agent: Agent
    session: Descriptor
    conversation: str
    revision: int
    describe: Callable[[Totals | None], Metadata]
    created: made_commits.Log | None = None
    removed_earlier: known_values.Removed | None = None
    link: Link | None = None
    running: bool = False
    # For a segment: the trace's metadata so far, and the first lines that a reader needs.
    earlier: Metadata | None = None
    headers: dict[str, bytes] = field(default_factory=dict)

    def pack(self, out: IO[bytes]) -> Trace:
        """Write the trace's bundle to `out`, with whatever else of it is waiting in the spool."""
        self.learn()
        return self.take_in_spool(out, self.write(out)).trace

    def learn(self) -> dict[str, list[Place]]:
        """Have the scrubber read everything ahead. Return where it learned secrets in each file."""
        bundle.check_size(sum(part.size for part in self.selection.parts))
        _reuse_large_blocks()
        # A secret that is recognised in the metadata must also leave the transcript.
        self.scrubber.learn([json.dumps(msgspec.to_builtins(self.describe(None))).encode()])
        limit = bundle.LineLimit()
        return {
            x.name: self.scrubber.learn(files.line_blocks(limit.counted(x.name, x.chunks())))
            for x in self.selection.parts
        }

    def write(self, out: IO[bytes]) -> Bundle:
        scrubber = self.scrubber
        with bundle.Writer(out) as writer:
            for part in self.selection.parts:
                name = _free_name(str(scrubbed(part.name, scrubber)), writer)
                writer.add(name, scrubber.blocks(files.line_blocks(part.chunks())))
            metadata = self._metadata(writer)
            session = known_values.scrubbed_session(self.session, scrubber)
            _add_removed(metadata.provenance, scrubber, self.removed_earlier)
            trace_id = records.trace_id(session.id, self.agent.harness, self.conversation)
            about = trace_id, self.revision, session.id, self.conversation
            writer.seal(session, Trace(*about, metadata, self.running), self.link)
        return Bundle(out)

    def take_in_spool(self, out: IO[bytes], new: Bundle) -> Bundle:
        for entry in spool.entries(new.trace.id):
            # It may have just been delivered. A damaged size can pass a limit.
            with ExitStack() as opened:
                try:
                    held = Bundle(opened.enter_context(entry.path.open("rb")))
                except (FileNotFoundError, Damaged, TooLarge):
                    continue
                new = self.take_in(out, new, held)
        return new

    def take_in(self, out: IO[bytes], new: Bundle, held: Bundle) -> Bundle:
        """Merge an earlier capture into `new`, which is the bundle in `out`."""
        from wind.merge import bundles  # A turn has no time for it.

        folder = files.private_dir(paths.spool())
        with tempfile.TemporaryFile(dir=folder) as draft:
            merged = bundles.merge(held, new, draft, folder, Rescrubber(self.scrubber))
            if merged is new:
                return new
            draft.seek(0)
            out.seek(0)
            out.truncate()
            shutil.copyfileobj(draft, out, files.BLOCK_BYTES)
        return Bundle(out)

    def _metadata(self, written: bundle.Writer) -> Metadata:
        counted_from: TranscriptFiles = self.selection
        transcript: TranscriptFiles = written
        if self.earlier:
            sources = {x: partial(self._with_header, written, x) for x in written.names()}
            counted_from = transcript = Excerpt(sources)
        counted = log.best_effort("totals", lambda: totals.add_up(self.agent.read(counted_from)))
        if self.earlier:
            counted = counted or Totals()
            counted.summary.ended_at = counted.summary.ended_at or self.earlier.ended_at
        metadata = msgspec.convert(scrubbed(self.describe(counted), self.scrubber), Metadata)
        if created := self.created:
            known = (self.earlier and self.earlier.commits) or []
            turns = documents.turns(self.earlier) if self.earlier else 0
            made = partial(made_commits.made, created, self.agent.read(transcript), known, turns)
            metadata.commits = log.best_effort("commits", made) or known
            metadata.base_commit, metadata.heads = created.base, created.heads or None
        handoffs.link(metadata, self.session.id, self.conversation)
        if self.earlier:
            return documents.continued(Rescrubber(self.scrubber).metadata(self.earlier), metadata)
        return metadata

    def _with_header(self, written: bundle.Writer, name: str) -> Iterable[bytes]:
        return chain([self.headers.get(name, b"")], written.chunks(name))


def rescrub(held: Bundle, out: IO[bytes], scrubber: Scrubber) -> None:
    """Write a copy of a bundle, less the secrets that `scrubber` knows."""
    metadata = Rescrubber(scrubber).metadata(held.trace.metadata)
    with bundle.Writer(out) as writer:
        for name in held.names():
            writer.add(name, scrubber.blocks(files.line_blocks(held.chunks(name))))
        writer.seal(held.session, documents.with_metadata(held.document, metadata), held.link)


class Rescrubber:
    """A scrubber that removes this capture's known secrets from an earlier capture."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber

    def blocks(self, blocks: Iterable[bytes]) -> Iterable[bytes]:
        return self._scrubber.blocks(blocks)

    def name(self, name: str) -> str:
        return self._scrubber.text(name)

    def metadata(self, metadata: Metadata) -> Metadata:
        clean = msgspec.convert(scrubbed(metadata, self._scrubber), Metadata)
        # wind made these hashes and ids itself, and a pattern must not cut them.
        clean.base_commit, clean.inherits = metadata.base_commit, metadata.inherits
        clean.heads, clean.provenance.session = metadata.heads, metadata.provenance.session
        clean.commits = metadata.commits and [
            msgspec.structs.replace(commit, subject=self._scrubber.text(commit.subject))
            for commit in metadata.commits
        ]
        earlier = known_values.Removed(metadata.provenance.redactions, clean.provenance.findings)
        _add_removed(clean.provenance, self._scrubber, earlier)
        return clean


@cache
def _reuse_large_blocks() -> None:
    """Free one large block, after which glibc reuses such blocks instead of mapping each anew."""
    bytes(8 * files.BLOCK_BYTES)


def _add_removed(to: Provenance, scrubber: Scrubber, earlier: known_values.Removed | None) -> None:
    to.redactions, to.findings = (earlier or known_values.Removed()).joined(scrubber)


def _free_name(name: str, writer: bundle.Writer) -> str:
    name = "".join(letter if letter.isprintable() else "_" for letter in name)
    while name in writer.sizes:
        name += "_"
    return name
