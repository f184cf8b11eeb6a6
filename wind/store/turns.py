"""Turns that searched: their searches, and the record that tells what came of them."""

import os
import re
from typing import Any

import msgspec

from wind.model.messages import Call, Item, PastSearch, SearchingTurn, ToolStep, TurnRecord
from wind.model.records import Descriptor
from wind.store import sessions, tombstones
from wind.store.access import Caller, readable
from wind.store.database import Row, Store, now
from wind.store.schema import passages, searches, searching_turns, users
from wind.store.schema import sessions as session_table
from wind.store.search import index
from wind.util.errors import Forgotten, NotFound, Refused


def add_search(
    store: Store, caller: Caller, session: Descriptor, call: Call, query: str, hits: int
) -> None:
    with store.writing(call.session_id):
        _refuse_if_forgotten(store, caller, call.session_id)
        turn = _find(store, caller, call.session_id, call.turn_id)
        session_row = sessions.enter(store, caller, session)
        if turn and turn["session_id"] != session_row:  # It would show under that other session.
            raise Refused("this turn began in another session", hint="search in its next turn")
        new_turn = {
            "uid": os.urandom(8).hex(),
            "session_id": session_row,
            "owner_id": caller.id,
            "conversation_hash": call.session_id,
            "turn_hash": call.turn_id,
            "time": now(),
            "has_text": False,
        }
        turn_row = turn["id"] if turn else store.insert(searching_turns, new_turn)
        retained = _may_keep_text(store, session_row, turn_row)
        store.run(
            searches.insert(
                turn_id=turn_row,
                call_hash=call.call_id,
                query=query if retained else None,
                text=call.text if retained else None,
                hits=hits,
                time=now(),
            )
        )


def add_record(store: Store, caller: Caller, record: TurnRecord) -> str:
    """Store a turn record and return the turn's id. The first stands, so resending is safe."""
    with store.writing(record.session_id):
        _refuse_if_forgotten(store, caller, record.session_id)
        turn = _find(store, caller, record.session_id, record.turn_id)
        if turn is None or not store.row(
            sessions.visible(caller).where(session_table.id == turn["session_id"])
        ):
            raise NotFound("no search of yours has those ids", hint="only such turns are reported")
        if turn["record"] is None:
            if not _may_keep_text(store, turn["session_id"], turn["id"]):
                record = _without_text(record)
            turn["record"] = msgspec.json.encode(record).decode()
            update = searching_turns.update(record=turn["record"])
            store.run(update.where(searching_turns.id == turn["id"]))
            index_record(store, turn)
    return str(turn["uid"])


def index_record(store: Store, turn: Row) -> None:
    """Make a turn record's conclusion searchable until the turn's own trace arrives."""
    record = msgspec.json.decode(turn["record"], type=TurnRecord)
    texts: list[Item] = [("prompt", record.user_text or ""), ("answer", record.final_text or "")]
    items = [item for item in texts if item[1]]
    if not items or store.row(passages.select(passages.id).where(index.same_turn(turn))):
        return
    title = session_table.select(session_table.title).where(session_table.id == turn["session_id"])
    copied = ("session_id", "owner_id", "conversation_hash", "turn_hash", "time")
    row = {name: turn[name] for name in copied} | {
        "record_id": turn["id"],
        "harness": record.harness,
        "models": record.model or "",
        "branch": store.rows(title)[0]["title"],
        "person": "",
    }
    index.add(store, row, items)


def page(store: Store, caller: Caller, *, prefix: str, limit: int) -> list[SearchingTurn]:
    """List the turns that searched whose ids start with `prefix`, newest first."""
    if not re.fullmatch("[0-9a-f]*", prefix):
        return []
    names = ("id", "uid", "time", "record", "conversation_hash")
    columns = (getattr(searching_turns, name) for name in names)
    query = (
        sessions.select(readable(caller, searching_turns), *columns, users.email)
        .join(searching_turns, on=searching_turns.session_id == session_table.id)
        .join(users, on=users.id == searching_turns.owner_id)
        .where(searching_turns.uid.between(prefix, prefix.ljust(16, "f")))
        .order_by(searching_turns.id.desc())
    )
    return [_listed(store, row) for row in store.rows(query.limit(limit))]


def remove(store: Store, which: Any) -> None:
    ids = searching_turns.select(searching_turns.id).where(which)
    index.remove(store, passages.record_id.in_(ids))
    store.run(searches.delete().where(searches.turn_id.in_(ids)))
    store.run(searching_turns.delete().where(which))


def drop_text(store: Store, which: Any) -> None:
    for turn in store.rows(searching_turns.select().where(which)):
        index.remove(store, passages.record_id == turn["id"])
        store.run(searches.update(query=None, text=None).where(searches.turn_id == turn["id"]))
        if turn["record"]:
            record = _without_text(msgspec.json.decode(turn["record"], type=TurnRecord))
            turn["record"] = msgspec.json.encode(record).decode()
        update = searching_turns.update(record=turn["record"], has_text=False)
        store.run(update.where(searching_turns.id == turn["id"]))


def drop_text_with(store: Store, trace: Row, secrets: list[bytes]) -> None:
    """Drop the text of those turns of a trace's conversation that hold any of the secrets."""
    its = searching_turns.select().where(
        of_conversation(trace["owner_id"], trace["conversation_hash"])
    )
    for turn in store.rows(its):
        asked = store.rows(
            searches.select(searches.query, searches.text).where(searches.turn_id == turn["id"])
        )
        text = (turn["record"] or "").encode() + msgspec.json.encode(asked)
        if any(secret in text for secret in secrets):
            drop_text(store, searching_turns.id == turn["id"])


def of_conversation(owner_id: int, conversation_hash: str) -> Any:
    conversation = searching_turns.conversation_hash == conversation_hash
    return (searching_turns.owner_id == owner_id) & conversation


def _refuse_if_forgotten(store: Store, caller: Caller, conversation_hash: str) -> None:
    if tombstones.covers(store, caller.id, conversation_hash):
        raise Forgotten("this conversation was forgotten", hint="nothing more of it is stored")


def _find(store: Store, caller: Caller, conversation_hash: str, turn_hash: str) -> Row | None:
    which = of_conversation(caller.id, conversation_hash) & (searching_turns.turn_hash == turn_hash)
    return store.row(searching_turns.select().where(which))


def _may_keep_text(store: Store, session_row: int, turn_row: int) -> bool:
    """Tell whether the project keeps text. If so, flag the turn, in case that changes."""
    if retained := sessions.retains_content(store, session_row):
        store.run(searching_turns.update(has_text=True).where(searching_turns.id == turn_row))
    return retained


def _without_text(record: TurnRecord) -> TurnRecord:
    steps = [step for step in record.steps if isinstance(step, ToolStep)]
    return msgspec.structs.replace(record, final_text=None, user_text=None, steps=steps)


def _listed(store: Store, row: Row) -> SearchingTurn:
    record = msgspec.json.decode(row["record"], type=TurnRecord) if row["record"] else None
    columns = (searches.query, searches.hits, searches.time, searches.text)
    made = searches.select(*columns, searches.call_hash.alias("call_id"))
    made = made.where(searches.turn_id == row["id"]).order_by(searches.id)
    return SearchingTurn(
        id=row["uid"],
        session=row["session"],
        title=row["title"],
        project=row["project"],
        who=row["email"],
        time=row["time"],
        searches=[PastSearch(**search) for search in store.rows(made)],
        status=record.status if record else None,
        conclusion=record.final_text if record else None,
        record=record,
        conversation=row["conversation_hash"],
    )
