"""The three ways in which opencode has kept sessions, each read as version 1's rows."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from wind.agents import archives
from wind.agents.archives import LeftOut
from wind.agents.opencode import database, rows
from wind.agents.opencode.database import Saved
from wind.agents.opencode.rows import at, number_at, text_at
from wind.model.records import Json

_IDS = ("id", "sessionID", "messageID")  # Columns in the database, and fields in a file.
_BOOKKEEPING = ("agent-switched", "model-switched", "idle", "system")


class Session(Struct):
    row: Json
    size: int
    layout: "Layout"

    def messages(self) -> Iterator[Saved]:
        return self.layout.messages(self.row["id"])


class Layout(Protocol):
    def sessions(self) -> Iterator[Session | LeftOut]: ...
    def messages(self, session: str) -> Iterator[Saved]: ...


class Tables(Struct):
    """Version 1's `session`, `message` and `part`."""

    path: Path

    def sessions(self) -> Iterator[Session]:
        with database.reading(self.path) as source:
            for row, size in source.sized_sessions("session", "part"):
                yield Session(row, size, self)

    def messages(self, session: str) -> Iterator[Saved]:
        with database.reading(self.path) as source:
            for header in source.headers(session):
                data, parts = source.raw_message(header.id), list(source.raw_parts(header.id))
                yield Saved(header.id, session, header.created, data, parts)


class Files(Struct):
    """The JSON files from before the database, one for each session, message and part."""

    path: Path

    def sessions(self) -> Iterator[Session | LeftOut]:
        for path in sorted(self.path.glob("session/*/*.json")):
            try:
                info = rows.decode(path.read_bytes())
            except OSError as error:
                yield archives.unreadable(path, error)
                continue
            if info is None:
                yield LeftOut(str(path), archives.UNKNOWN_FORMAT)
                continue
            permission = info.get("permission")
            row = info | {
                "id": path.stem,
                "parent_id": text_at(info, "parentID") or None,
                "time_created": number_at(info, "time", "created"),
                "time_updated": number_at(info, "time", "updated"),
                "permission": _encoded(permission).decode() if permission else None,
            }
            messages = self._in("message", path.stem)
            parts = (part for one in messages for part in self._in("part", one.stem))
            yield Session(database.allowed(row), sum(map(os.path.getsize, parts)), self)

    def messages(self, session: str) -> Iterator[Saved]:
        for path in self._in("message", session):
            data = _without_ids(path)
            parts = [(one.stem, _without_ids(one)) for one in self._in("part", path.stem)]
            created = number_at(rows.decode(data), "time", "created")
            yield Saved(path.stem, session, created, data, parts)

    def _in(self, kind: str, owner: str) -> list[Path]:
        with suppress(FileNotFoundError):
            found = (self.path / kind / owner).iterdir()
            return sorted(path for path in found if path.suffix == ".json" and path.is_file())
        return []


def _without_ids(path: Path) -> bytes:
    raw = path.read_bytes()
    data = rows.decode(raw)
    return raw if data is None else _encoded({k: v for k, v in data.items() if k not in _IDS})


class Version2(Struct):
    """Version 2's `session_v2` and `session_message`, where a message holds its own parts."""

    path: Path
    earlier: dict[str, Session]  # Each session as it was before the upgrade, if it is that old.

    def sessions(self) -> Iterator[Session]:
        with database.reading(self.path) as source:
            for row, size in source.sized_sessions("session_v2", "session_message"):
                yield Session(row, size, self)

    def messages(self, session: str) -> Iterator[Saved]:
        part_ids, opener, order = self._earlier_part_ids(session), "", 0
        with database.reading(self.path) as source:
            for name, kind, raw, created in source.version_2_messages(session):
                for message in _converted(name, kind, raw, created):
                    info = message.info
                    opener = message.id if info["role"] == "user" else opener
                    info |= {"parentID": opener} if info["role"] == "assistant" else {}
                    order = max(order + 1, number_at(info, "time", "created") or 0)
                    parts = []
                    for number, part in enumerate(message.parts):
                        known = part_ids[name, text_at(part, "type")]
                        part_id = known.pop(0) if known else f"{message.id}_{number:05}"
                        parts.append((part_id, _encoded(part)))
                    yield Saved(message.id, session, order, _encoded(info), parts)

    def _earlier_part_ids(self, session: str) -> dict[tuple[str, str], list[str]]:
        """Find the ids that parts had, by message and type, so that a merge keeps each once."""
        found = defaultdict(list)
        for message in self.earlier[session].messages() if session in self.earlier else ():
            for name, raw in message.parts:
                found[message.id, text_at(rows.decode(raw), "type")].append(name)
        return found


def _converted(name: str, kind: str, raw: bytes, created: object) -> Iterator[rows.Message]:
    """Turn a row of version 2 into messages. What version 1 wrote as two becomes two."""
    data = rows.decode(raw)
    time = at(data, "time") or {"created": created}
    asked, answer = {"role": "user", "time": time}, {"role": "assistant", "time": time}
    match kind, data:
        case "user" | "synthetic", dict(data):
            said = {"type": "text", "text": data.get("text"), "synthetic": kind == "synthetic"}
            attached = [
                {**one, "type": "file", "filename": one.get("name")}
                for one in _objects(data, "files")
            ]
            yield rows.Message(name, asked, [said, *attached])
        case "assistant", dict(data):
            info = {key: value for key, value in data.items() if key not in ("content", "model")}
            info |= {"modelID": at(data, "model", "id"), **answer}
            info |= {"providerID": at(data, "model", "providerID")}
            yield rows.Message(name, info, list(map(_part, _objects(data, "content"))))
        case "shell", dict(data):
            yield rows.Message(
                name, asked, [{"type": "text", "text": rows.SHELL, "synthetic": True}]
            )
            output = text_at(data, "output") or text_at(data, "output", "output")
            state = {"input": {"command": data.get("command")}, "output": output}
            yield rows.Message(f"{name}_", answer, [{"type": "tool", "state": state}])
        case "compaction", dict(data):
            automatic = data.get("reason") == "auto"
            yield rows.Message(name, asked, [{"type": "compaction", "auto": automatic}])
            used = {"modelID": at(data, "model", "id"), "tokens": data.get("tokens")}
            summary = {"type": "text", "text": data.get("summary")}
            yield rows.Message(f"{name}_", {**answer, **used, "summary": True}, [summary])
        case _ if kind not in _BOOKKEEPING:  # Kept, for the reader to count as not understood.
            role = "damaged" if data is None else kind
            whole = data or raw.decode(errors="replace")
            yield rows.Message(name, {"role": role, "time": time, "row": whole}, [])


def _part(content: Json) -> Json:
    if content.get("type") != "tool":
        return content
    state, time = content.get("state"), content.get("time")
    texts = (text_at(one, "text") for one in _objects(state, "content"))
    given = at(state, "input")
    if isinstance(given, dict) and content.get("name") in ("read", "write", "edit"):
        given = {"filePath" if key == "path" else key: value for key, value in given.items()}
    return {
        "type": "tool",
        "tool": content.get("name"),
        "callID": content.get("id"),
        "state": {
            "status": at(state, "status"),
            "input": given,
            "output": "\n".join(filter(None, texts)),
            "error": text_at(state, "error", "message"),
            "metadata": at(state, "structured") or at(state, "metadata"),
            "time": {"start": at(time, "ran") or at(time, "created"), "end": at(time, "completed")},
        },
    }


def _objects(value: object, key: str) -> list[Json]:
    found = at(value, key)
    return [one for one in found if isinstance(one, dict)] if isinstance(found, list) else []


def _encoded(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
