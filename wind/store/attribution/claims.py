"""Finds the traces, visible to the caller, that made given commits or wrote given lines."""

from collections.abc import Iterator
from typing import Any

from peewee import JOIN, SQL, Select, ValuesList, fn

from wind.attribution import fingerprints
from wind.model.messages import Claims, CommitClaim, FileClaim, LineClaim, Question, TurnHead
from wind.search import snippets
from wind.store import traces as trace_store
from wind.store.access import Caller, readable
from wind.store.database import Store
from wind.store.schema import (
    made_commits,
    passages,
    projects,
    sessions,
    traces,
    written_files,
    written_lines,
)
from wind.store.search import texts

COMMON = 6  # A line that so many conversations wrote proves nothing.
MAX_TURNS = 2000
PROMPT_LENGTH = 2000


def find(store: Store, caller: Caller, question: Question) -> Claims:
    named = projects.select(projects.id).where(projects.name.in_(question.repositories))
    here = sessions.project_id.in_(named)

    def claiming(table: Any, *columns: Any) -> Any:
        return (
            table.select(traces.uid.alias("trace"), table.turn, *columns)
            .join(traces, JOIN.CROSS)  # CROSS keeps SQLite from starting at any other table.
            .join(sessions, JOIN.CROSS)
            .where(
                traces.id == table.trace_id,
                sessions.id == traces.session_id,
                readable(caller, traces),
            )
        )

    made = claiming(
        made_commits,
        *(getattr(made_commits, name) for name in ("sha", "patch_id", "authored_at", "subject")),
    )
    rows = store.rows(made.where(made_commits.sha.in_(question.commits)))
    rows += store.rows(made.where(made_commits.patch_id.in_(question.patches), here))
    commits = [CommitClaim(**row) for row in rows]

    lines = []
    wrote = claiming(written_lines, written_lines.whole).where(here)
    for fingerprint in _written_by_anyone(store, question.lines):
        # One at a time, so that a line which thousands wrote costs no more than any other.
        rows = store.rows(wrote.where(written_lines.fingerprint == fingerprint).limit(COMMON))
        for row in rows if len(rows) < COMMON else ():
            lines.append(
                LineClaim(row["trace"], row["turn"], f"{fingerprint:014x}", bool(row["whole"]))
            )

    turns = dict.fromkeys(
        [*((c.trace, c.turn) for c in commits), *((c.trace, c.turn) for c in lines)]
    )
    heads = [_head(store, caller, trace, turn) for trace, turn in list(turns)[:MAX_TURNS]]
    listed = [trace_store.get(store, caller, uid) for uid in dict.fromkeys(uid for uid, _ in turns)]
    claimed = {claim.fingerprint for claim in lines}
    writers = dict.fromkeys(claim.trace for claim in lines)
    files = [file for trace in writers for file in _files(store, caller, trace, claimed)]
    return Claims(commits, lines, heads, listed, files)


def _files(store: Store, caller: Caller, trace: str, claimed: set[str]) -> Iterator[FileClaim]:
    """Yield the trace's files that had any of the `claimed` lines."""
    its = written_files.select().where(written_files.trace_id == _row_of(caller, trace))
    for row in store.rows(its):
        lines = fingerprints.unpacked(row["lines"])
        others = [line for line in fingerprints.unpacked(row["others"]) if line in claimed]
        if others or not claimed.isdisjoint(lines):
            yield FileClaim(trace, row["path"], lines, others)


def _row_of(caller: Caller, trace: str) -> Any:
    """Select the row id of a trace that the caller is known to be able to read."""
    return traces.select(traces.id).where(
        traces.organization_id == caller.organization_id, traces.uid == trace
    )


def _written_by_anyone(store: Store, fingerprints: list[str]) -> list[int]:
    numbers = [int(one, 16) for one in fingerprints]
    asked: Any = ValuesList([(number,) for number in numbers]).alias("asked")
    known = written_lines.select(SQL("1")).where(written_lines.fingerprint == asked.c.column1)
    query = Select([asked], [asked.c.column1]).where(fn.EXISTS(known))
    return [row["column1"] for row in store.rows(query)] if numbers else []


def _head(store: Store, caller: Caller, trace: str, turn: int) -> TurnHead:
    """Return a turn's model, last answer and last typed prompt: a task's result can start one."""
    up_to = passages.select(passages.id, passages.number, passages.models).where(
        passages.trace_id == _row_of(caller, trace), passages.number <= turn
    )
    found = store.rows(up_to.order_by(passages.number.desc(), passages.id).limit(20))
    items = (item for one in found for item in texts.of(store, one["id"]))
    prompt = next((text[:PROMPT_LENGTH] for kind, text in items if kind == "prompt"), None)
    model = found[0]["models"].partition(" ")[0] if found else None
    its = up_to.where(passages.number == turn).order_by(passages.id.desc())
    items = (item for one in store.rows(its.limit(20)) for item in texts.of(store, one["id"])[::-1])
    conclusion = next((snippets.excerpt(text, 0) for kind, text in items if kind == "answer"), None)
    return TurnHead(trace, turn, prompt, model or None, conclusion)
