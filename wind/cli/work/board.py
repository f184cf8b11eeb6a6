"""Lays the board out for a terminal. A name is never cut short, since people type it."""

import shutil
import textwrap
import time
from collections.abc import Iterator
from typing import Any

from wind.cli import output
from wind.cli.work import wording
from wind.model.records import epoch_seconds
from wind.worktrees.board import Row

_GAP = "  "
_COUNTS = ("FOR", "CHANGED", "TOKENS", "UNSENT")
_STYLES: dict[tuple[str, str], dict[str, Any]] = {
    ("STATE", "working"): {"fg": "green"},
    ("STATE", "waiting for you"): {"fg": "yellow", "bold": True},
    ("STATE", "failed"): {"fg": "red", "bold": True},
    ("STATE", "ended"): {"dim": True},
    ("STATE", "lost"): {"fg": "red"},
    ("STATE", "missing"): {"fg": "red"},
    ("COMMITS", "merged"): {"fg": "magenta"},
}
_SHARED_FILES_AT_MOST = 3
_OVERLAPS_AT_MOST = 8


def lines(rows: list[Row], *, by_repository: bool) -> list[str]:
    room = shutil.get_terminal_size().columns
    widths = _widths(rows, room)
    drawn = [output.styled(_line({title: title for title in widths}, widths), bold=True)]
    for repository in dict.fromkeys(row.repository for row in rows):
        members = [row for row in rows if row.repository == repository]
        if by_repository:
            drawn += ["", output.styled(output.one_line(repository), bold=True)]
        for row in members:
            drawn += _row(row, widths, room)
        drawn += _overlaps(members, room)
    return drawn


def fitted(drawn: list[str]) -> list[str]:
    """Cut the lines down to as many as the screen holds, so that the heading stays in view."""
    height = max(shutil.get_terminal_size().lines, 2)
    if len(drawn) <= height:
        return drawn
    return [*drawn[: height - 1], f"… and {len(drawn) - height + 1} more lines"]


def _cells(row: Row) -> dict[str, str]:
    counts = [f"{sign}{n}" for sign, n in (("↑", row.ahead), ("↓", row.behind)) if n]
    return {
        "NAME": output.one_line(row.name),
        "BRANCH": output.one_line(row.branch or "(detached)"),
        "AGENT": output.one_line(row.agent or "-"),
        "STATE": "waiting for you" if row.state == "waiting" else row.state,
        "FOR": _age(row.since),
        "COMMITS": "merged" if row.merged else " ".join(counts) or "-",
        "CHANGED": f"{row.uncommitted:,}" if row.uncommitted else "-",
        "TOKENS": _tokens(row),
        "UNSENT": str(row.unsent or "-"),
    }


def _age(since: str | None) -> str:
    if (began := epoch_seconds(since)) is None:
        return "-"
    seconds = max(int(time.time() - began), 0)
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds // n}{unit}" for unit, n in units if seconds >= n), f"{seconds}s")


def _tokens(row: Row) -> str:
    if row.tokens is None:
        return "-"
    used = row.tokens
    total: float = sum(filter(None, (used.input, used.output, used.cache_write, used.cache_read)))
    for unit in ("", "k", "M", "G"):  # noqa: B007 (the last one is used)
        if total < 999.5:
            break
        total /= 1000
    return f"{total:.1f}{unit}" if unit and total < 9.95 else f"{total:.0f}{unit}"


def _widths(rows: list[Row], room: int) -> dict[str, int]:
    """Choose the columns' widths.

    BRANCH gets one only if it says something new and there is room.
    """
    table = [_cells(row) for row in rows]
    widths = {
        title: max(len(title), *(output.display_width(one[title]) for one in table))
        for title in table[0]
    }

    def excess() -> int:
        return sum(widths.values()) + len(_GAP) * len(widths) - room

    if excess() > 0 or all(row.branch == row.name for row in rows):
        del widths["BRANCH"]
    if excess() > 0:
        most = widths["NAME"] - excess()
        fitting = (width for one in table if (width := output.display_width(one["NAME"])) <= most)
        widths["NAME"] = max([len("NAME"), *fitting])
    return widths


def _row(row: Row, widths: dict[str, int], room: int) -> Iterator[str]:
    cells, lead = _cells(row), "* " if row.current else "  "
    if output.display_width(cells["NAME"]) > widths["NAME"]:
        yield lead + cells["NAME"]
        cells["NAME"], lead = "", "  "
    yield _line(cells, widths, lead)
    if row.last_message:
        message = output.shortened(output.one_line(row.last_message), max(room, 20) - 4)
        yield "    " + (message if row.needs_person else output.styled(message, dim=True))
    details = ["live: each turn is sent as it ends"] if row.live else []
    if "BRANCH" not in widths and row.branch != row.name:
        details.append(f"on branch {row.branch}" if row.branch else "on a detached HEAD")
    if row.state == "missing" and not row.problem:
        details.append("its folder is gone: `wind up` restores it, `wind prune` tidies it")
    for detail in filter(None, [*details, row.problem]):
        yield from (output.styled(line, dim=True) for line in _wrapped(detail, room, "    "))


def _line(cells: dict[str, str], widths: dict[str, int], lead: str = "  ") -> str:
    padded = []
    for title, width in widths.items():
        text = cells[title]
        gap = " " * (width - output.display_width(text))
        shown = output.styled(text, **_STYLES.get((title, text), {}))
        padded.append(gap + shown if title in _COUNTS else shown + gap)
    return lead + _GAP.join(padded)


def _overlaps(rows: list[Row], room: int) -> Iterator[str]:
    """Yield the files that several worktrees changed, a line for each set, so none is repeated."""
    changers: dict[str, dict[str, None]] = {}
    for row in rows:
        for overlap in row.overlaps:
            for path in overlap.files:
                changers.setdefault(path, {})[row.name] = None
    shared: dict[tuple[str, ...], list[str]] = {}
    for path, names in sorted(changers.items()):
        shared.setdefault(tuple(names), []).append(path)
    if shared:
        yield ""
        yield output.styled("Changed in more than one worktree:", fg="yellow")
    for group, paths in list(shared.items())[:_OVERLAPS_AT_MOST]:
        text = f"{wording.some(paths, _SHARED_FILES_AT_MOST)}  ({wording.some(group)})"
        yield from _wrapped(text, room, "  ")
    if len(shared) > _OVERLAPS_AT_MOST:
        yield f"  and {len(shared) - _OVERLAPS_AT_MOST} more; `wind ls --json` has them all"


def _wrapped(text: str, room: int, indent: str) -> list[str]:
    return textwrap.wrap(
        output.printable(text),
        max(room, 20),
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
