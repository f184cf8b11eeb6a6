"""Merges a new bundle with the one that a stream, or the spool, holds of the same trace."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import IO, Protocol

import msgspec
from msgspec import structs

from wind.agents.registry import line_format
from wind.merge import documents, redactions
from wind.merge.redactions import Secrets
from wind.merge.scratch import Scratch
from wind.merge.transcripts import Transcript
from wind.model import bundle
from wind.model.bundle import Bundle, Damaged, Writer
from wind.model.records import Json, Metadata
from wind.util import files
from wind.util.errors import TooLarge


class Rescrubber(Protocol):
    """Cuts the secrets that the new capture knew from what is carried over from the held one."""

    def blocks(self, blocks: Iterable[bytes]) -> Iterable[bytes]: ...
    def name(self, name: str) -> str: ...
    def metadata(self, metadata: Metadata) -> Metadata: ...


def merge(
    held: Bundle,
    new: Bundle,
    out: IO[bytes],
    scratch_folder: Path | None = None,
    scrub: Rescrubber | None = None,
    exposed: Secrets | None = None,
) -> Bundle:
    """Return `held` or `new` if it has everything, else a bundle that is written to `out`.

    Anything but `held` has a higher revision than it. With `scrub`, `held` is never returned.
    `new` must be sound. A damaged file of `held` is dropped. `exposed` gains the secrets that
    `held` had, and `new` has cut. Whether the result is running goes by `new`.
    """
    with closing(Scratch(scratch_folder)) as scratch:
        try:
            return _merge(held, new, out, scratch, scrub, exposed, may_stay=scrub is None)
        except Damaged:
            held.drop_damaged_files()
            out.seek(0)
            out.truncate()
            return _merge(held, new, out, scratch, scrub, exposed, may_stay=False)


def revised(new: Bundle, revision: int, out: IO[bytes], metadata: Metadata | None = None) -> Bundle:
    """Return `new` with that revision and metadata: itself, or a copy that is written to `out`."""
    if revision == new.trace.revision and metadata is None:
        return new
    document = documents.with_metadata(new.document, metadata or new.trace.metadata)
    with Writer(out) as writer:
        for name in new.names():
            writer.copy(name, new)
        writer.seal(new.session, document | {"revision": revision}, new.link)
    return Bundle(out)


def without(secrets: Secrets, source: Bundle, out: IO[bytes]) -> Bundle:
    """Write a copy of `source` to `out`, less the secrets that a merge has exposed."""
    with Writer(out) as writer:
        for name in source.names():
            writer.add(name, redactions.without(secrets, files.line_blocks(source.chunks(name))))
        clean = _cut_from(source.document["metadata"], secrets)
        writer.seal(source.session, source.document | {"metadata": clean})
    return Bundle(out)


def _merge(
    held: Bundle,
    new: Bundle,
    out: IO[bytes],
    scratch: Scratch,
    scrub: Rescrubber | None,
    exposed: Secrets | None,
    *,
    may_stay: bool,
) -> Bundle:
    newer, older = (new, held) if documents.is_newer(new.trace, held.trace) else (held, new)
    lines = line_format(new.trace.metadata.provenance.harness.name)
    transcript = Transcript(held, new, newer, lines, scratch)
    if exposed is not None:
        exposed |= transcript.exposed_by([held])
    whole = next((one for one in (newer, older) if transcript.is_all_in(one)), None)
    ours, theirs = held.trace.metadata, new.trace.metadata
    is_ending = held.trace.running and not new.trace.running
    if whole is held and may_stay and not is_ending and _commits(ours) >= _commits(theirs):
        return held
    revision = documents.next_revision(held.trace, new.trace)
    base = ours.base_commit or theirs.base_commit
    if whole is new and base == theirs.base_commit and _commits(theirs) >= _commits(ours):
        return revised(new, revision, out)
    with Writer(out) as writer:
        _write_files(writer, transcript, new, scrub)
        if whole:
            metadata = structs.replace(whole.trace.metadata, base_commit=base)
        else:
            metadata = documents.recounted(newer, older, writer)
        metadata.commits = documents.commits((newer, older), writer) or metadata.commits
        metadata = scrub.metadata(metadata) if scrub else metadata
        if is_ending:
            metadata = documents.ended(metadata, new, writer)
        document = documents.with_metadata((whole or newer).document, metadata)
        document = documents.with_state(document, running=new.trace.running)
        clean = _cut_from(document["metadata"], transcript.exposed_by(transcript.sources))
        writer.seal(new.session, document | {"revision": revision, "metadata": clean}, new.link)
    return Bundle(out)


def _commits(metadata: Metadata) -> set[str]:
    return {commit.sha for commit in metadata.commits or ()}


def _write_files(
    writer: Writer, transcript: Transcript, new: Bundle, scrub: Rescrubber | None
) -> None:
    if len(transcript.files) > bundle.MAX_FILES:
        problem = f"the trace has more files than the limit of {bundle.MAX_FILES:,}"
        raise TooLarge(problem, hint="go on in a new conversation")
    limit, size = bundle.LineLimit(), 0
    for name, file in transcript.files.items():
        limit.count(name, file.chunks())
        secrets = transcript.exposed_by(file.same_in or transcript.sources)
        blocks = redactions.without(secrets, files.line_blocks(file.chunks()))
        if scrub and new not in file.same_in:
            name = name if name in new.sizes else _free_name(name, scrub, transcript, writer)
            writer.add(name, scrub.blocks(blocks))
        elif file.same_in and not secrets:
            writer.copy(name, file.same_in[0])
        else:
            writer.add(name, blocks)
        size += writer.sizes[name]
        bundle.check_size(size)


def _free_name(name: str, scrub: Rescrubber, transcript: Transcript, writer: Writer) -> str:
    clean = scrub.name(name)
    while clean != name and (clean in transcript.files or clean in writer.sizes):
        clean += "~"
    return clean


def _cut_from(metadata: Json, secrets: Secrets) -> Json:
    cut = b"".join(redactions.without(secrets, [msgspec.json.encode(metadata)]))
    return msgspec.json.decode(cut, type=Json)
