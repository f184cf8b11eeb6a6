"""Collects what a conversation says of others: the ids that it read, and the turns it inherited."""

import re

from wind.model import events, records
from wind.model.bundle import Bundle
from wind.model.messages import QUOTE_OPENS, hashed
from wind.model.records import Json
from wind.store.database import Store
from wind.store.schema import mentions, unscanned_traces

MAX_MENTIONS = 20_000  # For one trace.
PROMPT_LENGTH = 200
HEADER_BYTES = 100_000

# The commands that print other conversations, with their arguments.
_READING = re.compile(
    r"wind[\"',]*\s+[\"']?(?:show|export|search|turns|traces|why|receipt)\b([^;|&\n]{0,300})"
)
_ARGUMENT = re.compile(r"(?<![\w-])\w[\w-]{3,127}", re.ASCII)
_ID_PREFIX = re.compile("[0-9a-f]{4,32}")
_UUID_FIELD = re.compile(r'": ?"([0-9a-f]{8}-[0-9a-f-]{27})"')
_PRINTED_ID = re.compile(r"\b[0-9a-f]{8,64}\b")


class Mentions:
    """A collector of ids, id prefixes and hashes, which `lifecycle/quotes.py` looks up."""

    def __init__(self) -> None:
        self._found: dict[str, None] = {}
        self._reading_calls: set[str] = set()

    def save(self, store: Store, trace_row: int) -> None:
        remove(store, trace_row)
        store.insert_all(mentions, [(trace_row, one) for one in self._found][:MAX_MENTIONS])

    def add(self, store: Store, trace_row: int) -> None:
        store.insert_missing(mentions, [(trace_row, one) for one in self._found][:MAX_MENTIONS])

    def see_parents(self, bundle: Bundle) -> None:
        """Collect the parents named in the document or, by an older fork, in its first line."""
        parents = list(bundle.trace.metadata.inherits or ())
        for name in (name for name in bundle.names() if "/" not in name):
            first_line = next(bundle.chunks(name), b"")[:HEADER_BYTES].partition(b"\n")[0]
            parents += _UUID_FIELD.findall(first_line.decode(errors="replace"))
        self._found |= dict.fromkeys(map(hashed, parents))
        if (shape := bundle.trace.metadata.provenance.session) and shape.continues:
            self._add_argument(shape.continues)

    def see(self, thread: events.Thread, event: events.Event) -> None:
        if type(event) is events.ToolCall:
            self._see_call(event, event.tool().fields)
        elif type(event) is events.ToolResult:
            self._see_output(event.text(), from_wind=event.call in self._reading_calls)
        elif type(event) is events.Prompt or type(event) is events.Interjection:
            self._see_output(event.text)
        elif type(event) is events.Notice:  # The person's own command, or what it printed.
            self._see_command(event.text)
            self._see_output(event.text)
        if thread.inherited and isinstance(event, events.Prompt):
            keys = turn_keys(event.id and hashed(event.id), records.utc(event.time), event.text)
            self._found |= dict.fromkeys(keys)

    def _see_call(self, call: events.ToolCall, arguments: Json) -> None:
        if call.name.endswith("read_turn") and isinstance(arguments.get("trace"), str):
            self._add_argument(arguments["trace"])
        for command in _commands(arguments):
            if self._see_command(command):
                self._reading_calls.add(call.id)

    def _see_command(self, command: str) -> bool:
        """Collect the arguments of wind's reading commands, and return whether it had any."""
        found = _READING.findall(command) if "wind" in command else []
        for arguments in found:
            for argument in _ARGUMENT.findall(arguments):
                self._add_argument(argument)
        return bool(found)

    def _see_output(self, text: str, *, from_wind: bool = False) -> None:
        if (from_wind or QUOTE_OPENS in text) and len(self._found) < MAX_MENTIONS:
            # In JSON, the n of a line break would run into the id after it.
            self._found |= dict.fromkeys(_PRINTED_ID.findall(text.replace("\\n", " ")))

    def _add_argument(self, argument: str) -> None:
        self._found[hashed(argument)] = None  # It may be a conversation's own id.
        if _ID_PREFIX.fullmatch(argument):
            self._found[argument] = None


def reads_history(arguments: Json) -> bool:
    """Tell whether a tool call runs one of wind's commands that print other conversations."""
    return any(map(_READING.search, _commands(arguments)))


def _commands(arguments: Json) -> list[str]:
    joined = (" ".join(map(str, x)) if isinstance(x, list) else x for x in arguments.values())
    return [one for one in joined if isinstance(one, str)]


def remove(store: Store, trace_row: int) -> None:
    for table in (mentions, unscanned_traces):
        store.delete(table, "trace_id", trace_row)


def turn_keys(turn_hash: str | None, time: str | None, prompt: str) -> list[str]:
    """Return the keys that match a turn to its copy in a fork, which keeps its id or time."""
    by_time = [hashed(f"{time} {prompt[:PROMPT_LENGTH]}")] if time else []
    by_id = [hashed(f"{turn_hash} {prompt[:PROMPT_LENGTH]}")] if turn_hash else []
    return [*by_time, *by_id]
