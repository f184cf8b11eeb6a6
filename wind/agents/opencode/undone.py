"""Keeps what `/undo` takes back. opencode deletes those rows when the next prompt is typed."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from wind.agents.opencode import database, rows
from wind.agents.opencode.database import Saved
from wind.agents.runs import Run
from wind.model.records import Json
from wind.util import files


def journal_entry(path: str, session: str, first: str) -> Json:
    """The messages from `first` on. Which of them may be captured is settled with the rest."""
    with database.reading(Path(path)) as source:
        headers = source.headers(session)
        start = next((index for index, one in enumerate(headers) if one.id == first), len(headers))
        messages = [
            {
                "id": header.id,
                "created": header.created,
                "data": rows.decode(source.raw_message(header.id)),
                "parts": [[name, rows.decode(raw)] for name, raw in source.raw_parts(header.id)],
            }
            for header in headers[start:]
        ]
    return {"session": session, "undone": messages}


def saved(runs: Sequence[Run]) -> Iterator[Saved]:
    journal = runs[0].journal
    if journal is None or not journal.exists():
        return
    with journal.open("rb") as source:
        for line in map(rows.decode, files.lines(files.line_blocks(files.chunks(source)))):
            session = rows.text_at(line, "entry", "session")
            for one in rows.at(line, "entry", "undone") or ():
                parts = [(name, json.dumps(data)) for name, data in one["parts"]]
                yield Saved(one["id"], session, one["created"], json.dumps(one["data"]), parts)
