"""Passwords on command lines, where only the program's name says what a flag means."""

from collections.abc import Iterator
from functools import partial

from wind.scrub import names
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.reading import Value, judged, secret_at, value_at
from wind.scrub.rules.web import is_url_password
from wind.scrub.syntax import QUOTE, Pattern, starts_word
from wind.scrub.verdict import Setting

# More of the same command, which a backslash may carry over to the next line.
_ARGUMENTS = rb"(?:[^\r\n\\|;&]|&(?![& ])|\\+\r?\n|\\{2,}+n|\\++(?![nr])){0,400}?"
_WORD = rb"""(?:[^\s\\"'-][^\s\\]{0,200}+|\\*+["'][^\s"']{0,200}["'])"""

# A program, and what comes just before its password.
_FLAGS = {
    rb"mysql(?:dump|admin|import|sh|check)?|mariadb(?:-dump|-admin)?|7za?|unrar": rb" -p",
    rb"sshpass": rb" -p ?",
    rb"(?:docker|podman|buildah|skopeo|oras|nerdctl|az|oc|cf|registry) login": rb" -p[ =]",
    rb"mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|twine": rb" -p ",
    rb"redis-cli|valkey-cli|redis-benchmark": rb" (?:-a|AUTH|auth) ",
    rb"sqlcmd|bcp|isql|ipmitool|mosquitto_[ps]ub|unzip|zip": rb" -P ?",
    rb"ldap(?:search|add|modify|delete|whoami|passwd)|add-generic-password": rb" -w ",
    rb"ssh-keygen": rb" -[NP] ",
    rb"openssl": rb" (?:-k |-pass(?:in|out|word)? %s?pass:)" % QUOTE,
    rb"htpasswd": rb" -[a-zA-Z]{0,3}(?:n[a-zA-Z]{0,2}b|b[a-zA-Z]{0,2}n)[a-zA-Z]{0,3} %s "
    rb"| -[a-zA-Z]{0,3}b[a-zA-Z]{0,3}(?: -\w)* %s %s " % (_WORD, _WORD, _WORD),
    rb"rabbitmqctl": rb" (?:add_user|change_password) %s " % _WORD,
    rb"secret set|secrets create": rb" (?:--value|--body|-b)[ =]",
    rb"put-parameter": rb" --value[ =](?=.{0,300}? SecureString)"
    rb"| SecureString.{0,200}? --value[ =]",
    rb"mc alias set": rb"(?<=set) %s %s %s " % (_WORD, _WORD, _WORD),
    rb"doctl auth|snyk auth|codecov": rb" -t |(?<=snyk auth) ",
    rb"vault login": rb"(?<=login) (?!-)",
}
# A program, and what comes just before its user:password.
_LOGINS = {
    rb"curl|etcdctl": rb" (?:-[a-zA-Z]{0,4}[uU] ?|--user[ =]|--proxy-user[ =])",
    rb"https?": rb" (?:-a |--auth[ =])",
    rb"smbclient|rpcclient|lftp": rb" (?:-[uU] ?|--user=)",
}
_USER = Pattern(rb"[^\s:%,]{0,120}+[:%,]")
_PIPED = Pattern(rb"(?:echo|printf)(?: -n| '%s')? ")
_READS_PASSWORD = Pattern(
    rb" ?\| ?(?:sudo (?:-\w+ ){0,3}-\w*S|(?:sudo )?(?P<pair>chpasswd)|kinit|gh (?:secret|auth)"
    rb"|(?:npx )?wrangler secret|docker secret create"
    rb"|[^|\r\n]{0,200}?(?:--password-stdin|--passphrase-fd|passwd --stdin))"
)
_SQL = Pattern(
    rb"(?i:identified (?:with \w{1,40} )?by |password for \S{1,80} = |password ?\( ?)(?=\S)"
)


def _read_flag(flag: Pattern, data: bytes, at: int) -> Iterator[Cut]:
    found = flag.match(data, at) if starts_word(data, at) else None
    if found and not data.startswith(b"-", found.end()):
        yield from secret_at(data, found.end(), names.PASSWORD, Setting.ENV)


def _read_login(flag: Pattern, data: bytes, at: int) -> Iterator[Cut]:
    if starts_word(data, at) and (found := flag.match(data, at)):
        yield from _after_user(data, value_at(data, found.end()))


def _after_user(data: bytes, value: Value | None) -> Iterator[Cut]:
    if not value:
        return
    user = _USER.match(data, value.start, value.end + 1)
    if user and user.end() < value.end:
        if is_url_password(data[user.end() : value.end]):
            yield Cut(user.end(), value.end, "password")
    elif user:  # Some APIs take the key as the user, with no password.
        key = value._replace(end=user.end() - 1)
        yield from judged(data, key, names.TOKEN, Setting.NEAR)


def _read_piped(data: bytes, at: int) -> Iterator[Cut]:
    echo = _PIPED.match(data, at)
    value = echo and value_at(data, echo.end())
    if value and (reader := _READS_PASSWORD.match(data, value.after)):
        if reader["pair"]:
            yield from _after_user(data, value)
        else:
            yield from judged(data, value, names.PASSWORD, Setting.ENV)


def _read_sql(data: bytes, at: int) -> Iterator[Cut]:
    if (clause := _SQL.match(data, at)) and (value := value_at(data, clause.end())):
        shouted = clause[0][:8].isupper()
        if value.quoted and (shouted or data[value.start - 1] == ord("'")):
            yield from judged(
                data, value, names.PASSWORD, Setting.ENV if shouted else Setting.CONFIG
            )
        elif shouted:
            yield from judged(data, value, names.PASSWORD, Setting.SAID)


def _read_secure_string(data: bytes, at: int) -> Iterator[Cut]:
    start = at + len(b"ConvertTo-SecureString ")
    start += len(b"-String ") * data.startswith(b"-String ", start)
    if (value := value_at(data, start)) and value.quoted:
        yield from judged(data, value, names.PASSWORD, Setting.ENV)


def _command(programs: bytes, flag: bytes) -> Pattern:
    return Pattern(rb"(?:%s)(?= )%s(?:%s)" % (programs, _ARGUMENTS, flag))


RULES = [
    *(
        Rule(rb"(?:%s) " % programs, partial(_read_flag, _command(programs, flag)))
        for programs, flag in _FLAGS.items()
    ),
    *(
        Rule(rb"(?:%s) " % programs, partial(_read_login, _command(programs, flag)))
        for programs, flag in _LOGINS.items()
    ),
    Rule(rb"(?:echo|printf) ", _read_piped),
    Rule(rb"(?i:identified (?:with \w+ )?by )|PASSWORD(?: FOR | ?\()", _read_sql),
    Rule(rb"ConvertTo-SecureString ", _read_secure_string),
]
