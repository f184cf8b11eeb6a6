"""The rows derived from a trace: its responses, its commits and the lines that it wrote."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TypeVar

import msgspec
from msgspec import structs

from wind.agents.sections import TurnNumbers
from wind.agents.totals import Totals
from wind.attribution import fingerprints, lines_written
from wind.attribution.written_files import EarlierLines, WrittenFiles
from wind.model import events
from wind.model.bundle import Bundle
from wind.model.numbering import Numbered
from wind.model.records import Trace, Unread
from wind.store import mentions
from wind.store.database import Row, Store
from wind.store.schema import (
    made_commits,
    responses,
    sections,
    unread_counts,
    written_files,
    written_lines,
)

Value = TypeVar("Value")
_END_OF_CALLS = (events.Prompt, events.Thread, events.Summary)


class TraceIndexer:
    """A collector of a trace's rows, fed through `tap` so that indexing reads it only once."""

    def __init__(self, bundle: Bundle, earlier: EarlierLines | None = None) -> None:
        """With `earlier`, the rows are to be added to those that the trace has."""
        self._bundle = bundle
        self.responses: dict[tuple[bool, str], events.Response] = {}
        self._written = WrittenFiles(bundle.trace.metadata.cwd, earlier)
        self._mentions = mentions.Mentions()
        self.turns = TurnNumbers()
        self.counted: Totals | None = None  # Set once the whole conversation has passed.
        self._is_whole = earlier is None

    def tap(
        self, conversation: Iterable[Numbered], is_new: Callable[[int], bool] = lambda place: True
    ) -> Iterator[Numbered]:
        """Pass on the events that `is_new` picks by their place. The others are their context."""
        if self._is_whole:
            self._mentions.see_parents(self._bundle)
        authorship, last_turn = lines_written.Authorship(), 0
        counted, was_new = Totals(), False
        for place, (turn, thread, event) in enumerate(conversation):
            counted.add(event)
            self.turns.see(turn, thread, event)
            if type(event) in _END_OF_CALLS:
                unanswered = authorship.unanswered()
                self._written.add(unanswered if was_new else [], last_turn)
            was_new = is_new(place)
            if type(event) is events.Thread:  # What one thread read, another may have written.
                authorship = lines_written.Authorship()
            elif thread.inherited:
                pass
            elif type(event) is events.Response:
                self.responses[thread.subagent is not None, event.id] = event
            elif type(event) is events.ToolCall:
                tool = event.tool()
                event = structs.replace(event, tool=_returning(tool))
                authorship.call(event.id, tool)
            elif type(event) is events.ToolResult:
                text = event.text()
                event = structs.replace(event, text=_returning(text))
                written = authorship.result(event, text)
                self._written.add(written if was_new else [], turn)
            last_turn = turn
            if was_new:
                self._mentions.see(thread, event)
                yield turn, thread, event
            elif isinstance(event, events.Prompt):  # It still says which turn follows.
                yield turn, thread, structs.replace(event, text="")
        self.counted = counted

    def save(self, store: Store, trace: Row) -> None:
        """Replace the trace's rows."""
        remove(store, trace["id"])
        add_responses(store, trace, self.responses)
        self._mentions.save(store, trace["id"])
        store.insert_all(written_lines, self._line_rows(trace))
        store.insert_all(written_files, self._file_rows(trace))
        _add_described(store, trace)

    def save_more(self, store: Store, trace: Row, *, is_redescribed: bool) -> None:
        """Add to the trace's rows, but for its responses."""
        self._mentions.add(store, trace["id"])
        store.insert_missing(written_lines, self._line_rows(trace))
        if files := self._file_rows(trace):
            changed = written_files.path.in_([path for _, path, *_ in files])
            store.run(written_files.delete().where(written_files.trace_id == trace["id"], changed))
            store.insert_all(written_files, files)
        if is_redescribed:
            store.delete(made_commits, "trace_id", trace["id"])
            _add_described(store, trace)

    def _line_rows(self, trace: Row) -> list[tuple[object, ...]]:
        lines = self._written.lines()
        return [(int(x, 16), trace["id"], *lines[x]) for x in sorted(lines)]

    def _file_rows(self, trace: Row) -> list[tuple[object, ...]]:
        files = self._written.files()
        return [(trace["id"], path, *map(fingerprints.packed, both)) for path, *both in files]


def _returning(value: Value) -> Callable[[], Value]:
    """Stand in for an event's lazy field, so that it is worked out only once."""
    return lambda: value


def earlier_lines(store: Store, trace_row: int, path: str) -> tuple[set[str], set[str]] | None:
    """Answer as an `EarlierLines`."""
    its = (written_files.trace_id == trace_row) & (written_files.path == path)
    if row := store.row(written_files.select().where(its)):
        left, others = (set(fingerprints.unpacked(bytes(row[x]))) for x in ("lines", "others"))
        return left, others
    return None


def _add_described(store: Store, trace: Row) -> None:
    metadata = msgspec.json.decode(trace["document"], type=Trace).metadata
    save_unread(store, trace["id"], metadata.provenance.unread)
    commits = [  # A row for each id by which its patch may be asked for.
        (trace["id"], x.sha[:64], x.authored_at, x.turn, x.subject, patch and patch[:64])
        for x in metadata.commits or ()
        for patch in {x.patch_id, x.edit_id}
    ]
    store.insert_all(made_commits, commits)


def add_responses(
    store: Store, trace: Row, answers: dict[tuple[bool, str], events.Response]
) -> None:
    """Insert a row for each response. `answers` is keyed by (went to a subagent, id)."""
    rows = [
        (
            trace["id"],
            response_key(trace["harness"], response),
            _seconds(response.time, trace["ended_at"]),
            response.model,
            by_subagent,
            *map(plausible, structs.astuple(response.tokens)),
            response.service_tier,
            response.speed,
        )
        for (by_subagent, _), response in answers.items()
    ]
    store.insert_all(responses, rows)


def save_unread(store: Store, trace_row: int, unread: Unread | None) -> None:
    store.delete(unread_counts, "trace_id", trace_row)
    counts = [*unread.rows.items(), (None, unread.files)] if unread else []
    store.insert_all(unread_counts, [(trace_row, kind, n) for kind, n in counts if plausible(n)])


def remove(store: Store, trace_row: int) -> None:
    mentions.remove(store, trace_row)
    for table in (responses, written_lines, written_files, made_commits, unread_counts, sections):
        store.delete(table, "trace_id", trace_row)


def plausible(count: int | None) -> int | None:
    """Return `count`, or None if it could overflow a column or a sum of them."""
    return count if count is not None and 0 <= count < 2**31 else None


def response_key(harness: str, response: events.Response) -> int:
    """Hash a response to a key that is the same in every trace that carries it.

    The time is part of it, since some gateways reuse ids.
    """
    name = f"{harness} {response.model} {response.id} {response.time}".encode(errors="replace")
    return int(hashlib.blake2b(name, digest_size=7).hexdigest(), 16)


def _seconds(time: str | None, otherwise: str) -> int:
    try:
        return int(datetime.fromisoformat(time or otherwise).timestamp())
    except (ValueError, OverflowError):
        return _seconds(None, otherwise)
