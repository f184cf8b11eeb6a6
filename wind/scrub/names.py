"""What a name says about its value."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from wind.scrub import translations
from wind.scrub.syntax import Pattern, words


class Strength(IntEnum):
    NONE = 0
    FAINT = 1  # `key`: only a long random value that is no hash or id.
    MAYBE = 2  # `stripe_key`: any random value.
    TOKEN = 3  # `api_key`: also a value that a person made up, if it is not just words.
    PASSWORD = 4  # Even one word.


class Name(NamedTuple):
    strength: Strength
    kind: str
    ambiguous: bool = False  # It has everyday meanings too: a bare `token`, `pass` or `secret`.


NOTHING = Name(Strength.NONE, "")
PASSWORD = Name(Strength.PASSWORD, "password")
TOKEN = Name(Strength.TOKEN, "token")

# For hyperscan: from the sensitive word to the end of the name. Some are too frequent to look at
# each time, so they are left to the rules that want them: `tokens`, `KeyError`, a lone `key`.
_SUFFIX = rb"(?:[A-Z0-9_-][\w-]{0,31})?"
TRIGGER = (
    rb"(?:(?:(?i:pass(?:w(?:or[dt]|d)|phrase|code)s?|secrets?|token|credentials?|mnemonic|pwd|psk"
    rb"|auth|authorization|creds|bearer|jwt|salt|pepper|phrase|erlang_cookie|access[ _]code)"
    rb"|(?i:(?:wallet|otp)_seed)|keyMaterial|PASS|Pass|KEY)%s"
    rb"|(?:[\w.-]key|Key|(?i:api|access|secret|private|licen[cs]e|unseal) key)s?"
    rb"(?:[A-DF-Z0-9_-][\w-]{0,31})?"
    rb"|[\w.\"'-]pass\d?)" % _SUFFIX
)

# The commonest of those, for triggers that are costly.
STRONG = (
    rb"(?:(?i:passw(?:or)?d|passphrase|secret|token|credential|[_.-]pass|[_.-]pwd)"
    rb"|[ _.-]key|Key|KEY|apikey)(?:_[A-Z0-9_]+)?"
)
_PHRASE_WORD = Pattern(rb"[A-Za-z](?:[\w.-]*\w)?")
_WORD = Pattern(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LONG_ENDINGS = Pattern(rb"(.+?)(passw(?:or)?d|passphrase|pass|pwd|secret|token|key)")
_FACT_OF = Pattern(
    rb"(?i)\b(?:ids?|uuid|identifier|hash|digest|checksum|fingerprint|thumbprint|name|owner) of"
    rb"(?: (?:the|a|an|this|that|your|my|our|new|old|current|api|access|private|client)){0,3} \Z"
)
# After these, a value says whose or where a secret is: "on X", "job X", "for tenant X".
_PREPOSITIONS = words("for on in at under by")
_OWNERS = words("-u uid kid job build container reference event incident")
_OWNERS_IN_A_PHRASE = words("""
    user account tenant client customer subject app org project workspace device
""")
_PASSWORDS = words("password passwd passwort passphrase passcode pwd pass pw psk pin mnemonic")
_WEAK = words("auth oauth authorization creds bearer jwt salt pepper pat")
_SENSITIVE = _PASSWORDS | _WEAK | words("secret token key credential")
_AMBIGUOUS = words("token pass secret")
# Before `secret`, these say that it may be the name of a stored one: `existingSecret`.
_STORED = words("existing pull from tls password credential credentials")
# These may follow the sensitive word and change nothing: DB_PASSWORD_PROD.
_VARIANTS = words("""
    prod production dev development staging stage test testing live local qa uat sandbox ci old new
    current previous next primary secondary backup default admin root value val string str text
    plain plaintext raw b base hex data bytes encoded json v ro rw confirmation confirm
""")
# These make it a fact about a secret: token_url.
_FACTS = words("""
    id ids name names file files filename path dir directory url uri endpoint host type types kind
    length len size count limit min max ttl expiry expires expiration lifetime timeout age at time
    hash hashed digest sha md checksum fingerprint thumbprint signature algorithm alg method mode
    format encoding prefix suffix header field param label placeholder hint pattern regex re policy
    arn ref version index column env var cmd command helper provider source store location address
    enabled required error message prompt title description usage class pair vault ring code codes
    stdin mint contract account user username email issuer audience scope scopes network last uuid
    guid identifier alias bits chars alphabet symbol manager backend template binding rounds
    project region engine strategy schedule storage strength hasher namespace domain accessor
    commit certificate uid etag kid jti serial revision subject encoder cipher validity duration
""")
# After one of these, a random value is that thing: "the token was revoked in commit X".
_LABELS = words("""
    id ids uuid guid identifier hash hashed digest sha md checksum fingerprint thumbprint signature
    commit revision version name file path url address contract mint public request trace session
""")
_OPEN = words("public pub publishable site anon example dummy fake mock hashed encrypted")
_NOT_SECRET = {
    b"key": words("""
        foreign sort partition range hash cache idempotency idempotence object s row routing
        shard dedup dedupe deduplication unique lookup index map dict group order query storage
        translation message i n host gpg pgp known trusted authorized verify verification hot short
        mon don tur whis joc hoc meta ctrl shift alt registry reg project issue item node react tag
        label metric attribute property column field file blob bucket lock job task state event
        correlation request trace build content asset resource websocket socket prompt recv
        restore kms from component variation business process aggregation incident surrogate
        natural entity document thread concurrency limit parent evaluated start
    """),
    b"token": words("""
        page next continuation cursor pagination sync delta resume cancel cancellation idempotency
        pad eos bos unk sep cls mask special start end stop last prev first max min num design
        color colour lexer change version lock fencing request starting sequence creation
        input output synced theme style scroll concurrency forward backward
    """),
    b"pass": words("""
        by com sur over under tres encom multi single low high band sub first second third last next
        render shadow compiler test tests should must will did can all one two per each forward
        backward boarding get ask lint check opt
    """),
    b"pwd": words("old get"),
    b"pin": words("led gpio clock data cs cert certificate version s un"),
    b"pat": words("re regex"),
    b"password": words("no has is show use require ask get"),
}
# Two words that tell together, though the last alone does not.
_PHRASES = (b"pass phrase", b"seed phrase", b"recovery phrase", b"wallet seed", b"key material")
_CODES = (b"recovery code", b"recovery codes", b"backup codes")
_PAIRS = (b"secret id", b"erlang cookie", b"access code", b"auth code", b"otp seed", b"totp seed")
_HAVE_PASSWORDS = words("""
    db database sql mysql pg postgres mongo redis smtp imap mail email ftp sftp ssh vpn wifi ldap
    proxy http auth user admin root sudo become key store keystore new old default my app api
    require mq rabbit rabbitmq login master client server service account site web cert zip vault
""")
_SECRET_KEYS = words("""
    api secret private priv access auth app application master signing sign encryption encrypt enc
    crypto cipher aes hmac jwt license licence subscription account shared preshared client consumer
    service server admin session deploy webhook functions integration developer write unseal
    recovery root security token role fernet pass
""")


def split(text: bytes) -> list[bytes]:
    """Split snake_case, camelCase or anything else into words, in lower case and without digits."""
    return b" ".join(_WORD.compiled.findall(text)).lower().split()


@lru_cache(maxsize=4096)
def classify(name: bytes) -> Name:
    parts = [part for word in split(name) for part in _unglued(word)]
    if b" ".join(parts[-2:]) in _PHRASES + _CODES:
        return PASSWORD
    if name == b"ClientToken" or parts[-3:] == [b"public", b"key", b"token"]:
        return NOTHING  # AWS's name for an idempotency key; .NET's for a hash of a public key.
    paired = b" ".join(parts[-2:]) in _PAIRS and b"secrets" not in name.lower()
    if paired or name.lstrip(b"-") == b"SALT":
        return Name(Strength.MAYBE, "secret")
    places = [index for index, part in enumerate(parts) if part in _SENSITIVE]
    if not places:
        return NOTHING
    before, word, after = parts[: places[-1]], parts[places[-1]], parts[places[-1] + 1 :]
    found = _classify(before, word)
    names_one = word == b"secret" and before[-1:] and before[-1] in _STORED
    if names_one or (not before and word in _AMBIGUOUS):
        found = found._replace(ambiguous=True)
    if word == b"pass" and before and not name.isupper() and not _has_password(before[-1]):
        found = Name(min(found.strength, Strength.MAYBE), found.kind)  # Compilers have passes.
    if all(part in _VARIANTS or len(part) == 1 for part in after):
        return found
    if _FACTS.intersection(after) or found.strength < Strength.TOKEN or word == b"pin":
        return NOTHING
    sure = name.isupper() and before and len(after) <= 2 and word not in (b"pass", b"psk")
    return found if sure else Name(Strength.MAYBE, found.kind)


def in_phrase(text: bytes) -> Name:
    """Return the most telling name among the words of `text`, in any language."""
    pieces = [b"", *_PHRASE_WORD.compiled.findall(text), b""]
    found = [classify(translations.in_english(text))]
    for before, piece, after in zip(pieces, pieces[1:], pieces[2:], strict=False):
        name = classify(piece.removesuffix(b".txt"))
        if piece.isalpha():  # "API key", "page token", "token id"
            both = classify(before + b" " + piece)
            if not name.strength:
                name = both if (before + b" " + piece).lower() in _PHRASES + _CODES else name
            elif both.strength >= Strength.TOKEN or not both.strength:
                name = both
            name = NOTHING if after.lower() in _LABELS else name
        found.append(name)
    return max(found)


def is_fact(name: bytes) -> bool:
    """Tell whether a name is of a fact about a secret, such as its id."""
    return not _FACTS.isdisjoint(split(name)[-1:])


def ends_in_fact(text: bytes) -> bool:
    """Tell whether a label ends in a secret's word and a fact about it, as "password hint" does."""
    last = split(text)[-2:]
    is_about = len(last) == 2 and last[0] in _SENSITIVE and last[1] in _FACTS
    return is_about and not classify(b" ".join(last)).strength


def follows_fact(data: bytes, at: int) -> bool:
    """Tell whether the name at `at` is only mentioned, as in "the id of the token"."""
    floor = max(0, at - 50)
    return data.find(b" of ", floor, at) >= 0 and bool(_FACT_OF.search(data, floor, at))


def follows_owner(data: bytes, at: int) -> bool:
    """Tell whether the value at `at` says whose or where a secret is, as in "for tenant X"."""
    before = data[max(0, at - 40) : at].rstrip(b"\\\"'`").lower()
    *_, first, last, gap = b"", b"", *before.split(b" ")
    if gap or first in (b"replaced", b"identified"):
        return False
    if last in _OWNERS_IN_A_PHRASE:
        return first in _PREPOSITIONS or first in (b"to", b"of")
    return last in _PREPOSITIONS or last in _OWNERS


def has_label(text: bytes) -> bool:
    return not _LABELS.isdisjoint(split(text))


def _has_password(word: bytes) -> bool:
    return word in _HAVE_PASSWORDS or word.endswith((b"server", b"mail", b"db", b"user", b"admin"))


def _unglued(word: bytes) -> tuple[bytes, ...]:
    if word.endswith(b"s") and word not in _SENSITIVE and _unglued(word[:-1])[-1] in _SENSITIVE:
        word = word[:-1]
    glued = word not in _SENSITIVE and _LONG_ENDINGS.fullmatch(word)
    return glued.groups() if glued else (word,)


def _classify(before: list[bytes], word: bytes) -> Name:
    last = before[-1] if before else b""
    if last == b"primary" and word == b"key":
        return Name(Strength.FAINT, "key")  # A table's, or Azure's.
    if last in _NOT_SECRET.get(word, ()) or (
        last in _OPEN and (word != b"secret" or last == b"hashed")
    ):
        return NOTHING
    if word in _PASSWORDS:
        return Name(Strength.PASSWORD, "pin" if word == b"pin" else "password")
    if word == b"secret":
        is_reference = last in (b"existing", b"pull")
        return Name(Strength.MAYBE if is_reference else Strength.PASSWORD, "secret")
    if word == b"token":
        return TOKEN
    if word == b"key":
        return _key(before)
    if word in (b"salt", b"pepper"):
        return Name(Strength.MAYBE if before else Strength.NONE, "secret")
    return Name(Strength.MAYBE, "token" if word in (b"jwt", b"bearer", b"pat") else "credential")


def _key(before: list[bytes]) -> Name:
    if not before:
        return Name(Strength.FAINT, "key")
    last = before[-1]
    if last.endswith(b"secret"):
        return Name(Strength.PASSWORD, "secret")
    if last.endswith(b"api"):
        return Name(Strength.TOKEN, "api-key")
    if before[-2:-1] == [b"public"] and last in (b"signing", b"encryption"):
        return NOTHING
    if last in _SECRET_KEYS or last.endswith(b"access"):
        return Name(Strength.TOKEN, "private-key" if last.startswith(b"priv") else "key")
    return NOTHING if b"public" in before[-2:] else Name(Strength.MAYBE, "key")
