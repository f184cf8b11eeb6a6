"""What a trace did, row by row: its responses, its commits, and the lines that it wrote."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import structs

from wind import fingerprints
from wind.agents import events, numbering, writing
from wind.records import Trace
from wind.store.database import Row, Store
from wind.store.schema import made_commits, responses, written_lines

MAX_LINES = 500_000  # For one trace.


class Ledger:
    """Fills up as a conversation passes through `tap`, so that the index reads it only once."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._responses: dict[tuple[bool, str], events.Response] = {}
        self._lines: dict[str, tuple[int, bool]] = {}

    def tap(self, conversation: Iterable[events.Event]) -> Iterator[events.Event]:
        authorship = writing.Authorship()
        for turn, thread, event in numbering.numbered(conversation):
            written = []
            if thread.inherited:
                pass
            elif isinstance(event, events.Response):
                self._responses[thread.subagent is not None, event.id] = event
            elif isinstance(event, events.ToolCall):
                arguments = event.input()
                event = structs.replace(event, input=arguments.copy)
                written = authorship.call(event, arguments)
            elif isinstance(event, events.ToolResult):
                text = event.text()
                event = structs.replace(event, text=text.__str__)
                written = authorship.result(event, text)
            for one in written:
                self._note(one, turn)
            yield event

    def save(self, store: Store, trace: Row) -> None:
        """Without its content, a trace keeps only its counts."""
        remove(store, trace["id"])
        rows = [
            (
                trace["id"],
                _key(trace["harness"], response),
                _seconds(response.time, trace["ended_at"]),
                response.model,
                by_subagent,
                *structs.astuple(response.tokens),
            )
            for (by_subagent, _), response in self._responses.items()
        ]
        store.insert_all(responses, rows)
        if trace["retained"]:
            lines = [(int(key, 16), trace["id"], *about) for key, about in self._lines.items()]
            store.insert_all(written_lines, sorted(lines))
            commits = self._trace.metadata.commits or []
            store.insert_all(made_commits, [(trace["id"], *structs.astuple(c)) for c in commits])

    def _note(self, written: writing.Written, turn: int) -> None:
        found = [
            *map(fingerprints.of, written.added),
            *map(fingerprints.of_removed, written.removed),
        ]
        for fingerprint in filter(None, found if len(self._lines) < MAX_LINES else ()):
            self._lines.setdefault(fingerprint, (turn, written.whole))


def remove(store: Store, trace_row: int) -> None:
    for table in (responses, written_lines, made_commits):
        store.run(table.delete().where(table.trace_id == trace_row))


def _key(harness: str, response: events.Response) -> int:
    """The same in every trace that carries it. Some gateways reuse ids, hence the time."""
    name = f"{harness} {response.model} {response.id} {response.time}".encode(errors="replace")
    return int(hashlib.blake2b(name, digest_size=7).hexdigest(), 16)


def _seconds(time: str | None, otherwise: str) -> int:
    try:
        return int(datetime.fromisoformat(time or otherwise).timestamp())
    except (ValueError, OverflowError):
        return _seconds(None, otherwise)
