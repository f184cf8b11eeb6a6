"""Says how sure the classifier must be to overrule a rule. A leak costs more than a false alarm."""

from wind.scrub import names
from wind.scrub.classifier import context, shapes, terms
from wind.scrub.classifier.candidates import LONGEST
from wind.scrub.names import Strength
from wind.scrub.rule import Cut
from wind.scrub.syntax import BREAK, Pattern
from wind.scrub.values import DIGIT, OBJECT_ID, RESOURCE_WORDS, has_noise, is_noise, is_random
from wind.scrub.vocabulary import COMMON, DESIGN

# The score, in log-odds, above which a rule's cut stands.
LEAST = -0.2
LEAST_IF_CHOSEN = -1.5  # The cases have fewer ways of choosing a password than people do.
LEAST_IF_ASSIGNED = -1.5

_LINES_IN_SIGHT = 4
_BREAK = Pattern(BREAK)
_ASSIGNED = Pattern(
    rb"""(?:\\(?:[nrt]|u[0-9a-fA-F]{4})|(?<![\w.\\-])|(?<=\\)(?![nrtu]))"""
    rb"""(?:(--[\w-]{1,80}+) |((?:[A-Za-z]{3,10}+ (?=[Kk]ey|[Tt]oken))?[\w.-]{1,80}+)"""
    rb"""(?: \([\w ,]{1,40}+\))?[\\"'\]]*+ {0,40}+(?:[:=]|:=|=>)) *+[\\"']*+\Z"""
)
_ELEMENT = Pattern(rb"<(\w{1,60}+)>\Z")
_SHORT_ID = Pattern(rb"[0-9a-f]{8}|[0-9A-F]{8,16}")
_PASSWORD_SYMBOL = Pattern(rb"[!#$%&*@^]")
_PLURAL = Pattern(rb"(?i:token|secret)[sS]\Z")
_PATH_LIKE = Pattern(rb"[a-z][/:][a-z\d]|\.[a-z]+\.")
# Another sort of token may be a design token, or a parser's.
_CREDENTIAL_TOKEN = Pattern(rb"(?i:api|access|auth|refresh|bearer|bot|secret|admin|deploy)")
_WORDS_OF_NAMES = COMMON | RESOURCE_WORDS | DESIGN


def least_score(text: bytes, cut: Cut) -> float | None:
    """Return the score above which the cut stands, or None if it stands whatever is around it."""
    value, label = text[cut.start : cut.end], _label(text, cut.start)
    name = names.classify(label)
    is_id_shaped = shapes.of(value) in (b"hex", b"upper-hex", b"uuid", b"digits")
    if name.strength < Strength.MAYBE:
        is_chosen = shapes.is_wordy(value) or (cut.kind == "password" and not is_id_shaped)
        return LEAST_IF_CHOSEN if is_chosen else LEAST
    if name.kind != "password" and (
        _SHORT_ID.fullmatch(value) or (is_id_shaped and _PLURAL.search(label))
    ):
        return LEAST
    if name.strength < Strength.TOKEN:
        # Under a name like `node_key`, only what looks like an id or a public key is in doubt.
        is_generated = has_noise(value) and not is_id_shaped and not value.endswith(b"=")
        return None if label.isupper() or is_generated else LEAST_IF_ASSIGNED
    is_vague = name.ambiguous or (name.kind == "token" and not _CREDENTIAL_TOKEN.search(label))
    return LEAST_IF_ASSIGNED if is_vague and _may_be_a_name(value) else None


def may_be_an_id(value: bytes) -> bool:
    """Tell whether a value could be an id or a name, which a wrong cut would cost everywhere."""
    if not DIGIT.search(value) or OBJECT_ID.fullmatch(value):
        return True
    is_generated = is_noise(value) and shapes.of(value) == b"random mixed"
    return not (is_generated or _PASSWORD_SYMBOL.search(value))


def _may_be_a_name(value: bytes) -> bool:
    if is_random(value) or has_noise(value):
        return False
    return bool(_PATH_LIKE.search(value)) or not _WORDS_OF_NAMES.isdisjoint(names.split(value))


def is_in_sight(text: bytes, cut: Cut, trigger: int) -> bool:
    """Tell whether the classifier would see all that the rule saw."""
    is_far = cut.start - trigger > context.BYTES_BEFORE // 2
    if is_far or cut.secret or cut.end - cut.start > LONGEST:
        return False
    return len(_BREAK.compiled.findall(text, trigger, cut.start)) <= _LINES_IN_SIGHT


def is_labelled_as_an_id(text: bytes, start: int) -> bool:
    element = _ELEMENT.search(text, max(0, start - 62), start)
    label = element[1] if element else _label(text, start)
    return terms.roles(terms.of(label))[-1:] == [b"id"]


def _label(text: bytes, start: int) -> bytes:
    """Return the name or flag that the value at `start` is assigned to, if any."""
    assigned = _ASSIGNED.search(text, max(0, start - 130), start)
    return (assigned[1] or assigned[2]) if assigned else b""
