"""Knows an opencode line by its row's id. Rows change in place, and gain times as they do."""

from collections.abc import Iterator

from wind.agents.base import TranscriptFiles
from wind.agents.identity import ANONYMOUS, Identity, LineFormat
from wind.agents.json_lines import may_be_record
from wind.agents.opencode import rows
from wind.agents.opencode.rows import number_at, text_at
from wind.model.records import Json

_MOMENTS = ("created", "completed", "start", "end", "compacted")


class _Format(LineFormat):
    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        turn_began = None
        for raw in transcript.lines(name):
            row = (rows.decode(raw) if may_be_record(raw) else None) or {}
            match row:
                case {"type": "session"}:  # A partial capture leaves some columns out.
                    yield Identity("session", progress="title" in row)
                case {"type": "message" | "part" as kind, "id": str(row_id)}:
                    if text_at(row, "data", "role") == "user":
                        turn_began = f"{number_at(row, 'data', 'time', 'created') or 0:016}"
                    # Each message has its turn's time, so a turn stays together, and so do parts.
                    yield Identity(row_id, turn_began, kind == "message", progress=_progress(row))
                case _:
                    yield ANONYMOUS


def _progress(row: Json) -> int:
    places = (("data", "time"), ("data", "state", "time"))
    return sum(number_at(row, *place, key) is not None for place in places for key in _MOMENTS)


FORMAT = _Format()
