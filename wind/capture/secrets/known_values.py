"""The secret values that wind knows of for a conversation, and the scrubber made from them.

They are saved in the recording as they are met, since the worktree may be gone, or the value
rotated, by the time of the capture. The agent's own key is never saved.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec import Struct, field

from wind.capture.recordings import Recording
from wind.capture.secrets import agent_keys, observations
from wind.model import config, credentials
from wind.model.records import Descriptor, Finding, Json, joined_findings
from wind.scrub import dotenv, known
from wind.util import files, locations, log, paths
from wind.util.errors import Harmless, WindError

if TYPE_CHECKING:
    from wind.scrub.scrubber import Scrubber

SAVED = locations.RECORDING_KNOWN_VALUES
_REPOSITORY_CONFIG = "wind.toml"


class _Saved(Struct):
    version: int = 1
    met: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)  # Those that the captured transcript holds.
    # Redactions from the journal, as it was written.
    removed: dict[str, int] = field(default_factory=dict)
    findings: list[Finding] | None = None
    variables: dict[str, str] = field(default_factory=dict)  # By value.


class Removed(NamedTuple):
    """What scrubbers have removed from one conversation."""

    redactions: dict[str, int] | None = None
    findings: list[Finding] | None = None

    def joined(self, scrubber: "Scrubber") -> tuple[dict[str, int], list[Finding] | None]:
        counts = Counter(scrubber.redactions) | Counter(self.redactions)
        return dict(counts), joined_findings(self.findings, scrubber.findings)


class Unreadable(WindError):
    """An error: a recording's saved values are damaged."""


def gather(recording: Recording, event: Json, env_files: Iterable[bytes]) -> None:
    """Save the secret values that are visible at a hook. It runs with the hook's environment."""
    # These are saved before the walk of the worktree, which can take a while.
    at_hand = [pair for data in env_files for pair in known.in_env_file(data)]
    at_hand += known.in_environment(os.environ)
    _add(recording, at_hand)
    present = None
    if worktree := recording.worktree():
        with suppress(FileNotFoundError):
            copied = (worktree / config.REPOSITORY_FILE).read_bytes()
            files.write(recording.folder / _REPOSITORY_CONFIG, copied)
        present = observations.env_files(worktree)
        _add(recording, [*at_hand, *_in_files(map(Path, present.changed))])
    agent_keys.remember(recording, event["pid"])
    with recording.locked("known"):
        observations.settle(recording.folder, event, present)


def scrubber(
    worktree: Path | None,
    recording: Recording | None = None,
    *,
    related: Iterable[Recording] = (),
    keys: Iterable[str] = (),
    env_files: Iterable[Path] | None = None,  # The worktree's, if they have been found already.
    more_settings: Iterable[Path] = (),  # Other repositories' files, for their patterns.
) -> "Scrubber":
    """Build a scrubber from the settings. It raises if one is unreadable, so nothing is sent.

    It knows the saved values of `recording` and those `related`, and `keys` whatever their shape.
    Get every scrubber for outgoing text from here.
    """
    from wind.scrub.scrubber import Scrubber

    settings = config.load().scrub
    variables = _by_value(known.in_environment(os.environ))
    values: set[str] = set()
    keys = {*keys, *(login.token for login in credentials.logins())}
    repository_file = recording.folder / _REPOSITORY_CONFIG if recording else None
    if worktree:
        found = _in_worktree(worktree) if env_files is None else _in_files(env_files)
        variables |= _by_value(found)
        if (worktree / config.REPOSITORY_FILE).is_file():
            repository_file = worktree / config.REPOSITORY_FILE
    for saved in map(_load, [recording, *related] if recording else related):
        values |= {*saved.met, *saved.held}
        variables = saved.variables | variables
    values |= variables.keys()
    if recording:
        own = _by_value(agent_keys.in_environment(recording.agent.key_variables()).items())
        keys, variables = keys | own.keys(), variables | own
    patterns = config.load_repository(repository_file).scrub.patterns if repository_file else []
    check_patterns(paths.config(), settings.patterns)
    check_patterns(repository_file, patterns)
    for path in more_settings:
        check_patterns(path, more := config.load_repository(path).scrub.patterns)
        patterns = [*patterns, *more]
    return Scrubber(
        known=values,
        keys=keys,
        variables=variables,
        patterns=[*settings.patterns, *patterns],
        allowed=settings.allow,
        cache=paths.cache(),
    )


def readable(among: Iterable[Recording]) -> list[Recording]:
    """Pick the recordings with readable saved values, so a damaged file holds up no others."""
    saving = (one for one in among if (one.folder / SAVED).exists())
    return [one for one in saving if log.best_effort("saved values", partial(_load, one))]


def discard_unreadable(recording: Recording) -> None:
    try:
        _load(recording)
    except Unreadable:
        (recording.folder / SAVED).unlink()


def check_patterns(source: Path | None, patterns: list[str]) -> None:
    if patterns:
        from wind.scrub.custom import CustomPatterns

        try:
            CustomPatterns(patterns)
        except WindError as error:
            raise WindError(f"{source}: {error}", hint=error.hint) from None


def settings_problem(worktree: Path | None) -> WindError | None:
    """Find a setting that would stop a capture from being scrubbed, or that is ignored."""
    try:
        check_patterns(paths.config(), config.load().scrub.patterns)
        if worktree:
            path = worktree / config.REPOSITORY_FILE
            settings = config.load_repository(path)
            check_patterns(path, settings.scrub.patterns)
            if settings.notify:
                return Harmless(f"notify in {path} is ignored", hint="only config.toml can set it")
            if settings.scrub.allow:
                return Harmless(
                    f"scrub.allow in {path} is ignored", hint="only config.toml can allow"
                )
    except WindError as error:
        return error
    return None


def stopgap_scrubber(recording: Recording) -> "Scrubber":
    """Build a scrubber that needs no settings, and so cannot fail on them.

    Use it only for text that is scrubbed again before it is sent.
    """
    from wind.scrub.scrubber import Scrubber

    saved = _load(recording)
    values = {*saved.met, *saved.held, *(value for _, value in known.in_environment(os.environ))}
    keys = agent_keys.in_environment(recording.agent.key_variables()).values()
    return Scrubber(known=values, keys=keys, variables=saved.variables, cache=paths.cache())


def scrubbed_session(session: Descriptor, scrubber: "Scrubber") -> Descriptor:
    title, project = scrubber.text(session.title), scrubber.text(session.project)
    return msgspec.structs.replace(session, title=title, project=project)


def remember_removed(recording: Recording, scrubber: "Scrubber") -> None:
    """Save what this scrubber removed, since the capture will find only its markers."""
    if scrubber.redactions:
        # A value with no shape of its own must still go where the transcript has it bare.
        unaware = stopgap_scrubber(recording)
        _add(recording, [("", one) for one in scrubber.learned if unaware.text(one) == one])
        with recording.locked("known"):
            saved = _load(recording)
            saved.removed, saved.findings = removed_earlier(recording).joined(scrubber)
            _save(recording, saved)


def removed_earlier(recording: Recording) -> Removed:
    saved = _load(recording)
    return Removed(saved.removed, saved.findings)


def held(recording: Recording) -> list[str]:
    return _load(recording).held


def hold(recording: Recording, found: set[str]) -> None:
    """Keep the values that the transcript holds, for the capture that follows a resume."""
    worktree = recording.worktree()
    in_files = list(_in_worktree(worktree)) if worktree and found else []
    keys = _agent_keys(recording, in_files)
    keys |= {login.token for login in credentials.logins()}
    with recording.locked("known"):
        saved = _load(recording)
        saved.held = _without(keys, {*saved.held, *found})
        saved.variables = _by_value(in_files) | saved.variables
        _save(recording, saved)


def forget_unheld(recording: Recording) -> None:
    """Drop the values that the transcript does not hold, once no capture is due."""
    last = max((event.time for event in recording.events()), default=0)
    if not recording.is_at_rest():
        return
    with recording.locked("known"), suppress(Unreadable):  # The next capture reports it.
        observations.waive(recording.folder, last)
        observations.reset(recording.folder)  # First, so that a hook that comes now gathers again.
        saved = _load(recording)
        if saved.met and recording.is_at_rest():
            _save(recording, msgspec.structs.replace(saved, met=[]))


def _in_worktree(worktree: Path) -> Iterator[tuple[str, str]]:
    return _in_files(dotenv.env_files(worktree))


def _in_files(env_files: Iterable[Path]) -> Iterator[tuple[str, str]]:
    for path in env_files:
        # What we may not read, the agent could not read either.
        with suppress(FileNotFoundError, PermissionError):
            yield from known.in_env_file(path.read_bytes())


def _by_value(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {value: name for name, value in pairs if name}


def _agent_keys(recording: Recording, pairs: Iterable[tuple[str, str]]) -> set[str]:
    names = (*recording.agent.key_variables(), credentials.TOKEN_VARIABLE)
    return {value.strip() for name, value in [*pairs, *os.environ.items()] if name in names}


def _without(keys: set[str], values: set[str]) -> list[str]:
    # A value may wrap a key, as a header does. A dummy key of a few letters is in many by chance.
    wrapped = [key for key in keys if len(key) >= 16]
    return sorted(value for value in values - keys if not any(key in value for key in wrapped))


def _add(recording: Recording, pairs: list[tuple[str, str]]) -> None:
    with recording.locked("known"):
        saved = _load(recording)
        met = _without(_agent_keys(recording, pairs), {*saved.met, *(value for _, value in pairs)})
        if met != saved.met:
            saved.met, saved.variables = met, _by_value(pairs) | saved.variables
            _save(recording, saved)


def _load(recording: Recording) -> _Saved:
    path = recording.folder / SAVED
    try:  # `json`, since a variable that is not UTF-8 has lone surrogates.
        data = locations.read(str(path))
        return _Saved() if data is None else msgspec.convert(json.loads(data), _Saved)
    except ValueError:
        hint = "restore it; without it, secrets that have since been rotated could leave"
        raise Unreadable(f"{path} is broken", hint=hint) from None


def _save(recording: Recording, saved: _Saved) -> None:
    kept = {*saved.met, *saved.held}  # So that no name keeps a key, or a value that was dropped.
    saved.variables = {value: name for value, name in saved.variables.items() if value in kept}
    if saved != _Saved():
        files.write(recording.folder / SAVED, json.dumps(msgspec.to_builtins(saved)).encode())
    else:
        (recording.folder / SAVED).unlink(missing_ok=True)
