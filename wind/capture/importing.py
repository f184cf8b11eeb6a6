"""Imports conversations from before wind was installed."""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.agents import registry
from wind.agents.base import Agent
from wind.agents.totals import Totals
from wind.agents.transcripts import Importable, Selection
from wind.capture import capture, exclusions, forgetting, packing, provenance, recordings, spool
from wind.capture.delivery import Sender
from wind.capture.provenance import Saved
from wind.capture.secrets import agent_keys, known_values
from wind.model import credentials, records
from wind.model.bundle import Bundle, Damaged
from wind.model.manifest import Checkout
from wind.model.messages import hashed
from wind.model.records import LOCAL, Descriptor, Metadata, Visibility, rfc3339
from wind.stream import choose
from wind.stream.base import Stream
from wind.util import files, locations, log, parallel, paths
from wind.util.errors import Unavailable, WindError, explain

ASKING_SECONDS = 10
_NAMESPACE = uuid.UUID("5d0f4a52-6f0e-4a7e-9d55-7b1d6c1f0a10")


class Candidate(Struct):
    agent: Agent
    earlier: Importable
    checkout: Checkout | None  # None where its directory has since been removed.
    repository: str | None
    session: Descriptor

    @property
    def trace_id(self) -> str:
        return records.trace_id(self.session.id, self.agent.harness, self.earlier.conversation)


class Outcome(Struct):
    taken: bool
    redactions: dict[str, int] = {}
    error: str | None = None


def find(
    only: Checkout | None, stream: str, account: str | None, visibility: Visibility
) -> list[Candidate]:
    """List the conversations of one repository, or of every repository, oldest first."""
    named = cache(lambda common_dir: log.best_effort("remote", lambda: git.repository(common_dir)))
    organization = credentials.require(stream).organization if account else None
    found = {}
    for agent in registry.every():
        for earlier in agent.importable():
            checkout = _checkout_of(earlier.cwd)
            home = checkout or _former_home(earlier.cwd)
            if only and not (home and home.common_dir == only.common_dir):
                continue
            if home is None and earlier.cwd.exists():  # Not in a repository.
                continue
            repository = named(home.common_dir) if home else None
            key = f"{stream} {account} {agent.harness} {earlier.conversation}"
            session = Descriptor(
                id=str(uuid.uuid5(_NAMESPACE, key)),  # The same on every run.
                title=(earlier.branch or "imported")[:500],
                visibility=visibility,
                project=repository or earlier.cwd.name.encode(errors="replace").decode(),
                stream=stream,
                account=account,
                organization=organization,
            )
            found[session.id] = Candidate(agent, earlier, home, repository, session)
    return sorted(found.values(), key=lambda candidate: candidate.earlier.time)


def learn_forgotten(destination: str) -> None:
    """Ask every stream what was forgotten there. A local import passes over one that is down."""
    names = [login.url for login in credentials.logins()]
    for name in [*names, LOCAL] if paths.store().exists() else names:
        try:
            forgetting.learn_from(choose.open_stream(name, timeout=ASKING_SECONDS))
        except Unavailable as error:
            if name == destination:
                raise
            if destination != LOCAL:
                raise WindError(
                    f"wind must ask {name} what was forgotten there, and cannot: {error}",
                    hint=f"try again later; if you have left it, run: wind auth logout {name}",
                ) from None


def excluded_for(candidate: Candidate) -> str | None:
    """Return why the conversation must not be imported, or None if it may be."""
    conversation = candidate.earlier.conversation
    reasons = (exclusions.FORGOTTEN, exclusions.OFF)
    reason = next((one for one in reasons if exclusions.has(conversation, one)), None)
    return reason or ("background" if _is_kept_from(candidate.session, conversation) else None)


def _is_kept_from(session: Descriptor, conversation: str) -> bool:
    """Tell whether a conversation must stay off the session's server, if it has one.

    It must if a daemon that hid WIND_TRACE ran it.
    """
    related = recordings.find(conversation=conversation) if session.stream != LOCAL else ()
    return any(recording.session.endswith(locations.BACKGROUND) for recording in related)


def missing_from(stream: Stream, candidates: list[Candidate]) -> list[Candidate]:
    """Pick the candidates that the stream lacks, has not forgotten, and is not about to get."""
    hashes = [hashed(candidate.earlier.conversation) for candidate in candidates]
    skipped = stream.held(hashes)
    for recording in recordings.find():
        underway = not recording.is_at_rest() or spool.entries(recording.trace_id)
        if underway and recording.manifest.stream == stream.name:
            skipped.add(hashed(recording.conversation))
    return [one for one, digest in zip(candidates, hashes, strict=True) if digest not in skipped]


def take(candidates: list[Candidate]) -> Iterator[tuple[Candidate, Outcome]]:
    """Import the candidates through the spool, so that an interrupted import can be resumed."""
    with files.holding(paths.home() / ".import.lock"):
        shutil.rmtree(_drafts(), ignore_errors=True)  # What a killed import left.
        for index, outcome in parallel.in_processes(_take_share, candidates):
            yield candidates[index], outcome


def _take_share(candidates: Iterable[Candidate]) -> Iterator[Outcome]:
    sender = Sender(files.LOCK_SECONDS)
    for candidate in candidates:
        outcome = _spool(candidate)
        for entry in spool.entries(candidate.trace_id):
            sender.deliver(entry)
        yield Outcome(taken=False) if candidate.trace_id in sender.dropped else outcome


def _drafts() -> Path:
    return paths.spool().with_name("imports")


def _spool(candidate: Candidate) -> Outcome:
    if any(map(_is_sound, spool.entries(candidate.trace_id))):  # From an interrupted run.
        return Outcome(taken=True)
    agent, earlier = candidate.agent, candidate.earlier

    def describe(selection: Selection, totals: Totals | None) -> Metadata:
        # Today's identity, billing, machine and git log would say nothing true of that time.
        facts = Saved(repository=candidate.repository, branch=earlier.branch)
        metadata = provenance.metadata(agent.harness, totals, [], facts, partial=selection.partial)
        metadata.inherits = selection.inherits or None
        metadata.cwd = str(earlier.cwd)
        metadata.ended_at = metadata.ended_at or rfc3339(datetime.fromtimestamp(earlier.time))
        return metadata

    try:
        selection = earlier.select(partial(_is_excluded, candidate.session))
        if selection is None:
            return Outcome(taken=False)
        worktree = candidate.checkout.root if candidate.checkout else None
        kin = (earlier.conversation, *selection.inherits)
        related = [recording for name in kin for recording in recordings.find(conversation=name)]
        keys = [
            *agent_keys.in_environment(agent.key_variables()).values(),
            *capture.keys_in(related),
        ]
        scrubber = known_values.scrubber(worktree, related=related, keys=keys)
        with spool.adding(candidate.trace_id, 1, drafts=_drafts()) as out:
            packing.pack(
                out,
                selection,
                scrubber,
                agent=agent,
                session=candidate.session,
                conversation=earlier.conversation,
                revision=1,
                describe=partial(describe, selection),
            )
        return Outcome(True, dict(scrubber.redactions))
    except Exception as error:  # One bad transcript must not stop the others.
        return Outcome(taken=False, error=str(explain(error)))


def _is_excluded(session: Descriptor, conversation: str) -> bool:
    reasons = exclusions.FORGOTTEN, exclusions.OFF
    if not conversation:
        return exclusions.has_any(*reasons)
    return exclusions.has(conversation, *reasons) or _is_kept_from(session, conversation)


def _is_sound(entry: spool.Entry) -> bool:
    try:
        with entry.path.open("rb") as source:
            Bundle(source).verify()
    except (Damaged, FileNotFoundError):
        return False
    return True


def _checkout_of(cwd: Path) -> Checkout | None:
    try:
        return Checkout.find(cwd)
    except (OSError, ValueError):
        return None


def _former_home(cwd: Path) -> Checkout | None:
    """Find a removed directory's repository: one around it, or one beside `worktrees/`."""
    if cwd.exists():
        return None
    for place in [cwd, *cwd.parents]:
        if place.parent.name == "worktrees" and place.parent.parent.is_dir():
            siblings = [
                x for x in place.parent.parent.iterdir() if place.name.startswith(f"{x.name}-")
            ]
            for sibling in sorted(siblings, key=lambda path: -len(path.name)):
                if (sibling / ".git").exists():
                    return _checkout_of(sibling)
        if place.exists():
            return _checkout_of(place)
    return None
