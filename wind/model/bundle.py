"""A trace as one file, the same in the spool, on the wire and in the store.

It is a plain zip that holds `envelope.json`, and each of the transcript's files as
`files/<name>.zst`. A segment is a bundle that holds only what those files gained since another.
"""

import errno
import io
import shutil
import struct
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from wind.model.pieces import Frames, Piece, Range
from wind.model.records import Descriptor, Id, Json, Trace
from wind.util import files
from wind.util.compression import zstd
from wind.util.errors import Refused, TooLarge

VERSION = 1
SEGMENT_VERSION = 2  # So that an older wind refuses a segment, and never takes it for a trace.
FRAME_BYTES = 4_000_000  # Reading can begin at any frame. Shorter ones would compress worse.
KEPT_UNPACKED_BYTES = 8_000_000
MAX_ENVELOPE_BYTES = 8_000_000
MAX_FILES = 100_000
_SAMPLES = 256
_ENVELOPE = "envelope.json"
_HEADER = struct.Struct("<26xHH")  # A zip member's, with the lengths of the two fields after it.
# Transcripts repeat whole files, so a long look back gains what a slower level would.
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.window_log: 22,
    zstd.CompressionParameter.hash_log: 15,
    zstd.CompressionParameter.min_match: 7,
}
_MALFORMED = (EOFError, KeyError, RuntimeError, ValueError)
_KEEP_HINT = "it stays in the spool; `wind flush --to-local TRACE` moves it to your local store"


class Link(Struct, omit_defaults=True):
    """A capture's place in the chain of captures of a conversation."""

    id: Id  # Names the state in which it leaves the trace.
    chain: Id  # The same from a running conversation's first capture to the one that ends it.
    after: Id | None = None  # In a segment: the state that it adds to.


class Envelope(Struct, omit_defaults=True):
    version: int
    session: Descriptor
    trace: Json  # Untyped, so that a newer client's fields are stored as sent.
    files: dict[str, int]  # Each file's uncompressed size, in reading order.
    frames: dict[str, Frames] = {}  # For the files that have more than one.
    link: Link | None = None


class Damaged(Refused):
    def __init__(self, why: str) -> None:
        super().__init__(f"the trace's file is damaged: {why}", hint="restore it from a backup")


def check_size(total: int) -> None:
    if total > files.MAX_TRACE_BYTES:
        limit = files.MAX_TRACE_BYTES // 10**9
        raise TooLarge(f"the trace is larger than the limit of {limit} GB", hint=_KEEP_HINT)


def is_json_lines(name: str) -> bool:
    """Tell whether the file is read line by line, as against a tool's output or an image."""
    return name.endswith(".jsonl")


class LineLimit:
    """A count of one trace's lines that raises past the limit, since even short ones cost time."""

    def __init__(self) -> None:
        self._left = files.MAX_LINES

    def counted(self, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._left -= files.count_lines(chunk) if is_json_lines(name) else 0
            if self._left < 0:
                problem = f"the trace has more lines than the limit of {files.MAX_LINES:,}"
                raise TooLarge(problem, hint="go on in a new conversation")
            yield chunk

    def count(self, name: str, chunks: Iterable[bytes]) -> None:
        for _ in self.counted(name, chunks) if is_json_lines(name) else ():
            pass


def check_transcript(path: Path) -> None:
    """Refuse an agent's file that is past a limit, before the slow work of parsing it."""
    size = path.stat().st_size
    check_size(size)
    if size <= files.MAX_LINES:
        return
    # Only a file whose samples suggest many lines is read through; packing counts them all anyway.
    step = size // _SAMPLES + 1
    sample = b"".join(files.read_spans(path, [(at, at + 1024) for at in range(0, size, step)]))
    if sample.count(b"\n") * size > len(sample) * files.MAX_LINES // 4:
        LineLimit().count(path.name, files.read_spans(path, [(0, size)]))


class Files:
    """The transcript's files inside a bundle."""

    only_counted = False

    def __init__(
        self, archive: zipfile.ZipFile, sizes: dict[str, int], frames: dict[str, Frames]
    ) -> None:
        self._archive = archive
        self.sizes = sizes
        self._frames = frames
        self._pieces: dict[str, list[Piece]] = {}  # Of files that were extended or verified.

    def names(self) -> list[str]:
        return list(self.sizes)

    def chunks(self, name: str, start: int = 0) -> Iterator[bytes]:
        """Yield a file from byte `start` on, unpacking no frame that ends before it."""
        with _unpacking():
            for piece in self.pieces(name):
                if start < piece.size or not start:
                    yield from piece.chunks(start)
                start = max(start - piece.size, 0)

    def lines(self, name: str) -> Iterator[bytes]:
        return files.lines(files.line_blocks(self.chunks(name)))

    def pieces(self, name: str) -> list[Piece]:
        if name in self._pieces:
            return self._pieces[name]
        with _unpacking():
            member = self._archive.getinfo(_member(name))
        frames = self._frames.get(name) or [(member.file_size, self.sizes[name])]
        return [Piece(frames, partial(self._open, member))]

    def extend(self, gained: Mapping[str, list[Piece]]) -> None:
        """Add to the end of files, or add files, for reading only. The zip stays as it is."""
        for name, pieces in gained.items():
            self._pieces[name] = [*(self.pieces(name) if name in self.sizes else ()), *pieces]
            self.sizes[name] = self.sizes.get(name, 0) + sum(piece.size for piece in pieces)

    def _open(self, member: zipfile.ZipInfo, offset: int) -> IO[bytes]:
        if not (offset and self._archive.fp):
            return self._archive.open(member)
        # Before Python 3.12, seeking in a member reads all that comes before.
        header = Range(self._archive.fp, member.header_offset, _HEADER.size).read(_HEADER.size)
        start = member.header_offset + _HEADER.size + sum(_HEADER.unpack(header))
        return io.BufferedReader(Range(self._archive.fp, start + offset, member.file_size - offset))


class Writer(Files):
    """A bundle that is being written. Its files can be read back as soon as they are added."""

    def __init__(self, out: IO[bytes]) -> None:
        super().__init__(zipfile.ZipFile(out, "w"), {}, {})

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *failure: object) -> None:
        self._archive.close()

    def add(self, name: str, blocks: Iterable[bytes]) -> None:
        self._write(name, None, blocks)

    def copy(self, name: str, source: Files) -> None:
        """Add a file of another bundle. Only what segments added to it is compressed again."""
        first, *later = source.pieces(name)
        if later and first.size < files.BLOCK_BYTES:
            self._write(name, None, source.chunks(name))
        else:
            self._write(name, first, source.chunks(name, first.size) if later else ())

    def seal(self, session: Descriptor, trace: Trace | Json, link: Link | None = None) -> None:
        version = SEGMENT_VERSION if link and link.after else VERSION
        frames = {name: its for name, its in self._frames.items() if its[1:]}
        envelope = Envelope(version, session, msgspec.to_builtins(trace), self.sizes, frames, link)
        self._archive.writestr(zipfile.ZipInfo(_ENVELOPE), msgspec.json.encode(envelope))

    def _write(self, name: str, copied: Piece | None, blocks: Iterable[bytes]) -> None:
        frames = list(copied.frames) if copied else []
        compressor, packed_size, size = zstd.ZstdCompressor(options=_COMPRESSION), 0, 0
        with self._archive.open(_member(name), "w", force_zip64=True) as member:
            if copied:
                with _unpacking(), copied.open(0) as packed:
                    shutil.copyfileobj(packed, member, files.BLOCK_BYTES)
            for block in blocks:
                packed_size += member.write(compressor.compress(block))
                size += len(block)
                if size >= FRAME_BYTES:
                    frames.append((packed_size + member.write(compressor.flush()), size))
                    packed_size = size = 0
            if size or not frames:
                frames.append((packed_size + member.write(compressor.flush()), size))
        self._frames[name], self.sizes[name] = frames, sum(size for _, size in frames)


class Bundle(Files):
    def __init__(self, source: IO[bytes]) -> None:
        with _unpacking():
            archive = zipfile.ZipFile(source)
            # A member that zip itself had compressed could expand without bound.
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise Damaged("a member is not stored as it is")
            if archive.getinfo(_ENVELOPE).file_size > MAX_ENVELOPE_BYTES:
                raise TooLarge("the trace's metadata is too large", hint=_KEEP_HINT)
            fields = msgspec.json.decode(archive.read(_ENVELOPE), type=Json)
            if fields["version"] not in (VERSION, SEGMENT_VERSION):
                raise Refused("the trace comes from a newer wind", hint="upgrade wind here")
            envelope = msgspec.convert(fields, Envelope)
            self.describe(envelope.trace)
        if len(envelope.files) > MAX_FILES or not all(map(is_safe_name, envelope.files)):
            raise Damaged("its files have bad names")
        super().__init__(archive, envelope.files, envelope.frames)
        self.session, self.link = envelope.session, envelope.link

    @property
    def is_segment(self) -> bool:
        return bool(self.link and self.link.after)

    def follows(self, earlier: "Bundle") -> bool:
        return bool(self.link and earlier.link and self.link.after == earlier.link.id)

    def describe(self, document: Json) -> None:
        """Replace the trace's document, for reading only."""
        self.trace, self.document = msgspec.convert(document, Trace), document

    def append(self, segment: "Bundle") -> None:
        """Read as if the segment that follows this bundle were a part of it."""
        self.extend({name: segment.pieces(name) for name in segment.names()})
        self.session, self.trace, self.document = segment.session, segment.trace, segment.document
        if segment.link:
            after = self.link.after if self.link else None
            self.link = Link(segment.link.id, segment.link.chain, after)

    def write(self, out: IO[bytes]) -> "Bundle":
        """Write it, with all that was added to it, as one file."""
        with Writer(out) as writer:
            for name in self.names():
                writer.copy(name, self)
            writer.seal(self.session, self.document, self.link)
        return Bundle(out)

    def verify(self, lines: LineLimit | None = None) -> None:
        """Unpack everything, stopping at the first byte past a limit or a declared size."""
        check_size(sum(map(abs, self.sizes.values())))
        if sorted(self._archive.namelist()) != sorted([_ENVELOPE, *map(_member, self.sizes)]):
            raise Damaged("it does not hold the files that it lists")
        is_small = sum(map(abs, self.sizes.values())) <= KEPT_UNPACKED_BYTES
        for name in self.sizes:
            chunks = lines.counted(name, self.chunks(name)) if lines else self.chunks(name)
            blocks = [block for block in self._verified(name, chunks) if is_small]
            if (piece := self.pieces(name)[0]).size != self.sizes[name]:
                raise Damaged("a file's frames do not add up")
            if is_small:  # Indexing it comes next, and reads it several times.
                self._pieces[name] = [Piece(piece.frames, piece.open, b"".join(blocks))]

    def drop_damaged_files(self) -> None:
        """Stop listing the files that cannot be unpacked, so that the others can be used."""
        for name in self.names():
            try:
                deque(self._verified(name, self.chunks(name)), maxlen=0)
            except (Damaged, TooLarge):
                del self.sizes[name]

    def _verified(self, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        left = self.sizes[name]
        for block in files.line_blocks(chunks):
            left -= len(block)
            if left < 0:
                raise TooLarge("a file is larger than the trace says", hint=_KEEP_HINT)
            yield block
        if left:
            raise Damaged("a file is shorter than the trace says")


def is_safe_name(name: str) -> bool:
    """Tell whether a file's name stays inside the folder that it is exported to."""
    parts = name.split("/")
    return name.isprintable() and name != "trace.json" and not {"", ".", ".."} & set(parts)


def _member(name: str) -> str:
    return f"files/{name}.zst"


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except msgspec.MsgspecError as error:
        raise Damaged(str(error)) from None
    except (zipfile.BadZipFile, zstd.ZstdError, struct.error, *_MALFORMED):
        raise Damaged("it cannot be unpacked") from None
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise Damaged("it points outside itself") from None
