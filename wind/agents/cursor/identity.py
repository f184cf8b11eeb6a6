"""Knows a turn of Cursor's transcript by its text, and a journal's line by its time and process."""

from collections.abc import Iterator

from wind.agents.base import TranscriptFiles
from wind.agents.cursor import sources
from wind.agents.identity import ANONYMOUS, Identity, LineFormat

_CONTINUES = Identity(continues=True)


class _Format(LineFormat):
    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        records = map(sources.record, transcript.lines(name))
        if name.endswith(sources.JOURNAL_FILE):
            for record in records:
                if isinstance(time := record.get("time"), float):
                    yield Identity(f"{time} {record.get('pid')}", _sortable(time), opens_turn=True)
                else:
                    yield ANONYMOUS
            return
        times = _prompt_times(transcript, name)
        for record in records:
            is_prompt = record.get("role") == "user"
            yield Identity(time=times.pop(), opens_turn=True) if is_prompt else _CONTINUES


def _prompt_times(transcript: TranscriptFiles, name: str) -> list[str | None]:
    """When each prompt was typed, if the journal says, the last first.

    They are paired from the end, since a transcript that restarted has only the latest turns.
    """
    journal = f"{name.removesuffix('.jsonl')}/{sources.JOURNAL_FILE}"
    entries = sources.journal(transcript.lines(journal) if journal in transcript.names() else ())
    heard = sources.heard(entries)
    times: list[str | None] = []
    for turn in reversed(sources.written(transcript.lines(name))):
        if turn.prompt is not None:
            fitting = (n for n in reversed(range(len(heard))) if heard[n].asked(turn.prompt))
            index = next(fitting, None)
            times.append(None if index is None else _sortable(heard[index].time))
            heard = heard[:index]
    return times


def _sortable(seconds: float) -> str:
    return f"{seconds:020.6f}"


FORMAT = _Format()
