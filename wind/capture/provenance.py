"""Puts a trace's metadata together from the transcript's totals, the notes and the saved facts."""

from collections.abc import Sequence
from datetime import UTC, datetime

from wind.agents.runs import Run
from wind.agents.totals import Totals
from wind.capture.saved_provenance import Facts
from wind.model.records import PROVENANCE_VERSION, Harness, Metadata, Provenance, Shape, rfc3339
from wind.util import log


def metadata(
    harness: str, totals: Totals | None, runs: Sequence[Run], facts: Facts, *, partial: bool
) -> Metadata:
    """`totals` is None where the transcript could not be read; its fields are then left out."""
    runs = [run for run in runs if not run.idle] or runs
    noted = [event for run in runs for event in run.events]
    summary = (totals or Totals()).summary
    hook_times = [datetime.fromtimestamp(e.time, UTC) for e in noted if e.kind != "gone"]
    started = _time(summary.started_at) or min(hook_times, default=None)
    ended = _time(summary.ended_at) or max(hook_times, default=None)
    provenance = Provenance(
        PROVENANCE_VERSION,
        Harness(harness, summary.harness_version),
        session=Shape(
            duration_ms=round((ended - started).total_seconds() * 1000)
            if started and ended
            else None,
            end_reason=runs[-1].end_reason if runs else None,
            turns=totals.main.turns if totals else None,
            partial=partial,
        ),
        identity=facts.identity,
        billing=facts.billing,
        environment=facts.environment,
    )
    if totals:
        totals.write_to(provenance, {event.mcp_server for event in noted if event.mcp_server})
    named_at_start = noted[0].model if noted else None
    return Metadata(
        model=named_at_start or next(iter(provenance.models or ()), None),
        repository=facts.repository,
        branch=facts.branch,
        cwd=runs[-1].worktree if runs else None,
        started_at=rfc3339(started) if started else None,
        ended_at=rfc3339(ended) if ended else None,
        git_log=facts.git_log,
        provenance=provenance,
    )


def _time(text: str | None) -> datetime | None:
    if not text:
        return None
    return log.best_effort("a time", lambda: datetime.fromisoformat(text).astimezone(UTC))
