"""`wind share`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wind.capture.searches import callers
from wind.cli import output
from wind.model.manifest import Checkout
from wind.model.records import LOCAL
from wind.stream import choose
from wind.util import paths
from wind.util.errors import WindError

if TYPE_CHECKING:
    from wind.capture.sharing import Plan

_READERS = {"private": "only you", "organization": "your organization"}


@click.command()
@click.argument("session", metavar="[SESSION|TRACE]", required=False)
@click.option("--to", metavar="URL", help="Send it from your local store to this server.")
@click.option("--private", is_flag=True, help="Hide it from everyone else.")
@click.option("-y", "--yes", is_flag=True, help="With --to, do not ask.")
@output.stream_option
def share(
    session: str | None, to: str | None, private: bool, yes: bool, stream: str | None
) -> None:
    """Let your organization read a session or a trace of yours.

    SESSION is this worktree's unless you name another. Its traces, search hits, turn records, usage
    and links all follow. Agents in a private session may have quoted your other private sessions.

    With --to, a local trace, or all of a local session, is scrubbed again and sent with its notes
    and outcome. wind first shows what would go, and asks.
    """
    if to == LOCAL or (to is not None and stream not in (None, LOCAL)):
        raise click.UsageError("--to sends from your local store to a server's URL.")
    who = callers.in_shell()
    if not callers.is_person():
        raise WindError("an agent may not do this", hint="run it in a terminal of your own")
    here = who.checkout.manifest() if who.checkout else None
    if not (session := session or (here.id if here else None)):
        raise WindError("this is not a connected worktree", hint="name the session by its id")
    if to is not None:
        _send(session, to, private=private, yes=yes)
        return
    url = choose.for_reading(stream, who.checkout)
    if url == LOCAL:
        hint = "send it to a server with --to URL; for a session on one, add --stream URL"
        raise WindError("what is in your local store is yours alone", hint=hint)
    server = choose.open_server(url, None)
    changed = server.set_visibility(session, "private" if private else "organization")
    readers = "Only you" if private else "Your organization"
    output.say(f"{readers} can now read {output.one_line(changed.title) or changed.id}.")
    if private:
        output.say("Anyone who worked in it can still read and forget their own traces.", dim=True)


def _send(reference: str, to: str, *, private: bool, yes: bool) -> None:
    from wind.capture import sharing
    from wind.worktrees import connection, known

    choose.sign_in_from_variable(to)
    local, server = choose.open_stream(LOCAL), choose.open_server(choose.named(to), None)
    here = Checkout.here()
    git_dirs = {*known.common_dirs(), *([here.common_dir] if here else [])}
    clones = [connection.checkouts(one)[0].root for one in git_dirs]
    with tempfile.TemporaryDirectory(dir=paths.home(), prefix=".share-") as folder:
        plan = sharing.plan(local, server, reference, Path(folder), private=private, clones=clones)
        for trace, why in plan.left_out.items():
            output.problem("warning", f"{output.short(trace)} is left out: {why}", wraps=True)
        if not plan.drafts:
            raise WindError("there is nothing to send", hint="see: wind traces --stream local")
        _show(plan)
        no_terminal = WindError("there is no terminal to ask on", hint="add --yes")
        if not (yes or output.confirm("Send this?", without_terminal=no_terminal)):
            output.say("Nothing was sent.")
            return
        for draft in sharing.send(server, plan):
            output.result(f"{server.name}/traces/{draft.trace.id}")
    visibility = server.session(plan.session.id).visibility
    output.say(f"Sent, and {_READERS[visibility]} can read it. Your local copy stays.")
    if visibility == "private" and not private:
        output.say("Its session was private there already. To share all of that session, run:")
        output.say(f"  wind share {plan.session.id[:13]} --stream {server.name}")


def _show(plan: "Plan") -> None:
    session = plan.session
    lines = [
        f"This would go to {session.stream}, where {_READERS[session.visibility]} can read it:",
        f"Session {session.title} of {session.project} ({plan.outcome})",
        *(f"  Note: {note.text}" for note in plan.notes),
    ]
    for draft in plan.drafts:
        metadata, short = draft.trace.metadata, output.short(draft.trace.id)
        shape, removed = metadata.provenance.session, metadata.provenance.redactions
        turns = output.plural(shape.turns, "turn") if shape and shape.turns else "every turn"
        lines += [
            f"Trace {short}: {draft.title}",
            f"  {output.local_time(metadata.ended_at)}, {turns}, {draft.size:,} bytes",
            f"  Scrubbed again: {output.secrets_removed(removed or {})}",
        ]
        if draft.quotations:
            cut = output.plural(draft.quotations, "quotation")
            lines.append(f"  {cut} of other conversations cut; what the agent said of them stays")
        if draft.is_running:
            lines.append("  It is still running: share it again to send its later turns")
        if shape and shape.continues:
            lines.append("  It was handed off: the earlier trace stays, but may be repeated in it")
        if metadata.inherits:
            lines.append("  It is a fork, and repeats the conversation that it came from")
        lines.append(f"  To read it first: wind show {short} --full --stream local")
    lines.append("A trace is its whole transcript, with who ran it, where, and on whose account.")
    for line in lines:
        output.say(output.wrapped(" " * line.startswith(" ") * 2 + output.one_line(line)))
