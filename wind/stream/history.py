"""A person's whole history: a stream, with the local store beside it where that is another."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from heapq import merge
from typing import TypeVar

from wind.model.api import Listed
from wind.model.messages import Claims, Found, Hit, Question
from wind.stream.base import Stream
from wind.util.errors import NotFound, Refused, WindError, explain

T = TypeVar("T")


class History:
    """Streams that are read as one. Where two have the same thing, the first's is given."""

    def __init__(
        self,
        names: Sequence[str],
        open_stream: Callable[[str], Stream],
        on_failure: Callable[[str, WindError], None],
    ) -> None:
        """`on_failure` is told once of a stream that is left out, though another has answered."""
        self.names = list(names)
        self.failed: list[str] = []
        self._open = cache(open_stream)
        self._on_failure = on_failure
        self._claimed_in: dict[str, str] = {}

    @property
    def is_combined(self) -> bool:
        return len(self.names) > 1

    def ask(self, question: Callable[[Stream], T]) -> list[tuple[Stream, T]]:
        """Ask each stream. One that fails is left out from then on, unless all do."""
        answers, failures = [], {}
        for name in (name for name in self.names if name not in self.failed):
            try:
                stream = self._open(name)
                answers.append((stream, question(stream)))
            except (WindError, OSError) as error:
                failures[name] = error
        if not answers:
            raise next(iter(failures.values()))
        for name, failure in failures.items():
            self.failed.append(name)
            self._on_failure(name, explain(failure))
        return answers

    def copies(self, reference: str) -> list[tuple[Stream, Listed]]:
        """Find a trace in each stream that has it, the fullest copy first."""
        answers = self.ask(partial(_trace_or_refusal, reference))
        refusals = [one for _, one in answers if isinstance(one, WindError)]
        found = [(stream, one) for stream, one in answers if isinstance(one, Listed)]
        if ambiguous := [one for one in refusals if not isinstance(one, NotFound)]:
            raise ambiguous[0]
        if not found:
            raise refusals[0]
        if len({one.document["conversation"] for _, one in found}) > 1:
            ids = " or ".join(one.document["id"] for _, one in found)
            raise Refused(f"{reference} fits more than one trace", hint=f"give {ids}")
        return sorted(found, key=lambda pair: _fullness(pair[1]), reverse=True)

    def find(self, reference: str) -> tuple[Stream, Listed]:
        return self.copies(reference)[0]

    def newest(self, session: str | None) -> Listed | None:
        pages = self.ask(lambda stream: stream.traces(session=session, limit=1, offset=0))
        return max((one for _, page in pages for one in page), key=_ended_at, default=None)

    def search(self, search: Callable[[Stream], Found], limit: int) -> Found:
        """Merge the streams' hits, each turn once, and mark where each is from."""
        answers = self.ask(search)
        kept: dict[object, Hit] = {}
        for stream, found in answers:
            earlier = dict(kept)
            for hit in found.hits:
                keys = (
                    (hit.trace or hit.record or hit.session, hit.turn),
                    (hit.conversation, hit.time),
                )
                if twin := next((earlier[key] for key in keys if key in earlier), None):
                    twin.note = twin.note or hit.note  # The session may have ended since.
                    if twin.outcome in (None, "open") or hit.outcome == "merged":
                        twin.outcome = hit.outcome
                else:
                    hit.stream = stream.name
                    kept |= dict.fromkeys(keys, hit)
        results = [found for _, found in answers if found.hits]
        by_score = all(found.hits[0].score for found in results)  # An older server gives none.
        ranked = merge(*(_ranked(found, by_score) for found in results), key=lambda pair: pair[0])
        hits = [hit for _, hit in ranked if hit.stream][:limit]
        return Found(hits, loose=bool(results) and all(found.loose for found in results))

    def claims(self, question: Question) -> Claims:
        """Join the streams' claims, so that rival conversations are weighed against each other."""
        answers = self.ask(lambda stream: stream.claims(question))
        copies = [(stream, one) for stream, claims in answers for one in claims.traces]
        fullest: dict[object, str] = {}
        for stream, one in sorted(copies, key=lambda pair: _fullness(pair[1]), reverse=True):
            work = one.document["conversation"], one.document["metadata"].get("started_at")
            if fullest.setdefault(work, stream.name) == stream.name:
                self._claimed_in.setdefault(one.document["id"], stream.name)
        joined = Claims([], [], [], [])
        for stream, claims in answers:
            its = {trace for trace, name in self._claimed_in.items() if name == stream.name}
            joined.traces += [one for one in claims.traces if one.document["id"] in its]
            for name in ("commits", "lines", "turns", "files"):
                getattr(joined, name).extend(x for x in getattr(claims, name) if x.trace in its)
        return joined

    def claimed_in(self, trace: str) -> str:
        """Name the stream from which `claims` took a trace."""
        return self._claimed_in[trace]


def _trace_or_refusal(reference: str, stream: Stream) -> Listed | WindError:
    """Return the errors that are about the reference, so that they do not pass for an outage."""
    try:
        return stream.trace(reference)
    except (NotFound, Refused) as error:
        if isinstance(error, Refused) and "fits more than one" not in str(error):
            raise
        return error


def _ended_at(trace: Listed) -> str:
    return str(trace.document["metadata"].get("ended_at") or "")


def _fullness(trace: Listed) -> tuple[bool, str]:
    return trace.retained, _ended_at(trace)


def _ranked(found: Found, by_score: bool) -> Iterator[tuple[tuple[float, ...], Hit]]:
    for place, hit in enumerate(found.hits):
        yield (-hit.score, place) if by_score else (found.loose, place), hit
