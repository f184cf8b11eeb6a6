"""Connecting a checkout to a session and a stream, and ending that."""

import re
import uuid
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from wind import credentials, formats, git, manifest, paths
from wind.capture import notes
from wind.errors import NotFound, Unavailable, WindError
from wind.manifest import Checkout, Manifest, Remembered
from wind.records import LOCAL, SessionInfo, Visibility
from wind.stream import choose
from wind.worktrees import known

LOOKUP_SECONDS = 3


class Wish(Struct):
    """What the person asked for. None and False leave it to wind."""

    stream: str | None = None
    session: str | None = None
    private: bool = False
    issue: int | None = None


class Plan(Struct):
    manifest: Manifest
    remember: Remembered
    warning: str | None = None


# Asks whether this repository's traces may go to that server.
Ask = Callable[[credentials.Login], bool]


def plan(checkout: Checkout, title: str, wish: Wish, ask: Ask, *, from_start: bool = True) -> Plan:
    """Settles everything that could fail or need a question, before anything is made."""
    choice = _stream(checkout, wish, ask)
    account = None if choice.stream == LOCAL else credentials.require(choice.stream).account
    visibility: Visibility = "private" if wish.private or account is None else "organization"
    warning = None
    if wish.session is not None:
        try:
            joined = _look_up(choice.stream, wish)
            title, visibility = joined.title, joined.visibility
        except (NotFound, Unavailable) as error:
            warning = f"{error}; traces will wait until that session can be found"
    project = git.repository(checkout.root) or checkout.root.name
    made = Manifest(
        id=wish.session or str(uuid.uuid4()),
        title=_valid(title),
        visibility=visibility,
        project=_valid(project),
        stream=choice.stream,
        account=account,
        joined=wish.session is not None,
        issue=wish.issue,
        from_start=from_start,
    )
    return Plan(made, choice, warning)


def bind(checkout: Checkout, planned: Plan, *, by: str) -> None:
    """`by` is the command; only `connect` takes in the earlier part of a running conversation."""
    manifest.remember(checkout.common_dir, planned.remember)
    for note in notes.find(session=planned.manifest.id):
        if note.disconnected:
            note.add("connect", source=by)
    known.add(checkout.common_dir)
    formats.write_json(checkout.manifest_path, planned.manifest)


def require_same(existing: Manifest, wish: Wish) -> None:
    if wish.stream is not None and choose.named(wish.stream) != existing.stream:
        difference = f"sends to {choose.describe(existing.stream)}"
    elif wish.session not in (None, existing.id):
        difference = f"belongs to session {existing.id}"
    elif wish.private and existing.visibility != "private":
        difference = "is visible to your organization"
    elif wish.issue not in (None, existing.issue):
        difference = f"is for issue {existing.issue}" if existing.issue else "is for no issue"
    else:
        return
    raise WindError(
        f"this worktree is already connected, and {difference}",
        hint="leave that option out, or first run `wind disconnect` in the worktree",
    )


def disconnect(checkout: Checkout) -> int:
    """How many undelivered traces were moved to the local store."""
    from wind.capture import spool, sweep
    from wind.capture.delivery import Courier

    session = None
    with suppress(WindError):  # A broken manifest must not keep anyone connected.
        session = (found := checkout.manifest()) and found.id
    checkout.manifest_path.unlink(missing_ok=True)
    ours = [  # A session may have other worktrees, and this one may have been moved.
        note
        for note in notes.find()
        if note.last_root() == checkout.root or (note.session == session and not note.worktree())
    ]
    for note in ours:
        with suppress(WindError):  # Even a broken note must be disconnected.
            sweep.note_deaths(note)
        if not note.disconnected:
            note.add("disconnect")
    names = {note.folder.name.encode() for note in ours}
    for marker in paths.running().glob("*"):
        with suppress(FileNotFoundError):
            if marker.read_bytes().partition(b"\n")[0] in names:
                marker.unlink()
    sweep.capture_ended(ours)
    courier = Courier(None)  # Waits out an upload in flight, so nothing leaves after we return.
    for note in ours:
        for entry in spool.entries(note.trace_id):
            courier.deliver(entry)
    return len(courier.delivered)


def _stream(checkout: Checkout, wish: Wish, ask: Ask) -> Remembered:
    if wish.stream is not None:
        return Remembered(choose.named(wish.stream), chosen=True)
    earlier = manifest.remembered(checkout.common_dir)
    if earlier and earlier.chosen:
        return earlier
    logins = credentials.logins()
    if not logins:
        return Remembered(LOCAL, chosen=False)
    return Remembered(logins[-1].url if ask(logins[-1]) else LOCAL, chosen=True)


def _look_up(stream: str, wish: Wish) -> SessionInfo:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}", wish.session or ""):
        raise WindError(f"{wish.session!r} is not a session's id", hint="`wind show` prints one")
    found = choose.open_stream(stream, patience=LOOKUP_SECONDS).session(wish.session or "")
    if wish.private and found.visibility != "private":
        raise WindError(
            f"session {found.id} is visible to your organization",
            hint="join it without --private, or start a session of your own",
        )
    return found


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()[:500]
