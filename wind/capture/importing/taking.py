"""Scrubs the chosen conversations and delivers them, through the spool."""

import os
import shutil
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from wind.agents import titles
from wind.agents.totals import Totals
from wind.agents.transcripts import Selection
from wind.capture import packing, problems, provenance, recordings, selecting, spool
from wind.capture.delivery import Sender
from wind.capture.importing import history
from wind.capture.importing.candidates import Candidate
from wind.capture.provenance import Saved
from wind.capture.recordings import Recording
from wind.capture.secrets import agent_keys, known_values
from wind.model import config
from wind.model.records import Metadata, rfc3339
from wind.scrub import dotenv
from wind.util import files, log, parallel, paths
from wind.util.errors import explain

if TYPE_CHECKING:
    from wind.scrub.scrubber import Scrubber

WARM_UP_BYTES = 4_000_000  # A larger first conversation would keep the other cores waiting.


class Outcome(Struct):
    taken: bool = False
    is_empty: bool = False
    redactions: dict[str, int] = {}
    error: str | None = None


def titles_of(candidates: list[Candidate]) -> list[str]:
    """Find each one's scrubbed title, from an excerpt. It is "" where that fails."""
    scrubbers: dict[object, Scrubber] = {}

    def title(candidate: Candidate) -> str:
        excerpt = candidate.source.excerpt(candidate.destination.excludes)
        related = list(recordings.find(conversation=candidate.conversation))
        key = candidate.conversation if related else (candidate.agent.name, candidate.source.cwd)
        if key not in scrubbers:
            scrubbers[key] = _scrubber(candidate, related)
        whole = titles.of(candidate.agent.read(excerpt)) if excerpt else ""
        return scrubbers[key].text(whole.encode(errors="replace").decode())

    return [log.best_effort("a title", partial(title, one)) or "" for one in candidates]


def take(candidates: list[Candidate]) -> Iterator[tuple[Candidate, Outcome]]:
    """Import the candidates, oldest first. An interrupted import can be run again."""
    in_order = sorted(candidates, key=lambda one: one.source.time)
    with files.holding(paths.home() / ".import.lock"):
        shutil.rmtree(_drafts(), ignore_errors=True)  # What a killed import left.
        warm_up = sum(one.source.size < WARM_UP_BYTES for one in in_order[:1])
        for index, outcome in parallel.in_processes(_take_share, in_order, warm_up=warm_up):
            yield in_order[index], outcome


def _take_share(candidates: Iterable[Candidate]) -> Iterator[Outcome]:
    sender = Sender(files.LOCK_SECONDS)
    for candidate in candidates:
        trace_id = candidate.trace_id
        try:
            outcome = _spool(candidate)
        except Exception as error:  # One bad transcript must not stop the others.
            outcome = Outcome(error=str(explain(error)))
        for entry in spool.entries(trace_id):
            sender.deliver(entry)
            log.best_effort("syncing the spool", partial(spool.make_durable, entry))
        if outcome.is_empty:
            state = candidate.state + history.NO_TURN
            log.best_effort("noting an import", partial(history.add, trace_id, state))
        elif outcome.taken and trace_id in sender.delivered:
            log.best_effort("noting an import", partial(history.add, trace_id, candidate.state))
        elif not (outcome.error or _was_delivered_by_another(trace_id, sender)):
            outcome = Outcome()  # It was dropped or is held up, and delivery has recorded why.
        yield outcome


def _was_delivered_by_another(trace_id: str, sender: Sender) -> bool:
    """Tell whether a hook's worker, which sends all that is in the spool, got to it first."""
    is_dropped = trace_id in sender.dropped or problems.was_dropped(trace_id)
    return not (is_dropped or spool.entries(trace_id))


def _drafts() -> Path:
    return paths.spool().with_name("imports")


def _spool(candidate: Candidate) -> Outcome:
    source = candidate.source
    selection = source.select(candidate.destination.excludes)
    if selection is None:
        return Outcome(is_empty=True)
    kin = (source.conversation, *selection.inherits)
    related = [recording for name in kin for recording in recordings.find(conversation=name)]
    scrubber = _scrubber(candidate, related)
    # Most entries are delivered and deleted at once, and the agent still has the transcript.
    with spool.adding(candidate.trace_id, 1, drafts=_drafts(), durable=False) as out:
        packing.Packer(
            selection=selection,
            scrubber=scrubber,
            agent=candidate.agent,
            session=candidate.session(),
            conversation=source.conversation,
            revision=1,
            describe=partial(_metadata, candidate, selection),
        ).pack(out)
    return Outcome(taken=True, redactions=dict(scrubber.redactions))


def _metadata(candidate: Candidate, selection: Selection, totals: Totals | None) -> Metadata:
    # Today's identity, billing, machine and git log would say nothing true of that time.
    source, harness = candidate.source, candidate.agent.harness
    facts = Saved(repository=candidate.repository, branch=source.branch)
    metadata = provenance.metadata(harness, totals, [], facts, partial=selection.partial)
    metadata.inherits = selection.inherits or None
    metadata.cwd = str(source.cwd)
    metadata.ended_at = metadata.ended_at or rfc3339(datetime.fromtimestamp(source.time, UTC))
    return metadata


def _scrubber(candidate: Candidate, related: list[Recording]) -> "Scrubber":
    keys = [
        *agent_keys.in_environment(candidate.agent.key_variables()).values(),
        *selecting.keys_in(related),
    ]
    checkout = candidate.checkout
    folder = checkout.root if checkout else candidate.source.cwd
    if not (folder.is_absolute() and os.path.isdir(folder)):  # Gone, or on another machine.
        return known_values.scrubber(None, related=related, keys=keys)
    # A folder that is no repository may hold some, each with patterns of its own.
    inside = () if checkout else folder.glob(f"*/{config.REPOSITORY_FILE}")
    return known_values.scrubber(
        folder,
        related=related,
        keys=keys,
        env_files=env_files(folder, checkout is not None),
        more_settings=inside,
    )


@cache
def env_files(folder: Path, is_checkout: bool) -> list[Path]:
    if is_checkout or not Path.home().resolve().is_relative_to(folder.resolve()):
        return list(dotenv.env_files(folder))
    # A whole home is too much to search, so take its top, and that of each repository there.
    tops = [folder, *(git.parent for git in folder.glob("*/.git"))]
    near = (path for top in tops for path in top.glob("*"))
    return [path for path in near if dotenv.has_env_name(path.name) and os.path.isfile(path)]
