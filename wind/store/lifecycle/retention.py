"""Deletes what projects no longer keep. It can be cut short and run again."""

from difflib import get_close_matches
from typing import Any

from wind.store import backlog, loose_blobs, turns
from wind.store import projects as project_store
from wind.store.access import OPERATOR, Caller, readable
from wind.store.database import Row, Store
from wind.store.lifecycle import deleting
from wind.store.schema import (
    notes,
    projects,
    searching_turns,
    sessions,
    traces,
)
from wind.util.errors import Refused


def rules(store: Store) -> list[Row]:
    limited = projects.select(projects.id, projects.retain_days)
    return store.rows(limited.where(projects.retain_days.is_null(False)).order_by(projects.id))


def check(store: Store, caller: Caller, project: str, days: int | None, *, new: bool) -> bool:
    """Refuse an unknown project unless `new`, and return whether the change needs confirming."""
    project_store.require_valid(caller, project, days)
    known = project_store.names(store, caller)
    if project not in known and not new:
        raise _no_such_project(project, known)
    if days is None:
        return False
    if project not in known and caller.id != OPERATOR:
        return True  # Private sessions may be in it, and the answer must not tell.
    its = _sessions_of(projects.select(projects.id).where(project_store.named(caller, project)))
    due = ((traces, _due), (searching_turns, _turns_due), (notes, _notes_due))
    return any(store.row(table.select(table.session_id).where(of(its, days))) for table, of in due)


def traces_at_stake(store: Store, caller: Caller, project: str, days: int | None) -> int:
    """Count the traces that would lose their text. Only an operator counts private ones."""
    if days is None:
        return 0
    named = projects.select(projects.id).where(project_store.named(caller, project))
    due = traces.select(traces.id).where(_due(_sessions_of(named), days))
    if caller.id != OPERATOR:
        due = due.join(sessions, on=sessions.id == traces.session_id)
        due = due.where(readable(caller, traces))
    return store.count(due)


def enforce(store: Store) -> int:
    """Apply every retention period, and return how many traces were deleted or lost text."""
    changed = changes = 0
    for rule in rules(store):
        days = rule["retain_days"]
        # Each step reads the setting again, so that taking it back stops the rest.
        still = (projects.id == rule["id"]) & (projects.retain_days == days)
        its = _sessions_of(projects.select(projects.id).where(still))
        listing = traces.select(traces.id, traces.conversation_hash)
        for listed in store.rows(listing.where(_due(its, days))):
            changed += _trim_trace(store, listed, _due(its, days), days)
        changes += _trim_turns(store, its, days) + _trim_sessions(store, its, days)
    if changed or changes:
        deleting.erase(store)
    return changed


def _no_such_project(name: str, known: list[str]) -> Refused:
    like = [one for one in known if one.casefold().endswith(f"/{name.casefold()}")]
    like = like or get_close_matches(name, known, 1)
    return Refused(
        f"there is no project {name}" + (f"; did you mean {like[0]}?" if like else ""),
        hint="if nothing has come from it yet, say that it is new:"
        ' with --new, the page\'s box, or "new": true in the API',
    )


def _sessions_of(project_ids: Any) -> Any:
    return sessions.select(sessions.id).where(sessions.project_id.in_(project_ids))


def _due(session_ids: Any, days: int) -> Any:
    old = traces.ended_at < project_store.cutoff(days) if days else traces.retained
    return traces.session_id.in_(session_ids) & old


def _turns_due(session_ids: Any, days: int) -> Any:
    old = searching_turns.time < project_store.cutoff(days) if days else searching_turns.has_text
    return searching_turns.session_id.in_(session_ids) & old


def _notes_due(session_ids: Any, days: int) -> Any:
    its = notes.session_id.in_(session_ids)
    return its & (notes.time < project_store.cutoff(days)) if days else its


def _trim_trace(store: Store, listed: Row, due: Any, days: int) -> bool:
    if not days:  # This is the last chance to count from its transcript.
        backlog.index_trace(store, listed["id"], wait=True)
    conversation = listed["conversation_hash"]
    with loose_blobs.changing(store, conversation), store.writing(conversation):
        # A later revision may have come since it was listed.
        trace = store.row(traces.select().where(due, traces.id == listed["id"]))
        if trace and days:
            deleting.remove_trace(store, trace, for_good=False)  # Resuming it is new work.
        elif trace:
            deleting.drop_content(store, trace)
    return trace is not None


def _trim_turns(store: Store, session_ids: Any, days: int) -> int:
    due = _turns_due(session_ids, days)
    conversations = searching_turns.select(searching_turns.conversation_hash).distinct()
    found = store.rows(conversations.where(due))
    for row in found:
        with store.writing(row["conversation_hash"]):
            which = due & (searching_turns.conversation_hash == row["conversation_hash"])
            (turns.remove if days else turns.drop_text)(store, which)
    return len(found)


def _trim_sessions(store: Store, session_ids: Any, days: int) -> int:
    due = notes.delete().where(_notes_due(session_ids, days))
    titles = sessions.update(title="").where(sessions.id.in_(session_ids), sessions.title != "")
    with store.writing("retention"):
        if not days:
            return store.run(due) + store.run(titles)
        return store.run(due) + deleting.untitle_empty(store, session_ids)
