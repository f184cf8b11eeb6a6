"""Decides whether a value is secret: by its kind, then by whether there is a reason to keep it."""

from functools import lru_cache

from wind.scrub.names import Name, Strength
from wind.scrub.syntax import Pattern
from wind.scrub.values import (
    DIGIT,
    OBJECT_ID,
    RESOURCE_WORDS,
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
from wind.scrub.vocabulary import COMMON, DESIGN, INFRASTRUCTURE, TECHNICAL

_REGEX = Pattern(
    rb"\\[dwsS][+*{]|\[\^?(?:a-z|A-Z|0-9|\\)|\(\?[:=!P<i]|\A\(?\^?\.[*+]|\]\{\d|\][+*]\)"
    rb"|\A\^?\[.*(?:a-z|0-9).*\][+*]\$?\Z|\A(?:required|nullable|sometimes|min:\d+)\|"
)
_HASH = Pattern(rb"[0-9a-f]{32}")
_JOINED_WORDS = Pattern(rb"-{0,2}[A-Za-z]++\d?(?:[-_./:]{1,2}(?:\d?[A-Za-z]++\d?|\d{1,4}+))+")
_DIGIT_GROUPS = Pattern(rb"\d{4,8}+(?:-\d{4,8}+){3,}")
_RESOURCE_NAME = Pattern(rb"[a-z]{2,16}+\d{0,4}+(?:[-_/](?:[a-z]{1,16}+\d{0,4}+|\d{1,4}+)){0,6}")
_TERM = Pattern(rb"([A-Z]{2,6})-?\d{1,3}-[A-Za-z\x80-\xff]{4,}|\d([A-Z][a-z]+)")
_STYLE = Pattern(rb"%s|[a-z]+(?:[A-Z][a-z]+)+\d{0,3}" % _JOINED_WORDS.source)
_SHADE = Pattern(rb"(?:[a-z]+-)+(?:[1-9]00|9?50)")
_GENERATED_NAME = Pattern(rb"(?:[a-z]{2,16}+-){1,6}[a-z\d]{5,10}")
_SELECTOR = Pattern(rb"(?:input)?[#.][A-Za-z_-]+|(?:input)?\[[a-z-]+=.*\]")
_FIELD = Pattern(rb"(?:[A-Z][a-z]+){1,4}:(?:\d{1,5}[a-z]{0,2}|true|false|<nil>)?")
_ORDINARY = COMMON | TECHNICAL
_TALLY = Pattern(
    rb"\d{1,6}/(?:\d{1,6}|tcp|udp)(?:\([\d.]+%\)?)?|\d{1,6}(?:[.,]\d{1,3})?(?:%|[mn]?s|px|r?em)"
)
# A host, a file, a branch, an image, a setting, markup or a call.
_OTHER_THING = Pattern(
    rb"(?:[\w-]+\.)+[a-z]{2,5}(?::\d+)?|[a-z][a-z\d.-]*[/:][a-z\d./:_-]+|[A-Za-z_.-]+=[^=].*"
    rb"|[A-Z\d]+_[A-Z\d_]+=[^=].*"
    rb"|</?[a-z]+[ >].*|[\w.]+[(\[].*[)\]]|v?\d+[.:]\d+\.\d+\S*|%.*|\w+\|[\w -]*\|.*"
    rb"|[a-z]+(?:_[a-z\d]+){2,}|[A-Z]+(?:[#-]\d+[A-Z]?)+"
)
_ASCII_ALNUM = Pattern(rb"[A-Za-z0-9]")


@lru_cache(maxsize=4096)
def is_secret(value: bytes, name: Name, syntax: Syntax) -> bool:
    if len(value) < (4 if name.strength is Strength.PASSWORD else 8):
        return False
    plausible = decide(STEPS, Candidate(value, name, syntax))
    return plausible and not any(reason(value) for reason in REASONS_TO_KEEP)


def is_doubtful(value: bytes, name: Name, syntax: Syntax) -> bool:
    """Tell whether a value that `is_secret` accepts could as well be the name of something."""
    if not (name.ambiguous or syntax <= Syntax.NEAR) or not _JOINED_WORDS.fullmatch(value):
        return False
    numbered = Candidate(value, name, syntax).has_own_number and b"-" in value
    return not numbered and not is_random(value)


def is_regex(value: bytes) -> bool:
    return bool(_REGEX.search(value))


def apart_from_its_name(it: Candidate) -> bool | None:
    """Cut only what could be nothing but a secret: `walnut-41`, and not `address2` or a host."""
    if it.syntax is not Syntax.APART:
        return None
    value = it.value
    if DIGIT.search(value):
        odd = is_random(value) or it.has_own_number or bool(SYMBOL.search(value))
    else:
        odd = is_noise(value) and not (value.isupper() or value[1:].islower())
    if not odd or _OTHER_THING.fullmatch(value) or OBJECT_ID.fullmatch(value):
        return False
    if TECHNICAL.issuperset(it.parts) and any(len(part) > 2 for part in it.parts):
        return False
    return decide(STEPS, Candidate(value, it.name, Syntax.NEAR))


def groups_of_digits(it: Candidate) -> bool | None:
    """Cut a recovery password such as `123456-123456-123456-123456`."""
    return (it.name.strength >= Strength.TOKEN and bool(_DIGIT_GROUPS.fullmatch(it.value))) or None


def generated_name(it: Candidate) -> bool | None:
    """Keep the name in `secret "walnut-otter-7f9x2" not found` or `secret: web-7f9x2`."""
    if not it.name.ambiguous or it.syntax is Syntax.ENV or not _GENERATED_NAME.fullmatch(it.value):
        return None
    is_secrets, is_long = it.name.kind == "secret", it.value.count(b"-") > 1
    named = is_secrets and not INFRASTRUCTURE.isdisjoint(it.parts[:2])
    in_a_message = is_secrets and it.syntax <= Syntax.SAID
    return False if named or (is_long and (in_a_message or it.mentions_secrets)) else None


def name_of_a_resource(it: Candidate) -> bool | None:
    """Keep `billing-2024` under a bare `secret` or `token`, which may as well give its name."""
    if not it.name.ambiguous or it.name.kind == "password":
        return None
    if it.syntax is Syntax.ENV and not it.value.endswith(b"-password"):  # `--secret=db-password`
        return None
    if it.name.kind == "token" and it.mentions_secrets and it.syntax > Syntax.SAID:
        return None
    if b"_" in it.value and it.has_own_number:  # People choose these: `prod_otter_99`.
        return None
    joined = _RESOURCE_NAME.fullmatch(it.value) and not it.value.isalnum()
    return False if joined and RESOURCE_WORDS.intersection(it.parts) else None


def term_in_a_sentence(it: Candidate) -> bool | None:
    """Keep `PBKDF2-derived` and `1Password`."""
    term = _TERM.fullmatch(it.value) if it.syntax <= Syntax.SAID else None
    return False if term and (term[1] or term[2]).lower() in _ORDINARY else None


def selector(it: Candidate) -> bool | None:
    """Keep `#login-password`."""
    return False if _SELECTOR.fullmatch(it.value) and it.mentions_secrets else None


def tally(it: Candidate) -> bool | None:
    """Keep `14/14`, `97.5%`, `464/tcp` and `120ms`."""
    return False if _TALLY.fullmatch(it.value) else None


def next_field(it: Candidate) -> bool | None:
    """Keep the field after an empty one, as in `{Password: MaxConns:10}`."""
    is_field = it.syntax < Syntax.QUOTED and _FIELD.fullmatch(it.value)
    return False if is_field and it.parts[0] in _ORDINARY else None


def design_token(it: Candidate) -> bool | None:
    """Keep `color.brand.primary-600` and `--surface-2` under the name `token`."""
    if not it.name.ambiguous or it.name.kind != "token" or not _STYLE.fullmatch(it.value):
        return None
    styled = it.value.startswith(b"--") or it.value.count(b".") > 1 or _SHADE.fullmatch(it.value)
    return False if (styled or DESIGN.intersection(it.parts)) and not is_random(it.value) else None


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
    groups_of_digits,
    apart_from_its_name,
    generated_name,
    name_of_a_resource,
    term_in_a_sentence,
    selector,
    tally,
    next_field,
    design_token,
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
