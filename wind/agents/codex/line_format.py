"""Tells a rollout's lines and turns apart, for merging captures and for reading a section."""

import re
from collections.abc import Iterator

from wind.agents.codex.lines import ENDINGS, NAME_FILE, first_record, header, parse
from wind.agents.identity import Identity, LineFormat
from wind.agents.transcripts import TranscriptFiles

_SETTING = re.compile(rb'"(thread_settings_applied|thread_name_updated|turn_context|token_count)"')


class _Format(LineFormat):
    has_header = True

    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        between_turns = True
        for number, line in enumerate(map(parse, transcript.lines(name))):
            kind, time = line.kind, line.timestamp
            if number == 0 and kind == "session_meta":
                # A partial capture has a bare header, with no time, in the place of the real one.
                yield Identity("header", progress=bool(time))
                continue
            resumes = between_turns and kind == "thread_settings_applied"
            opens_turn = resumes or kind == "task_started"
            between_turns = kind in ENDINGS or (between_turns and not opens_turn)
            named = f"{line.ordinal} {time} {kind} {line.payload.turn_id}"
            yield Identity(None if line.ordinal is None else named, time, opens_turn)

    def is_rewritten(self, name: str) -> bool:
        return name == NAME_FILE

    def gaps(self, transcript: TranscriptFiles) -> set[str]:
        missing = set()
        for name in transcript.names():
            present = {line.ordinal or 0 for line in map(parse, transcript.lines(name))}
            missing |= {f"{name} {n - 1}" for n in present if n and n - 1 not in present}
        return missing

    def main_file(self, transcript: TranscriptFiles) -> str | None:
        rollouts = (name for name in transcript.names() if name.endswith(".jsonl"))
        mains = [x for x in rollouts if header(first_record(transcript.lines(x))).is_main]
        return mains[0] if len(mains) == 1 else None

    def begins_turn(self, raw: bytes) -> bool:
        return b'"task_started"' in raw[:300] and parse(raw).kind == "task_started"

    def setting(self, raw: bytes) -> str | None:
        named = _SETTING.search(raw, 0, 300)
        return named[1].decode() if named else None


FORMAT = _Format()
