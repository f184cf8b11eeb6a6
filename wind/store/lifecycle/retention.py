"""Deletes what projects no longer keep. It can be cut short and run again."""

from difflib import get_close_matches
from functools import partial
from typing import Any

from peewee import fn

from wind.store import backlog, contents, loose_blobs, revocations, turns
from wind.store import projects as project_store
from wind.store.access import OPERATOR, Caller, readable, visible_to
from wind.store.database import Row, Store
from wind.store.lifecycle import deleting
from wind.store.revocations import Entry
from wind.store.schema import (
    notes,
    organizations,
    projects,
    searches,
    searching_turns,
    sessions,
    traces,
)
from wind.store.uploads import counts
from wind.util import log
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
    return _is_any_due(store, its, _cutoff(days))


def at_stake(store: Store, caller: Caller, project: str, days: int | None) -> dict[str, int]:
    """Count, by noun, all that would lose its text. Only an operator counts what is private."""
    if days is None:
        return {}
    named = projects.select(projects.id).where(project_store.named(caller, project))
    its, cutoff = _sessions_of(named), _cutoff(days)

    def due(table: Any, condition: Any) -> Any:
        found = table.select(table.session_id).where(condition(its, cutoff))
        found = found.join(sessions, on=sessions.id == table.session_id)
        return found if caller.id == OPERATOR else found.where(readable(caller, table))

    turn_ids = due(searching_turns, _turns_due).columns(searching_turns.id)
    titled = its.where(sessions.title != "")
    for table, condition in _TABLES if cutoff else ():  # A title goes with the last of the rest.
        left = table.select(table.session_id).where(table.session_id == sessions.id)
        titled = titled.where(~fn.EXISTS(left.where(~condition(its, cutoff))))
    queries = {
        "trace": due(traces, _due),
        "search": searches.select(searches.id).where(searches.turn_id.in_(turn_ids)),
        "conclusion": turn_ids.where(searching_turns.record.is_null(False)),
        "note": due(notes, _notes_due),
        "session title": titled if caller.id == OPERATOR else titled.where(visible_to(caller)),
    }
    return {noun: count for noun, query in queries.items() if (count := store.count(query))}


def describe(counts: dict[str, int]) -> str:
    """Put what `at_stake` counted into words."""
    *first, last = [
        f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"
        for noun, count in counts.items()
    ] or ["nothing"]
    return f"{', '.join(first)} and {last}" if first else last


def enforce(store: Store) -> int:
    """Apply every retention period, and return how many traces were deleted or lost text."""
    changed = changes = 0
    for rule in rules(store):
        # Each step reads the setting again, so that taking it back stops the rest.
        still = (projects.id == rule["id"]) & (projects.retain_days == rule["retain_days"])
        its = _sessions_of(projects.select(projects.id).where(still))
        cutoff = _cutoff(rule["retain_days"])
        if _is_any_due(store, its, cutoff):
            _log_expiry(store, rule["id"], cutoff)
        listing = traces.select(traces.id, traces.conversation_hash)
        for listed in store.rows(listing.where(_due(its, cutoff))):
            changed += _trim_if_due(store, listed, _due(its, cutoff), cutoff)
        changes += _trim_turns(store, _turns_due(its, cutoff), cutoff)
        with store.writing("retention"):
            changes += _trim_sessions(store, its, cutoff)
    if changed or changes:
        deleting.erase(store)
    return changed


def expire_again(store: Store, project_id: int, cutoff: str | None, *, as_of: str) -> None:
    """Repeat a logged expiry, in a transaction, on what was stored by the time `as_of`."""
    its = _sessions_of([project_id])
    for trace in store.rows(traces.select().where(_due(its, cutoff), traces.received_at <= as_of)):
        if not cutoff:
            log.best_effort("a trace's counts", partial(_save_counts, store, trace))
        _trim_trace(store, trace, cutoff)
    due = _turns_due(its, cutoff) & (searching_turns.time <= as_of)
    (turns.remove if cutoff else turns.drop_text)(store, due)
    _trim_sessions(store, its.where(sessions.created_at <= as_of), cutoff)


def _save_counts(store: Store, trace: Row) -> None:
    with contents.opened(store, trace) as bundle:
        counts.save(store, trace, counts.responses_of(bundle), adding=False)


def _cutoff(days: int) -> str | None:
    """Return the date before which all goes, or None if all text goes and the counts stay."""
    return project_store.cutoff(days) if days else None


def _log_expiry(store: Store, project_id: int, cutoff: str | None) -> None:
    """Log what is about to go, since the period may be longer by the time of a restore."""
    names = projects.select(projects.name, organizations.name.alias("within")).join(
        organizations, on=organizations.id == projects.organization_id
    )
    [row] = store.rows(names.where(projects.id == project_id))
    subject = revocations.subject(row["within"], row["name"])
    with revocations.writing(store, "projects"):
        revocations.record(store, Entry("expiry", subject, cutoff))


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


def _is_any_due(store: Store, its: Any, cutoff: str | None) -> bool:
    return any(store.row(one.select(one.session_id).where(of(its, cutoff))) for one, of in _TABLES)


def _due(session_ids: Any, cutoff: str | None) -> Any:
    old = traces.ended_at < cutoff if cutoff else traces.retained
    return traces.session_id.in_(session_ids) & old


def _turns_due(session_ids: Any, cutoff: str | None) -> Any:
    old = searching_turns.time < cutoff if cutoff else searching_turns.has_text
    return searching_turns.session_id.in_(session_ids) & old


def _notes_due(session_ids: Any, cutoff: str | None) -> Any:
    its = notes.session_id.in_(session_ids)
    return its & (notes.time < cutoff) if cutoff else its


# What retention deletes from, each with the condition for the rows that are due.
_TABLES = ((traces, _due), (searching_turns, _turns_due), (notes, _notes_due))


def _trim_if_due(store: Store, listed: Row, due: Any, cutoff: str | None) -> bool:
    if not cutoff:  # This is the last chance to count from its transcript.
        backlog.index_trace(store, listed["id"], wait=True)
    conversation = listed["conversation_hash"]
    with loose_blobs.changing(store, conversation), store.writing(conversation):
        # A later revision may have come since it was listed.
        if trace := store.row(traces.select().where(due, traces.id == listed["id"])):
            _trim_trace(store, trace, cutoff)
    return trace is not None


def _trim_trace(store: Store, trace: Row, cutoff: str | None) -> None:
    if cutoff:
        deleting.remove_trace(store, trace, for_good=False)  # Resuming it is new work.
    else:
        deleting.drop_content(store, trace)


def _trim_turns(store: Store, due: Any, cutoff: str | None) -> int:
    conversations = searching_turns.select(searching_turns.conversation_hash).distinct()
    found = store.rows(conversations.where(due))
    for row in found:
        with store.writing(row["conversation_hash"]):
            which = due & (searching_turns.conversation_hash == row["conversation_hash"])
            (turns.remove if cutoff else turns.drop_text)(store, which)
    return len(found)


def _trim_sessions(store: Store, session_ids: Any, cutoff: str | None) -> int:
    removed = store.run(notes.delete().where(_notes_due(session_ids, cutoff)))
    if cutoff:
        return removed + deleting.untitle_empty(store, session_ids)
    titles = sessions.update(title="", commits=None).where(
        sessions.id.in_(session_ids), sessions.title != ""
    )
    return removed + store.run(titles)
