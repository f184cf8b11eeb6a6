"""Files in an S3-compatible bucket."""

import errno
import io
import os
import re
import tempfile
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache, partial
from typing import IO, Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from wind.util import files, proxies
from wind.util.errors import Unavailable

PARTS_AT_ONCE = 3
RANGE_BYTES = 1 << 19
BLOCKS_KEPT = 8
# obstore sends even loopback to HTTP_PROXY, unless it has a proxy of its own that takes nothing.
_DIRECT: Any = {"proxy_url": "http://127.0.0.1:1", "proxy_excludes": "*,0.0.0.0/0,::/0"}


class _Blocks(io.RawIOBase):
    """A remote file that is fetched a block at a time, as it is read."""

    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self._size, self._position = size, 0
        self._block = lru_cache(BLOCKS_KEPT)(lambda at: fetch(at, min(at + RANGE_BYTES, size)))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        within = self._position % RANGE_BYTES
        data = self._block(self._position - within)[within : within + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Bucket:
    def __init__(self, url: str) -> None:
        """Connect with the keys, region and endpoint in the usual AWS_ variables."""
        self.name = url
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
        with self._translating():
            self._store = S3Store.from_url(
                url,
                disable_bulk_delete=True,  # Not every provider has it, and deletes come singly.
                client_options={
                    "allow_http": endpoint.startswith("http:"),
                    "timeout": "10m",
                    "read_timeout": "60s",
                    **(_DIRECT if endpoint and not proxies.for_url(endpoint) else {}),
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )

    def put(self, path: str, source: IO[bytes]) -> None:
        source.seek(0)
        with self._translating():
            self._store.put(path, source, max_concurrency=PARTS_AT_ONCE)

    def open(self, path: str, *, in_part: bool = False) -> IO[bytes]:
        with self._translating(may_be_absent=True):
            if in_part:
                size = self._store.head(path)["size"]
                return io.BufferedReader(_Blocks(size, partial(self._range, path)))
            pieces = self._store.get(path).stream(min_chunk_size=files.BLOCK_BYTES)
            copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
            copy.writelines(pieces)
        copy.seek(0)
        return copy

    def _range(self, path: str, start: int, end: int) -> bytes:
        with self._translating(may_be_absent=True):
            return bytes(self._store.get_range(path, start=start, end=end))

    def paths(self, folder: str) -> list[str]:
        with self._translating():
            return [found["path"] for found in self._store.list(folder or None).collect()]

    def clear(self, folder: str, *, keep: Container[str] = ()) -> None:
        for path in self.paths(folder):
            if path not in keep:
                # Some providers answer 404 where S3 deletes nothing and succeeds.
                with suppress(FileNotFoundError), self._translating(may_be_absent=True):
                    self._store.delete(path)

    @contextmanager
    def _translating(self, *, may_be_absent: bool = False) -> Iterator[None]:
        """Raise Unavailable for any failure but a missing file that `may_be_absent`."""
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            # S3 answers 404 for a missing bucket as for a missing key: only its code differs.
            if "NoSuchBucket" in str(error):
                raise Unavailable(
                    f"{self.name} cannot be used: its bucket does not exist",
                    hint="make the bucket, or check WIND_BLOB_URL and AWS_ENDPOINT_URL",
                ) from None
            if may_be_absent and isinstance(error, FileNotFoundError):
                raise
            # The rest of a refusal can repeat the request's credentials.
            why = re.split(r"[\n<]", str(error))[0].strip(": ")
            raise Unavailable(
                f"{self.name} cannot be used: {why}",
                hint="check WIND_BLOB_URL and the AWS_ variables",
            ) from None
