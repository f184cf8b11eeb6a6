"""Writes a history as Markdown, for a person or for a tool that wind cannot write into."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from wind.handoff import checkout
from wind.handoff import history as histories
from wind.handoff.history import History
from wind.handoff.messages import Message
from wind.model.messages import QUOTE_CLOSES, QUOTE_OPENS
from wind.search import quoting
from wind.util import files

BRIEF = "brief.md"
WHOLE = "conversation.md"  # Written only if the brief is cut.
FILES_LISTED = 200
_MESSAGES_A_BLOCK = 200


def write(history: History, folder: Path, notes: Iterable[str] = ()) -> list[str]:
    """Write the brief into `folder`, with `notes` near its top. Return the files' names."""
    rest = [f"All of it is in {WHOLE}, beside this file."] * bool(history.cuts)
    top = map(history.scrub, _summary(history, [*history.omissions(), *rest, *notes]))
    _write(folder / BRIEF, history, top, history.messages)
    if history.cuts:
        _write(folder / WHOLE, history, [], histories.whole(history.sources, [], history.scrub))
    return [BRIEF, WHOLE] if history.cuts else [BRIEF]


def listed(paths: list[str]) -> list[str]:
    more = [f"… and {len(paths) - FILES_LISTED:,} more"] if paths[FILES_LISTED:] else []
    return [*(quoting.one_line(path)[-200:] for path in paths[:FILES_LISTED]), *more]


def _write(path: Path, history: History, top: Iterable[str], messages: Iterable[Message]) -> None:
    """Mark it as a quotation, so that an agent that reads it is not found for it in searches."""
    with files.replacing(path) as out:
        heading = f"# Trace {history.source.trace.id}\n\n{QUOTE_OPENS}"
        for part in ([heading], top, _conversation(history, messages), [QUOTE_CLOSES]):
            out.writelines(f"{block}\n\n".encode(errors="replace") for block in part)


def _summary(history: History, notes: list[str]) -> Iterator[str]:
    source = history.source
    metadata = source.trace.metadata
    facts = {
        "Title": source.listed.title,
        "Turns": str(history.last_turn),
        "By": f"{source.listed.person()}, with {source.harness}",
        "When": metadata.ended_at,
        "Repository": metadata.repository,
        "Branch": metadata.branch,
        "Commit": checkout.commit_of(history),
    }
    yield _fenced(f"{key}: {quoting.one_line(text)}" for key, text in facts.items() if text)
    left = checkout.uncommitted(history, None).paths
    commits = (x for x in metadata.commits or () if x.turn <= history.last_turn)
    for title, lines in (
        ("Notes", notes),
        ("Commits", [quoting.one_line(f"{one.sha[:10]} {one.subject}") for one in commits]),
        ("Changed files", listed(list(dict.fromkeys([*history.edited, *left])))),
        ("Left uncommitted", listed(left)),
    ):
        if lines:
            yield f"## {title}\n\n{_fenced(lines)}"


def _conversation(history: History, messages: Iterable[Message]) -> Iterator[str]:
    for (trace, turn), of_turn in groupby(messages, lambda message: (message.trace, message.turn)):
        earlier = "" if trace == history.source.trace.id else f" of trace {trace[:10]}"
        yield f"## {f'Turn {turn}' if turn else 'Inherited turns'}{earlier}"
        # A turn can be any size, so it is written a block at a time.
        blocks = groupby(enumerate(of_turn), lambda x: (x[1].by_person, x[0] // _MESSAGES_A_BLOCK))
        for (by_person, _), block in blocks:
            text = "\n\n".join(message.text for _, message in block)
            yield f"{'Person' if by_person else 'Agent'}:\n\n{_fenced([text])}"


def _fenced(lines: Iterable[str]) -> str:
    """Fence text, so that none of it becomes a heading, a link, an image or the quotation's end."""
    text = quoting.printable("\n".join(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}text\n{text}\n{fence}"
