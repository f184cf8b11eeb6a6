"""Connecting a checkout to a session and a stream, and ending that."""

import os
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from wind import git
from wind.capture import recordings
from wind.capture.hooks import reserve
from wind.capture.recordings import Recording
from wind.model import config, credentials, manifest
from wind.model.api import SessionInfo
from wind.model.manifest import Checkout, Manifest, Remembered
from wind.model.records import LOCAL, Descriptor, Visibility
from wind.stream import choose
from wind.util import files, formats, locations, paths
from wind.util.errors import NotFound, Unavailable, WindError, explain
from wind.worktrees import kept, known, worktree

LOOKUP_SECONDS = 3
UPLOAD_SECONDS = 120
_START_OF_ID = re.compile(r"[0-9a-f]{1,8}(-[0-9a-f-]{0,26})?")
_MEND_HINT = (
    "mend it, or disconnect and connect again there; `wind import` takes in what was missed"
)


class Options(Struct):
    """The connection options that the person gave. None and False leave the choice to wind."""

    stream: str | None = None
    session: str | None = None
    private: bool = False
    issue: int | None = None
    allow_background: bool | None = None
    live: bool | None = None


class Plan(Struct):
    manifest: Manifest
    remember: Remembered
    warning: str | None = None


# Asks whether this repository's traces may go to that server.
Ask = Callable[[credentials.Login], bool]


def plan(
    checkout: Checkout, title: str, options: Options, ask: Ask, *, from_start: bool = True
) -> Plan:
    """Plan a connection, settling all that could fail or need a question before making anything."""
    options = _with_defaults(options, checkout.clone_manifest())
    choice = _stream(checkout, options, ask)
    login = None if choice.stream == LOCAL else credentials.require(choice.stream)
    account = login.account if login else None
    visibility: Visibility = "private" if options.private or account is None else "organization"
    session, warning = options.session, None
    if options.session is not None:
        try:
            joined = _look_up(choice.stream, options)
            session, title, visibility = joined.id, joined.title, joined.visibility
        except (NotFound, Unavailable) as error:
            if _START_OF_ID.fullmatch(options.session):  # Traces can wait only for a whole id.
                raise WindError(str(error), hint="give the session's whole id") from None
            warning = f"{error}; traces will wait until that session can be found"
    project = git.repository(checkout.root) or checkout.root.name
    made = Manifest(
        id=session or str(uuid.uuid4()),
        title=_valid(title),
        visibility=visibility,
        project=_valid(project),
        stream=choice.stream,
        account=account,
        organization=login.organization if login else None,
        joined=options.session is not None,
        issue=options.issue,
        from_start=from_start,
        allow_background=bool(options.allow_background),
        live=config.load().stream.live if options.live is None else options.live,
    )
    return Plan(made, choice, warning)


def plan_within(
    checkout: Checkout, title: str, options: Options, ask: Ask, stream: str, visibility: Visibility
) -> Plan:
    """Plan a session that goes on with another's work: as local or private, unless chosen."""
    if stream != LOCAL and visibility == "private" and options.session is None:
        options = msgspec.structs.replace(options, private=True)
    if stream != LOCAL or options.stream is not None or options.session is not None:
        return plan(checkout, title, options, ask)
    made = plan(checkout, title, msgspec.structs.replace(options, stream=LOCAL), ask)
    # That is no choice for the whole repository.
    made.remember = manifest.remembered(checkout.common_dir) or Remembered(LOCAL, chosen=False)
    return made


def continuing(planned: Plan, earlier: Manifest, options: Options) -> Plan | None:
    """Change a plan to continue an `earlier` session, unless the choices made differ."""
    new = planned.manifest
    fits = (
        (new.stream, new.account, new.organization)
        == (earlier.stream, earlier.account, earlier.organization)
        and (not new.joined or new.id == earlier.id)
        and earlier.visibility in (new.visibility, "private")
        and options.issue in (None, earlier.issue)
    )
    same = {name: getattr(earlier, name) for name in Descriptor.__struct_fields__}
    return Plan(msgspec.structs.replace(new, **same), planned.remember) if fits else None


def bind(checkout: Checkout, planned: Plan, *, by: str) -> None:
    """Connect a checkout by writing its manifest, and reconnect the session's recordings.

    `by` names the command; only `connect` takes in the earlier part of a running conversation.
    """
    manifest.remember(checkout.common_dir, planned.remember)
    for recording in recordings.find(session=planned.manifest.id):
        if recording.disconnected:
            recording.add("connect", source=by)
    known.add(checkout.common_dir)
    reserve.refill()
    formats.write_json(checkout.manifest_path, planned.manifest)


def bind_clone(checkout: Checkout, planned: Plan) -> list[Checkout]:
    """Connect every worktree, and return those that already had a manifest, which they keep."""
    manifest.remember(checkout.common_dir, planned.remember)
    known.add(checkout.common_dir)
    reserve.refill()
    present = checkouts(checkout.common_dir)
    earlier = [one for one in present if one.manifest_path.exists()]
    formats.write_json(checkout.clone_manifest_path, planned.manifest)
    for one in (one for one in present if one not in earlier):
        (one.git_dir / locations.DISCONNECTED).unlink(missing_ok=True)
        one.manifest()  # Made now, since its time is when consent began.
    return earlier


def replan_clone(checkout: Checkout, existing: Manifest, options: Options) -> Plan:
    """Apply `options` to a connected clone, and to the manifests made from its own."""
    changed = reopen(checkout.clone_manifest_path, existing, options)
    for one in checkouts(checkout.common_dir):
        if (own := one.manifest()) and own.clone == existing.id:
            switches = Options(allow_background=options.allow_background, live=options.live)
            reopen(one.manifest_path, own, switches)
    return Plan(changed, Remembered(changed.stream, chosen=changed.stream != LOCAL))


def checkouts(common_dir: Path) -> list[Checkout]:
    """List a clone's checkouts, the main one first.

    Where the main one's root is not beside its git directory, that directory stands in for it.
    """
    root = common_dir.parent if common_dir.name == ".git" else common_dir
    linked = [tree.checkout for tree in worktree.linked(common_dir)]
    return [Checkout(root, common_dir), *linked]


def broken_manifests() -> list[WindError]:
    """Find the broken manifests of every known clone, since hooks capture nothing under them."""
    here = Checkout.here()
    found = []
    for common_dir in dict.fromkeys([*known.common_dirs(), *([here.common_dir] if here else [])]):
        for git_dir in [common_dir, *sorted(common_dir.glob("worktrees/*"))]:
            for name in (locations.MANIFEST, locations.CLONE_MANIFEST):
                try:
                    manifest.read(git_dir / name, hint=_MEND_HINT)
                except (WindError, OSError) as error:
                    found.append(explain(error))
    return found


def reopen(path: Path, existing: Manifest, options: Options) -> Manifest:
    """Check `options` against the manifest at `path`, and set the switches that may change."""
    _require_same(existing, options)
    switches = {"allow_background": options.allow_background, "live": options.live}
    given = {name: value for name, value in switches.items() if value is not None}
    if (changed := msgspec.structs.replace(existing, **given)) == existing:
        return existing
    connected = path.stat()
    formats.write_json(path, changed)
    os.utime(path, ns=(connected.st_atime_ns, connected.st_mtime_ns))
    return changed


def _require_same(existing: Manifest, options: Options) -> None:
    if options.stream is not None and choose.named(options.stream) != existing.stream:
        difference = f"sends to {choose.describe(existing.stream)}"
    elif not existing.id.startswith(options.session or ""):
        difference = f"belongs to session {existing.id}"
    elif options.private and existing.visibility != "private":
        difference = "is visible to your organization"
    elif options.issue not in (None, existing.issue):
        difference = f"is for issue {existing.issue}" if existing.issue else "is for no issue"
    else:
        return
    raise WindError(
        f"this is already connected, and {difference}",
        hint="leave that option out, or first run `wind disconnect` (with --repo, for a clone)",
    )


def disconnect(checkout: Checkout) -> int:
    """Disconnect a checkout. Return how many undelivered traces were moved to the local store."""
    if checkout.clone_manifest_path.exists():
        files.write(checkout.git_dir / locations.DISCONNECTED, b"")
    return _withdraw(_unbind(checkout, list(recordings.find())))


def disconnect_clone(checkout: Checkout) -> int:
    """Disconnect every worktree, however it was connected, and those since removed."""
    clone = _id_in(checkout.clone_manifest_path)
    checkout.clone_manifest_path.unlink(missing_ok=True)
    kept.drop_all(checkout.common_dir)
    every_recording = list(recordings.find())
    present = [checkout, *checkouts(checkout.common_dir)]
    ours = [recording for one in present for recording in _unbind(one, every_recording)]
    for recording in every_recording if clone else ():
        with suppress(WindError):
            ours += [recording] if recording.manifest.clone == clone else []
    return _withdraw(list(dict.fromkeys(ours)))


def _unbind(checkout: Checkout, every_recording: list[Recording]) -> list[Recording]:
    """Remove a checkout's manifest, and return the recordings of its conversations."""
    session = _id_in(checkout.manifest_path)
    checkout.manifest_path.unlink(missing_ok=True)
    sessions = (session, f"{session}{locations.BACKGROUND}")
    return [  # A session may have other worktrees, and this one may have been moved.
        recording
        for recording in every_recording
        if recording.last_root() == checkout.root
        or (recording.session in sessions and not recording.worktree())
    ]


def _id_in(path: Path) -> str | None:
    with suppress(WindError):  # A broken manifest must not keep anyone connected.
        if found := manifest.read(path, hint=""):
            return found.id
    return None


def _withdraw(ours: list[Recording]) -> int:
    from wind.capture import spool, sweep
    from wind.capture.delivery import Sender
    from wind.capture.secrets import known_values

    for recording in ours:
        with suppress(WindError):  # Even a broken recording must be disconnected.
            sweep.record_deaths(recording)
        if not recording.disconnected:
            recording.add("disconnect")
    names = {recording.folder.name.encode() for recording in ours}
    for marker in paths.running().glob("*"):
        with suppress(FileNotFoundError):
            if marker.read_bytes().partition(b"\n")[0] in names:
                marker.unlink()
    sweep.capture_ended(ours)
    for recording in ours:
        with suppress(WindError):
            known_values.forget_unheld(recording)
    # It waits out an upload in flight, so that nothing leaves after we return.
    sender = Sender(UPLOAD_SECONDS)
    for recording in ours:
        for entry in spool.entries(recording.trace_id):
            sender.deliver(entry)
    sessions, here = {recording.session for recording in ours}, Sender(to_local=True)
    for path in spool.reports():
        with suppress(WindError):
            if (report := spool.read_report(path)) and report.session.id in sessions:
                here.deliver_report(path)
    return len(sender.delivered)


def _with_defaults(options: Options, clone: Manifest | None) -> Options:
    """Fill in the options that were not given from those of `wind connect --repo`, if any."""
    if clone is None or options.session is not None:
        return options
    same_stream = options.stream is None or choose.named(options.stream) == clone.stream
    inherited = clone.allow_background and same_stream
    return msgspec.structs.replace(
        options,
        stream=options.stream or clone.stream,
        private=options.private or (clone.visibility == "private" and clone.stream != LOCAL),
        allow_background=inherited
        if options.allow_background is None
        else options.allow_background,
        live=clone.live if options.live is None and same_stream else options.live,
    )


def _stream(checkout: Checkout, options: Options, ask: Ask) -> Remembered:
    if options.stream is not None:
        return Remembered(choose.named(options.stream), chosen=True)
    earlier = manifest.remembered(checkout.common_dir)
    if earlier and earlier.chosen:
        return earlier
    logins = credentials.logins()
    if not logins:
        return Remembered(LOCAL, chosen=False)
    return Remembered(logins[-1].url if ask(logins[-1]) else LOCAL, chosen=True)


def _look_up(stream: str, options: Options) -> SessionInfo:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}", options.session or ""):
        raise WindError(f"{options.session!r} is not a session's id", hint="`wind show` prints one")
    found = choose.open_stream(stream, timeout=LOOKUP_SECONDS).session(options.session or "")
    if options.private and found.visibility != "private":
        raise WindError(
            f"session {found.id} is visible to your organization",
            hint="join it without --private, or start a session of your own",
        )
    return found


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()[:500]
