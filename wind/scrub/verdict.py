"""Decides whether a value is a secret, given its name and the syntax around it."""

from enum import IntEnum
from functools import lru_cache

from wind.scrub.names import Name, Strength, split
from wind.scrub.syntax import Pattern
from wind.scrub.values import (
    CONSTANT,
    DIGIT,
    DIGIT_INSIDE,
    MODEL,
    OBJECT_ID,
    SYMBOL,
    TIME,
    VERSION,
    is_location,
    is_noise,
    is_placeholder,
    is_public,
    is_random,
    is_structural,
)
from wind.scrub.vocabulary import (
    COMMON,
    GRAMMAR,
    MESSAGE,
    PREDICATE_BEGINNINGS,
    PREDICATE_ENDINGS,
    PREDICATES,
    TECHNICAL,
    TELLING,
    TYPE_ENDINGS,
)


class Setting(IntEnum):
    """How sure the syntax makes it that the value is data."""

    NEAR = 0  # It merely follows the name: token X
    SAID = 1  # the password is X
    CODE = 2  # password = X, which may be an expression
    CONFIG = 3  # password: X, alone on its line
    QUOTED = 4
    ENV = 5  # PASSWORD=X, or a place that only ever holds a secret


_NUMBER = Pattern(rb"0x[0-9a-fA-F]{1,8}[uUlL]*|![01](?:[,}].*)?")
_CALL = Pattern(rb"[*&]*(\w{6,})\([\w*&:<>.,'\"\[\]=-]*\)*")
_REGEX = Pattern(
    rb"\\[dwsS][+*{]|\[\^?(?:a-z|A-Z|0-9|\\)|\(\?[:=!P<i]|\A\(?\^?\.[*+]|\]\{\d|\][+*]\)"
    rb"|\A\^?\[.*(?:a-z|0-9).*\][+*]\$?\Z"
)
_IDENTIFIER = Pattern(rb"[&*!$@+-]{0,2}[A-Za-z_][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$][\w$]*)*[?!]?")
_EXPRESSION = Pattern(
    rb"[(\[{&*!$@~-]{0,3}([A-Za-z_][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$][\w$]*)*)!?"
    rb"(?:[(\[<{,;)|=]|\?\?|\+\w|\Z)"
)
_HASH = Pattern(rb"[0-9a-f]{32}")
_SHORT_HEX = Pattern(rb"[0-9a-f]{10,}")
_NUMBERED = Pattern(rb"\d\d\Z")
_DOTTED_NAME = Pattern(rb"(?:[a-z]{2,12}\.){2,}(?:[a-z]{2,12}|\d{1,4})")
_ASCII_ALNUM = Pattern(rb"[A-Za-z0-9]")
_LABEL = Pattern(rb"[A-Z\x80-\xff][a-z\x80-\xff]+[.:!?]?(?: .*)?|(?i:passw|contrase|senha)[^\d@!]*")
_ADDRESS = Pattern(rb"[\w.+-]+@[a-z][\w-]*(?:\.[a-z][\w-]*)*\.[a-z]{2,}")


@lru_cache(maxsize=4096)
def is_secret(value: bytes, name: Name, setting: Setting) -> bool:
    if len(value) < (4 if name.strength is Strength.PASSWORD else 8):
        return False
    if b" " in value and name.strength >= Strength.MAYBE and _is_spaced_noise(value):
        plausible = True
    elif name.strength <= Strength.MAYBE:
        plausible = _is_key_material(value, name, setting)
    elif not _ASCII_ALNUM.search(value):
        plausible = setting is Setting.ENV and not value.isascii()
    elif value.isdigit():
        plausible = _is_secret_number(value, name, setting)
    elif name.kind == "pin" or (setting < Setting.QUOTED and _is_code(value, setting)):
        plausible = False
    elif b" " in value:
        plausible = _is_passphrase(value, name, setting)
    else:
        plausible = is_noise(value) or _is_made_up(value, name, setting)
    return plausible and not (
        is_placeholder(value) or is_public(value) or is_location(value) or _REGEX.search(value)
    )


def is_chosen_words(value: bytes) -> bool:
    """Whether plain words after "the password is" are the password, and do not describe it."""
    pieces = value.lower().split()
    if len(value) < 6 or len(pieces) == 2 or pieces[0] in COMMON - {b"correct"}:
        return False
    describing = [
        piece in COMMON or piece in PREDICATES or piece in TECHNICAL or _is_inflected(piece)
        for piece in pieces
    ]
    if len(pieces) == 1:
        return not describing[0]
    begins_well = not describing[0] or pieces[0] == b"correct" or len(pieces) >= 12
    return begins_well and GRAMMAR.isdisjoint(pieces) and describing.count(False) >= 3


def _is_inflected(word: bytes) -> bool:
    marked = word.endswith(PREDICATE_ENDINGS) or word.startswith(PREDICATE_BEGINNINGS)
    return marked and not is_random(word)


def _is_spaced_noise(value: bytes) -> bool:
    """Some generators count the space among their symbols."""
    pieces = value.split()
    dense = len(value) >= max(32, 12 * len(pieces))
    return dense and all(is_random(piece) for piece in pieces if len(piece) >= 12)


def _is_key_material(value: bytes, name: Name, setting: Setting) -> bool:
    strength = name.strength
    if strength is Strength.NONE or b" " in value or OBJECT_ID.fullmatch(value):
        return False
    if not is_random(value) or (setting < Setting.QUOTED and _is_code(value, setting)):
        # STRIPE_KEY=plum-tuesday-41, but not CACHE_KEY=users-v2.
        made_up = strength is Strength.MAYBE and setting is Setting.ENV and len(value) >= 9
        if not made_up or is_structural(value) or not _has_own_number(value):
            return False
        looks_up = name.kind == "key" and not SYMBOL.search(value)
        return not looks_up or (b":" not in value and COMMON.isdisjoint(split(value)))
    if strength is Strength.MAYBE:
        return len(value) >= (12 if setting >= Setting.CONFIG else 16)
    mixed = not value.islower() and not value.isupper() and not _HASH.search(value)
    return len(value) >= 20 and mixed and not any(mark in value for mark in b":.,\\")


def _has_own_number(value: bytes) -> bool:
    parts = split(value)
    unusual = any(part not in COMMON and part not in TECHNICAL for part in parts)
    return unusual and sum(value.count(digit) for digit in b"0123456789") >= 2


def _is_secret_number(value: bytes, name: Name, setting: Setting) -> bool:
    if name.strength is Strength.PASSWORD:
        return setting > Setting.NEAR and len(value) >= (4 if name.kind == "pin" else 6)
    return len(value) >= (10 if setting >= Setting.CONFIG else 16)


def _is_code(value: bytes, setting: Setting) -> bool:
    """Whether an unquoted value is a variable, an attribute, a call or a type."""
    call = _CALL.fullmatch(value)
    if _NUMBER.fullmatch(value) or (call and (setting < Setting.CONFIG or not is_random(call[1]))):
        return True
    expression = _EXPRESSION.match(value)
    if not expression:
        return value[0] in b"([{/" and not is_random(value)
    head = expression[1]
    parts = split(head)
    if TELLING.intersection(parts) and not is_noise(head):
        typed = parts[0] in TECHNICAL and parts[-1] in TELLING  # Ed25519SecretKey
        return setting is Setting.CODE or not (
            (DIGIT.search(head) and not typed) or SYMBOL.search(value)
        )
    if _IDENTIFIER.fullmatch(value):
        dotted = b"." in head or b"->" in head or b"::" in head
        plain = setting is Setting.CODE or not DIGIT.search(head) or head.count(b"_") > 1
        return dotted and plain and not is_noise(head)
    return not is_noise(head) and (
        not is_random(value) or b"." in head or (len(head) > 2 and head.lower() in COMMON)
    )


def _is_passphrase(value: bytes, name: Name, setting: Setting) -> bool:
    pieces, parts = value.split(), set(split(value))
    if name.strength < Strength.PASSWORD or value != value.strip():
        return False
    if len(pieces) <= 2 and is_random(value) and all(map(len, pieces)) and not parts & COMMON:
        return bool(DIGIT.search(value) or SYMBOL.search(value))
    if any(mark in value for mark in b"(){}[]<>=:|`"):
        return False
    if setting is Setting.ENV and name.kind == "password" and not _LABEL.fullmatch(value):
        return bool(DIGIT.search(value)) or not parts <= COMMON | PREDICATES
    if parts & TELLING or parts <= COMMON:
        return False
    if setting >= Setting.QUOTED and name.kind == "password" and _is_chosen_sentence(value, parts):
        return True
    if DIGIT.search(value):
        return not parts & GRAMMAR and not parts <= COMMON | TECHNICAL
    seed = len(pieces) >= 12 and value.islower() and len(parts & GRAMMAR) <= 1
    return seed or not (parts & GRAMMAR or _LABEL.fullmatch(value) or len(parts - COMMON) < 2)


def _is_chosen_sentence(value: bytes, parts: set[bytes]) -> bool:
    """`my dog has 3 legs`, or `Horse Staple Blue Moon`: it says nothing about a password."""
    own = [part for part in parts - COMMON - PREDICATES - TECHNICAL if not _is_inflected(part)]
    if parts & MESSAGE or not value.isascii():
        return False
    if DIGIT.search(value):
        return len(own) >= 2 + value[:1].isupper()
    return len(own) >= 3 and (value.istitle() or (value.islower() and len(own) >= 4))


def _is_run_of_words(value: bytes, parts: list[bytes], unusual: list[bytes], name: Name) -> bool:
    """`HorseStapleBlue` or `horse-secret-staple-blue`, which no type or setting is called."""
    if name.kind != "password" or len(parts) < 3 or len(unusual) < 2:
        return False
    if TELLING.intersection(parts):
        return b"-" in value and len(unusual) >= 3
    return value.isalpha() and value[:1].isupper() and parts[-1] not in TYPE_ENDINGS


def _is_made_up(value: bytes, name: Name, setting: Setting) -> bool:
    """Whether something short or wordy, with no spaces, is a secret that a person chose."""
    parts = split(value)
    password = name.strength is Strength.PASSWORD
    if VERSION.fullmatch(value) or MODEL.fullmatch(value) or TIME.fullmatch(value):
        return False
    if name.kind != "password" and setting < Setting.ENV and _DOTTED_NAME.fullmatch(value):
        return False
    if not parts:  # Digits with symbols, or with another script's letters.
        return password and setting >= Setting.CONFIG and bool(value.strip(b"0123456789.-"))
    if CONSTANT.fullmatch(value) and (setting < Setting.ENV or TELLING.intersection(parts)):
        return False
    unusual = [part for part in parts if part not in COMMON]
    if setting >= Setting.SAID and is_random(value) and value.isalnum():
        return setting is not Setting.CODE or (password and not value.isalpha())
    if DIGIT.search(value) or SYMBOL.search(value):
        if TECHNICAL.issuperset(parts) and not is_random(value) and not _SHORT_HEX.fullmatch(value):
            return False
        if setting >= Setting.CONFIG:
            # "db-credentials-v2" names a secret; "password123" is one.
            named = len(parts) > 1 and not SYMBOL.search(value) and TELLING.intersection(parts)
            if named and not _has_own_number(value) and not DIGIT_INSIDE.search(value):
                numbered = name.kind == "password" and (len(unusual) > 1 or _NUMBERED.search(value))
                return bool(numbered or (setting is Setting.ENV and unusual))
            dressed = SYMBOL.search(value) or value.endswith(b"!")
            return name.kind == "password" or setting is Setting.ENV or bool(unusual or dressed)
        if len(value) < (6 if password else 10) or _ADDRESS.fullmatch(value) or b"=" in value[:-2]:
            return False
        if setting is Setting.CODE and _IDENTIFIER.fullmatch(value):
            own = value.endswith(b"!") or any(len(part) > 2 for part in unusual)
            return password and b"_" not in value and own
        return password or (setting > Setting.NEAR and _has_own_number(value))
    if len(value) >= 8 and len(parts) > len(value) / 3 and value.isalpha() and len(unusual) > 1:
        return setting is not Setting.CODE and (password or setting >= Setting.CONFIG)  # aQxTrbPw
    if not unusual or setting is Setting.NEAR:
        return False
    if setting is not Setting.CODE and _is_run_of_words(value, parts, unusual, name):
        return True
    if setting is Setting.ENV:
        return not _is_code(value, Setting.CODE) or not any(mark in value for mark in b".([")
    if TELLING.intersection(parts):
        return password and setting is Setting.QUOTED and b"super" in parts
    if setting < Setting.CONFIG:
        return len(unusual) >= 3 and value.count(b"-") >= 2
    if name.kind != "password":
        chosen = len(unusual) >= 3 and b"_" not in value and b"." not in value
        return chosen or (len(parts) == 1 and len(value) >= (11 if password else 16))
    if setting is Setting.CONFIG:
        return (
            value.islower() and value.isalpha() and value not in PREDICATES and len(value) >= 6
        ) or b"-" in value[1:]
    return not _LABEL.fullmatch(value) and value[0] not in b"#.-[" and value[-1] not in b":"
