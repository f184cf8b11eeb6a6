"""What search knows of English, beyond the engines' stemmers."""

import re
from functools import lru_cache

_STOP_WORDS = """
    a an the this that these those some any each every both either such other another
    i me my mine myself we us our ours ourselves you your yours yourself he him his himself
    she her hers herself it its itself they them their theirs themselves
    someone somebody something anyone anybody anything
    what when where which who whom whose why how whether
    am is are was were be been being do does did doing done have has had having
    can cannot could may might must shall should will would
    and or but nor if so than then as because while though although
    of in on at to for from by with about into onto over through during between among
    after before since until up out off there here not no
    many much very too also just ever still yet again really please likely
"""
# Words that more often frame a question than say what it is about.
_LIGHT_WORDS = """
    according actually all already ask back cause consider decide describe discuss down earlier
    end exactly get give go happen instead know last lately let like make mention more most need
    now once one only own previous previously put real reason recent recently remember remind say
    see take talk tell thing think tried try under use using want way
"""
# A stemmer only cuts endings. Forms that are common as other words (left, found, saw) are here
# too, since a question says "did … find" of what a turn says was found.
_IRREGULAR = """
    become became, begin began begun, bite bitten, blow blew blown, break broke broken,
    bring brought, build built, buy bought, catch caught, child children, choose chose chosen,
    come came, deal dealt, die died dying, dig dug, draw drew drawn, drink drank, drive drove
    driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found,
    fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    index indices, keep kept, know knew known, lead led, leave left, lend lent, lose lost,
    make made, man men, mean meant, meet met, mouse mice, override overrode overridden,
    overwrite overwrote overwritten, pay paid, person people, rebuild rebuilt, rewrite rewrote
    rewritten, ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold,
    send sent, shoot shot, show shown, shrink shrank shrunk, sing sang sung, sit sat, sleep slept,
    speak spoke spoken, speed sped, spend spent, stand stood, steal stole stolen, stick stuck,
    swim swam, take took taken, teach taught, tell told, think thought, throw threw thrown,
    understand understood, undo undid undone, wake woke woken, wear wore worn, win won,
    woman women, write wrote written
"""
_MONTHS = "january february march april may june july august september october november december"

STOP_WORDS = frozenset(_STOP_WORDS.split())
_LIGHT = frozenset(_LIGHT_WORDS.split())
MONTHS = _MONTHS.split()
FORMS = {form: group for group in map(str.split, _IRREGULAR.split(",")) for form in group}

_CLITIC = re.compile("(?<=.)['\u2019](s|d|m|ll|re|ve)$", re.IGNORECASE)


def without_clitic(word: str) -> str:
    """Cut the end off a word such as "Ada's" or "we've". Any "didn't" is as good as "not"."""
    word = word.replace("\u2019", "'")
    if "'" not in word:
        return word
    return "not" if word.lower().endswith("n't") else _CLITIC.sub("", word)


def is_light(word: str) -> bool:
    base = FORMS.get(word, [word])[0]
    cuts = (base.removesuffix(end) for end in ("", "s", "d", "ed", "ing"))
    return not _LIGHT.isdisjoint(cuts)


def date_words(time: str) -> tuple[str, ...]:
    """List the words by which a question may name the date of an RFC 3339 time."""
    year, month, day = time[:4], int(time[5:7]), str(int(time[8:10]))
    return (year, MONTHS[month - 1], day, *(day + end for end in ("st", "nd", "rd", "th")))


@lru_cache
def root(word: str) -> str:
    """Return the start that a lower-case word's regular forms have in common, roughly."""
    cut = re.sub(r"(?<=...)(ations?|ments?|ions?|ings?|ie[sd]|e[sd]|ly|[sye])$", "", word)
    return cut[:-1] if cut != word and len(cut) > 3 and cut[-1] == cut[-2] else cut
