"""The checks of `wind doctor`, in the order that a trace depends on them."""

import os
import shlex
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from wind import git
from wind.agents.reading import DAMAGED
from wind.capture import problems, resting, sweep
from wind.capture.secrets import known_values
from wind.doctor import agents
from wind.doctor.report import Check, Status, finding
from wind.model import config, credentials
from wind.model.manifest import Checkout
from wind.model.messages import IndexStatus
from wind.model.records import LOCAL
from wind.stream import choose
from wind.util import locations, paths
from wind.util.errors import BadToken, Unavailable, WindError, explain
from wind.worktrees import connection

SERVER_SECONDS = 5
LOW_DISK_BYTES = 200_000_000


def run_all() -> Iterator[Check]:
    checkout = Checkout.here()
    probes: dict[str, Callable[[], Iterator[Check]]] = {
        "git": partial(_git, checkout),
        "settings": partial(_settings, checkout),
        **agents.probes(checkout),
        "manifest": partial(_manifest, checkout),
        "stream": partial(_stream, checkout),
        "turn record": partial(_turn_record, checkout),
        "failed hooks": _failed_hooks,
        "spool": _spool,
        "files": _files,
    }
    for name, probe in probes.items():
        try:
            yield from probe()
        except Exception as error:
            failure = explain(error)
            yield Check(name, "fail", str(failure), failure.hint)


def _git(checkout: Checkout | None) -> Iterator[Check]:
    place = checkout.root if checkout else Path("/")
    yield Check("git", "ok", git.run(place, "version"))
    identity = git.identity(place)
    if identity.name and identity.email:
        yield Check("identity", "ok", "user.name and user.email are set")
    else:
        missing = "user.email" if identity.name else "user.name"
        detail = f"git has no {missing}, so traces will not say who made them"
        yield Check("identity", "warn", detail, f"git config --global {missing} VALUE")


def _settings(checkout: Checkout | None) -> Iterator[Check]:
    if problem := known_values.settings_problem(checkout.root if checkout else None):
        yield finding("settings", problem)
    else:
        yield Check("settings", "ok", "the settings and their scrub patterns are valid")
    if locations.tracing_is_off():
        detail = "WIND_TRACE is off, so agents started from this shell are not captured"
        yield Check("WIND_TRACE", "warn", detail, "unset WIND_TRACE")


def _manifest(checkout: Checkout | None) -> Iterator[Check]:
    manifest = checkout and checkout.manifest()
    if manifest:
        live = ", live: each turn is sent as it ends" if manifest.live else ""
        yield Check("manifest", "ok", f"connected to {choose.describe(manifest.stream)}{live}")
    else:
        detail = "this directory is not connected, so nothing is captured here"
        yield Check("manifest", "warn", detail, "wind up NAME, or wind connect [--repo]")
    if checkout and manifest and not checkout.clone_manifest_path.exists():
        others = [
            one for one in connection.checkouts(checkout.common_dir)[1:] if not one.is_connected
        ]
        if others:
            detail = f"nothing is captured in {len(others)} of this clone's other worktrees"
            yield Check("worktrees", "warn", detail, "to connect them all: wind connect --repo")
    for error in connection.broken_manifests():
        yield finding("manifest", error)


def _failed_hooks() -> Iterator[Check]:
    for failure in problems.failed_hooks():
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(failure.time))
        yield Check(
            f"{failure.agent} hook",
            "warn",
            f"a hook failed, last at {when}: {failure.cause}",
            f"`wind import` takes in a conversation that is missing; then delete {failure.record}",
        )


def _stream(checkout: Checkout | None) -> Iterator[Check]:
    name = choose.for_reading(None, checkout)
    if name == LOCAL:
        is_made = paths.store().exists()
        index = choose.open_stream(LOCAL).index_status() if is_made else IndexStatus()
        yield Check("store", "ok", f"the local store is in {paths.store()}")
        yield from _index(index, "upgrade wind")
        return
    manifest = checkout.manifest() if checkout else None
    account = manifest.account if manifest else None
    try:
        stream = choose.open_stream(name, account, timeout=SERVER_SECONDS)
        stream.traces(session=None, limit=1, offset=0)
        index = stream.index_status()
    except BadToken as error:
        yield Check("token", "fail", str(error), error.hint)
    except WindError as error:
        # A server that is merely down loses nothing: traces wait for it.
        status: Status = "warn" if isinstance(error, Unavailable) else "fail"
        yield Check("server", status, f"{error}; traces wait in the spool", error.hint)
    else:
        yield Check("token", "ok", f"signed in as {credentials.require(name).account}")
        yield Check("server", "ok", f"{name} answers")
        yield from _index(index, "have the server's admin upgrade wind")


def _index(index: IndexStatus, upgrade: str) -> Iterator[Check]:
    fix = f"{upgrade}: stored transcripts are then read again"
    if index.waiting:
        detail = f"{index.waiting:,} of the traces await reading, so totals and search may change"
        wait = "wait; if the number does not fall, `wind admin reindex` names the cause"
        yield Check("index", "warn", detail, wait)
    for agent, count in index.unknown_agents.items():
        detail = f"{count:,} of the traces cannot be indexed: {agent[:100]} is an unknown agent"
        yield Check("index", "warn", detail, fix)
    for agent, unread in index.unread.items():
        detail = (
            f"not understood in {unread.traces:,} of {agent[:100]}'s traces: {unread.describe()}"
        )
        is_only_damage = set(unread.rows) == {DAMAGED} and not unread.files
        torn = "none needed: a kill or a full disk tears a line, and the other lines are read"
        yield Check("index", "warn", detail, torn if is_only_damage else fix)
    if index == IndexStatus():
        yield Check("index", "ok", "every trace is indexed, and understood in full")


def _turn_record(checkout: Checkout | None) -> Iterator[Check]:
    miner, name = config.load().miner, "turn record"
    if not miner.is_on:
        if miner.turn_end or miner.router_url:
            has, lacks = (
                ("turn_end", "router_url") if miner.turn_end else ("router_url", "turn_end")
            )
            detail = f"it is off: miner.{has} is set, and miner.{lacks} is not"
            yield Check(name, "warn", detail, f"set both in {paths.config()}, or neither")
        return
    manifest = checkout.manifest() if checkout else None
    try:
        router = credentials.require(credentials.server_url(miner.router_url)).url
    except WindError as error:
        yield Check(name, "warn", f"miner.router_url: {error}", error.hint)
        return
    if manifest and manifest.stream != router:
        stream = choose.describe(manifest.stream)
        detail = f"it is off here: miner.router_url is {router}, and this stream is {stream}"
        yield Check(name, "warn", detail, f"wind up NAME --stream {router}")
    else:
        yield Check(name, "ok", f"turns that search are reported to {router}")


def _spool() -> Iterator[Check]:
    held_up = problems.held_up()
    causes = [(problem.stage, problem.problem, problem.hint) for problem in held_up]
    for stage, cause, hint in dict.fromkeys(causes):
        count = causes.count((stage, cause, hint))
        # What is in the spool is safe, but the agent may delete what is not captured yet.
        if stage == "delivery":
            yield Check("spool", "warn", f"{count} waiting: {cause}", hint)
        else:
            yield Check("spool", "fail", f"{count} not captured: {cause}", hint)
    lost = 0
    named = {problem.trace_id for problem in held_up}
    for recording in (
        recording for recording in resting.Catalog().awake if recording.trace_id not in named
    ):
        died = any(not run.ended and not sweep.is_alive(run) for run in recording.runs())
        lost += died or recording.is_pending()
    if lost:
        yield Check("spool", "warn", f"{lost} ended and await capture", "wind flush")
    elif not held_up:
        yield Check("spool", "ok", "nothing is waiting")


def _files() -> Iterator[Check]:
    home = paths.home()
    existing = next(path for path in [home, *home.parents] if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        raise WindError(f"{existing} is not a folder that you can write in", hint="set WIND_HOME")
    if shutil.disk_usage(existing).free < LOW_DISK_BYTES:
        yield Check("disk", "fail", f"the disk of {home} is nearly full", "free some space")
    ours = [home, *home.glob("*"), *home.glob("*/*")] if home.exists() else []
    exposed = [path for path in ours if _is_exposed(path)]
    if exposed:
        fix = shlex.join(["chmod", "-R", "go-rwx", str(home)])
        yield Check("file modes", "warn", f"the mode of {exposed[0]} lets others in", fix)
    else:
        yield Check("file modes", "ok", f"{home} is yours alone")


def _is_exposed(path: Path) -> bool:
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return False
    return not stat.S_ISLNK(mode) and bool(mode & 0o077)
