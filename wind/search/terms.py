"""How text and queries become terms. Each engine splits and stems; this does the rest.

Deleting from the index needs the very terms that went in, so a change to `for_index` needs a
migration that rebuilds the index.
"""

import re
import unicodedata

from msgspec import Struct

MAX_WORDS = 40
LONGEST_IDENTIFIER = 64

# Scripts written without spaces. Each character is a term, so a phrase finds any run of them.
_UNSPACED = (
    "[\u0e01-\u0eff\u1780-\u17d2\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U000323af]+"
)
_NON_ASCII = re.compile("[^\x00-\x7f]+")
_ASCII = bytes(range(128))
_SHAPES = b"".join(
    b"A" if byte.isupper() else b"a" if byte.isalnum() else b" "
    for byte in (bytes([number]) for number in range(256))
)
_HUMP_IN_SHAPE = re.compile(b"A(?:(?<=aA)|Aaa)")
_HUMP = re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
TOKEN = re.compile(r"[^\W_]+")
_FILLER = re.compile(
    "a|an|and|are|as|at|be|by|can|did|do|does|for|from|how|i|in|is|it|of|on|or|that|the|this|to|was"
    "|we|were|what|when|where|which|who|why|with"
)


class Word(Struct):
    typed: str  # In lower case, for finding it in a snippet.
    spellings: list[list[str]]  # Each a run of terms.


def for_index(text: str) -> str:
    """Return `text`, followed by the parts of its camelCase identifiers."""
    data = text.encode()
    # Byte tables, since a pattern that looks at each character would take most of indexing's time.
    beyond_ascii = "" if text.isascii() else data.translate(None, _ASCII).decode()
    if _spaced(beyond_ascii) != beyond_ascii:
        text = _NON_ASCII.sub(lambda run: _spaced(run[0]), text)
    shape = data.translate(_SHAPES) + b" "
    humped, end = {}, 0
    while hump := _HUMP_IN_SHAPE.search(shape, end):
        start, end = shape.rfind(b" ", 0, hump.start()) + 1, shape.index(b" ", hump.start())
        if end - start <= LONGEST_IDENTIFIER:
            humped[data[start:end]] = True
    return f"{text}\n{_HUMP.sub(' ', b' '.join(humped).decode())}" if humped else text


def words(query: str) -> list[Word]:
    """Split a query into words. Punctuation only separates terms, so none is a syntax error."""
    found = []
    for typed in query.split():
        spaced = _spaced(typed)
        whole, parts = TOKEN.findall(spaced), TOKEN.findall(_HUMP.sub(" ", spaced))
        if whole:
            bare = re.sub(r"^[\W_]+|[\W_]+$", "", typed).lower()
            found.append(Word(bare, [whole] if parts == whole else [whole, parts]))
    return found[:MAX_WORDS]


def telling(all_words: list[Word]) -> list[Word]:
    return [word for word in all_words if not _FILLER.fullmatch(word.typed)] or all_words


def _spaced(text: str) -> str:
    if text.isascii():  # The pattern takes longer to compile than a search to run.
        return text
    normal = unicodedata.normalize("NFKC", text)
    return re.sub(_UNSPACED, lambda run: f" {' '.join(run[0])} ", normal)
