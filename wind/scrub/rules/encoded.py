"""Finds base64 that decodes to text with a secret in it, and cuts all of it."""

import binascii
import re
from collections.abc import Callable, Iterator
from functools import partial

from wind.scrub.rule import HARMLESS, Cut, Rule
from wind.scrub.rules.keys import lines_from
from wind.scrub.syntax import BASE64, Pattern, base64_fragments, run_start

_REACH = 16384
_MOST_DECODED = 1 << 18
_RUN = Pattern(rb"[A-Za-z0-9+/]++=*")

# Text that is worth decoding for, wherever in the base64 it falls; and for, at its start.
_ANYWHERE = (
    *(b"PRIVATE KEY", b"private_key", b'"auths"', b"password", b"PASSWORD", b"Password"),
    *(b"secret", b"SECRET", b"_TOKEN", b'token"', b"token:", b"_KEY=", b"api_key", b"apiKey"),
    b"client-key",
)
_AT_START = (
    *(b"-----BEGIN", b"ghp_", b"github_pat", b"glpat-", b"sk-ant-", b"sk-proj-", b"sk_live_"),
    *(b"xoxb-", b"xoxp-", b"AKIA", b"AIza", b"eyJhbGci", b"postgres", b"mysql:", b"mongodb"),
    *(b"redis:", b"amqp:", b'{"type":', b'{\n  "type":'),
)

Inspect = Callable[[bytes], Cut | None]


def rule(inspect: Inspect) -> Rule:
    fragments = [fragment for text in _ANYWHERE for fragment in base64_fragments(text)]
    fragments += (next(base64_fragments(text)) for text in _AT_START)
    return Rule(b"|".join(map(re.escape, fragments)), partial(_read, inspect))


def _read(inspect: Inspect, data: bytes, at: int) -> Iterator[Cut]:
    start = run_start(data, at, BASE64, _REACH)
    if not (run := _RUN.match(data, start)):
        return
    lines = [run.span()]
    if len(run[0]) in (60, 64, 76):  # Wrapped, as by `base64`.
        lines = lines_from(data, start) or lines
    elif len(run[0]) in (61, 65, 77) and run[0].startswith(b"+"):  # The same, in a diff.
        lines = [(first + 1, last) for first, last in lines_from(data, start) or lines]
    text = b"".join(data[first : min(last, first + _MOST_DECODED)] for first, last in lines)
    text = text.replace(b"=", b"")[:_MOST_DECODED]
    # What was taken for its start may be a diff's + or the end of a path.
    for skip in range(4):
        aligned = text[skip : len(text) - ((len(text) - skip) % 4 == 1)]
        decoded = binascii.a2b_base64(aligned + b"==")
        if decoded[-24:].isascii() or decoded[len(decoded) // 2 :][:24].isascii():
            if found := inspect(decoded):
                secret = found.secret or decoded[found.start : found.end]
                yield from (Cut(first, last, found.kind, secret) for first, last in lines)
            break
    yield Cut(start, lines[-1][1], HARMLESS)
