"""What a value looks like on its own: noise, an id, a path, a stand-in, something public."""

from functools import lru_cache
from itertools import pairwise

from wind.scrub.names import split
from wind.scrub.rule import MARKER_START
from wind.scrub.syntax import ALNUM, Pattern
from wind.scrub.vocabulary import (
    COMMON,
    COMMON_PAIRS,
    INFRASTRUCTURE,
    SENSITIVE,
    STAND_INS,
    TECHNICAL,
)

_ODD_TURN = Pattern(
    rb"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z](?![a-z]{2}))|[A-Z]{2}(?=[a-z](?![a-z]{2}))"
    rb"|[!#%+@^~|$&*?]"
)
_ORDINARY = COMMON | TECHNICAL
RESOURCE_WORDS = INFRASTRUCTURE | SENSITIVE
_CLASSES = bytes.maketrans(ALNUM + b"#%+@^~|$&*?", b"a" * 26 + b"A" * 26 + b"0" * 10 + b"!" * 11)
_LONG_WORD = Pattern(rb"AAAA+a*|[Aa]aaa+")
_SNAKE = Pattern(
    rb"(?:[a-z]{1,12}\d{0,4}_){2,}[a-z\d]{1,12}|(?:[A-Z]{1,12}\d{0,4}_){2,}[A-Z\d]{1,12}"
)
_HEX = Pattern(rb"(?:0x)?(?:[0-9a-f]{16,}|[0-9A-F]{16,})")
_UUID = Pattern(rb"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
OBJECT_ID = Pattern(
    rb"(?:toolu|srvtoolu|msg|req|call|resp|rs|fc|ses|prt|evt|cus|pi|pm|ch|sub|price|prod|acct|run"
    rb"|asst|thread|file|org|user|usr|proj|chatcmpl|tok|txn|ord|inv)[_-][A-Za-z0-9]{12,}"
    rb"|[0-7][0-9A-HJKMNP-TV-Z]{25}|c[a-z0-9]{24}|mcp__[\w-]+"
)
MODEL = Pattern(
    rb"(?i:(?:[\w.-]{1,30}[/.])?(?:claude|gpt|o[1-9]|gemini|gemma|llama|mistral|mixtral|codestral"
    rb"|deepseek|qwen|grok|kimi|glm|phi|command|composer|codex|text-embedding|whisper|opus|sonnet"
    rb"|haiku)[\d.]*(?:[-:@](?:[a-z]{1,12}|[a-z]?[\d.x]{1,8}[a-z]?))+(?:\[\w+\])?)"
)
TIME = Pattern(rb"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.+Z-]*)?")
VERSION = Pattern(rb"[~^<>=v]{0,2}\d{1,4}(?:\.[\dx*]{1,5}){1,3}(?:[-+.]?[a-z]+[.\d]*)?")
_STRUCTURAL = Pattern(b"|".join(each.source for each in (_UUID, OBJECT_ID, MODEL, TIME, VERSION)))
_PUBLIC = Pattern(
    rb"pk_(?:live|test)_|pk\.eyJ|sb_publishable_|phc_|ssh-(?:rsa|ed25519|dss)|ecdsa-sha2-|age1"
    rb"|AAAA[BCE][23]|MIIBIjAN|MIICIjAN|MIGfMA0|MFkwEwYH|MCowBQYD|LS0tLS1CRUdJTiB(?:DRVJU|QVUJM)"
    rb"|-----|\{(?:S?SHA\d*|bcrypt)\}|e1NTSEF|md5[0-9a-f]{32}\Z|\$[PHS]\$[\w./]{31,}\Z"
    rb"|(?:[a-z][\w.-]*:)?\$(?:2[abxy]?|[15689y]|argon2\w*|apr1|scrypt|pbkdf2[\w-]*)\$"
    rb"|(?i:pbkdf2|argon2|scrypt|sha\d{1,3}|md5|scram-sha-\d+|nonce)[_:$/-]\S{12}|0x[0-9a-fA-F]{40}\Z"
    rb"|v\d+\.\d+\.\d+[/-]|(?i:[gu]?u?id)=|[0-9a-f]{7,40}\.\.\.?\w+\Z"
    rb"|(?:PBKDF2With|Hmac|SHA\d{1,3}with)[A-Za-z]+\d{0,3}\Z"
    rb"|ENC[\[(]|encrypted:\S{40}|\$ANSIBLE_VAULT|data:\w+/|iVBORw0K|AQI[CD]AH"
)
_NAME = rb"[A-Za-z_][\w.:-]*"
_REFERENCE = Pattern(
    rb"(?s).*(?:\$\{\{?\s?[\w.!#]+(?:[}:\[( /%#-]|\Z)|\{\{[ .-]*[A-Za-z_$]{2}|#\{\w{2}|<%=? )"
    rb"|\\*(?:\$(?:__[a-z]+)?[({]|\$\d\Z|\{\{|\{%|<[%?]|%\(\w+\)|\(\([\w./-]+\)|\{\d?\}|\$\[\[?\s?\w+)"
    rb"|%[-\d.]*[a-z](?![A-Za-z0-9])|[\[({<]\Z|!(?:Ref|Sub|GetAtt|vault|secret|env|!)\b"
    rb"|(?:arn|op|vault|ref\+\w+|secretsmanager|ssm|env|file|keyring|resolve|classpath):|alias/"
    rb"|[a-z][a-z\d-]*:latest\Z|[a-z]+(?:-[a-z]+)+:\d{1,2}\Z|\$[a-z]+\$\Z|<\|\w+\|>|\{\$[A-Z._]+\}"
    rb"|(?:[A-Za-z_/]+=[a-z][a-z\d-]*:(?:latest|\d{1,3}),?)+\Z"
    rb"|@[a-z]+/[a-z_]+\Z|&&[a-z_]+\Z|\*(?:[A-Za-z]+\*)+\Z|0x(?:c000[0-9a-f]{6}|0000[0-9a-f]{12}|(?:55|7f)[0-9a-f]{10})\}?\Z|%[a-z]+[(:][\w:/!.-]+\)?%\Z"
    rb"|(?:[a-z]+\.)+[A-Z][\w$]+@[0-9a-f]{5,8}\Z"
    rb"|&(?:#x?\w{2,3}|lt|[lr]dquo);|.*\{[a-z]{3,}(?:_[a-z]+)*[}.\[]|:?\w+:`"
    rb"|@Microsoft\.KeyVault|(?:process|import\.meta)\.env|os\.environ|projects/[\w-]+/secrets/"
)
_WORDY_REFERENCE = Pattern(
    rb"\\*[$@:*&]%s|\$\w+(?:->|\[|/).*|%%%s%%|@@?%s@@?|__\w+__|&lt;.*"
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
_SYSTEM_PATH = Pattern(rb"/(?:var|tmp|home|usr|etc|run|opt|srv|mnt|private|Users)/[\w./-]+")
# A place in a vault, a repository or a package: `kv:team/app2#field`, `name@1.2.3`.
_ADDRESS = Pattern(
    rb"(?:[a-z]++:){0,2}(?:[a-z][a-z_.-]++\d{0,4}+(?:/(?:[a-z_.-]++\d{0,6}+)++)++(?:#\w+)?"
    rb"|@?[a-z][a-z\d/-]++@\d+\.\d+\.\d+|[a-z][a-z\d-]++:(?:[a-z]++:)?\d+\.\d+\.\d+(?::[a-z]+)?)"
)
_PART = Pattern(rb"[\w-]{12,}+")
CONSTANT = Pattern(rb"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
DIGIT = Pattern(rb"\d")
SYMBOL = Pattern(rb"[A-Za-z][!#$%&*+@^~]|[!#$%&*@^~][A-Za-z]")
DIGIT_INSIDE = Pattern(rb"[A-Za-z]\d+[a-z]")


@lru_cache(maxsize=4096)
def is_random(value: bytes) -> bool:
    """Tell whether a value mixes case, digits and letters more oddly than words and names do."""
    value = value[:160]
    if len(value) < 8:
        return False
    if _HEX.fullmatch(value) or _is_plainly_random(value) or _UUID.fullmatch(value):
        return True
    odd, readable = len(_ODD_TURN.compiled.findall(value)), 0
    for word in split(value):
        odd += (rare := sum(pair not in COMMON_PAIRS for pair in pairwise(word)))
        readable += len(word) * (len(word) > 3 and not rare)
    if readable > 0.6 * len(value) or (readable and _SNAKE.fullmatch(value)):
        return False
    return odd >= 3 and odd > 0.24 * len(value)


def _is_plainly_random(value: bytes) -> bool:
    """Settle most random values quickly, by bounds on what `is_random` counts."""
    classes = value.translate(_CLASSES)
    letters = classes.lower()
    odd = letters.count(b"a0") + letters.count(b"0a") + classes.count(b"!")
    odd += classes.count(b"aA") - classes.replace(b"Aaa", b"Waa").count(b"aW")
    if odd < 3 or odd <= 0.24 * len(value) or (b"_" in value and _SNAKE.fullmatch(value)):
        return False
    return len(b"".join(_LONG_WORD.compiled.findall(classes))) <= 0.6 * len(value)


def is_structural(value: bytes) -> bool:
    """Tell whether a transcript could hold the value as an id, a model, a version or a time."""
    return bool(_STRUCTURAL.fullmatch(value))


def is_location(value: bytes) -> bool:
    if _URL.match(value) or _SYSTEM_PATH.fullmatch(value):
        return True
    if _ADDRESS.fullmatch(value) and (
        b"@" in value or b":" in value or split(value)[0] in RESOURCE_WORDS
    ):
        return True
    return bool(_PATH.fullmatch(value)) and not (len(value) >= 16 and _is_base64_noise(value))


def is_placeholder(value: bytes) -> bool:
    """Tell whether a value refers to a secret, stands in for one, or is already masked."""
    if MARKER_START in value or _REFERENCE.match(value) or _DOCUMENTED.search(value):
        return True
    if _MASK.search(value) and not _LONG_RUN.search(_MASK.compiled.sub(b" ", value)):
        return True
    parts = split(value)
    if _WORDY_REFERENCE.fullmatch(value):
        core = value.strip(b"\\$@:*&%_{}[]()<>")
        odd = DIGIT_INSIDE.search(core) or (is_random(core) and not CONSTANT.fullmatch(core))
        if not odd or SENSITIVE.intersection(parts):
            return True
    return any(len(part) > 3 and part in STAND_INS for part in parts) and not is_noise(value)


def is_public(value: bytes) -> bool:
    """Tell whether a value is a public key, a certificate, a labelled hash, or ciphertext."""
    return bool(_PUBLIC.match(value))


@lru_cache(maxsize=4096)
def is_distinctive(value: bytes) -> bool:
    """Tell whether a value is unlikely to turn up anywhere by chance."""
    if len(value) < 8 or (len(set(value[:6])) < 4 and len(set(value)) < 4):
        return False
    if not value.isalnum() and (MODEL.fullmatch(value) or TIME.fullmatch(value)):
        return False
    ornate = DIGIT.search(value) or SYMBOL.search(value) or not value.isascii()
    if ornate and (len(value) >= 16 or not _ORDINARY.issuperset(split(value))):
        return True
    if is_random(value):
        return len(value) >= 10 or not value.isalpha()
    parts = split(value)
    if not parts:
        return len(value) >= 16 or not value.isascii()
    unusual = [part for part in parts if part not in _ORDINARY]
    return len(value) >= 16 and (len(unusual) >= 3 or len(parts) == len(unusual))


def is_noise(value: bytes) -> bool:
    return len(value) >= 12 and is_random(value)


def has_noise(value: bytes) -> bool:
    """Tell whether any part of a value is noise, as in `NpmToken.<uuid>`."""
    return any(map(is_noise, _PART.compiled.findall(value)))


def _is_base64_noise(value: bytes) -> bool:
    return value.replace(b"/", b"").isalnum() and not value.islower() and is_random(value)
