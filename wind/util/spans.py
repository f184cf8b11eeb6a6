"""Sets of byte ranges in a file."""

from collections.abc import Iterable

from wind.util.files import Span


def merged(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def gaps(spans: list[Span], size: int) -> list[Span]:
    edges = [0, *(edge for span in spans for edge in span), size]
    return merged(zip(edges[::2], edges[1::2], strict=True))
