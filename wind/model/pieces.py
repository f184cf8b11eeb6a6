"""A compressed stretch of a file, which can be read from any of its zstd frames."""

import io
from collections.abc import Callable, Iterator
from typing import IO, Annotated, Any

from msgspec import Meta, Struct

from wind.util import files
from wind.util.compression import zstd

_Size = Annotated[int, Meta(ge=1)]
Frames = list[tuple[_Size, _Size]]  # The compressed and the plain size of each.


class Piece(Struct):
    frames: Frames
    open: Callable[[int], IO[bytes]]  # At that compressed offset.
    unpacked: bytes | None = None

    @classmethod
    def of(cls, packed: bytes, size: int) -> "Piece":
        return cls([(len(packed), size)], lambda offset: io.BytesIO(packed[offset:]))

    @property
    def size(self) -> int:
        return sum(size for _, size in self.frames)

    def chunks(self, start: int) -> Iterator[bytes]:
        """Unpack it from byte `start` on, beginning at the frame that holds that byte."""
        if self.unpacked is not None:
            for at in range(start, len(self.unpacked), files.BLOCK_BYTES):
                yield self.unpacked[at : at + files.BLOCK_BYTES]
            return
        offset, left = 0, self.size
        for packed_size, size in self.frames[:-1]:
            if start < size:
                break
            offset, start, left = offset + packed_size, start - size, left - size
        with self.open(offset) as packed:
            unpacked = zstd.ZstdFile(packed)
            while chunk := unpacked.read1(files.BLOCK_BYTES):
                if offset and unpacked.tell() > left:  # An upload is checked only from its start.
                    raise ValueError("the frames do not add up")
                if start < len(chunk):
                    yield chunk[start:]
                start = max(start - len(chunk), 0)


class Range(io.RawIOBase):
    """A range of a file that others read too."""

    def __init__(self, source: IO[bytes], start: int, size: int) -> None:
        self._source, self._position, self._left = source, start, max(size, 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._source.seek(self._position)
        data = self._source.read(min(len(buffer), self._left))
        buffer[: len(data)] = data
        self._position, self._left = self._position + len(data), self._left - len(data)
        return len(data)
