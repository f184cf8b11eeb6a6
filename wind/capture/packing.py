"""Scrubs and compresses a transcript into a bundle."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from typing import IO

import msgspec

from wind import bundle, files, log, records
from wind.agents import totals
from wind.agents.base import Agent, Selection
from wind.agents.totals import Totals
from wind.capture import secrets, work
from wind.capture.facts import scrubbed
from wind.records import Descriptor, Metadata, Trace
from wind.scrub.scrubber import Scrubber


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
    created: work.Log | None = None,
    removed_earlier: Mapping[str, int] | None = None,
) -> Trace:
    """A failure to scrub is raised, and a failure to count is not."""
    bundle.check_size(sum(part.size for part in selection.parts))
    # Metadata is looked at too: a secret that is recognised in it must also leave the transcript.
    scrubber.learn([json.dumps(msgspec.to_builtins(describe(None))).encode()])
    for part in selection.parts:
        scrubber.learn(files.line_blocks(part.chunks()))
    with bundle.Writer(out) as writer:
        for part in selection.parts:
            name = _free_name(str(scrubbed(part.name, scrubber)), writer)
            writer.add(name, scrubber.blocks(files.line_blocks(part.chunks())))
        counted = log.best_effort("totals", lambda: totals.add_up(agent.read(selection)))
        metadata = msgspec.convert(scrubbed(describe(counted), scrubber), Metadata)
        if created:
            made = log.best_effort("commits", lambda: work.made(created, agent.read(writer)))
            metadata.base_commit, metadata.commits = created.base, made
        session = secrets.scrubbed_session(session, scrubber)
        metadata.provenance.redactions = dict(
            Counter(scrubber.redactions) | Counter(removed_earlier)
        )
        trace_id = records.trace_id(session.id, agent.HARNESS, conversation)
        trace = Trace(trace_id, revision, session.id, conversation, metadata)
        writer.seal(session, trace)
    return trace


def _free_name(name: str, writer: bundle.Writer) -> str:
    name = "".join(letter if letter.isprintable() else "_" for letter in name)
    while name in writer.sizes:
        name += "_"
    return name
