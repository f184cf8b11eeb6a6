"""Judges a value: a secret, or only something that stands where a secret might."""

from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from wind.scrub.names import Name, Strength, split
from wind.scrub.rule import MARKER_START
from wind.scrub.syntax import Pattern
from wind.scrub.vocabulary import COMMON, COMMON_PAIRS, GRAMMAR, STAND_INS, TECHNICAL, TELLING


class Setting(IntEnum):
    """How sure the syntax makes it that the value is data."""

    NEAR = 0  # It merely follows the name: token X
    SAID = 1  # the password is X
    CODE = 2  # password = X, which may be an expression
    CONFIG = 3  # password: X, alone on its line
    QUOTED = 4
    ENV = 5  # PASSWORD=X, or a place that only ever holds a secret


_ODD_TURN = Pattern(
    rb"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z](?![a-z]{2}))|[A-Z]{2}(?=[a-z](?![a-z]{2}))"
    rb"|[!#%+@^~|$&*?]"
)
_SNAKE = Pattern(
    rb"(?:[a-z]{1,12}\d{0,4}_){2,}[a-z\d]{1,12}|(?:[A-Z]{1,12}\d{0,4}_){2,}[A-Z\d]{1,12}"
)
_NUMBER = Pattern(rb"0x[0-9a-fA-F]{1,8}[uUlL]*|![01](?:[,}].*)?")
_CALL = Pattern(rb"[*&]*(\w{6,})\([\w*&:<>.,'\"\[\]=-]*\)*")
_HEX = Pattern(rb"(?:0x)?(?:[0-9a-f]{16,}|[0-9A-F]{16,})")
_UUID = Pattern(rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OBJECT_ID = Pattern(
    rb"(?:toolu|srvtoolu|msg|req|call|resp|rs|fc|ses|prt|evt|cus|pi|pm|ch|sub|price|prod|acct|run"
    rb"|asst|thread|file|org|user|usr|proj|chatcmpl|tok|txn|ord|inv)[_-][A-Za-z0-9]{12,}"
    rb"|[0-7][0-9A-HJKMNP-TV-Z]{25}|c[a-z0-9]{24}|mcp__[\w-]+"
)
_MODEL = Pattern(
    rb"(?i)(?:[\w.-]{1,30}[/.])?(?:claude|gpt|o[1-9]|gemini|gemma|llama|mistral|mixtral|codestral"
    rb"|deepseek|qwen|grok|kimi|glm|phi|command|composer|codex|text-embedding|whisper|opus|sonnet"
    rb"|haiku)[\d.]*(?:[-:@](?:[a-z]{1,12}|[a-z]?[\d.]{1,8}[a-z]?))+(?:\[\w+\])?"
)
_TIME = Pattern(rb"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.+Z-]*)?")
_VERSION = Pattern(rb"[~^<>=v]{0,2}\d{1,4}(?:\.[\dx*]{1,5}){1,3}(?:[-+.]?[a-z]+[.\d]*)?")
_PUBLIC = Pattern(
    rb"pk_(?:live|test)_|pk\.eyJ|sb_publishable_|phc_|ssh-(?:rsa|ed25519|dss)|ecdsa-sha2-|age1"
    rb"|AAAA[BCE][23]|MIIBIjAN|MIICIjAN|MIGfMA0|MFkwEwYH|MCowBQYD|LS0tLS1CRUdJTiB(?:DRVJU|QVUJM)"
    rb"|-----|\$(?:2[abxy]?|[156y]|argon2\w*|apr1|scrypt|pbkdf2[\w-]*)\$|\{(?:S?SHA\d*|bcrypt)\}"
    rb"|(?i:pbkdf2|argon2|scrypt|sha\d{1,3}|md5|scram-sha-\d+)[_:$-]\S{12}|0x[0-9a-fA-F]{40}\Z"
    rb"|ENC[\[(]|\$ANSIBLE_VAULT|data:\w+/|iVBORw0K"
)
_NAME = rb"[A-Za-z_][\w.:-]*"
_REFERENCE = Pattern(
    rb"(?s).*(?:\$\{\{?\s?[\w.!#]+(?:[}:\[( /%#-]|\Z)|\{\{[ .-]*[A-Za-z_$]{2}|#\{\w{2}|<%=? )"
    rb"|\\*(?:\$[({]|\$\d\Z|\{\{|\{%|<[%?]|%\(\w+\)|\(\(\w|\{\d?\}|\$\[\[?\s?\w+)"
    rb"|%[-\d.]*[a-z](?![A-Za-z0-9])|[\[({<]\Z|!(?:Ref|Sub|GetAtt|vault|secret|env|!)\b"
    rb"|(?:arn|op|vault|ref\+\w+|secretsmanager|ssm|env|file|keyring|resolve|classpath):"
    rb"|&(?:#x?\w{2,3}|lt|[lr]dquo);|.*\{[a-z]{3,}(?:_[a-z]+)*[}.\[]|:?\w+:`"
    rb"|@Microsoft\.KeyVault|(?:process|import\.meta)\.env|os\.environ|projects/[\w-]+/secrets/"
)
_WORDY_REFERENCE = Pattern(
    rb"\\*[$@:*&]%s|\$\w+(?:->|\[|/).*|%%%s%%|@%s@|__\w+__|&lt;.*"
    rb"|[\w:/.-]*(?:\{[\w.\[\]()'\" !:]+\}[\w:/.-]*)+"
    rb"|[\w-]*<[^<>]+>[\w-]*|<[\w -]+|\[[\w .-]+\]|\([\w .-]+\)|[\w-]*\$[A-Z_]{3,}\w*|[\w-]+%%s"
    % (_NAME, _NAME, _NAME)
)
_MASK = Pattern(rb"\*{3,}|[xX]{4,}|\.{3}|#{4,}|_{4,}|\xe2\x80[\xa2\xa6]|\xe2\x97\x8f|0{12,}")
_LONG_RUN = Pattern(rb"[A-Za-z0-9]{14}")
_DOCUMENTED = Pattern(rb"EXAMPLE|(?i:placeholder|redacted|changeme|\Ayour[_a-z-]{4})")
_URL = Pattern(rb"[A-Za-z][\w+.:-]{1,30}://")
_PATH = Pattern(
    rb"(?:~|\.{1,2}|\$\w+)?/[\w.@~ /*-]*|[A-Za-z]:[\\/].*|\.{1,2}\\.*|[a-z_.-]+(?:/[a-z_.-]+\d?)+/?"
    rb"|[\w./\\-]+\.(?:pem|key|pub|crt|cer|p12|pfx|p8|jks|json|ya?ml|txt|env|toml|ini|conf|gpg|asc"
    rb"|enc|py|[jt]sx?|go|rs|rb|java|php|html|md|sh|png|jpg|svg|csv|pdf|log|xml|db)(?::\d+)*"
)
_REGEX = Pattern(
    rb"\\[dwsS][+*{]|\[\^?(?:a-z|A-Z|0-9|\\)|\(\?[:=!P<i]|\A\(?\^?\.[*+]|\]\{\d|\][+*]\)"
)
_IDENTIFIER = Pattern(rb"[&*!$@+-]{0,2}[A-Za-z_][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$][\w$]*)*[?!]?")
_EXPRESSION = Pattern(
    rb"[(\[{&*!$@~-]{0,3}([A-Za-z_][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$][\w$]*)*)!?"
    rb"(?:[(\[<{,;)|=]|\?\?|\+\w|\Z)"
)
_CONSTANT = Pattern(rb"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_DIGIT = Pattern(rb"\d")
_SYMBOL = Pattern(rb"[A-Za-z][!#$%&*+@^~]|[!#$%&*@^~][A-Za-z]")
_ASCII_ALNUM = Pattern(rb"[A-Za-z0-9]")
_DIGIT_INSIDE = Pattern(rb"[A-Za-z]\d+[a-z]")
_LABEL = Pattern(rb"[A-Z\x80-\xff][a-z\x80-\xff]+[.:!?]?(?: .*)?|(?i:passw|contrase|senha)[^\d@!]*")
_ADDRESS = Pattern(rb"[\w.+-]+@[a-z][\w-]*(?:\.[a-z][\w-]*)*\.[a-z]{2,}")


@lru_cache(maxsize=4096)
def is_random(value: bytes) -> bool:
    """Whether it changes case, digits and letters more oddly than words and identifiers do."""
    value = value[:160]
    if len(value) < 8:
        return False
    if _HEX.fullmatch(value) or _UUID.fullmatch(value):
        return True
    odd, readable = len(_ODD_TURN.compiled.findall(value)), 0
    for word in split(value):
        odd += (rare := sum(pair not in COMMON_PAIRS for pair in pairwise(word)))
        readable += len(word) * (len(word) > 3 and not rare)
    if readable > 0.6 * len(value) or (readable and _SNAKE.fullmatch(value)):
        return False
    return odd >= 3 and odd > 0.24 * len(value)


def is_structural(value: bytes) -> bool:
    """Whether a transcript could hold it as an id, a model, a version or a time."""
    return any(shape.fullmatch(value) for shape in (_UUID, _OBJECT_ID, _MODEL, _TIME, _VERSION))


def is_location(value: bytes) -> bool:
    if _URL.match(value):
        return True
    return bool(_PATH.fullmatch(value)) and not (len(value) >= 16 and _is_base64_noise(value))


def is_placeholder(value: bytes) -> bool:
    """A reference to a secret, a stand-in for one, or one that is already masked."""
    if MARKER_START in value or _REFERENCE.match(value) or _DOCUMENTED.search(value):
        return True
    if _MASK.search(value) and not _LONG_RUN.search(_MASK.compiled.sub(b" ", value)):
        return True
    parts = split(value)
    if _WORDY_REFERENCE.fullmatch(value):
        core = value.strip(b"\\$@:*&%_{}[]()<>")
        odd = _DIGIT_INSIDE.search(core) or (is_random(core) and not _CONSTANT.fullmatch(core))
        if not odd or TELLING.intersection(parts):
            return True
    return any(len(part) > 3 and part in STAND_INS for part in parts) and not _is_noise(value)


def is_public(value: bytes) -> bool:
    """A public key, a certificate, a hash that says it is one, or ciphertext."""
    return bool(_PUBLIC.match(value))


@lru_cache(maxsize=4096)
def is_distinctive(value: bytes) -> bool:
    """Whether it is unlikely to turn up anywhere by chance."""
    if len(value) < 8 or len(set(value)) < 4 or _MODEL.fullmatch(value) or _TIME.fullmatch(value):
        return False
    if is_random(value):
        return len(value) >= 10 or not value.isalpha()
    parts = split(value)
    unusual = [part for part in parts if part not in COMMON and part not in TECHNICAL]
    if not parts:
        return len(value) >= 16 or not value.isascii()
    if _DIGIT.search(value) or _SYMBOL.search(value) or not value.isascii():
        return bool(unusual) or len(value) >= 16
    return len(value) >= 16 and (len(unusual) >= 3 or len(parts) == len(unusual))


@lru_cache(maxsize=4096)
def is_secret(value: bytes, name: Name, setting: Setting) -> bool:
    if len(value) < (4 if name.strength is Strength.PASSWORD else 8):
        return False
    if name.strength <= Strength.MAYBE:
        plausible = _is_key_material(value, name.strength, setting)
    elif not _ASCII_ALNUM.search(value):
        plausible = setting is Setting.ENV and not value.isascii()
    elif value.isdigit():
        plausible = _is_secret_number(value, name, setting)
    elif name.kind == "pin" or (setting < Setting.QUOTED and _is_code(value, setting)):
        plausible = False
    elif b" " in value:
        plausible = _is_passphrase(value, name)
    else:
        plausible = _is_noise(value) or _is_made_up(value, name, setting)
    return plausible and not (
        is_placeholder(value) or is_public(value) or is_location(value) or _REGEX.search(value)
    )


def _is_noise(value: bytes) -> bool:
    return len(value) >= 12 and is_random(value)


def _is_base64_noise(value: bytes) -> bool:
    return value.replace(b"/", b"").isalnum() and not value.islower() and is_random(value)


def _is_key_material(value: bytes, strength: Strength, setting: Setting) -> bool:
    if strength is Strength.NONE or b" " in value or _OBJECT_ID.fullmatch(value):
        return False
    if not is_random(value) or (setting < Setting.QUOTED and _is_code(value, setting)):
        # STRIPE_KEY=plum-tuesday-41, but not CACHE_KEY=users-v2.
        made_up = strength is Strength.MAYBE and setting is Setting.ENV and len(value) >= 9
        return made_up and _has_own_number(value) and not is_structural(value)
    if strength is Strength.MAYBE:
        return len(value) >= (12 if setting >= Setting.CONFIG else 16)
    mixed = not value.islower() and not value.isupper()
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
    if TELLING.intersection(split(head)) and not _is_noise(head):
        return setting is Setting.CODE or not (_DIGIT.search(head) or _SYMBOL.search(value))
    if _IDENTIFIER.fullmatch(value):
        dotted = b"." in head or b"->" in head or b"::" in head
        return (
            dotted and not _is_noise(head) and (setting is Setting.CODE or not _DIGIT.search(head))
        )
    return not _is_noise(head) and (
        not is_random(value) or b"." in head or (len(head) > 2 and head.lower() in COMMON)
    )


def _is_passphrase(value: bytes, name: Name) -> bool:
    pieces, parts = value.split(), set(split(value))
    if name.strength < Strength.PASSWORD or value != value.strip():
        return False
    if len(pieces) <= 2 and is_random(value) and all(map(len, pieces)) and not parts & COMMON:
        return bool(_DIGIT.search(value) or _SYMBOL.search(value))
    if parts & TELLING or parts <= COMMON or any(mark in value for mark in b"(){}[]<>=:|`"):
        return False
    if _DIGIT.search(value):
        return not parts & GRAMMAR and not parts <= COMMON | TECHNICAL
    seed = len(pieces) >= 12 and value.islower() and len(parts & GRAMMAR) <= 1
    return seed or not (parts & GRAMMAR or _LABEL.fullmatch(value) or len(parts - COMMON) < 2)


def _is_made_up(value: bytes, name: Name, setting: Setting) -> bool:
    """Whether something short or wordy, with no spaces, is a secret that a person chose."""
    parts = split(value)
    password = name.strength is Strength.PASSWORD
    if _VERSION.fullmatch(value) or _MODEL.fullmatch(value) or _TIME.fullmatch(value):
        return False
    if not parts:  # Digits with symbols, or with another script's letters.
        return password and setting >= Setting.CONFIG and bool(value.strip(b"0123456789.-"))
    if _CONSTANT.fullmatch(value) and (setting < Setting.ENV or TELLING.intersection(parts)):
        return False
    unusual = [part for part in parts if part not in COMMON]
    if _DIGIT.search(value) or _SYMBOL.search(value):
        if TECHNICAL.issuperset(parts) and not is_random(value):
            return False
        if setting >= Setting.CONFIG:
            # "db-credentials-v2" names a secret; "password123" is one.
            named = len(parts) > 1 and not _SYMBOL.search(value) and TELLING.intersection(parts)
            if named and not _has_own_number(value) and not _DIGIT_INSIDE.search(value):
                return setting is Setting.ENV and bool(unusual)
            return name.kind == "password" or setting is Setting.ENV or bool(unusual)
        if len(value) < (6 if password else 10) or _ADDRESS.fullmatch(value) or b"=" in value[:-2]:
            return False
        if setting is Setting.CODE and _IDENTIFIER.fullmatch(value):
            return password and b"_" not in value and any(len(part) > 2 for part in unusual)
        return password or (setting > Setting.NEAR and _has_own_number(value))
    if len(value) >= 8 and len(parts) > len(value) / 3 and value.isalpha() and len(unusual) > 1:
        return setting is not Setting.CODE and (password or setting >= Setting.CONFIG)  # aQxTrbPw
    if not unusual or setting is Setting.NEAR:
        return False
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
        return (value.islower() and value.isalpha() and len(value) >= 6) or b"-" in value[1:]
    return not _LABEL.fullmatch(value) and value[0] not in b"#.-[" and value[-1] not in b":"
