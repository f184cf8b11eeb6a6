"""Knows a Claude Code line by its `uuid`. Bookkeeping lines have none."""

from collections.abc import Iterator

import msgspec

from wind.agents.base import TranscriptFiles
from wind.agents.claude import lines, reader
from wind.agents.identity import ANONYMOUS, Identity, LineFormat


class _Format(LineFormat):
    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        for line in map(lines.parse, transcript.lines(name)):
            if line.uuid or line.timestamp:
                named = line.uuid and f"{line.uuid} {line.timestamp}"
                yield Identity(named, line.timestamp, line.starts_input)
            else:
                yield ANONYMOUS

    def gaps(self, transcript: TranscriptFiles) -> set[str]:
        present, parents = set(), set()
        for name in transcript.names():
            for line in map(lines.parse, transcript.lines(name) if "/" not in name else ()):
                present.add(line.uuid)
                if isinstance(line.parent_uuid, str):
                    parents.add(line.parent_uuid)
        return parents - present

    def is_rewritten(self, name: str) -> bool:
        return name.endswith((".meta.json", reader.FORK_FILE))

    def inherited_lines(self, transcript: TranscriptFiles, name: str) -> int:
        return reader.inherited_lines(transcript, name)

    def inheritance_record(self, name: str, count: int) -> dict[str, bytes]:
        record = msgspec.json.encode({"version": 1, "inherited_lines": count}) + b"\n"
        return {reader.fork_file(name): record}


FORMAT = _Format()
