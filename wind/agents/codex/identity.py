"""Knows a Codex line by its ordinal and time. Two machines can give out the same ordinal."""

from collections.abc import Iterator

from wind.agents.base import TranscriptFiles
from wind.agents.codex import lines
from wind.agents.identity import Identity, LineFormat


class _Format(LineFormat):
    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        between_turns = True
        for number, line in enumerate(map(lines.parse, transcript.lines(name))):
            kind, time = line.kind, line.timestamp
            if number == 0 and kind == "session_meta":
                # A partial capture has a bare header, with no time, in the place of the real one.
                yield Identity("header", progress=bool(time))
                continue
            resumes = between_turns and kind == "thread_settings_applied"
            opens_turn = resumes or kind == "task_started"
            between_turns = kind in lines.ENDINGS or (between_turns and not opens_turn)
            named = f"{line.ordinal} {time} {kind} {line.payload.turn_id}"
            yield Identity(None if line.ordinal is None else named, time, opens_turn)

    def gaps(self, transcript: TranscriptFiles) -> set[str]:
        missing = set()
        for name in transcript.names():
            present = {line.ordinal or 0 for line in map(lines.parse, transcript.lines(name))}
            missing |= {f"{name} {n - 1}" for n in present if n and n - 1 not in present}
        return missing


FORMAT = _Format()
