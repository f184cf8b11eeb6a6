"""Credentials in URLs, HTTP headers and cookies."""

import binascii
from collections.abc import Iterator

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import ALWAYS, Cut, Rule
from wind.scrub.rules.parsing import NEXT_LINE, QUERY_END, Value, bare_at, cut_if_secret
from wind.scrub.syntax import ALNUM, BLANK, QUOTE, SPACE, Pattern, run_start, unescaped
from wind.scrub.values import is_placeholder, is_random
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.verdict.secret import is_secret
from wind.scrub.vocabulary import COMMON

_IN_URL = rb"""[^\s"`\\]"""
_HOST = rb"(?:[\w.-]{1,200}+|\[[\da-f:]+\]|\$\{?\w+\}?|\{\w+\}|<[\w-]+>|(?=/))"
# People leave @, / and # unescaped in passwords, so the last @ before a host ends one.
_USERINFO = Pattern(
    rb"://(?P<user>[^\s\"'`\\/:?#\[\]]{0,200}+):(?!\d{1,5}[/?#,;'])"
    rb"(?P<password>(?:(?!://)%s|\\++(?![nrt\"])){1,2048}?)@%s(?![^\s\"'`\\/?,;@]{0,40}@)"
    % (_IN_URL, _HOST)
)
# These could also be a host with a port and a path, or a host and the next line.
_DOUBTFUL_USERINFO = Pattern(
    rb"://(?!localhost)[\w-]{1,60}+(?:(?P<domain>\\{1,16}+[\w.-]{1,60}+):|:(?=\d{1,5}[/?#]))"
    rb"(?P<password>[^\s\"'`\\=]{4,200}?)(?<!/)@(?=[A-Za-z]|\d+\.\d+\.\d+\.\d)[\w.-]{1,200}+(?!@)"
)
_LAST_IN_URL = Pattern(rb'[^\s"@]++@[^\s"@]{0,400}+[\s"]')
_WHOLE_PARAMETER = Pattern(rb'[^&<>#\s"\\]++[&\s"\\]')
_WEB_SCHEMES = (b"http", b"https", b"ws", b"wss", b"docker", b"oci")
# Of databases, queues, mail and proxies. Looking at every port would slow the scan by a tenth.
_PORTS = (
    rb"543\d|6432|6543|330\d|63[78]\d|2701\d|2506\d|26257|567[12]|1433|1521|9042|9092|9200|8123"
    rb"|587|465|993|443|1080|3128|80[08]\d|8443|8888|9000"
)
_HOST_AND_PORT = Pattern(rb"@(?!sha\d)[\w.-]{1,200}+:\d{2,5}+(?![\w-])")
_BARE_LOGIN = Pattern(rb"[A-Za-z][\w-]{1,60}+:([^:]{6,})")
_TOKEN_AS_USER = Pattern(rb"://([\w.~%+=-]{16,2048}+)(?::(?:x-oauth-basic|x)?)?@[\w.-]")
_GO_DSN = Pattern(rb"[\w.+:-]{0,63}?\w:(?!\d+:)(\S{1,200})\Z")
_ORACLE = Pattern(rb"(?::thin:|sqlplus (?:-\w )?)\w{1,60}/([^\s@\"\\]{1,100})@")
_QUERY_NAMES = rb"(?i:sig|signature|code|hmac|sas|appid|ticket|otp|sessionid|session|sid)="
_QUERY = Pattern(rb"(?:[?&]|Amz-|Goog-|SharedAccess)(%s)" % _QUERY_NAMES)

_AUTHORIZATION = Pattern(
    rb"(?i:authorization)%s?\]?(?: ?(?:=>|[:=,])| )%s{0,40}\[?f?%s?"
    rb"(?:(?P<scheme>[A-Za-z][\w-]{1,24}) +)?" % (QUOTE, SPACE, QUOTE)
)
_SCHEMES = Pattern(rb"(?i)bearer|basic|token|bot|negotiate|ntlm|oauth|ssws|splunk|[\w-]*key")
_CREDENTIAL = Pattern(rb"[\w+/=.~:|%!*-][\w+/=.~:|%!*@#^-]{5,}+(?![({$<])")
_SCHEME_THEN = rb"(?:[Bb]earer|Basic|AUTH PLAIN) +(?:%s \+ %s)?" % (QUOTE, QUOTE)
_LINE_BREAK = rb'(?:[\r\n]|\\[rn]|",)'
_BEARER = Pattern(_SCHEME_THEN)
_BASIC_FIELD = Pattern(rb"auth%s? ?[:=] ?%s?([A-Za-z0-9+/]{8,1024}+=*)" % (QUOTE, QUOTE))
_SIGNED = Pattern(rb"(?:, ?Signature|, response|oauth_signature)=%s?([\w+/=%%-]{20,}+)" % QUOTE)

_COOKIE_HEADER = Pattern(
    rb"(?:(?i:cookies?)%s?\]?(?: ?[:=,])?|-b) {0,8}(?P<map>\{)?\[?%s?" % (QUOTE, QUOTE)
)
_COOKIE = Pattern(
    rb"""(?P<name>[\w.$%-]{1,80}+)(?:=(?:\\*+"(?=\w))?|\\*+["']: ?\\*+["'])"""
    rb"""(?P<value>[^\s;,"'`\\]{0,8192}+)(?:\\*+"(?=;)|\\*+["'](?=, ?\\*+["']\w+\\*+["']:))?"""
    rb"""(?P<more>; ?|, ?\\*+["'])?"""
)
_SESSION = Pattern(rb"(?i)sess|sid\b|auth|token|jwt|login|remember|csrf|xsrf|secret|identity|key")
_NAMELESS_COOKIE = Pattern(rb"[\w%+/.-]{24,8192}+={0,2}+(?![\w=%+/(:]|\\*+[\"']:)")
_ODD_COOKIE = Pattern(rb"(?:[^\s;\\]|\\++(?![nr])){1,200}?; (?=[\w.$%-]{1,80}+=)")
_SAVED_COOKIE = Pattern(
    rb'name\\*": ?\\*"([\w.$-]{1,80}+)\\*",%s\\*"value\\*": ?\\*"([^\s"\\]++)\\*",%s\\*"domain\Z'
    % (BLANK, BLANK)
)
_NOT_SESSION = Pattern(
    rb"(?i)_ga|_gid|_gcl|_fbp|_hj|__utm|ajs_|mp_|optanon|(?:path|domain|expires)\Z"
)
_SESSION_COOKIES = rb"(?:JSESSIONID|jsessionid|PHPSESSID|connect\.sid|ASP\.NET_SessionId)="
# Only cookies that are too short to be secret, or a cookie's attributes, follow in this string.
_LAST_COOKIE = Pattern(
    rb'(?<==)[^\s;,"\\]++(?:; ?[\w-]{1,40}+(?:=[\w/]{0,7}+)?){0,20}\\*+"(?:[}\]]|, ?\\*+")'
)
_JAR = Pattern(rb"(?:TRUE|FALSE)%s\d{1,12}%s([\w.$-]{1,80})%s([^\s\"\\]{1,8192}+)" % ((SPACE,) * 3))


def _read_url(data: bytes, at: int) -> Iterator[Cut]:
    token = _TOKEN_AS_USER.match(data, at)
    if token and is_random(token[1]) and not is_placeholder(token[1]):
        yield Cut(*token.span(1), "token")
    elif (userinfo := _USERINFO.match(data, at)) and is_url_password(userinfo["password"]):
        yield Cut(*userinfo.span("password"), "password")
    elif (userinfo := _DOUBTFUL_USERINFO.match(data, at)) and is_url_password(userinfo["password"]):
        on_web = data.endswith(_WEB_SCHEMES, 0, at)
        if userinfo["domain"]:
            sure = is_secret(userinfo["password"], names.PASSWORD, Syntax.NEAR)
        else:
            sure = not on_web or is_random(userinfo["password"].lstrip(b"0123456789")[1:])
        if sure:
            yield Cut(*userinfo.span("password"), "password")


def _read_bare_login(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the password in `user:password@host:port`."""
    at = data.rfind(b"@", max(0, at - 200), at)
    if at < 0 or not _HOST_AND_PORT.match(data, at):
        return
    start = run_start(data, at, ALNUM + b"_.:!@#$%^&*+~-", 260)
    colon = data.rfind(b":", start, at)
    user = run_start(data, max(start, colon), ALNUM + b"_.-", 80)
    login = _BARE_LOGIN.fullmatch(data, user + data.startswith(b"-", user), at)
    if login and not login[0].startswith((b"mailto:", b"sip:", b"ssh:")):
        yield from cut_if_secret(data, Value(*login.span(1), True, at), names.PASSWORD, Syntax.NEAR)


def is_url_password(password: bytes) -> bool:
    parts = names.split(password)
    stand_in = COMMON.issuperset(parts) and not any(map(password.count, b"0123456789!@#%^&"))
    return not stand_in and not is_placeholder(unescaped(password[:256]))


def _read_go_dsn(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the password in `user:password@tcp(host)/database`."""
    start = run_start(data, at, ALNUM + b"_.:!@#$%^&*+~{}<>?-", 260)
    if (dsn := _GO_DSN.match(data, start, at)) and is_url_password(dsn[1]):
        yield Cut(*dsn.span(1), "password")


def _read_oracle(data: bytes, at: int) -> Iterator[Cut]:
    if (login := _ORACLE.match(data, at)) and is_url_password(login[1]):
        yield Cut(*login.span(1), "password")


def _read_query(data: bytes, at: int) -> Iterator[Cut]:
    if parameter := _QUERY.match(data, at):
        kind = "signed-url" if parameter[1].lower().startswith(b"sig") else "token"
        value = bare_at(data, parameter.end(), QUERY_END)
        if value and value.end - value.start >= 16:
            yield from cut_if_secret(data, value, Name(Strength.MAYBE, kind), Syntax.QUOTED)


def _read_authorization(data: bytes, at: int) -> Iterator[Cut]:
    header = _AUTHORIZATION.match(data, at)
    if header and (credential := _CREDENTIAL.match(data, header.end())):
        sure = header["scheme"] and _SCHEMES.fullmatch(header["scheme"])
        if b"=" not in credential[0].rstrip(b"=") or sure:
            name = names.TOKEN if sure else Name(Strength.MAYBE, "token")
            yield from _credential(data, *credential.span(), name, Syntax.CONFIG)


def _read_bearer(data: bytes, at: int) -> Iterator[Cut]:
    if (scheme := _BEARER.match(data, at)) and (
        credential := _CREDENTIAL.match(data, scheme.end())
    ):
        name = names.NOTHING if scheme[0].startswith(b"Basic") else names.TOKEN
        yield from _credential(data, *credential.span(), name, Syntax.SAID)


def _read_bearer_below(data: bytes, at: int) -> Iterator[Cut]:
    """Cut a bearer token that a terminal or an editor has wrapped to the next line."""
    at += len(b"Bearer") + data.startswith(b"Bearer ", at)
    if (line := NEXT_LINE.match(data, at)) and (credential := _CREDENTIAL.match(data, line.end())):
        name = Name(Strength.MAYBE, "token")
        yield from _credential(data, *credential.span(), name, Syntax.NEAR)


def _credential(data: bytes, start: int, end: int, name: Name, syntax: Syntax) -> Iterator[Cut]:
    if not data.endswith(b"...", start, end):
        end = start + len(data[start:end].rstrip(b".:"))
    if _is_basic(data[start:end]):
        yield Cut(start, end, "basic-auth")
    else:
        yield from cut_if_secret(data, Value(start, end, True, end), name, syntax)


def _is_basic(text: bytes) -> bool:
    try:
        decoded = binascii.a2b_base64(text, strict_mode=True).decode()
    except ValueError:
        return False
    return ":" in decoded and decoded.isprintable()


def _read_basic_field(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the login in Docker's `"auth": "..."` and npm's `_auth=`, however short."""
    if (field := _BASIC_FIELD.match(data, at)) and _is_basic(field[1]):
        yield Cut(*field.span(1), "basic-auth")


def _read_signed(data: bytes, at: int) -> Iterator[Cut]:
    if (signed := _SIGNED.match(data, at)) and is_random(signed[1]):
        yield Cut(*signed.span(1), "token")


def _read_cookies(data: bytes, at: int) -> Iterator[Cut]:
    header = _COOKIE_HEADER.match(data, at)
    at = header.end() if header else at
    if header and header[0][:1] != b"-" and (alone := _NAMELESS_COOKIE.match(data, at)):
        yield from _cookie(data, b"", *alone.span())
    for _ in range(100):
        if cookie := _COOKIE.match(data, at):
            if data[cookie.end("name")] != ord("=") and not (header and header["map"]):
                return
            yield from _cookie(data, cookie["name"], *cookie.span("value"))
            at = cookie.end()
        if not cookie or not cookie["more"]:
            if not (odd := _ODD_COOKIE.match(data, at)):
                return
            at = odd.end()


def _read_saved_cookie(data: bytes, at: int) -> Iterator[Cut]:
    """Cut a cookie's value in the JSON that a browser exports."""
    if saved := _SAVED_COOKIE.search(data, max(0, at - 2048), at + 7):
        yield from _cookie(data, saved[1], *saved.span(2))


def _read_jar(data: bytes, at: int) -> Iterator[Cut]:
    if row := _JAR.match(data, at):
        yield from _cookie(data, row[1], *row.span(2))


def _cookie(data: bytes, name: bytes, start: int, end: int) -> Iterator[Cut]:
    if not _NOT_SESSION.match(name):
        strength = Strength.TOKEN if _SESSION.search(name) else Strength.MAYBE
        value = Value(start, end, False, end)
        yield from cut_if_secret(data, value, Name(strength, "cookie"), Syntax.SAID)


RULES = [
    Rule(
        rb"""://[^\s"'`\\/?#:@]*(?:@|(?:\\+[\w.-]+)?:[^\s"`@]*@)""",
        _read_url,
        only_value=_LAST_IN_URL,
    ),
    Rule(rb"[a-z0-9]:(?:%s)" % _PORTS, _read_bare_login, only_value=_LAST_IN_URL),
    Rule(rb"Bearer[ \\]*%s" % _LINE_BREAK, _read_bearer_below),
    Rule(rb"@(?:tcp|unix)\(", _read_go_dsn),
    Rule(rb"(?::thin:|sqlplus (?:-\w )?)\w+/", _read_oracle),
    Rule(
        rb"(?:[?&]|Amz-|Goog-|SharedAccess)%s[\w%%]" % _QUERY_NAMES,
        _read_query,
        only_value=_WHOLE_PARAMETER,
    ),
    Rule(rb"(?i:authorization)[\\\"'`\]]*[ :=,]", _read_authorization, only_value=ALWAYS),
    Rule(_SCHEME_THEN + rb"[\w+/=.~:|%!*@#^-]{8}", _read_bearer, only_value=ALWAYS),
    Rule(
        rb"auth%s? ?[:=] ?%s?[A-Za-z0-9+/]{8}" % (QUOTE, QUOTE),
        _read_basic_field,
        only_value=ALWAYS,
    ),
    Rule(rb"(?:, ?Signature|, response|oauth_signature)=", _read_signed),
    Rule(
        rb"""(?:(?i:cookies?)[\\"'\]]*[ :=,]+|-b )[\\"'\[{]*[\w.$%-]+(?:[=;]|[\\"']+:)""",
        _read_cookies,
        only_value=_LAST_COOKIE,
    ),
    Rule(rb'"domain\\*":', _read_saved_cookie),
    Rule(rb"""(?i:cookie)[\\"']* ?[=:] ?[\\"']*[\w%+/.-]{24}""", _read_cookies),
    Rule(_SESSION_COOKIES, _read_cookies, only_value=_LAST_COOKIE),
    Rule(rb"(?:TRUE|FALSE)(?:\t|\\+t)\d+(?:\t|\\+t)", _read_jar),
]
