"""Runs a reader on files that are held in memory."""

import json

from wind.agents import registry, totals


class Files:
    """A transcript. Each file is given as bytes, or as a list of rows and raw lines."""

    def __init__(self, files, only_counted=False):
        self.only_counted = only_counted
        self._files = {name: _lines(content) for name, content in files.items()}

    def names(self):
        return list(self._files)

    def lines(self, name):
        return iter(self._files[name])

    def chunks(self, name):
        return (line + b"\n" for line in self._files[name])


def _lines(content):
    if isinstance(content, bytes):
        return content.removesuffix(b"\n").split(b"\n")
    compact = json.JSONEncoder(separators=(",", ":")).encode
    return [row if isinstance(row, bytes) else compact(row).encode() for row in content]


def files_in(folder, pattern="**/*"):
    found = sorted(path for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def read(agent, files, **options):
    return list(registry.get(agent).read(Files(files, **options)))


def add_up(agent, files, **options):
    return totals.add_up(read(agent, files, **options))
