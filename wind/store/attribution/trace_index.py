"""The rows derived from a trace: its responses, its commits and the lines that it wrote."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache

import msgspec
from msgspec import structs

from wind.agents.totals import Totals
from wind.attribution import fingerprints, lines_written
from wind.attribution.written_files import WrittenFiles
from wind.model import events, numbering
from wind.model.bundle import Bundle
from wind.model.records import Trace, Unread
from wind.store import mentions
from wind.store.database import Row, Store
from wind.store.schema import made_commits, responses, unread_counts, written_files, written_lines


class TraceIndexer:
    """A collector of a trace's rows, fed through `tap` so that indexing reads it only once."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._responses: dict[tuple[bool, str], events.Response] = {}
        self._written = WrittenFiles(bundle.trace.metadata.cwd)
        self._mentions = mentions.Mentions()
        self.counted: Totals | None = None  # Set once the whole conversation has passed.

    def tap(self, conversation: Iterable[events.Event]) -> Iterator[events.Event]:
        self._mentions.see_parents(self._bundle)
        authorship, last_turn = lines_written.Authorship(), 0
        counted = Totals()
        for turn, thread, event in numbering.numbered(conversation):
            counted.add(event)
            if isinstance(event, events.Prompt | events.Thread | events.Summary):
                self._written.add(authorship.unanswered(), last_turn)
            if isinstance(event, events.Thread):  # What one thread read, another may have written.
                authorship = lines_written.Authorship()
            elif thread.inherited:
                pass
            elif isinstance(event, events.Response):
                self._responses[thread.subagent is not None, event.id] = event
            elif isinstance(event, events.ToolCall):
                event = structs.replace(event, tool=cache(event.tool))
                authorship.call(event.id, event.tool())
            elif isinstance(event, events.ToolResult):
                text = event.text()
                event = structs.replace(event, text=text.__str__)
                self._written.add(authorship.result(event, text), turn)
            self._mentions.see(thread, event)
            last_turn = turn
            yield event
        self.counted = counted

    def save(self, store: Store, trace: Row) -> None:
        """Replace the trace's rows."""
        remove(store, trace["id"])
        add_responses(store, trace, self._responses)
        self._mentions.save(store, trace["id"])
        lines = self._written.lines()
        store.insert_all(written_lines, sorted((int(x, 16), trace["id"], *lines[x]) for x in lines))
        files = [
            (trace["id"], path, *map(fingerprints.packed, both))
            for path, *both in self._written.files()
        ]
        store.insert_all(written_files, files)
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
    store.run(unread_counts.delete().where(unread_counts.trace_id == trace_row))
    counts = [*unread.rows.items(), (None, unread.files)] if unread else []
    store.insert_all(unread_counts, [(trace_row, kind, n) for kind, n in counts if plausible(n)])


def remove(store: Store, trace_row: int) -> None:
    mentions.remove(store, trace_row)
    for table in (responses, written_lines, written_files, made_commits, unread_counts):
        store.run(table.delete().where(table.trace_id == trace_row))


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
