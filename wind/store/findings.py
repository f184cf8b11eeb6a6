"""The secrets that were removed from the traces that the caller may see, and which are rotated.

A finding is one name, or else one kind, in one trace. Nothing here comes from a secret's value.
"""

import re
from itertools import islice
from typing import Any

from msgspec import Struct
from peewee import Case, fn

from wind.model.api import SessionInfo
from wind.model.messages import Item
from wind.scrub import labels
from wind.store import sessions as session_store
from wind.store import titles
from wind.store.access import Caller, readable
from wind.store.database import Row, Store, now
from wind.store.schema import passages, redactions, sessions, traces, users

MAX_MARKERS = 1000  # That are looked at in one text.

_MARKER = re.compile(rb"\[REDACTED:([a-z0-9-]{1,40})\]")
_UNNAMED_KIND = Case(None, [(redactions.name.is_null(), redactions.kind)])


class Secret(Struct, frozen=True):
    """What repeated findings share: a name, or for those that have none, a kind."""

    name: str | None
    kind: str | None

    def condition(self) -> Any:
        if self.name:
            return redactions.name == self.name
        return redactions.name.is_null() & (redactions.kind == (self.kind or ""))


class Finding(Struct):
    trace_row: int
    trace: str
    title: str
    session: SessionInfo
    owner: str
    time: str
    kind: str
    count: int
    rotated_at: str | None
    rotated_by: str | None
    turn: int | None = None  # None if it is in no step that is shown, or none is kept.
    marker: str = ""  # As it stands in that turn, with its name.


class Group(Struct):
    secret: Secret
    traces: int
    people: int
    unrotated: int  # In how many traces.
    last_trace_row: int
    may_mark: bool


def markers_in(items: list[Item]) -> str | None:
    """List a passage's markers, each as KIND=FIELD, for its row in `passages`."""
    found = {}
    for text in (text.encode() for _, text in items if "[REDACTED:" in text):
        for marker in islice(_MARKER.finditer(text), MAX_MARKERS):
            before = text[max(marker.start() - labels.REACH, 0) : marker.start()]
            found[f"{marker[1].decode()}={labels.field_at_end(before)}"] = True
    return " ".join(found) or None


def groups(store: Store, caller: Caller, *, limit: int, offset: int) -> list[Group]:
    """List the secrets, the latest first, and those that are rotated last."""
    open_trace = Case(None, [(redactions.rotated_at.is_null(), traces.id)])
    unrotated, kind = fn.COUNT(open_trace.distinct()), _UNNAMED_KIND.alias("kind")
    mine = fn.COUNT(Case(None, [(traces.owner_id == caller.id, traces.id)]))
    query = (
        _found(
            caller,
            redactions.name,
            kind,
            fn.COUNT(traces.id.distinct()).alias("traces"),
            fn.COUNT(traces.owner_id.distinct()).alias("people"),
            unrotated.alias("unrotated"),
            fn.MAX(traces.id).alias("last_trace_row"),
            mine.alias("mine"),
        )
        .group_by(redactions.name, _UNNAMED_KIND)
        .order_by(unrotated == 0, fn.MAX(traces.ended_at).desc(), redactions.name, _UNNAMED_KIND)
    )
    return [
        Group(Secret(x.pop("name"), x.pop("kind")), may_mark=x.pop("mine") > 0 or caller.admin, **x)
        for x in store.rows(query.limit(limit).offset(offset))
    ]


def of(store: Store, caller: Caller, secret: Secret, *, limit: int, offset: int) -> list[Finding]:
    """List a secret's findings, the latest first, and those that are rotated last."""
    names = ("kind", "count", "rotated_at", "rotated_by")
    of_trace = (traces.id, traces.uid, traces.name, traces.opening, traces.ended_at, users.email)
    query = (
        session_store.select(
            readable(caller, traces), *of_trace, *(getattr(redactions, name) for name in names)
        )
        .join(traces, on=traces.session_id == sessions.id)
        .join(users, on=users.id == traces.owner_id)
        .join(redactions, on=redactions.trace_id == traces.id)
        .where(secret.condition())
        .order_by(redactions.rotated_at.is_null(False), traces.ended_at.desc(), traces.id.desc())
    )
    found = []
    for row in store.rows(query.limit(limit).offset(offset)):
        about = row["id"], row["uid"], titles.of(row), session_store.info(row), row["email"]
        finding = Finding(*about, row["ended_at"], **{name: row[name] for name in names})
        finding.turn, finding.marker = _place(store, row, secret.name)
        found.append(finding)
    return found


def set_rotated(
    store: Store, caller: Caller, secret: Secret, trace_rows: range, *, rotated: bool
) -> None:
    """Mark a secret in the caller's own traces or, for an admin, in all that they can see."""
    reached = _found(caller, traces.id).where(traces.id.between(trace_rows[0], trace_rows[-1]))
    if not caller.admin:
        reached = reached.where(traces.owner_id == caller.id)
    mark = {"rotated_at": now(), "rotated_by": caller.email}
    change = redactions.update(**(mark if rotated else dict.fromkeys(mark)))
    differs = redactions.rotated_at.is_null(rotated)
    with store.writing("rotation"):
        store.run(change.where(secret.condition(), redactions.trace_id.in_(reached), differs))


def _found(caller: Caller, *columns: Any) -> Any:
    return (
        redactions.select(*columns)
        .join(traces, on=traces.id == redactions.trace_id)
        .join(sessions, on=sessions.id == traces.session_id)
        .where(readable(caller, traces))
    )


def _place(store: Store, finding: Row, name: str | None) -> tuple[int | None, str]:
    """Find the first turn that has a finding's marker, and the marker's text."""
    its = passages.select(passages.number, passages.markers).where(
        passages.trace_id == finding["id"], passages.markers.is_null(False)
    )
    markers = [
        (row["number"], *marker.split("="))
        for row in store.rows(its.order_by(passages.number))
        for marker in row["markers"].split()
    ]
    of_kind = [one for one in markers if one[1] == finding["kind"]]
    bare = [one for one in of_kind if not one[2]]  # A call's argument is indexed without its name.
    named = [x for x in markers if name and (x[2] == name or x[1] == labels.variable_kind(name))]
    turn, kind, field = [*(named + bare if name else bare + of_kind), (None, "", "")][0]
    return turn, f"{field} REDACTED:{kind}".strip()
