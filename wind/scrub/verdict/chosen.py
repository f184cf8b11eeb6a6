"""Decides whether something short or wordy, with no spaces, is a secret that a person chose."""

from wind.scrub.syntax import Pattern
from wind.scrub.values import CONSTANT, DIGIT, DIGIT_INSIDE, MODEL, SYMBOL, TIME, VERSION, is_random
from wind.scrub.verdict.candidate import Candidate, Syntax, decide
from wind.scrub.verdict.code import IDENTIFIER, is_code
from wind.scrub.verdict.passphrase import LABEL, describes
from wind.scrub.vocabulary import TECHNICAL, TYPE_ENDINGS

_SHORT_HEX = Pattern(rb"[0-9a-f]{10,}")
_NUMBERED = Pattern(rb"\d\d\Z")
_DOTTED_NAME = Pattern(rb"(?:[a-z]{2,12}\.){2,}(?:[a-z]{2,12}|\d{1,4})")
_ADDRESS = Pattern(rb"[\w.+-]+@[a-z][\w-]*(?:\.[a-z][\w-]*)*\.[a-z]{2,}")


def version_model_or_time(it: Candidate) -> bool | None:
    value = it.value
    return (
        False
        if VERSION.fullmatch(value) or MODEL.fullmatch(value) or TIME.fullmatch(value)
        else None
    )


def dotted_name(it: Candidate) -> bool | None:
    doubtful = it.name.kind != "password" and it.syntax < Syntax.ENV
    return False if doubtful and _DOTTED_NAME.fullmatch(it.value) else None


def without_words(it: Candidate) -> bool | None:
    """Cut digits with symbols, or with another script's letters, as a password in a setting."""
    if it.parts:
        return None
    decimal = not it.value.strip(b"0123456789.-")
    return it.has_strongest_name and it.syntax >= Syntax.CONFIG and not decimal


def constant(it: Candidate) -> bool | None:
    doubtful = it.syntax < Syntax.ENV or it.mentions_secrets
    return False if doubtful and CONSTANT.fullmatch(it.value) else None


def short_and_random(it: Candidate) -> bool | None:
    if it.syntax is Syntax.NEAR or not it.value.isalnum() or not is_random(it.value):
        return None
    return it.syntax is not Syntax.CODE or (it.has_strongest_name and not it.value.isalpha())


def with_digits_or_symbols(it: Candidate) -> bool | None:
    return decide(ORNATE_STEPS, it) if DIGIT.search(it.value) or SYMBOL.search(it.value) else None


def jumbled_letters(it: Candidate) -> bool | None:
    """Cut jumbled letters such as `aQxTrbPw`."""
    size = len(it.value)
    if size < 8 or len(it.parts) <= size / 3 or not it.value.isalpha() or len(it.unusual) < 2:
        return None
    return it.syntax is not Syntax.CODE and (it.has_strongest_name or it.syntax >= Syntax.CONFIG)


def ordinary_or_only_near(it: Candidate) -> bool | None:
    return False if not it.unusual or it.syntax is Syntax.NEAR else None


def run_of_words(it: Candidate) -> bool | None:
    """Cut `HorseStapleBlue` or `horse-secret-staple-blue`, which no type or setting is called."""
    if it.syntax is Syntax.CODE or it.name.kind != "password":
        return None
    if len(it.parts) < 3 or len(it.unusual) < 2:
        return None
    if it.mentions_secrets:
        return (b"-" in it.value and len(it.unusual) >= 3) or None
    return (
        it.value.isalpha() and it.value[:1].isupper() and it.parts[-1] not in TYPE_ENDINGS
    ) or None


def word_in_an_env_file(it: Candidate) -> bool | None:
    if it.syntax is not Syntax.ENV:
        return None
    punctuated = any(mark in it.value for mark in b".([")
    return not (punctuated and is_code(Candidate(it.value, it.name, Syntax.CODE)))


def word_about_secrets(it: Candidate) -> bool | None:
    """Keep `current-password`, but not `supersecret`."""
    if not it.mentions_secrets:
        return None
    return it.has_strongest_name and it.syntax is Syntax.QUOTED and b"super" in it.parts


def word_in_prose_or_code(it: Candidate) -> bool | None:
    if it.syntax >= Syntax.CONFIG:
        return None
    return len(it.unusual) >= 3 and it.value.count(b"-") >= 2


def word_as_a_token(it: Candidate) -> bool | None:
    if it.name.kind == "password":
        return None
    several = len(it.unusual) >= 3 and b"_" not in it.value and b"." not in it.value
    return several or (
        len(it.parts) == 1 and len(it.value) >= (11 if it.has_strongest_name else 16)
    )


def unquoted_word(it: Candidate) -> bool | None:
    if it.syntax is not Syntax.CONFIG:
        return None
    value = it.value
    plain = value.islower() and value.isalpha() and not describes(value) and len(value) >= 6
    return plain or b"-" in value[1:]


def quoted_word(it: Candidate) -> bool:
    """Cut any word but a label or a selector."""
    return not LABEL.fullmatch(it.value) and it.value[0] not in b"#.-[" and it.value[-1] not in b":"


def technical_term(it: Candidate) -> bool | None:
    """Keep `sha256` and `utf8`."""
    term = TECHNICAL.issuperset(it.parts) and not is_random(it.value)
    return False if term and not _SHORT_HEX.fullmatch(it.value) else None


def name_of_a_secret(it: Candidate) -> bool | None:
    """Keep `db-credentials-v2`, which names a secret. `password123` is one."""
    value = it.value
    if it.syntax < Syntax.CONFIG or len(it.parts) < 2 or not it.mentions_secrets:
        return None
    if SYMBOL.search(value) or it.has_own_number or DIGIT_INSIDE.search(value):
        return None
    numbered = it.name.kind == "password" and (len(it.unusual) > 1 or _NUMBERED.search(value))
    return bool(numbered or (it.syntax is Syntax.ENV and it.unusual))


def ornate_in_a_setting(it: Candidate) -> bool | None:
    if it.syntax < Syntax.CONFIG:
        return None
    sure = it.name.kind == "password" or it.syntax is Syntax.ENV
    return sure or bool(it.unusual or SYMBOL.search(it.value) or it.value.endswith(b"!"))


def short_address_or_assignment(it: Candidate) -> bool | None:
    short = len(it.value) < (6 if it.has_strongest_name else 10)
    return False if short or _ADDRESS.fullmatch(it.value) or b"=" in it.value[:-2] else None


def ornate_identifier(it: Candidate) -> bool | None:
    """Keep `value2` in code, but not `walnut41`."""
    if it.syntax is not Syntax.CODE or not IDENTIFIER.fullmatch(it.value):
        return None
    own = it.value.endswith(b"!") or any(len(part) > 2 for part in it.unusual)
    return it.has_strongest_name and b"_" not in it.value and own


def ornate_in_prose(it: Candidate) -> bool:
    return it.has_strongest_name or (it.syntax > Syntax.NEAR and it.has_own_number)


STEPS = (
    version_model_or_time,
    dotted_name,
    without_words,
    constant,
    short_and_random,
    with_digits_or_symbols,
    jumbled_letters,
    ordinary_or_only_near,
    run_of_words,
    word_in_an_env_file,
    word_about_secrets,
    word_in_prose_or_code,
    word_as_a_token,
    unquoted_word,
    quoted_word,
)
# For a value with digits or symbols.
ORNATE_STEPS = (
    technical_term,
    name_of_a_secret,
    ornate_in_a_setting,
    short_address_or_assignment,
    ornate_identifier,
    ornate_in_prose,
)
