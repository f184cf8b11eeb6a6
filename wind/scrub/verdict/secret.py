"""Decides whether a value is secret: by its kind, then by whether there is a reason to keep it."""

from functools import lru_cache

from wind.scrub.names import Name, Strength
from wind.scrub.syntax import Pattern
from wind.scrub.values import (
    OBJECT_ID,
    SYMBOL,
    is_location,
    is_noise,
    is_placeholder,
    is_public,
    is_random,
    is_structural,
)
from wind.scrub.verdict import chosen, passphrase
from wind.scrub.verdict.candidate import Candidate, Syntax, decide
from wind.scrub.verdict.code import is_code
from wind.scrub.vocabulary import COMMON

_REGEX = Pattern(
    rb"\\[dwsS][+*{]|\[\^?(?:a-z|A-Z|0-9|\\)|\(\?[:=!P<i]|\A\(?\^?\.[*+]|\]\{\d|\][+*]\)"
    rb"|\A\^?\[.*(?:a-z|0-9).*\][+*]\$?\Z"
)
_HASH = Pattern(rb"[0-9a-f]{32}")
_ASCII_ALNUM = Pattern(rb"[A-Za-z0-9]")


@lru_cache(maxsize=4096)
def is_secret(value: bytes, name: Name, syntax: Syntax) -> bool:
    if len(value) < (4 if name.strength is Strength.PASSWORD else 8):
        return False
    plausible = decide(STEPS, Candidate(value, name, syntax))
    return plausible and not any(reason(value) for reason in REASONS_TO_KEEP)


def is_regex(value: bytes) -> bool:
    return bool(_REGEX.search(value))


def generated_with_spaces(it: Candidate) -> bool | None:
    """Cut noise that has spaces, since some generators count the space among their symbols."""
    if b" " not in it.value or it.name.strength < Strength.MAYBE:
        return None
    pieces = it.value.split()
    dense = len(it.value) >= max(32, 12 * len(pieces))
    return (dense and all(is_random(piece) for piece in pieces if len(piece) >= 12)) or None


def under_a_weak_name(it: Candidate) -> bool | None:
    return decide(WEAK_NAME_STEPS, it) if it.name.strength <= Strength.MAYBE else None


def without_letters_or_digits(it: Candidate) -> bool | None:
    """Cut a value in another script in an env file, and keep mere punctuation."""
    if _ASCII_ALNUM.search(it.value):
        return None
    return it.syntax is Syntax.ENV and not it.value.isascii()


def number(it: Candidate) -> bool | None:
    if not it.value.isdigit():
        return None
    if it.has_strongest_name:
        return it.syntax > Syntax.NEAR and len(it.value) >= (4 if it.name.kind == "pin" else 6)
    return len(it.value) >= (10 if it.syntax >= Syntax.CONFIG else 16)


def pin_that_is_no_number(it: Candidate) -> bool | None:
    return False if it.name.kind == "pin" else None


def unquoted_code(it: Candidate) -> bool | None:
    return False if is_code(it) else None


def several_words(it: Candidate) -> bool | None:
    return decide(passphrase.STEPS, it) if b" " in it.value else None


def generated(it: Candidate) -> bool | None:
    return is_noise(it.value) or None


def chosen_by_a_person(it: Candidate) -> bool:
    return decide(chosen.STEPS, it)


def no_key_at_all(it: Candidate) -> bool | None:
    """Keep text, an object's id, and whatever has a name that says nothing."""
    nothing = it.name.strength is Strength.NONE or b" " in it.value or OBJECT_ID.fullmatch(it.value)
    return False if nothing else None


def readable_key(it: Candidate) -> bool | None:
    """Cut STRIPE_KEY=plum-tuesday-41, but not CACHE_KEY=users-v2."""
    if is_random(it.value) and not is_code(it):
        return None
    in_env = it.name.strength is Strength.MAYBE and it.syntax is Syntax.ENV
    if not in_env or len(it.value) < 9 or is_structural(it.value) or not it.has_own_number:
        return False
    looks_up = it.name.kind == "key" and not SYMBOL.search(it.value)
    return not looks_up or (b":" not in it.value and COMMON.isdisjoint(it.parts))


def random_under_a_qualified_name(it: Candidate) -> bool | None:
    """Cut any long random value of a name like `stripe_key`."""
    if it.name.strength is not Strength.MAYBE:
        return None
    return len(it.value) >= (12 if it.syntax >= Syntax.CONFIG else 16)


def random_under_a_bare_name(it: Candidate) -> bool:
    """Cut a value of `key` only if it can be no hash, id or path."""
    value = it.value
    mixed = not value.islower() and not value.isupper() and not _HASH.search(value)
    return len(value) >= 20 and mixed and not any(mark in value for mark in b":.,\\")


STEPS = (
    generated_with_spaces,
    under_a_weak_name,
    without_letters_or_digits,
    number,
    pin_that_is_no_number,
    unquoted_code,
    several_words,
    generated,
    chosen_by_a_person,
)
WEAK_NAME_STEPS = (
    no_key_at_all,
    readable_key,
    random_under_a_qualified_name,
    random_under_a_bare_name,
)
REASONS_TO_KEEP = (is_placeholder, is_public, is_location, is_regex)
