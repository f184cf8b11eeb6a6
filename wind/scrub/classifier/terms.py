"""Splits a line into terms, which are its names and words, and tells what role each one plays."""

from functools import lru_cache
from itertools import pairwise

from wind.scrub import names, translations
from wind.scrub.names import Strength
from wind.scrub.rule import MARKER_START
from wind.scrub.syntax import Pattern, words
from wind.scrub.values import is_random
from wind.scrub.vocabulary import SENSITIVE

VALUE = b"<value>"  # Stands for a random value, or for the marker that has replaced one.
SECRET_ROLES = (b"password", b"secret", b"token", b"key")

_ROLES = {
    b"id": words("""
        id ids uuid guid uid identifier hash digest sha md checksum fingerprint thumbprint etag ref
        nonce commit rev revision version trace request serial kid jti sid rid oid cursor integrity
        slug tag build job run correlation span branch snapshot model
    """),
    b"login": words("login auth user username admin root connect connection signin logon"),
    b"public": words("public pub pubkey publishable"),
    b"neutral": words("value val text old new current"),
}
_LETTER = rb"(?:[A-Za-z]|[\xc3-\xdf][\x80-\xbf]|[\xe0\xe1\xe4-\xed][\x80-\xbf]{2}|\xe3[\x81-\x83].)"
_PIECE = Pattern(
    rb"\[REDACTED:[a-z0-9-]++\]|(?<![\w-])-[A-Za-z]\b|[\w+/!#%%*^@-]{8,}+(?![\xc3-\xe1])"
    rb"|%s(?:[\w-]++|%s)*" % (_LETTER, _LETTER)
)
_NAME = Pattern(rb"\A-[A-Za-z]\Z|[A-Za-z][\w-]*+")
_HAS_NUMBER = Pattern(rb"[A-Za-z][!#@-]?\d\d|\d[A-Za-z]")
_UNSPACED_LETTER = Pattern(rb"[\xe3-\xed][\x80-\xbf]{2}")


def of(line: bytes) -> list[bytes]:
    found: list[bytes] = []
    for piece in _PIECE.compiled.findall(line):
        found += _in_piece(piece)
    return found


@lru_cache(maxsize=8192)
def _in_piece(piece: bytes) -> list[bytes]:
    if piece.startswith(MARKER_START) or (_HAS_NUMBER.search(piece) and is_random(piece)):
        return [VALUE]
    return _NAME.compiled.findall(piece) if piece.isascii() else [piece]


@lru_cache(maxsize=8192)
def words_of(term: bytes) -> list[bytes]:
    """Return a name's last words; in other scripts, pairs of letters or the start of the word."""
    if term == VALUE or term.startswith(b"-"):
        return [term]
    if term.isascii():
        return names.split(term)[-5:]
    if letters := _UNSPACED_LETTER.compiled.findall(term):
        return [*names.split(term), *map(b"".join, pairwise(letters))][-8:] or letters
    return [term.decode(errors="replace").lower()[:5].encode()]


def roles(terms: list[bytes]) -> list[bytes]:
    """Return each term's role, which is empty for most."""
    return [
        _role(b"%s %s" % (before, term) if term.lower() in SENSITIVE and before.isalpha() else term)
        for before, term in pairwise([b"", *terms])
    ]


@lru_cache(maxsize=8192)
def _role(phrase: bytes) -> bytes:
    if phrase == VALUE:
        return b"value"
    name, parts = names.in_phrase(phrase), words_of(phrase)
    if name.strength >= Strength.TOKEN:
        return name.kind.encode() if name.kind.encode() in SECRET_ROLES else b"key"
    if name.strength:
        return b"weak%d" % name.strength
    if parts[-1] in _ROLES[b"id"]:
        return b"id"
    is_foreign_fact = not phrase.isascii() and translations.is_about_something_else(phrase)
    if is_foreign_fact or not _ROLES[b"public"].isdisjoint(parts):
        return b"public"
    if not SENSITIVE.isdisjoint(parts):
        return b"about"
    is_fact = names.has_label(parts[-1]) or names.is_fact(parts[-1])
    return next((role for role, its in _ROLES.items() if parts[-1] in its), b"fact" * is_fact)
