"""A trace's metadata: the transcript's totals, the hooks' events, and what is saved early.

Git's and the machine's part is saved while the agent runs, since the worktree may not last.
"""

import json
import os
import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

import wind
from wind import git
from wind.agents.runs import Run
from wind.agents.totals import Totals
from wind.attribution import made_commits, own_commits
from wind.attribution.made_commits import Log
from wind.capture.recordings import Recording
from wind.model.manifest import Checkout
from wind.model.records import (
    PROVENANCE_VERSION,
    Billing,
    Commit,
    Environment,
    Harness,
    Identity,
    Metadata,
    OwnCommits,
    Provenance,
    Shape,
    Uncommitted,
    is_root_commit,
    rfc3339,
)
from wind.util import files, formats, locations, log

if TYPE_CHECKING:
    from wind.scrub.scrubber import Scrubber

_SAVED = "facts.json"


class Saved(Struct):
    version: int = 1
    repository: str | None = None
    branch: str | None = None
    git_log: list[Commit] | None = None
    work: Log | None = None
    own_commits: OwnCommits | None = None
    repository_folder: str | None = None
    uncommitted: Uncommitted | None = None
    identity: Identity | None = None
    billing: Billing | None = None
    environment: Environment | None = None


def load(recording: Recording) -> Saved:
    def read() -> Saved | None:
        return formats.read_json(recording.folder / _SAVED, Saved, hint="delete it")

    return log.best_effort("saved facts", read) or Saved()


def with_git(facts: Saved, worktree: Path, runs: Sequence[Run], scrubber: "Scrubber") -> Saved:
    earlier = facts.work or Log()
    commits = log.best_effort(
        "commits", lambda: made_commits.look(worktree, runs, earlier, scrubber.text)
    )
    own = log.best_effort("own commits", lambda: own_commits.look(worktree, scrubber.text))
    folder = log.best_effort("folder", lambda: Checkout.require(worktree).repository_folder)
    identity = log.best_effort("identity", lambda: git.identity(worktree))
    return msgspec.structs.replace(
        facts,
        repository=log.best_effort("remote", lambda: git.repository(worktree)) or facts.repository,
        branch=log.best_effort("branch", lambda: git.branch(worktree)) or facts.branch,
        git_log=log.best_effort("git log", lambda: git.log(worktree)) or facts.git_log,
        work=commits or facts.work,
        own_commits=own or facts.own_commits,
        repository_folder=folder or facts.repository_folder,
        uncommitted=log.best_effort("git status", lambda: git.uncommitted(worktree)),
        identity=identity if identity and identity != Identity() else facts.identity,
    )


def with_surroundings(facts: Saved, recording: Recording) -> Saved:
    """Add billing and environment details. Call it only with the hook's environment."""
    runs = recording.runs()
    billing = log.best_effort("billing", lambda: recording.agent.billing(runs)) or facts.billing
    if billing and facts.billing and _has_login(facts.billing) and not _has_login(billing):
        # A conversation that ends in a logout was still billed to that login.
        billing = msgspec.structs.replace(facts.billing, api_key_present=billing.api_key_present)
    environment = log.best_effort("environment", _environment) or facts.environment
    own = log.best_effort("whose environment", lambda: recording.agent.environment_is_own(runs[-1]))
    if not own:
        if billing:
            billing.api_key_present = None
        if environment:
            environment.terminal = environment.ci = None
    return msgspec.structs.replace(facts, billing=billing, environment=environment)


def save(recording: Recording, facts: Saved, scrubber: "Scrubber") -> None:
    files.write(recording.folder / _SAVED, json.dumps(scrubbed(facts, scrubber)).encode())


def scrubbed(record: object, scrubber: "Scrubber") -> object:
    """Convert `record` to plain JSON values, with every string scrubbed and made valid Unicode."""
    match record:
        case str():
            return scrubber.text(record.encode(errors="replace").decode())
        case list():
            return [scrubbed(item, scrubber) for item in record]
        case dict():
            return {scrubbed(key, scrubber): scrubbed(one, scrubber) for key, one in record.items()}
        case Struct():
            fields = msgspec.structs.asdict(record).items()
            return {name: scrubbed(one, scrubber) for name, one in fields if one is not None}
    return record


def _has_login(billing: Billing) -> bool:
    return bool(billing.account_id or billing.account_email)


def _environment() -> Environment:
    import distro

    on_mac = platform.system() == "Darwin"
    # `distro.version` runs two programs, even where os-release has the answer.
    version = (
        platform.mac_ver()[0]
        if on_mac
        else distro.os_release_attr("version_id") or distro.version()
    )
    return Environment(
        wind_version=wind.__version__,
        os="macOS" if on_mac else distro.name() or platform.system(),
        os_version=version or None,
        arch=platform.machine() or None,
        terminal=os.environ.get("TERM_PROGRAM") or None,
        ci=locations.is_ci(),
    )


def metadata(
    harness: str, totals: Totals | None, runs: Sequence[Run], facts: Saved, *, partial: bool
) -> Metadata:
    """Build a trace's metadata, without totals if the transcript was unreadable (`None`)."""
    runs = [run for run in runs if not run.only_started] or runs
    recorded = [event for run in runs for event in run.events]
    summary = (totals or Totals()).summary
    hook_times = [datetime.fromtimestamp(e.time, UTC) for e in recorded if e.kind != "gone"]
    started = _time(summary.started_at) or min(hook_times, default=None)
    ended = _time(summary.ended_at) or max(hook_times, default=None)
    provenance = Provenance(
        PROVENANCE_VERSION,
        Harness(harness, summary.harness_version),
        session=Shape(
            duration_ms=round((ended - started).total_seconds() * 1000)
            if started and ended
            else None,
            end_reason=runs[-1].end_reason
            if runs and not any(x.turn_by_turn for x in runs)
            else None,
            turns=totals.main.turns if totals else None,
            partial=partial,
        ),
        identity=facts.identity,
        billing=facts.billing,
        environment=facts.environment,
    )
    if totals:
        totals.write_to(provenance, {event.mcp_server for event in recorded if event.mcp_server})
    uncommitted = facts.uncommitted
    if uncommitted and partial:  # The turns that are left out may have named those files.
        uncommitted = Uncommitted(uncommitted.count, [])
    named_at_start = recorded[0].model if recorded else None
    return Metadata(
        model=named_at_start or next(iter(provenance.models or ()), None),
        repository=facts.repository,
        repository_folder=facts.repository_folder
        if is_root_commit(facts.repository or "")
        else None,
        own_commits=facts.own_commits,
        branch=facts.branch,
        cwd=runs[-1].worktree if runs else None,
        started_at=rfc3339(started) if started else None,
        ended_at=rfc3339(ended) if ended else None,
        git_log=facts.git_log,
        uncommitted=uncommitted,
        provenance=provenance,
    )


def _time(text: str | None) -> datetime | None:
    if not text:
        return None
    return log.best_effort("a time", lambda: datetime.fromisoformat(text).astimezone(UTC))
