"""Secret values that the machine already knows: in .env files and secret-named variables."""

import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from wind.scrub import names, values
from wind.scrub.dotenv import env_files as env_files
from wind.scrub.names import Strength
from wind.scrub.syntax import Pattern, words
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.verdict.secret import is_secret
from wind.scrub.vocabulary import COMMON, TECHNICAL

_ASSIGNMENT = Pattern(
    rb"(?m)^[ \t]*+(?P<comment>#++[ \t]*+)?(?:(?:export|set|declare -x)[ \t]++)?"
    rb"""['"]?(?P<name>[A-Za-z_][\w.-]*+)['"]?[ \t]*+(?:=|:(?= ))[ \t]*+"""
    rb"""(?:"(?P<double>(?>(?:[^"\\]|\\[\s\S])*))"|'(?P<single>[^']*+)'"""
    rb"|`(?P<back>[^`]*+)`|(?P<bare>))(?(bare)(?P<rest>.*)|[ \t;]*+(?:#.*)?$)"
)
_ESCAPE = Pattern(rb"""\\([nrt"\\$'])""")
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_COMMENT = Pattern(rb"(?:^|[ \t])#.*")
_URL_PASSWORD = Pattern(rb"://[^\s/:]*:((?:(?!://)\S)+)@|^[\w.-]+:(\S+)@(?:tcp|unix)\(")
_URL_PIECE = Pattern(rb"(?<=[/=])[\w.~%+-]{16,}")
_INNER_SETTING = Pattern(rb"""([\w.-]{1,80}+)["']?(?:=|: ?["'])([^\s;&"']+)""")
_DEFAULT = Pattern(rb"\$\{\w+:?[-=]([^{}]+)\}")
_OPEN_VALUE = Pattern(
    rb"(?:[a-z0-9-]+\.)+(?:[a-z]{2,}|\d+)(?::\d+)?(?:/\S*)?|[\w.-]+:\d{2,5}"  # A host.
    rb"|[^@\s]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?::\S+)?"  # An address.
    rb"|[a-z]{2,12}(?:-[a-z]+)?-?(?:north|south|east|west|central)+-?\d[a-z-]*"  # A region.
    rb"|[\w.-]+(?:/[\w.-]+)*:(?:v?\d[\w.-]*|latest)|#[0-9a-fA-F]{3,8}"  # An image; a colour.
    rb"|[a-z]{2}[_-][A-Z]{2}(?:\.[\w-]+)?|[\w.-]+(?:/[a-z][\w.-]*)+|[A-Z][a-z]+/[A-Z]\w+|-.*"
)
# Names that say their value is a plain setting.
_OPEN_NAMES = words("""
    host hostname hosts domain port region zone location branch model models engine deployment env
    environment stage mode level version tag image name names user username email bucket table queue
    topic index namespace project org organization team cluster database db schema path dir file
    prefix suffix locale lang language timezone tz theme color title format driver adapter provider
    id ids sha commit revision arn origin origins agent timeout interval ttl size type class profile
    flags options opts args public publishable repo repository channel sid slug label ref runtime
""")
_NOT_SECRETS = words("postgres mysql mariadb redis mongo guest minio minioadmin rabbitmq elastic")
_NOT_SECRET_VARIABLES = frozenset({"PWD", "OLDPWD", "STARSHIP_SESSION_KEY"})


def in_env_file(data: bytes) -> Iterator[tuple[str, str]]:
    """Yield a .env file's secret names and values, even commented out: those may still work."""
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    data = data.decode(encoding, errors="replace").encode().replace(b"\r\n", b"\n")
    found: dict[tuple[str, str], None] = {}
    for assignment in _ASSIGNMENT.compiled.finditer(data):
        name = assignment["name"]
        for value in _readings(assignment):
            for secret in _secrets(name, value, unnamed=not assignment["comment"]):
                found[name.decode(), secret.decode(errors="replace")] = None
    return iter(found)


def in_environment(env: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the values of secret-named variables, and the passwords inside any other."""
    for name, value in env.items():
        if name not in _NOT_SECRET_VARIABLES:
            found = _secrets(os.fsencode(name), os.fsencode(value).strip(), unnamed=False)
            yield from ((name, os.fsdecode(secret)) for secret in dict.fromkeys(found))


def _readings(assignment: re.Match[bytes]) -> Iterator[bytes]:
    """Yield the value as programs would load it, and as it is written where that differs."""
    if (double := assignment["double"]) is not None:
        yield _ESCAPE.compiled.sub(
            lambda escape: _ESCAPED.get(escape[1], escape[1]), double
        ).strip()
        yield double.strip()
    elif assignment["bare"] is None:
        yield (assignment["single"] or assignment["back"] or b"").strip()
    else:
        yield _COMMENT.compiled.sub(b"", assignment["rest"]).strip().strip(b"\"'")


def _secrets(name: bytes, value: bytes, *, unnamed: bool) -> Iterator[bytes]:
    """Yield the secrets in one setting. With `unnamed`, even if its name tells nothing."""
    if default := _DEFAULT.fullmatch(value):
        value = default[1]
    inner = list(_inner_secrets(name, value))
    yield from inner
    if inner and names.classify(name).strength < Strength.TOKEN:
        return
    if _is_named_secret(name, value) or (unnamed and _is_unnamed_secret(name, value)):
        yield value


def _inner_secrets(name: bytes, value: bytes) -> Iterator[bytes]:
    """Yield the secrets within a URL, a connection string, a list or a JSON document."""
    for url in _URL_PASSWORD.compiled.finditer(value):
        password = url[1] or url[2]
        for spelling in (password, unquote(password.decode(errors="replace")).encode()):
            if _is_named_secret(b"password", spelling):
                yield spelling
    for inner_name, inner in _INNER_SETTING.compiled.findall(value):
        if _is_named_secret(inner_name, inner):
            yield inner
    parts = names.split(name)
    if b"://" in value and (b"webhook" in parts or b"hook" in parts or b"dsn" in parts):
        yield from filter(values.is_random, _URL_PIECE.compiled.findall(value))
    if b"," in value and names.classify(name).strength >= Strength.MAYBE:
        items = (item.strip() for item in value.split(b","))
        yield from (item for item in items if len(item) >= 16 and _is_named_secret(name, item))


def _is_named_secret(name: bytes, value: bytes) -> bool:
    classify = names.classify(name)
    if classify.strength is Strength.NONE or value.lower() in _NOT_SECRETS:
        return False
    if b"PRIVATE KEY-----" in value:
        return len(value) > 100
    if classify.strength is Strength.FAINT:
        classify = classify._replace(strength=Strength.MAYBE)
    if classify.strength >= Strength.TOKEN and values.is_distinctive(value):
        return not _stands_for_something_else(value)
    return len(value) >= 6 and is_secret(value[:256], classify, Syntax.ENV)


def _is_unnamed_secret(name: bytes, value: bytes) -> bool:
    parts = names.split(name)
    if b"PRIVATE KEY-----" in value:
        return len(value) > 100
    if not values.is_distinctive(value) or _stands_for_something_else(value):
        return False
    if _OPEN_NAMES.intersection(parts[-1:]) or b"public" in parts or b"publishable" in parts:
        return False
    if values.is_random(value) and len(value) >= 16 and b" " not in value:
        return not _OPEN_VALUE.fullmatch(value) or (value.count(b"/") > 0 and not value.islower())
    if _OPEN_VALUE.fullmatch(value) or values.is_structural(value) or b"," in value:
        return False
    unusual = [part for part in names.split(value) if part not in COMMON | TECHNICAL]
    if b" " in value:
        return len(unusual) >= 4 and value.islower() and value.replace(b" ", b"").isalnum()
    return len(value) >= 10 or values.is_random(value)


def _stands_for_something_else(value: bytes) -> bool:
    value = value[:256]
    return values.is_placeholder(value) or values.is_public(value) or values.is_location(value)
