"""Decides whether an unquoted value is a variable, an attribute, a call or a type."""

from wind.scrub.names import split
from wind.scrub.syntax import Pattern
from wind.scrub.values import DIGIT, SYMBOL, is_noise, is_random
from wind.scrub.verdict.candidate import Candidate, Syntax, decide
from wind.scrub.vocabulary import COMMON, SENSITIVE, TECHNICAL

IDENTIFIER = Pattern(rb"[&*!$@+-]{0,2}[A-Za-z_][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$][\w$]*)*[?!]?")

_NUMBER = Pattern(rb"0x[0-9a-fA-F]{1,8}[uUlL]*|![01](?:[,}].*)?")
_CALL = Pattern(rb"[*&]*(\w{6,})\([\w*&:<>.,'\"\[\]=-]*\)*")
_COMPOSITE = Pattern(rb"&?[a-z]{2,}\d?\.(?:[A-Z][a-z]+)+\{")
_EXPRESSION = Pattern(
    rb"[(\[{&*!$@~-]{0,3}([A-Za-z_][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$][\w$]*)*)!?"
    rb"(?:[(\[<{,;)|=]|\?\?|\+\w|\Z)"
)


def is_code(it: Candidate) -> bool:
    return it.syntax < Syntax.QUOTED and decide(STEPS, it)


def numeric_literal(it: Candidate) -> bool | None:
    return True if _NUMBER.fullmatch(it.value) else None


def call(it: Candidate) -> bool | None:
    found = _CALL.fullmatch(it.value)
    return True if found and (it.syntax < Syntax.CONFIG or not is_random(found[1])) else None


def composite_literal(it: Candidate) -> bool | None:
    """Count `&corev1.Secret{}` as code."""
    return True if _COMPOSITE.match(it.value) else None


def without_a_leading_name(it: Candidate) -> bool | None:
    """Count a list, an object or a regular expression as code."""
    return None if _head(it) else it.value[0] in b"([{/" and not is_random(it.value)


def named_after_a_secret(it: Candidate) -> bool | None:
    """Count `user_password` and `Ed25519SecretKey` as code, but not `password123`."""
    parts = split(head := _head(it))
    if SENSITIVE.isdisjoint(parts) or is_noise(head):
        return None
    typed = parts[0] in TECHNICAL and parts[-1] in SENSITIVE
    ornate = (DIGIT.search(head) and not typed) or SYMBOL.search(it.value)
    return it.syntax is Syntax.CODE or not ornate or (head.count(b".") > 1 and b"_" in head)


def identifier(it: Candidate) -> bool | None:
    """Count `settings.value` as code. One word alone may as well be a password."""
    if not IDENTIFIER.fullmatch(it.value):
        return None
    head = _head(it)
    dotted = b"." in head or b"->" in head or b"::" in head
    plain = it.syntax is Syntax.CODE or not DIGIT.search(head) or head.count(b"_") > 1
    return dotted and plain and not is_noise(head)


def longer_expression(it: Candidate) -> bool:
    head = _head(it)
    familiar = b"." in head or (len(head) > 2 and head.lower() in COMMON)
    return not is_noise(head) and (familiar or not is_random(it.value))


def _head(it: Candidate) -> bytes:
    """Return the name that the value begins with, if it reads as an expression."""
    expression = _EXPRESSION.match(it.value)
    return expression[1] if expression else b""


STEPS = (
    numeric_literal,
    call,
    composite_literal,
    without_a_leading_name,
    named_after_a_secret,
    identifier,
    longer_expression,
)
