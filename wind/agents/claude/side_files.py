"""The files beside a Claude Code transcript: subagents, and results too long for a line."""

from collections.abc import Iterator
from pathlib import Path

from wind.agents.claude import lines
from wind.agents.claude.reader import FORK_FILE
from wind.util import files
from wind.util.files import Span
from wind.util.spans import gaps, merged

_END_OF_TIME = "9999"


def select(main: Path, kept: list[Span] | None) -> Iterator[tuple[str, Path, list[Span]]]:
    """Yield each side file's name, path and spans; with `kept`, only what goes with those bytes."""
    folder = main.with_suffix("")
    found = {
        path: [(0, path.stat().st_size)]
        for path in sorted(folder.rglob("*"))
        # A link could lead anywhere on the machine.
        if path.is_file() and not path.is_symlink() and path.name != FORK_FILE
    }
    if kept is not None and found:
        found = _belonging(found, main, kept)
    for path, spans in found.items():
        yield path.relative_to(folder).as_posix(), path, spans


def _belonging(
    found: dict[Path, list[Span]], main: Path, kept: list[Span]
) -> dict[Path, list[Span]]:
    periods = _periods(main, kept)
    withheld = _turns(main, gaps(kept, main.stat().st_size)) - _turns(main, kept)
    chosen = {}
    for path, whole in found.items():
        is_subagent = path.name.startswith("agent-") and path.suffix == ".jsonl"
        if is_subagent and (spans := merged(_written_during(path, whole[0], periods, withheld))):
            chosen[path] = spans
            if (meta := path.with_suffix(".meta.json")) in found:
                chosen[meta] = found[meta]
    # Spilled results have no times, but the line that they were spilled from names them.
    unplaced = {path for path in found if path.parent.name == "tool-results"}
    for path, spans in [(main, kept), *chosen.items()]:
        for block in files.line_blocks(files.read_spans(path, spans)):
            named = {spill for spill in unplaced if f"tool-results/{spill.name}".encode() in block}
            chosen |= {spill: found[spill] for spill in named}
            unplaced -= named
    return dict(sorted(chosen.items()))


def _periods(main: Path, kept: list[Span]) -> list[tuple[str, str]]:
    """Find the periods in which the kept lines were written, by the transcript's own clock."""
    withheld = gaps(kept, main.stat().st_size)
    times = [(time, True) for span in kept for time in _times(main, span)]
    times += [(time, False) for span in withheld for time in _times(main, span)]
    periods = []
    start = None
    for time, is_kept in [*sorted(times), (_END_OF_TIME, False)]:
        if is_kept:
            start = start or time
        elif start:
            periods.append((start, time))
            start = None
    return periods


def _times(path: Path, span: Span) -> Iterator[str]:
    for _, line in lines.scan(path, span):
        if line.type in ("user", "assistant") and line.timestamp:
            yield line.timestamp


def _turns(path: Path, spans: list[Span]) -> set[str]:
    scanned = (line for span in spans for _, line in lines.scan(path, span))
    return {line.prompt_id for line in scanned if line.prompt_id and line.starts_input}


def _written_during(
    path: Path, whole: Span, periods: list[tuple[str, str]], withheld_turns: set[str]
) -> Iterator[Span]:
    """Yield a subagent's lines that were written in `periods`, outside the withheld turns.

    Time alone would let in the subagent of another process that works at the same time.
    """
    inside, turn = False, None
    for span, line in lines.scan(path, whole):
        turn = line.prompt_id or turn
        if time := line.timestamp:  # A line with no time goes with the one before it.
            inside = any(start <= time < end for start, end in periods)
        if inside and turn not in withheld_turns and line.type != "api-request-blob":
            yield span
