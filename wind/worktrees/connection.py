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
from wind.capture.recordings import Note
from wind.model import credentials, manifest
from wind.model.manifest import Checkout, Manifest, Remembered
from wind.model.records import LOCAL, SessionInfo, Visibility
from wind.stream import choose
from wind.util import files, formats, locations, paths
from wind.util.errors import NotFound, Unavailable, WindError, explain
from wind.worktrees import known, worktree

LOOKUP_SECONDS = 3
UPLOAD_SECONDS = 120
_MEND_HINT = (
    "mend it, or disconnect and connect again there; `wind import` takes in what was missed"
)


class Wish(Struct):
    """What the person asked for. None and False leave it to wind."""

    stream: str | None = None
    session: str | None = None
    private: bool = False
    issue: int | None = None
    allow_background: bool | None = None


class Plan(Struct):
    manifest: Manifest
    remember: Remembered
    warning: str | None = None


# Asks whether this repository's traces may go to that server.
Ask = Callable[[credentials.Login], bool]


def plan(checkout: Checkout, title: str, wish: Wish, ask: Ask, *, from_start: bool = True) -> Plan:
    """Settles everything that could fail or need a question, before anything is made."""
    wish = _with_defaults(wish, checkout.clone_manifest())
    choice = _stream(checkout, wish, ask)
    login = None if choice.stream == LOCAL else credentials.require(choice.stream)
    account = login.account if login else None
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
        organization=login.organization if login else None,
        joined=wish.session is not None,
        issue=wish.issue,
        from_start=from_start,
        allow_background=bool(wish.allow_background),
    )
    return Plan(made, choice, warning)


def bind(checkout: Checkout, planned: Plan, *, by: str) -> None:
    """`by` is the command; only `connect` takes in the earlier part of a running conversation."""
    manifest.remember(checkout.common_dir, planned.remember)
    for note in recordings.find(session=planned.manifest.id):
        if note.disconnected:
            note.add("connect", source=by)
    known.add(checkout.common_dir)
    formats.write_json(checkout.manifest_path, planned.manifest)


def bind_clone(checkout: Checkout, planned: Plan) -> list[Checkout]:
    """Connect every worktree, and return those that already had a manifest, which they keep."""
    manifest.remember(checkout.common_dir, planned.remember)
    known.add(checkout.common_dir)
    present = checkouts(checkout.common_dir)
    earlier = [one for one in present if one.manifest_path.exists()]
    formats.write_json(checkout.clone_manifest_path, planned.manifest)
    for one in (one for one in present if one not in earlier):
        (one.git_dir / locations.DISCONNECTED).unlink(missing_ok=True)
        one.manifest()  # Made now, since its time is when consent began.
    return earlier


def replan_clone(checkout: Checkout, existing: Manifest, wish: Wish) -> Plan:
    """Apply `wish` to a clone that is connected already, and to the manifests made from its own."""
    changed = reopen(checkout.clone_manifest_path, existing, wish)
    for one in checkouts(checkout.common_dir):
        if (own := one.manifest()) and own.clone == existing.id:
            reopen(one.manifest_path, own, Wish(allow_background=wish.allow_background))
    return Plan(changed, Remembered(changed.stream, chosen=changed.stream != LOCAL))


def checkouts(common_dir: Path) -> list[Checkout]:
    """The main one first. Where its root is not beside its git directory, that stands in."""
    root = common_dir.parent if common_dir.name == ".git" else common_dir
    linked = [tree.checkout for tree in worktree.linked(common_dir)]
    return [Checkout(root, common_dir), *linked]


def broken_manifests() -> list[WindError]:
    """Look in every clone that has been connected: hooks capture nothing under such a manifest."""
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


def reopen(path: Path, existing: Manifest, wish: Wish) -> Manifest:
    """Check that `wish` fits the manifest at `path`, and change the one thing that may change."""
    _require_same(existing, wish)
    if wish.allow_background in (None, existing.allow_background):
        return existing
    changed = msgspec.structs.replace(existing, allow_background=wish.allow_background)
    connected = path.stat()
    formats.write_json(path, changed)
    os.utime(path, ns=(connected.st_atime_ns, connected.st_mtime_ns))
    return changed


def _require_same(existing: Manifest, wish: Wish) -> None:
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
        f"this is already connected, and {difference}",
        hint="leave that option out, or first run `wind disconnect` (with --repo, for a clone)",
    )


def disconnect(checkout: Checkout) -> int:
    """Return how many undelivered traces were moved to the local store."""
    if checkout.clone_manifest_path.exists():
        files.write(checkout.git_dir / locations.DISCONNECTED, b"")
    return _withdraw(_unbind(checkout, list(recordings.find())))


def disconnect_clone(checkout: Checkout) -> int:
    """Disconnect every worktree, however it was connected, and those since removed."""
    clone = _id_in(checkout.clone_manifest_path)
    checkout.clone_manifest_path.unlink(missing_ok=True)
    every_note = list(recordings.find())
    present = [checkout, *checkouts(checkout.common_dir)]
    ours = [note for one in present for note in _unbind(one, every_note)]
    for note in every_note if clone else ():
        with suppress(WindError):
            ours += [note] if note.manifest.clone == clone else []
    return _withdraw(list(dict.fromkeys(ours)))


def _unbind(checkout: Checkout, every_note: list[Note]) -> list[Note]:
    """Remove its manifest, and return the notes of its conversations."""
    session = _id_in(checkout.manifest_path)
    checkout.manifest_path.unlink(missing_ok=True)
    sessions = (session, f"{session}{locations.BACKGROUND}")
    return [  # A session may have other worktrees, and this one may have been moved.
        note
        for note in every_note
        if note.last_root() == checkout.root or (note.session in sessions and not note.worktree())
    ]


def _id_in(path: Path) -> str | None:
    with suppress(WindError):  # A broken manifest must not keep anyone connected.
        if found := manifest.read(path, hint=""):
            return found.id
    return None


def _withdraw(ours: list[Note]) -> int:
    from wind.capture import spool, sweep
    from wind.capture.delivery import Courier
    from wind.capture.secrets import known_values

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
    for note in ours:
        with suppress(WindError):
            known_values.forget_unheld(note)
    # It waits out an upload in flight, so that nothing leaves after we return.
    courier = Courier(UPLOAD_SECONDS)
    for note in ours:
        for entry in spool.entries(note.trace_id):
            courier.deliver(entry)
    return len(courier.delivered)


def _with_defaults(wish: Wish, clone: Manifest | None) -> Wish:
    """In a connected clone, what is not asked for is as `wind connect --repo` had it."""
    if clone is None or wish.session is not None:
        return wish
    same_stream = wish.stream is None or choose.named(wish.stream) == clone.stream
    inherited = clone.allow_background and same_stream
    return msgspec.structs.replace(
        wish,
        stream=wish.stream or clone.stream,
        private=wish.private or (clone.visibility == "private" and clone.stream != LOCAL),
        allow_background=inherited if wish.allow_background is None else wish.allow_background,
    )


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
