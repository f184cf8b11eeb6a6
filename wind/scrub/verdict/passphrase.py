"""Decides whether several words are a password, or a label or a message about one."""

from wind.scrub.syntax import Pattern
from wind.scrub.values import DIGIT, SYMBOL, is_random
from wind.scrub.verdict.candidate import Candidate, Syntax
from wind.scrub.vocabulary import (
    COMMON,
    GRAMMAR,
    MESSAGE,
    PREDICATE_BEGINNINGS,
    PREDICATE_ENDINGS,
    PREDICATES,
    TECHNICAL,
)

LABEL = Pattern(rb"[A-Z\x80-\xff][a-z\x80-\xff]+[.:!?]?(?: .*)?|(?i:passw|contrase|senha)[^\d@!]*")


def is_chosen_words(value: bytes) -> bool:
    """Tell whether plain words after "the password is" are the password, and do not describe it."""
    pieces = value.lower().split()
    if len(value) < 6 or len(pieces) == 2 or (pieces[0] in COMMON and pieces[0] != b"correct"):
        return False
    describing = list(map(describes, pieces))
    if len(pieces) == 1:
        return not describing[0]
    begins_well = not describing[0] or pieces[0] == b"correct" or len(pieces) >= 12
    return begins_well and GRAMMAR.isdisjoint(pieces) and describing.count(False) >= 3


def no_place_for_words(it: Candidate) -> bool | None:
    """Keep words under a name like `token`, and a fragment with a space at its edge."""
    return False if not it.has_strongest_name or it.value != it.value.strip() else None


def random_with_one_space(it: Candidate) -> bool | None:
    if len(it.value.split()) > 2 or not is_random(it.value) or not COMMON.isdisjoint(it.parts):
        return None
    return bool(DIGIT.search(it.value) or SYMBOL.search(it.value))


def code_or_markup(it: Candidate) -> bool | None:
    return False if any(mark in it.value for mark in b"(){}[]<>=:|`") else None


def words_in_an_env_file(it: Candidate) -> bool | None:
    if it.syntax is not Syntax.ENV or it.name.kind != "password" or LABEL.fullmatch(it.value):
        return None
    return bool(DIGIT.search(it.value)) or not PREDICATES.issuperset(it.unusual)


def everyday_words(it: Candidate) -> bool | None:
    """Keep a text about secrets, or one with no unusual word."""
    return False if it.mentions_secrets or not it.unusual else None


def chosen_sentence(it: Candidate) -> bool | None:
    """Cut `my dog has 3 legs` or `Horse Staple Blue Moon`, which say nothing about a password."""
    value = it.value
    if it.syntax < Syntax.QUOTED or it.name.kind != "password":
        return None
    if not MESSAGE.isdisjoint(it.parts) or not value.isascii():
        return None
    own = sum(not describes(part) for part in set(it.parts))
    if DIGIT.search(value):
        return own >= 2 + value[:1].isupper() or None
    return (own >= 3 and value.istitle()) or (own >= 4 and value.islower()) or None


def words_with_a_number(it: Candidate) -> bool | None:
    if not DIGIT.search(it.value):
        return None
    return GRAMMAR.isdisjoint(it.parts) and not TECHNICAL.issuperset(it.unusual)


def seed_phrase(it: Candidate) -> bool | None:
    long = len(it.value.split()) >= 12 and it.value.islower()
    return (long and len(GRAMMAR.intersection(it.parts)) <= 1) or None


def unrelated_words(it: Candidate) -> bool:
    prose = not GRAMMAR.isdisjoint(it.parts) or LABEL.fullmatch(it.value)
    return not prose and len(set(it.unusual)) >= 2


def describes(word: bytes) -> bool:
    """Tell whether `word` is one that a sentence about a password would use."""
    if word in COMMON or word in PREDICATES or word in TECHNICAL:
        return True
    inflected = word.endswith(PREDICATE_ENDINGS) or word.startswith(PREDICATE_BEGINNINGS)
    return inflected and not is_random(word)


STEPS = (
    no_place_for_words,
    random_with_one_space,
    code_or_markup,
    words_in_an_env_file,
    everyday_words,
    chosen_sentence,
    words_with_a_number,
    seed_phrase,
    unrelated_words,
)
