"""A trace as one file, the same in the spool, on the wire and in the store.

It is a plain zip that holds `envelope.json`, and each of the transcript's files as
`files/<name>.zst`.
"""

import errno
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from wind.model.records import Descriptor, Json, Trace
from wind.util import files
from wind.util.compression import zstd
from wind.util.errors import Refused, TooLarge

VERSION = 1
MAX_ENVELOPE_BYTES = 8_000_000
MAX_FILES = 100_000
_SAMPLES = 256
_ENVELOPE = "envelope.json"
# Transcripts repeat whole files, so a long look back gains what a slower level would.
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.window_log: 22,
    zstd.CompressionParameter.hash_log: 16,
    zstd.CompressionParameter.min_match: 7,
}
_KEEP_HINT = "it stays in the spool; `wind flush --to-local TRACE` moves it to your local store"


class Envelope(Struct):
    version: int
    session: Descriptor
    trace: Json  # Untyped, so that a newer client's fields are stored as sent.
    files: dict[str, int]  # Each file's uncompressed size, in reading order.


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

    def __init__(self, archive: zipfile.ZipFile, sizes: dict[str, int]) -> None:
        self._archive = archive
        self.sizes = sizes

    def names(self) -> list[str]:
        return list(self.sizes)

    def chunks(self, name: str) -> Iterator[bytes]:
        with _unpacking(), self._archive.open(_member(name)) as packed:
            unpacked = zstd.ZstdFile(packed)
            while chunk := unpacked.read1(files.BLOCK_BYTES):
                yield chunk

    def lines(self, name: str) -> Iterator[bytes]:
        return files.lines(files.line_blocks(self.chunks(name)))


class Writer(Files):
    """A bundle that is being written. Its files can be read back as soon as they are added."""

    def __init__(self, out: IO[bytes]) -> None:
        super().__init__(zipfile.ZipFile(out, "w"), {})

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *failure: object) -> None:
        self._archive.close()

    def add(self, name: str, blocks: Iterable[bytes]) -> None:
        compressor = zstd.ZstdCompressor(options=_COMPRESSION)
        self.sizes[name] = 0
        with self._archive.open(_member(name), "w", force_zip64=True) as member:
            for block in blocks:
                self.sizes[name] += len(block)
                member.write(compressor.compress(block))
            member.write(compressor.flush())

    def copy(self, name: str, source: Files) -> None:
        """Add a file of another bundle, without compressing it again."""
        self.sizes[name] = source.sizes[name]
        with (
            _unpacking(),
            source._archive.open(_member(name)) as packed,
            self._archive.open(_member(name), "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(packed, member, files.BLOCK_BYTES)

    def seal(self, session: Descriptor, trace: Trace | Json) -> None:
        envelope = Envelope(VERSION, session, msgspec.to_builtins(trace), self.sizes)
        self._archive.writestr(zipfile.ZipInfo(_ENVELOPE), msgspec.json.encode(envelope))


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
            if fields["version"] != VERSION:
                raise Refused("the trace comes from a newer wind", hint="upgrade wind here")
            envelope = msgspec.convert(fields, Envelope)
            self.trace = msgspec.convert(envelope.trace, Trace)
        if len(envelope.files) > MAX_FILES or not all(map(is_safe_name, envelope.files)):
            raise Damaged("its files have bad names")
        super().__init__(archive, envelope.files)
        self.session = envelope.session
        self.document = envelope.trace

    def verify(self, lines: LineLimit | None = None) -> None:
        """Unpack everything, stopping at the first byte past a limit or a declared size."""
        check_size(sum(map(abs, self.sizes.values())))
        if sorted(self._archive.namelist()) != sorted([_ENVELOPE, *map(_member, self.sizes)]):
            raise Damaged("it does not hold the files that it lists")
        for name in self.sizes:
            chunks = self.chunks(name)
            self._verify_file(name, lines.counted(name, chunks) if lines else chunks)

    def drop_damaged_files(self) -> None:
        """Stop listing the files that cannot be unpacked, so that the others can be used."""
        for name in self.names():
            try:
                self._verify_file(name, self.chunks(name))
            except (Damaged, TooLarge):
                del self.sizes[name]

    def _verify_file(self, name: str, chunks: Iterable[bytes]) -> None:
        left = self.sizes[name]
        for block in files.line_blocks(chunks):
            left -= len(block)
            if left < 0:
                raise TooLarge("a file is larger than the trace says", hint=_KEEP_HINT)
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
    except (zipfile.BadZipFile, zstd.ZstdError, EOFError, KeyError, RuntimeError, ValueError):
        raise Damaged("it cannot be unpacked") from None
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise Damaged("it points outside itself") from None
