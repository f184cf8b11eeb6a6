"""`wind share`."""

import click

from wind.capture.searches import callers
from wind.cli import output
from wind.model.records import LOCAL
from wind.stream import choose
from wind.util.errors import WindError


@click.command()
@click.argument("session", required=False)
@click.option("--private", is_flag=True, help="Take it back: hide it from everyone else.")
@output.stream_option
def share(session: str | None, private: bool, stream: str | None) -> None:
    """Let your organization read a session of yours.

    SESSION is this worktree's unless you name another. Its traces, search hits, turn records, usage
    and links all follow. Agents in a private session may have quoted your other private sessions.
    """
    who = callers.in_shell()
    if who.session:
        raise WindError("an agent may not do this", hint="run it in a terminal of your own")
    here = who.checkout.manifest() if who.checkout else None
    if not (session := session or (here.id if here else None)):
        raise WindError("this is not a connected worktree", hint="name the session by its id")
    url = choose.for_reading(stream, who.checkout)
    if url == LOCAL:
        hint = "for a session on a server, add --stream URL"
        raise WindError("what is in your local store is yours alone", hint=hint)
    server = choose.open_server(url, None)
    changed = server.set_visibility(session, "private" if private else "organization")
    readers = "Only you" if private else "Your organization"
    output.say(f"{readers} can now read {output.one_line(changed.title) or changed.id}.")
    if private:
        output.say("Anyone who worked in it can still read and forget their own traces.", dim=True)
