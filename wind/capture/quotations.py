"""Cuts from a transcript what its agent read of other conversations."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from wind.agents import registry
from wind.model import bundle, events
from wind.model.bundle import Bundle
from wind.model.messages import QUOTE_CLOSES, QUOTE_OPENS
from wind.store import mentions
from wind.util import files

LEFT_OUT = b"[quoted history left out]"
SHORTEST = 20  # An output shorter than this, such as a count, could be any string.
START_LENGTH = 200  # An output is known by its start, since its copies are cut in different places.

_OPENS, _CLOSES = QUOTE_OPENS.encode(), QUOTE_CLOSES.encode()
_JSON_STRING = re.compile(rb'"((?:[^"\\\n]++|\\.)*+)("?)')


class Quotations:
    """Finds them by the notice around them, and as the output of wind's reading commands.

    Not every command prints the notice, and a pipe can drop it.
    """

    def __init__(self, transcript: Bundle) -> None:
        self._transcript = transcript
        self._starts: dict[str, int] = {}  # With the hash of the output.
        self._spilled: set[str] = set()  # The files in which long outputs were saved.
        self._cut: set[int] = set()
        for output in _outputs(transcript):
            body = output.strip().rpartition("\n")[0].strip()  # A reader may add the exit code.
            start = (body if len(body) >= SHORTEST else output.strip())[:START_LENGTH]
            if len(start) >= SHORTEST:
                # Codex and Cursor keep a copy as JSON inside a string.
                escaped = (json.dumps(start, ensure_ascii=x)[1:-1] for x in (False, True))
                self._starts |= dict.fromkeys([start, *escaped], hash(output))
            self._spilled |= {x for x in transcript.names() if x.rpartition("/")[2] in output}

    @property
    def count(self) -> int:
        """How many different ones have been cut so far."""
        return len(self._cut)

    def without(self, name: str) -> Iterator[bytes]:
        """Yield a file's content with each of them cut."""
        if bundle.is_json_lines(name) or name.endswith(".json"):
            for block in files.line_blocks(self._transcript.chunks(name)):
                may_quote = self._starts or _OPENS in block or _CLOSES in block
                yield _JSON_STRING.sub(self._from_string, block) if may_quote else block
        elif name in self._spilled:
            yield LEFT_OUT
        else:
            data = b"".join(self._transcript.chunks(name))
            yield self._from_text(data, data.decode(errors="replace"))

    def _from_string(self, found: re.Match[bytes]) -> bytes:
        if len(found[1]) < SHORTEST:
            return found[0]
        text = found[1].decode(errors="replace")
        with suppress(ValueError):  # A damaged row is searched as it stands.
            text = json.loads(f'"{text}"')
        return b'"' + self._from_text(found[1], text) + found[2]

    def _from_text(self, data: bytes, text: str) -> bytes:
        """Cut `data`, which is how the file spells `text`."""
        words = text.strip()
        is_long = len(words) >= SHORTEST and " " in words
        for start, output in self._starts.items():
            if start in words or (is_long and start.startswith(words)):
                self._cut.add(output)
                return LEFT_OUT
        opens, closes = data.count(_OPENS), data.count(_CLOSES)
        if not (opens or closes):
            return data
        # One quotation can hold another, and either end can be missing.
        first, last = data.find(_OPENS), data.rfind(_CLOSES)
        begin = first if opens >= closes and _CLOSES not in data[:first] else 0
        is_closed = closes >= opens and _OPENS not in data[last:]
        end = last + len(_CLOSES) if is_closed else len(data)
        self._cut.add(hash(data[begin:end]))
        return data[:begin] + LEFT_OUT + data[end:]


def _outputs(transcript: Bundle) -> Iterator[str]:
    agent = registry.for_harness(transcript.trace.metadata.provenance.harness.name)
    calls = set()
    for event in agent.read(transcript) if agent else ():
        if isinstance(event, events.ToolCall) and mentions.reads_history(event.tool().fields):
            calls.add(event.id)
        elif isinstance(event, events.ToolResult) and event.call in calls:
            yield event.text()
