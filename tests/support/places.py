"""Looking into a store from outside, wherever it is kept."""

import contextlib
import io
import sqlite3
import zipfile

from tests.support.person import unpacked
from wind.util.compression import zstd


class Place:
    """`shared` is None for SQLite and files."""

    def __init__(self, folder, shared):
        self.folder, self.shared = folder, shared
        self.env = shared.env if shared else {}

    def sql(self, statement):
        if self.shared:
            return self.shared.sql(statement)
        with contextlib.closing(sqlite3.connect(self.folder / "wind.db", timeout=30)) as db, db:
            return db.execute(statement).fetchall()

    def bundles(self):
        if self.shared:
            return self.shared.bundles()
        found = self.folder.glob("blobs/*/*/*")
        return {str(path.relative_to(self.folder / "blobs")): path.read_bytes() for path in found}

    def holders_of(self, text):
        """Files, tables and objects. On SQLite that takes in free pages and the journal."""
        found = {str(x): unpacked(x) for x in self.folder.rglob("*") if x.is_file()}
        texts = self.sql("SELECT packed FROM passage_texts")
        found["passage_texts"] = b"".join(zstd.decompress(packed) for [packed] in texts)
        if self.shared:
            for [table] in self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
                found[f"table {table}"] = str(self.sql(f"SELECT * FROM {table}")).encode()
            for path, data in self.bundles().items():
                with zipfile.ZipFile(io.BytesIO(data)) as archive:
                    packed = (archive.read(x) for x in archive.namelist() if x.endswith(".zst"))
                    found[path] = data + b"".join(map(zstd.decompress, packed))
        return [name for name, data in found.items() if text.encode() in data]
