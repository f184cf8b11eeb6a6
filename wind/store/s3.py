"""Bundles in an S3-compatible bucket."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO

from obstore.exceptions import BaseError
from obstore.store import S3Store

from wind import files
from wind.errors import Unavailable

PARTS_AT_ONCE = 3


class Bucket:
    def __init__(self, url: str) -> None:
        """Keys, region and endpoint come from the usual AWS_ variables."""
        self.name = url
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
        with self._translating():
            self._store = S3Store.from_url(
                url,
                client_options={
                    "allow_http": endpoint.startswith("http:"),
                    "timeout": "10m",
                    "read_timeout": "60s",
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )

    def put(self, path: str, source: IO[bytes]) -> None:
        source.seek(0)
        with self._translating():
            self._store.put(path, source, max_concurrency=PARTS_AT_ONCE)

    def open(self, path: str) -> IO[bytes]:
        with self._translating():
            pieces = self._store.get(path).stream(min_chunk_size=files.BLOCK_BYTES)
            copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
            copy.writelines(pieces)
        copy.seek(0)
        return copy

    def clear(self, folder: str, *, keep: str | None = None) -> None:
        with self._translating():
            for found in self._store.list(folder).collect():
                if found["path"] != keep:
                    self._store.delete(found["path"])

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except BaseError as error:
            # The rest of a refusal can repeat the request's credentials.
            why = re.split(r"[\n<]", str(error))[0].strip(": ")
            raise Unavailable(
                f"{self.name} cannot be used: {why}",
                hint="check WIND_BLOB_URL and the AWS_ variables, and that the bucket exists",
            ) from None
