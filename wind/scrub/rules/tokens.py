"""Tokens that their shape gives away, with no name beside them."""

from collections.abc import Iterator
from functools import partial

from wind.scrub.names import split
from wind.scrub.rule import ALWAYS, HARMLESS, Cut, Rule
from wind.scrub.rules.providers import MARKED, TOKENS, WEBHOOKS
from wind.scrub.syntax import ALNUM, BASE64, Pattern, run_start, starts_word
from wind.scrub.values import is_placeholder, is_random
from wind.scrub.vocabulary import COMMON

_CLASSES = {
    "<a>": "[A-Za-z0-9]",
    "<u>": "[A-Za-z0-9_-]",
    "<h>": "[0-9a-fA-F]",
    "<b>": "[A-Za-z0-9+/=]",
    "<U>": "[A-Z0-9]",
}
_RUN = Pattern(rb"[\w-]*+")
_PUNCTUATION = Pattern(rb"[^A-Za-z0-9]")
_NOISE = Pattern(rb"[A-Za-z0-9]{12}")


def _expanded(shape: str) -> bytes:
    for short, full in _CLASSES.items():
        shape = shape.replace(short, full)
    return shape.encode()


def _opening(rest: str) -> bytes:
    """Make an expression for the start of `rest`: enough for a rare trigger, quick to compile."""
    if rest.startswith("("):
        return b""
    characters, _, count = rest.partition("{")
    least = int(count.partition("}")[0].partition(",")[0])
    joined = rest.partition("}")[2][:1] == "_"
    return b"%s{%d}%s" % (_expanded(characters), min(least, 20), b"_" * (joined and least <= 20))


def _read_token(kind: str, shape: Pattern, data: bytes, at: int) -> Iterator[Cut]:
    if _inside_noise(data, at):
        return
    if not (token := shape.match(data, at)):
        if kind == "jwt" and (run := _RUN.match(data, at)):
            yield Cut(at, run.end(), HARMLESS)
        return
    prefix, rest = token[1], token[2][:256]
    # A prefix like `sk-` or `AKIA` is also the middle of many words.
    specific = (
        len(prefix) >= 4 and _PUNCTUATION.search(prefix) and prefix[:3] not in (b"key", b"sk_")
    )
    in_run = prefix.endswith(b"AA") and data[at - 1 : at] in (b"+", b"/", b",")  # Zeros, in base64.
    if not specific and (in_run or not starts_word(data, at)):
        yield (
            Cut(at, at + len(prefix), HARMLESS)
            if len(token[0]) < 256
            else Cut(at, token.end(), HARMLESS)
        )
        return
    escaped = data[at - 1 : at] == b"\\"  # In `\npg_restore`, the n is a line break.
    prefix_decides = (specific or prefix.isupper() or kind == "jwt") and not escaped
    real = is_random(rest) or (prefix_decides and _is_plain_filler(rest))
    yield Cut(at, token.end(), kind if real and not _is_stand_in(rest) else HARMLESS)


def _is_plain_filler(rest: bytes) -> bool:
    """Tell whether `rest`, though not random, is no run of words. Its prefix then decides."""
    parts = split(rest)
    wordy = sum(len(part) for part in parts if len(part) > 3 and part in COMMON) > len(rest) / 3
    digits = sum(map(rest.count, b"0123456789"))
    return not wordy and (digits >= 8 or (bool(_NOISE.search(rest)) and len(parts) <= digits + 2))


def _is_stand_in(rest: bytes) -> bool:
    return is_placeholder(rest) and not rest.startswith(b"__") and b"-----" not in rest


def _inside_noise(data: bytes, at: int) -> bool:
    """Tell whether `at` is in the middle of an image or a ciphertext, where any prefix turns up."""
    start = run_start(data, at, BASE64 + b"_-", 48)
    before = data[start:at]
    return len(before) >= 40 and not before.islower() and (is_random(before) or b"AAA" in before)


def _read_marked(kind: str, head: Pattern, tail: Pattern, data: bytes, at: int) -> Iterator[Cut]:
    start = run_start(data, at, ALNUM + b"+/_~.-", 100)
    if (before := head.search(data, start, at)) and (after := tail.match(data, at)):
        text = data[before.start() : after.end()][:256]
        alone = kind == "telegram-token" or starts_word(data, before.start())
        real = alone and not _inside_noise(data, before.start()) and is_random(text)
        yield Cut(
            before.start(), after.end(), kind if real and not is_placeholder(text) else HARMLESS
        )


def _read_webhook(kind: str, shape: Pattern, data: bytes, at: int) -> Iterator[Cut]:
    if url := shape.match(data, at):
        last = url[1][-256:].rstrip(b"/").rpartition(b"/")[2]
        real = not is_placeholder(last) and (is_random(last) or len(last) < 12)
        yield Cut(*url.span(1), kind if real else HARMLESS)


def _token(kind: str, prefix: str, rest: str) -> Rule:
    shape = Pattern(b"(%s)(%s)(?![A-Za-z0-9])" % (prefix.encode(), _expanded(rest)))
    return Rule(
        prefix.encode() + _opening(rest), partial(_read_token, kind, shape), only_value=ALWAYS
    )


def _marked(kind: str, head: str, middle: str, rest: str) -> Rule:
    tail = Pattern(_expanded(middle + rest) + b"(?![A-Za-z0-9])")
    read = partial(_read_marked, kind, Pattern(_expanded(head) + rb"\Z"), tail)
    return Rule(_expanded(middle) + _opening(rest), read, only_value=ALWAYS)


def _webhook(kind: str, stays: str, goes: str) -> Rule:
    shape = Pattern(b"%s(%s)" % (stays.encode(), _expanded(goes)))
    return Rule(stays.encode(), partial(_read_webhook, kind, shape), only_value=ALWAYS)


RULES = [
    *(_token(*row) for row in TOKENS),
    *(_marked(*row) for row in MARKED),
    *(_webhook(*row) for row in WEBHOOKS),
]
