"""Scrubs and compresses a transcript into a bundle."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import IO

import msgspec

from wind.agents import totals
from wind.agents.base import Agent
from wind.agents.totals import Totals
from wind.agents.transcripts import Selection
from wind.attribution import made_commits
from wind.capture import handoffs, spool
from wind.capture.provenance import scrubbed
from wind.capture.secrets import known_values
from wind.merge import bundles
from wind.model import bundle, records
from wind.model.bundle import Bundle, Damaged
from wind.model.records import Descriptor, Metadata, Provenance, Trace
from wind.scrub.scrubber import Scrubber
from wind.util import files, log
from wind.util.errors import TooLarge


def pack(
    out: IO[bytes],
    selection: Selection,
    scrubber: Scrubber,
    *,
    agent: Agent,
    session: Descriptor,
    conversation: str,
    revision: int,
    describe: Callable[[Totals | None], Metadata],
    created: made_commits.Log | None = None,
    removed_earlier: known_values.Removed | None = None,
) -> Trace:
    """Write the trace's bundle to `out`, with whatever else of it is waiting in the spool.

    A failure to scrub is raised, and a failure to count is not.
    """
    bundle.check_size(sum(part.size for part in selection.parts))
    # Once it has freed this much at once, glibc reuses blocks instead of mapping each one anew.
    bytes(8 * files.BLOCK_BYTES)
    # Metadata is looked at too: a secret that is recognised in it must also leave the transcript.
    scrubber.learn([json.dumps(msgspec.to_builtins(describe(None))).encode()])
    limit = bundle.LineLimit()
    for part in selection.parts:
        scrubber.learn(files.line_blocks(limit.counted(part.name, part.chunks())))
    with bundle.Writer(out) as writer:
        for part in selection.parts:
            name = _free_name(str(scrubbed(part.name, scrubber)), writer)
            writer.add(name, scrubber.blocks(files.line_blocks(part.chunks())))
        counted = log.best_effort("totals", lambda: totals.add_up(agent.read(selection)))
        metadata = msgspec.convert(scrubbed(describe(counted), scrubber), Metadata)
        if created:
            made = log.best_effort(
                "commits", lambda: made_commits.made(created, agent.read(writer))
            )
            metadata.base_commit, metadata.commits = created.base, made
            metadata.heads = created.heads or None
        handoffs.link(metadata, session.id, conversation)
        session = known_values.scrubbed_session(session, scrubber)
        _add_removed(metadata.provenance, scrubber, removed_earlier)
        trace_id = records.trace_id(session.id, agent.harness, conversation)
        trace = Trace(trace_id, revision, session.id, conversation, metadata)
        writer.seal(session, trace)
    for entry in spool.entries(trace_id):
        trace = _take_in(entry, out, scrubber) or trace
    return trace


def _take_in(entry: spool.Entry, out: IO[bytes], scrubber: Scrubber) -> Trace | None:
    """Merge a spool entry into `out`. Return None if it was just delivered, or is damaged."""
    new = Bundle(out)
    with ExitStack() as opened:
        try:
            held = Bundle(opened.enter_context(entry.path.open("rb")))
        except (FileNotFoundError, Damaged, TooLarge):  # A damaged size can pass a limit.
            return None
        draft = opened.enter_context(tempfile.TemporaryFile(dir=entry.path.parent))
        merged = bundles.merge(held, new, draft, entry.path.parent, Rescrubber(scrubber))
        if merged is not new:
            draft.seek(0)
            out.seek(0)
            out.truncate()
            shutil.copyfileobj(draft, out, files.BLOCK_BYTES)
        return merged.trace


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


def _add_removed(to: Provenance, scrubber: Scrubber, earlier: known_values.Removed | None) -> None:
    to.redactions, to.findings = (earlier or known_values.Removed()).joined(scrubber)


def _free_name(name: str, writer: bundle.Writer) -> str:
    name = "".join(letter if letter.isprintable() else "_" for letter in name)
    while name in writer.sizes:
        name += "_"
    return name
