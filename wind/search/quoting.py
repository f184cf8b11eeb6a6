"""Formats history for a terminal or an agent: bounded, escaped, and marked as quotation."""

import re
import shlex
from datetime import datetime

from wind.model.messages import QUOTE_CLOSES, QUOTE_OPENS, Found, Hit, TurnText
from wind.model.records import LOCAL

# Colour codes are common in tool output, and only noise once escaped.
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,64}m")
# C0 but for tab and newline, DEL, C1, line separators, and the marks that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CLOSING = re.compile(r"\s+".join(map(re.escape, QUOTE_CLOSES.split())))

MISSING_LENGTH = 200
NO_HITS = "No hits. Try other words for it, or fewer filters."
LOOSE = "Nothing has every word, so these are partial matches."


def printable(text: str) -> str:
    """Change what could pass for a command to the terminal, or for the end of a quotation."""
    plain = _COLOUR.sub("", text).replace("\r\n", "\n")
    plain = _CLOSING.sub(lambda found: found[0][:-1] + "…", plain)
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), plain)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def local_time(text: str | None) -> str:
    try:
        return datetime.fromisoformat(text or "").astimezone().strftime("%Y-%m-%d %H:%M")
    except (ValueError, OverflowError):
        return "unknown"


def show_command(trace: str, turn: int | None, stream: str | None) -> str:
    return _command(["show", trace[:10], "--turn", str(turn)], stream)


def command_for(hit: Hit, stream: str | None = None) -> str:
    if hit.trace:
        return show_command(hit.trace, hit.turn, stream)
    if hit.record:
        return _command(["turns", hit.record], stream)
    only = stream or (LOCAL if hit.stream == LOCAL else None)  # This command reads one stream.
    return _command(["traces", "--session", hit.session or ""], only)


def _command(words: list[str], stream: str | None) -> str:
    return one_line(shlex.join(["wind", *words, *(["--stream", stream] if stream else [])]))


def mark(stream: str | None) -> str:
    """Name a stream briefly, where the local store and a server are read together."""
    return LOCAL if stream == LOCAL else "server"


def hit_lines(
    number: int, hit: Hit, stream: str | None = None, *, marks: bool = False
) -> list[str]:
    """Format a hit: who and when, what it says, and the command that opens it."""
    repository = hit.repository[:10] if re.fullmatch("[0-9a-f]{40,64}", hit.repository) else None
    place = repository or hit.repository.rpartition("/")[2]
    about = [hit.who, local_time(hit.time), place, hit.branch, hit.outcome]
    about += [mark(hit.stream) if marks else None, "partial match" if hit.partial else None]
    quoted = [(hit.label or hit.found_in, hit.snippet), ("concluded", hit.conclusion)]
    quoted += [("note", hit.note)] * (hit.note != hit.snippet)
    quoted += [("lacks", ", ".join(hit.missing)[:MISSING_LENGTH])]
    return [
        f"{number}. {one_line(' · '.join(filter(None, about)))}",
        *(f"   {label}: {one_line(text)}" for label, text in quoted if text),
        f"   {command_for(hit, stream)}",
    ]


def hits(found: Found) -> str:
    if not found.hits:
        return NO_HITS
    blocks = ["\n".join(hit_lines(number, hit)) for number, hit in enumerate(found.hits, 1)]
    return "\n\n".join([QUOTE_OPENS, *([LOOSE] if found.loose else []), *blocks, QUOTE_CLOSES])


def turn(text: TurnText, page: int) -> str:
    """Quote a turn with a bar before each line, so that none can pass for the quotation's end."""
    blocks = [
        f"{kind}:\n| " + printable(body).strip().replace("\n", "\n| ") for kind, body in text.items
    ]
    more = [f"The turn goes on: ask for page {page + 1}."] if text.more else []
    return "\n\n".join([QUOTE_OPENS, *blocks, QUOTE_CLOSES, *more])
