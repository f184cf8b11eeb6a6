"""Cuts a file down to the turns that consent allows, with the bookkeeping that is theirs."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from wind.agents.consent import Consent, Entry
from wind.util.files import Span
from wind.util.spans import merged


class Stretch(Struct, gc=False):
    """Neighbouring lines of a file that are all kept or all left out."""

    start: int
    end: int
    entry: Entry | None = None
    is_loose: bool = False  # Bookkeeping, which any process in the conversation may have written.
    quotes_history: bool = False  # It repeats earlier turns, wherever it stands.


def extend(stretches: list[Stretch], new: Stretch) -> None:
    """Append a stretch, joined to the last if they are alike. Loose lines are judged one by one."""
    last = stretches[-1] if stretches else None
    if last and not (new.is_loose or last.is_loose) and _are_alike(last, new):
        last.end = new.end
    else:
        stretches.append(new)


def kept(
    stretches: Sequence[Stretch], consent: Consent, *, with_quotes: bool, origin: int | None = 0
) -> list[Span]:
    """Return the bytes to capture. `origin` is the position of the file's start, if it has one."""
    allowed = (
        one for one in _judged(stretches, consent, origin) if with_quotes or not one.quotes_history
    )
    return merged((one.start, one.end) for one in allowed)


def _are_alike(one: Stretch, other: Stretch) -> bool:
    return one.entry is other.entry and one.quotes_history == other.quotes_history


def _judged(
    stretches: Sequence[Stretch], consent: Consent, origin: int | None
) -> Iterator[Stretch]:
    before: Stretch | None = None
    loose: list[Stretch] = []
    for stretch in [*stretches, None]:
        if stretch and (stretch.is_loose or stretch.entry is None):
            loose += [stretch] if stretch.entry is None or consent.allows(stretch.entry) else []
            continue
        yield from _between(before, loose, stretch, consent, origin)
        if stretch and _is_allowed(stretch, consent):
            yield stretch
        before, loose = stretch, []


def _is_allowed(stretch: Stretch | None, consent: Consent) -> bool:
    return stretch is None or stretch.entry is None or consent.allows(stretch.entry)


def _between(
    before: Stretch | None,
    loose: list[Stretch],
    after: Stretch | None,
    consent: Consent,
    origin: int | None,
) -> list[Stretch]:
    """Choose among the loose lines between two turns. They may quote one that is left out.

    Beside such a turn they stay only if hooks show that it came wholly before or after their run.
    """
    if after is None and consent.is_growing:  # They may quote a turn that is yet to be written.
        return []
    is_before_kept, is_after_kept = _is_allowed(before, consent), _is_allowed(after, consent)
    if is_before_kept and is_after_kept:
        return loose
    if origin is None:
        return []
    if is_before_kept and before and before.entry and after:
        last = consent.owners[before.entry].last - origin
        return [one for one in loose if one.end <= last <= after.start]
    if is_after_kept and after and after.entry and before:
        first = consent.owners[after.entry].first - origin
        return [one for one in loose if before.end <= first <= one.start]
    return []
