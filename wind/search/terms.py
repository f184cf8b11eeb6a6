"""How text and queries become terms. Each engine splits and stems; this does the rest.

Deleting from the index needs the very terms that went in, so a change to `for_index` needs a
migration that rebuilds the index.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import pairwise

from msgspec import Struct

from wind.search import english

MAX_WORDS = 40
LONGEST_IDENTIFIER = 64
LONGEST_TERM = 100

# Scripts written without spaces. Each character is a term, so a phrase finds any run of them.
# These are the first and last letters of each range.
_UNSPACED = ["ก\u0eff", "ក្", "ぁヺ", "ーヿ", "㐀鿿", "가힣", "豈\ufaff", "𠀀𲎯"]
_NON_ASCII = re.compile("[^\x00-\x7f]+")
_ASCII = bytes(range(128))
_SHAPES = b"".join(
    b"A" if byte.isupper() else b"a" if byte.isalnum() else b" "
    for byte in (bytes([number]) for number in range(256))
)
_HUMP_IN_SHAPE = re.compile(b"A(?:(?<=aA)|Aaa)[^ ]*+")
_HUMP = re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
TOKEN = re.compile(r"[^\W_]+")
_ACCENTED = "[\u00c0-\u024f\u1e00-\u1eff\uff01-\uff5e]"  # With the full-width forms.
_ACCENTS = "(?<=[a-z])[\u0300-\u036f]+"


class Word(Struct):
    typed: str  # In lower case, without the punctuation around it.
    spellings: list[list[str]]  # Each a run of terms. The first is as typed.
    unfinished: bool = False  # It stands for any word that it is the start of.

    @property
    def is_compound(self) -> bool:
        """Tell an identifier, a path or a run of CJK from a plain word."""
        return any(run[1:] for run in self.spellings)


def for_index(text: str) -> str:
    """Return `text`, followed by the parts of its camelCase identifiers."""
    data = text.encode()
    # Byte tables, since a pattern that looks at each character would take most of indexing's time.
    beyond_ascii = "" if text.isascii() else data.translate(None, _ASCII).decode()
    if _spaced(beyond_ascii) != beyond_ascii:
        text = _NON_ASCII.sub(lambda run: _spaced(run[0]), text)
    shape = data.translate(_SHAPES)
    ends = map(re.Match.end, _HUMP_IN_SHAPE.finditer(shape))
    humped = dict.fromkeys([data[shape.rfind(b" ", 0, end) + 1 : end] for end in ends])
    parts = [_split(one) for one in humped if len(one) <= LONGEST_IDENTIFIER]
    return f"{text}\n{' '.join(parts)}" if parts else text


@lru_cache(maxsize=4096)
def _split(identifier: bytes) -> str:
    return _HUMP.sub(" ", identifier.decode())


def words(query: str) -> list[Word]:
    """List the words that a query is ranked by: each once, and no stop words if it has others."""
    pieces = list(map(_bare, query.split()))
    typed = list(map(english.without_clitic, pieces))
    telling = [
        word
        for n, word in enumerate(typed)
        if word and not _is_stop_word(word, typed[n - 1] if n else "", typed[n + 1 : n + 2])
    ]
    found = {word.typed: word for word in map(_word, telling or pieces) if word.spellings[0]}
    return list(found.values())[:MAX_WORDS]


def phrase(query: str) -> Word:
    """Return the whole query as one word. Punctuation only separates terms: there is no syntax."""
    return Word(" ".join(query.lower().split()), [TOKEN.findall(_spaced(query))[: 2 * MAX_WORDS]])


def parts(word: Word) -> list[Word]:
    """List what to look for in place of a word that is found nowhere."""
    typed = unicodedata.normalize("NFKC", word.typed)
    if typed.isascii() and typed.isalnum():
        return []
    if unspaced := list(filter(_is_unspaced, typed)):
        if len(typed) < (3 if "\uac00" <= unspaced[0] <= "\ud7a3" else 5):  # Korean has spaces.
            return []
        pairs = [x + y for x, y in pairwise(typed) if x in unspaced and y in unspaced]
        rest = "".join(" " if letter in unspaced else letter for letter in typed)
        return words(" ".join([rest, *pairs]))
    if re.fullmatch(r"[^\W\d_]+([-/,\u2013\u2014][^\W\d_]+)+", typed):
        return words(" ".join(TOKEN.findall(typed)))
    file_name = re.sub(r".*[/\\]|(:\d+)+$", "", typed)  # Its folder and line were another's.
    return words(file_name) if file_name != typed else []


def stems(text: str) -> list[str]:
    """Split and stem text as SQLite does."""
    import Stemmer  # Most searches of the local store do without it.

    tokens = TOKEN.findall(folded(text))
    stem = Stemmer.Stemmer("porter", 0).stemWord  # A new one, since it is not thread-safe.
    known = {x: stem(x[:LONGEST_TERM]) if len(x) > 2 else x for x in set(tokens)}
    return list(map(known.__getitem__, tokens))


def folded(text: str) -> str:
    """Put text in lower case, and take the accents off Latin letters."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFD", text.lower().replace("\u03c2", "\u03c3"))  # Final sigma.
    return unicodedata.normalize("NFC", re.sub(_ACCENTS, "", text))


def unaccented(text: str) -> str:
    """Take accents off Latin letters, as the index does, and keep every character in its place."""
    return text if text.isascii() else re.sub(_ACCENTED, lambda found: _plain(found[0]), text)


@cache
def _plain(letter: str) -> str:
    base = unicodedata.normalize("NFKD", letter)[0]
    return base if base.isascii() else letter


def _bare(piece: str) -> str:
    return piece if piece.isalnum() else re.sub(r"^[\W_]+|[\W_]+$", "", piece)


def _is_stop_word(word: str, before: str, after: list[str]) -> bool:
    if before and word == "May":
        return False
    if before.lower() in ("what", "which") and after == ["of"]:  # As in "what kind of".
        return word.lower().removesuffix("s") in ("kind", "sort", "type")
    return word.lower() in english.STOP_WORDS


def _word(typed: str) -> Word:
    spaced, lower = _spaced(typed), typed.lower()
    whole, split = TOKEN.findall(spaced), TOKEN.findall(_HUMP.sub(" ", spaced))
    forms = [[form] for form in english.FORMS.get(lower, ()) if form != lower]
    return Word(lower, [whole, *([split] if split != whole else forms)])


def _is_unspaced(letter: str) -> bool:
    return any(ends[0] <= letter <= ends[1] for ends in _UNSPACED)


class _Spacing(dict[int, str]):
    """A table for `str.translate`. A pattern would take longer to compile than a search to run."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        return self.setdefault(code, f" {letter} " if _is_unspaced(letter) else letter)


_SPACING = _Spacing()


def _spaced(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_SPACING)
