"""A trace's title, and that of the session which an import made for it."""

from typing import Any

from wind.model import records
from wind.model.records import Descriptor, Trace
from wind.search.quoting import one_line
from wind.store.database import Row, Store
from wind.store.prepared import prepared
from wind.store.schema import sessions

LENGTH = 100


def tidy(text: str) -> str:
    """Make text into a title: short, on one line, and with no control characters."""
    line = one_line(text[: LENGTH * 8].encode(errors="replace").decode())
    if len(line) <= LENGTH:
        return line
    return (line[:LENGTH].rpartition(" ")[0] or line[: LENGTH - 1]) + "…"


def of(trace: Row) -> str:
    return str(trace["name"]) or tidy(trace["opening"])


def give_to_session(store: Store, row: Row, trace: Trace, sent: Descriptor) -> None:
    """Title an imported trace's session after it. Any other session has its person's title."""
    harness = trace.metadata.provenance.harness.name
    imported = records.import_session(sent.stream, sent.account, harness, trace.conversation)
    if trace.session == imported and of(row):
        store.run(_titling(row["session_id"], row["owner_id"], of(row)))


@prepared
def _titling(session_row: int, owner: int, title: str) -> Any:
    return sessions.update(title=title).where(
        sessions.id == session_row, sessions.owner_id == owner
    )


def take_from_session(store: Store, row: Row) -> None:
    """Undo `give_to_session` for a deleted trace, since others may have joined its session."""
    its = (sessions.id == row["session_id"]) & (sessions.title == of(row))
    for session in store.rows(sessions.select(sessions.uid).where(its)):
        if session["uid"][13:15] == "-5":  # Only an import's id is a version 5 UUID.
            store.run(sessions.update(title="").where(its))
