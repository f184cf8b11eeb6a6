"""The store that a server uses: the one in WIND_HOME, or what the environment names."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wind.store.database import Store
from wind.store.engines import log_storage
from wind.store.engines.base import Engine
from wind.store.engines.blobs import Blobs
from wind.store.engines.log_storage import LogFolder, LogStorage
from wind.store.schema import blob_place
from wind.util import paths
from wind.util.errors import Unavailable, WindError

if TYPE_CHECKING:
    from wind.store.engines.s3 import Bucket

MARK = "wind-store"


def open_store() -> Store:
    engine, blobs, log = _engine(), None, None
    if url := _setting("WIND_BLOB_URL"):
        blobs = _bucket(url, "WIND_BLOB_URL")
        log = _bucket(f"{url.rstrip('/')}/{log_storage.FOLDER}", "WIND_BLOB_URL")
    store = Store(paths.store(), engine, blobs, log)
    _pair(store)
    return store


def open_log(place: str) -> LogStorage:
    """Open another store's revocation log, by its path or its S3 URL."""
    return _bucket(place, "--log") if place.startswith("s3://") else LogFolder(Path(place))


def can_reach(place: str) -> bool:
    """Tell whether this environment is set up for `place`; S3's client would hunt for keys."""
    return not place.startswith("s3://") or bool(_setting("WIND_BLOB_URL"))


def is_elsewhere() -> bool:
    return bool(_setting("WIND_DATABASE_URL") or _setting("WIND_BLOB_URL"))


def check(store: Store) -> None:
    """Raise unless the database and the blob storage both answer, and belong together."""
    if store.rows(blob_place.select())[0]["mark"] != _mark_of(store.blobs):
        raise Unavailable(
            f"{store.blobs.name} does not hold the traces of {store.engine.name}",
            hint="give every replica the same WIND_DATABASE_URL and WIND_BLOB_URL;"
            " to move a store, use `wind admin backup` and `restore`",
        )


def _pair(store: Store) -> None:
    """Give a database and its blobs one id, so that no replica stores traces out of reach."""
    if not store.row(blob_place.select().where(blob_place.marked)):
        with store.writing("pairing"):
            if not store.row(blob_place.select()):
                store.run(blob_place.insert(mark=os.urandom(16).hex(), marked=False))
        with store.writing("pairing"):
            [place] = store.rows(blob_place.select())
            if _mark_of(store.blobs) is None and not place["marked"]:
                store.blobs.put(MARK, io.BytesIO(place["mark"].encode()))
            check(store)
            store.run(blob_place.update(marked=True))
    check(store)


def _mark_of(blobs: Blobs) -> str | None:
    try:
        with blobs.open(MARK) as source:
            return source.read(100).decode(errors="replace")
    except FileNotFoundError:
        return None


def _engine() -> Engine | None:
    if not (url := _setting("WIND_DATABASE_URL")):
        return None
    if not url.startswith(("postgresql://", "postgres://")):
        hint = "give it as postgresql://USER:PASSWORD@HOST/DATABASE, or unset it for SQLite"
        raise WindError("WIND_DATABASE_URL is not a PostgreSQL URL", hint=hint)
    with _extra("WIND_DATABASE_URL"):
        from wind.store.engines.postgres import Postgres
    return Postgres(url)


def _bucket(url: str, setting: str) -> "Bucket":
    if not re.fullmatch(r"s3://[\w.-]+(/[\w./-]*)?", url):
        hint = "give it as s3://BUCKET/PREFIX, with the keys and the endpoint in AWS_ variables"
        raise WindError(f"{setting} is not an S3 URL", hint=hint)
    with _extra(setting):
        from wind.store.engines.s3 import Bucket
    return Bucket(url)


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


@contextmanager
def _extra(setting: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise WindError(
            f"{setting} is set, and {error.name} is not installed",
            hint="in wind's checkout, run: pip install '.[postgres,s3]'",
        ) from None
