"""Sends local traces to a server: drafts them, scrubbed again, and sends exactly those drafts."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, structs

from wind import git
from wind.agents import registry
from wind.capture import exclusions, notes, packing, recordings, selecting, spool
from wind.capture.delivery import Sender
from wind.capture.importing import taking
from wind.capture.quotations import Quotations
from wind.capture.secrets import agent_keys, known_values
from wind.merge import documents
from wind.model import config, credentials, records
from wind.model.api import MAX_NOTE_LENGTH, Listed, Note, SessionInfo
from wind.model.bundle import Bundle, Writer
from wind.model.manifest import Checkout
from wind.model.messages import hashed
from wind.model.records import Descriptor, Trace
from wind.stream.base import PAGE, Stream
from wind.util import files, locations
from wind.util.errors import NotFound, Refused, Unavailable

if TYPE_CHECKING:
    from wind.scrub.scrubber import Scrubber


class Draft(Struct):
    path: Path
    trace: Trace
    title: str
    size: int  # Unpacked.
    quotations: int  # Of other conversations, which were cut out.
    is_running: bool


class Plan(Struct):
    session: Descriptor  # Its visibility is what the traces will have.
    drafts: list[Draft]
    notes: list[Note]
    outcome: records.Outcome
    left_out: dict[str, str]  # Why, by trace id.


def plan(
    local: Stream,
    server: Stream,
    reference: str,
    folder: Path,
    *,
    private: bool,
    clones: list[Path],
) -> Plan:
    """Draft a trace, or all of a session's, in `folder`. Only ids are sent meanwhile.

    The secrets and patterns of those `clones` that are its repository's are cut too.
    """
    info, traces = _chosen(local, reference)
    held = _held_session(server, info.id, private)
    login = credentials.require(server.name)
    wanted: records.Visibility = "private" if private else "organization"
    session = Descriptor(
        info.id,
        info.title,
        held.visibility if held else wanted,
        info.project,
        server.name,
        login.account,
        joined=held is not None,  # The server then refuses, if it has been widened meanwhile.
        issue=info.issue,
        organization=login.organization,
    )
    known = {note.time for note in held.notes} if held else set()
    unsent = [one for one in info.notes if one.time not in known]
    made = Plan(session, [], [], info.outcome, {})
    for listed in traces:
        if why := _why_left_out(server, listed):
            made.left_out[listed.document["id"]] = why
            continue
        with local.open_bundle(listed.document["id"]) as source:
            original = Bundle(source)
            if held and original.session.stream == server.name and info.outcome == "open":
                made.outcome = held.outcome  # It began there, so its outcome is sent there.
            scrubber = _scrubber(original, clones)
            made.session = known_values.scrubbed_session(made.session, scrubber)
            made.drafts.append(_draft(original, listed, made.session, scrubber, folder))
        unsent = [structs.replace(one, text=scrubber.text(one.text)) for one in unsent]
    for one in unsent:
        note_id = f"note-{hashed(f'{info.id} {one.time}')[:32]}"
        made.notes.append(Note(note_id, made.session, one.text[:MAX_NOTE_LENGTH], one.time))
    return made


def send(server: Stream, planned: Plan) -> Iterator[Draft]:
    """Send the drafts, yielding each once it is stored, and then the notes and the outcome."""
    for draft in planned.drafts:
        with draft.path.open("rb") as source:
            sha256 = hashlib.file_digest(source, "sha256").hexdigest()
            receipt = server.deliver(source, Bundle(source), sha256)
        if (receipt.id, receipt.sha256) != (draft.trace.id, sha256):
            raise Unavailable(f"{server.name} did not confirm the trace", hint="try again")
        yield draft
    for note in planned.notes:
        server.add_note(note)
    if server.session(planned.session.id).outcome != planned.outcome:
        # Through the spool, where it can wait for an older server to be upgraded.
        for name in notes.spool_outcome(
            [structs.replace(planned.session, title="")], planned.outcome
        ):
            for path in spool.reports(name):
                Sender().deliver_report(path)


def _chosen(local: Stream, reference: str) -> tuple[SessionInfo, list[Listed]]:
    with suppress(NotFound):
        found = local.trace(reference)
        return found.session, [found]
    try:
        session = local.session(reference)
    except NotFound:
        problem = f"your local store has no trace or session {reference}"
        raise NotFound(problem, hint="run: wind traces --stream local") from None
    traces: list[Listed] = []
    while page := local.traces(session=session.id, limit=PAGE, offset=len(traces)):
        traces += page
    return session, traces[::-1]


def _held_session(server: Stream, session: str, private: bool) -> SessionInfo | None:
    try:
        held = server.session(session)
    except NotFound:
        return None
    if held.id != session:  # It only starts so.
        return None
    if private and held.visibility != "private":
        raise Refused(
            f"on {server.name} its session is visible to your organization",
            hint=f"first take that back: wind share {session} --private --stream {server.name}",
        )
    return held


def _why_left_out(server: Stream, listed: Listed) -> str | None:
    trace = msgspec.convert(listed.document, Trace)
    kin = (trace.conversation, *(trace.metadata.inherits or ()))
    if any(exclusions.has(one, exclusions.FORGOTTEN) for one in kin):
        return "it holds a conversation that was forgotten"
    if not listed.retained:
        return "its transcript is not kept"
    if server.held([hashed(trace.conversation)]):
        with suppress(NotFound, Refused):
            other = msgspec.convert(server.trace(trace.conversation).document, Trace)
            if other.id != trace.id and other.metadata.started_at == trace.metadata.started_at:
                return f"the server has it already, as {other.id[:10]}"
    return None


def _scrubber(original: Bundle, clones: list[Path]) -> "Scrubber":
    """Build a scrubber that knows today's secrets and patterns, and has read the trace."""
    trace = original.trace
    names = (trace.conversation, *(trace.metadata.inherits or ()))
    kin = [one for name in names for one in recordings.find(conversation=name)]
    own = next((one for one in kin if one.trace_id == trace.id), None)
    agent = registry.for_harness(trace.metadata.provenance.harness.name)
    in_environment = agent_keys.in_environment(agent.key_variables()) if agent else {}
    folders = {root: True for root in clones if git.repository(root) == original.session.project}
    if (cwd := Path(trace.metadata.cwd or "")).is_absolute() and cwd.is_dir():
        checkout = Checkout.find(cwd)
        folders[checkout.root if checkout else cwd] = checkout is not None
    siblings = recordings.find(session=trace.session.removesuffix(locations.BACKGROUND))
    scrubber = known_values.scrubber(
        next(iter(folders), None),
        own,
        related=[*kin, *known_values.readable(siblings)],
        keys=[*in_environment.values(), *selecting.keys_in(kin)],
        env_files=[path for one in folders.items() for path in taking.env_files(*one)],
        more_settings=[folder / config.REPOSITORY_FILE for folder in folders],
    )
    scrubber.learn([msgspec.json.encode(trace.metadata)])
    for name in original.names():
        scrubber.learn(files.line_blocks(original.chunks(name)))
    return scrubber


def _draft(
    original: Bundle, listed: Listed, session: Descriptor, scrubber: "Scrubber", folder: Path
) -> Draft:
    path, again = folder / original.trace.id, packing.Rescrubber(scrubber)
    quotations = Quotations(original)  # Those conversations were not chosen to go.
    with path.open("wb") as out, Writer(out) as writer:
        for name in original.names():
            clean = again.name(name)
            while clean in writer.sizes:
                clean += "_"
            writer.add(clean, again.blocks(files.line_blocks(quotations.without(name))))
        document = documents.with_metadata(
            original.document, again.metadata(original.trace.metadata)
        )
        writer.seal(session, documents.with_state(document, running=False))
    trace, size = msgspec.convert(document, Trace), sum(writer.sizes.values())
    return Draft(
        path, trace, scrubber.text(listed.title), size, quotations.count, original.trace.running
    )
