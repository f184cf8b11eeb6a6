"""A value after a word for a secret in another language, with or without spaces."""

from collections.abc import Iterator

from wind.scrub import names, translations
from wind.scrub.names import Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules import below, columns, records
from wind.scrub.rules.lines import line_at
from wind.scrub.rules.parsing import Value, bare_at, cut_if_secret, value_at
from wind.scrub.syntax import ALNUM, QUOTE, Pattern, run_start, unescaped
from wind.scrub.translations import expression
from wind.scrub.verdict.candidate import Syntax

_PARTICLES = expression("是, 为, 為, は, が, を, 는, 은, 을, 를, ：, ＝, —, –, →")  # noqa: RUF001
_VERBS = expression(
    "es, é, è, est, ist, lautet, is, jest, je, är, er, on, là, adalah, это, на, هي, هو, a, à, para,"
    "to, por, auf, en, in, na, 成, 로, -"
)
_ENGLISH = rb"(?i:password|secret|token|key)"
# An English word in a foreign sentence.
_BORROWED = rb"%s(?: ?%s| (?:%s|d[eioa]l? |d'|pour |per |voor |f(?:\xc3\xbc|\\+u00fc)r ))" % (
    _ENGLISH,
    expression("是, 为, 為, は, 는, 은"),
    expression("é, è, для, от, доступа"),
)
_WORD = Pattern(rb"%s|%s" % (translations.TRIGGER, _ENGLISH))
_END_OF_CLAUSE = rb"\xe3\x80\x82|\\++u3002|\xef\xbc\x8c|\\++uff0[cC]"
_LETTER = rb"(?:(?!%s)(?:[A-Za-z_'()\x80-\xff-]|\\++u[0-9a-fA-F]{4}))" % _END_OF_CLAUSE
_OPENING = rb"(?:[ *]|%s){0,8}+" % expression("「, “, «, 【, ：")  # noqa: RUF001
_THEN_VALUE = rb"%s(?=%s?[!#-\[\]-~]{4})" % (_OPENING, QUOTE)
_SIGN = rb"[*\]]{0,2}%s? {0,20}(?:=>|:=|[:=|]|%s)" % (QUOTE, _PARTICLES)
# From the word to the value, and how sure that makes it.
_LINKS = (
    (Pattern(rb"[A-Z_]{0,30}+=(?<=[A-Z]=)"), Syntax.CONFIG),
    (Pattern(rb"s?%s%s" % (_SIGN, _THEN_VALUE)), Syntax.SAID),
    (
        Pattern(rb"(?:%s|[ .](?=\S)){0,40}?(?:%s| ?%s )%s" % (_LETTER, _SIGN, _VERBS, _THEN_VALUE)),
        Syntax.APART,
    ),
    (Pattern(rb"(?:(?= )|(?<=[\x80-\xff])|(?<=\\u....))%s" % _THEN_VALUE), Syntax.APART),
)
_WORDING = Pattern(rb"[A-Za-z][a-z -]*|.*%0A.*")
_END_OF_ASCII = Pattern(rb"[\x80-\xff]|\\++u|[&;,][A-Za-z_]{3,}=|</")
_AROUND = 32  # Bytes on each side of a word's end.
_BASE64 = Pattern(rb"[A-Za-z0-9+/]{%d}" % (2 * _AROUND))
_WORD_CHARACTERS = ALNUM + b" _-\\" + bytes(range(0x80, 0x100))


def _read(data: bytes, at: int) -> Iterator[Cut]:
    if not (word := _WORD.match(data, at)):
        return
    before = unescaped(data[run_start(data, at, _WORD_CHARACTERS, 160) : at])
    before = before.replace(b"\\t", b" ").rpartition(b"\\n")[2][-24:]
    name = names.in_phrase(before + unescaped(word[0]))
    if name.strength is Strength.NONE:
        return
    name = name._replace(strength=max(name.strength, Strength.MAYBE))
    if cuts := _beside(data, word.end(), name):
        yield from cuts
    elif record := list(records.values(data, at, word.end(), name)):
        yield from record
    elif not _WORD.search(data, word.end(), line_at(data, at).end):  # Once a line.
        yield from columns.read(data, at)
        yield from below.read(data, at)


def _beside(data: bytes, at: int, name: Name) -> list[Cut]:
    """Cut the value that follows on the same line, with only words and a sign or verb between."""
    for pattern, syntax in _LINKS:
        link = pattern.match(data, at)
        if not link or _is_about_something_else(unescaped(link[0])):
            continue
        value = value_at(data, link.end())
        if value and not value.quoted:
            value = bare_at(data, link.end(), _END_OF_ASCII)
        if value and (syntax is Syntax.CONFIG or not _is_wording(data, value)):
            in_code = not value.quoted and link[0].endswith(b" = ")
            if cuts := list(cut_if_secret(data, value, name, Syntax.APART if in_code else syntax)):
                return cuts
    return []


def _is_wording(data: bytes, value: Value) -> bool:
    """Tell a label or a message. A foreign word can look random to rules that know English."""
    text = unescaped(data[value.start : value.end])
    return not text.isascii() or bool(_WORDING.fullmatch(text))


def _is_about_something_else(words: bytes) -> bool:
    return translations.is_about_something_else(words) or names.has_label(words)


def _is_within_base64(data: bytes, at: int) -> bool:
    """Tell a word that is spelled by chance, as in an image or the signature of a thought."""
    return at >= _AROUND and bool(_BASE64.match(data, at - _AROUND))


RULES = [Rule(translations.TRIGGER, _read, _is_within_base64), Rule(_BORROWED, _read)]
